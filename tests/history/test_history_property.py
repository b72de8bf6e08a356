"""For random tables, batches and strategies: before + diff = after, and undo gives before."""

import random
from collections import Counter

import pytest

import nbtools
from nbtools.engines import duckdb_changes
from nbtools.run import recording

VALUES = {
    "id": ("int", ["1", "2", "3", "4", "5", "6", "null"]),
    "x": ("double", ["0.0", "'-0.0'", "'nan'", "1.5", "null"]),
    "s": ("text collate nocase", ["'a'", "'A'", "''", "null"]),
    "l": ("int[]", ["[]", "[null]", "[1]", "null"]),
    "i": ("interval", ["'1 month'", "'30 days'"]),
    "r": ("struct(a text)", ["{'a': null}", "{'a': 'NULL'}", "null"]),
}
MACROS = """
{% macro get_incremental_prune_sql(a) %}
  {{ get_incremental_merge_sql(a) }}; delete from {{ a.target_relation }} where x = 1.5
{% endmacro %}
{% macro get_incremental_touch_sql(a) %}
  update {{ a.target_relation }} t set x = b.x from {{ a.temp_relation }} b where b.id = t.id;
  {{ get_incremental_append_sql(a) }}
{% endmacro %}
{% macro get_incremental_swap_sql(a) %}
  delete from {{ a.target_relation }} where id = 1;
  create or replace table {{ a.target_relation }} as
  from {{ a.target_relation }} where id > 2 union all by name from {{ a.temp_relation }}
{% endmacro %}
"""
INCREMENTAL = "materialized='incremental', unique_key='id', on_schema_change='sync_all_columns'"
CONFIGS = [
    "materialized='table'",
    "materialized='table', unique_key='id'",
    "materialized='incremental', on_schema_change='append_new_columns'",
    f"{INCREMENTAL}, post_hook='update {{{{ this }}}} set x = 7 where id = 2'",
    f"{INCREMENTAL}, incremental_strategy='merge', merge_exclude_columns=['x']",
    f"{INCREMENTAL}, incremental_strategy='merge', predicates=['DBT_INTERNAL_DEST.x = 0']",
    *(
        f"{INCREMENTAL}, incremental_strategy='{strategy}'"
        for strategy in ("append", "delete+insert", "merge", "prune", "touch", "swap")
    ),
]


def fill(project, chance, names):
    columns = ", ".join(f"{name} {VALUES[name][0]}" for name in names)
    project.connection.execute(f"create or replace table raw ({columns})")
    for _ in range(chance.randrange(6)):
        row = f"({', '.join(chance.choice(VALUES[name][1]) for name in names)})"
        copies = ", ".join([row] * chance.choice([1, 1, 1, 2]))
        project.connection.execute(f"insert into raw values {copies}")


def state(project):
    result = project.connection.execute("select columns(*)::text from m")
    return [name for name, *_ in result.description], Counter(result.fetchall())


def narrowed(names, rows, to):
    return Counter(tuple(row[names.index(name)] for name in to) for row in rows)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("config", CONFIGS)
def test_diff_and_undo_are_exact(project, monkeypatch, config, seed):
    chance = random.Random(f"{config}{seed}")
    monkeypatch.setattr(duckdb_changes, "FEWEST_ROWS_REWRITTEN", 0 if seed % 2 else 1000)
    monkeypatch.setattr(recording, "FEWEST_ROWS_LEFT_UNPAIRED", 0 if seed % 2 else 1000)
    project.macros(MACROS)
    project.model("m", f"{{{{ config({config}) }}}} select * from raw")
    names, states = ["id", "x", "s", "l"][: 3 + seed % 2], []
    for _ in range(6):
        if chance.random() < 0.25:
            names = ["id", "x", *chance.sample(["s", "l", "i", "r"], 3)]
        fill(project, chance, names)
        try:
            project.run("m")
        except nbtools.Error as error:
            assert "several different rows" in str(error)
            assert state(project) == states[-1]
            continue
        states.append(state(project))
        if len(states) > 1:
            (old_names, before), (new_names, after) = states[-2:]
            diff, shared = project.diff("m"), [name for name in old_names if name in new_names]
            shown, rows = [column.name for column in diff.columns], diff.page(limit=1000).rows
            gone = narrowed(shown, [row.old for row in rows if row.old], shared)
            come = narrowed(shown, [row.new for row in rows if row.new], shared)
            assert narrowed(old_names, before.elements(), shared) + come == (
                narrowed(new_names, after.elements(), shared) + gone
            )
            assert old_names != new_names or gone == before - after
    for expected in reversed(states[:-1]):
        project.undo("m")
        assert state(project) == expected

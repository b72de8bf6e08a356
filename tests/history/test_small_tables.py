"""A small table is compared as text, in Python. It must tell what the SQL would have told."""

import random

import pytest

import nbtools
from nbtools.run import small_tables
from nbtools.run.text_diff import TextDiff

VALUES = {
    "id int": ["1", "2", "3", "10", "20", "null"],
    "x double": ["0.0", "'-0.0'", "'nan'", "1.5", "null"],
    "s text collate nocase": ["'a'", "'A'", "''", "'NULL'", "null"],
}
CONFIGS = [
    "materialized='table'",
    "materialized='table', unique_key='id'",
    "materialized='table', unique_key=['s', 'x']",
    "materialized='incremental'",
    "materialized='incremental', unique_key='id'",
    "materialized='incremental', unique_key='s'",
    "materialized='incremental', unique_key=['id', 'x'], incremental_strategy='merge'",
    "materialized='incremental', unique_key='id', incremental_strategy='append'",
]


def batches(chance):
    for _ in range(6):
        rows = [
            f"({', '.join(map(chance.choice, VALUES.values()))})"
            for _ in range(chance.randrange(1, 7))
        ]
        yield f"delete from raw; insert into raw values {', '.join(rows)}"


def story(config, seed):
    """What each run told, and the rows that each undo left."""
    told, diffs = [], []
    with nbtools.Project() as project:
        project.connection.execute(f"create table raw ({', '.join(VALUES)})")
        project.model("m", f"{{{{ config({config}) }}}} from raw")
        for batch in batches(random.Random(f"{config}{seed}")):
            project.connection.execute(batch)
            try:
                [result] = project.run("m")
            except nbtools.Error as error:
                assert "several different rows" in str(error)
                continue
            diff, rows = result.diff, result.diff.page(limit=100).rows
            assert set(diff.sample) <= set(rows)
            assert len(diff.sample) == min(diff.total, 6)
            kinds = sorted(row.kind for row in rows)
            told.append((diff.counts, diff.unchanged, kinds, result.row_count))
            assert diff.changes_per_column == {
                column.name: count
                for index, column in enumerate(diff.columns)
                if (count := sum(row.changed[index] for row in rows))
            }
            diffs.append(diff)
        for _ in diffs[1:]:
            project.undo("m")
            rows = project.connection.execute("select columns(*)::text from m").fetchall()
            told.append(sorted(rows, key=repr))
    return told, {type(diff) for diff in diffs}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("config", CONFIGS)
def test_text_and_sql_agree(monkeypatch, config, seed):
    as_text, kinds = story(config, seed)
    monkeypatch.setattr(small_tables, "MOST_VALUES", -1)
    in_sql, other_kinds = story(config, seed)
    assert as_text == in_sql
    assert kinds == {TextDiff} != other_kinds


def test_a_table_may_outgrow_its_text(project, monkeypatch):
    monkeypatch.setattr(small_tables, "MOST_VALUES", 10)
    project.model("m", "{{ config(materialized='incremental') }} from range({{ var('n') }})")
    diffs = [project.run("m", vars={"n": n})[0].diff for n in (8, 8, 8, 1)]
    assert [isinstance(diff, TextDiff) for diff in diffs] == [True, True, False, False]
    for left in (24, 16, 8):
        project.undo("m")
        assert len(project.query("from m")) == left

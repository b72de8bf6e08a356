import re

import pytest

import nbtools

MERGE = "incremental_strategy='merge', unique_key='id'"


def run(project, config, select):
    project.model("m", f"{{{{ config(materialized='incremental', {config}) }}}}\n{select}")
    return project.run("m")[0]


def rows(project):
    return project.connection.execute("from m order by all").fetchall()


CASTS = {  # stored, arriving, and whether the cast alters it
    "fraction": ("1", "20.75", True),
    "whole double": ("1", "2.0::double", False),
    "too large": ("1", "3000000000", True),
    "scale": ("1.5", "1.25", True),
    "time of day": ("date '2024-01-01'", "timestamp '2024-01-02 08:00'", True),
    "midnight": ("date '2024-01-01'", "timestamp '2024-01-02'", False),
    "text with a time": ("date '2024-01-01'", "'2024-01-02 08:00'", True),
    "text of a date": ("timestamp '2024-01-01'", "'2024-01-02'", False),
    "text of a fraction": ("1", "'2.5'", True),
    "text of a number": ("1.5::double", "'2.50'", False),
    "leading zero": ("1", "'007'", True),
    "into text": ("'a'", "2.5", False),
    "null": ("1", "null", False),
    "in a list": ("[1]", "[1.5]", True),
    "lost field": ("{'a': 1}", "{'a': 1, 'b': 2}", True),
}


@pytest.mark.parametrize(("stored", "arriving", "alters"), CASTS.values(), ids=CASTS)
def test_a_cast_that_alters_a_value_is_refused(project, stored, arriving, alters):
    run(project, MERGE, f"select 1 as id, {stored} as v")
    if alters:
        with pytest.raises(nbtools.Error, match="id = 2, v = "):
            run(project, MERGE, f"select 2 as id, {arriving} as v")
    else:
        run(project, MERGE, f"select 2 as id, {arriving} as v")
    assert len(rows(project)) == (1 if alters else 2)


def test_retyping_a_column_may_not_alter_stored_values(project):
    config = "on_schema_change='sync_all_columns'"
    run(project, config, "select 1.5 as v")
    with pytest.raises(nbtools.Error, match=re.escape("v = 1.5")):
        run(project, config, "select 2 as v")


RIVALS = "from (values (1, 5), (1, 7)) t(id, v)"


@pytest.mark.parametrize("strategy", ["merge", "wrapped"])
def test_two_rows_for_one_stored_key_are_refused(project, strategy):
    project.macros(
        "{% macro get_incremental_wrapped_sql(a) %}{{ get_incremental_merge_sql(a) }}{% endmacro %}"
    )
    config = f"incremental_strategy='{strategy}', unique_key='id'"
    run(project, config, "select 1 as id, 0 as v")
    with pytest.raises(nbtools.Error, match=r"id = 1, v = 5\n +id = 1, v = 7"):
        run(project, config, RIVALS)
    assert rows(project) == [(1, 0)]


def test_a_condition_may_leave_one_rival(project):
    config = f"{MERGE}, merge_update_condition='DBT_INTERNAL_SOURCE.v > 6'"
    run(project, config, "select 1 as id, 0 as v")
    run(project, config, RIVALS)
    assert rows(project) == [(1, 7)]


SOURCE_V = "DBT_INTERNAL_SOURCE.v"
CLAUSES = {  # (1, 1) and (2, 2) are stored; (2, 20) and (3, 30) arrive
    "insert only": ({"when_matched": [{"action": "do_nothing"}]}, [(1, 1), (2, 2), (3, 30)]),
    "delete matches": (
        {"when_matched": [{"action": "delete", "condition": [f"{SOURCE_V} > 9", "true"]}]},
        [(1, 1), (3, 30)],
    ),
    "mirror": (
        {
            "when_not_matched": [
                {"action": "insert", "mode": "star"},
                {"action": "delete", "by": "source"},
            ]
        },
        [(2, 20), (3, 30)],
    ),
    "mark the missing": (
        {"when_not_matched": [{"action": "update", "by": "source", "set_expressions": {"v": 0}}]},
        [(1, 0), (2, 20)],
    ),
    "explicit": (
        {
            "when_matched": [
                {"action": "update", "mode": "explicit", "update": {"set_expressions": {"v": -1}}}
            ],
            "when_not_matched": [
                {
                    "action": "insert",
                    "mode": "explicit",
                    "insert": {"columns": ["id"], "values": [9]},
                }
            ],
        },
        [(1, 1), (2, -1), (9, None)],
    ),
}


@pytest.mark.parametrize(("clauses", "expected"), CLAUSES.values(), ids=CLAUSES)
def test_merge_clauses(project, clauses, expected):
    config = f"{MERGE}, merge_clauses={clauses}"
    run(project, config, "from (values (1, 1), (2, 2)) t(id, v)")
    run(project, config, "from (values (2, 20), (3, 30)) t(id, v)")
    assert rows(project) == expected


STOP = {"when_matched": [{"action": "error", "error_message": "it's stored"}]}
MISTAKES = {
    f"{MERGE}, merge_update_columns='v'": "merge_update_columns must be a list",
    f"{MERGE}, merge_clauses={{'when_matched': [{{'action': 'upsert'}}]}}": "not 'upsert'",
    f"{MERGE}, merge_clauses={{'matched': []}}": "takes when_matched and when_not_matched",
    f"{MERGE}, merge_clauses={STOP}": "it's stored",
    "unique_key='idd'": "Did you mean 'id'",
}


@pytest.mark.parametrize(("config", "message"), MISTAKES.items())
def test_a_wrong_config_is_named(project, config, message):
    run(project, config, "select 1 as id, 1 as v")
    with pytest.raises(nbtools.Error, match=message):
        run(project, config, "select 1 as id, 1 as v")


@pytest.mark.parametrize("name", ["a", "b", "k", "r", "written", "kind"])
def test_names_that_our_own_sql_might_use(project, name):
    config = f"materialized='incremental', incremental_strategy='merge', unique_key='{name}'"
    for value in (1, 2):
        select = f"from (values (1, {value}), ({value + 1}, 0), ({value + 1}, 0)) t({name}, v)"
        project.model(name, f"{{{{ config({config}) }}}} {select}")
        [result] = project.run(name)
    assert result.diff.counts == {"inserted": 2, "updated": 1, "deleted": 0}
    project.undo(name)


def test_a_fault_in_a_custom_strategy_is_shown_at_its_line(project):
    project.macros(
        "{% macro get_incremental_odd_sql(a) %}\n"
        "delete from {{ a.target_relation }} where nope = 1\n{% endmacro %}"
    )
    run(project, "incremental_strategy='odd'", "select 1 as id")
    with pytest.raises(nbtools.Error, match=r"2 \| delete from"):
        project.run("m")


def test_a_dynamic_pivot_can_be_built(project):
    result = run(project, "tags=[]", "pivot (select 'a' as c, 1 as x) on c using sum(x)")
    assert result.row_count == 1


def test_a_column_that_is_no_longer_selected_is_named(project):
    run(project, "unique_key='id'", "select 1 as id, 1 as qty")
    with pytest.raises(nbtools.Error, match="qty, which the model no longer selects"):
        run(project, "unique_key='id'", "select 1 as id")


def test_an_index_survives_a_dropped_column(project):
    config = "unique_key='id', on_schema_change='sync_all_columns'"
    run(project, config, "select 1 as v, 1 as id")
    project.connection.execute("create index by_id on m (id)")
    run(project, config, "select 2 as id")
    assert rows(project) == [(1,), (2,)]
    assert list(project.query("select index_name from duckdb_indexes()").index_name) == ["by_id"]

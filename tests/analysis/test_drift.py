import pytest

import nbtools
from nbtools import cli

LATE = "where ts > (select max(ts) from {{ this }})"
ROWS = "(1, 10, 'a'), (2, 20, 'b')"


def define(project, config="unique_key='id'", incremental=LATE, columns="*"):
    project.model(
        "m",
        f"{{{{ config(materialized='incremental', {config}) }}}}\n"
        f"select {columns} from raw {{% if is_incremental() %}} {incremental} {{% endif %}}",
    )


def start(project, rows=ROWS, **model):
    project.query(f"create table raw(id int, ts int, v text); insert into raw values {rows}")
    define(project, **model)
    project.run()


def reasons(drift):
    assert sum(reason.rows for reason in drift.reasons) == drift.total
    return {r.code: {kind: n for kind, n in r.counts.items() if n} for r in drift.reasons}


MERGE = "unique_key='id', incremental_strategy='merge'"
CASES = {  # the model, what happens to the source before the next run, and the reasons
    "healthy": ({}, "insert into raw values (3, 30, 'c')", {}),
    "late row": ({}, "insert into raw values (3, 5, 'c')", {"below-watermark": {"inserted": 1}}),
    "late update": ({}, "update raw set v = 'z' where id = 1", {"below-watermark": {"updated": 1}}),
    "deleted": ({}, "delete from raw where id = 1", {"deleted-upstream": {"deleted": 1}}),
    "null key": (
        {"rows": "(null, 1, 'a'), (2, 2, 'b')", "incremental": ""},
        "select 1",
        {"null-key": {"deleted": 1}},
    ),
    "two rows for a key": (
        {"config": MERGE},
        "insert into raw values (1, 30, 'again')",
        {"duplicate-key": {"inserted": 1}},
    ),
    "appended again": (
        {"config": "unique_key='id', incremental_strategy='append'"},
        "update raw set ts = 30 where id = 1",
        {"duplicate-key": {"deleted": 1}},
    ),
    "no key, loaded twice": (
        {"config": "", "incremental": LATE.replace(">", ">=")},
        "select 1",
        {"duplicate-row": {"deleted": 1}},
    ),
    "outside a merge's predicate": (
        {"config": f"{MERGE}, incremental_predicates=['DBT_INTERNAL_DEST.ts > 15']"},
        "update raw set ts = 30 where id = 1",
        {"key-outside-predicate": {"deleted": 1}},
    ),
    "outside a delete's predicate": (
        {"config": "unique_key='id', incremental_predicates=['ts > 15']"},
        "update raw set ts = 30 where id = 1",
        {"key-outside-predicate": {"deleted": 1}},
    ),
    "new column": ({}, "alter table raw add w int default 1", {"dropped-column": {"updated": 2}}),
    "new column, no key": (
        {"config": ""},
        "alter table raw add w int default 1",
        {"dropped-column": {"updated": 2}},
    ),
    "column left out of the merge": (
        {"config": f"{MERGE}, merge_exclude_columns=['v']"},
        "update raw set ts = 30, v = 'z' where id = 1",
        {"column-not-updated": {"updated": 1}},
    ),
    "only new keys": (
        {"incremental": "where id not in (select id from {{ this }})"},
        "update raw set v = 'z' where id = 1",
        {"filtered-out": {"updated": 1}},
    ),
    "only new keys, by an anti join": (
        {"incremental": "anti join {{ this }} using (id)"},
        "update raw set v = 'z' where id = 1",
        {"filtered-out": {"updated": 1}},
    ),
    "each batch numbered from 1, with no key": (
        {"config": "", "columns": "*, row_number() over (order by ts) as n"},
        "insert into raw values (3, 30, 'c')",
        {"partial-aggregate": {"inserted": 1, "deleted": 1}},
    ),
    "key expression": (
        {"config": "unique_key='id + 1'"},
        "update raw set v = 'z' where id = 1; delete from raw where id = 2",
        {"below-watermark": {"updated": 1}, "deleted-upstream": {"deleted": 1}},
    ),
    "late row of a day": (
        {"config": "unique_key='day'", "columns": "*, 1 as day"},
        "insert into raw values (3, 5, 'c')",
        {"below-watermark": {"inserted": 1}},
    ),
    "a hook that tidies": (
        {"config": "unique_key='id', post_hook='delete from {{ this }} where id = 1'"},
        "select 1",
        {},
    ),
}


@pytest.mark.parametrize(("model", "change", "expected"), CASES.values(), ids=CASES)
def test_each_row_gets_its_reason(project, model, change, expected):
    start(project, **model)
    project.query(change)
    project.run()
    drift = project.drift("m")
    assert reasons(drift) == expected
    assert drift.exit_code == bool(expected)


@pytest.mark.parametrize(
    "incremental",
    [
        LATE,
        "where ts > {{ run_query('select max(ts) from ' ~ this)[0][0] }}",
        "where v is not null and (select coalesce(max(ts), 0) from {{ this }}) < ts",
    ],
)
def test_a_late_row_names_the_filter_and_its_value(project, incremental):
    start(project, incremental=incremental)
    project.query("insert into raw values (3, 5, 'c')")
    drift = project.drift("m")
    assert drift.inserted["id"].tolist() == [3]
    assert "high-water mark is now 20" in repr(drift)
    assert "ts > " in drift.reasons[0].message or "< ts" in drift.reasons[0].message


@pytest.mark.parametrize("materialized", ["table", "incremental"])
def test_a_filter_on_the_clock_is_named_as_a_possible_cause(project, materialized):
    project.query("create table raw as select now() as ts")
    config = f"{{{{ config(materialized='{materialized}') }}}}"
    project.model("m", f"{config} from raw where age(ts) < interval 9 days")
    project.run()
    project.query("update raw set ts = '2000-01-01'")
    [reason] = project.drift("m").reasons
    assert "which depends on the clock" in reason.message


def test_a_row_that_the_next_run_would_load_is_not_called_lost(project):
    start(project)
    project.query("insert into raw values (3, 30, 'new'), (4, 5, 'late')")
    drift = project.drift("m")
    assert drift.only("not-yet-run").inserted["id"].tolist() == [3]
    assert drift.only("below-watermark").inserted["id"].tolist() == [4]


@pytest.mark.parametrize("runs_again", [False, True])
def test_edited_sql(project, runs_again):
    start(project)
    define(project, columns="id, ts, upper(v) as v")
    if runs_again:
        project.run()
    assert reasons(project.drift("m")) == {"sql-changed": {"updated": 2}}


def test_a_change_from_outside_is_unexplained(project):
    start(project)
    project.query("update m set v = 'tampered' where id = 1; insert into m values (9, 1, 'x')")
    assert reasons(project.drift("m")) == {"unexplained": {"updated": 1, "deleted": 1}}


@pytest.mark.parametrize(
    "stamp", ["now()", "random() + 1", "uuid()", "'{{ run_started_at }}'", "'{{ invocation_id }}'"]
)
def test_the_clock_and_chance_are_pointed_out_and_not_compared(project, stamp):
    start(project, columns=f"*, {stamp} as stamp")
    drift = project.drift("m")
    assert (list(drift.volatile), drift.drifted) == (["stamp"], False)
    assert "stamp" in repr(drift)


def test_chance_is_followed_through_views(project):
    project.model("luck", "select 1 as id, random() as r")
    project.model(
        "m", "{{ config(materialized='table') }} select id, r * 2 as x from {{ ref('luck') }}"
    )
    project.run()
    assert list(project.drift("m").volatile) == ["x"]


def test_a_microbatch_row_before_the_lookback(project):
    project.query("create table t as select 1 as id, current_date - 3 as day")
    project.model("events", "{{ config(event_time='day') }} from t")
    begin = project.query("select (current_date - 4)::text").iloc[0, 0]
    project.model(
        "m",
        "{{ config(materialized='incremental', incremental_strategy='microbatch',"
        f" event_time='day', batch_size='day', begin='{begin}') }}}} from {{{{ ref('events') }}}}",
    )
    project.run()
    project.query("insert into t values (2, current_date - 3), (3, current_date - 1)")
    expected = {"not-yet-run": {"inserted": 1}, "below-watermark": {"inserted": 1}}
    assert reasons(project.drift("m")) == expected


def test_drift_writes_nothing(project):
    project.query("create table log(n int)")
    start(
        project,
        config="unique_key='id', post_hook='insert into log values (1)'",
        columns="* {% if execute %}{% do run_query('insert into log values (2)') %}{% endif %}",
    )
    project.query("insert into raw values (3, 5, 'c')")
    state = (
        "select (select list(n) from log), (select list(m) from m), count(*) from duckdb_tables()"
    )
    before = project.connection.sql(state).fetchall()
    assert project.drift("m").total == 1
    project.query("select 1")  # by now the drift has gone, and its table with it
    assert project.connection.sql(state).fetchall() == before


def test_what_has_no_full_refresh_is_refused(project):
    define(project)
    project.model("e", "{{ config(materialized='ephemeral') }} select 1")
    for name, message in {"m": "not been built", "e": "ephemeral", "x": "Nothing named"}.items():
        with pytest.raises(nbtools.Error, match=message):
            project.drift(name)


def test_a_mark_that_a_pre_hook_keeps_in_a_variable(project):
    mark = "{% if is_incremental() %} (select max(ts) from {{ this }}) {% else %} 0 {% endif %}"
    start(
        project,
        config=f"unique_key='id', pre_hook='set variable mark = {mark}'",
        incremental="{% endif %} where ts > getvariable('mark') {% if false %}",
    )
    project.query("insert into raw values (3, 5, 'c')")
    assert "high-water mark is now 20" in project.drift("m").reasons[0].message


def test_the_shell_exits_with_one_on_drift(tmp_path, capsys):
    (tmp_path / "models").mkdir()
    (tmp_path / "dbt_project.yml").write_text("name: shop")
    (tmp_path / "models/m.sql").write_text(
        "{{ config(materialized='table') }} select {{ var('n', 1) }} as n"
    )
    place = ["--project-dir", str(tmp_path), "--database", str(tmp_path / "shop.duckdb")]
    assert cli.run(["run", *place]) == 0
    assert cli.run(["drift", "m", *place]) == 0
    assert cli.run(["drift", "m", "--vars", "{n: 2}", *place]) == 1
    assert "drifted" in capsys.readouterr().out


NEW = "{% if is_incremental() %} " + LATE + " {% endif %}"
GROUPS = {  # the key, the model, and the reason after a new row and a late one
    "a sum": ("v", f"select v, sum(id) as n, max(ts) as ts from raw {NEW} group by v", "partial"),
    "a sum of a filtered CTE": (
        "v",
        f"with new as (from raw {NEW}), per as (select v, count(*) n, max(ts) ts from new"
        " group by all) from per",
        "partial",
    ),
    "a running total": (
        "id",
        f"select *, sum(id) over (partition by v order by ts) as n from raw {NEW}",
        "partial",
    ),
    "groups that the filter keeps whole": (
        "ts",
        f"with new as (select id, ts + 0 as day from raw {NEW})"
        " select day as ts, sum(id) as n from new group by day",
        "below",
    ),
    "a filter after the sum": (
        "v",
        f"from (select v, sum(id) as n, max(ts) as ts from raw group by v) {NEW}",
        "below",
    ),
}


@pytest.mark.parametrize(("key", "sql", "reason"), GROUPS.values(), ids=GROUPS)
def test_an_aggregate_over_only_the_new_rows_is_told_from_a_late_row(project, key, sql, reason):
    project.query(f"create table raw(id int, ts int, v text); insert into raw values {ROWS}")
    project.model("m", f"{{{{ config(materialized='incremental', unique_key='{key}') }}}} {sql}")
    project.run()
    project.query("insert into raw values (3, 30, 'a'), (4, 20, 'b')")
    project.run()
    [updated] = (
        code for code, counts in reasons(project.drift("m")).items() if "updated" in counts
    )
    assert updated.startswith(reason)

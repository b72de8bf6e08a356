"""What an action does to the database, by Dataform's rules."""

import pytest

import nbtools

SOURCE = 'config { type: "declaration", schema: "raw" }'
SELECT = 'select * from ${ref("events")}'


@pytest.fixture
def shop(project):
    project.query("create schema raw; create table raw.events (id int, day date, state text)")
    arrive(project, "(1, '2024-01-01', 'open'), (2, '2024-01-02', 'open')")
    project.sqlx("events", SOURCE)
    return project


def arrive(project, values):
    project.query(f"delete from raw.events; insert into raw.events values {values}")


def rows(project, columns="id, state", table="log"):
    return project.connection.sql(f"select {columns} from {table} order by all").fetchall()


def incremental(project, config="", sql=SELECT, **flags):
    project.sqlx("log", f'config {{ type: "incremental", {config} }}\n{sql}')
    return project.run("log", **flags)[0]


def codes(result):
    return [finding.code for finding in result.findings]


LOADS = {  # the batch changes row 1, on the first day, and brings row 3
    "no key appends": ("", [(1, "open"), (1, "paid"), (2, "open"), (3, "new")]),
    "a key merges": ('uniqueKey: ["id"]', [(1, "paid"), (2, "open"), (3, "new")]),
    "two columns": ('uniqueKey: ["id", "`day`"]', [(1, "paid"), (2, "open"), (3, "new")]),
    "inside the filter": (
        """uniqueKey: ["id"], bigquery: { updatePartitionFilter: "day >= DATE(2024, 1, 1)" }""",
        [(1, "paid"), (2, "open"), (3, "new")],
    ),
    "outside the filter": (
        """uniqueKey: ["id"], bigquery: { updatePartitionFilter: "day > DATE(2024, 1, 1)" }""",
        [(1, "open"), (1, "paid"), (2, "open"), (3, "new")],
    ),
    "a filter with no key": (
        """bigquery: { partitionBy: "day", clusterBy: ["id"], updatePartitionFilter: "nope" }""",
        [(1, "open"), (1, "paid"), (2, "open"), (3, "new")],
    ),
    "overwritten partitions": (
        """incrementalStrategy: "INSERT_OVERWRITE", partitionBy: "DATE_TRUNC(day, MONTH)" """,
        [(1, "paid"), (3, "new")],
    ),
}


@pytest.mark.parametrize(("config", "wanted"), LOADS.values(), ids=LOADS)
def test_a_batch_is_loaded_and_undone(shop, config, wanted):
    incremental(shop, config)
    arrive(shop, "(1, '2024-01-01', 'paid'), (3, '2024-01-03', 'new')")
    assert incremental(shop, config).mode == "incremental"
    assert rows(shop) == wanted
    shop.undo("log")
    assert rows(shop) == [(1, "open"), (2, "open")]


def test_columns_are_loaded_by_name(shop):
    incremental(shop)
    incremental(shop, sql="select 'new' as state, DATE '2024-01-03' as day, 3 as ID")
    assert rows(shop)[-1] == (3, "new")


@pytest.mark.parametrize(("config", "count"), [("", 2), ("protected: true", 4)])
def test_a_full_refresh_spares_a_protected_table(shop, config, count):
    incremental(shop, config)
    incremental(shop, config, full_refresh=True)
    assert len(rows(shop)) == count


def test_a_view_in_the_way_means_a_first_build(shop):
    shop.sqlx("log", f'config {{ type: "view" }} {SELECT}')
    shop.run("log")
    incremental(shop, "protected: true", SELECT + "${when(incremental(), ' where false')}")
    assert len(rows(shop)) == 2


def test_incremental_where_filters_only_later_runs(shop):
    for _ in range(2):
        incremental(shop, sql=SELECT + " -- all\nincremental_where { id > 1 }")
    assert rows(shop, "id") == [(1,), (2,), (2,)]


ADDED, REMOVED, KEYLESS = "*, 7 as size", "id, day", "day, state"
SCHEMA_CHANGES = [
    ("IGNORE", ADDED, ["id", "day", "state"]),
    ("IGNORE", REMOVED, "state is gone"),
    ("FAIL", ADDED, "size is new"),
    ("FAIL", "state, day, cast(id as numeric) as id", ["id", "day", "state"]),
    ("EXTEND", ADDED, ["id", "day", "state", "size"]),
    ("EXTEND", REMOVED, "state is gone"),
    ("SYNCHRONIZE", REMOVED + ", 7 as size", ["id", "day", "size"]),
    ("SYNCHRONIZE", KEYLESS, "uniqueKey cannot be dropped"),
]


@pytest.mark.parametrize(("mode", "columns", "outcome"), SCHEMA_CHANGES)
def test_on_schema_change(shop, mode, columns, outcome):
    config = f'uniqueKey: ["id"], onSchemaChange: "{mode}"'
    incremental(shop, config)
    before = rows(shop, "*")
    if isinstance(outcome, str):
        with pytest.raises(nbtools.Error, match=outcome):
            incremental(shop, config, SELECT.replace("*", columns))
    else:
        incremental(shop, config, SELECT.replace("*", columns))
        assert list(shop.query("from log").columns) == outcome
        assert "size" not in outcome or rows(shop, "size") == [(7,), (7,)]
        shop.undo("log")
    assert rows(shop, "*") == before


WATERMARK = """pre_operations {
  DECLARE mark DEFAULT (
    ${when(incremental(), `SELECT MAX(day) FROM ${self()}`, "SELECT DATE '2000-01-01'")}
  )
}
select * from ${ref("events")} where day > mark"""
KEY = 'uniqueKey: ["id"]'
FINDINGS = {
    "null-key": (KEY, ["select cast(null as int64) as id"] * 2),
    "duplicate-key": (KEY, ["select 1 as id union all select 1"]),
    "dropped-column": ("", ["select 1 as id", "select 2 as id, 3 as more"]),
    "sql-changed": ("", ["select 1 as id", "select 2 as id"]),
    "null-watermark": ("", [WATERMARK + " and false"] * 2),
    "key-outside-predicate": (KEY + ', updatePartitionFilter: "id > 1"', [SELECT] * 2),
}


@pytest.mark.parametrize("code", FINDINGS)
def test_findings_speak_of_dataforms_config(shop, code):
    config, runs = FINDINGS[code]
    result = [incremental(shop, config, sql) for sql in runs][-1]
    (finding,) = [finding for finding in result.findings if finding.code == code]
    for word in ("unique_key", "on_schema_change", "dbt", "incremental_predicates"):
        assert word not in finding.message + finding.cure


@pytest.mark.parametrize("state", ["a", "b"])
def test_two_rows_for_a_stored_key_fail_as_in_bigquery(shop, state):
    incremental(shop, KEY)
    arrive(shop, f"(1, '2024-01-01', 'a'), (1, '2024-01-01', '{state}')")
    with pytest.raises(nbtools.Error, match="id = 1"):
        incremental(shop, KEY)
    assert rows(shop) == [(1, "open"), (2, "open")]


def test_a_value_that_the_table_would_round_is_refused(shop):
    incremental(shop, sql="select 1 as id")
    with pytest.raises(nbtools.Error, match=r"2\.5"):
        incremental(shop, sql="select 2.5 as id")


def test_a_declared_watermark_reaches_the_query_and_drift_finds_the_late_row(shop):
    incremental(shop, sql=WATERMARK)
    shop.query("insert into raw.events values (3, '2024-01-01', 'late'), (4, '2024-01-05', 'new')")
    shop.run("log")
    assert rows(shop, "id") == [(1,), (2,), (4,)]
    drift = shop.drift("log")
    assert drift.inserted["id"].tolist() == [3]
    assert "2024-01-05" in repr(drift)


WIPE = """
pre_operations {
  ${when(incremental(), `DELETE FROM ${self()} WHERE day IN (SELECT day FROM ${self()})`)}
}"""


def test_a_delete_in_pre_operations_shows_in_the_diff_and_is_undone(shop):
    incremental(shop, sql=SELECT + WIPE)
    arrive(shop, "(3, '2024-01-03', 'new')")
    shop.run("log")
    assert shop.diff("log").counts == {"inserted": 1, "updated": 0, "deleted": 2}
    shop.undo("log")
    assert rows(shop) == [(1, "open"), (2, "open")]


def test_looking_runs_no_operation_for_good(shop):
    shop.query("create table raw.audit (n int)")
    audit = "post_operations { INSERT INTO `my-project.raw.audit` VALUES (1) }"
    incremental(shop, sql=SELECT + WIPE + audit)
    shop.compile("log")
    shop.trace("log")
    assert shop.drift("log").total == 0
    assert len(list(shop.replay("log", source="raw.events", by="day"))) == 2
    assert (len(rows(shop)), rows(shop, "n", "raw.audit")) == (2, [(1,)])


def test_a_failing_post_operation_takes_everything_back(shop):
    incremental(shop)
    with pytest.raises(nbtools.Error, match=r"line 7: .*nope"):
        incremental(shop, sql=SELECT + WIPE + "\npost_operations {\nselect nope }")
    assert len(rows(shop)) == 2


def test_operations_before_and_after_share_a_script(shop):
    shop.sqlx(
        "log",
        """config { type: "table" }
        pre_operations {
          DECLARE most INT64 DEFAULT 1;
          -- only a comment
          ---
          IF most = 1 THEN SET most = 2; END IF;
          CREATE TEMP TABLE kept AS SELECT * FROM ${ref("events")} WHERE id <= most
        }
        select id, state from kept
        post_operations { UPDATE ${self()} SET state = 'top' WHERE id = most }""",
    )
    for _ in range(2):
        shop.run("log")
        assert rows(shop) == [(1, "open"), (2, "top")]


def test_each_step_of_an_operation_has_its_own_variables(shop):
    shop.sqlx("steps", "DECLARE n DEFAULT 1; SELECT n\n---\n-- a comment\n---\nSELECT n")
    with pytest.raises(nbtools.Error, match="line 5"):
        shop.run("steps")


def test_an_operation_with_output_is_read_diffed_and_undone(shop):
    shop.sqlx(
        "days",
        """config { hasOutput: true, schema: "ops" }
        CREATE TABLE IF NOT EXISTS ${self()} (n INT64)
        ---
        INSERT INTO ${self()} VALUES (1), (2)""",
    )
    shop.sqlx("total", 'config { type: "view" } select sum(n) as n from ${ref("days")}')
    assert [result.name for result in shop.run()] == ["days", "total"]
    shop.run()
    assert (rows(shop, "n", "total"), shop.diff("days").counts["inserted"]) == ([(6,)], 2)
    shop.undo("days")
    assert rows(shop, "n", "total") == [(3,)]


def test_dependencies_order_an_operation_with_no_output(shop):
    shop.sqlx("a_reader", f'config {{ type: "table", dependencies: ["z_clear"] }} {SELECT}')
    shop.sqlx("z_clear", 'DELETE FROM ${ref("events")} WHERE id = 1')
    shop.run()
    assert rows(shop, "id", "a_reader") == [(2,)]


def test_a_disabled_action_succeeds_without_running_and_can_be_read(shop):
    incremental(shop)
    shop.sqlx("log", 'config { type: "table", disabled: true } select nope')
    shop.sqlx("copy", 'config { type: "table" } select * from ${ref("log")}')
    assert [result.status for result in shop.run()] == ["success", "success"]
    assert len(rows(shop, table="copy")) == 2


ASSERTIONS = {
    'uniqueKey: ["id"]': "pass",
    'uniqueKey: ["state"]': "fail",
    'uniqueKeys: [["id", "state"]]': "pass",
    'nonNull: ["gap"]': "fail",
    'rowConditions: ["gap > 0"]': "pass",  # NULL is not false
    """rowConditions: ["id > 0", "state != 'open'"]""": "fail",
}


def statuses(run):
    try:
        return {result.name: result.status for result in run()}
    except nbtools.Error as error:
        return {result.name: result.status for result in error.results}


@pytest.mark.parametrize(("asked", "status"), ASSERTIONS.items())
def test_inline_assertions(shop, asked, status):
    select = SELECT.replace("*", "*, cast(null as int64) as gap")
    shop.sqlx("log", f'config {{ type: "table", assertions: {{ {asked} }} }} {select}')
    assert list(statuses(shop.build).values()) == ["success", status]


@pytest.mark.parametrize("command", ["run", "build"])
def test_a_failed_assertion_is_a_view_and_stops_only_what_depends_on_it(shop, command):
    shop.sqlx("log", f'config {{ type: "table" }} {SELECT}')
    shop.sqlx("small", 'config { type: "assertion" } select * from ${ref("log")} where id > 1')
    readers = {
        "free": "",
        "named": 'dependencies: ["small"]',
        "guarded": "dependOnDependencyAssertions: true",
    }
    for name, config in readers.items():
        shop.sqlx(name, f'config {{ type: "table", {config} }} select * from ${{ref("log")}}')
    assert statuses(getattr(shop, command)) == {
        "log": "success",
        "small": "fail",
        "free": "success",
        "named": "skipped",
        "guarded": "skipped",
    }
    assert rows(shop, "id", "small") == [(2,)]


def test_an_assertion_never_replaces_a_table(shop):
    shop.query("create table mine as select 1 as id")
    shop.sqlx("mine", 'config { type: "assertion" } select 2 as id limit 0')
    with pytest.raises(nbtools.Error, match="would replace it"):
        shop.test()
    assert rows(shop, "id", "mine") == [(1,)]


@pytest.mark.parametrize(("expected", "status"), [(10, "pass"), (11, "fail")])
def test_a_unit_test_feeds_its_inputs_to_the_query(shop, expected, status):
    shop.sqlx("twice", 'config { type: "view" } select id * 2 as n from ${ref("events")}')
    test = 'config { type: "test", dataset: "twice" } input "events" { select 5 as id }'
    shop.sqlx("doubles", f"{test} select {expected} as n")
    assert statuses(shop.test) == {"doubles": status}


def test_a_view_cannot_keep_a_variable(shop):
    shop.sqlx("v", 'config { type: "view" } pre_operations { DECLARE n DEFAULT 1 } select n as m')
    with pytest.raises(nbtools.Error, match="cannot use a variable"):
        shop.run("v")


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM ${self()} WHERE id = 1",
        "CREATE TABLE IF NOT EXISTS ${self()} (id INT64)",
        "CREATE OR REPLACE TABLE ${self()} AS SELECT 1 AS id",
    ],
)
def test_drift_runs_pre_operations_that_always_touch_the_table(shop, statement):
    incremental(shop)
    shop.sqlx("log", f'config {{ type: "incremental" }} {SELECT} pre_operations {{ {statement} }}')
    assert shop.drift("log").total == 0
    assert len(rows(shop)) == 2


def test_drift_of_an_operation_with_output(shop):
    shop.sqlx(
        "log", f"config {{ hasOutput: true }} CREATE OR REPLACE TABLE ${{self()}} AS {SELECT}"
    )
    shop.run()
    arrive(shop, "(3, '2024-01-03', 'new')")
    assert shop.drift("log").counts == {"inserted": 1, "updated": 0, "deleted": 2}
    assert len(rows(shop)) == 2

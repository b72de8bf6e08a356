"""SQLX in a notebook, beside Jinja models."""

import pandas as pd
import pytest

import nbtools
from nbtools import commands

TABLE = 'config { type: "table" }\n'


def values(project, sql):
    return project.query(sql).to_numpy().tolist()


def test_the_built_ins_with_no_settings(project):
    project.sqlx("me", TABLE + "select '${database()}' d, '${schema()}' s, '${name()}' n")
    project.run()
    assert values(project, "from main.me") == [["memory", "main", "me"]]


def test_sqlx_and_jinja_read_each_other_whatever_the_order_of_the_cells(project):
    project.model("d_last", "select n + 1 as n from {{ ref('c_middle') }}")
    project.sqlx("c_middle", 'config { type: "view", schema: "x" } select n from ${ref("b_first")}')
    project.model("b_first", "{{ config(schema='y', alias='b') }} select n from {{ ref('a') }}")
    project.seed(pd.DataFrame({"n": [1]}), name="a")
    assert [result.name for result in project.run()] == ["b_first", "c_middle", "d_last"]
    assert values(project, "from d_last") == [[2]]
    assert project.lineage("d_last", "n").sources == {"a.n"}


def test_a_declaration_serves_jinja_and_may_repeat_a_seed(project):
    project.query("create schema raw; create table raw.users as select 1 as id")
    project.seed(pd.DataFrame({"id": [2]}), name="guests")
    project.sqlx("users", 'config { type: "declaration", database: "far-away", schema: "raw" }')
    project.sqlx("guests", 'config { type: "declaration" }')
    project.model("a", "from {{ ref('users') }} union all from {{ source('raw', 'users') }}")
    project.sqlx("b", TABLE + 'select * from ${ref("guests")} union all select * from ${ref("a")}')
    project.run()
    assert values(project, "from b order by 1") == [[1], [1], [2]]


def test_a_reader_follows_a_table_that_moves(project):
    project.sqlx("b", TABLE + "select n, '${ref(\"a\")}' as read from ${ref('a')}")
    for n, schema in enumerate(["one", "two"]):
        project.sqlx("a", f'config {{ type: "table", schema: "{schema}" }} select {n} as n')
        project.run()
        assert values(project, "from b") == [[n, f"`memory.{schema}.a`"]]


def test_what_dataform_would_refuse_works_with_a_finding(project):
    project.query("create schema raw; create table raw.people as select 1 as id")
    project.sqlx(
        "stg_people",
        'config { type: "view", schema: "stg", name: "people" }\n'
        'select * from ${resolve("raw", "people")}',
    )
    project.sqlx("by_cell", TABLE + 'select * from ${ref("stg_people")}')
    project.sqlx("by_name", TABLE + 'select * from ${ref("people")}')
    found = {r.name: [(f.code, f.cure) for f in r.findings] for r in project.run()}
    assert found["by_name"] == []
    [(code, cure)] = found["by_cell"]
    assert (code, 'ref("people")' in cure) == ("not-portable", True)
    [(code, cure)] = found["stg_people"]
    assert (code, 'type: "declaration", schema: "raw"' in cure) == ("not-portable", True)
    assert values(project, "from by_cell union all from stg.people") == [[1], [1]]


FAULTS = {
    "column": ("select 1 as a,\n${'\\n\\n2 as b,'}\n  nope", "line 4", "nope"),
    "syntax": ("select 1\nfrom (select 2))", "line 3", ""),
    "pre-operation": ("select 1\npre_operations {\nselect 1;\n\nselect nope\n}", "line 6", "nope"),
    "missing ref": ("select *\nfrom ${ref('nowhere')}", "line 3", "nowhere"),
    "missing table": ("select *\nfrom ${resolve('raw', 'gone')}", "line 3", "gone"),
    "itself": ("select *\nfrom ${ref('a')}", "line 3", "${self()}"),
    "block with no space": ("select 1\npre_operations{ select 1 }", "line 3", "one space"),
    "two statements": ("select 1 as a; select 2 as b", "", "one query"),
    "no query": ("-- nothing", "", "no query"),
}


@pytest.mark.parametrize(("sql", "line", "words"), FAULTS.values(), ids=FAULTS)
def test_an_error_names_the_cells_line(shell, sql, line, words):
    with pytest.raises(nbtools.Error) as caught:
        shell.run_cell_magic("sqlx", "a", TABLE + sql)
    assert str(caught.value).startswith(f"SQLX a{', ' * bool(line)}{line}:")
    assert words in str(caught.value)


def test_a_name_in_two_schemas_needs_its_schema(project):
    for schema in ("east", "west"):
        project.sqlx(schema, f'config {{ type: "view", schema: "{schema}", name: "t" }} select 1 n')
    project.sqlx("a", TABLE + 'select * from ${ref("east", "t")}')
    project.run()
    project.sqlx("a", TABLE + 'select * from ${ref("t")}')
    with pytest.raises(nbtools.Error, match=r"could mean east\.t or west\.t"):
        project.run()


def test_a_cell_builds_its_parents_and_follows_includes_and_vars(shell):
    shell.run_cell_magic("includes", "sums", "exports.factor = 2")
    shell.run_cell_magic("yaml", "--project", "vars: {extra: 10}")
    parent = "select ${sums.factor} + ${dataform.projectConfig.vars.extra} as n"
    shell.run_cell_magic("sqlx", "a --no-run", TABLE + parent)

    def child(flags=""):
        shell.run_cell_magic("sqlx", f"b {flags}", TABLE + 'select * from ${ref("a")}')
        return values(nbtools.current(), "from b")

    assert child() == [[12]]
    shell.run_cell_magic("includes", "sums", "exports.factor = 3")
    assert child("--vars '{extra: 20}'") == [[23]]
    with pytest.raises(nbtools.Error, match="Includes sums, line 2"):
        shell.run_cell_magic("includes", "sums", "\nexports.factor = ;")
    assert child() == [[13]]


def test_a_cell_runs_its_inline_assertions(shell):
    cell = 'config { type: "table", assertions: { rowConditions: ["n > 0"] } } select %d as n'
    shell.run_cell_magic("sqlx", "a", cell % 1)
    with pytest.raises(nbtools.Error, match="rowConditions found 1 failure"):
        shell.run_cell_magic("sqlx", "a", cell % 0)


def test_a_cell_reads_a_frame(shell):
    shell.user_ns["people"] = pd.DataFrame({"id": [1, 2]})
    shell.run_cell_magic("sqlx", "a", 'config { type: "view" } select * from ${ref("people")}')
    shell.run_cell_magic("sqlx", "b", TABLE + "select sum(id) as n from people")
    assert values(nbtools.current(), "from a union all from b order by 1") == [[1], [2], [3]]


def test_a_cell_spares_a_table_that_it_did_not_build(shell):
    nbtools.current().query("create table a as select 1 as n")
    with pytest.raises(nbtools.Error, match="--replace"):
        shell.run_cell_magic("sqlx", "a", TABLE + "select 2 as n")


def test_the_notebook_may_have_a_workspaces_settings(project):
    project.yaml("defaultProject: my-project\ndefaultDataset: core\nnamePrefix: dev", project=True)
    project.sqlx("a", TABLE + "select '${self()}' as me")
    project.sqlx("b", TABLE + 'select * from ${ref("a")}')
    project.run()
    assert values(project, "from core.dev_b") == [["`my-project.core.dev_a`"]]


def test_trace_shows_what_each_placeholder_became(project):
    project.sqlx(
        "a",
        'config { type: "incremental" }\nselect ${1 + 1} as n\n'
        "pre_operations { ${when(incremental(), `delete from ${self()} where true`)} }",
    )
    project.run()
    trace = project.trace("a")
    assert [(call.line, call.result) for call in trace.calls] == [
        (3, "delete from `memory.main.a` where true"),
        (2, "2"),
    ]
    assert [call.result for call in trace.other.calls] == ["", "2"]
    made = {
        trace.template[piece.start : piece.end]: trace.sql[slice(*piece.made[0])]
        for piece in trace.run.pieces
        if piece.is_tag
    }
    assert made["${1 + 1}"] == "2"
    assert "${1 + 1}" in repr(trace)


def test_compile_needs_no_table_to_exist(project):
    project.sqlx("a", TABLE + "select 1 as n")
    declare = 'pre_operations { DECLARE top DEFAULT (SELECT MAX(n) FROM ${ref("a")}) }'
    project.sqlx("b", TABLE + declare + 'select SAFE_DIVIDE(n, top) as n from ${ref("a")}')
    assert "SAFE_DIVIDE" not in project.compile("b").upper()
    project.run()
    assert values(project, project.compile("b")) == [[1]]


@pytest.mark.parametrize("source", ['${ref("t")}', '${resolve("t")}', "`my-project.main.t`"])
def test_replay_feeds_a_source_however_it_is_named(project, source):
    project.seed(pd.DataFrame({"n": [2, 1], "day": [1, 2]}), name="t")
    newer = "${when(incremental(), `where n > (select max(n) from ${self()})`)}"
    project.sqlx("a", f'config {{ type: "incremental" }} select * from {source} {newer}')
    steps = project.replay("a", source="t", by="day")
    assert [(s.diff.counts["inserted"], s.drift.total) for s in steps] == [(1, 0), (0, 1)]


def test_replay_feeds_a_frame(project):
    project.namespace = {"t": pd.DataFrame({"n": [2, 1], "day": [1, 2]})}
    project.sqlx("a", 'config { type: "incremental", uniqueKey: ["n"] } select * from ${ref("t")}')
    assert [s.diff.counts["inserted"] for s in project.replay("a", source="t", by="day")] == [1, 1]


@pytest.mark.parametrize(
    "sql",
    [
        "pre_operations {\ndelete from ${self()} where true }\nselect 1 as id",
        "pre_operations {\ndeclare m default (select max(id) from ${self()}) }\nselect 1 as id",
        "select 1 as id\nfrom ${self()}",
    ],
)
def test_self_on_a_first_build_is_explained_at_its_line(project, sql):
    project.sqlx("a", f'config {{ type: "incremental" }}\n{sql}')
    with pytest.raises(nbtools.Error, match=r"(?s)line 3: .*first build.*when\(incremental"):
        project.run()


def test_a_missing_namesake_is_not_taken_for_self(project):
    project.query("create schema raw")
    project.sqlx("a", 'config { type: "table" } select * from raw.a')
    with pytest.raises(nbtools.Error, match="name a does not exist"):
        project.run()


def test_compile_passes_a_disabled_table_without_a_query(project):
    project.sqlx("old", 'config { type: "table", disabled: true }')
    project.sqlx("new", 'config { type: "table" } select 41 + 1 as n')
    args = commands.parse(["compile"])
    assert "41 + 1" in repr(args.action(project, args))


def test_locales_give_what_dataform_gives_or_fail(project):
    words = '["b", "a_b", "A", "ab", "C", "a", "a1"].sort((x, y) => x.localeCompare(y))'
    project.sqlx("a", f'config {{ type: "table" }} select "${{{words}}}" as words')
    assert "a,A,a_b,a1,ab,b,C" in project.compile("a")
    for call in ('new Date(0).toLocaleDateString("en-CA")', '"é".localeCompare("f")'):
        with pytest.raises(nbtools.Error, match=r"line 2: .*needs Intl"):
            project.sqlx("a", f'config {{ type: "table" }}\nselect "${{{call}}}"')


def test_a_builder_tells_its_target_as_packages_expect(workspace):
    script = """const log = publish("log", {schema: "audit"}).query("select 1 as n");
    publish("v").query(ctx => `select * from ${ctx.ref(log.proto.target.schema, "log")}`);"""
    with nbtools.Project.open(workspace({"definitions/a.js": script}), ":memory:") as project:
        project.run()
        assert values(project, "from core.v") == [[1]]


def test_replay_goes_through_a_view(project):
    project.seed(pd.DataFrame({"n": [2, 1], "day": [1, 2]}), name="t")
    project.sqlx("v", 'config { type: "view" } select * from ${ref("t")}')
    project.sqlx("a", 'config { type: "incremental", uniqueKey: ["n"] } select * from ${ref("v")}')
    assert [s.diff.counts["inserted"] for s in project.replay("a", source="t", by="day")] == [1, 1]


def test_javascript_that_reads_the_clock_or_chance_runs_again_for_each_run(project):
    project.includes("dice", "exports.roll = () => Math.random()")
    project.sqlx("a", 'config { type: "incremental" } select "${dice.roll()}" as roll')
    project.run()
    project.run()
    assert values(project, "select count(distinct roll) from a") == [[2]]


@pytest.mark.parametrize("kind", ["table", "view", "incremental"])
def test_two_columns_of_one_name_are_refused_as_in_bigquery(project, kind):
    project.sqlx("twice", f'config {{ type: "{kind}" }} select 1 as id, 2 as ID')
    with pytest.raises(nbtools.Error, match="more than one column named id"):
        project.run()
    project.sqlx("twice", f'config {{ type: "{kind}" }} select 1 as id, 2 as id_1')
    project.run()
    assert project.connection.execute("from twice").fetchall() == [(1, 2)]

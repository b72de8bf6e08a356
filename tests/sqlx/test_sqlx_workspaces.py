import json

import pytest

import nbtools
from nbtools import cli

TABLE = 'config { type: "table" }\n'
FILES = {
    "includes/money.js": "exports.gross = (net) => `${net} * 2`;",
    "definitions/sources.js": 'declare({ database: "partner", schema: "raw", name: "sales" });',
    "definitions/staging/sales.sqlx": 'config { type: "table", tags: ["daily"] }\n'
    'select ${money.gross("net")} as gross from ${ref("raw", "sales")}',
    "definitions/total.sqlx": 'config { type: "view", assertions: { nonNull: ["n"] } }\n'
    'select sum(gross) as n from ${ref("core", "sales")}',
}


@pytest.fixture
def folder(workspace):
    folder = workspace(FILES)
    with nbtools.Project.open(folder) as project:
        project.query("create schema partner.raw; create table partner.raw.sales as select 5 net")
    return folder


@pytest.mark.parametrize(
    "name",
    [
        "core.total",
        "`my-project.core.total`",
        "`my-project`.core.total",
        '"my-project"."core"."total"',
        "my-project.core.total",
        "{{ ref('total') }}",
    ],
)
def test_tables_persist_under_the_workspaces_names(workspace, tmp_path, name):
    folder = workspace({"definitions/total.sqlx": TABLE + "select 10 as n"})
    with nbtools.Project.open(folder, database=tmp_path / "shop.duckdb") as project:
        project.run()
    with nbtools.Project.open(folder, database=tmp_path / "shop.duckdb") as project:
        assert project.query(f"select n-1 as n from {name}")["n"].tolist() == [9]


def test_the_shell_builds_selects_and_compiles(folder, capsys):
    def nbtools_says(*words):
        assert cli.run([*words, "--project-dir", str(folder)]) == 0
        return capsys.readouterr().out

    assert "total" not in nbtools_says("run", "-s", "tag:daily")
    assert "core_total_assertions_rowConditions" in nbtools_says("build")
    assert "10" in nbtools_says("show", "--inline", "select * from `my-project.core.total`")
    graph = json.loads(nbtools_says("compile", "--json", "--vars", "{day: 3}"))
    assert graph["projectConfig"]["vars"] == {"day": "3"}
    assert [table["target"]["name"] for table in graph["tables"]] == ["sales", "total"]


def test_an_edited_file_is_seen_and_a_cell_may_stand_in_for_one(folder):
    with nbtools.Project.open(folder) as project:

        def total():
            project.run()
            return project.query("from core.total")["n"].tolist()

        assert total() == [10]
        (folder / "includes/money.js").write_text("exports.gross = (net) => `${net} * 3`;")
        assert total() == [15]
        assert project.lineage("total", "n").sources == {"raw.sales.net"}
        project.sqlx("sales", TABLE + 'select ${money.gross("1")} as gross')
        assert total() == [3]
        project.drop("sales")
        assert total() == [15]


def test_one_name_in_two_datasets_is_known_by_both_parts(workspace):
    script = 'for (const schema of ["a", "b"]) publish("t", {schema}).query(`select "${schema}" s`)'
    with nbtools.Project.open(workspace({"definitions/t.js": script})) as project:
        assert [result.name for result in project.run("b.t")] == ["b.t"]
        assert project.query("from b.t")["s"].tolist() == ["b"]


CLASHES = {
    "two tables": 'config { type: "table", database: "other", name: "a" } select 2 as n',
    "a declaration": 'config { type: "declaration", database: "other", name: "a" }',
    "a name in SQL": TABLE + "select * from `other.core.a`",
}


@pytest.mark.parametrize("text", CLASHES.values(), ids=CLASHES)
def test_two_projects_cannot_share_a_table(workspace, text):
    folder = workspace({"definitions/a.sqlx": TABLE + "select 1 n", "definitions/b.sqlx": text})
    with nbtools.Project.open(folder) as project, pytest.raises(nbtools.Error) as caught:
        project.run()
    assert all(word in str(caught.value) for word in ("clash", "other", "my-project", "core.a"))


def test_a_workspace_is_as_strict_as_dataform(workspace):
    folder = workspace({"definitions/a.sqlx": TABLE + 'select * from ${resolve("raw", "b")}'})
    with pytest.raises(nbtools.Error, match='type: "declaration"'):
        nbtools.Project.open(folder, database=":memory:").run()

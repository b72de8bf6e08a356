import json
import shutil

import duckdb
import pytest

import nbtools
from nbtools.engines.worker import Stopped
from nbtools.jinja.context import Context


def value(project, name):
    return project.query(f"from {{{{ ref('{name}') }}}}").iloc[0, 0]


def names(project):
    return sorted(node.name for node in project.ls())


def profile(output):
    return {"profiles.yml": f"shop:\n  target: dev\n  outputs:\n    dev: {output}\n"}


def package(name, folder):
    macro = f"{{% macro word() %}}'{folder}'{{% endmacro %}}"
    return {f"{folder}/dbt_project.yml": f"name: {name}", f"{folder}/macros/word.sql": macro}


def test_edits_on_disk_are_picked_up_by_the_next_command(shop):
    with nbtools.Project.open(shop({"models/a.sql": "select 1"})) as project:
        for number in range(2, 8):  # faster than the file's clock, and at one size
            shop({"models/a.sql": f"select {number}"})
            assert project.compile("a") == f"select {number}"
        folder = shop(
            {"sql/b.sql": "select 1", "dbt_project.yml": "name: mall\nmodel-paths: [sql]"}
        )
        assert names(project) == ["b"]
        shutil.rmtree(folder / "sql")
        assert names(project) == []


def test_a_model_that_is_copied_and_then_deleted_has_moved(shop):
    with nbtools.Project.open(shop({"models/old/a.sql": "select 1"})) as project:
        project.parse()
        folder = shop({"models/new/a.sql": "select 1"})
        with pytest.raises(nbtools.Error, match="already the name"):
            project.run()
        (folder / "models/old/a.sql").unlink()
        assert [node.path for node in project.ls()] == ["models/new/a.sql"]


def test_a_broken_file_fails_until_it_is_mended(shop):
    with nbtools.Project.open(shop({"models/a.sql": "select\n{{ 1 + }}"})) as project:
        with pytest.raises(nbtools.Error, match=r"models/a\.sql, line 2"):
            project.run()
        shop({"models/a.sql": "select 1"})
        assert project.run()[0].status == "success"


def test_ignored_and_hidden_files_are_not_models(shop):
    hidden = ["models/.ipynb_checkpoints/a-checkpoint.sql", "models/#a.sql", "models/old/b.sql"]
    files = dict.fromkeys(["models/a.sql", *hidden], "select 1")
    with nbtools.Project.open(shop({**files, ".dbtignore": "old/"})) as project:
        assert names(project) == ["a"]


def test_a_cell_overrides_a_model_and_leaves_its_file(shell, shop):
    folder = shop({"models/a.sql": "select 1 as n\n"})
    shell.run_line_magic("nb", "open shop")
    shell.run_line_magic("nb", "edit a")
    assert shell.rl_next_input == "%%model a\nselect 1 as n"
    shell.run_cell(shell.rl_next_input.replace("1", "2")).raise_error()
    assert value(nbtools.current(), "a") == 2
    assert (folder / "models/a.sql").read_text() == "select 1 as n\n"
    shell.run_line_magic("nb", "drop a")
    assert nbtools.current().compile("a").strip() == "select 1 as n"


def in_language(ending, n):
    python = f"def model(dbt, session):\n    return session.sql('select {n} as n')"
    return python if ending == "py" else f"select {n} as n"


@pytest.mark.parametrize(("file", "cell"), [("py", "py"), ("py", "sql"), ("sql", "py")])
def test_a_cell_overrides_a_model_in_either_language(shop, tmp_path, file, cell):
    path = f"models/a.{file}"
    with nbtools.Project.open(shop({path: in_language(file, 1)})) as project:
        with pytest.raises(nbtools.Error, match="never closed"):
            project.model("a", "select {{")
        project.run()
        assert value(project, "a") == 1
        project.model("a", in_language(cell, 2))
        shop({path: in_language(file, 30)})
        project.run()
        assert value(project, "a") == 2
        project.export(tmp_path / "out")
        assert [one.name for one in (tmp_path / "out/models").iterdir()] == [f"a.{cell}"]
        project.drop("a")
        project.run()
        assert value(project, "a") == 30


@pytest.mark.parametrize("file", ["select 3 as n", "select {{"])
def test_ending_an_override_keeps_the_table_and_its_history(shop, file):
    config = "{{ config(materialized='incremental') }}"
    with nbtools.Project.open(shop({"models/a.sql": config + "select 1 as n"})) as project:
        project.run()
        project.model("a", config + "select 2 as n")
        project.run()
        shop({"models/a.sql": config + file})
        assert project.drop("a") is None
        shop({"models/a.sql": config + "select 4 as n"})
        project.undo("a")
        assert project.query("from a")["n"].tolist() == [1]
        assert project.drop("a") == "main.a"


def test_a_var_that_changes_only_its_type_is_read_again(shop):
    model = "{{ config(alias='a_' ~ var('n', 0)) }} select 1"
    with nbtools.Project.open(shop({"models/a.sql": model})) as project:
        aliases = [project.ls(vars={"n": n})[0].alias for n in (1, True)]
    assert aliases == ["a_1", "a_True"]


def test_the_profile_gives_the_database_schema_settings_and_attachments(shop, monkeypatch):
    monkeypatch.setenv("SHOP_SCHEMA", "sales")
    output = (
        """{type: duckdb, path: shop.duckdb, schema: "{{ env_var('SHOP_SCHEMA') }}","""
        " settings: {default_null_order: nulls_first}, extensions: [json],"
        " attach: [{path: crm.duckdb, alias: old, read_only: true}]}"
    )
    model = "select n from (from old.people union from 'more.csv') order by n limit 2"
    folder = shop({**profile(output), "models/a.sql": model, "more.csv": "n\n2\n3\n"})
    with duckdb.connect(folder / "crm.duckdb") as crm:
        crm.execute("create table people as select null::int as n")
    with nbtools.Project.open("shop") as project:
        project.run()
        assert project.connection.sql("from shop.sales.a").fetchall() == [(None,), (2,)]
    assert (folder / "shop.duckdb").exists()


def test_a_profile_that_cannot_be_applied_fails_every_time(shop):
    output = "{type: duckdb, path: shop.duckdb, settings: {default_order: sideways}}"
    with nbtools.Project.open(shop({**profile(output), "models/a.sql": "select 1"})) as project:
        for _ in range(2):
            with pytest.raises(nbtools.Error, match=r"profiles\.yml"):
                project.run()


@pytest.mark.parametrize(
    "files",
    [
        profile("""{type: snowflake, password: "{{ env_var('NOT_SET') }}"}"""),
        profile("{type: duckdb, path: 'md:shop'}"),
        {"profiles.yml": "other: {}"},
    ],
    ids=["snowflake", "motherduck", "none"],
)
def test_without_a_local_duckdb_profile_duckdb_is_used_and_said(shop, files):
    with nbtools.Project.open(shop({**files, "models/a.sql": "select 1"})) as project:
        assert "so DuckDB is used" in project.folder.profile.notes[0]
        assert project.folder.database.name == "nbtools.duckdb"
        assert project.run()[0].status == "success"


REFUSED = {
    "plugins": (profile("{type: duckdb, plugins: [{module: excel}]}"), "sets plugins"),
    "server": (profile("{type: duckdb, attach: [{path: '', type: postgres}]}"), "only files"),
    "target": ({"profiles.yml": "shop: {target: prd, outputs: {prod: {}}}"}, "Did you mean 'prod'"),
    "package": ({"packages.yml": "packages: [{package: a/kit}]"}, "kit is not installed"),
    "git package": ({"dependencies.yml": "packages: [{git: a/dbt-kit.git}]"}, "dbt deps"),
    "local package": ({"packages.yml": "packages: [{local: kit}]"}, "has no dbt_project.yml"),
    "no name": ({"dbt_project.yml": "profile: shop"}, "needs a name"),
}


@pytest.mark.parametrize(("files", "message"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_opened_is_named(shop, files, message):
    with pytest.raises(nbtools.Error, match=message):
        nbtools.Project.open(shop(files))


@pytest.mark.parametrize("name", ["models/a.sql", "seeds/a.csv", "profiles.yml"])
def test_a_file_that_is_not_utf8_is_named_with_its_line(shop, name):
    folder = shop({name: ""})
    (folder / name).write_bytes("city\nZürich\n".encode("cp1252"))
    with pytest.raises(nbtools.Error, match=r"(?s)line 2: .*Save it as UTF-8"):
        nbtools.Project.open(folder).build()


def test_stop_during_a_parse_loses_no_file(shop, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    files = {"models/a.sql": "{{ env_var('STOP') }}", "models/b.sql": "select 1"}
    with nbtools.Project.open(shop(files)) as project:
        with monkeypatch.context() as patch, pytest.raises(Stopped):
            patch.setattr(Context, "name_env_var", stop)
            project.parse()
        monkeypatch.setenv("STOP", "select 1")
        assert names(project) == ["a", "b"]


def test_a_notebook_opens_a_project_with_its_own_flags(shop):
    outputs = "{dev: {type: duckdb}, ci: {type: duckdb, schema: checks}}"
    files = {"profiles.yml": f"shop: {{target: dev, outputs: {outputs}}}"}
    folder = shop({**files, **notebook("%nb open --target ci .", "%%model a\n{{ this.schema }}")})
    with nbtools.Project.open(folder / "n.ipynb") as project:
        assert project.compile("a") == "checks"


def test_a_broken_profile_does_not_show_its_password(shop):
    with pytest.raises(nbtools.Error, match="line 2") as refusal:
        nbtools.Project.open(shop({"profiles.yml": "shop:\n  password: hunter2: x\n"}))
    assert "hunter2" not in str(refusal.value)


def test_packages_are_built_in_installed_or_local(shop):
    listed = "packages: [{package: dbt-labs/dbt_utils}, {local: near}, {git: a/other-name.git}]"
    model = "select {{ kit.word() }} || {{ far.word() }} || {{ hub.word() }}"
    files = {
        "packages.yml": listed,
        "models/a.sql": model + " || {{ dbt_utils.safe_add(['1']) }}",
        "near/packages.yml": "packages: [{local: ../far}]",
        **package("kit", "near"),
        **package("kit", "dbt_packages/stale"),
        **package("far", "far"),
        **package("hub", "dbt_packages/hub"),
    }
    with nbtools.Project.open(shop(files)) as project:
        project.run()
        assert value(project, "a") == "nearfardbt_packages/hub1"


def test_the_graph_has_the_keys_that_packages_read(shop):
    properties = (
        "sources: [{name: raw, tables: [{name: t, columns: [{name: id, tests: [unique]}]}]}]\n"
        "metrics: [{name: m, type: simple, type_params: {measure: total}}]\n"
        "semantic_models: [{name: s, model: ref('a'), measures: [{name: total}]}]"
    )
    model = """{% if execute %}{{ [
        graph.sources['source.shop.raw.t'].config.freshness.warn_after.count,
        graph.metrics['metric.shop.m'].depends_on.nodes,
        (graph.nodes.values() | selectattr('test_metadata') | first).depends_on.macros,
    ] | tojson }}{% endif %}"""
    files = {"models/p.yml": properties, "models/a.sql": model}
    with nbtools.Project.open(shop(files)) as project:
        seen = json.loads(project.compile("a"))
    assert seen == [None, ["semantic_model.shop.s"], ["macro.dbt.test_unique"]]


def notebook(*sources, tags=()):
    cells = [{"cell_type": "code", "source": source, "metadata": {}} for source in sources]
    cells[-1]["metadata"]["tags"] = tags
    return {"n.ipynb": json.dumps({"cells": cells})}


def test_a_notebook_is_what_its_nbtools_cells_define(shop):
    cells = [
        "%load_ext nbtools\n%nb connect own.duckdb\n%nb seed in.csv frame --name t --decimal ,",
        "raise SystemExit",
        "%%model a\nselect 0",
        "%%model gone\nselect 0",
        "%nb drop gone",
        "%%nb model a --no-run\nselect {{ twice('n') }} from {{ ref('t') }}",
        "%%macros\n{% macro twice(x) %}2 * {{ x }}{% endmacro %}",
    ]
    failing = "%%model a\n{{ oops"
    folder = shop({**notebook(*cells, failing, tags=["raises-exception"]), "in.csv": "n;m\n1,5;1"})
    with nbtools.Project.open(folder / "n.ipynb") as project:
        assert [result.name for result in project.build()] == ["t", "a"]
        assert (value(project, "a"), project.engine.database) == (3, "own")
        shop(notebook(*cells[:4]))
        assert names(project) == ["a", "gone", "t"]
        assert project.compile("a") == "select 0"


def test_a_notebook_may_open_a_project_and_override_it(shop):
    files = {"models/a.sql": "select 1 as n", "models/b.sql": "from {{ ref('a') }}"}
    folder = shop({**files, **notebook("%nb open .", "%%model a\nselect 2 as n")})
    with nbtools.Project.open(folder / "n.ipynb") as project:
        project.run()
        assert value(project, "b") == 2


def test_a_seed_with_another_delimiter_is_pointed_out(shop):
    with nbtools.Project.open(shop({"seeds/a.csv": "id;city\n1;Bern\n"})) as project:
        [finding] = project.build()[0].findings
    assert 'delimiter: ";"' in finding.cure

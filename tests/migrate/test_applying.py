"""A migration replaces its own earlier models, and nothing else."""

import pandas as pd
import polars as pl
import pytest

import nbtools
from benchmarks.projects import write_files
from nbtools import commands

STOCK = "create table stock as select 1 as id, 5 as qty"
MINE = "{{ config(materialized='incremental'%s) }} select 7 as z"


def rows(project, table):
    return project.connection.execute(f"from {table} order by all").fetchall()


def models(project):
    return sorted(node.name for node in project.workspace.graph if node.kind == "model")


OWNERS = {
    "a model": lambda p: p.model("big", MINE % ""),
    "in capitals": lambda p: p.model("Big", MINE % ""),
    "under an alias": lambda p: p.model("mine", MINE % ", alias='big'"),
    "in SQLX": lambda p: p.sqlx("big", 'config { type: "incremental" } select 7 as z'),
    "another script's": lambda p: p.migrate("create table big as select 7 as z").apply(),
}


@pytest.mark.parametrize("is_built", [True, False])
@pytest.mark.parametrize("define", OWNERS.values(), ids=OWNERS)
def test_a_model_keeps_its_name_and_rows(project, define, is_built):
    define(project)
    if is_built:
        project.run()
    migration = project.migrate("create table big as select 1 as z")
    assert migration.apply().text == "Defined big_final."
    assert "big" in migration.notes[0]
    project.run()
    assert (set(rows(project, "big")), rows(project, "big_final")) == ({(7,)}, [(1,)])


def test_a_disabled_model_and_a_staging_name_are_spared(project):
    project.model("big", MINE % ", enabled=false")
    project.model("stg_new", "select 7 as z")
    script = "create temp table new as select 1 as z; create table big as from new"
    assert list(project.migrate(script).models) == ["stg_new_2", "big_final"]


def test_a_source_of_the_users_keeps_its_table(project):
    project.query(f"{STOCK}; create schema old; create table old.stock as select 9 as id")
    project.yaml("sources: [{name: main, schema: old, tables: [{name: stock}]}]")
    project.model("mine", "from {{ source('main', 'stock') }}")
    project.migrate("update stock set qty = 0").apply()
    project.run()
    assert (rows(project, "mine"), rows(project, "stock_final")) == ([(9,)], [(1, 0)])


def test_a_name_taken_since_the_migration_stops_apply(project):
    migration = project.migrate("create table a as select 1 as z; create table big as from a")
    project.model("big", MINE % "")
    with pytest.raises(nbtools.Error, match="its own big, so nothing was defined"):
        migration.apply()
    assert models(project) == ["big"]


def test_an_edited_cell_replaces_its_models_and_another_cell_does_not(shell, capsys):
    def run(script, cell, label=""):
        shell.run_cell(f"%%migrate {label} --apply\n{script}", cell_id=cell).raise_error()
        project.run()
        return capsys.readouterr().out

    project = nbtools.current()
    project.query(STOCK)
    assert "Defined stock_final." in run("update stock set qty = 1", "a")
    assert "came from another script" in run("update stock set qty = 2", "b")
    assert "Replaced this script's earlier stock_final." in run("update stock set qty = 3", "a")
    run("update stock set qty = 4", "b")
    assert (rows(project, "stock_final"), rows(project, "stock_final_2")) == ([(1, 3)], [(1, 4)])
    assert "Forgot stock_final_2" in run("create table other as from stock", "b")
    for qty in (5, 6):  # from a front end that sends no cell ids
        run(f"create table third as select {qty} as qty", None, "nightly")
    assert (models(project), rows(project, "third")) == (["other", "stock_final", "third"], [(6,)])
    shell.run_cell("%%model mine\nselect 1", cell_id="a").raise_error()
    assert models(project) == ["mine", "other", "third"]


AGAIN = {
    "changed": "update stock set qty = 0",
    "created": "create view low as from stock",
    "no DDL": "insert into log select * from stock",
    "merged": """create table if not exists log (id int primary key, qty int);
        insert or replace into log from stock""",
}


@pytest.mark.parametrize("script", AGAIN.values(), ids=AGAIN)
def test_a_script_gives_the_same_models_again_even_after_a_restart(tmp_path, script):
    given = []
    for _ in range(2):
        with nbtools.Project(tmp_path / "shop.duckdb") as project:
            project.query(STOCK.replace("create", "create or replace"))
            for _ in range(2):
                migration = project.migrate(script)
                migration.apply()
                project.run()
                given.append(migration.models)
    assert given == [given[0]] * 4


def test_a_table_that_the_users_model_built_is_spared_after_a_restart(tmp_path):
    script = "create table big as select 1 as z"
    with nbtools.Project(tmp_path / "shop.duckdb") as project:
        project.migrate(script).apply()
        project.run()
        project.model("big", MINE % "")
        project.run()
    with nbtools.Project(tmp_path / "shop.duckdb") as project:
        assert list(project.migrate(script).models) == ["big_final"]


def test_models_put_in_cells_keep_their_names_and_become_the_users(project):
    script = "create table big as select 1 as z"
    project.model("big", project.migrate(script).models["big"].rstrip())
    assert "Already defined" in project.migrate(script, label="a").apply().text
    assert list(project.migrate(script.replace("1", "2"), label="a").models) == ["big_final"]


def test_files_written_into_the_project_keep_their_names(tmp_path):
    root = write_files(tmp_path, {"dbt_project.yml": "name: shop", "models/mine.sql": "select 1"})
    for n in (1, 2):
        (root / "load.sql").write_text(f"create table big as select {n} as z")
        words = ["migrate", root / "load.sql", "--out", root / "models", "--overwrite", "--apply"]
        args = commands.parse([*map(str, words)])
        with nbtools.Project.open(root, ":memory:") as project:
            args.action(project, args)
            project.run()
            assert (models(project), rows(project, "big")) == (["big", "mine"], [(n,)])


@pytest.mark.parametrize("library", [pd, pl])
def test_a_script_reads_and_changes_frames(project, library):
    project.namespace = {"Fares": library.DataFrame({"id": [1, 2], "x": [1.5, None]})}
    migration = project.migrate("delete from Fares where x > 1; create table kept as from Fares")
    assert migration.verified
    assert migration.verdict.equal[0].inputs == "your tables"
    migration.apply()
    project.run()
    assert rows(project, "fares_final") == rows(project, "kept") == [(2, None)]


@pytest.mark.parametrize("frame", ["fr", "{{ ref('fr') }}"])
@pytest.mark.parametrize(("kept", "is_right"), [("(x > 1) is not true", True), ("x <= 1", False)])
def test_a_model_over_a_frame_is_checked(project, frame, kept, is_right):
    project.namespace = {"fr": pd.DataFrame({"x": [1, 2]})}
    project.model("mine", f"from {frame} where {kept}")
    assert project.migrate("delete from fr where x > 1", check="mine").verified is is_right
    assert models(project) == ["mine"]


def test_no_model_hides_a_frame(project):
    project.namespace = {"big": pd.DataFrame({"z": [7]})}
    assert list(project.migrate("create table big as select 1 as z").models) == ["big_final"]


def test_a_missing_table_is_reported_once(project):
    text = repr(project.migrate("delete from nowhere"))
    assert text.count("is not in the database") == 1
    assert "0 models:" not in text

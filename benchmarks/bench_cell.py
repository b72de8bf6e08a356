"""Editing a small table model and seeing its result."""

import contextlib
import io
import itertools
from collections.abc import Iterator
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

import nbtools
from benchmarks.peers import Warm, WarmDbt
from benchmarks.projects import dbt_project, small_models, write_files
from benchmarks.timing import Comparison, Timing, fastest, timed

EDITED = 7
CELL = "{{ config(materialized='table') }}\nselect id, amount + EDIT as amount from {{ ref('m3') }}"
SQLMESH_CONFIG = """
gateways: {local: {connection: {type: duckdb, database: warehouse.duckdb}}}
model_defaults: {dialect: duckdb}
"""
edits = map(str, itertools.count(1000))


def edited() -> str:
    return CELL.replace("EDIT", next(edits))


def ours(size: int, database: str) -> dict[str, Timing]:
    shell = InteractiveShell.instance()
    shell.run_line_magic("reload_ext", "nbtools")
    project = nbtools.current()
    project.connect(database)
    for name, sql in small_models(size).items():
        project.model(name, sql)
    project.run()

    def in_python() -> None:
        project.model(f"m{EDITED}", edited())
        project.run(f"m{EDITED}")._repr_html_()

    def in_a_cell() -> None:
        shell.run_cell_magic("model", f"m{EDITED}", edited())

    with contextlib.redirect_stdout(io.StringIO()):
        return {"cell": timed(in_a_cell, repeat=100), "Python": timed(in_python, repeat=100)}


def in_dbt(folder: Path) -> Timing:
    dbt_project(folder, {f"models/{name}.sql": sql for name, sql in small_models(30).items()})
    with WarmDbt(folder) as dbt:
        dbt.invoke("run")
        return fastest(
            lambda: dbt.invoke("run", "--select", f"m{EDITED}"),
            before=lambda: write_files(folder, {f"models/m{EDITED}.sql": edited()}),
        )


def in_sqlmesh(folder: Path) -> Timing:
    def model(name: str, sql: str) -> dict[str, str]:
        select = sql.partition("\n")[2].replace("{{ ref('", "shop.").replace("') }}", "")
        return {f"models/{name}.sql": f"MODEL (name shop.{name}, kind FULL);\n{select}"}

    write_files(folder, {"config.yaml": SQLMESH_CONFIG})
    for name, sql in small_models(30).items():
        write_files(folder, model(name, sql))
    apply = "context.plan(auto_apply=True, no_prompts=True, skip_tests=True)"
    with Warm("sqlmesh", folder) as sqlmesh:
        sqlmesh.run(f"from sqlmesh import Context; context = Context(paths='.'); {apply}")
        # A leaf, because a plan would also rebuild whatever reads the edited model.
        return fastest(
            lambda: sqlmesh.run(f"context.load(); {apply}"),
            before=lambda: write_files(folder, model("m29", edited())),
        )


def compare(folder: Path) -> Iterator[Comparison]:
    dbt, sqlmesh = in_dbt(folder / "dbt"), in_sqlmesh(folder / "sqlmesh")
    usual = ours(30, ":memory:")
    yield Comparison("edit a cell, 30 models", usual["cell"], "dbt warm", dbt, faster=30)
    yield Comparison("edit a cell, 30 models", usual["cell"], "SQLMesh", sqlmesh, faster=60)
    yield Comparison("edit through Python, 30 models", usual["Python"], "dbt warm", dbt, faster=30)
    on_file = ours(30, str(folder / "ours.duckdb"))["cell"]
    yield Comparison("edit a cell, 30 models, on file", on_file, "dbt warm", dbt, faster=30)
    large = ours(2000, ":memory:")["cell"]
    yield Comparison("edit a cell, 2,000 models", large, "ours at 30", usual["cell"], within=1.25)

"""dbt's recorded rows for incremental models and snapshots, on either engine.

A case's own SQL is DuckDB's. It is run there, and the tables that it makes are copied over.
"""

import json
import os
import shlex
from pathlib import Path

import duckdb
import pytest
import yaml

from nbtools import Error, commands

FOLDER = Path(__file__).parent.parent / "conformance" / "cases"
LEFT_OUT = {
    "awkward_column_names": "its unique_key is quoted in DuckDB's way",
    "custom_strategy_arguments": "its rows hold DuckDB's spelling of names and types",
    "snapshot_meta_columns": "the timestamp in its config has a time zone on Spark",
    "snapshot_timestamp_block": "it needs a project folder",
}
MODELS_LEFT_OUT = {"pair_in_a_string": "Spark takes several key columns only as a list"}
CASES = {
    path.stem if path.parent.name == "incremental" else f"snapshot_{path.stem}": path
    for folder in ("incremental", "snapshots")
    for path in sorted((FOLDER / folder).glob("*.yml"))
}
# A case takes Spark many seconds, so unless TEST_CASES=all it runs one of each kind.
ONE_OF_EACH_KIND = [
    "composite_key",
    "custom_strategy_statements",
    "key_expression",
    "merge_conditions",
    "merge_two_rows_for_one_key",
    "microbatch_failed_batch",
    "null_key",
    "predicates_merge",
    "schema_column_retyped",
    "snapshot_hard_deletes_new_record",
]
IS_BRIEF = os.environ.get("TEST_ENGINE") == "spark" and os.environ.get("TEST_CASES") != "all"
CHOSEN = ONE_OF_EACH_KIND if IS_BRIEF else [name for name in CASES if name not in LEFT_OUT]


def in_utc():
    return duckdb.connect().execute("set TimeZone = 'UTC'")


def define(project, files):
    schema = project.engine.default_schema
    for name, text in sorted(files.items()):
        path, text = Path(name), text.replace("schema: main", f"schema: {schema}")
        if path.suffix == ".yml":
            project.yaml(text, path.stem)
        elif path.parent.name == "macros":
            project.macros(text, path.stem)
        elif path.stem not in MODELS_LEFT_OUT:
            project.model(path.stem, text)


def copy_sources(sources, engine, copied):
    for (name,) in sources.sql("show tables").fetchall():
        rows = sources.table(name).to_arrow_table()
        if name not in copied or not rows.equals(copied[name]):
            copied[name] = rows
            select = f"select * from {engine.expose('arriving', rows)}"
            engine.create_table(engine.relation(name), select)


def printed(engine, name, ignored):
    """A table's column names, and its rows as DuckDB prints them."""
    schema, identifier = name.split(".")
    table = engine.relation(identifier, schema.replace("main", engine.default_schema))
    with in_utc() as printer:
        rows = printer.from_arrow(engine.arrow(f"select * from {table}"))
        kept = [f"#{n + 1}::varchar" for n, name in enumerate(rows.columns) if name not in ignored]
        texts = rows.project(", ".join(kept)).fetchall()
        return rows.columns, sorted(map(list, texts), key=json.dumps)


def succeeds(project, line):
    arguments = commands.parse(shlex.split(line))
    try:
        arguments.action(project, arguments)
    except Error as error:
        print(error)
        return False
    return True


@pytest.mark.parametrize("name", CHOSEN)
def test_rows_are_those_that_dbt_gave(project, engine, name):
    case = yaml.safe_load(CASES[name].read_text(encoding="utf-8"))
    sources, copied, expected = in_utc(), {}, {}
    project.yaml("dialect: duckdb", project=True)
    define(project, case["files"])
    for step in case["steps"]:
        sources.execute(step.get("sql", ""))
        engine.work(lambda: copy_sources(sources, engine, copied))
        define(project, step.get("write", {}))
        if "command" not in step:
            continue
        assert succeeds(project, step["command"]) == step["expect"]["ok"]
        expected |= step["expect"].get("changed", {})
        for table, want in expected.items():
            if table.split(".")[1] in MODELS_LEFT_OUT:
                continue
            names, rows = printed(engine, table, case.get("ignore_columns", []))
            assert rows == want["rows"], table
            assert all(map(str.startswith, want["columns"], names, strict=False))
            assert len(names) == len(want["columns"])

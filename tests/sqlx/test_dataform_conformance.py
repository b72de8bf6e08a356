"""Each case's `expect` was recorded from Dataform 3.0; lexing_comment_escapes, from 3.5."""

from pathlib import Path

import pytest
import yaml

from nbtools.errors import Error
from nbtools.sqlx.compiler import compile_files
from nbtools.sqlx.files import WorkspaceReader
from nbtools.sqlx.graph_json import graph_json
from nbtools.sqlx.linker import link

CASES = {
    path.stem: yaml.safe_load(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).with_name("cases").glob("*.yaml"))
}
SQL_KEYS = {
    "query": "query",
    "queries": "queries",
    "incremental_query": "incrementalQuery",
    "pre_operations": "preOps",
    "post_operations": "postOps",
    "incremental_pre_operations": "incrementalPreOps",
    "incremental_post_operations": "incrementalPostOps",
}
CONFIG_KEYS = {
    "tags": "tags",
    "disabled": "disabled",
    "protected": "protected",
    "has_output": "hasOutput",
    "unique_key": "uniqueKey",
}
SECTIONS = {
    "tables": None,
    "operations": "operations",
    "assertions": "assertion",
    "declarations": "declaration",
}


def dotted(target):
    return ".".join(target[part] for part in ("database", "schema", "name") if part in target)


def filled(values):
    return {key: value for key, value in values.items() if value}


def as_recorded(graph):
    actions, config = {}, {}
    for section, kind in SECTIONS.items():
        for action in graph.get(section, []):
            name = dotted(action["target"])
            actions[name] = filled(
                {
                    "type": kind or action["type"],
                    "dependencies": sorted(map(dotted, action.get("dependencyTargets", []))),
                    **{key: action.get(theirs) for key, theirs in SQL_KEYS.items()},
                }
            )
            change = action.get("onSchemaChange")
            config[name] = filled(
                {
                    **{key: action.get(theirs) for key, theirs in CONFIG_KEYS.items()},
                    "on_schema_change": change != "IGNORE" and change,
                    "update_partition_filter": action.get("bigquery", {}).get(
                        "updatePartitionFilter"
                    ),
                }
            )
    return filled({"actions": actions, "config": filled(config)})


def without_generated_sql(graph):
    """The SQL of an inline assertion is ours to word."""
    actions = {
        name: {**action, "query": ""} if "_assertions_" in name else action
        for name, action in graph["actions"].items()
    }
    return {**graph, "actions": actions}


def compiled(folder):
    read = WorkspaceReader(folder).read()
    return graph_json(link(compile_files(read.files, read.settings)), read.settings)


@pytest.mark.parametrize("name", [name for name in CASES if "error" not in CASES[name]["expect"]])
def test_compiles_to_dataforms_graph(workspace, name):
    graph = as_recorded(compiled(workspace(CASES[name]["files"])))
    assert without_generated_sql(graph) == without_generated_sql(CASES[name]["expect"])


@pytest.mark.parametrize("name", [name for name in CASES if "error" in CASES[name]["expect"]])
def test_refuses_what_dataform_refuses_and_quotes_the_line(workspace, name):
    with pytest.raises(Error) as caught:
        compiled(workspace(CASES[name]["files"]))
    assert caught.value.origin.label in CASES[name]["files"]
    assert f"    {caught.value.line} | " in str(caught.value)

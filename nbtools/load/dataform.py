"""SQLX cells, includes and Dataform workspaces, as nodes of the same graph as dbt's."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from nbtools.errors import Error, Origin
from nbtools.graph import config as configs
from nbtools.graph.nodes import Kind, Node, Ref, TableName
from nbtools.jinja.scope import digest
from nbtools.sqlx.actions import Action
from nbtools.sqlx.compiler import compile_files
from nbtools.sqlx.linker import link, wants_assertions
from nbtools.sqlx.modules import as_json
from nbtools.sqlx.settings import Settings, notebook_settings
from nbtools.sqlx.unit import Body, Unit, as_ref
lazy from nbtools.load.parser import Parser
lazy from nbtools.load.workspace import Workspace
lazy from nbtools.sqlx.graph_json import graph_text

_KINDS: dict[str, Kind] = {"declaration": "source", "assertion": "test", "test": "test"}
_NO_EFFECT = ("tags", "description", "columns", "assertions")  # on rows
_MISSPELT_BLOCK = re.compile(
    r"^[ \t]*(config|js|pre_operations|post_operations)(?! \{)\s*\{", re.MULTILINE
)


def derive(parser: Parser) -> Iterator[Node]:
    definition = parser.definition
    if definition.kind == "sqlx":
        _refuse_misspelt_blocks(definition.origin)
    unit = _unit(parser)
    actions = unit.actions(parser.scope.invocation.id)
    for action, name in zip(actions, _names(actions), strict=True):
        is_own = definition.kind == "sqlx" and action is actions[0]
        yield _node(parser, Body(action, unit), name, definition.name if is_own else None)


def graph_json(workspace: Workspace) -> str:
    """What `dataform compile --json` prints: the opened workspace's graph, or else the cells'."""
    workspace.check()
    bodies = [node.body for node in workspace.graph if isinstance(node.body, Body)]
    opened = [one.body for one in workspace.definitions.values() if one.kind == "dataform"]
    if not bodies and not opened:
        raise Error("--json prints a Dataform graph, but nothing here is written in SQLX.")
    settings = bodies[0].unit.settings if bodies else opened[0].settings
    if any(body.unit.definitions is not None for body in bodies):
        files = {path: origin for body in bodies for path, origin in body.unit.files}
        actions = link(compile_files(files, settings))
    else:
        actions = [body.action for body in bodies]
    return graph_text(actions, settings)


def _unit(parser: Parser) -> Unit:
    definition, scope = parser.definition, parser.scope
    local = {"defaultDatabase": scope.target["database"], "defaultSchema": scope.target["schema"]}
    settings = Settings({"warehouse": "bigquery", **local})
    files: dict[str, Origin] = {}
    for opened in parser.definitions("dataform"):
        settings, files = opened.body.settings, dict(opened.body.files)
    if definition.kind != "dataform":
        files = {path: origin for path, origin in files.items() if not path.endswith(".sqlx")}
    files |= {f"includes/{one.name}.js": one.origin for one in parser.definitions("includes")}
    own = (
        {f"definitions/{definition.name}.sqlx": definition.origin}
        if definition.kind == "sqlx"
        else {}
    )

    parser.reads.add("vars")
    written = scope.settings.get(scope.root, {})
    settings = Settings({**settings.values, **notebook_settings(written)})
    settings = settings.with_vars({**(written.get("vars") or {}), **scope.invocation.vars})
    return Unit(
        tuple((files | own).items()),
        as_json(settings.values),
        None if definition.kind == "dataform" else tuple(own),
    )


def _refuse_misspelt_blocks(origin: Origin) -> None:
    """Dataform sends such a block to BigQuery as SQL."""
    if found := _MISSPELT_BLOCK.search(origin.text):
        raise Error(
            f"Dataform knows a block only by one space before its brace: '{found[1]} {{'.",
            origin=origin,
            line=origin.line_at(found.start()),
        )


def _names(actions: list[Action]) -> Iterator[str]:
    """The shortest that are unique. A declaration's has its schema, like a dbt source's."""
    tails = Counter(
        (action.type == "declaration", action.written[start:])
        for action in actions
        for start in (1, 2)
    )
    for action in actions:
        is_source = action.type == "declaration"
        starts = (n for n in (2, 1)[is_source:] if tails[is_source, action.written[n:]] == 1)
        yield ".".join(filter(None, action.written[next(starts, 0) :]))


def _node(parser: Parser, body: Body, name: str, cell: str | None) -> Node:
    action, connected = body.action, parser.scope.target["database"]
    kind = _KINDS.get(action.type, "model" if action.can_be_read else "operation")
    name = cell if cell and kind != "source" else name
    project, schema, table = action.written
    is_local = project == connected and parser.definition.kind == "sqlx"
    own = TableName("" if is_local else project, schema, table)
    folders = action.path.split("/")[1:-1]
    config = _config(action, kind)
    scripts = filter(None, (action.full, action.incremental))
    texts = [sql.text.strip() for script in scripts for sql in script.parts]
    settings = {key: value for key, value in action.config.items() if key not in _NO_EFFECT}
    return parser.draft(
        kind,
        name,
        language="sqlx",
        origin=action.origin,
        path=action.path,
        fqn=(parser.package, *folders, table),
        config=config,
        properties={"description": action.config.get("description", "")},
        refs=tuple(dict.fromkeys(_refs(action))),
        schema=action.target.schema or None,
        alias=action.target.name,
        body=body,
        declared=(own, own._replace(name=cell)) if cell and cell != table else (own,),
        fingerprint=digest((texts, action.where and action.where.text, settings)),
    )


def _refs(action: Action) -> Iterator[Ref]:
    if action.type == "test":
        yield as_ref(action.config["dataset"])
    for reference in action.references:
        if reference.via != "resolve":
            yield as_ref(reference.to, with_tests=wants_assertions(action, reference))


def _config(action: Action, kind: Kind) -> dict[str, Any]:
    """Under dbt's keys, for all that works on any node."""
    written = action.config
    config = {
        **configs.DEFAULTS[kind],
        "tags": written.get("tags", []),
        "disabled": bool(written.get("disabled")),
        "dialect": "bigquery",
    }
    if action.type == "assertion":
        config["store_failures_as"] = "view"
    elif kind in ("model", "operation"):
        config["materialized"] = action.type
    if action.type == "incremental":
        strategy = "merge" if written.get("uniqueKey") else "append"
        if written.get("incrementalStrategy") == "INSERT_OVERWRITE":
            strategy = "insert_overwrite"
        config["incremental_strategy"] = strategy
        if strategy == "merge":
            config["unique_key"] = [column.strip("`") for column in written["uniqueKey"]]
        if written.get("protected"):
            config["full_refresh"] = False
    return config

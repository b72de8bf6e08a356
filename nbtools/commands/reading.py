"""The commands that read the project and build nothing."""

import json
from argparse import Namespace
from collections import Counter

from nbtools.commands import command
from nbtools.commands.run import KINDS, NAMES, SELECTION, is_wanted
from nbtools.errors import Origin, plural
from nbtools.graph.nodes import Node
from nbtools.graph.selection import NAMED_BY_KIND
from nbtools.load.flags import FULL_REFRESH, VARS, flag, switch
from nbtools.project import Project, selected
from nbtools.results.base import Notice, Result
from nbtools.results.compiled import Compilation
from nbtools.results.run import NodeResult
lazy from nbtools.jinja.manifest import node_dict
lazy from nbtools.load.dataform import graph_json
lazy from nbtools.run import tasks
lazy from nbtools.run.session import Session

_UNLISTED = ("analysis", "operation", "group")
_JSON_KEYS = (
    *("name", "resource_type", "package_name", "original_file_path", "unique_id", "alias"),
    *("config", "tags", "depends_on"),
)


@command(VARS)
def parse(project: Project, args: Namespace) -> Notice:
    """Check that the project parses, that its refs resolve, and that it has no cycle."""
    graph = project.parse(vars=args.vars)
    project.check()
    kinds = Counter(node.kind.replace("_", " ") for node in graph)
    counts = [plural(count, kind) for kind, count in sorted(kinds.items())]
    return Notice(f"Parsed {', '.join(counts) or 'an empty project'}.")


@command(
    NAMES,
    *SELECTION,
    FULL_REFRESH,
    flag("--inline", metavar="SQL", help="compile this text instead"),
    switch("--json", help="print a Dataform workspace's compiled graph"),
)
def compile(project: Project, args: Namespace) -> Result:
    """Show the SQL that a run would send now. Nothing is written to the database."""
    if args.json:
        project.parse(vars=args.vars)
        return Notice(graph_json(project.workspace))

    def task(session: Session) -> Compilation:
        project.check()
        if args.inline:
            inline = session.loose_node(Origin("Inline SQL", args.inline), "inline")
            return Compilation((_compiled(session, inline),), ())
        indirect = "empty" if args.names else args.indirect_selection
        chosen, remarks = selected(session, args.names + args.select, args.exclude, indirect)
        nodes = session.graph.in_order(n for n in chosen if tasks.is_run_by("compile", n))
        return Compilation(tuple(_compiled(session, node) for node in nodes), tuple(remarks))

    return project.work(task, "compile", args.vars, full_refresh=args.full_refresh)


def _compiled(session: Session, node: Node) -> NodeResult:
    compiled = session.compile(node)
    return NodeResult(
        node.id,
        node.name,
        node.kind,
        materialized=node.materialized,
        sql=compiled.sql,
        findings=compiled.findings,
        messages=compiled.messages,
    )


@command(
    NAMES,
    *SELECTION,
    *KINDS,
    flag(
        "--output",
        choices=("selector", "name", "path", "json"),
        default="selector",
        help="what to print for each node",
    ),
)
def ls(project: Project, args: Namespace) -> Notice:
    """List the nodes that selectors choose."""
    nodes = project.ls(args.names + args.select, args.exclude, args.vars, args.indirect_selection)
    nodes = [node for node in nodes if is_wanted(args, node.kind)]
    if not args.resource_type:
        nodes = [node for node in nodes if node.kind not in _UNLISTED or node.language == "sqlx"]
    return Notice("\n".join(_listed(project, node, args.output) for node in nodes) or "No nodes.")


def _listed(project: Project, node: Node, output: str) -> str:
    if output == "json":
        workspace = project.workspace
        entry = node_dict(node, workspace.scope, workspace.graph.parents(node))
        return json.dumps({key: entry.get(key) for key in _JSON_KEYS}, default=str)
    if output != "selector":
        return node.name if output == "name" else node.path
    if node.kind in ("source", *NAMED_BY_KIND):
        return f"{node.kind}:{node.package}.{node.name}"
    return ".".join(node.fqn)

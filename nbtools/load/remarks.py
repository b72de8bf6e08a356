"""What to tell the user about a cell that builds nothing."""

from collections.abc import Iterable, Iterator, Sequence

from nbtools.errors import Error, plural
from nbtools.graph.dag import Graph
from nbtools.graph.nodes import Node
from nbtools.jinja.macros import blocks
from nbtools.load import properties
from nbtools.load.definitions import Definition, Key
from nbtools.load.workspace import Workspace
lazy from nbtools.jinja.context import Context
lazy from nbtools.jinja.generic_tests import GenericTest


def about(workspace: Workspace, key: Key) -> Iterator[str]:
    """What it defined, and what it names that is not defined, at least not yet."""
    cell, nodes = workspace.definitions[key], workspace.nodes_of(key)
    yield _summary(cell, nodes)
    yield from _unknown_subjects(cell, workspace.graph)
    context = Context(workspace.scope)
    for test in (node.body for node in nodes if isinstance(node.body, GenericTest)):
        if not test.find(context):
            error = test.unknown(context)
            yield f"{error.message} {error.hint}".strip()


def _summary(cell: Definition, nodes: Sequence[Node]) -> str:
    if cell.kind == "project":
        return "Set the project's settings."
    if cell.kind == "macros":
        return f"Defined {_listed(block.name for block in blocks(cell.origin))}."
    if cell.kind == "yaml":
        tests = sum(node.is_test for node in nodes)
        described = _listed(entry.name for entry in properties.entries(cell).values())
        if tests:
            return f"Described {described}, with {plural(tests, 'test')}."
        return f"Described {described}."
    if nodes and not nodes[0].is_enabled:
        return f"Defined {cell.name}, which is disabled."
    return f"Defined {cell.name}."


def _listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "nothing") + more


def _unknown_subjects(cell: Definition, graph: Graph) -> Iterator[str]:
    """Properties of a misspelt model would be lost without a word."""
    entries = properties.entries(cell).values() if cell.kind == "yaml" else ()
    subjects = [e.body["name"] for e in entries if e.kind.endswith((":models", ":seeds"))]
    for name in dict.fromkeys(map(str, subjects)):
        try:
            graph.named(name)
        except Error as error:
            yield f"{error.message} {error.hint}".strip()

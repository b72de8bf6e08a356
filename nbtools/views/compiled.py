"""Compiled SQL: open for a few nodes, folded for many."""

from collections.abc import Iterator

from nbtools.results.compiled import Compilation
from nbtools.views import base
from nbtools.views.kit import Code, Fold, Heading, View, plural

_MOST_OPEN = 3
_MOST_SHOWN = 200


def view(result: Compilation) -> Iterator[View]:
    nodes = result.nodes
    yield result.messages
    if not 0 < len(nodes) <= _MOST_OPEN:
        yield f"Compiled {plural(len(nodes), 'node')}."
    for node in nodes:
        sql = Code(node.sql.strip())
        if len(nodes) <= _MOST_OPEN:
            yield [Heading(node.name, detail="compiled"), sql]
        elif len(nodes) <= _MOST_SHOWN:
            yield Fold(node.name, sql, brief=plural(sql.text.count("\n") + 1, "line"))
        yield node.messages
        yield (base.finding(found, node.name if len(nodes) > 1 else "") for found in node.findings)

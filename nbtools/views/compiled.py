"""Compiled SQL: open for a few nodes, folded for many."""

from __future__ import annotations

from nbtools import views
from nbtools.results.compiled import Compilation
from nbtools.views.kit import Code, Fold, Line, View, plural

_MOST_OPEN = 3
_MOST_SHOWN = 200


def view(result: Compilation) -> View:
    yield from map(Line, result.messages)
    is_open = len(result.nodes) <= _MOST_OPEN
    if not is_open or not result.nodes:
        yield Line(f"Compiled {plural(len(result.nodes), 'node')}.")
    for index, node in enumerate(result.nodes):
        if index < _MOST_SHOWN:
            yield Fold(
                node.name, Code(node.sql.strip()), open=is_open, brief="" if is_open else " "
            )
        yield from map(Line, node.messages)
        yield from map(views.view, node.findings)

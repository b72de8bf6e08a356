"""The project's names and columns, as things to offer."""

import contextlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from nbtools.engines.relation import Relation
from nbtools.errors import Error
from nbtools.graph.nodes import Node, Ref
from nbtools.inputs.frames import is_frame
from nbtools.project import Project

type Candidates = Iterable[tuple[str, str]]  # each a text and its kind


class Offer(NamedTuple):
    typed: str  # the text before the cursor that a candidate replaces
    candidates: Candidates


def nodes(project: Project, wanted: Callable[[Node], bool]) -> Candidates:
    return ((node.name, node.kind) for node in project.workspace.graph if wanted(node))


def frames(project: Project) -> list[tuple[str, str]]:
    variables = project.namespace.items()
    return [(name, "frame") for name, value in variables if is_frame(value) and name[0] != "_"]


def find(project: Project, name: str) -> Node | None:
    graph = project.workspace.graph
    return graph.find(Ref(name)) or graph.find(Ref(name, "source"))


def columns_of(project: Project, node: Node) -> list[str]:
    """As built, or else as YAML describes them."""
    if project.is_connected:
        relation = project.engine.relation(node.alias, node.schema, node.database)
        if built := stored_columns(project, relation):
            return built
    return [str(column["name"]) for column in node.properties.get("columns") or ()]


def stored_columns(project: Project, relation: Relation) -> list[str]:
    with contextlib.suppress(Error):  # a view whose input is gone
        return [column.name for column in project.engine.columns(relation)]
    return []


def of_kind(texts: Iterable[str], kind: str) -> Candidates:
    return ((text, kind) for text in texts)

"""What a running template can reach beyond the project's text: the database and the notebook."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation
from nbtools.graph.dag import Graph
from nbtools.graph.nodes import Node
from nbtools.inputs import frames
from nbtools.jinja.scope import Scope
lazy from nbtools import dialects


class Batch(NamedTuple):
    """A microbatch's window of event time; the end is not in it."""

    id: str
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Runtime:
    engine: Engine
    graph: Graph
    scope: Scope
    namespace: Mapping[str, Any] = field(default_factory=dict)  # the notebook's variables
    places: Mapping[str, Relation] = field(default_factory=dict)  # stand-ins, by node id
    selected: tuple[str, ...] = ()

    def relation(self, node: Node) -> Relation:
        """Where the node is, or would be, built."""
        placed = self.places.get(node.id)
        return placed or self.engine.relation(node.alias, node.schema, node.database)

    def is_frame(self, name: str) -> bool:
        return frames.is_frame(self.namespace.get(name))

    def expose(self, name: str) -> Relation:
        """Let SQL read the notebook's frame, as it is now, for the rest of this command."""
        return self.engine.expose(name, frames.prepare(self.namespace[name]))

    def translate(self, sql: str, dialect: str | None) -> str:
        """SQL of that dialect in the engine's own."""
        engine = self.engine
        if dialect in (None, engine.dialect):
            return sql
        if dialect == "bigquery":
            engine.use_utc()

        def columns(name: tuple[str, ...]) -> dict[str, str] | None:
            return dict(engine.columns(engine.relation(*reversed(name[-3:])))) or None

        return dialects.translate(sql, str(dialect), engine.dialect, columns=columns)

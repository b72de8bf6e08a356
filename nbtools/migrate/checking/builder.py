"""The models' side of a comparison: the real runner, on the scratch database."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation
from nbtools.graph.nodes import Node
from nbtools.jinja.scope import Invocation
from nbtools.load.workspace import Workspace
from nbtools.migrate.tables import Input
from nbtools.run.ledger import Ledger
from nbtools.run.session import Options, Session


def upstream(
    workspace: Workspace, names: Iterable[str], inputs: Sequence[Input]
) -> tuple[list[Node], list[Node]]:
    """The models to build for these, and the nodes that they start from."""
    graph = workspace.graph
    given = {graph.find(each.reference) for each in inputs}
    wanted = [graph.named(name) for name in names]
    built, roots, waiting = set(wanted), [], [*wanted]
    while waiting:
        for parent in graph.parents(waiting.pop()):
            if parent in built or parent in roots:
                continue
            if parent.kind == "model" and parent not in given:
                built.add(parent)
                waiting.append(parent)
            else:
                roots.append(parent)
    graph.check(built, lambda name: False)
    return graph.in_order(built), roots


class Builder:
    def __init__(
        self, engine: Engine, workspace: Workspace, names: Iterable[str], inputs: Sequence[Input]
    ) -> None:
        self.engine, self.workspace = engine, workspace
        self._ledger = Ledger(engine)
        self._built, self._roots = upstream(workspace, names, inputs)
        self._places = {node.id: self._place(node) for node in self._roots}
        for each in inputs:
            if (node := workspace.graph.find(each.reference)) in self._roots and node:
                self._places[node.id] = self._place(each.relation)
        self._read = set(self._places.values())
        self._places |= {node.id: engine.relation(node.name, "_models") for node in self._built}

    def _place(self, table: Node | Relation) -> Relation:
        name = table.identifier if isinstance(table, Relation) else table.alias
        return self.engine.relation(name, table.schema)

    def relation(self, name: str) -> Relation:
        return self._places[self.workspace.graph.named(name).id]

    def is_incremental(self, name: str) -> bool:
        return self.workspace.graph.named(name).materialized == "incremental"

    def reads(self, table: Input) -> bool:
        return table.is_frame or self._place(table.relation) in self._read  # a frame needs no ref()

    def provide(self, table: Relation, select: str) -> None:
        """Give the models these rows in place of one of the user's tables."""
        self.engine.create_table(self._place(table), select)

    def build(self, vars: Mapping[str, Any], *, is_first: bool) -> None:
        workspace, before = self.workspace, self.workspace.scope.invocation
        workspace.begin(Invocation("run", vars, {}))
        try:
            session = Session(
                self.engine,
                workspace.graph,
                workspace.scope,
                {},
                places=self._places,
                ledger=self._ledger,
                options=Options(),
                is_scratch=True,
            )
            for node in self._built if is_first else ():
                self.engine.drop(self._places[node.id])
            for node in self._built:
                if not node.is_ephemeral:
                    session.job(session.graph.nodes[node.id]).build()
        finally:
            workspace.begin(before)

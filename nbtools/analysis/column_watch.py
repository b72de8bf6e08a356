"""Notices when a run removes or retypes a column of a node that others read."""

from collections.abc import Iterable

from nbtools.engines.base import DatabaseError
from nbtools.engines.relation import Column
from nbtools.graph.nodes import Node
from nbtools.results.run import NodeResult
from nbtools.run.freshness import is_built
from nbtools.run.session import Session
lazy from nbtools.analysis.lineage import breakage


class ColumnWatch:
    def __init__(self, session: Session, nodes: Iterable[Node]) -> None:
        self._session = session
        self._before = {
            node.id: self._columns(node)
            for node in nodes
            if is_built(node) and session.graph.children(node)
        }

    def report(self, results: Iterable[NodeResult]) -> None:
        """Add a finding for each such column that a downstream node uses."""
        for result in results:
            before = self._before.get(result.id)
            if before and result.status == "success":
                node = self._session.graph.nodes[result.id]
                after = self._columns(node)
                if after and not set(before) <= set(after):
                    result.findings += breakage.findings(self._session, node, before, after)

    def _columns(self, node: Node) -> tuple[Column, ...]:
        try:
            return self._session.engine.columns(self._session.relation(node))
        except DatabaseError:  # a view whose inputs have changed under it
            return ()

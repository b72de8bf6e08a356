"""The graph of a project with each node's state, and the questions that lead on from it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from nbtools.errors import Error
from nbtools.graph.nodes import Node
from nbtools.results.base import Heading, Result
from nbtools.results.lineage import Card, ColumnLineage, Lineage
from nbtools.run import tasks
from nbtools.run.freshness import is_built
from nbtools.run.session import Session
lazy from nbtools.analysis.lineage import columns
lazy from nbtools.analysis.lineage.catalog import Catalog

# In a larger graph, rows are those of each node's last run, since counting takes a query a table.
_MOST_COUNTED = 200
_DRAWN = ("source", "seed", "model", "snapshot", "test", "unit_test", "exposure")


class Host(Protocol):
    """The project. Its methods show, diff, keys and trace are also called, by name."""

    def work[T](self, task: Callable[[Session], T], which: str = ...) -> T: ...
    def execute(self, command: str, select: Iterable[str]) -> Any: ...


class Explorer:
    def __init__(self, host: Host) -> None:
        self._host = host

    def lineage(self, name: str | None, column: str | None) -> Lineage | ColumnLineage:
        """`name` is a node, NODE.COLUMN or selectors. A node comes with all above and below it."""
        if not (isinstance(name, str | None) and isinstance(column, str | None)):
            raise Error("lineage takes the name of a node, and perhaps that of a column.")
        if not name:
            return self.graph("")
        if column is not None:
            return self.column(name, column)
        node, column = self._host.work(lambda session: _target(session, name))
        if node and column is not None:
            return self.column(node.id, column)
        return self.graph(f"+{_selector(node)}+", node.id) if node else self.graph(name)

    def graph(self, selector: str, focus: str = "") -> Lineage:
        def task(session: Session) -> Lineage:
            chosen = tasks.select(session, [selector])[0] if selector else session.graph
            nodes = session.graph.in_order(node for node in chosen if _is_drawn(node))
            return Lineage(tuple(_cards(session, nodes)), self, selector, focus)

        return self._host.work(task, "list")

    def column(self, node: str, column: str) -> ColumnLineage:
        def task(catalog: Catalog) -> ColumnLineage:
            start = columns.find(catalog, catalog.session.node(node), column)
            return ColumnLineage(
                catalog.label(start),
                *columns.upstream(catalog, start),
                lambda: self._ask(lambda now: columns.conditions(now, now.session.node(node).id)),
                lambda: self._ask(lambda now: columns.downstream(now, start)),
            )

        return self._ask(task)

    def columns(self, node: str) -> tuple[Heading, ...]:
        def task(catalog: Catalog) -> tuple[Heading, ...]:
            found = catalog.session.node(node)
            catalog.reading(found.id)
            types = dict(catalog.stored(found))
            return tuple(Heading(name, types.get(name, "")) for name in catalog.names(found))

        return self._ask(task)

    def sql(self, node: str) -> str:
        def task(session: Session) -> str:
            found = session.node(node)
            is_compiled = found.language != "python" and found.kind not in ("unit_test", "exposure")
            return session.compile(found).sql.strip() if is_compiled else found.origin.text

        return self._host.work(task, "compile")

    def look(self, node: str, command: str) -> Result:
        name = self._host.work(lambda session: session.node(node).name)
        result: Result = getattr(self._host, command)(name)
        return result

    def rebuild_stale(self) -> Result:
        def task(session: Session) -> Result:
            return tasks.run_selected(session, session.freshness.stale(), [])

        return self._host.work(task, "run")

    def _ask[T](self, task: Callable[[Catalog], T]) -> T:
        def command(session: Session) -> T:
            with Catalog(session) as catalog:
                return task(catalog)

        return self._host.work(command, "compile")


def _target(session: Session, name: str) -> tuple[Node | None, str | None]:
    """The node and column that the words name; no node if they are selectors."""
    by_name = {node.name for node in session.graph}
    if name in by_name:
        return session.node(name), None
    dots = [index for index, character in enumerate(name) if character == "."]
    for dot in reversed(dots):
        if name[:dot] in by_name:
            return session.node(name[:dot]), name[dot + 1 :].strip('"')
    nodes, remarks = tasks.select(session, [name])
    if not nodes:
        if name.replace(".", "").isidentifier():
            table = name.rpartition(".")[0] or name
            if session.is_frame(table) or session.engine.find(session.engine.relation(table)):
                raise Error(
                    f"{table} is not a model, seed or source, so it is not in the graph.",
                    hint="Run the cell that defines it, seed it, or declare it as a source.",
                )
            session.node(table)
        raise Error(" ".join(remarks))
    return None, None


def _selector(node: Node) -> str:
    return f"{node.kind}:{node.name}" if node.kind in ("source", "exposure") else node.name


def _is_drawn(node: Node) -> bool:
    return node.kind in _DRAWN or (node.kind == "operation" and node.language == "sqlx")


def _cards(session: Session, nodes: Sequence[Node]) -> Iterable[Card]:
    stale = {node.id for node in session.freshness.stale()}
    is_small = len(nodes) <= _MOST_COUNTED
    for node in nodes:
        outcome = session.ledger.outcomes.get(node.id)
        was_built = is_built(node) and session.ledger.get(session.relation(node))
        rows = outcome.row_count if outcome else None
        if is_small and (is_built(node) or node.kind == "source"):
            found = session.engine.find(session.relation(node))
            if found is None or found.kind == "table":
                rows = session.engine.count(found) if found else None
        yield Card(
            node.id,
            node.name,
            node.kind,
            node.materialized,
            tuple(parent.id for parent in session.graph.parents(node)),
            rows,
            outcome.status if outcome else "success" if was_built else "",
            tuple(outcome.findings) if outcome else (),
            node.id in stale,
        )

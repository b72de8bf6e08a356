"""The downstream nodes that use a column which an edit has removed or retyped."""

from collections.abc import Iterator, Sequence

from nbtools.analysis.lineage.catalog import Catalog
from nbtools.analysis.lineage.values import ColumnId, reachable
from nbtools.engines.relation import Column
from nbtools.graph.nodes import Node
from nbtools.results.base import Finding, Table
from nbtools.run.session import Session

_MOST_NAMED = 5


def findings(
    session: Session, node: Node, before: Sequence[Column], after: Sequence[Column]
) -> Iterator[Finding]:
    types = {column.name.lower(): column.type for column in after}
    with Catalog(session, assume={node.id: before}) as catalog:
        changed = [column for column in before if types.get(column.name.lower()) != column.type]
        found = {column: list(_uses(catalog, ColumnId(node.id, column.name))) for column in changed}
    for (name, old_type), uses in found.items():
        new_type = types.get(name.lower())
        if not uses:
            continue
        users = list(dict.fromkeys(user for user, _ in uses))
        listed = ", ".join(users[:_MOST_NAMED])
        if len(users) > _MOST_NAMED:
            listed += f" and {len(users) - _MOST_NAMED:,} more"
        change = f"is now {new_type} instead of {old_type}" if new_type else "is gone"
        yield Finding(
            "column-retyped" if new_type else "column-removed",
            f"The column {name} {change}, and it is used by {listed}.",
            "Check them, then rebuild with: %nb run -s state:modified+"
            if new_type
            else "Put the column back, or edit them before they next run.",
            Table.of(("used by", "for"), uses[: 4 * _MOST_NAMED], len(uses)),
        )


def _uses(catalog: Catalog, start: ColumnId) -> Iterator[tuple[str, str]]:
    """Each node that names the column, even through the stars of others, and what for."""
    graph = catalog.session.graph

    def handed_on(column: ColumnId) -> Iterator[ColumnId]:
        for child in graph.children(graph.nodes[column.owner]):
            reading, name = catalog.reading(child.id), column.name.lower()
            if reading and column in reading.inputs(name) and column not in reading.named:
                yield ColumnId(child.id, reading.columns[name].name)

    for column in reachable([start], handed_on):
        for child in graph.children(graph.nodes[column.owner]):
            reading = catalog.reading(child.id)
            if (
                reading
                and reading.unknown
                and column not in reading.named
                and child.origin.line_of(column.name)
            ):
                yield child.name, f"perhaps: {reading.unknown}"
            elif reading and (column in reading.named or child.materialized == "incremental"):
                outputs = [
                    v.name for n, v in reading.columns.items() if column in reading.inputs(n)
                ]
                purposes = [
                    *outputs,
                    *(f"its {r}" for r in sorted(reading.conditions.get(column, ()))),
                ]
                if purposes or column in reading.named:
                    yield (
                        child.name,
                        "the test" if child.is_test else ", ".join(purposes) or "its SQL",
                    )

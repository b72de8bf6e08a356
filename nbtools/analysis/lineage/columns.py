"""One column's way through the project: up to its roots, and down to its users."""

from collections import defaultdict

from nbtools.analysis.lineage.catalog import Catalog
from nbtools.analysis.lineage.values import ColumnId, reachable
from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import Node
from nbtools.results.lineage import Link, Reach


def find(catalog: Catalog, node: Node, name: str) -> ColumnId:
    """The column that a user means, in its own spelling."""
    reading = catalog.reading(node.id)
    names = [value.name for value in reading.columns.values()] if reading else []
    if not names or node.kind == "snapshot":
        names += catalog.names(node)
    for known in names:
        if known.lower() == name.lower():
            return ColumnId(node.id, known)
    if not names and reading:
        return ColumnId(node.id, name)  # whose lineage is then unknown
    hint = did_you_mean(name, names) or f"Its columns are {', '.join(names)}." * bool(names)
    raise Error(f"{node.name} has no column '{name}'.", hint=hint)


def upstream(catalog: Catalog, start: ColumnId) -> tuple[dict[str, Link], set[str]]:
    """The links from a column up, and the roots at which they end."""
    columns = list(reachable([start], lambda column: _inputs(catalog, column)))
    links = {catalog.label(c): _link(catalog, c, _inputs(catalog, c)) for c in columns}
    roots = {c for c in columns if _is_root(catalog, c)}
    if catalog.reading(start.owner):
        roots.discard(start)
    return links, set(map(catalog.label, roots))


def conditions(catalog: Catalog, owner: str) -> tuple[dict[str, frozenset[str]], dict[str, str]]:
    """The roots that decide which rows a node has, and the nodes where that cannot be told."""
    by_role: dict[str, list[ColumnId]] = defaultdict(list)
    unknown = {}
    for table in reachable([owner], lambda t: r.tables if (r := catalog.reading(t)) else ()):
        if reading := catalog.reading(table):
            if reading.unknown:
                unknown[catalog.session.graph.nodes[table].name] = reading.unknown
            for column, roles in reading.conditions.items():
                for role in roles:
                    by_role[role].append(column)
    found: dict[str, frozenset[str]] = defaultdict(frozenset)
    for role, columns in by_role.items():
        for column in reachable(columns, lambda column: _inputs(catalog, column)):
            if _is_root(catalog, column):
                found[catalog.label(column)] |= {role}
    return dict(found), unknown


def downstream(catalog: Catalog, start: ColumnId) -> Reach:
    """Reads only the nodes next to a column that the values reach."""
    graph = catalog.session.graph
    restricted: dict[str, frozenset[str]] = defaultdict(frozenset)
    unknown: dict[str, str] = {}
    users: dict[ColumnId, list[ColumnId]] = defaultdict(list)
    seen: set[str] = set()

    def users_of(column: ColumnId) -> list[ColumnId]:
        for child in graph.children(graph.nodes[column.owner]):
            reading = None if child.is_test else catalog.reading(child.id)
            if reading is None:
                continue
            if reading.unknown:
                unknown[child.name] = reading.unknown
            if roles := reading.conditions.get(column):
                restricted[child.name] |= roles
            if child.id not in seen:
                seen.add(child.id)
                for name, value in reading.columns.items():
                    for source in reading.inputs(name):
                        users[source].append(ColumnId(child.id, value.name))
        return users[column]

    reached = list(reachable([start], users_of))
    links = {catalog.label(c): _link(catalog, c, users[c]) for c in reached}
    links[catalog.label(start)] = Link(links[catalog.label(start)].next)
    return Reach(links, dict(restricted), unknown)


def _inputs(catalog: Catalog, column: ColumnId) -> list[ColumnId]:
    reading = catalog.reading(column.owner)
    return [other for other in reading.inputs(column.name) if other != column] if reading else []


def _is_root(catalog: Catalog, column: ColumnId) -> bool:
    """A model that reads no table, such as a list of values, is where its columns start."""
    reading = catalog.reading(column.owner)
    return reading is None or not (reading.tables or reading.unknown)


def _link(catalog: Catalog, column: ColumnId, others: list[ColumnId]) -> Link:
    reading, labels = catalog.reading(column.owner), tuple(map(catalog.label, others))
    if reading is None:
        return Link(labels)
    steps = reading.steps(column.name, catalog.session.engine.dialect)
    return Link(labels, steps, reading.why_unknown(column.name))

"""What each node's SQL reads, worked out when first asked and kept while the SQL stays the same."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

from sqlglot import exp
from sqlglot.errors import SqlglotError

from nbtools.analysis.lineage.reader import read
from nbtools.analysis.lineage.reading import Reading
from nbtools.analysis.lineage.values import ColumnId, Query, Unreadable, Value, renamed
from nbtools.dialects.syntax import parse_quietly
from nbtools.engines.base import DatabaseError
from nbtools.engines.relation import Column
from nbtools.errors import Error
from nbtools.graph.dag import Graph
from nbtools.graph.nodes import Node
from nbtools.jinja.relation import EPHEMERAL_PREFIX
from nbtools.run.freshness import is_built
from nbtools.run.session import Session

type Table = tuple[str, tuple[str, ...]]  # its owner, and the names of its columns


@dataclass
class _Kept:
    forms: tuple[str, ...]
    tables: list[tuple[exp.Expr, Table | None]]  # as they were when it was read
    reading: Reading


READINGS: WeakKeyDictionary[Graph, dict[str, _Kept]] = WeakKeyDictionary()


class Catalog:
    """Lasts one `with` block, which changes nothing. `assume` gives nodes other columns."""

    def __init__(
        self, session: Session, assume: Mapping[str, Sequence[Column]] | None = None
    ) -> None:
        self.session, self._graph, self._engine = session, session.graph, session.engine
        self._is_assuming = bool(assume)
        self._names = {id: tuple(c.name for c in listed) for id, listed in (assume or {}).items()}
        self._looking = contextlib.ExitStack()
        self._readings: dict[str, Reading] = {}
        self._stored: dict[str, tuple[Column, ...]] = {}
        self._kept = READINGS.setdefault(session.graph, {})
        for gone in self._kept.keys() - self._graph.nodes.keys():
            del self._kept[gone]

    def __enter__(self) -> Self:
        self._looking.enter_context(self._engine.looking())
        return self

    def __exit__(self, *_: object) -> None:
        self._looking.close()

    def _recover(self) -> None:
        """Any failed statement spoils the transaction that all the compiles share."""
        self._looking.close()
        self._looking.enter_context(self._engine.looking())

    def reading(self, owner: str) -> Reading | None:
        """None for a root: a seed, a source, or a table that is no node."""
        node = self._graph.nodes.get(owner)
        if node is None or not _has_sql(node):
            return None
        waiting = [node]  # a loop, since a chain of unbuilt models may be very long
        while owner not in self._readings:
            parents = self._graph.parents(waiting[-1])
            unread = [p for p in parents if p.id not in self._readings and self._goes_by_sql(p)]
            if unread and unread[0] not in waiting:
                waiting.append(unread[0])
            else:
                last = waiting.pop()
                self._readings[last.id] = self._read(last)
        return self._readings[owner]

    def names(self, node: Node) -> tuple[str, ...]:
        """The node's columns: as defined, which may not be as built."""
        reading = self._readings.get(node.id) if self._goes_by_sql(node) else None
        if reading and not reading.failure:
            return tuple(value.name for value in reading.columns.values())
        built = self._recorded(node) or tuple(column.name for column in self.stored(node))
        return built or tuple(_declared(node))

    def stored(self, node: Node) -> tuple[Column, ...]:
        """The node's columns in the database; none if it is not there."""
        if node.id not in self._stored:
            self._stored[node.id] = ()
            if is_built(node) or node.kind == "source":
                self._stored[node.id] = self._describe(f"select * from {self._spelling(node)}")
        return self._stored[node.id]

    def label(self, column: ColumnId) -> str:
        node = self._graph.nodes.get(column.owner)
        return f"{node.name if node else column.owner}.{column.name}"

    def read_sql(self, node: Node, forms: Sequence[str]) -> Reading:
        """The reading of some compiled forms of a node whose parents have been read."""
        return self._parse(node, tuple(forms)).reading

    def _goes_by_sql(self, node: Node) -> bool:
        """Whether the node's SQL must be read to know its columns."""
        return _has_sql(node) and not self._recorded(node)

    def _recorded(self, node: Node) -> tuple[str, ...]:
        """The columns of a table that is as defined, which the ledger knows without a query."""
        if node.id not in self._names:
            session = self.session
            is_trusted = is_built(node) and not (self._is_assuming and _has_sql(node))
            build = session.ledger.get(session.relation(node)) if is_trusted else None
            is_fresh = build and build.columns and session.freshness.state(node) == "fresh"
            self._names[node.id] = tuple(build.columns) if build and is_fresh else ()
        return self._names[node.id]

    def _read(self, node: Node) -> Reading:
        if node.language == "python":
            return Reading(failure="it is a Python model")
        session = self.session
        try:
            forms = tuple(
                session.compile(node, session.context(node, incremental=incremental)).sql
                for incremental in sorted({False, session.is_incremental(node)})
            )
        except Error as error:
            self._recover()
            return Reading(failure=f"it does not compile ({error.message.splitlines()[0]})")
        kept = self._kept.get(node.id)
        is_same = kept and kept.forms == forms and not kept.reading.failure
        if not (kept and is_same and all(self._table(t, node) == was for t, was in kept.tables)):
            kept = self._kept[node.id] = self._parse(node, forms)
        return kept.reading

    def _parse(self, node: Node, forms: tuple[str, ...]) -> _Kept:
        kept = _Kept(forms, [], Reading())

        def table(source: exp.Expr) -> Query:
            found = self._table(source, node)
            kept.tables.append((source, found))
            if found is None:
                raise Unreadable(f"the columns of {source.name or _bare(source)} are not known")
            owner, names = found
            return Query([Value(name, stored=ColumnId(owner, name)) for name in names], table=owner)

        queries = []
        try:
            for sql in forms:
                tree = parse_quietly(sql, self._engine.dialect)
                query = read(tree, sql, table, lambda name: name.startswith(EPHEMERAL_PREFIX))
                queries.append(self._with_true_names(query, sql))
            kept.reading = Reading(queries)
        except SqlglotError, RecursionError:
            kept.reading = Reading(failure="sqlglot cannot parse its SQL")
        except Unreadable as reason:
            kept.reading = Reading(failure=str(reason))
        return kept

    def _with_true_names(self, query: Query, sql: str) -> Query:
        """Only the database knows its names for unnamed columns, and what unnest makes."""
        names = [value.name.lower() for value in query.columns]
        if all(names) and len(set(names)) == len(names) and "unnest" not in sql.lower():
            return query
        described = [column.name for column in self._describe(sql)]
        if described and len(described) != len(names):
            raise Unreadable("it has an expression that makes several columns")
        described = described or [v.name or f"column {n}" for n, v in enumerate(query.columns, 1)]
        return Query(renamed(query.columns, described, ""), reads=[query])

    def _table(self, source: exp.Expr, reader: Node) -> Table | None:
        if node := self._node_of(source, reader):
            owner, names = node.id, self.names(node)
        else:
            is_named = isinstance(source.this, exp.Identifier) and isinstance(source, exp.Table)
            owner = (
                ".".join(filter(None, (source.text("db"), source.name)))
                if is_named
                else _bare(source)
            )
            owner = owner.removeprefix(f"{self._engine.default_schema}.")
            columns = self._describe(f"select * from {_bare(source, self._engine.dialect)}")
            names = tuple(column.name for column in columns)
        return (owner, names) if names else None

    def _node_of(self, source: exp.Expr, reader: Node) -> Node | None:
        if source.name.startswith(EPHEMERAL_PREFIX):
            alias = source.name.removeprefix(EPHEMERAL_PREFIX)
            return next((p for p in self._graph.parents(reader) if p.alias == alias), None)
        for parent in self._graph.parents(reader):
            if parent.kind == "source" and (place := self._spelling(parent))[-1] in "')":
                located = parse_quietly(f"select * from {place}", self._engine.dialect)
                if _bare(located.args["from_"].this) == _bare(source):
                    return parent
        if not (isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)):
            return None
        key = self._engine.relation(source.name, source.db, source.catalog).key
        near = (n for n in (*self._graph.parents(reader), reader) if not n.is_ephemeral)
        found = next((n for n in near if self.session.relation(n).key == key), None)
        return found or self._by_relation.get(key)

    @cached_property
    def _by_relation(self) -> dict[str, Node]:
        """For SQL that names a node's table without ref()."""
        nodes = [node for node in self._graph if node.kind == "source"]
        return {self.session.relation(n).key: n for n in (*nodes, *filter(is_built, self._graph))}

    def _spelling(self, node: Node) -> str:
        if node.kind != "source":
            return str(self.session.relation(node))
        return str(self.session.context(node).relation_of(node))

    def _describe(self, select: str) -> tuple[Column, ...]:
        try:
            return self._engine.describe(select)
        except DatabaseError:
            self._recover()
            return ()


def _has_sql(node: Node) -> bool:
    return node.kind in ("model", "snapshot", "test", "analysis")


def _declared(node: Node) -> Iterator[str]:
    """The columns that YAML lists for a source or seed that is not in the database."""
    if not _has_sql(node):
        yield from (str(column["name"]) for column in node.properties.get("columns") or ())


def _bare(source: exp.Expr, dialect: str = "duckdb") -> str:
    """An item of FROM without its alias, joins and pivots."""
    parts = {key: source.args.get(key) for key in ("this", "db", "catalog")}
    return exp.Table(**{key: part.copy() for key, part in parts.items() if part}).sql(dialect)

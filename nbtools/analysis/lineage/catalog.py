"""What each node's SQL reads, worked out when first asked and kept while the SQL stays the same."""

from __future__ import annotations

import contextlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import sqlglot
from sqlglot import exp

from nbtools.analysis.lineage.reader import Reader
from nbtools.analysis.lineage.values import ColumnId, Query, Unreadable, Value, reachable
from nbtools.engines.base import DatabaseError
from nbtools.engines.relation import Column
from nbtools.errors import Error
from nbtools.graph.dag import Graph
from nbtools.graph.nodes import Node
from nbtools.jinja.relation import EPHEMERAL_PREFIX
from nbtools.results.lineage import Step
from nbtools.run.freshness import is_built
from nbtools.run.session import Session

Table = tuple[str, tuple[str, ...]]  # its owner, and the names of its columns


@dataclass
class Reading:
    """One node's SQL, in terms of the columns of the tables that it reads."""

    columns: dict[str, Value] = field(default_factory=dict)  # by name in lower case
    conditions: dict[ColumnId, set[str]] = field(default_factory=lambda: defaultdict(set))
    named: set[ColumnId] = field(default_factory=set)  # those that its text spells out
    tables: set[str] = field(default_factory=set)
    unknown: str = ""  # why it could not be read

    def values(self, name: str) -> list[Value]:
        """A column, and all within the node that goes into it."""
        return list(reachable([self.columns[name]], lambda value: value.inputs))

    def inputs(self, name: str) -> list[ColumnId]:
        return _stored([self.columns[name]])

    def steps(self, name: str, dialect: str) -> tuple[Step, ...]:
        """The column's expressions, less those that only hand a column on."""
        steps = (
            Step(value.place, value.name, value.expression.sql(dialect, comments=False))
            for value in self.values(name)
            if value.expression and not _is_handed_on(value)
        )
        return tuple(dict.fromkeys(steps))

    def add(self, query: Query) -> None:
        for value in query.columns:
            earlier = self.columns.get(value.name.lower())
            both = earlier and Value(value.name, [earlier, value])
            self.columns[value.name.lower()] = both or value
        by_role = defaultdict(list)
        for part in reachable([query], lambda part: part.reads):
            for role, value in part.conditions:
                by_role[role].append(value)
            self.tables.update([part.table] if part.table else [])
            by_role["named"] += part.named
        self.named.update(_stored(by_role.pop("named"), through_expressions=False))
        for role, values in by_role.items():
            for column in _stored(values):
                self.conditions[column].add(role)


@dataclass
class _Kept:
    forms: tuple[str, ...]
    tables: list[tuple[exp.Expr, Table | None]]  # as they were when it was read
    reading: Reading


_kept: WeakKeyDictionary[Graph, dict[str, _Kept]] = WeakKeyDictionary()


class Catalog:
    """Lasts one command. `assume` gives some nodes other columns than they have."""

    def __init__(
        self, session: Session, assume: Mapping[str, Sequence[Column]] | None = None
    ) -> None:
        self.session, self._graph, self._engine = session, session.graph, session.engine
        self._assume = assume or {}
        self._readings: dict[str, Reading] = {}
        self._stored: dict[str, tuple[Column, ...]] = {}
        self._kept = _kept.setdefault(session.graph, {})
        for gone in self._kept.keys() - self._graph.nodes.keys():
            del self._kept[gone]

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
        if reading and not reading.unknown:
            return tuple(value.name for value in reading.columns.values())
        built = tuple(column.name for column in self._assume.get(node.id) or self.stored(node))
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
        if not _has_sql(node) or node.id in self._assume:
            return False
        is_as_defined = not self._assume and self.session.freshness.state(node) == "fresh"
        return not (is_as_defined and self.stored(node))

    def _read(self, node: Node) -> Reading:
        if node.language == "python":
            return Reading(unknown="it is a Python model")
        session = self.session
        try:
            forms = tuple(
                session.compile(node, session.context(node, incremental=incremental)).sql
                for incremental in {False: 0, session.is_incremental(node): 0}
            )
        except Error as error:
            return Reading(unknown=f"it does not compile ({error.message.splitlines()[0]})")
        kept = self._kept.get(node.id)
        is_same = kept and kept.forms == forms and not kept.reading.unknown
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

        reader = Reader(table, is_node=lambda name: name.startswith(EPHEMERAL_PREFIX))
        try:
            for sql in forms:
                with _quiet_sqlglot():
                    tree = sqlglot.parse_one(sql, read=self._engine.dialect)
                query = reader.read(tree)
                self._name_columns(query, tree, sql)
                kept.reading.add(query)
        except (sqlglot.errors.SqlglotError, RecursionError):
            kept.reading = Reading(unknown="sqlglot cannot parse its SQL")
        except Unreadable as reason:
            kept.reading = Reading(unknown=str(reason))
        return kept

    def _name_columns(self, query: Query, tree: exp.Expr, sql: str) -> None:
        """Only the database knows its names for unnamed columns, and what unnest makes."""
        names = [value.name.lower() for value in query.columns]
        if all(names) and len(set(names)) == len(names) and "unnest" not in sql.lower():
            return
        described = [column.name for column in self._describe(sql)]
        if described and len(described) != len(names):
            raise Unreadable("it has an expression that makes several columns")
        for index, value in enumerate(query.columns):
            name = described[index] if described else value.name or f"column {index + 1}"
            if name != value.name:
                query.columns[index] = Value(name, [value])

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
                located = sqlglot.parse_one(f"select * from {place}", read=self._engine.dialect)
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
            return ()


def _has_sql(node: Node) -> bool:
    return node.kind in ("model", "snapshot", "test", "analysis")


def _declared(node: Node) -> Iterator[str]:
    """The columns that YAML lists for a source or seed that is not in the database."""
    if not _has_sql(node):
        yield from (str(column["name"]) for column in node.properties.get("columns") or ())


def _stored(values: Sequence[Value], through_expressions: bool = True) -> list[ColumnId]:
    def inputs(value: Value) -> list[Value]:
        return value.inputs if through_expressions or value.expression is None else []

    return list(dict.fromkeys(value.stored for value in reachable(values, inputs) if value.stored))


def _is_handed_on(value: Value) -> bool:
    column = value.expression
    return isinstance(column, exp.Column) and column.name.lower() == value.name.lower()


def _bare(source: exp.Expr, dialect: str = "duckdb") -> str:
    """An item of FROM without its alias, joins and pivots."""
    parts = {key: source.args.get(key) for key in ("this", "db", "catalog")}
    return exp.Table(**{key: part.copy() for key, part in parts.items() if part}).sql(dialect)


@contextlib.contextmanager
def _quiet_sqlglot() -> Iterator[None]:
    """It logs what it cannot parse, which a reading says itself."""
    logger = logging.getLogger("sqlglot")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled

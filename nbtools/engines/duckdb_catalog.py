"""What exists in a DuckDB database, at a cost that does not grow with the number of tables.

Listing the catalog reads every entry. Binding one name is quick, but a miss aborts the open
transaction, so names are bound on a second cursor. That cursor sees only what is committed:
names that the open transaction has touched are looked up the slow way.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import duckdb

from nbtools.engines import sqltext
from nbtools.engines.relation import Column, Relation, RelationKind, quote

_DDL = re.compile(r"\b(?:create|drop|alter|import|attach|detach)\b", re.IGNORECASE)
_SWEEPING_WORDS = frozenset({"cascade", "import", "attach", "detach"})
_WORD = re.compile(r"\w+")


class Entry(NamedTuple):
    kind: RelationKind | None  # None when there is no such relation
    columns: tuple[Column, ...] | None = None


class Catalog:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, rows: Callable[[str], list[tuple[Any, ...]]]
    ) -> None:
        self._connection, self._rows = connection, rows
        self._cursor: duckdb.DuckDBPyConnection | None = None
        self._known: dict[str, dict[str, Entry]] = {}  # by a word of the name, then by its key
        self._uncommitted: set[str] = set()

    def entry(self, relation: Relation) -> Entry:
        known = self._known.setdefault(_word(relation), {})
        if relation.key not in known:
            known[relation.key] = self._bind(relation) or self._look_up(relation)
        return known[relation.key]

    def remember(self, relation: Relation, entry: Entry) -> None:
        self._known.setdefault(_word(relation), {})[relation.key] = entry

    def changed(self, relation: Relation, kind: RelationKind | None) -> None:
        self._known.pop(_word(relation), None)  # it may be known by a shorter name too
        self._uncommitted.add(_word(relation))
        self.remember(relation, Entry(kind))

    def ran(self, sql: str) -> None:
        """Forget every name that this SQL may have created, altered or dropped."""
        if not _changes_catalog(sql):
            return
        words = {"", *_WORD.findall(sql.lower())}
        self._uncommitted |= words
        for word in list(self._known) if words & _SWEEPING_WORDS else words:
            self._known.pop(word, None)

    def anything_changed(self) -> None:
        self._known.clear()
        self._uncommitted |= _SWEEPING_WORDS

    def committed(self) -> None:
        self._uncommitted.clear()

    def forget(self) -> None:
        self._known.clear()
        if self._cursor is not None:
            self._cursor.close()
            self._cursor = None

    def listed(self, condition: str) -> list[Relation]:
        return [
            Relation(*row)
            for row in self._rows(
                "select * from ("
                "select database_name as db, schema_name as sch, table_name as name, 'table'"
                " from duckdb_tables() union all"
                " select database_name, schema_name, view_name, 'view'"
                f" from duckdb_views() where not internal) where {condition} order by all"
            )
        ]

    def _bind(self, relation: Relation) -> Entry | None:
        is_stored = relation.database not in (None, "temp") and relation.schema
        touched = self._uncommitted
        if not is_stored or _word(relation) in touched or touched & _SWEEPING_WORDS:
            return None
        try:
            self._cursor = self._cursor or self._connection.cursor()
            bound = self._cursor.table(str(relation))
        except duckdb.Error as error:
            # Any other failure may be that of a view whose inputs are gone.
            is_missing = f"table with name {relation.identifier} does not".lower()
            return Entry(None) if is_missing in str(error).lower() else None
        if bound.type != "TABLE_RELATION":
            return Entry("view")
        return Entry("table", columns_of(bound))

    def _look_up(self, relation: Relation) -> Entry:
        database = matches("db", relation.database or "temp")
        if not relation.database:
            database = f"({database} or db = current_database())"
        schema = matches("sch", relation.schema) if relation.schema else "sch = current_schema()"
        found = self.listed(f"{database} and {schema} and {matches('name', relation.identifier)}")
        return Entry(found[0].kind if found else None)


def _changes_catalog(sql: str) -> bool:
    """Such a word counts only at the start of a statement, not in a string or a comment."""
    statements = sqltext.statements(sql) if ";" in sql and _DDL.search(sql) else [sql]
    return any(_DDL.fullmatch(sqltext.first_word(statement)) for statement in statements)


def columns_of(bound: duckdb.DuckDBPyRelation) -> tuple[Column, ...]:
    return tuple(map(Column, bound.columns, map(str, bound.types), strict=False))


def matches(column: str, name: str) -> str:
    literal = quote(name, "'")
    return f"lower({column}) = lower({literal})"


def _word(relation: Relation) -> str:
    found = _WORD.search(relation.identifier.lower())
    return found[0] if found else ""

"""The default engine: DuckDB, in this process."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import duckdb
lazy import pandas as pd

from nbtools.engines import sqltext
from nbtools.engines.base import DatabaseError, Engine
from nbtools.engines.dml import Write
from nbtools.engines.duckdb_catalog import Catalog, Entry, columns_of, matches
from nbtools.engines.duckdb_changes import DuckDBChanges
from nbtools.engines.duckdb_errors import cannot_open, refusal
from nbtools.engines.relation import STATE_SCHEMA, Column, Relation, RelationKind, Rows
from nbtools.errors import Error
lazy from nbtools.dialects import functions
lazy from nbtools.engines import duckdb_frames
lazy from nbtools.inputs.rows import FileRows

Connection = duckdb.DuckDBPyConnection
_BEGINS = re.compile(r"\b(begin|start)\b", re.IGNORECASE)
# In a scratch build `this` is temporary, and DuckDB creates nothing beside it unless told TEMP.
_TEMP_NAMED = re.compile(
    r"""\A((?:\s|--[^\n]*+|/\*(?s:.*?)\*/)*+create\s+(?:or\s+replace\s+)?)"""
    r"""(?=(?:table|view)\s+(?:if\s+not\s+exists\s+)?"?temp"?\.)""",
    re.IGNORECASE,
)


class DuckDB(Engine):
    dialect = "duckdb"
    has_one_writer = True

    def __init__(self, database: str | Connection) -> None:
        super().__init__()
        self._owns_connection = isinstance(database, str)
        self._user_could_begin = not self._owns_connection
        self._connection = _open(database)
        self._catalog = Catalog(self._connection, self.rows)
        self._frames: dict[str, Any] = {}
        self._kept: dict[Relation, duckdb.DuckDBPyRelation] = {}
        self._known_schemas: set[tuple[str | None, ...]] = set()
        self._in_transaction = self._is_looking = self._checked_for_user_transaction = False
        self._has_functions = self._may_be_aborted = False
        self.database, self.default_schema = self.rows(
            "select current_database(), current_schema()"
        )[0]
        # A frame's column is typed from a sample of its values, and the others are rounded to fit.
        self.execute(
            f"set lambda_syntax = 'ENABLE_SINGLE_ARROW'; set pandas_analyze_sample = {2**48}"
        )
        if self._owns_connection:
            # A run writes its rows and their history, which would bring on a checkpoint each time.
            self.execute("set enable_progress_bar = false; set checkpoint_threshold = '64MiB'")
        if database != ":memory:":
            for (sql,) in self.rows("select sql from duckdb_views() where not internal"):
                self._define_functions(sql)

    @property
    def connection(self) -> Connection:
        self._user_could_begin = True
        return self._connection

    @cached_property
    def changes(self) -> DuckDBChanges:
        return DuckDBChanges(self)

    def exact_text(self, value: str) -> str:
        return f"encode(cast({value} as varchar))"

    def repeated(self, count: str) -> str:
        return f"unnest(range(cast({count} as bigint)))"

    def execute(self, sql: str) -> None:
        self._send(sql, _no_result)

    def fetch(self, sql: str, limit: int | None = None) -> Rows:
        def read(result: Connection) -> Rows:
            columns = tuple(Column(name, str(kind)) for name, kind, *_ in result.description or ())
            if limit is None:
                return Rows(columns, result.fetchall())
            rows = result.fetchmany(limit)
            # An unfinished result would refuse the next `connection.sql`, the user's too.
            if len(rows) == limit and Write.of(sql) is None:
                result.abort()
            else:
                result.complete()
            return Rows(columns, rows)

        return self._send(sql, read)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self._send(sql, Connection.fetchall)

    def frame(self, sql: str) -> pd.DataFrame:
        return duckdb_frames.frame(sql, lambda text: self._send(text, duckdb_frames.read))

    def arrow(self, sql: str) -> Any:
        self._define_functions(sql)
        with self._refusals(sql):
            return self._connection.sql(sql).to_arrow_table()

    def sample(self, source: Relation | str, limit: int) -> Rows:
        if isinstance(source, str):
            columns, source = self.describe(source), f"(\n{source}\n)"
        else:
            columns = self.columns(source)
        return Rows(columns, self.rows(f"select columns(*)::varchar from {source} limit {limit}"))

    def user_statements(self, script: str) -> list[str]:
        statements = [_TEMP_NAMED.sub(r"\1temp ", one) for one in super().user_statements(script)]
        return [s for s in statements if not (self._is_looking and _outlives_rollback(s))]

    def find(self, relation: Relation) -> Relation | None:
        kind = self._entry(relation).kind
        return relation.as_a(kind) if kind else None

    def columns(self, relation: Relation) -> tuple[Column, ...]:
        kind, columns = self._entry(relation)
        if kind is not None and columns is None:
            if kind == "view":  # its columns change with its inputs
                return tuple(Column(*row[:2]) for row in self.rows(f"describe {relation}"))
            columns = self._table_columns(relation)
            self._catalog.remember(relation, Entry(kind, columns))
        return columns or ()

    def describe(self, select: str) -> tuple[Column, ...]:
        return tuple(Column(*row[:2]) for row in self.rows(f"describe from (\n{select}\n)"))

    def relations(self, database: str | None = None, schema: str | None = None) -> list[Relation]:
        condition = matches("db", database or self.database)
        return self._catalog.listed(
            f"{condition} and {matches('sch', schema)}" if schema else condition
        )

    def schemas(self, database: str | None = None) -> list[str]:
        condition = matches("database_name", database or self.database)
        listed = self.rows(f"select schema_name from duckdb_schemas() where {condition} order by 1")
        return [name for (name,) in listed]

    def create_schema(self, relation: Relation) -> None:
        parts = relation.parts[:-1]
        if relation.schema not in (None, "main") and parts not in self._known_schemas:
            name = ".".join(map(self.quote, parts))
            self._send(f"create schema if not exists {name}", _no_result, tracked=False)
            self._known_schemas.add(parts)

    def create_table(self, relation: Relation, select: str, definition: str = "") -> int:
        if definition:
            self._create(relation, "table", f"({definition})")
            return int(self.value(f"insert into {relation} (\n{select}\n)"))
        counted = self._create(relation, "table", f"as (\n{select}\n)")
        return int(counted[0][0]) if counted else self.count(relation)  # a PIVOT gives no count

    def create_view(self, relation: Relation, select: str) -> None:
        self._create(relation, "view", f"as (\n{select}\n)")

    def drop(self, relation: Relation) -> None:
        kind = _own_kind(relation) or self._entry(relation).kind
        if kind:
            self._send(f"drop {kind} if exists {relation}", _no_result, tracked=False)
            self._changed(relation, None)

    def rename(self, relation: Relation, to: Relation) -> None:
        kind = self._entry(relation).kind or "table"
        self.execute(f"alter {kind} {relation} rename to {self.quote(to.identifier)}")

    def temp_relation(self, identifier: str) -> Relation:
        return Relation("temp", "main", identifier)

    def expose(self, name: str, frame: Any) -> Relation:
        try:
            self._connection.register(name, frame)
        except duckdb.Error as error:
            called = "" if name.startswith(STATE_SCHEMA) else f" {name}"
            raise Error(f"The frame{called} cannot be read: {error}") from None
        self._frames[name] = frame
        relation = Relation(None, None, name, "view")
        self._changed(relation, "view")
        return relation

    def select_file(self, rows: FileRows) -> str:
        return rows.sql

    def transaction(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self._in_transaction else self._transaction(keep=True)

    def looking(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self._in_transaction else self._looking()

    def keep(self, relation: Relation) -> None:
        if self._is_looking:  # the rows that a write returns are held outside any transaction
            copy = f"insert into {relation} from {relation} returning *"  # DELETE would shuffle
            with self._refusals(copy):
                self._kept[relation] = self._connection.sql(copy)

    def expect(self, relations: Sequence[Relation]) -> None:
        # Each name that fails to bind would search the catalog for a near one.
        present = {relation.key for relation in self._catalog.listed("true")}
        for relation in relations:
            if relation.key not in present:
                self._catalog.remember(relation, Entry(None))

    def forget_catalog(self) -> None:
        self._catalog.anything_changed()
        self._may_be_aborted = True

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._catalog.forget()
        self._orphans.clear()
        if self._owns_connection:
            self._connection.close()

    def _send[T](self, _sql: str, _read: Callable[[Connection], T], *, tracked: bool = True) -> T:
        # DuckDB would take a local named like a missing table for a frame: hence the underscores.
        self.worker.check()
        self._define_functions(_sql)
        if not self._in_transaction and _BEGINS.search(_sql):
            self._user_could_begin = True
        if self.interceptor:
            _sql = self.interceptor(_sql)
        try:
            with self._refusals(_sql):
                return _read(self._connection.execute(_sql))
        finally:
            if tracked:
                self._catalog.ran(_sql)
            if not self._in_transaction:
                self._catalog.committed()

    def _define_functions(self, sql: str) -> None:
        """Those written in Python cost an import, so they wait for SQL that calls one."""
        if not self._has_functions and "farm_fingerprint(" in sql.lower():
            functions.register(self._connection)
            self._has_functions = True

    def _table_columns(self, relation: Relation) -> tuple[Column, ...]:
        """Binding the name takes half as long as DESCRIBE."""
        with self._refusals(""):
            return columns_of(self._connection.table(str(relation)))

    @contextlib.contextmanager
    def _refusals(self, sql: str) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            self._may_be_aborted = True
            self.worker.check()
            raise refusal(error, sql) from None

    def _entry(self, relation: Relation) -> Entry:
        if self.worker.is_current:
            return self._catalog.entry(relation)
        try:  # outside a command anyone may change the catalog, so nothing is kept
            self._catalog.forget()
            return self._catalog.entry(relation)
        finally:
            self._catalog.forget()

    def _changed(self, relation: Relation, kind: RelationKind | None) -> None:
        self._catalog.changed(relation, kind)
        if not self._in_transaction:
            self._catalog.committed()

    def _create(self, relation: Relation, kind: RelationKind, body: str) -> list[tuple[Any, ...]]:
        if _is_temp(relation):
            head = f"temp {kind} {self.quote(relation.identifier)}"
        else:
            head, existing = f"{kind} {relation}", _own_kind(relation) or self._entry(relation).kind
            if existing is None:
                self.create_schema(relation)
            elif existing != kind:
                self.drop(relation)
        rows = self._send(f"create or replace {head} {body}", Connection.fetchall, tracked=False)
        self._changed(relation, kind)
        return rows

    @contextlib.contextmanager
    def _looking(self) -> Iterator[None]:
        try:
            with self._transaction(keep=False):
                yield
            for relation, rows in self._kept.items():
                self._connection.register("_nbtools_kept", rows)
                try:
                    self.create_table(relation, "from _nbtools_kept")
                finally:
                    self._connection.unregister("_nbtools_kept")
        finally:
            self._kept.clear()

    @contextlib.contextmanager
    def _transaction(self, *, keep: bool) -> Iterator[None]:
        self._refuse_user_transaction()
        self._in_transaction, self._is_looking = True, not keep
        try:
            self._may_be_aborted = False
            self.execute("begin")
            yield
            if keep:
                # COMMIT of an aborted transaction would roll back in silence; the select fails.
                self.execute("select 1; commit" if self._may_be_aborted else "commit")
                self._in_transaction = False
        finally:
            if self._in_transaction:
                self._roll_back()
            self._is_looking = False
            self._catalog.committed()

    def _roll_back(self) -> None:
        while self._in_transaction:
            try:
                self._connection.execute("rollback")
            except duckdb.InterruptException:
                continue
            except duckdb.Error:
                pass  # a failed commit, or a closed connection, has rolled back already
            self._in_transaction = False
        self._catalog.forget()
        self._known_schemas.clear()
        if not self.worker.stopping:
            for name, frame in self._frames.items():
                self.expose(name, frame)

    def _refuse_user_transaction(self) -> None:
        """Our BEGIN would abort it. The transaction id repeats only inside a transaction."""
        if self._checked_for_user_transaction or not self._user_could_begin:
            return
        try:
            is_open = self.value("select txid_current()") == self.value("select txid_current()")
        except DatabaseError as error:
            if "transaction is aborted" not in error.message:
                raise
            is_open = True
        if is_open:
            raise Error(
                "The connection has a transaction open, and nbtools needs one of its own.",
                hint="Call commit() or rollback() on the connection, then try again.",
            )
        self._checked_for_user_transaction = self.worker.is_current

    @contextlib.contextmanager
    def _command(self) -> Iterator[None]:
        self._catalog.forget()
        try:
            yield
        finally:
            self._checked_for_user_transaction = False
            self._known_schemas.clear()
            self._catalog.forget()
            while self._frames:
                with contextlib.suppress(duckdb.Error):
                    self._connection.unregister(self._frames.popitem()[0])


def _open(database: object) -> Connection:
    if isinstance(database, Connection):
        return database
    if not isinstance(database, str):
        raise Error(f"Expected a file path, a URL or a DuckDB connection, not {database!r}.")
    is_read_only = os.access(database, os.F_OK) and not os.access(database, os.W_OK)
    try:
        return duckdb.connect(database, read_only=is_read_only)
    except duckdb.Error as error:
        raise cannot_open(error, database) from None


def _no_result(result: Connection) -> None:
    result.complete()  # a select runs only as far as it is read


def _is_temp(relation: Relation) -> bool:
    return relation.database == "temp"


def _own_kind(relation: Relation) -> RelationKind | None:
    """Our own relations are taken at their word: looking for a new name reads the whole catalog."""
    return relation.kind if _is_temp(relation) or relation.schema == STATE_SCHEMA else None


def _outlives_rollback(statement: str) -> bool:
    """Whether the statement writes a file, which no transaction takes back."""
    word = sqltext.first_word(statement)
    if word != "copy":
        return word in ("export", "checkpoint")
    depth = 0
    for token in sqltext.tokens(statement):
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0 and token.text.lower() in ("to", "from"):
            return token.text.lower() == "to"
    return False

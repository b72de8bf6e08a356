"""The `Engine` interface, on Spark."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

lazy import pandas as pd

from nbtools.engines import sqltext
from nbtools.engines.base import Engine
from nbtools.engines.changes import Changes
from nbtools.engines.dml import ROW_VERBS, Write
from nbtools.engines.relation import Column, Relation, Rows
from nbtools.engines.spark import edits
from nbtools.engines.spark.capture import PartsWatch, SparkChanges
from nbtools.engines.spark.link import Link, SparkError, columns_of
from nbtools.engines.spark.reading import unquoted, without_escaped_quotes
from nbtools.engines.spark.store import Store
from nbtools.engines.spark.versions import Version
from nbtools.errors import Error

_READING = frozenset(
    {"select", "with", "from", "values", "table", "(", "show", "describe", "desc", "explain"}
)
_HARMLESS = re.compile(
    "|".join([*map(re.escape, _READING), "set|reset|declare|create (or replace )?temp\\w* view"])
)
_ESCAPED = str.maketrans({mark: f"\\u{ord(mark):04x}" for mark in "'\\$"})  # Spark expands ${x}
_CONSTRAINT = re.compile(r"\b(not null|primary key|unique|check|references)\b", re.IGNORECASE)


class Spark(Engine):
    dialect = "spark"
    quote_mark = "`"
    text_type = "string"

    def __init__(self, url: str) -> None:
        super().__init__()
        self._link = Link(url, lambda: self.worker.check())
        where = "select current_catalog(), current_schema()"
        self.database, self.default_schema = self._link.rows(where)[0]
        self.store = Store(self._link, self.database, self.default_schema)
        self._frames: list[Relation] = []
        self._columns: dict[str, tuple[Column, ...]] = {}  # by part, which never changes
        self._is_closed = False

    @property
    def connection(self) -> Any:
        return self._link.session

    @cached_property
    def changes(self) -> Changes:
        return SparkChanges(self)

    def literal(self, value: str | float | None) -> str:
        return (
            f"'{value.translate(_ESCAPED)}'" if isinstance(value, str) else super().literal(value)
        )

    def hashed(self, values: Sequence[str]) -> str:
        # Spark's `hash` has 32 bits, and both of its hashes pass over a NULL.
        marked = (f"{value}, ({value}) is null" for value in values)
        return f"xxhash64({', '.join(marked)})"

    def use_utc(self) -> None:
        self._link.run("set time zone 'UTC'")

    def execute(self, sql: str) -> None:
        for statement in sqltext.statements(without_escaped_quotes(sql)):
            with self._result(statement) as result:
                if result is not None and sqltext.first_word(statement) in _READING:
                    result.write.format("noop").mode("overwrite").save()

    def fetch(self, sql: str, limit: int | None = None) -> Rows:
        with self._result(sql) as result:
            if result is None:
                return Rows((), [])
            rows = (result if limit is None else result.limit(limit)).collect()
            return Rows(columns_of(result), [tuple(row) for row in rows])

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with self._result(sql) as result:
            return [] if result is None else [tuple(row) for row in result.collect()]

    def frame(self, sql: str) -> pd.DataFrame:
        with self._result(sql) as result:
            return pd.DataFrame() if result is None else result.toPandas()

    def arrow(self, sql: str) -> Any:
        with self._result(sql) as result:
            return result.toArrow()

    def sample(self, source: Relation | str, limit: int) -> Rows:
        with self._result(source if isinstance(source, str) else f"select * from {source}") as rows:
            columns = columns_of(rows)
            fields = [f"c{index}" for index in range(len(columns))]
            texts = rows.limit(limit).toDF(*fields).selectExpr(*(f"string({f})" for f in fields))
            return Rows(columns, [tuple(row) for row in texts.collect()])

    def user_statements(self, script: str) -> list[str]:
        return super().user_statements(without_escaped_quotes(script))

    def find(self, relation: Relation) -> Relation | None:
        kind = self._version(relation).kind
        return relation.as_a(kind) if kind else None

    def columns(self, relation: Relation) -> tuple[Column, ...]:
        version = self._version(relation)
        if not version.parts:
            return self.describe(f"select * from {self._full(relation)}") if version.kind else ()
        first = version.parts[0]
        if first not in self._columns:
            self._columns[first] = self._link.columns(self.store.versions.select([first]))
        return self._columns[first]

    def describe(self, select: str) -> tuple[Column, ...]:
        _refuse_unless_query(select)
        with self.store.reading(without_escaped_quotes(select)) as sql:
            return self._link.columns(sql)

    def relations(self, database: str | None = None, schema: str | None = None) -> list[Relation]:
        wanted = [name for name in self.schemas(database) if name == (schema or name).lower()]
        named = [
            self.relation(identifier, name, database)
            for name in wanted
            for _, identifier, is_temporary in self._link.rows(
                f"show tables in {self.quote(database or self.database)}.{self.quote(name)}"
            )
            if not is_temporary and not re.match(r"(part|temp)_\w+_[0-9a-f]{8}$", identifier)
        ]
        return list(filter(None, map(self.find, named)))

    def schemas(self, database: str | None = None) -> list[str]:
        listed = self._link.rows(f"show schemas in {self.quote(database or self.database)}")
        return sorted(name.strip("`") for (name,) in listed)

    def create_schema(self, relation: Relation) -> None:
        if not self.store.is_looking:
            self.store.versions.create_schema(relation)

    def create_table(self, relation: Relation, select: str, definition: str = "") -> int:
        _refuse_unless_query(select)
        if constraint := _CONSTRAINT.search(re.sub("`[^`]*`", "", definition)):
            edits.refuse(f"the constraint {constraint[0]}", relation.label)
        if definition:
            row = f"from_json(cast(null as string), {self.literal(definition)})"
            declared = self.describe(f"select declared.* from (select {row} as declared)")
            casts = (f"cast({self.quote(n)} as {kind}) as {self.quote(n)}" for n, kind in declared)
            select = f"select {', '.join(casts)} from (\n{select}\n)"
        return self.store.replace(self._full(relation), without_escaped_quotes(select))

    def create_view(self, relation: Relation, select: str) -> None:
        self.describe(select)
        self.store.put(self._full(relation), Version("view", view=without_escaped_quotes(select)))

    def drop(self, relation: Relation) -> None:
        if self._version(relation).kind:
            self.store.put(self._full(relation), Version())

    def rename(self, relation: Relation, to: Relation) -> None:
        version = self._version(relation)
        if version.is_foreign:
            self.execute(f"alter table {relation} rename to {to}")
            return
        with self.transaction():
            if version.view:
                self.create_view(to, version.view)
            else:
                self.create_table(to, f"select * from {relation}")
            self.drop(relation)

    def temp_relation(self, identifier: str) -> Relation:
        return Relation(None, None, identifier, quote_mark=self.quote_mark)

    def keep(self, relation: Relation) -> None:
        self.store.fresh_temporary.pop(relation.key, None)

    def expose(self, name: str, frame: Any) -> Relation:
        relation = self.temp_relation(name).as_a("view")
        self._link.expose(str(relation), frame)
        self.store.temporary[relation.key] = relation, Version("view")
        self._frames.append(relation)
        return relation

    def transaction(self) -> contextlib.AbstractContextManager[None]:
        return self.store.transaction()

    def looking(self) -> contextlib.AbstractContextManager[None]:
        return self.store.transaction(keep=False)

    def forget_catalog(self) -> None:
        self.store.forget(keep_versions=True)
        self.store.versions.forget_schemas()

    def interrupt(self) -> None:
        self._link.interrupt()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            temporary = self.store.temporary.values()
            self.store.versions.discard(name for _, version in temporary for name in version.parts)
            self._link.close()

    @contextlib.contextmanager
    def _command(self) -> Iterator[None]:
        self.store.forget()
        try:
            yield
        finally:
            self._columns.clear()
            self.store.unpin(self.store.pinned)  # those of a run that failed
            with contextlib.suppress(SparkError):
                while self._frames:
                    self.drop(self._frames.pop())

    def _full(self, relation: Relation) -> Relation:
        return self.store.relation(relation.parts) if relation.schema else relation

    def _version(self, relation: Relation) -> Version:
        if not (self.worker.is_current or self.store.in_transaction):
            self.store.forget()  # outside a command anyone may change the catalog
        return self.store.version(self._full(relation))

    @contextlib.contextmanager
    def _result(self, statement: str) -> Iterator[Any]:
        """Spark's DataFrame for a statement, or None if there is nothing left for Spark to do."""
        statement = without_escaped_quotes(statement)
        write = Write.of(_overwrite_as_insert(statement))
        opening = " ".join(token.name for token in islice(sqltext.tokens(statement), 5))
        is_harmless = write is None and _HARMLESS.match(opening) is not None
        if (write and self._write(write, statement)) or (self.store.is_looking and not is_harmless):
            yield None
            return
        if not is_harmless:
            self.forget_catalog()
        with self.store.reading(statement) as sql, self._link.sending(sql):
            yield self.connection.sql(sql)

    def _write(self, write: Write, statement: str) -> bool:
        """Carry out a statement if its table is, or is to be, one of ours."""
        relation = self.store.relation(tuple(map(unquoted, write.name)))
        lead_in = edits.lead_in(write)
        version, select = self._version(relation), write.clause("as")
        stores_select = write.verb == "create" and write.words[:1] == ["as"]
        if stores_select and {"temp", "temporary"} & {*lead_in}:
            self.create_table(self.temp_relation(relation.identifier), select)
        elif stores_select and "replace" in lead_in:
            self.create_table(relation, select)
        elif not version.parts:
            return False
        elif write.verb == "drop":
            self.drop(relation)
        elif write.verb in ROW_VERBS:
            edit = edits.edit_of(write, str(relation), self.columns(relation), self.describe)
            if write.sql != statement and edit.adds:  # INSERT OVERWRITE
                self.create_table(relation, edit.preamble + edit.adds(""))
            else:
                self.store.edit(relation, edit)
            if isinstance(watch := self.store.observers.get(relation.key), PartsWatch):
                watch.ran(statement)
        elif "exists" not in lead_in or write.verb == "alter":
            edits.refuse(f"{write.verb} table", relation.label)
        return True


def _refuse_unless_query(select: str) -> None:
    """Spark runs a statement as soon as it is asked to describe it."""
    if sqltext.first_word(select) not in _READING or Write.of(select):
        raise Error(f"Expected a query, but this starts with '{sqltext.first_word(select)}'.")


def _overwrite_as_insert(statement: str) -> str:
    """`Write` knows only INSERT INTO."""
    if "overwrite" in statement.lower():
        for first, second in pairwise(sqltext.tokens(statement)):
            if (first.text.lower(), second.text.lower()) == ("insert", "overwrite"):
                rest = re.sub(r"(?i)\A\s+table\b", "", statement[second.end :])
                return f"{statement[: first.start]}insert into{rest}"
    return statement

"""The rows of a table that is no more than a few pages long, as text.

Editing a small model must feel instant. Planning the SQL that pairs rows takes longer than the
model itself, and the smallest table adds 256 kB to a DuckDB file. So these rows are compared
here and kept in the run's log entry; they return to the database when the diff is opened.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

lazy from nbtools.engines.base import Engine
lazy from nbtools.engines.relation import Column, Relation
lazy from nbtools.results.diff import Texts

MOST_VALUES = 4_000


class Comparison:
    """A table's rows before a run and after it. Each `read_` says whether they were few."""

    def __init__(self, engine: Engine, table: Relation, most_rows: int) -> None:
        self._engine, self._table, self._most_rows = engine, table, most_rows
        self._batch: list[Texts] = []
        self._order: Sequence[str] = ()
        self.old: list[Texts] = []
        self.new: list[Texts] = []

    def fits(self, row_count: int) -> bool:
        return row_count <= self._capacity()

    def read_batch(self, batch: Relation, key: Sequence[str]) -> bool:
        # A load leaves rows in no fixed order, and a run's record must be the same each time.
        names = (name for name, _ in self._engine.columns(self._table))
        self._order = [*dict.fromkeys([*key, *names])]
        rows = read(self._engine, batch, self._capacity())
        self._batch = rows or []
        return rows is not None

    def read_old(self) -> bool:
        rows = read(self._engine, self._table, self._capacity(), self._order)
        self.old = rows or []
        return rows is not None

    def read_new(self) -> bool:
        rows = read(self._engine, self._table, self._capacity() + len(self._batch), self._order)
        self.new = rows or []
        return rows is not None

    @cached_property
    def come(self) -> list[Texts]:
        return _without(self.new, self.old)

    @property
    def gone(self) -> list[Texts]:
        return _without(self.old, self.new)

    @property
    def untouched(self) -> list[Texts]:
        """The rows that the batch neither brought nor wrote again."""
        return _without(_without(self.new, self.come), _without(self._batch, self.come))

    def _capacity(self) -> int:
        """Negative if the rows' text would not give them back."""
        columns = self._engine.columns(self._table)
        if not all(self._engine.changes.survives_as_text(kind) for _, kind in columns):
            return -1
        return min(MOST_VALUES // len(columns), self._most_rows)


def read(
    engine: Engine, table: Relation, most_rows: int, order: Sequence[str] = ()
) -> list[Texts] | None:
    """A table's rows, sorted by the columns in `order`, unless there are more than so many."""
    if most_rows < 0:
        return None
    texts = ", ".join(f"cast({engine.quote(name)} as string)" for name, _ in engine.columns(table))
    select = f"select {texts} from {table} as _nbtools_t"
    if order:
        select += f" order by {', '.join(f'_nbtools_t.{engine.quote(name)}' for name in order)}"
    rows = engine.fetch(select, most_rows + 1).rows  # LIMIT is slower
    return rows if len(rows) <= most_rows else None


def checksum(rows: Sequence[Texts]) -> str:
    return hashlib.sha256("".join(sorted(map(repr, rows))).encode()).hexdigest()[:32]


def _without(rows: Sequence[Texts], others: Sequence[Texts]) -> list[Texts]:
    """The rows that are left when each of the others has cancelled one copy."""
    copies, left = Counter(others), []
    for row in rows:
        if copies.get(row):
            copies[row] -= 1
        else:
            left.append(row)
    return left


def select(engine: Engine, columns: Sequence[Column], rows: Sequence[Texts]) -> str:
    """The rows in their own types again, as a select in brackets."""
    names = [f"text_{index}" for index in range(len(columns))]
    fields = ", ".join(
        f"cast({text} as {kind}) as {engine.quote(name)}"
        for text, (name, kind) in zip(names, columns, strict=True)
    )
    values = ", ".join(
        f"({', '.join(map(engine.literal, row))})" for row in rows or [(None,) * len(columns)]
    ).replace("\0", "' || chr(0) || '")
    return f"(select {fields} from (values {values}) as v({', '.join(names)}) where {bool(rows)})"

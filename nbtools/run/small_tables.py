"""The record of a rebuild that is no more than a few pages long: its rows, as text.

Editing a small model must feel instant. Planning the SQL that pairs rows takes longer than the
model itself, and the smallest table adds 256 kB to a DuckDB file. So these rows are compared
here and kept in the run's log entry; they return to the database when the diff is opened.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence

from nbtools.results.diff import SAMPLE_ROWS, ChangedRow, Texts
lazy from nbtools.engines.base import Engine
lazy from nbtools.engines.relation import Column, Relation

MOST_VALUES = 4_000


def read(
    engine: Engine, table: Relation, most_rows: int, expected: int | None
) -> list[Texts] | None:
    """A table's rows, unless they are too many, or their text would not give them back."""
    columns = engine.columns(table)
    most_rows = min(most_rows, MOST_VALUES // len(columns))
    if (expected or 0) > most_rows:
        return None
    if not all(engine.changes.survives_as_text(kind) for _, kind in columns):
        return None
    texts = ", ".join(f"cast({engine.quote(name)} as string)" for name, _ in columns)
    rows = engine.fetch(f"select {texts} from {table}", most_rows + 1).rows  # LIMIT is slower
    return rows if len(rows) <= most_rows else None


def checksum(rows: Sequence[Texts]) -> str:
    return hashlib.sha256("".join(sorted(map(repr, rows))).encode()).hexdigest()[:32]


def compare(old: Sequence[Texts], new: Sequence[Texts]) -> tuple[list[Texts], list[Texts]]:
    """The rows inserted and the rows deleted."""
    if not old:
        return list(new), []
    before, after = Counter(old), Counter(new)
    return list((after - before).elements()), list((before - after).elements())


def sample(inserted: Sequence[Texts], deleted: Sequence[Texts]) -> tuple[ChangedRow, ...]:
    come = inserted[: max(SAMPLE_ROWS // 2, SAMPLE_ROWS - len(deleted))]
    gone = deleted[: SAMPLE_ROWS - len(come)]
    return (
        *(ChangedRow("inserted", None, row, (False,) * len(row)) for row in come),
        *(ChangedRow("deleted", row, None, (False,) * len(row)) for row in gone),
    )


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

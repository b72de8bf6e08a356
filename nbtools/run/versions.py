"""The record of a small rebuild: both versions of the table, side by side in one table.

Editing a small model must feel instant, and planning the SQL that pairs rows takes longer than
the model itself. So the rows, a page or so, are counted here as text, and that SQL waits until
someone opens the diff.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from nbtools.engines.changes import STEP
from nbtools.engines.identity import family
from nbtools.results.diff import SAMPLE_ROWS, ChangedRow, Texts
from nbtools.run.pairing import Pairing

if TYPE_CHECKING:
    from nbtools.engines.base import Engine
    from nbtools.engines.relation import Column, Relation

MOST_VALUES = 6_000


def suits(columns: Sequence[Column], row_count: int, most_rows: int) -> bool:
    """Whether a table is small, and its values are told apart by their text."""
    is_small = row_count <= most_rows and row_count * len(columns) <= MOST_VALUES
    return is_small and all(family(kind) for _, kind in columns)


def start(engine: Engine, versions: Relation, table: Relation) -> int:
    """Keep a table that has no earlier version."""
    return engine.create_table(versions, f"select *, 1 as {STEP} from {table}")


def complete(
    engine: Engine, versions: Relation, table: Relation, columns: Sequence[Column]
) -> tuple[list[Texts], list[Texts]]:
    """Add the table to a copy of its earlier self; returns the rows of both."""
    engine.changes.append(versions, f"select *, 1 from {table}")
    texts = ", ".join(f"cast({engine.quote(name)} as string)" for name, _ in columns)
    rows = engine.rows(f"select {STEP}, {texts} from {versions}")
    return [row[1:] for row in rows if not row[0]], [row[1:] for row in rows if row[0]]


def compare(
    before: list[Texts], after: list[Texts]
) -> tuple[dict[str, int], tuple[ChangedRow, ...]]:
    """The diff's counts and first rows."""
    old, new = Counter(before), Counter(after)
    come, gone = new - old, old - new
    unmarked = (False,) * len(next(iter(come or gone), ()))
    shown = max(SAMPLE_ROWS // 2, SAMPLE_ROWS - gone.total())
    sample = [ChangedRow("inserted", None, row, unmarked) for row in islice(come.elements(), shown)]
    for row in islice(gone.elements(), SAMPLE_ROWS - len(sample)):
        sample.append(ChangedRow("deleted", row, None, unmarked))
    return {"inserted": come.total(), "updated": 0, "deleted": gone.total()}, tuple(sample)


def version(versions: Relation, *, is_new: bool) -> str:
    return f"(select * from {versions} where {STEP} = {is_new:d})"


def changes(engine: Engine, versions: Relation, columns: Sequence[Column], is_first: bool) -> str:
    """The change table, as a select in brackets."""
    old, new = version(versions, is_new=False), version(versions, is_new=True)
    pairing = Pairing(engine, columns, columns)
    if is_first:  # told that one side is empty, it pairs nothing
        return pairing.store(old, new, "({})".format, rows=(0, 1))[0]
    return f"({pairing.changes(old, new)})"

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
from nbtools.results.diff import SAMPLE_ROWS, ChangedRow
from nbtools.run.pairing import Pairing

if TYPE_CHECKING:
    from nbtools.engines.base import Engine
    from nbtools.engines.relation import Column, Relation

MOST_VALUES = 10_000


def suits(columns: Sequence[Column], row_count: int) -> bool:
    """Whether a table is small, and its values are told apart by their text."""
    return row_count * len(columns) <= MOST_VALUES and all(family(kind) for _, kind in columns)


def complete(
    engine: Engine, versions: Relation, table: Relation, columns: Sequence[Column]
) -> tuple[dict[str, int], tuple[ChangedRow, ...]]:
    """Add the table to a copy of its earlier self; returns the diff's counts and first rows."""
    engine.changes.append(versions, f"select *, 1 from {table}")
    texts = ", ".join(f"cast({engine.quote(name)} as string)" for name, _ in columns)
    rows = engine.rows(f"select {STEP}, {texts} from {versions}")
    old, new = (Counter(row[1:] for row in rows if row[0] == step) for step in (0, 1))
    come, gone, unmarked = new - old, old - new, (False,) * len(columns)
    shown = max(SAMPLE_ROWS // 2, SAMPLE_ROWS - gone.total())
    sample = [ChangedRow("inserted", None, row, unmarked) for row in islice(come.elements(), shown)]
    for row in islice(gone.elements(), SAMPLE_ROWS - len(sample)):
        sample.append(ChangedRow("deleted", row, None, unmarked))
    return {"inserted": come.total(), "updated": 0, "deleted": gone.total()}, tuple(sample)


def version(versions: Relation, *, is_new: bool) -> str:
    return f"(select * from {versions} where {STEP} = {is_new:d})"


def changes(engine: Engine, versions: Relation, columns: Sequence[Column]) -> str:
    """The change table, as a select in brackets."""
    old, new = version(versions, is_new=False), version(versions, is_new=True)
    return f"({Pairing(engine, columns, columns).changes(old, new)})"

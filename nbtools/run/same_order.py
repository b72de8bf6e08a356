"""A short cut to the diff of two large tables that mostly hold the same row at the same place.

A rebuilt table usually does. Identical rows cancel wherever they stand, so those that stand side
by side are cancelled first, at a tenth of the cost, and only the rest are paired.
"""

from collections.abc import Callable

lazy from nbtools.engines.base import Engine
lazy from nbtools.run.pairing import Pairing

FEWEST_ROWS = 10_000
_TRIED_FIRST = 16  # one row in so many, from the start, to see whether it is worth it


def store(
    engine: Engine,
    pairing: Pairing,
    old: str,
    new: str,
    create: Callable[[str], str],
    rows: tuple[int, int] | None = None,
) -> tuple[str, dict[str, int], int]:
    """As `Pairing.store`. `create` must store its select, which may read a temporary table."""
    if engine.dialect != "duckdb":
        return pairing.store(old, new, create, rows)
    rows = rows or engine.rows(f"select count(*), (select count(*) from {new}) from {old}")[0]
    if not _is_worth_it(engine, pairing, old, new, rows):
        return pairing.store(old, new, create, rows)
    rest = engine.temp_table(pairing.unlike_by_position(old, new))
    [left] = engine.rows(f"select count(old_row), count(new_row) from {rest}")
    old, new = (pairing.side_of(side, str(rest)) for side in ("old", "new"))
    changes, counts, unchanged = pairing.store(old, new, create, left)
    engine.drop(rest)
    return changes, counts, unchanged + rows[1] - left[1]


def _is_worth_it(
    engine: Engine, pairing: Pairing, old: str, new: str, rows: tuple[int, int]
) -> bool:
    if min(rows) < max(FEWEST_ROWS, max(rows) // 2):
        return False
    tried = min(rows) // _TRIED_FIRST + 1
    firsts = (f"(from {side} limit {tried})" for side in (old, new))
    unlike = engine.value(f"select count(*) from ({pairing.unlike_by_position(*firsts)})")
    return bool(unlike <= tried // 2)

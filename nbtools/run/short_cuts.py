"""Cheaper ways to the diff of a large table and its rebuild, on DuckDB.

Most rows usually keep their places. Identical rows cancel wherever they stand, so those that stand
side by side are cancelled first, at a tenth of the cost. Or else every row has changed, as with a
column that holds the time of the run, and there is nothing to cancel.
"""

from collections.abc import Callable

lazy from nbtools.engines.base import Engine
lazy from nbtools.run.pairing import Pairing

type Stored = tuple[str, dict[str, int], int]

FEWEST_ROWS = 10_000
_FEWEST_TRIED = 2_048  # rows from the start, which tell at once of another order
_TRIED_FIRST = 16  # and then one row in so many


def store(
    engine: Engine,
    pairing: Pairing,
    old: str,
    new: str,
    create: Callable[[str], str],
    rows: tuple[int, int] | None = None,
) -> Stored:
    """As `Pairing.store`. `create` must store its select, which may read a temporary table."""
    if engine.dialect != "duckdb":
        return pairing.store(old, new, create, rows)
    rows = rows or engine.rows(f"select count(*), (select count(*) from {new}) from {old}")[0]
    if not _mostly_in_place(engine, pairing, old, new, rows):
        return _in_any_order(engine, pairing, old, new, create, rows)
    rest = engine.temp_table(pairing.unlike_by_position(old, new))
    [left] = engine.rows(f"select count(old_row), count(new_row) from {rest}")
    old, new = (pairing.side_of(side, str(rest)) for side in ("old", "new"))
    changes, counts, unchanged = _in_any_order(engine, pairing, old, new, create, left)
    engine.drop(rest)
    return changes, counts, unchanged + rows[1] - left[1]


def _mostly_in_place(
    engine: Engine, pairing: Pairing, old: str, new: str, rows: tuple[int, int]
) -> bool:
    if min(rows) < max(FEWEST_ROWS, max(rows) // 2):
        return False
    for tried in sorted({_FEWEST_TRIED, max(min(rows) // _TRIED_FIRST, _FEWEST_TRIED)}):
        firsts = (f"(from {side} limit {tried})" for side in (old, new))
        unlike = engine.value(f"select count(*) from ({pairing.unlike_by_position(*firsts)})")
        if unlike > tried // 2:
            return False
    return True


def _in_any_order(
    engine: Engine,
    pairing: Pairing,
    old: str,
    new: str,
    create: Callable[[str], str],
    rows: tuple[int, int],
) -> Stored:
    may_pair = pairing.is_keyed or min(rows) < FEWEST_ROWS
    if may_pair or engine.rows(f"{pairing.look_alikes(old, new)} limit 1"):
        return pairing.store(old, new, create, rows)
    both = f"{pairing.unpaired('new', new)} union all {pairing.unpaired('old', old)}"
    return create(both), {"inserted": rows[1], "updated": 0, "deleted": rows[0]}, 0

"""The diff of two large tables that are both stored in the order of a serial id.

Leave out the few ids that one side lacks, and the rows line up. They are then compared by
position, value for value, which is cheaper than matching them in a hash table.
"""

import contextlib
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation
from nbtools.results.diff import count_changes
from nbtools.run.pairing import Pairing

FEWEST_IDS = 250_000  # that are worth a join of their own
_MOST_MISSING = 0.05  # the share of its ids that a table may skip


class _Side(NamedTuple):
    table: Relation
    breaks: Relation  # each `id` of the table that is not one more than the `previous`
    has_gaps: bool


def store(
    engine: Engine, pairing: Pairing, old: Relation, new: Relation, create: Callable[[str], str]
) -> tuple[str, dict[str, int], int] | None:
    """As `Pairing.store`, or None if the tables are not of that kind."""
    index = pairing.sole_key
    if engine.dialect != "duckdb" or index is None:
        return None
    column = pairing.columns[index]
    is_integer = {column.old_type, column.new_type} <= {"INTEGER", "BIGINT"}
    if not is_integer or (new_rows := engine.count(new)) < FEWEST_IDS:
        return None
    key, most_breaks = f"r.{engine.quote(column.name)}", int(new_rows * _MOST_MISSING)
    with (
        _in_order(engine, key, new, most_breaks) as after,
        _in_order(engine, key, old, most_breaks) if after else contextlib.nullcontext() as before,
    ):
        if not (before and after and (ids := _shared_ids(engine, key, old, new))):
            return None
        changes = create(_changes(pairing, key, before, after, _parts(engine, ids)))
    # DuckDB keeps the order of rows through such joins, but does not promise to.
    if engine.rows(f"from {changes} where old_{index} <> new_{index} limit 1"):
        return None
    counts = count_changes(engine, changes)
    return changes, counts, new_rows - counts["inserted"] - counts["updated"]


@contextlib.contextmanager
def _in_order(engine: Engine, key: str, table: Relation, most: int) -> Iterator[_Side | None]:
    """The table as a side, if its ids only ever rise and seldom by more than one."""
    steps = f"select {key}::bigint as id, lag({key}::bigint) over () as previous from {table} as r"
    breaks = engine.temp_table(
        f"from ({steps}) where id is null or id <= previous or previous < try(id - 1)"
        f" limit {most + 1}"
    )
    try:
        [(rises, total)] = engine.rows(
            f"select count(*) filter (id > previous), count(*) from {breaks}"
        )
        yield _Side(table, breaks, total > 0) if rises == total <= most else None
    finally:
        engine.drop(breaks)


def _shared_ids(engine: Engine, key: str, *tables: Relation) -> range | None:
    """The range of ids that all the tables cover, if it is long and each nearly fills it."""

    def of_each(measures: str, condition: str = "true") -> Iterator[tuple[int, ...]]:
        selects = (f"select {measures} from {table} as r where {condition}" for table in tables)
        return zip(*engine.rows(" union all ".join(selects)), strict=True)

    lows, highs = of_each(f"coalesce(min({key}), 0), coalesce(max({key}), 0)")
    ids, length = range(max(lows), min(highs) + 1), min(highs) + 1 - max(lows)
    if length < FEWEST_IDS:
        return None
    [counts] = of_each("count(*)", _within(key, ids))
    return ids if min(counts) >= length * (1 - _MOST_MISSING) else None


def _parts(engine: Engine, ids: range) -> list[range]:
    """A positional join runs on one thread, so each thread is given some ids to join."""
    count = min(engine.value("select current_setting('threads')"), len(ids) // FEWEST_IDS)
    edges = [ids.start + len(ids) * number // count for number in range(count + 1)]
    return [range(start, stop) for start, stop in pairwise(edges)]


def _changes(pairing: Pairing, key: str, old: _Side, new: _Side, parts: list[range]) -> str:
    def matched(side: _Side, other: _Side, ids: range) -> str:
        condition = f"{_within(key, ids)} and not ({_is_missing(key, other, ids)})"
        return f"(from {side.table} as r where {condition})"

    def unmatched(side: _Side, other: _Side) -> str:
        ids = range(parts[0].start, parts[-1].stop)
        conditions = f"{key} < {ids[0]}", f"{key} > {ids[-1]}", _is_missing(key, other, ids)
        return f"({' union all '.join(f'from {side.table} as r where {c}' for c in conditions)})"

    joins = {
        f"part_{n}": pairing.changes_by_position(matched(old, new, ids), matched(new, old, ids))
        for n, ids in enumerate(parts)
    }
    # As plain branches of the union, the joins would run one after another.
    ctes = ", ".join(f"{name} as materialized ({select})" for name, select in joins.items())
    selects = [
        *(f"from {name}" for name in joins),
        pairing.unpaired("old", unmatched(old, new)),
        pairing.unpaired("new", unmatched(new, old)),
    ]
    return f"with {ctes} {' union all '.join(selects)}"


def _is_missing(key: str, side: _Side, ids: range) -> str:
    """Whether the key is among those of the ids that the side skips."""
    if not side.has_gaps:
        return "false"  # which spares a scan of the other table
    skipped = f"generate_series(greatest(previous + 1, {ids[0]}), least(id - 1, {ids[-1]}))"
    return f"{key} in (select unnest({skipped}) from {side.breaks})"


def _within(key: str, ids: range) -> str:
    return f"{key} between {ids[0]} and {ids[-1]}"

"""A small profile of each column of a relation, in three queries."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from nbtools.engines.base import Engine
from nbtools.engines.identity import family
from nbtools.engines.relation import Column, Relation
from nbtools.results.preview import Bar, ColumnProfile

MOST_VALUES_COUNTED_EXACTLY = 5_000_000
_RANGES = 12
_COMMONEST = 8


def profile(engine: Engine, relation: Relation, total: int) -> tuple[ColumnProfile, ...]:
    """The profiles of a relation that has `total` rows."""
    columns = engine.columns(relation)
    is_estimate = total * len(columns) > MOST_VALUES_COUNTED_EXACTLY
    measures = [_measures(engine, column) for column in columns]
    [row] = engine.rows(f"select {', '.join(map(', '.join, measures))} from {relation}")
    values, distincts = iter(row), _count_distinct(engine, relation, columns, is_estimate)
    profiles, starts, counts = [], [], []
    for index, (column, asked) in enumerate(zip(columns, measures, strict=True)):
        present, *bounds = (next(values) for _ in asked)
        distinct = min(distincts[index], present)
        found = ColumnProfile(*column, total - present, distinct, is_estimate)
        starts.append(_range_starts(*bounds[:2]) if bounds else [])
        if starts[-1]:
            found = replace(found, extent=(bounds[2], bounds[3]))
            counts.append(_count_ranges(engine, relation, column, index, starts[-1]))
        elif distinct < (present / 2 if is_estimate else present):
            counts.append(_count_commonest(engine, relation, column, index))
        profiles.append(found)
    bars: dict[int, list[Bar]] = defaultdict(list)
    for index, label, rows in engine.rows(" union all ".join(counts)) if counts else ():
        bars[index].append(Bar(label, rows))
    return tuple(
        replace(found, bars=_arrange(bars[index], starts[index]))
        for index, found in enumerate(profiles)
    )


def _measures(engine: Engine, column: Column) -> list[str]:
    ranked = _ranked(engine, column)
    bounds = [f"min({ranked})", f"max({ranked})"] if ranked else []
    texts = (f"cast({end} as string)" for end in bounds)
    return [f"count({engine.quote(column.name)})", *bounds, *texts]


def _count_distinct(
    engine: Engine, relation: Relation, columns: Sequence[Column], is_estimate: bool
) -> dict[int, int]:
    """A select for each column: on a wide table, that is ten times quicker than one for all."""
    selects = []
    for index, column in enumerate(columns):
        name = engine.quote(column.name)
        value = name if _ranked(engine, column) else f"cast({name} as string)"
        count = f"approx_count_distinct({value})" if is_estimate else f"count(distinct {value})"
        selects.append(f"select {index}, {count} from {relation}")
    return dict(engine.rows(" union all ".join(selects)))


def _ranked(engine: Engine, column: Column) -> str:
    """The column's place on an axis, if it has one. Infinities and NaN have none."""
    name, kind = engine.quote(column.name), family(column.type)
    if kind == "float":
        return f"case when abs({name}) < cast('inf' as double) then {name} end"
    if kind == "moment" and engine.dialect == "duckdb":
        return f"case when isfinite({name}) then {name} end"
    return name if kind in ("integer", "decimal", "moment") else ""


def _range_starts(least: Any, greatest: Any) -> list[Any]:
    """Where each of some equal ranges starts; whole numbers and days are never split."""
    if least is None or isinstance(least, str) or isinstance(greatest, str):
        return []  # no values, or dates that Python cannot hold
    if least == greatest:
        return [least]
    if isinstance(least, datetime):
        return [least + (greatest - least) / _RANGES * step for step in range(_RANGES)]
    if isinstance(least, date):
        return [least + timedelta(days) for days in _range_starts(0, (greatest - least).days)]
    if isinstance(least, int):
        return list(range(least, greatest + 1, math.ceil((greatest - least + 1) / _RANGES)))
    share = float(greatest) / _RANGES - float(least) / _RANGES
    return [float(least) + share * step for step in range(_RANGES)]


def _count_ranges(
    engine: Engine, relation: Relation, column: Column, index: int, starts: Sequence[Any]
) -> str:
    kind = "double" if isinstance(starts[0], float) else column.type
    tests = "".join(
        f"when v < cast({engine.literal(str(end))} as {kind}) then {step} "
        for step, end in enumerate(starts[1:])
    )
    values = f"(select {_ranked(engine, column)} as v from {relation}) as source"
    steps = (
        f"select case {tests}when v is not null then {len(starts) - 1} end as step from {values}"
    )
    return (
        f"(select {index}, cast(step as string), count(*) from ({steps}) as steps "
        "where step is not null group by step)"
    )


def _count_commonest(engine: Engine, relation: Relation, column: Column, index: int) -> str:
    values = f"(select cast({engine.quote(column.name)} as string) as v from {relation}) as source"
    return (
        f"(select {index}, v, count(*) from {values} "
        f"where v is not null group by v order by count(*) desc, v limit {_COMMONEST})"
    )


def _arrange(bars: list[Bar], starts: Sequence[Any]) -> tuple[Bar, ...]:
    if not starts:
        return tuple(sorted(bars, key=lambda bar: (-bar.rows, bar.label)))
    rows = {int(step): count for step, count in bars}
    return tuple(
        Bar(f"{start:.6g}" if isinstance(start, float) else str(start), rows.get(step, 0))
        for step, start in enumerate(starts)
    )

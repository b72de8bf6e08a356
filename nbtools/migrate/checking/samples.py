"""Generated inputs: small tables whose keys meet, rich in NULLs, duplicates and boundary values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from random import Random

import duckdb
from duckdb.sqltypes import DuckDBPyType

from nbtools.engines.base import Engine
from nbtools.migrate.reading.clues import Clues
from nbtools.migrate.rewriting.variables import Parameter
from nbtools.migrate.tables import Column, Input

NOW = datetime(2024, 3, 1, 12)  # generated dates lie around it, and it is what now() gives

type Row = tuple[str | None, ...]
Rows = Sequence[Row] | str  # values as text, or a select


@dataclass(frozen=True)
class Sample:
    """The rows of each input, for each of some runs."""

    label: str
    runs: Sequence[Mapping[Input, Rows]]
    vars: Mapping[str, str | None]
    now: datetime = NOW
    is_extreme: bool = False
    is_generated: bool = False


@dataclass(frozen=True)
class Recipe:
    label: str
    size: int
    nulls: float = 0
    repeats_keys: bool = False
    repeats_rows: bool = False
    has_edges: bool = False  # zero, negative, empty text, a leap day
    has_limits: bool = False  # the least and the greatest of each type
    empties: float = 0
    never_null: frozenset[str] = frozenset()  # columns, by name

    @property
    def seats(self) -> int:
        """How many different keys its rows are drawn from."""
        return max(self.size // 2, 2) if self.repeats_keys else self.size + self.size // 3 + 1


RECIPES = (
    Recipe("plain rows", 6),
    Recipe("NULLs", 8, nulls=0.3),
    Recipe("duplicate keys", 6, nulls=0.1, repeats_keys=True),
    Recipe("duplicate rows", 5, nulls=0.15, repeats_rows=True),
    Recipe("boundary values", 8, nulls=0.1, has_edges=True),
    Recipe("more rows, with NULLs", 60, nulls=0.2),
    Recipe("more rows, with duplicate keys", 24, nulls=0.2, repeats_keys=True),
    Recipe("the limits of each type", 10, has_limits=True),
)
_BITS = {"tinyint": 7, "smallint": 15, "integer": 31, "bigint": 63, "hugeint": 127}
_TEXT_EDGES = ["", " ", "A", " a ", "it's", "é∑", "NULL", "0", "%"]
_DATE_EDGES = ["1900-01-01", "1970-01-01", "2024-02-29 23:59:59.999999", "2023-12-31"]


class Generator:
    def __init__(self, engine: Engine, clues: Clues, seed: int = 0) -> None:
        self.engine, self.clues, self.random = engine, clues, Random(seed)
        self._valid: dict[tuple[str, ...], list[str]] = {}

    def sample(
        self, recipe: Recipe, inputs: Sequence[Input], parameters: Sequence[Parameter], runs: int
    ) -> Sample:
        # Duplicates on both sides of a join mostly make the script pick at random, so vary where.
        def for_table() -> Recipe:
            is_spared = len(inputs) > 1 and self.random.random() < 0.4
            return replace(recipe, repeats_keys=False) if is_spared else recipe

        recipes = {each: for_table() for each in inputs}
        tables = [{each: self._rows(each, recipes[each]) for each in inputs} for _ in range(runs)]
        values = self.vars(parameters, varies=recipe is not RECIPES[0])
        return Sample(recipe.label, tables, values, is_extreme=recipe.has_limits, is_generated=True)

    def vars(self, parameters: Sequence[Parameter], *, varies: bool) -> dict[str, str | None]:
        values = {}
        for each in parameters:
            pool = self._pool(Column(each.name, each.type), 6, RECIPES[0])
            is_drawn = pool and (each.is_required or (varies and self.random.random() < 0.3))
            values[each.name] = self.random.choice(pool) if is_drawn else each.default
        return values

    def _rows(self, table: Input, recipe: Recipe) -> list[Row]:
        size = 0 if self.random.random() < recipe.empties else recipe.size
        stored, keys = table.shape.stored, table.shape.keys
        declared = {name for key in keys for name in key}
        draw = self.random.choices if recipe.repeats_keys else self.random.sample
        seats = draw(range(recipe.seats), k=size)
        columns = [
            self._values(
                c, seats, recipe, is_key=c.name in declared or c.name.lower() in self.clues.keys
            )
            for c in stored
        ]
        rows: list[Row] = list(zip(*columns, strict=True))
        if recipe.repeats_rows:
            rows += self.random.choices(rows, k=len(rows) // 2)
        for key in keys:
            at = [index for index, column in enumerate(stored) if column.name in key]
            by_key = {
                number if None in (found := tuple(row[i] for i in at)) else found: row
                for number, row in enumerate(rows)
            }
            rows = list(by_key.values())
        return rows

    def _values(
        self, column: Column, seats: list[int], recipe: Recipe, *, is_key: bool
    ) -> list[str | None]:
        """Most rows take a key's value by their seat, so that keys of several columns meet too."""
        pick = self.random
        pool = self._pool(column, recipe.seats if is_key else max(recipe.size // 2, 4), recipe)
        if not pool:
            return [None] * len(seats)
        if is_key and len(pool) >= recipe.seats:
            seated = [pool[seat] for seat in seats]
            spare = [value for value in pool if recipe.repeats_keys or value not in seated]
            pick.shuffle(spare)
            values = [spare.pop() if spare and pick.random() < 0.12 else each for each in seated]
        else:
            named = self._named(column)
            values = [pick.choice(named if named and pick.random() < 0.5 else pool) for _ in seats]
        nulls = max(recipe.nulls, 0.4 * (column.name.lower() in self.clues.tested_for_null))
        if column.is_required or column.counter or column.name.lower() in recipe.never_null:
            nulls = 0
        return [None if pick.random() < nulls else value for value in values]

    def _pool(self, column: Column, count: int, recipe: Recipe) -> list[str]:
        if dates := self._printed_dates(column, count):
            return dates
        type_ = self._read_as(column)
        kind = duckdb.sqltype(type_)
        texts = [*_edges(kind)] if recipe.has_edges else []
        texts += _limits(kind) if recipe.has_limits and not column.counter else []
        texts += [_ordinary(kind, number) for number in range(1, count + 1)]
        return [*dict.fromkeys([*self._of_type(texts, type_), *self._named(column)[:count]])]

    def _printed_dates(self, column: Column, count: int) -> list[str]:
        """Values for a column that the script reads by a pattern, which any others would fail."""
        if column.type.startswith(("DATE", "TIME")):
            return []
        days = [NOW - timedelta(days=number**2) for number in range(count)]
        # Namesakes may differ: 20240301 suits a number, which leaves 2024-03-01 for a text.
        patterns = sorted(self.clues.date_patterns[column.name.lower()], key=len, reverse=True)
        printed = ([day.strftime(pattern) for day in days] for pattern in patterns)
        return next(filter(None, (self._of_type(texts, column.type) for texts in printed)), [])

    def _read_as(self, column: Column) -> str:
        wanted = self.clues.read_as.get(column.name.lower(), column.type)
        return wanted if column.type == "VARCHAR" else column.type

    def _named(self, column: Column) -> list[str]:
        literals = dict.fromkeys(self.clues.literals.get(column.name.lower(), ()))
        return self._of_type([*literals], self._read_as(column))

    def _of_type(self, texts: list[str], type_: str) -> list[str]:
        """Those of the texts that are values of the type, as the database prints them."""
        key = (type_, *texts)
        if texts and key not in self._valid:
            casts = ", ".join(
                f"try_cast({self.engine.literal(t)} as {type_})::varchar" for t in texts
            )
            printed = self.engine.value(f"select [{casts}]")
            self._valid[key] = [text for text in dict.fromkeys(printed) if text is not None]
        return self._valid.get(key, [])


def _ordinary(kind: DuckDBPyType, number: int) -> str:
    name = kind.id
    if name in ("list", "array"):
        return (
            f"[{', '.join(_ordinary(kind.children[0][1], number + i) for i in range(number % 3))}]"  # type: ignore[arg-type]
        )
    if name == "struct":
        fields = (f"{field!r}: {_ordinary(child, number)}" for field, child in kind.children)  # type: ignore[arg-type]
        return f"{{{', '.join(fields)}}}"
    if name == "enum":
        members = list(kind.children[0][1])  # type: ignore[arg-type]
        return str(members[number % len(members)])
    if name.startswith(("date", "timestamp")):
        days = (number // 2) ** 2 * (-1) ** number
        return str(NOW + timedelta(days=days, hours=number % 3 * 5))
    if str(kind) == "JSON":
        return f'{{"a": {number}}}'
    fraction = f"{number + number % 4 / 4}"  # quarters add up exactly in any order
    return {
        "varchar": chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26),
        "boolean": str(number % 2 == 1),
        "time": f"{number % 24}:00:00",
        "interval": f"{number} days",
        "uuid": f"{number:032}",
        "map": "{}",
        **dict.fromkeys(("decimal", "double", "float"), fraction),
    }.get(name, str(number))


def _edges(kind: DuckDBPyType) -> list[str]:
    if kind.id == "varchar":
        return _TEXT_EDGES
    if kind.id.startswith(("date", "timestamp")):
        return _DATE_EDGES
    return ["0", "-1", "0.125"] if kind.id in (*_BITS, "decimal", "double", "float") else []


def _limits(kind: DuckDBPyType) -> list[str]:
    if bits := _BITS.get(kind.id):
        return [str(2**bits - 1), str(-(2**bits))]
    if digits := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", str(kind)):
        width, scale = map(int, digits.groups())
        return [f"1e-{scale}", f"{'9' * (width - scale)}.{'9' * scale}"]
    return ["0001-01-01", "9999-12-31"] if kind.id.startswith(("date", "timestamp")) else []


def smaller(sample: Sample) -> Iterator[Sample]:
    """The sample less a run, less half a table, less a row: the biggest cuts first."""
    runs = [dict(run) for run in sample.runs]
    if len(runs) > 1:
        yield replace(sample, runs=runs[:-1])
    cuts = [
        (width, index, table, start)
        for index, run in enumerate(runs)
        for table, rows in run.items()
        if not isinstance(rows, str)
        for width in {len(rows), len(rows) // 2, len(rows) // 4, 1} - {0}
        for start in range(0, len(rows), width)
    ]
    for width, index, table, start in sorted(cuts, key=lambda cut: -cut[0]):
        rows = runs[index][table]
        assert not isinstance(rows, str)
        run = {**runs[index], table: [*rows[:start], *rows[start + width :]]}
        yield replace(sample, runs=[*runs[:index], run, *runs[index + 1 :]])

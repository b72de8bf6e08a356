"""A query's result, with the part of agate's interface that macros use."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import chain, count
from typing import Any

from nbtools.engines.relation import Rows

type Names = str | Sequence[str]
_AGATE_TYPES = {
    "int": "Integer",
    "Decimal": "Number",
    "bool": "Boolean",
    "date": "Date",
    "datetime": "DateTime",
}


class Keyed(Sequence[Any]):
    """Values that can be reached by position or by name: a row, or a table's columns."""

    def __init__(self, values: Iterable[Any], keys: tuple[str, ...] | None = None) -> None:
        self._values, self._keys = tuple(values), keys

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self._values[key]
        if key not in (self._keys or ()):
            raise KeyError(key)
        return self._values[(self._keys or ()).index(key)]

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._values == tuple(other)

    def __repr__(self) -> str:
        return f"<agate.{type(self).__name__}: {self._values}>"

    def values(self) -> tuple[Any, ...]:
        return self._values

    def keys(self) -> tuple[str, ...] | None:
        return self._keys

    def items(self) -> tuple[tuple[str, Any], ...]:
        return tuple(zip(self._keys or (), self._values, strict=True))

    def get(self, key: Any, default: Any = None) -> Any:
        try:
            return self[key]
        except LookupError:
            return default

    def dict(self) -> Any:
        return dict(self.items())


class Row(Keyed):
    pass


class Column(Keyed):
    def __init__(self, name: str, values: Iterable[Any]) -> None:
        super().__init__(values)
        self.name = name

    @property
    def data_type(self) -> str:
        """The name of agate's type, judged from the values."""
        first = next(iter(self.values_without_nulls()), 0)
        return _AGATE_TYPES.get(type(first).__name__, "Text")

    def values_distinct(self) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(self._values))

    def values_sorted(self) -> list[Any]:
        return sorted(self._values, key=_nulls_last)

    def values_without_nulls_sorted(self) -> list[Any]:
        return sorted(self.values_without_nulls())

    def values_without_nulls(self) -> tuple[Any, ...]:
        return tuple(value for value in self._values if value is not None)


class Table(Sequence[Row]):
    def __init__(
        self, names: Iterable[str], rows: Iterable[Iterable[Any]], say: Callable[[str], Any]
    ) -> None:
        self.column_names = _distinct(names)
        self.rows = Keyed(Row(row, self.column_names) for row in rows)
        self._say = say

    @classmethod
    def of(cls, result: Rows, say: Callable[[str], Any]) -> Table:
        names = (column.name for column in result.columns)
        return cls(names, (map(_as_in_dbt, row) for row in result.rows), say)

    @cached_property
    def columns(self) -> Keyed:
        names = self.column_names
        return Keyed((Column(n, (row[i] for row in self)) for i, n in enumerate(names)), names)

    @property
    def column_types(self) -> tuple[str, ...]:
        return tuple(column.data_type for column in self.columns)

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def limit(self, *bounds: int | None) -> Table:
        return Table(self.column_names, self.rows[slice(*bounds)], self._say)

    def select(self, key: Names) -> Table:
        names = _listed(key)
        return Table(names, ([row[name] for name in names] for row in self), self._say)

    def exclude(self, key: Names) -> Table:
        return self.select([name for name in self.column_names if name not in _listed(key)])

    def order_by(self, key: Names, reverse: bool = False) -> Table:
        names = _listed(key)
        rows = sorted(self, key=lambda row: [_nulls_last(row[n]) for n in names], reverse=reverse)
        return Table(self.column_names, rows, self._say)

    def distinct(self, key: Names | None = None) -> Table:
        firsts: dict[tuple[Any, ...], Row] = {}
        for row in self:
            firsts.setdefault(tuple(row[name] for name in _listed(key or self.column_names)), row)
        return Table(self.column_names, firsts.values(), self._say)

    def group_by(self, key: str) -> Keyed:
        groups: dict[Any, list[Row]] = {}
        for row in self:
            groups.setdefault(row[key], []).append(row)
        tables = (Table(self.column_names, rows, self._say) for rows in groups.values())
        return Keyed(tables, tuple(groups))

    def rename(self, column_names: Any) -> Table:
        if isinstance(column_names, dict):
            column_names = [column_names.get(name, name) for name in self.column_names]
        return Table(column_names, self.rows, self._say)

    def print_table(self, max_rows: int | None = 20, **_: Any) -> str:
        shown = [self.column_names, *self.rows[:max_rows]]
        lines = [["" if value is None else str(value) for value in row] for row in shown]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        padded = (map(str.ljust, line, widths, strict=True) for line in lines)
        self._say("\n".join(f"| {' | '.join(cells)} |" for cells in padded))
        return ""

    def print_csv(self, **dialect: Any) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n", **dialect).writerows([self.column_names, *self])
        self._say(text.getvalue().removesuffix("\n"))
        return ""

    def print_json(self, indent: int | None = None) -> str:
        self._say(json.dumps([row.dict() for row in self], default=_as_json, indent=indent))
        return ""


def _listed(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _nulls_last(value: Any) -> tuple[bool, Any]:
    return value is None, value


def _as_in_dbt(value: Any) -> Any:
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, (list, tuple, dict)):
        return json.dumps(value, default=_as_json)
    return value if isinstance(value, str | int | Decimal | date | None) else str(value)


def _as_json(value: Any) -> float | str:
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    distinct: dict[str, None] = {}
    for name in names:
        numbered = (f"{name}_{number}" for number in count(2))
        distinct[next(one for one in chain([name], numbered) if one not in distinct)] = None
    return tuple(distinct)

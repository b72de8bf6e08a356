"""A look at some rows: the first few, a way to page through the rest, and each column's profile."""

from dataclasses import dataclass
from typing import NamedTuple

from nbtools.results.base import Result, Table
from nbtools.results.paging import Rows


class Bar(NamedTuple):
    label: str  # a value, or the least value of a range
    rows: int


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    name: str
    type: str
    nulls: int
    distinct: int
    is_estimate: bool = False  # of `distinct`
    extent: tuple[str, str] | None = None  # the least and greatest, of numbers and times
    bars: tuple[Bar, ...] = ()  # equal ranges over the extent, or else the commonest values


@dataclass(frozen=True, repr=False)
class Preview(Result):
    title: str
    note: str  # where the rows came from
    first: Table
    rows: Rows
    profiles: tuple[ColumnProfile, ...]


@dataclass(frozen=True, repr=False)
class Tables(Result):
    """The first rows of each of some nodes."""

    tables: tuple[Table, ...]

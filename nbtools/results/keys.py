"""What a surrogate key makes of some rows: each step, its duplicates and its collisions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

lazy import pandas as pd

from nbtools.errors import Error
from nbtools.results.base import Heading, Result, Table
from nbtools.results.paging import PageRequest, Rows
from nbtools.results.trace import Dispatch

type ReadFrame = Callable[[], pd.DataFrame]

NULLS_AS_EMPTY = "surrogate_key_treat_nulls_as_empty_strings"

type Values = Sequence[str | None]


class Step(NamedTuple):
    """One field on its way into the hash."""

    field: str
    type: str
    text: str | None  # after the cast
    piece: str | None  # after NULL is replaced


class Steps(NamedTuple):
    fields: tuple[Step, ...]
    joined: str | None  # None if the project's own macro does not say what it hashes
    key: str | None


class Counts(NamedTuple):
    rows: int
    keys: int
    duplicates: int  # rows that repeat the inputs of another
    collisions: int  # keys that different inputs share


class Fragile(NamedTuple):
    """A field whose text, and so whose hash, can change while its value does not."""

    field: str
    type: str
    reason: str


class UniqueSets(NamedTuple):
    """The smallest sets of columns that tell all rows apart."""

    sets: tuple[tuple[str, ...], ...]
    has_identical_rows: bool = False  # if there are no sets and this is false, the search gave up


class Explorer(Protocol):
    """The rows under a key, which other keys can be tried on."""

    @property
    def columns(self) -> tuple[Heading, ...]: ...
    @property
    def unique_sets(self) -> UniqueSets: ...
    def examine(self, fields: Sequence[str], nulls_as_empty: bool | None = None) -> Key: ...


@dataclass(frozen=True, eq=False)
class Key:
    """One key over all its rows. The tables of rows all start with the key's fields."""

    name: str
    fields: tuple[Heading, ...]
    nulls_as_empty: bool
    call: str  # as it is written in a model
    safe_call: str  # the same key with no collision or fragile field; empty if it has neither
    counts: Counts
    causes: Mapping[str, int]  # how many keys collide for each reason
    fragile: tuple[Fragile, ...]
    dispatches: tuple[Dispatch, ...]
    collision_sample: Table = field(repr=False)
    duplicate_sample: Table = field(repr=False)
    explorer: Explorer = field(repr=False)
    rows: Rows = field(repr=False)
    duplicate_rows: Rows = field(repr=False)
    colliding_rows: Rows = field(repr=False)
    steps: Callable[[Values], Steps] = field(repr=False)  # for any values, given as text
    read_collisions: ReadFrame = field(repr=False)
    read_duplicates: ReadFrame = field(repr=False)

    @property
    def is_unique(self) -> bool:
        return self.counts.keys == self.counts.rows

    def row(self, number: int) -> Steps:
        """The steps of one row, counted from 1."""
        if not (isinstance(number, int) and 1 <= number <= self.counts.rows):
            raise Error(f"There is no row {number!r}: {self.name} has {self.counts.rows:,}.")
        [row] = self.rows.page(PageRequest(offset=number - 1, limit=1)).rows
        return self.steps(row[: len(self.fields)])


@dataclass(frozen=True, eq=False, repr=False)
class Keys(Result):
    """A model's surrogate keys, or one key tried on a table."""

    subject: str
    keys: tuple[Key, ...]
    suggestions: UniqueSets | None = None  # when nobody had chosen the fields
    unreadable: tuple[str, ...] = ()  # why each of the model's other keys could not be examined
    row: int | None = None  # the row to explain, if the user chose one

    @property
    def collisions(self) -> pd.DataFrame:
        """The rows whose different inputs share a key: the fields, `key` and `cause`."""
        return self._stacked([key.read_collisions() for key in self.keys])

    @property
    def duplicates(self) -> pd.DataFrame:
        """The inputs that several rows have: the fields, `key` and how many `rows`."""
        return self._stacked([key.read_duplicates() for key in self.keys])

    def _stacked(self, frames: list[pd.DataFrame]) -> pd.DataFrame:
        if len(frames) == 1:
            return frames[0]
        # As objects, so that a field which another key lacks does not turn whole numbers to floats.
        named = [
            frame.astype(object).assign(key_name=key.name)
            for key, frame in zip(self.keys, frames, strict=True)
        ]
        return pd.concat([frame for frame in named if len(frame)] or named, ignore_index=True)

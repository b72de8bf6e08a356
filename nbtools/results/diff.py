"""The rows that differ between two states of a table, read from the database when asked for.

A *change table* holds them. Its columns are `kind`, `changed` (for an update, one digit a column:
1 where the value differs), and `old_I` and `new_I` for the I-th column of the diff.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

lazy import pandas as pd

from nbtools.errors import Error, did_you_mean
from nbtools.results.base import Result
from nbtools.results.paging import holds, order_by

KINDS = ("inserted", "updated", "deleted")
SAMPLE_ROWS = 6
_MOST_ROWS_READ_WHOLE = 100  # one query then serves the sample and the changes per column
# Longer diffs are paged in the order they are stored in, until a sort is asked for.
_MOST_ROWS_SORTED_UNASKED = 100_000

type Texts = tuple[str | None, ...]


class Reader(Protocol):
    """As much of an engine as it takes to read a change table."""

    def work[T](self, job: Callable[[], T], /) -> T: ...
    def rows(self, sql: str, /) -> Sequence[tuple[Any, ...]]: ...
    def frame(self, sql: str, /) -> pd.DataFrame: ...
    def literal(self, text: str, /) -> str: ...


@dataclass(frozen=True, slots=True)
class DiffColumn:
    """A column of either side; it has no type on the side that lacks it."""

    name: str
    old_type: str | None
    new_type: str | None

    @property
    def added(self) -> bool:
        return self.old_type is None

    @property
    def removed(self) -> bool:
        return self.new_type is None

    @property
    def retyped(self) -> bool:
        return not self.added and not self.removed and self.old_type != self.new_type


@dataclass(frozen=True, slots=True)
class ChangedRow:
    """One row of a diff as text, with a value for each of the diff's columns."""

    kind: str
    old: Texts | None
    new: Texts | None
    changed: tuple[bool, ...]

    @property
    def values(self) -> Texts:
        return self.new or self.old or ()


@dataclass(frozen=True, slots=True)
class DiffPage:
    rows: tuple[ChangedRow, ...]
    total: int  # of the rows that pass the filters, on all pages


def count_changes(reader: Reader, relation: str) -> dict[str, int]:
    """How many rows of each kind a change table holds."""
    found = dict(reader.rows(f"select kind, count(*) from {relation} as c group by kind"))
    return {kind: found.get(kind, 0) for kind in KINDS}


def sample_shares(counts: Mapping[str, int]) -> dict[str, int]:
    """How many rows of each kind a sample has: as even a share as there are rows for."""
    shares = dict.fromkeys(KINDS, 0)
    for _ in range(min(SAMPLE_ROWS, sum(counts.values()))):
        shares[min((k for k in KINDS if shares[k] < counts[k]), key=shares.__getitem__)] += 1
    return shares


@dataclass(frozen=True, eq=False, repr=False)
class Diff(Result):
    """What would turn the old rows into the new ones."""

    reader: Reader
    relation: str  # a change table, or a select in brackets that gives one
    columns: tuple[DiffColumn, ...]
    key: tuple[str, ...]
    counts: Mapping[str, int]
    unchanged: int = 0
    title: str = ""
    statements: tuple[str, ...] = ()
    model: str = ""
    run: int | None = None
    key_expressions: tuple[str, ...] = ()  # the parts of the key that are not columns
    holder: object = None  # whatever must live for the change table to be kept
    _totals: dict[str, int] = field(default_factory=dict, init=False)

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def column_changes(self) -> tuple[DiffColumn, ...]:
        return tuple(column for column in self.columns if column.old_type != column.new_type)

    @property
    def inserted(self) -> pd.DataFrame:
        return self._frame("inserted", self.fields("new"))

    @property
    def deleted(self) -> pd.DataFrame:
        return self._frame("deleted", self.fields("old"))

    @property
    def updated(self) -> pd.DataFrame:
        """The rows as they are now, then the value before, as COLUMN_old, of all but the key."""
        fields = self.fields("new")
        for stored, name in self.fields("old").items():
            if name not in self.key:
                label = f"{name}_old"
                while label in fields.values():
                    label += "_"
                fields[stored] = label
        return self._frame("updated", fields)

    @cached_property
    def changes_per_column(self) -> dict[str, int]:
        """For each column that any update changed, in how many rows."""
        if not self.counts["updated"]:
            return {}
        indexes = range(len(self.columns))
        if self.total <= _MOST_ROWS_READ_WHOLE:
            counts = tuple(sum(row.changed[index] for row in self._whole) for index in indexes)
        else:
            sums = ", ".join(f"sum(case when {_changed(i)} then n else 0 end)" for i in indexes)
            masks = f"select changed, count(*) as n from {self.relation} as c group by changed"
            [counts] = self._rows(f"select {sums} from ({masks}) as masks")
        return {column.name: n for column, n in zip(self.columns, counts, strict=True) if n}

    @cached_property
    def sample(self) -> tuple[ChangedRow, ...]:
        """The first few rows of each kind, the same ones every time."""
        shares = {kind: share for kind, share in sample_shares(self.counts).items() if share}
        if not shares:
            return ()
        rows = self._whole if self.total <= _MOST_ROWS_READ_WHOLE else self._firsts(shares)
        return tuple(
            row
            for kind, share in shares.items()
            for row in [row for row in rows if row.kind == kind][:share]
        )

    def page(
        self,
        kinds: Iterable[str] = (),
        search: str = "",
        column: str | None = None,
        sort: str | None = None,
        descending: bool = False,
        offset: int = 0,
        limit: int = 20,
    ) -> DiffPage:
        """Some rows of these `kinds` that hold `search` and, if it is given, changed `column`."""
        wanted = {kinds} if isinstance(kinds, str) else set(kinds) or set(KINDS)
        if not wanted <= set(KINDS):
            raise Error(f"The kinds of change are {', '.join(KINDS)}, not {kinds!r}.")
        chosen = [kind for kind in KINDS if kind in wanted and self.counts[kind]]
        if not chosen:
            return DiffPage((), 0)
        total = sum(self.counts[kind] for kind in chosen)
        filters = [] if total == self.total else [f"kind in ({', '.join(map(repr, chosen))})"]
        if column is not None:
            filters.append(_changed(self._index(column)))
        if search:
            fields = [*self.fields("new"), *self.fields("old")]
            filters.append(holds(fields, self.reader.literal(search)))
        where = " and ".join(filters) or "true"
        if search or column is not None:
            total = self._count(where)
        offset = max(offset, 0)
        limit = min(limit, total - offset)
        if limit <= 0:
            return DiffPage((), total)
        if sort is None and self.total > _MOST_ROWS_SORTED_UNASKED:
            return DiffPage(self._read(where, "", offset, limit), total)
        if offset > total // 2:  # a sort costs what it skips, so start from the nearer end
            order = self._order(sort, descending, backwards=True)
            return DiffPage(self._read(where, order, total - offset - limit, limit)[::-1], total)
        return DiffPage(self._read(where, self._order(sort, descending), offset, limit), total)

    def fields(self, side: str) -> dict[str, str]:
        """One side's fields in the change table, with the columns that they hold."""
        return {
            f"{side}_{index}": column.name
            for index, column in enumerate(self.columns)
            if not (column.added if side == "old" else column.removed)
        }

    def _rows(self, sql: str) -> Sequence[tuple[Any, ...]]:
        return self.reader.work(lambda: self.reader.rows(sql))

    @cached_property
    def _whole(self) -> tuple[ChangedRow, ...]:
        return self._texts(f"select * from {self.relation} as c", self._order())

    def _firsts(self, shares: Mapping[str, int]) -> tuple[ChangedRow, ...]:
        is_stored = not self.relation.startswith("(")
        changes = self.relation if is_stored else "changes"
        firsts = " union all ".join(
            f"(select * from {changes} as c where kind = '{kind}'"
            f" {self._order_within(kind)} limit {share})"
            for kind, share in shares.items()
        )
        once = "" if is_stored else f"with changes as (select * from {self.relation} as c) "
        return self._texts(once + firsts, self._order())

    def _order_within(self, kind: str) -> str:
        """As `_order` for one kind of row, in plain columns, by which a scan can skip rows."""
        sides = {"inserted": ["new"], "updated": ["new", "old"], "deleted": ["old"]}[kind]
        keys = [f"{sides[0]}_{self._index(name)}" for name in self.key]
        terms = [*keys, *(field for side in sides for field in self.fields(side))]
        return order_by([(term, False) for term in dict.fromkeys(terms)], backwards=False)

    def _index(self, name: str) -> int:
        names = [column.name for column in self.columns]
        if name not in names:
            raise Error(f"The diff has no column '{name}'.", hint=did_you_mean(name, names))
        return names.index(name)

    def _count(self, where: str) -> int:
        if where not in self._totals:
            sql = f"select count(*) from {self.relation} as c where {where}"
            [(self._totals[where],)] = self._rows(sql)
        return self._totals[where]

    def _shown(self, index: int) -> str:
        """What to sort by to put a column in the order of the values on show."""
        column, old, new = self.columns[index], f"old_{index}", f"new_{index}"
        if column.added or column.removed:
            return new if column.added else old
        if column.retyped:
            old = f"try_cast({old} as {column.new_type})"
        return f"case when kind = 'deleted' then {old} else {new} end"

    def _order(
        self, sort: str | None = None, descending: bool = False, backwards: bool = False
    ) -> str:
        """A total order, so that pages neither repeat nor skip rows."""
        first = [self._shown(self._index(sort))] if sort is not None else []
        keys = [self._shown(self._index(name)) for name in self.key]
        rest = [*keys, "kind", *self.fields("new"), *self.fields("old")]
        terms = [(term, descending) for term in first] + [(term, False) for term in rest]
        return order_by(terms, backwards)

    def _read(self, where: str, order: str, offset: int, limit: int) -> tuple[ChangedRow, ...]:
        rows = f"select * from {self.relation} as c where {where} {order}"
        return self._texts(f"{rows} limit {limit:d} offset {offset:d}", order)

    def _texts(self, page: str, order: str) -> tuple[ChangedRow, ...]:
        stored = {**self.fields("old"), **self.fields("new")}
        width = len(self.columns)
        fields = (f"{side}_{index}" for side in ("old", "new") for index in range(width))
        texts = ", ".join(f"cast({f} as string)" if f in stored else "null" for f in fields)
        return tuple(
            ChangedRow(
                kind,
                old=None if kind == "inserted" else tuple(values[:width]),
                new=None if kind == "deleted" else tuple(values[width:]),
                changed=tuple(digit == "1" for digit in changed or "0" * width),
            )
            for kind, changed, *values in self._rows(
                f"select kind, changed, {texts} from ({page}) as page {order}"
            )
        )

    def _frame(self, kind: str, fields: dict[str, str]) -> pd.DataFrame:
        order = self._order()
        sql = f"select {', '.join(fields)} from {self.relation} as c where kind = '{kind}' {order}"
        return self.reader.work(lambda: self.reader.frame(sql)).rename(columns=fields)


def _changed(index: int) -> str:
    return f"substr(changed, {index + 1}, 1) = '1'"

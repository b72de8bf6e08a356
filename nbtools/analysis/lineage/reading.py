"""One node's SQL, in terms of the columns of the tables that it reads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from sqlglot import exp

from nbtools.analysis.lineage.values import ColumnId, Query, Value, reachable
from nbtools.results.lineage import Step


class Reading:
    """Of a query for each form of the SQL: full and incremental. `failure` is why it has none."""

    def __init__(self, queries: Sequence[Query] = (), failure: str = "") -> None:
        self._queries, self.failure = queries, failure
        self.columns: dict[str, Value] = {}  # by name in lower case
        for value in (value for query in queries for value in query.columns):
            earlier = self.columns.get(value.name.lower())
            both = earlier and Value(value.name, [earlier, value])
            self.columns[value.name.lower()] = both or value

    def values(self, name: str) -> list[Value]:
        """A column, and all within the node that goes into it."""
        column = self.columns.get(name.lower())
        return list(reachable([column] if column else [], lambda value: value.inputs))

    def inputs(self, name: str) -> list[ColumnId]:
        return _stored(self.values(name))

    def steps(self, name: str, dialect: str) -> tuple[Step, ...]:
        """The column's expressions, less those that only hand a column on."""
        steps = (
            Step(value.place, value.name, value.expression.sql(dialect, comments=False))
            for value in self.values(name)
            if value.expression and not _is_handed_on(value)
        )
        return tuple(dict.fromkeys(steps))

    def why_unknown(self, name: str) -> str:
        """Why some of a column's inputs may be missing, or nothing."""
        if name.lower() not in self.columns:
            return self.failure or "its SQL does not select this column"
        return next(filter(None, (value.unknown for value in self.values(name))), "")

    @cached_property
    def unknown(self) -> str:
        """Why anything that it reads may be missing, or nothing."""
        reasons = (value.unknown for part in self._parts for value in part.columns)
        return self.failure or next(filter(None, reasons), "")

    @cached_property
    def tables(self) -> list[str]:
        parts = reachable(self._queries, lambda part: part.reads)
        return list(dict.fromkeys(part.table for part in parts if part.table))

    @cached_property
    def conditions(self) -> dict[ColumnId, set[str]]:
        """The columns that decide which rows it has, each with how."""
        by_role, found = defaultdict(list), defaultdict(set)
        for part in self._parts:
            for role, value in part.conditions:
                by_role[role].append(value)
        for role, values in by_role.items():
            for column in _stored(reachable(values, lambda value: value.inputs)):
                found[column].add(role)
        return dict(found)

    @cached_property
    def named(self) -> set[ColumnId]:
        """The columns that its text spells out."""
        values = [value for part in self._parts for value in part.named]
        return set(_stored(reachable(values, lambda v: [] if v.expression else v.inputs)))

    @cached_property
    def _parts(self) -> list[Query]:
        def reads(part: Query) -> list[Query]:
            for value in part.columns:
                _ = value.inputs  # finding them notes which columns it names
            return part.reads

        return list(reachable(self._queries, reads))


def _stored(values: Iterable[Value]) -> list[ColumnId]:
    return list(dict.fromkeys(value.stored for value in values if value.stored))


def _is_handed_on(value: Value) -> bool:
    column = value.expression
    return isinstance(column, exp.Column) and column.name.lower() == value.name.lower()

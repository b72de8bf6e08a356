"""The columns of a query and its parts, each linked to those that it is computed from."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp


class Unreadable(Exception):
    """The SQL holds something whose lineage could only be guessed."""


class ColumnId(NamedTuple):
    owner: str  # a node's id, or how the SQL names a table that is no node
    name: str


class Value:
    """A column. A star hands on the very same value; a union has one with no expression.

    `inputs` may be a function that finds them, since most questions are about a few columns.
    """

    __slots__ = ("_inputs", "_unknown", "expression", "name", "place", "stored")

    def __init__(
        self,
        name: str,
        inputs: list[Value] | Callable[[], list[Value]] | None = None,
        expression: exp.Expr | None = None,
        place: str = "",  # the CTE or subquery that computes it
        stored: ColumnId | None = None,  # for a column of a table that the query reads
    ) -> None:
        self.name, self.expression, self.place, self.stored = name, expression, place, stored
        self._inputs, self._unknown = inputs or [], ""

    @property
    def inputs(self) -> list[Value]:
        if not isinstance(self._inputs, list):
            try:
                self._inputs = self._inputs()
            except Unreadable as reason:
                self._inputs, self._unknown = [], str(reason)
        return self._inputs

    @property
    def unknown(self) -> str:
        """Why its inputs cannot be told."""
        return "" if self.inputs else self._unknown


@dataclass(eq=False, slots=True)
class Query:
    """A select, a union or a table."""

    columns: list[Value] = field(default_factory=list)
    conditions: list[tuple[str, Value]] = field(default_factory=list)  # "filter", "join", "group"
    named: list[Value] = field(default_factory=list)  # what its text spells out
    reads: list[Query] = field(default_factory=list)
    table: str | None = None  # the owner of its columns, if it is a table

    def restrict(self, role: str, values: Iterable[Value]) -> None:
        """Note that these values decide which rows there are."""
        self.conditions += [(role, value) for value in values]


def reachable[T: Hashable](
    starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]
) -> Iterator[T]:
    """The starts and all that they lead to, each once, nearest first."""
    queue = list(dict.fromkeys(starts))
    seen = set(queue)
    for item in queue:
        yield item
        for neighbour in neighbours(item):
            if neighbour not in seen:
                seen.add(neighbour)
                queue.append(neighbour)


def named(values: Sequence[Value], name: str) -> Value | None:
    lowered = name.lower()
    return next((value for value in values if value.name.lower() == lowered), None)


def renamed(values: Sequence[Value], names: Sequence[str], place: str) -> list[Value]:
    """The values under the column list of an alias, which may be shorter."""
    heads = [Value(name, [value], place=place) for name, value in zip(names, values, strict=False)]
    return [*heads, *values[len(heads) :]]

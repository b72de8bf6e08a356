"""The graph of a project's nodes, and the paths of one column through it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from nbtools.results.base import Finding, Heading, Result


class Step(NamedTuple):
    """An expression on the way to a column."""

    place: str  # the CTE or subquery; empty for the model's own select
    name: str
    expression: str


@dataclass(frozen=True, slots=True)
class Link:
    """One column on a path. Columns go by their labels, such as "rides.tip"."""

    next: tuple[str, ...] = ()  # its inputs on the way up, its users on the way down
    steps: tuple[Step, ...] = ()
    unknown: str = ""  # why its inputs are not known


@dataclass(frozen=True, slots=True)
class Reach:
    """Where a column's values go."""

    links: Mapping[str, Link]
    # The nodes whose rows it chooses, each with how: "filter", "join", "group" or "order".
    conditions: Mapping[str, frozenset[str]]
    unknown: Mapping[str, str]  # the nodes that may use it but cannot be read, with why


@dataclass(frozen=True, repr=False)
class ColumnLineage(Result):
    """What one column is computed from. The wider questions are answered when first asked."""

    name: str
    upstream: Mapping[str, Link]
    sources: set[str]  # the root columns that it is computed from
    find_conditions: Callable[[], tuple[dict[str, frozenset[str]], dict[str, str]]]
    find_downstream: Callable[[], Reach]

    @property
    def unknown(self) -> dict[str, str]:
        """The columns past which it could not be followed, with why: `sources` may lack some."""
        return {label: link.unknown for label, link in self.upstream.items() if link.unknown}

    @property
    def conditions(self) -> dict[str, frozenset[str]]:
        """The root columns that choose its rows, each with how: by a filter, a join and so on."""
        return self._conditions[0]

    @property
    def unknown_conditions(self) -> dict[str, str]:
        """The nodes above it whose filters and joins cannot be read, with why."""
        return self._conditions[1]

    @cached_property
    def downstream(self) -> Reach:
        return self.find_downstream()

    @property
    def users(self) -> set[str]:
        """Every column that is computed from it."""
        return set(self.downstream.links) - {self.name}

    @cached_property
    def _conditions(self) -> tuple[dict[str, frozenset[str]], dict[str, str]]:
        return self.find_conditions()


@dataclass(frozen=True, slots=True)
class Card:
    """A node as the graph shows it."""

    id: str
    name: str
    kind: str
    materialized: str = ""
    parents: tuple[str, ...] = ()
    rows: int | None = None
    status: str = ""  # of its last run; empty if it has had none
    findings: tuple[Finding, ...] = ()
    is_stale: bool = False


class Explorer(Protocol):
    """What the graph's widget may ask of the project, of nodes by their ids."""

    def graph(self, selector: str) -> Lineage: ...
    def columns(self, node: str) -> tuple[Heading, ...]: ...
    def column(self, node: str, column: str) -> ColumnLineage: ...
    def sql(self, node: str) -> str: ...
    def look(self, node: str, command: str) -> Result: ...
    def rebuild_stale(self) -> Result: ...


@dataclass(frozen=True, repr=False)
class Lineage(Result):
    """Some nodes, parents first, and the edges among them."""

    nodes: tuple[Card, ...]
    explorer: Explorer
    selector: str = ""
    focus: str = ""  # the id of the node that was asked about

    @property
    def stale(self) -> list[str]:
        return [card.name for card in self.nodes if card.is_stale]

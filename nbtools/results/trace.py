"""How a template became SQL: its phases, its macro calls and the queries that it sent."""

from dataclasses import dataclass
from typing import NamedTuple

from nbtools.results.base import Finding, Result, Table

PARSE, RUN, FIRST_BUILD, INCREMENTAL = "parse phase", "run phase", "first build", "incremental run"


class Dispatch(NamedTuple):
    """One `adapter.dispatch`. Candidates are named `package.prefix__name`, in search order."""

    name: str
    chosen: str
    missing: tuple[str, ...]  # looked for first, but not defined
    hidden: tuple[str, ...]  # defined, but later in the order

    @property
    def passed_over(self) -> str:
        groups = {"not defined": self.missing, "overridden": self.hidden}
        return "; ".join(f"{', '.join(names)} ({why})" for why, names in groups.items() if names)

    @property
    def is_built_in(self) -> bool:
        return all(name.startswith(("dbt.", "dbt_utils.")) for name in (self.chosen, *self.hidden))


class AnswerChange(NamedTuple):
    """How a query's answer differs from the one that the model was built with."""

    added: tuple[str, ...]  # rows, as text; none are listed for a long answer
    removed: tuple[str, ...]
    built_with_default: str = ""


@dataclass(frozen=True)
class Query:
    """A query sent while compiling, or one skipped because its relation is missing."""

    sql: str
    line: int | None  # of the model
    macro: str = ""  # the one called on that line, if the model did not send it itself
    rows: Table | None = None  # the first of them
    seconds: float = 0.0
    used_default: bool = False
    relation: str = ""  # the missing one
    default: str = ""
    change: AnswerChange | None = None
    error: str = ""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    result: str
    line: int | None = None  # of the model, for a call that the model makes itself
    dispatch: Dispatch | None = None
    calls: tuple[Call, ...] = ()

    @property
    def is_placeholder(self) -> bool:
        """SQLX's `${...}`, which has no arguments."""
        return self.name.startswith("${")


class Piece(NamedTuple):
    """A tag of the template or the text between two, and the stretches of SQL that it made."""

    start: int
    end: int
    is_tag: bool
    made: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Rendering:
    """One pass over the template."""

    title: str
    sql: str
    pieces: tuple[Piece, ...] = ()
    calls: tuple[Call, ...] = ()
    queries: tuple[Query, ...] = ()
    unlisted_calls: int = 0
    error: str = ""  # why this pass stopped, if it did


@dataclass(frozen=True, repr=False)
class Trace(Result):
    name: str
    template: str
    run: Rendering  # what the next run would do
    parse: Rendering | None = None
    other: Rendering | None = None  # of an incremental model: the kind of run that is not next
    findings: tuple[Finding, ...] = ()
    first_line: int = 1

    @property
    def sql(self) -> str:
        return self.run.sql

    @property
    def queries(self) -> list[Query]:
        return list(self.run.queries)

    @property
    def calls(self) -> list[Call]:
        return list(self.run.calls)

    @property
    def call_noun(self) -> str:
        is_sqlx = any(call.is_placeholder for call in self.run.calls)
        return "placeholder" if is_sqlx else "macro call"

    @property
    def changed(self) -> list[Query]:
        """The queries whose answers have changed since the model was built."""
        return [query for query in self.run.queries if query.change]

    @property
    def builds(self) -> list[Rendering]:
        """The run-phase passes, with a first build before an incremental run."""
        both = [self.run, self.other] if self.other else [self.run]
        return sorted(both, key=lambda rendering: rendering.title == INCREMENTAL)

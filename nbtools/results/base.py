"""What all results share, and the two that others are made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

lazy from nbtools import views
lazy from nbtools.views import display


class Result:
    """Shows itself through the module of `views` that is named like its own."""

    @property
    def exit_code(self) -> int:
        """What the shell exits with after showing this."""
        return 0

    def __repr__(self) -> str:
        return views.text(self)

    def _repr_html_(self) -> str:
        return views.html(self)

    def _ipython_display_(self) -> None:
        display.show(self)


class Heading(NamedTuple):
    name: str
    type: str = ""


@dataclass(frozen=True, repr=False)
class Table(Result):
    """A few rows, each value as the database prints it, or None for NULL."""

    columns: tuple[Heading, ...]
    rows: tuple[tuple[str | None, ...], ...]
    total: int | None = None  # of which `rows` are the first; None when they were not counted
    title: str = ""

    @classmethod
    def of(
        cls,
        columns: Iterable[tuple[str, str] | str],
        rows: Iterable[Sequence[Any]],
        total: int | None = None,
        title: str = "",
    ) -> Table:
        """As in `Table.of(*engine.sample(select, 5))`."""
        return cls(
            tuple(Heading(c) if isinstance(c, str) else Heading(*c) for c in columns),
            tuple(tuple(None if value is None else str(value) for value in row) for row in rows),
            total,
            title,
        )


@dataclass(frozen=True, repr=False)
class Finding(Result):
    """Something legal that is usually a mistake."""

    code: str
    message: str
    cure: str = ""
    rows: Table | None = None


@dataclass(frozen=True, repr=False)
class Notice(Result):
    """What a command did, in a sentence or a few lines, with any SQL that it has to show."""

    text: str
    sql: str = ""
    findings: tuple[Finding, ...] = ()

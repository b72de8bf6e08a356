"""Names of tables and views, and the shape of what a query returns."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

type RelationKind = Literal["table", "view"]
STATE_SCHEMA = "_nbtools"


def quote(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, mark * 2) + mark


@dataclass(frozen=True, slots=True)
class Relation:
    """A table or view. It prints as its quoted name, ready for SQL."""

    database: str | None
    schema: str | None
    identifier: str
    kind: RelationKind | None = field(default=None, compare=False)
    quote_mark: str = field(default='"', compare=False)

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(part for part in (self.database, self.schema, self.identifier) if part)

    @property
    def key(self) -> str:
        """Equal for two names of one relation, since names ignore case."""
        return str(self).lower()

    @property
    def label(self) -> str:
        """The name as a person would say it."""
        return ".".join(self.parts[-2:])

    def as_a(self, kind: RelationKind) -> Relation:
        return replace(self, kind=kind)

    def __str__(self) -> str:
        return _quoted(self.quote_mark, self.database, self.schema, self.identifier)


@lru_cache(maxsize=1024)
def _quoted(mark: str, *parts: str | None) -> str:
    return ".".join(quote(part, mark) for part in parts if part)


class Column(NamedTuple):
    name: str
    type: str


class Rows(NamedTuple):
    columns: tuple[Column, ...]
    rows: list[tuple[Any, ...]]

"""What the compiler makes: actions, their names, and SQL that remembers where it came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nbtools.errors import Origin

TABLE_TYPES = ("table", "view", "incremental")


class Target(NamedTuple):
    """A table's name. In a reference, the parts that were left out are empty."""

    database: str
    schema: str
    name: str

    def __str__(self) -> str:
        return ".".join(filter(None, self))

    @property
    def sql(self) -> str:
        return f"`{self}`"

    def fits(self, target: Target) -> bool:
        """Whether this reference could mean `target`."""
        return all(mine in ("", theirs) for mine, theirs in zip(self, target, strict=True))


@dataclass(frozen=True, slots=True)
class Reference:
    """One use of another action's name."""

    to: Target
    via: str  # "ref", "resolve" or "dependencies"
    line: int | None = None
    answer: str = ""  # the text that `ref` or `resolve` gave
    with_assertions: bool | None = None  # includeDependentAssertions

    def __str__(self) -> str:
        if self.via == "dependencies":
            return f'the dependency "{self.to}"'
        arguments = ", ".join(f'"{part}"' for part in self.to if part)
        return f"{self.via}({arguments})"


@dataclass(frozen=True, slots=True)
class Expansion:
    """What one `${...}` became."""

    code: str
    line: int
    value: str


@dataclass(frozen=True, slots=True)
class Sql:
    text: str
    lines: tuple[int, ...] = ()  # for each line of `text`, the user's line that it came from
    expansions: tuple[Expansion, ...] = ()

    @classmethod
    def at(cls, text: str, line: int) -> Sql:
        """SQL that JavaScript made whole, all of it traced to one line."""
        return cls(text, (line,) * (text.count("\n") + 1))


@dataclass(frozen=True, slots=True)
class Script:
    """An action's SQL for one kind of run. Only an operation has several statements."""

    statements: tuple[Sql, ...] = ()
    pre_operations: tuple[Sql, ...] = ()
    post_operations: tuple[Sql, ...] = ()

    @property
    def parts(self) -> tuple[Sql, ...]:
        return (*self.pre_operations, *self.statements, *self.post_operations)


@dataclass(frozen=True, slots=True)
class Action:
    """A table, view, assertion, operation, declaration or unit test."""

    type: str
    path: str
    origin: Origin
    line: int
    written: Target  # the name that references use
    target: Target  # the same with suffixes and prefix: the name in the database
    config: Mapping[str, Any]
    full: Script = Script()
    incremental: Script | None = None
    where: Sql | None = None  # the legacy incremental_where block
    inputs: Mapping[Target, Sql] = field(default_factory=dict)  # of a unit test
    references: tuple[Reference, ...] = ()
    parent: Target | None = None  # the table of an inline assertion
    dependencies: tuple[Target, ...] = ()  # known once a whole workspace is linked

    @property
    def can_be_read(self) -> bool:
        return self.type != "operations" or bool(self.config.get("hasOutput"))

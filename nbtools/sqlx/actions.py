"""What the compiler makes: actions, their names, and SQL that remembers where it came from."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import accumulate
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


class Reference(NamedTuple):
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


class Stretch(NamedTuple):
    """Some of the SQL, and the offsets of the user's text that made it."""

    text: str
    start: int
    end: int
    is_literal: bool  # copied as it stands, not the value of a `${...}`


class Sql(NamedTuple):
    text: str
    stretches: tuple[Stretch, ...]

    @classmethod
    def of(cls, *stretches: Stretch) -> Sql:
        return cls("".join([stretch.text for stretch in stretches]), stretches)

    def placed(self) -> Iterator[tuple[int, Stretch]]:
        """Each stretch, after its offset in the SQL."""
        offset = 0
        for stretch in self.stretches:
            yield offset, stretch
            offset += len(stretch.text)

    def source_of(self, offset: int) -> int:
        """The offset in the user's text of what made this character."""
        start, stretch = next(
            (start, each) for start, each in self.placed() if offset < start + len(each.text)
        )
        return stretch.start + (offset - start) * stretch.is_literal


class Script(NamedTuple):
    """An action's SQL for one kind of run. Only an operation has several statements."""

    statements: tuple[Sql, ...] = ()
    pre_operations: tuple[Sql, ...] = ()
    post_operations: tuple[Sql, ...] = ()

    @property
    def parts(self) -> tuple[Sql, ...]:
        return (*self.pre_operations, *self.statements, *self.post_operations)


class Action(NamedTuple):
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
    inputs: Mapping[Target, Sql] = {}  # of a unit test
    references: tuple[Reference, ...] = ()
    parent: Target | None = None  # the table of an inline assertion
    dependencies: tuple[Target, ...] = ()  # known once a whole workspace is linked

    def sql(self, text: str, line: int | None = None) -> Sql:
        """SQL that was made whole, all of it traced to one line of the action's file."""
        starts = _line_starts(self.origin.text)
        index = min((line or self.line) - self.origin.first_line, len(starts) - 2)
        return Sql.of(Stretch(text, starts[index], starts[index + 1] - 1, is_literal=False))

    @property
    def can_be_read(self) -> bool:
        return self.type != "operations" or bool(self.config.get("hasOutput"))


@lru_cache(maxsize=16)
def _line_starts(text: str) -> list[int]:
    return list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))

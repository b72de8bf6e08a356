"""What a script is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nbtools.errors import Error

DEEPEST_BLOCK = 50
MOST_STATEMENTS = 5000
BODY_FOLLOWS = "The statements of its body follow."

type Name = tuple[str, ...]  # part by part, in lower case


@dataclass(frozen=True, slots=True)
class Assignment:
    """A variable being declared or set. Its type and value are in the script's dialect."""

    name: str
    type: str = ""
    value: str = ""
    is_parameter: bool = False
    is_output: bool = False  # a parameter whose last value goes back to the caller


@dataclass(frozen=True, slots=True)
class Call:
    name: Name
    arguments: Sequence[Assignment]  # those given by position have no name


@dataclass(frozen=True, slots=True, eq=False)
class Procedure:
    name: Name
    parameters: Sequence[Assignment]
    body: Sequence[Statement]


@dataclass(slots=True)
class Statement:
    """A stretch of the script. It holds SQL or assignments, or says why it holds neither."""

    line: int
    text: str
    comments: list[str] = field(default_factory=list)
    sql: str = ""
    assignments: Sequence[Assignment] = ()
    forgets: Sequence[str] = ()  # variables that it sets to something no model can know
    database: str = ""  # from here on, that of tables named without one
    schema: str = ""  # likewise
    guard: str = ""  # the boolean variable that stands for the IF around it
    defines: Procedure | None = None
    calls: Call | None = None
    scope: Mapping[str, str] = field(default_factory=dict)  # variables that its SQL names otherwise
    ignored: str = ""  # why it has no bearing on any table's rows
    refused: str = ""  # why it is not converted
    note: str = ""  # what it means for the models, if that is not plain from their SQL

    @property
    def variables_set(self) -> list[str]:
        return [*self.forgets, *(each.name for each in self.assignments)]

    def variable(self, written: str) -> str:
        """The variable that a name in its SQL stands for."""
        return self.scope.get(written, written)


def expect_few_enough(statements: Sequence[Statement]) -> None:
    if len(statements) > MOST_STATEMENTS:
        message = f"The script has more than {MOST_STATEMENTS:,} statements."
        raise Error(message, hint="Split it, and load any rows that it lists as seeds.")

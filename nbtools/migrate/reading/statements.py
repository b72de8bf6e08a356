"""What a script is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Assignment:
    """A variable being declared or set. Its type and value are in the script's dialect."""

    name: str
    type: str = ""
    value: str = ""
    is_parameter: bool = False


@dataclass(slots=True)
class Statement:
    """A stretch of the script. It holds SQL or assignments, or says why it holds neither."""

    line: int
    text: str
    comments: list[str] = field(default_factory=list)
    sql: str = ""
    assignments: Sequence[Assignment] = ()
    forgets: Sequence[str] = ()  # variables that it sets to something no model can know
    schema: str = ""  # from here on, that of tables named without one
    guard: str = ""  # the boolean variable that stands for the IF around it
    ignored: str = ""  # why it has no bearing on any table's rows
    refused: str = ""  # why it is not converted
    note: str = ""  # what it means for the models, if that is not plain from their SQL

    @property
    def variables_set(self) -> list[str]:
        return [*self.forgets, *(each.name for each in self.assignments)]

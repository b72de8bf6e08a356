"""A procedure's body runs where the script calls it, with the call's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nbtools.dialects.tokens import Token, closing, spelling, split_on_commas
from nbtools.migrate.reading.declarations import assignment
from nbtools.migrate.reading.statements import Statement


@dataclass
class _Procedure:
    start: int  # where its head is among the script's statements
    end: int | None = None  # T-SQL's runs on to the end of its batch
    called_at: int | None = None


class Procedures:
    """Those that the script defines, by their places in the list of its statements."""

    def __init__(self, statements: list[Statement]) -> None:
        self._statements = statements
        self._defined: list[_Procedure] = []
        self._uncalled: dict[str, _Procedure] = {}

    def begin(self, name: Token) -> None:
        """The next statement is the head of this procedure."""
        self.end()
        self._defined.append(_Procedure(len(self._statements)))
        self._uncalled[_plain(name)] = self._defined[-1]

    def end(self) -> None:
        if self._defined and self._defined[-1].end is None:
            self._defined[-1].end = len(self._statements)

    def call(self, statement: Sequence[Token], dialect: str) -> bool:
        """Whether the next statement is the first call of one of them."""
        verbs = ("CALL", "SELECT") if dialect == "postgres" else ("CALL", "EXEC", "EXECUTE")
        if statement[0].word not in verbs:
            return False
        tokens, last = statement[1:], 0
        while last + 2 < len(tokens) and tokens[last + 1].word == ".":
            last += 2
        arguments = tokens[last + 1 :]
        if dialect != "tsql":
            if (
                not arguments
                or arguments[0].word != "("
                or closing(arguments, 0) + 1 < len(arguments)
            ):
                return False
            arguments = arguments[1:-1]
        if not tokens or not (procedure := self._uncalled.pop(_plain(tokens[last]), None)):
            return False
        self.end()
        procedure.called_at = len(self._statements)
        values: dict[str | int, str] = {}
        for position, argument in enumerate(split_on_commas(arguments)):
            named = assignment([token for token in argument if token.word != ">"])
            values[named.name if named else position] = named.value if named else spelling(argument)
        head = self._statements[procedure.start]
        head.assignments = [
            replace(each, value=values.get(each.name) or values.get(position) or each.value)
            for position, each in enumerate(head.assignments)
        ]
        return True

    def in_running_order(self) -> list[Statement]:
        """A script that calls none of its procedures stands for them all, as it lists them."""
        if all(procedure.called_at is None for procedure in self._defined):
            return self._statements
        self.end()
        turns = list(range(len(self._statements)))
        for procedure in self._defined:
            for index in range(len(turns))[procedure.start : procedure.end]:
                if procedure.called_at is None:
                    idle = self._statements[index]
                    why = "The script calls another procedure, and never this one."
                    self._statements[index] = Statement(idle.line, idle.text, ignored=why)
                else:
                    turns[index] = procedure.called_at
        return [self._statements[i] for i in sorted(range(len(turns)), key=turns.__getitem__)]


def _plain(name: Token) -> str:
    return name.text.strip('[]"`').lower().rpartition(".")[2]

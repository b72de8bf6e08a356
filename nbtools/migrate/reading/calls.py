"""The call of a procedure, and which of its parameters each argument is for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nbtools.dialects.tokens import Token, closing, spelling, split_on_commas
from nbtools.migrate.reading.declarations import variable_name
from nbtools.migrate.reading.statements import Assignment, Call, Name, Procedure
from nbtools.migrate.tables import DEFAULT_SCHEMAS

_VERBS = {"postgres": ("CALL", "SELECT", "PERFORM"), "tsql": ("EXEC", "EXECUTE")}


def read_name(tokens: Sequence[Token], start: int) -> tuple[Name, int]:
    """The dotted name that starts there, and the position after it."""
    end = start + 1
    while end + 1 < len(tokens) and tokens[end].word == ".":
        end += 2
    dotted = "".join(token.text.strip('[]"`') for token in tokens[start:end])
    return tuple(dotted.lower().split(".")), min(end, len(tokens))


def read_call(tokens: Sequence[Token], dialect: str) -> Call | None:
    """What the statement calls, if it is a call and nothing more."""
    if tokens[0].word not in _VERBS.get(dialect, ("CALL",)):
        return None
    name, end = read_name(tokens, 1)
    listed = tokens[end:]
    if dialect != "tsql":
        if not listed or listed[0].word != "(" or closing(listed, 0) + 1 < len(listed):
            return None
        listed = listed[1:-1]
    return Call(name, [_argument(each, dialect) for each in split_on_commas(listed)])


def _argument(tokens: Sequence[Token], dialect: str) -> Assignment:
    name, operator = "", [token.word for token in tokens[1:3]]
    if operator == ["=", ">"]:
        name, tokens = variable_name(tokens[0].text), tokens[3:]
    elif operator[:1] == ["=" if dialect == "tsql" else ":="]:
        name, tokens = variable_name(tokens[0].text), tokens[2:]
    is_marked = len(tokens) == 2 and tokens[1].word in ("OUT", "OUTPUT")
    value = spelling(tokens[:1] if is_marked else tokens)
    # Only T-SQL has the caller say whether it wants the value back.
    is_variable = re.fullmatch(r"(?i):?(?!null$)[^\W\d]\w*", value) is not None
    can_take_back = is_marked if dialect == "tsql" else is_variable
    return Assignment(name, value=value * (value.upper() != "DEFAULT"), is_output=can_take_back)


def given_values(call: Call, procedure: Procedure) -> dict[str, Assignment] | None:
    """The argument for each parameter that has one, or None if the call is another's."""
    parameters = {each.name: each for each in procedure.parameters}
    if not _are_alike(call.name, procedure.name) or len(call.arguments) > len(parameters):
        return None
    pairs = zip(call.arguments, parameters, strict=False)
    given = {each.name or name: each for each, name in pairs}
    if not given.keys() <= parameters.keys():
        return None
    return {
        name: replace(each, is_output=each.is_output and parameters[name].is_output)
        for name, each in given.items()
    }


def _are_alike(one: Name, other: Name) -> bool:
    """A name may leave out its database, and its schema too."""
    pairs = zip(reversed(one), reversed(other), strict=False)
    return all(a == b or {a, b} <= {*DEFAULT_SCHEMAS} for a, b in pairs)

"""The text that declares and sets variables."""

import re
from collections.abc import Sequence
from typing import Any

from nbtools.dialects.tokens import Token, closing, find, spelling, split_on_commas
from nbtools.migrate.reading.statements import Assignment

_OUTPUTS = {"OUT", "INOUT", "OUTPUT"}
_NOT_TYPES = {"AS", "CONSTANT", "NOT", "NULL", "READONLY", *_OUTPUTS}


def variable_name(text: str) -> str:
    return text.strip('@:$"`').lower()


def declarations(tokens: Sequence[Token], *, parameters: bool = False) -> list[Assignment]:
    """Read `a int = 1, b date`, or BigQuery's `a, b int64 default 1`."""
    found: list[Assignment] = []
    for item in reversed(_items(tokens)):
        is_output = parameters and any(token.word in _OUTPUTS for token in item)
        while len(item) > 1 and item[0].word in ("IN", "OUT", "INOUT"):
            item = item[1:]
        equals = find(item, ("=", ":=", "DEFAULT"))
        name = variable_name(item[0].text)
        type_ = spelling([token for token in item[1:equals] if token.word not in _NOT_TYPES])
        value = spelling([token for token in item[equals + 1 :] if token.word not in _OUTPUTS])
        if len(item) == 1 and found and not parameters:
            type_, value = found[-1].type, found[-1].value
        found.append(Assignment(name, type_, value, parameters, is_output))
    return found[::-1]


def _items(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    has_angles = any(token.word == "STRUCT" for token in tokens)  # struct<a int, b int>
    return [tokens] if has_angles else split_on_commas(tokens)


def assignment(tokens: Sequence[Token]) -> Assignment | None:
    """Read `name = value`, `name := value` or `name += value`."""
    if len(tokens) < 3 or not re.fullmatch(r"[-+*/:]?=", tokens[1].word):
        return None
    operator, value = tokens[1].word.strip(":="), spelling(tokens[2:])
    if operator:
        value = f"{tokens[0].text} {operator} ({value})"
    return Assignment(variable_name(tokens[0].text), value=value)


def tuple_assignment(tokens: Sequence[Token]) -> dict[str, Any]:
    """A statement's fields for `(a, b) = (1, 2)` or `(a, b) = (select ...)`."""
    equals = find(tokens, ("=",))
    left, right = tokens[:equals], tokens[equals + 1 :]
    for side in (left, right):
        if len(side) < 3 or side[0].word != "(" or closing(side, 0) + 1 < len(side):
            return {}
    names = [variable_name(spelling(name)) for name in split_on_commas(left[1:-1])]
    values = split_on_commas(right[1:-1])
    is_query = right[1].word in ("SELECT", "WITH")
    reads_itself = any(variable_name(token.text) in names for token in right)
    if is_query or reads_itself or len(names) != len(values):
        query = "select " * (not is_query) + spelling(right[1:-1])
        query = re.sub(r"(?i)^select as struct\b", "select", query)
        return {"sql": f"{query} into {', '.join(names)}"}
    pairs = zip(names, values, strict=True)
    return {"assignments": [Assignment(name, value=spelling(value)) for name, value in pairs]}

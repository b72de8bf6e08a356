"""Finding the tags of a template, several times faster than Jinja's lexer reads them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nbtools.errors import Error, Origin

LONGEST_TEMPLATE = 5_000_000
_OPENER = re.compile(r"\{[{%#]")
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_INSIDE = re.compile(rf"{_STRING}|%\}}|[{{}}]", re.DOTALL)
_RAW = re.compile(r"\{%[-+]?\s*raw\s*[-+]?%\}")
_END_RAW = re.compile(r"\{%[-+]?\s*endraw\s*[-+]?%\}")
_CLOSERS = {"{": "}}", "%": "%}", "#": "#}"}


class Tag(NamedTuple):
    kind: str  # "{" for an expression, "%" for a statement, "#" for a comment or either end of raw
    start: int
    end: int


def tags(origin: Origin) -> Iterator[Tag]:
    text, position = origin.text, 0
    if len(text) > LONGEST_TEMPLATE:
        limit = f"{LONGEST_TEMPLATE:,}"
        raise Error(f"This is longer than the limit of {limit} characters.", origin=origin)
    while opener := _OPENER.search(text, position):
        kind, start = opener[0][1], opener.start()
        if kind == "%" and (raw := _RAW.match(text, start)):
            end_raw = _END_RAW.search(text, raw.end())
            if not end_raw:
                raise _unclosed(origin, start, "{% raw %}", "{% endraw %}")
            yield Tag("#", start, raw.end())
            start, position = end_raw.span()
            kind = "#"
        elif (position := _end(text, kind, opener.end())) < 0:
            raise _unclosed(origin, start, opener[0], _CLOSERS[kind])
        yield Tag(kind, start, position)


def _end(text: str, kind: str, position: int) -> int:
    closer = _CLOSERS[kind]
    if kind == "#":
        at = text.find(closer, position)
        return at if at < 0 else at + 2
    depth = 0
    for found in _INSIDE.finditer(text, position):
        if depth <= 0 and text.startswith(closer, found.start()):
            return found.start() + 2
        depth += (found[0] == "{") - (found[0] in ("}", "%}"))
    return -1


def _unclosed(origin: Origin, start: int, opener: str, closer: str) -> Error:
    return Error(
        f"{opener} is never closed by {closer}.", origin=origin, line=origin.line_at(start)
    )

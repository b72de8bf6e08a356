"""The little that must be known of SQL's spelling to handle it without parsing it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

lazy from nbtools.dialects.tokens import comment_end

_TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\* )
    | (?P<string> [eE]'(?:[^'\\]|\\.|'')*+'? | '(?:[^']|'')*+'?
                | \$(?P<tag>[^\W\d]\w*|)\$ .*? (?:\$(?P=tag)\$|\Z) )
    | (?P<name> "(?:[^"]|"")*+"? | `[^`]*+`? | \w[\w$]*+ )
    | (?P<mark> \S )
    """,
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str  # string, name or mark
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def name(self) -> str:
        """A name without its quotes, in lower case."""
        return self.text.strip('"`').lower()


def tokens(sql: str) -> Iterator[Token]:
    """Everything but comments and white space."""
    position = 0
    while found := _TOKEN.search(sql, position):
        position = found.end()
        if found[0] == "/*":
            position = comment_end(sql, position, nests=True)
        elif found.lastgroup != "comment":
            yield Token(found.lastgroup or "", found[0], found.start())


def first_word(sql: str) -> str:
    """The first token in lower case; nothing if there are only comments."""
    token = next(tokens(sql), None)
    return token.text.lower() if token else ""


def statements(script: str) -> Iterator[str]:
    """The script's statements, without their semicolons or any that is only a comment."""
    start, is_blank = 0, True
    for token in tokens(script):
        if token.text != ";":
            is_blank = False
            continue
        if not is_blank:
            yield script[start : token.start]
        start, is_blank = token.end, True
    if not is_blank:
        yield script[start:]


def without_final_semicolon(sql: str) -> str:
    """Blanks the closing semicolons, so that every other character keeps its place."""
    if ";" not in sql:
        return sql
    for token in reversed(list(tokens(sql))):
        if token.text != ";":
            break
        sql = f"{sql[: token.start]} {sql[token.end :]}"
    return sql


def with_ctes(sql: str, ctes: list[tuple[str, str]]) -> tuple[int, str]:
    """Where to put, and what, so that `sql` starts with these (name, select) pairs."""
    listed = ", ".join(f"{name} as (\n{select}\n)" for name, select in ctes)
    opening = tokens(sql)
    first = next(opening, None)
    if first is None or first.text.lower() != "with":
        return 0, f"with {listed}\n"
    second = next(opening, first)
    return (second if second.text.lower() == "recursive" else first).end, f" {listed},"

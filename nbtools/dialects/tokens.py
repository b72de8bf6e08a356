"""Words, strings and comments: enough of each dialect to see where a statement ends.

sqlglot's tokenizer will not do for this: it folds what follows a word such as EXECUTE into one
string, up to the next semicolon, and T-SQL needs no semicolons.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

_PLAIN = r"'(?:[^']|'')*+'"
_ESCAPED = r"'(?:[^'\\]|\\.|'')*+'"
_DOLLARS = r"\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)"
_DOUBLE = r'"(?:[^"]|"")*+"'
_POSTGRES = (r"--", rf"[eE]{_ESCAPED}|{_PLAIN}|{_DOLLARS}", _DOUBLE)
_SYNTAX = {  # what starts a line comment; a string; a quoted name
    "duckdb": _POSTGRES,
    "postgres": _POSTGRES,
    "snowflake": (r"--|//", rf"{_ESCAPED}|\$\$.*?\$\$", _DOUBLE),
    "bigquery": (
        r"--|\#",
        rf"'''.*?'''|\"\"\".*?\"\"\"|{_ESCAPED}|\"(?:[^\"\\]|\\.)*+\"",
        "`[^`]*+`",
    ),
    "tsql": (r"--", _PLAIN, rf"{_DOUBLE}|\[(?:[^\]]|\]\])*+(?:\]|\Z)"),
}
_NESTS_COMMENTS = {"duckdb", "postgres", "tsql"}
_COMMENT_MARK = re.compile(r"/\*|\*/")
_NESTING = {"(": 1, "[": 1, "CASE": 1, ")": -1, "]": -1, "END": -1}

DIALECTS = tuple(_SYNTAX)


class Token(NamedTuple):
    kind: str  # comment, string, name, word or symbol
    text: str
    start: int
    end: int
    word: str  # a word in upper case, a symbol as it is, otherwise empty


@cache
def _pattern(dialect: str) -> re.Pattern[str]:
    comment, string, name = _SYNTAX[dialect]
    return re.compile(
        rf"(?P<comment>(?:{comment})[^\n]*|/\*)|(?P<string>{string})|(?P<name>{name})"
        rf"|(?P<word>[\w@${'#' * (dialect == 'tsql')}]+)|(?P<symbol>::|:=|<<|>>|[-+*/]=|\S)",
        re.DOTALL,
    )


def tokenize(text: str, dialect: str) -> Iterator[Token]:
    search, position = _pattern(dialect).search, 0
    while found := search(text, position):
        kind, (start, position) = found.lastgroup or "", found.span()
        if found[0] == "/*":
            position = comment_end(text, position, nests=dialect in _NESTS_COMMENTS)
        word = found[0].upper() if kind in ("word", "symbol") else ""
        yield Token(kind, text[start:position], start, position, word)


def code_tokens(text: str, dialect: str) -> list[Token]:
    return [token for token in tokenize(text, dialect) if token.kind != "comment"]


def comment_end(text: str, position: int, *, nests: bool) -> int:
    """Where the block comment that is open at this position ends."""
    depth = 1
    for mark in _COMMENT_MARK.finditer(text, position):
        depth += -1 if mark[0] == "*/" else nests
        if not depth:
            return mark.end()
    return len(text)


def comment_lines(token: Token) -> list[str]:
    """What a comment says, without its marks."""
    if not token.text.startswith("/*"):
        return [re.sub(r"^(--|//|#) ?", "", token.text).rstrip()]
    lines = token.text[2:].removesuffix("*/").strip("*").strip().splitlines()
    return [line.strip().removeprefix("* ") for line in lines]


def outermost(tokens: Sequence[Token], start: int = 0) -> Iterator[int]:
    """The positions of the tokens outside brackets and CASE, and of each opening one."""
    depth = 0
    for position in range(start, len(tokens)):
        word = tokens[position].word
        if word == ";":
            depth = 0  # an unclosed bracket spoils one statement, not the rest
        if not depth:
            yield position
        if not position or tokens[position - 1].word != ".":
            depth = max(0, depth + _NESTING.get(word, 0))


def find(tokens: Sequence[Token], words: Collection[str], start: int = 0) -> int:
    """The position of the first outermost token among `words`, or the end."""
    return next((at for at in outermost(tokens, start) if tokens[at].word in words), len(tokens))


def closing(tokens: Sequence[Token], opening: int) -> int:
    """The position of the bracket that closes the one at `opening`."""
    outside = outermost(tokens, opening)
    next(outside)
    return next(outside, len(tokens)) - 1


def split_on_commas(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    commas = [at for at in outermost(tokens) if tokens[at].word == ","]
    bounds = zip([-1, *commas], [*commas, len(tokens)], strict=True)
    return [tokens[after + 1 : before] for after, before in bounds if before > after + 1]


def opening_words(tokens: Sequence[Token]) -> str:
    return " ".join(token.word for token in tokens[:12])


def spelling(tokens: Sequence[Token]) -> str:
    """The tokens as one line, without their comments."""
    return "".join(
        (" " if at and token.start > tokens[at - 1].end else "") + token.text
        for at, token in enumerate(tokens)
    )

"""Pointing a query at versions that only this connection may see yet."""

import re
from collections.abc import Callable, Iterator

from nbtools.engines import sqltext
from nbtools.engines.sqltext import Token

_BEFORE_TABLE = frozenset({"from", "join", ",", "("})
_NO_ALIAS = re.compile(
    "where|group|having|qualify|window|order|sort|cluster|distribute|limit|offset|union|except"
    "|minus|intersect|join|inner|left|right|full|cross|natural|semi|anti|on|using|lateral|select"
)
_STRING_OR_OTHER = re.compile(
    r"""--[^\n]* | /\*.*?\*/ | `[^`]*` | \b[rR](?:'[^']*'|"[^"]*")
      | (?P<string> '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" )""",
    re.VERBOSE | re.DOTALL,
)

type Splice = tuple[int, int, str]  # the start and end of some text, and what replaces it


def without_escaped_quotes(sql: str) -> str:
    """Respell \\' as \\u0027, since `sqltext` would take it for the end of the string."""

    def respell(escape: re.Match[str]) -> str:
        return f"\\u{ord(escape[0][1]):04x}" if escape[0][1] in "'\"" else escape[0]

    def in_string(found: re.Match[str]) -> str:
        return re.sub(r"(?s)\\.", respell, found[0]) if found["string"] else found[0]

    return _STRING_OR_OTHER.sub(in_string, sql) if "\\" in sql else sql


def splices(sql: str, stand_in: Callable[[tuple[str, ...]], str | None]) -> Iterator[Splice]:
    """Where the query reads a table for whose name `stand_in` has a select."""
    tokens = [*sqltext.tokens(sql), *[Token("mark", "", len(sql))] * 3]
    words = [token.text.lower() for token in tokens]
    ctes = {t.name for i, t in enumerate(tokens) if words[i + 1 : i + 3] == ["as", "("]}
    for first in range(1, len(tokens)):
        if tokens[first].kind != "name" or words[first - 1] not in _BEFORE_TABLE:
            continue
        last = first
        while words[last + 1] == "." and tokens[last + 2].kind == "name":
            last += 2
        name = tuple(unquoted(token) for token in tokens[first : last + 1 : 2])
        follows_from = words[first - 1] in ("from", "join") and words[first - 2] != "distinct"
        if len(name) == 1 and (not follows_from or name[0].lower() in ctes):
            continue
        if select := stand_in(name):
            has_alias = tokens[last + 1].kind == "name" and not _NO_ALIAS.fullmatch(words[last + 1])
            alias = "" if has_alias else f" as {tokens[last].text}"
            yield tokens[first].start, tokens[last].end, f"({select}\n){alias}"


def spliced(sql: str, changes: list[Splice]) -> str:
    for start, end, text in reversed(changes):
        sql = sql[:start] + text + sql[end:]
    return sql


def original_offset(offset: int, changes: list[Splice]) -> int:
    for start, end, text in changes:
        if offset > start:
            offset = max(start, offset - len(text) + end - start)
    return offset


def unquoted(token: Token) -> str:
    return token.text[1:-1].replace("``", "`") if token.text.startswith("`") else token.text

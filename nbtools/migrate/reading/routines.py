"""The head of a procedure or function: its name, its parameters, and where its body is."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nbtools.dialects.tokens import Token, closing, find, spelling
from nbtools.migrate.reading.calls import read_name
from nbtools.migrate.reading.cursor import Cursor
from nbtools.migrate.reading.statements import Name

ROUTINE = re.compile(
    r"(CREATE|ALTER)( OR REPLACE| OR ALTER)?( SECURE| TEMP\w*)? (PROC|PROCEDURE|FUNCTION)\b"
)
_SKIPPED_ON_NULL = re.compile(r"\bstrict\b|\breturns null on null\b")
_RUN_AS = ("CALLER", "OWNER", "SELF")


class Head(NamedTuple):
    name: Name
    parameters: Sequence[Token]
    body: Token | None  # its first token, or the string that holds it; None if it is not converted


def read_head(cursor: Cursor) -> Head:
    """Leaves the cursor at the body, or past one that is not in SQL."""
    tokens = cursor.tokens
    kind = find(tokens, ("PROC", "PROCEDURE", "FUNCTION"), cursor.at)
    name, first = read_name(tokens, kind + 1)
    cursor.at = first
    if cursor.word() == "(":
        cursor.at = closing(tokens, first) + 1
        parameters = tokens[first + 1 : cursor.at - 1]
    else:
        while cursor.word() and not _ends_parameters(cursor):
            cursor.at += 1
        parameters = tokens[first : cursor.at]
    body = _find_body(cursor)
    can_write = tokens[kind].word != "FUNCTION" or cursor.dialect == "postgres"
    if not can_write and cursor.word() != "BEGIN":
        cursor.move_to("GO")
    return Head(name, parameters, body if can_write else None)


def unquoted(body: Token) -> str:
    if not body.text.startswith("$"):
        return body.text[1:-1].replace("''", "'")
    mark = body.text[: body.text.index("$", 1) + 1]
    return body.text[len(mark) :].removesuffix(mark)


def _ends_parameters(cursor: Cursor) -> bool:
    is_type_next = cursor.word(-1).startswith("@")
    return cursor.word() == "WITH" or (cursor.word() == "AS" and not is_type_next)


def _find_body(cursor: Cursor) -> Token | None:
    tokens, start = cursor.tokens, cursor.at
    while cursor.word() not in ("", ";", "BEGIN", "DECLARE"):
        cursor.at += 1
        if cursor.word(-1) == "AS" and cursor.word() not in ("", *_RUN_AS):
            break
    if cursor.word() in ("", ";") and not (cursor.dialect == "tsql" and cursor.word(-1) == "AS"):
        return None
    body = tokens[min(cursor.at, len(tokens) - 1)]
    if cursor.dialect == "tsql" or body.word in ("BEGIN", "DECLARE"):
        return body
    around = [each for each in tokens[start : find(tokens, (";",), cursor.at)] if each is not body]
    options = spelling(around).lower()
    language = re.search(r"language '?(\w+)", options)
    is_sql = not language or language[1] in ("sql", "plpgsql")
    if body.kind == "string" and is_sql and not _SKIPPED_ON_NULL.search(options):
        return body
    cursor.move_to()
    return None

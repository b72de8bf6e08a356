"""What a script is made of, and what the first words of a statement say about it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from nbtools.migrate.reading.tokens import (
    Token,
    closing,
    find,
    outermost,
    spelling,
    split_on_commas,
)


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
    forgets: str = ""  # a variable that it sets to something no model can know
    schema: str = ""  # from here on, that of tables named without one
    guard: str = ""  # the boolean variable that stands for the IF around it
    ignored: str = ""  # why it has no bearing on any table's rows
    refused: str = ""  # why it is not converted
    note: str = ""  # what it means for the models, if that is not plain from their SQL


_IGNORED = {
    r"(BEGIN|START)( TRAN\w*| WORK|$)|COMMIT|END": "dbt runs each model in its own transaction.",
    r"PRINT|SYSTEM\$LOG\w*|RAISE (NOTICE|INFO|LOG|DEBUG|WARNING)": "It only prints a message.",
    r"GRANT|REVOKE|ALTER .* OWNER TO": "Permissions belong in dbt's `grants` config.",
    r"COMMENT ON|EXEC(UTE)? (SYS \. )?SP_ADDEXTENDEDPROPERTY": "Descriptions belong in dbt's YAML.",
    r"ANALYZE|VACUUM|CHECKPOINT|UPDATE STATISTICS|LOCK|NULL$"
    r"|(CREATE|DROP) ((NON)?CLUSTERED )?(COLUMNSTORE )?INDEX": "It changes no rows.",
    r"CREATE (SCHEMA|DATABASE)|USE": "dbt's profile says where models are built.",
    r"DROP PROC": "It changes no rows.",
    r"SET (NOCOUNT|XACT_ABORT|TRANSACTION|STATISTICS|LOCK_TIMEOUT|DEADLOCK_PRIORITY|IDENTITY_INSERT"
    r"|(ANSI_\w+|QUOTED_IDENTIFIER|ARITHABORT) ON"
    r"|(LOCAL )?(\w+_TIMEOUT|\w*WORK_MEM|CLIENT_\w+|THREADS|MEMORY_LIMIT))": (
        "This setting changes no rows."
    ),
}
_REFUSED = {
    r"(OPEN|FETCH|CLOSE|DEALLOCATE)\b|(DECLARE |LET )?\S+ (\w+ ){0,2}CURSOR\b": (
        "A cursor works row by row. Write it as one INSERT, UPDATE or DELETE."
    ),
    r"EXEC(UTE)? (\(|IMMEDIATE|(SYS \. )?SP_EXECUTESQL|@|FORMAT|$)|PREPARE\b": (
        "Dynamic SQL is only known when it runs. Write the statement out, with Jinja if it varies."
    ),
    r"(EXEC|EXECUTE|CALL|PERFORM)\b": "It runs dynamic SQL, or a procedure whose body is not here.",
    r"(ROLLBACK|SAVEPOINT|SAVE)\b": "A model cannot take back earlier statements.",
    r"(RAISE|RAISERROR|THROW|ASSERT)\b": "Stopping on bad data is the job of a dbt test.",
    r"SET @@": "A model cannot change the session's settings.",
    r"(GOTO|BREAK|CONTINUE|LEAVE|EXIT)\b": "A model cannot jump.",
    r"(COPY|BULK|LOAD|PUT|EXPORT)\b": "Files are loaded outside dbt, or as seeds.",
}
_ROW_COUNT = re.compile(
    r"(?:SET |SELECT |GET DIAGNOSTICS )?(\S+) :?= (?:@@ROW_?COUNT|SQLROWCOUNT|ROW_COUNT)"
)
_WHOLE_STARTS = re.compile(r"INSERT INTO|DELETE FROM|MERGE INTO|CREATE |TRUNCATE |UPDATE (?!SET)")


def statement_end(tokens: Sequence[Token], start: int, text: str) -> int:
    """At a semicolon; or, where one is left out between two writes, at the blank line."""
    is_write = _WHOLE_STARTS.match(opening_words(tokens[start : start + 2]))
    for at in outermost(tokens, start):
        if tokens[at].word == ";":
            return max(at, start + 1)
        if (
            is_write
            and at > start
            and tokens[at - 1].word not in ("THEN", "DO", "FOR", "ON", "AS")
            and text.count("\n", tokens[at - 1].end, tokens[at].start) > 1
            and _WHOLE_STARTS.match(opening_words(tokens[at : at + 2]))
        ):
            return at
    return len(tokens)


def row_count_holder(tokens: Sequence[Token]) -> str:
    """The variable in `set @n = @@rowcount`, or its like in another dialect."""
    found = _ROW_COUNT.fullmatch(opening_words(tokens))
    is_column = found and found[0].endswith(" ROW_COUNT") and not found[0].startswith("GET ")
    return variable_name(found[1]) if found and not is_column else ""


def opening_words(tokens: Sequence[Token]) -> str:
    return " ".join(token.word for token in tokens[:12])


def why_ignored(words: str) -> str:
    return next((why for start, why in _IGNORED.items() if re.match(rf"({start})\b", words)), "")


def why_refused(words: str) -> str:
    starts = _REFUSED.items()
    return next((why for start, why in starts if re.match(start, words.rstrip() + " ")), "")


def schema_chosen(tokens: Sequence[Token], dialect: str) -> str:
    """The schema that a USE or a SET search_path puts first."""
    words = opening_words(tokens)
    if words.startswith("USE SCHEMA ") or (words.startswith("USE ") and dialect == "duckdb"):
        return tokens[-1].text.strip("\"'")
    if re.match(r"SET SEARCH_PATH (TO|=) ", words):
        return tokens[3].text.strip("\"'").partition(",")[0]
    return ""


def variable_name(text: str) -> str:
    return text.strip('@:$"`').lower()


def declarations(tokens: Sequence[Token], *, parameters: bool = False) -> list[Assignment]:
    """Read `a int = 1, b date`, or BigQuery's `a, b int64 default 1`."""
    found: list[Assignment] = []
    for item in reversed(_items(tokens)):
        while len(item) > 1 and item[0].word in ("IN", "OUT", "INOUT"):
            item = item[1:]
        equals = find(item, ("=", ":=", "DEFAULT"))
        name = variable_name(item[0].text)
        type_ = spelling([token for token in item[1:equals] if token.word not in _NOT_TYPES])
        value = spelling([token for token in item[equals + 1 :] if token.word != "OUTPUT"])
        if len(item) == 1 and found and not parameters:
            type_, value = found[-1].type, found[-1].value
        found.append(Assignment(name, type_, value, parameters))
    return found[::-1]


_NOT_TYPES = {"AS", "CONSTANT", "NOT", "NULL", "OUT", "OUTPUT", "READONLY"}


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

"""What a statement that holds no others means, as far as its words tell without a parser."""

import contextlib
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from nbtools.dialects.tokens import Token, find, opening_words, spelling, split_on_commas
from nbtools.errors import Error
from nbtools.migrate.reading import parsing
from nbtools.migrate.reading.calls import read_name
from nbtools.migrate.reading.declarations import (
    assignment,
    declarations,
    tuple_assignment,
    variable_name,
)
from nbtools.migrate.reading.statements import Assignment

WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "DROP", "TRUNCATE", "CALL"}
RETURNS = "A model returns nothing but its rows."
PRINTS = "It only prints a message."
RAISES = "Stopping on bad data is the job of a dbt test."
TAKES_BACK = "A model cannot take back earlier statements."
NO_SEMICOLON = "It runs into the next statement. Is a semicolon missing?"
_RUNS_PROCEDURE = (
    "It runs a procedure that the script has not defined. Put its CREATE PROCEDURE above, or delete"
    " the call if it only logs."
)
_DYNAMIC = "Dynamic SQL is only known when it runs. Write it out, with Jinja if it varies."
_PROFILE_SAYS = "dbt's profile says where models are built."

_IGNORED = {
    r"(BEGIN|START)( TRAN\w*| WORK|$)|COMMIT|END": "dbt runs each model in its own transaction.",
    r"PRINT|SYSTEM\$LOG\w*|RAISE (NOTICE|INFO|LOG|DEBUG|WARNING)"
    r"|RAISERROR \( [^,]* , (\d|10)(?= ,)": PRINTS,
    r"GRANT|REVOKE|ALTER .* OWNER TO": "Permissions belong in dbt's `grants` config.",
    r"COMMENT ON|EXEC(UTE)? (SYS \. )?SP_ADDEXTENDEDPROPERTY": "Descriptions belong in dbt's YAML.",
    r"SHOW|DESC(RIBE)?|ANALYZE|VACUUM|CHECKPOINT|(UPDATE|CREATE) STATISTICS|LOCK|NULL$"
    r"|WAITFOR DELAY"
    r"|ALTER (TABLE|VIEW) .* (SET OPTIONS|SET COMMENT|CLUSTER BY|(NO)?CHECK CONSTRAINT)"
    r"|DROP (PROC|PROCEDURE|FUNCTION)|REINDEX|ALTER INDEX .* (REBUILD|REORGANIZE)"
    r"|(CREATE|DROP) ((NON)?CLUSTERED )?(COLUMNSTORE )?INDEX": "It changes no rows.",
    r"CREATE (SCHEMA|DATABASE)(?!.* CLONE )|USE": _PROFILE_SAYS,
    r"(DROP|ALTER) SEQUENCE|DBCC CHECKIDENT": "The models number new rows themselves.",
    r"SET (?!.*_NULLS? .*OFF)(NOCOUNT|XACT_ABORT|TRANSACTION|STATISTICS|LOCK_TIMEOUT"
    r"|DEADLOCK_PRIORITY|IDENTITY_INSERT|DATEFIRST 7|LANGUAGE (US_)?ENGLISH"
    r"|(ANSI_\w+|QUOTED_IDENTIFIER|ARITHABORT|CONCAT_NULL_YIELDS_NULL) ON"
    r"|(LOCAL )?(\w+_TIMEOUT|\w*WORK_MEM|CLIENT_\w+|THREADS|MEMORY_LIMIT))"
    r"|ALTER SESSION (UN)?SET (QUERY_TAG|\w*TIMEOUT\w*)(?![^,]*,)|SET @@QUERY_LABEL"
    r"|SET (CHECK_FUNCTION_BODIES|XMLOPTION|DEFAULT_TABLE\w+|STANDARD_CONFORMING_STRINGS = ON)": (
        "This setting changes no rows."
    ),
}
_REFUSED = {
    r"(OPEN|FETCH|CLOSE|DEALLOCATE)\b|(DECLARE |LET )?\S+ (\w+ ){0,2}CURSOR\b": (
        "A cursor works row by row. Write it as one INSERT, UPDATE or DELETE."
    ),
    r"EXEC(UTE)? (\(|IMMEDIATE|(SYS \. )?SP_EXECUTESQL|@\w+ (?!=)|FORMAT|$)|PREPARE\b": _DYNAMIC,
    r"(EXEC|EXECUTE|CALL|PERFORM)\b": _RUNS_PROCEDURE,
    r"(ROLLBACK|SAVEPOINT|SAVE)\b": TAKES_BACK,
    r"(RAISE|RAISERROR|THROW|ASSERT)\b": RAISES,
    r"SET (@@|\w+ (,|ON|OFF) |(DATEFIRST|DATEFORMAT|LANGUAGE|ROWCOUNT) (?!=))|ALTER SESSION": (
        "A model cannot change the session's settings."
    ),
    r"(GOTO|BREAK|CONTINUE|LEAVE|EXIT)\b": "A model cannot jump.",
    r"(COPY|BULK|LOAD|PUT|EXPORT)\b": "Files are loaded outside dbt, or as seeds.",
}
# T-SQL wants CREATE SCHEMA alone in its batch, so that inside an IF it is written as a string.
_QUOTED_SCHEMA = re.compile(r"(?i)exec(ute)? ?\( ?n?'create schema \S+( authorization \S+)?' ?\)")
_ROW_COUNT = re.compile(
    r"(?:SET |SELECT |GET DIAGNOSTICS )?(\S+) :?= (?:@@ROW_?COUNT|SQLROWCOUNT|ROW_COUNT)"
)


def meaning(tokens: Sequence[Token], text: str, dialect: str, *, declares: bool) -> dict[str, Any]:
    """The fields of its Statement. It `declares` if it stands between DECLARE and BEGIN."""
    words, verb = opening_words(tokens), tokens[0].word
    rest = tokens[1 + words.startswith("SET VARIABLE ") :]
    # In these two a bare SET changes a setting.
    is_set = words.startswith("SET VARIABLE " if dialect in ("duckdb", "postgres") else "SET ")
    if _hides_a_write(tokens, words):
        return {"refused": NO_SEMICOLON}
    if dialect == "postgres" and words.startswith("RETURN QUERY "):  # the function goes on
        return {"sql": spelling(tokens[2:])}
    if verb == "RETURN":
        return _only_shown(rest, dialect, RETURNS)
    if verb == "RAISE" and _why_ignored(words):
        return _only_shown(tokens[2:], dialect, PRINTS)
    if _QUOTED_SCHEMA.fullmatch(spelling(tokens[:5])) and len(tokens) <= 5:
        return {"ignored": _PROFILE_SAYS}
    if holder := _row_count_holder(words):
        return {"forgets": [holder], "ignored": "It keeps a row count, which no model has."}
    if chosen := _place_chosen(tokens, words, dialect):
        return chosen
    if not declares and (assigned := assignment(tokens)):
        return {"assignments": [assigned]}
    if not declares and (why := _why_ignored(words)):
        return {"ignored": why}
    is_dynamic = verb == "EXECUTE" and dialect == "postgres"  # where it calls no procedure
    if why := _DYNAMIC if is_dynamic else _why_refused(words):
        return {"refused": why, **_variables_filled(tokens)}
    if dialect == "tsql" and verb == "SELECT" and (listed := _select_of_assignments(rest)):
        return {"assignments": listed}
    if re.match(r"DECLARE @\S+ (AS )?TABLE\b", words):
        return {"sql": f"create table {tokens[1].text} {spelling(tokens[find(tokens, ('(',)) :])}"}
    if declares or verb in ("DECLARE", "LET"):
        return {"assignments": declarations(tokens if declares else rest)}
    if is_set and (several := tuple_assignment(rest)):
        return several
    if is_set and (assigned := assignment(rest)):
        return {"assignments": [assigned]}
    return {"sql": text[tokens[0].start : tokens[-1].end]}


def _only_shown(values: Sequence[Token], dialect: str, why: str) -> dict[str, Any]:
    """What RETURN or RAISE NOTICE computes is of no account, unless a function in it writes."""
    with contextlib.suppress(Error, RecursionError):
        if parsing.may_write(f"select {spelling(values)}", dialect):
            return {"refused": _RUNS_PROCEDURE}
    return {"ignored": why}


def _variables_filled(tokens: Sequence[Token]) -> dict[str, Any]:
    """What a cursor fetches is unknown. What a procedure gives back is asked for as a var."""
    if tokens[0].word == "FETCH":
        return {"forgets": [variable_name(t.text) for t in tokens[find(tokens, ("INTO",)) + 1 :]]}
    given = [
        variable_name(t.text) for t, after in pairwise(tokens) if after.word in ("OUT", "OUTPUT")
    ]
    if tokens[0].word in ("EXEC", "EXECUTE") and (status := assignment(tokens[1:])):
        given.append(status.name)
    return {"assignments": [Assignment(name, is_parameter=True) for name in given]}


def _select_of_assignments(tokens: Sequence[Token]) -> list[Assignment]:
    """T-SQL's `select @a = 1, @b = 2`, which with no table is a SET."""
    if find(tokens, ("FROM", "WHERE")) < len(tokens):
        return []
    items = [item for item in split_on_commas(tokens) if item[0].word.startswith("@")]
    return list(filter(None, map(assignment, items)))


def _hides_a_write(tokens: Sequence[Token], words: str) -> bool:
    """Whether a statement that would be passed over unparsed has swallowed one that matters."""
    is_passed_over = _why_ignored(words) or words.startswith(("RETURN", "SET SEARCH_PATH"))
    if not is_passed_over or words.startswith(("GRANT", "REVOKE")):
        return False
    return any(token.word in WRITES for token in tokens[1:])


def _row_count_holder(words: str) -> str:
    """The variable in `set @n = @@rowcount`, or its like in another dialect."""
    found = _ROW_COUNT.fullmatch(words)
    is_column = words.endswith(" ROW_COUNT") and not words.startswith("GET ")
    return variable_name(found[1]) if found and not is_column else ""


def _why_ignored(words: str) -> str:
    return next((why for start, why in _IGNORED.items() if re.match(rf"({start})\b", words)), "")


def _why_refused(words: str) -> str:
    starts = _REFUSED.items()
    return next((why for start, why in starts if re.match(start, words.rstrip() + " ")), "")


def _place_chosen(tokens: Sequence[Token], words: str, dialect: str) -> dict[str, Any]:
    """Where a USE or a SET search_path has tables looked for."""
    if re.match(r"SET SEARCH_PATH (TO|=) ", words):
        database, schema = "", tokens[3].text.strip("\"'").partition(",")[0]
    elif re.match(r"USE (?!ROLE |WAREHOUSE |SECONDARY )", words):
        kind = tokens[1].word if len(tokens) > 2 and tokens[2].word != "." else ""
        first, *more = read_name(tokens, 1 + bool(kind))[0]
        is_schema = kind == "SCHEMA" or dialect == "duckdb"
        database, schema = (first, more[0]) if more else ("", first) if is_schema else (first, "")
    else:
        return {}
    if not schema:
        return {"database": database, "ignored": _PROFILE_SAYS}
    return {"database": database, "schema": schema, "note": f"Tables are looked for in {schema}."}

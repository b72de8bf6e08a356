"""An IF as guards: for each arm a variable, which is 1 if the arm's statements run."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nbtools.migrate.reading.plain import RETURNS
from nbtools.migrate.reading.statements import Assignment, Statement

_ASKS_CATALOG = re.compile(r"(?i)object_id|to_regclass|\bsys\W|sysobjects|information_schema")
_ASKS_FOR_MORE = re.compile(r"(?i)\bcolumns\b|\bcol_length\b|@")
_TABLE_DDL = re.compile(r"(?i)(drop|create)\s+(table|view)\s+(?!if\b)(?=(?P<table>[^\s(]+))")
_EMPTYING = re.compile(r"(?i)(truncate|delete)\s+((table|from)\s+)?(?P<table>\S+)$")


class Arm(NamedTuple):
    guard: str
    is_else: bool
    condition: str
    head: Statement
    body: Sequence[Statement]


def reached(guard: str, condition: str, outer: str, earlier: Sequence[Arm]) -> Assignment:
    tests = [f"getvariable('{outer}') = 1"] if outer else []
    tests += [f"getvariable('{arm.guard}') = 0" for arm in earlier]
    tests += [f"({condition})"] if condition else []
    return Assignment(guard, value=f"case when {' and '.join(tests)} then 1 else 0 end")


def fold_existence_check(arms: Sequence[Arm], outer: str) -> None:
    """`IF OBJECT_ID('t') IS NOT NULL DROP TABLE t` is the old way to say IF EXISTS."""
    made, *rest = ([s for s in arm.body if not s.ignored or s.ignored == RETURNS] for arm in arms)
    emptied = [each for body in rest for each in body]  # ELSE TRUNCATE does no harm to a new table
    tables = {_table_in(_TABLE_DDL, each) for each in made}
    condition = arms[0].condition.lower()
    if (
        not _ASKS_CATALOG.search(condition)
        or _ASKS_FOR_MORE.search(condition)
        or not (tables and tables <= set(re.split(r"[][.'\"]", condition)) - {""})
        or not all(_table_in(_EMPTYING, each) in tables for each in emptied)
    ):
        return
    for arm in arms:
        arm.head.assignments, arm.head.ignored = (), "It is read as IF EXISTS or IF NOT EXISTS."
    for each in (*made, *emptied):
        test = "if exists" if each.sql[:4].lower() == "drop" else "if not exists"
        each.sql = _TABLE_DDL.sub(rf"\1 \2 {test} ", each.sql, 1)
        each.guard = outer


def _table_in(form: re.Pattern[str], statement: Statement) -> str:
    found = form.match(statement.sql)
    return found["table"].rpartition(".")[2].strip('[]"`').lower() if found else ""


def refuse_early_returns(statements: Sequence[Statement]) -> None:
    """A RETURN inside an IF matters if anything that follows has an effect."""
    is_followed = False
    for statement in reversed(statements):
        if statement.ignored == RETURNS and statement.guard and is_followed:
            statement.ignored, statement.refused = "", "A model cannot return early."
        is_followed |= bool(statement.sql or statement.refused or statement.defines)

"""Whether an exception handler only reports a failure, or is another way to reach a result.

The first kind needs no counterpart: dbt reports a model that fails, and inputs on which the script
fails are not compared.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from nbtools.dialects.tokens import code_tokens
from nbtools.migrate.reading import plain
from nbtools.migrate.reading.declarations import variable_name
from nbtools.migrate.reading.statements import Statement

ONLY_REPORTS = "It only reports a failure, as dbt does for a model that fails."
RECOVERS = (
    "This exception handler carries on as if nothing had failed, which a model cannot."
    " Rule the failure out with a condition, or have the handler raise it again."
)

_ANY_FAILURE = {"", "OTHERS", "OTHER", "ERROR", "STATEMENT_ERROR", "EXPRESSION_ERROR"}
_THE_FAILURE = re.compile(r"ERROR_(MESSAGE|NUMBER|LINE|STATE)|SQL(ERRM|STATE|CODE)|@@ERROR|STACKED")


def only_reports(caught: str, body: Sequence[Statement], guard: str, dialect: str) -> bool:
    """`caught` is what follows its WHEN, and `guard` that of the block which it belongs to."""
    if raises := [each for each in body if each.refused == plain.RAISES]:
        return any(each.guard == guard for each in raises)  # or else it lets some failures pass
    tells, holders = False, set[str]()  # the variables that hold something of the failure
    for statement in body:
        tokens = code_tokens(statement.text, dialect)
        words = {token.word for token in tokens}
        reads_holder = any(variable_name(word) in holders for word in words)
        if reads_holder or any(map(_THE_FAILURE.fullmatch, words)):
            tells = True
            holders.update(statement.variables_set)
            if tokens[0].word == "GET":
                holders.update(variable_name(a.text) for a, b in pairwise(tokens) if "=" in b.word)
        elif _may_write(statement, tokens[0].word, words):
            return False
        tells |= statement.ignored in (plain.PRINTS, plain.RETURNS) or tokens[0].word == "SELECT"
    return tells and caught in _ANY_FAILURE


def stops(body: Sequence[Statement], guard: str) -> bool:
    """Whether nothing runs after it. T-SQL does go on after RAISERROR, but the run has failed."""
    always = (each for each in body if each.guard == guard)
    return any(each.refused == plain.RAISES or each.ignored == plain.RETURNS for each in always)


def _may_write(statement: Statement, verb: str, words: set[str]) -> bool:
    if verb == "SELECT":
        return "INTO" in words or statement.calls is not None
    return bool(statement.sql) or statement.refused not in ("", plain.TAKES_BACK)

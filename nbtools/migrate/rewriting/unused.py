"""Variables that no table depends on, such as timings and messages, need not be converted."""

from collections.abc import Sequence

from nbtools.dialects.tokens import code_tokens
from nbtools.errors import Error
from nbtools.migrate.reading import parsing
from nbtools.migrate.reading.declarations import variable_name
from nbtools.migrate.reading.plain import WRITES
from nbtools.migrate.reading.statements import Statement


def excuse_unused_variables(statements: Sequence[Statement], dialect: str) -> None:
    """Backwards, so that each assignment is judged by what comes after it."""
    if not any(each.refused and each.assignments for each in statements):
        return
    needed: set[str] = set()
    for statement in reversed(statements):
        unknown = statement.forgets if statement.assignments and statement.refused else ()
        if unknown and needed.isdisjoint(unknown) and _only_computes(statement, dialect):
            statement.refused = ""
            why = "No converted statement depends on it."
            statement.ignored = why if len(unknown) == len(statement.assignments) else ""
        values = [each.value for each in statement.assignments if each.name in needed]
        if values or statement.sql:
            tokens = code_tokens(" ".join([statement.sql, *values]), dialect)
            needed.update(statement.variable(variable_name(t.text.strip("'"))) for t in tokens)
            needed.add(statement.guard)


def _only_computes(statement: Statement, dialect: str) -> bool:
    """A Postgres function may write, and so may text that cannot be parsed."""
    try:
        values = [each.value for each in statement.assignments if each.value]
        calls = any(parsing.may_write(f"select ({value})", dialect) for value in values)
    except Error, RecursionError:
        return False
    words = {token.word for token in code_tokens(statement.text, dialect)}
    return not calls and words.isdisjoint(WRITES)

"""Variables that no table depends on, such as timings and messages, need not be converted."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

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
        if statement.ignored:
            continue
        is_unused = statement.assignments and needed.isdisjoint(statement.variables_set)
        if is_unused and _only_computes(statement, dialect):
            if statement.refused:
                statement.refused, statement.ignored = "", "No converted statement depends on it."
        elif statement.assignments or statement.sql:
            text = " ".join([statement.sql, *(each.value for each in statement.assignments)])
            words = (variable_name(token.text.strip("'")) for token in code_tokens(text, dialect))
            needed.update(words, [statement.guard])


def _only_computes(statement: Statement, dialect: str) -> bool:
    """A Postgres function may write, and so may text that cannot be parsed."""
    try:
        values = [each.value for each in statement.assignments if each.value]
        trees = [parsing.parse(f"select ({value})", dialect) for value in values]
    except (Error, RecursionError):
        return False
    words = {token.word for token in code_tokens(statement.text, dialect)}
    calls = dialect == "postgres" and any(tree.find(exp.Anonymous) for tree in trees)
    return not calls and words.isdisjoint(WRITES)

"""SQL and macros that belong to no node: %%query and run-operation."""

from collections.abc import Callable, Mapping
from typing import Any

from nbtools.engines import sqltext
from nbtools.errors import Error, Origin, did_you_mean, plural, scrub
from nbtools.results.base import Notice, Table
from nbtools.results.run import NodeResult, RunResults
from nbtools.run.compiled import compile_text
from nbtools.run.session import Session

ROWS_SHOWN = 20
_READS = frozenset(
    {"select", "from", "with", "values", "table", "pivot", "unpivot", "describe", "summarize", "("}
)
_WRITES = frozenset({"insert", "update", "delete", "merge"})


def query[T](session: Session, sql: str, read: Callable[[str], T]) -> T:
    """Run the statements as they are, and give the last to `read`."""
    origin = Origin("Query", sql)
    compiled = compile_text(session.context(session.loose_node(origin)), origin, is_select=False)
    try:
        *before, last = list(sqltext.statements(compiled.sql)) or ["select null where false"]
        for statement in before:
            session.engine.execute(statement)
        return read(last)
    except Error as error:
        raise compiled.placed(error, origin) from None


def first_rows(session: Session, statement: str) -> Table | Notice:
    engine = session.engine
    words = {token.text.lower() for token in sqltext.tokens(statement)}
    if sqltext.first_word(statement) not in _READS or words & _WRITES:
        columns, rows = engine.fetch(statement)
        if [column.name for column in columns] in ([], ["Count"], ["Success"]):
            count = rows[0][0] if rows else None
            return Notice("Done." if count is None else f"Done: {plural(count, 'row')}.")
        return Table.of(columns, rows[:ROWS_SHOWN], len(rows))
    columns, rows = engine.sample(statement, ROWS_SHOWN + 1)
    if len(rows) <= ROWS_SHOWN:
        return Table.of(columns, rows, len(rows))
    total = engine.value(f"select count(*) from (\n{statement}\n) as counted")
    return Table.of(columns, rows[:ROWS_SHOWN], total)


def run_operation(session: Session, name: str, arguments: Mapping[str, Any]) -> RunResults:
    context = session.context(session.loose_node(Origin(f"Operation {name}"), name))
    written = session.scope.macros.written(name)
    macro = context.macro(name) or next(iter(written), None)
    if macro is None:
        known = context.known_names(name.rpartition(".")[0])
        raise Error(f"There is no macro named '{name}'.", hint=did_you_mean(name, known))
    result = NodeResult(f"macro.{macro}", macro.name, "operation", messages=context.messages)
    try:
        with session.engine.transaction():
            context.call(macro, **{str(key): value for key, value in arguments.items()})
    except Error as error:
        result.status, result.error = "error", error.at(context.node.origin)
    result.messages = list(map(scrub, result.messages))
    return RunResults([result])

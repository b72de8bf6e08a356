"""The script's side of a comparison: a database of its own in which its statements really run."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta

from nbtools.engines.base import DatabaseError, Engine
from nbtools.engines.relation import Relation, quote
from nbtools.migrate.checking.samples import Rows, Sample
from nbtools.migrate.rewriting import ddl
from nbtools.migrate.rewriting.flow import Table
from nbtools.migrate.rewriting.original import Action
from nbtools.migrate.rewriting.plan import Plan
from nbtools.migrate.rewriting.variables import given_as
from nbtools.migrate.tables import Input, define_macros
from nbtools.results.migration import Outcome

_DATABASE = "the_script"
# Generated rows can hold a cycle for a recursive CTE, or the year 9999 for a calendar.
_LONGEST_ON_GENERATED_ROWS = 1000  # milliseconds, for each statement
_CLOCKS = {
    "timestamptz": ("now", "get_current_timestamp", "transaction_timestamp"),
    "timestamp": ("current_localtimestamp",),
    "date": ("current_date", "today"),
    "time": ("current_localtime",),
    "timetz": ("get_current_time",),
}
# These hide the functions that tell the time, so that both sides stamp rows alike.
_STOPPED_CLOCK = [
    f"create macro {quote(name)}() as getvariable('nbtools_now')::{type_}"
    for type_, names in _CLOCKS.items()
    for name in names
]


class NoResult(Exception):
    """The script has no one result on these inputs."""

    def __init__(self, outcome: Outcome, detail: str) -> None:
        self.outcome, self.detail = outcome, detail


class Native:
    def __init__(self, engine: Engine, plan: Plan, lasting: Collection[Table]) -> None:
        """The `lasting` tables keep their rows from one run to the next."""
        self.engine, self.actions, self.lasting = engine, plan.actions, lasting
        engine.execute(f"attach ':memory:' as {_DATABASE}")
        define_macros(engine, [*_STOPPED_CLOCK, *plan.macros])
        with self._in_use():
            define_macros(engine, [*_STOPPED_CLOCK, *plan.macros])

    def relation(self, key: str) -> Relation:
        return Relation(_DATABASE, "main", key)

    def load(self, sample: Sample, run: int, order: str = "") -> list[Input]:
        """Set the stage for a run, and return the inputs that got new rows."""
        engine = self.engine
        kept = {table.key for table in self.lasting} if run else set()
        now = sample.now + timedelta(hours=run)
        engine.execute(f"set variable nbtools_now = timestamptz '{now}'")
        for name, value in sample.vars.items():
            engine.execute(f"set variable {quote(given_as(name))} = {engine.literal(value)}")
        for relation in engine.relations(_DATABASE):
            if relation.identifier.lower() not in kept:
                engine.drop(relation)
        fresh = {each: rows for each, rows in sample.runs[run].items() if each.key not in kept}
        with self._in_use():
            self._fill(fresh, order)
        return list(fresh)

    def _fill(self, tables: Mapping[Input, Rows], order: str) -> None:
        for table, rows in tables.items():
            name, shape = quote(table.key), table.shape
            try:
                self.engine.execute(ddl.creation(table.key, shape))
                if rows:
                    self.engine.execute(f"insert into {name} {self._select(table, rows, order)}")
            except DatabaseError as error:
                raise NoResult("script failed", f"{table.key}: {error.message}") from None
            last = {
                column.name: self.engine.value(f"select max({quote(column.name)}) from {name}")
                for column in shape.columns
                if column.counter and rows
            }
            if last := {column: int(value) for column, value in last.items() if value is not None}:
                self.engine.execute(ddl.numbering(table.key, shape, last))

    def _select(self, table: Input, rows: Rows, order: str) -> str:
        if not isinstance(rows, str):
            listed = (f"({', '.join(map(self.engine.literal, row))})" for row in rows)
            rows = f"values {', '.join(listed)}"
        columns = table.shape.stored
        names = ", ".join(quote(column.name) for column in columns)
        typed = ", ".join(f"{quote(c.name)}::{c.type} as {quote(c.name)}" for c in columns)
        allowed = " and ".join(f"({check}) is not false" for check in table.shape.checks) or "true"
        given = f"select {typed} from ({rows}) as listed({names})"
        return f"from ({given}) as given where {allowed} {order}"

    def run(self, sample: Sample, run: int) -> None:
        with self._in_use(), self._within(_LONGEST_ON_GENERATED_ROWS if sample.is_generated else 0):
            for action in self.actions:
                if run and action.sets_up in self.lasting:
                    continue
                try:
                    self._perform(action)
                except DatabaseError as error:
                    message = error.message.partition("\n")[0]
                    if "maximum execution time" in message:
                        message = f"It had not ended after {_LONGEST_ON_GENERATED_ROWS:,} ms."
                    raise NoResult("script failed", f"Line {action.line}: {message}") from None

    def _perform(self, action: Action) -> None:
        engine = self.engine
        if action.guard and engine.value(f"select getvariable('{action.guard}')") != 1:
            return
        if action.ambiguity and engine.rows(action.ambiguity):
            raise NoResult("random", f"Line {action.line}: different rows compete for one row.")
        engine.execute(action.sql)

    @contextlib.contextmanager
    def _within(self, milliseconds: int) -> Iterator[None]:
        self.engine.execute(f"set max_execution_time = {milliseconds}")
        try:
            yield
        finally:
            self.engine.execute("reset max_execution_time")

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        self.engine.execute(f"use {_DATABASE}")
        try:
            yield
        finally:
            self.engine.execute(f"use {quote(self.engine.database)}")

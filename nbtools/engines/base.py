"""What the rest of nbtools may ask of a database."""

import contextlib
import itertools
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

lazy import pandas as pd

from nbtools.engines import sqltext
from nbtools.engines.changes import Changes
from nbtools.engines.relation import STATE_SCHEMA, Column, Relation, Rows, quote
from nbtools.engines.worker import Worker
from nbtools.errors import Error
lazy from nbtools.inputs.rows import FileRows

_TRANSACTION_WORDS = frozenset({"begin", "start", "commit", "end"})
_temp_numbers = itertools.count(1)


class DatabaseError(Error):
    """The database refused `sql`, at the character `offset` if it said where."""

    def __init__(self, message: str, sql: str, offset: int | None = None, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.sql, self.offset = sql, offset


class Engine(ABC):
    """One connection. Anything that may take long goes through `work`, so that Stop reaches it."""

    dialect: ClassVar[str]  # sqlglot's name for it, dbt's `target.type` and the dispatch prefix
    quote_mark: ClassVar[str] = '"'
    has_one_writer: ClassVar[bool] = False  # no other process can write while we are connected
    text_type: ClassVar[str] = "varchar"
    database: str
    default_schema: str

    def __init__(self) -> None:
        self.worker = Worker(self.interrupt)
        self._orphans: list[Relation] = []
        # While changes are captured, it is given each statement and returns the one to send.
        self.interceptor: Callable[[str], str] | None = None

    @property
    @abstractmethod
    def connection(self) -> Any:
        """The driver's own object, for the user's code."""

    @cached_property
    def changes(self) -> Changes:
        return Changes(self)

    def work[T](self, job: Callable[[], T], tick: Callable[[], None] | None = None) -> T:
        """Run `job` as one command: alone on the connection, and stoppable. Calls may nest."""
        if self.worker.is_current:
            return job()

        def command() -> T:
            with self._command():
                while self._orphans:
                    self.drop(self._orphans.pop())
                return job()

        return self.worker.run(command, tick)

    def use_utc(self) -> None:
        """Have times without a zone read as UTC from now on."""
        self.execute("set TimeZone = 'UTC'")

    # Spelling

    def quote(self, name: str) -> str:
        return quote(name, self.quote_mark)

    def literal(self, value: str | float | None) -> str:
        if value is None:
            return "null"
        return quote(value, "'") if isinstance(value, str) else str(value)

    def exact_text(self, value: str) -> str:
        """SQL for a value's text in a form that no collation makes equal to another."""
        return f"cast(cast({value} as string) as binary)"

    def hashed(self, values: Sequence[str]) -> str:
        """SQL for a 64-bit hash of these values."""
        return f"hash({', '.join(values)})"

    def repeated(self, count: str) -> str:
        """A select item that repeats its row `count` times."""
        return f"explode(sequence(1, {count}))"

    def relation(
        self, identifier: str, schema: str | None = None, database: str | None = None
    ) -> Relation:
        return Relation(
            database or self.database,
            schema or self.default_schema,
            identifier,
            quote_mark=self.quote_mark,
        )

    def state_relation(self, identifier: str) -> Relation:
        """A name in the schema where nbtools keeps its own records."""
        return self.relation(identifier, STATE_SCHEMA)

    # Queries

    @abstractmethod
    def execute(self, sql: str) -> None:
        """Run SQL that nbtools wrote."""

    @abstractmethod
    def fetch(self, sql: str, limit: int | None = None) -> Rows: ...

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.fetch(sql).rows

    def value(self, sql: str) -> Any:
        """The first value of a query that has a row."""
        return self.rows(sql)[0][0]

    def count(self, relation: Relation) -> int:
        return int(self.value(f"select count(*) from {relation}"))

    @abstractmethod
    def frame(self, sql: str) -> pd.DataFrame: ...

    @abstractmethod
    def arrow(self, sql: str) -> Any:
        """A select's rows as an Arrow table."""

    @abstractmethod
    def sample(self, source: Relation | str, limit: int) -> Rows:
        """The first rows of a relation or a select: true types, and values as text or None."""

    def user_statements(self, script: str) -> list[str]:
        """The statements of a user's script, less those that would end our transaction."""
        statements = [(sqltext.first_word(one), one) for one in sqltext.statements(script)]
        if any(word in ("rollback", "abort") for word, _ in statements):
            raise Error(
                "A hook or macro cannot ROLLBACK: the whole build is one transaction.",
                hint="To undo the build, make it fail, as with exceptions.raise_compiler_error.",
            )
        return [statement for word, statement in statements if word not in _TRANSACTION_WORDS]

    def run_script(self, script: str, *, fetch: bool = False) -> Rows:
        """Run a user's statements. With `fetch`, the last one's rows are returned."""
        statements = self.user_statements(script)
        last = statements.pop() if fetch and statements else None
        for statement in statements:
            self.execute(statement)
        return self.fetch(last) if last else Rows((), [])

    # The catalog

    @abstractmethod
    def find(self, relation: Relation) -> Relation | None:
        """The relation with its kind, or None. Safe inside a transaction."""

    @abstractmethod
    def columns(self, relation: Relation) -> tuple[Column, ...]:
        """A relation's columns; none if it does not exist."""

    @abstractmethod
    def describe(self, select: str) -> tuple[Column, ...]:
        """The columns that a select would give."""

    @abstractmethod
    def relations(self, database: str | None = None, schema: str | None = None) -> list[Relation]:
        """The tables and views of a database (by default ours), or of one schema in it."""

    @abstractmethod
    def schemas(self, database: str | None = None) -> list[str]: ...

    def expect(self, relations: Sequence[Relation]) -> None:  # noqa: B027
        """These are about to be looked for, which an engine may do for all at once."""

    def forget_catalog(self) -> None:  # noqa: B027
        """Called after code that held the connection itself, and may have changed anything."""

    # Building

    @abstractmethod
    def create_schema(self, relation: Relation) -> None:
        """Make sure that the relation's schema exists."""

    @abstractmethod
    def create_table(self, relation: Relation, select: str, definition: str = "") -> int:
        """Store a select under this name, in place of any table or view; returns its row count.

        A `definition` lists the columns and constraints, in the select's order.
        """

    @abstractmethod
    def create_view(self, relation: Relation, select: str) -> None:
        """Define a view under this name, in place of any table or view."""

    @abstractmethod
    def drop(self, relation: Relation) -> None:
        """Drop the table or view, if there is one."""

    @abstractmethod
    def rename(self, relation: Relation, to: Relation) -> None: ...

    # Things that last no longer than the connection

    @abstractmethod
    def temp_relation(self, identifier: str) -> Relation:
        """The name of a table or view that only this connection sees, and that is never stored."""

    def new_temp_relation(self, hint: str = "scratch") -> Relation:
        return self.temp_relation(f"_nbtools_{hint}_{next(_temp_numbers)}")

    def temp_table(self, select: str, hint: str = "scratch") -> Relation:
        """A select's rows under a new temporary name. See `drop_with`."""
        relation = self.new_temp_relation(hint).as_a("table")
        self.create_table(relation, select)
        return relation

    def drop_with(self, owner: object, *relations: Relation) -> None:
        """Drop these temporary relations some time after `owner` is collected."""
        weakref.finalize(owner, self._orphans.extend, relations)

    @abstractmethod
    def expose(self, name: str, frame: Any) -> Relation:
        """Let SQL read a pandas, Polars or Arrow frame as `name`, until the command ends."""

    def select_file(self, rows: FileRows) -> str:
        """A select of the rows of a file, good until the command ends."""
        name = self.new_temp_relation("file").identifier
        return f"select * from {self.expose(name, rows.to_arrow())}"

    # Transactions

    @abstractmethod
    def transaction(self) -> contextlib.AbstractContextManager[None]:
        """All of the block's changes, or none. A nested block joins the outer one."""

    @abstractmethod
    def looking(self) -> contextlib.AbstractContextManager[None]:
        """A block that changes nothing, whatever it runs; even its temporary tables go."""

    def keep(self, relation: Relation) -> None:  # noqa: B027
        """Let this temporary table, not read again meanwhile, outlive the `looking` block."""

    @abstractmethod
    def interrupt(self) -> None:
        """Cancel the running query; called from another thread."""

    @abstractmethod
    def close(self) -> None: ...

    @contextlib.contextmanager
    def _command(self) -> Iterator[None]:
        """Surrounds each command, for an engine that keeps something that long."""
        yield

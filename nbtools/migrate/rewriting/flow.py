"""The script as a graph of selects: each state of a table is a step that reads earlier steps.

A step's SQL names what it reads by slot. Whether a slot becomes a CTE's name or a `ref()` is only
known once the whole script has been read.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation, quote
from nbtools.migrate.naming import plain_name
from nbtools.migrate.rewriting import sql, style
from nbtools.migrate.tables import Column, Input, Shape

SLOT = re.compile("\0(\\d+)\0")


@dataclass(eq=False)
class Step:
    """A select; or, if it has `jinja`, a source or a variable that is written in place."""

    slot: str
    name: str
    columns: Sequence[Column]
    text: str = ""
    parts: list[Step] = field(default_factory=list)  # if it is their UNION ALL
    jinja: str = ""
    table: Table | None = None  # whose statement made it; None for a variable
    statement: int | None = None
    comments: list[str] = field(default_factory=list)
    is_state: bool = False  # it holds all of its table's rows at some moment
    is_empty: bool = False
    is_pinned: bool = False  # it must be a model, not a CTE
    stand_in: str = ""  # SQL of the same type, for asking DuckDB about a step that reads it


@dataclass(frozen=True)
class Write:
    """One statement's change to a table, with what is needed to make the table incremental."""

    kind: str  # insert, update, delete, dedupe, merge, truncate or alter
    added: Sequence[Step] = ()  # the rows that it inserts or updates
    kept: Step | None = None  # the rows that it leaves alone
    key: tuple[str, ...] = ()  # what a merge matches on
    updates: Sequence[str] = ()
    only_upserts: bool = False  # no row goes, or changes without having matched on the key
    reads: Sequence[Step] = ()  # the tables and variables that an insert selects from
    tree: exp.Expr | None = None  # with slots for tables


@dataclass(eq=False)
class Table:
    """A table as the script knows it so far."""

    key: str
    relation: Relation
    shape: Shape
    is_temp: bool = False
    input: Input | None = None
    start: Step | None = None  # its rows before the script, if they can outlive a run
    parts: list[Step] = field(default_factory=list)  # together, its rows now
    writes: list[Write] = field(default_factory=list)
    is_created: bool = False
    guard: str = ""  # of the IF in which it was created
    is_inferred: bool = False  # it has no DDL, so its columns are those of its first INSERT
    is_rebuilt: bool = False  # the script discards whatever an earlier run left in it
    view: exp.Expr | None = None
    flagged: list[Step] = field(default_factory=list)  # states with a soft-delete flag
    numbered: set[str] = field(default_factory=set)  # identity columns that took a new number
    config: dict[str, Any] = field(default_factory=dict)

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """A statement that turns out not to convert leaves the table as it was."""
        before = self.shape.copy(), [*self.parts], [*self.writes], self.is_rebuilt
        try:
            yield
        except Exception:
            self.shape, self.parts, self.writes, self.is_rebuilt = before
            raise

    @property
    def stem(self) -> str:
        return plain_name(self.relation.identifier)


class Flow:
    def __init__(self, scratch: Engine) -> None:
        self.scratch = scratch
        self.steps: list[Step] = []
        self.statement: int | None = None
        self.inner_names: set[str] = set()  # of the CTEs inside steps, which would hide ours

    def new(self, name: str, columns: Sequence[Column], table: Table | None, **more: Any) -> Step:
        more.setdefault("statement", self.statement)
        step = Step(f"\0{len(self.steps)}\0", name, [*columns], table=table, **more)
        self.steps.append(step)
        return step

    def select(
        self, name: str, query: exp.Expr, table: Table | None, columns: Sequence[Column] = ()
    ) -> Step:
        """A step for a query, whose columns DuckDB is asked for unless they are given."""
        columns = columns or self.describe(query)
        self.inner_names.update(cte.alias.lower() for cte in query.find_all(exp.CTE))
        return self.new(name, columns, table, text=style.tidy(query))

    def rows(self, table: Table, verb: str, query: exp.Expr) -> Step:
        """A step that has the table's own columns."""
        return self.select(f"{table.stem}_{verb}", query, table, table.shape.columns)

    def empty(self, table: Table) -> Step:
        nulls = [sql.named(sql.cast(exp.null(), c.type), c.name) for c in table.shape.columns]
        step = self.rows(table, "empty", exp.Select(expressions=nulls).where(exp.false()))
        step.is_empty, step.statement = True, None
        return step

    def union(self, table: Table, verb: str, parts: Sequence[Step]) -> Step:
        name, columns = f"{table.stem}_{verb}", table.shape.columns
        return self.new(name, columns, table, parts=[*parts], statement=parts[-1].statement)

    def state(self, table: Table) -> Step:
        """The table's rows as they are now."""
        if len(table.parts) != 1:
            verb = "merged" if table.writes and table.writes[-1].kind == "merge" else "unioned"
            table.parts = [
                self.union(table, verb, table.parts) if table.parts else self.empty(table)
            ]
        table.parts[0].is_state = True
        return table.parts[0]

    def describe(self, query: exp.Expr) -> list[Column]:
        """Bind the query in DuckDB, which also finds a misspelt column."""
        text = SLOT.sub(lambda slot: self._stand_in(self.steps[int(slot[1])]), sql.write(query))
        return [Column(*column) for column in self.scratch.describe(text)]

    def _stand_in(self, step: Step) -> str:
        if not step.stand_in:
            nulls = (f"null::{column.type} as {quote(column.name)}" for column in step.columns)
            step.stand_in = f"(select {', '.join(nulls)})"
        return step.stand_in

    def slots_in(self, text: str) -> list[Step]:
        return [self.steps[int(number)] for number in dict.fromkeys(SLOT.findall(text))]

    def read_by(self, tree: exp.Expr) -> list[Step]:
        return self.slots_in("".join(var.name for var in tree.find_all(exp.Var)))

    def parents(self, step: Step) -> list[Step]:
        return self.slots_in(body(step))

    def made_from(self, step: Step) -> list[Step]:
        """Its parents, and also those of its parts that are empty or not written out."""
        return step.parts or self.slots_in(step.text)

    def ancestors(self, steps: Iterable[Step]) -> Iterator[Step]:
        """These steps and all that they read, once each."""
        waiting = list(steps)
        seen = set(waiting)
        while waiting:
            yield (step := waiting.pop())
            unseen = [each for each in self.made_from(step) if each not in seen]
            seen.update(unseen)
            waiting += unseen


def filled_parts(step: Step) -> list[Step]:
    return [part for part in step.parts if not part.is_empty] or step.parts[:1]


def union_all(steps: Iterable[Step]) -> str:
    return "\nunion all\n".join(f"select * from {step.slot}" for step in steps)


def body(step: Step) -> str:
    return step.text or union_all(filled_parts(step))

"""What the conversion of one statement may ask for, and what it leaves behind."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlglot import exp

from nbtools.engines.base import Engine
from nbtools.migrate.reading.clues import Clues
from nbtools.migrate.reading.statements import Statement
from nbtools.migrate.rewriting.ddl import Definitions
from nbtools.migrate.rewriting.flow import Flow, Table
from nbtools.migrate.rewriting.intentions import Intentions
from nbtools.migrate.rewriting.names import Tables
from nbtools.migrate.rewriting.original import Action
from nbtools.migrate.rewriting.variables import Variables
from nbtools.migrate.tables import Catalog


class Context:
    def __init__(
        self,
        script: Sequence[exp.Expr],
        dialect: str,
        catalog: Catalog,
        scratch: Engine,
        declared: set[str],
        vars: Mapping[str, Any],
    ) -> None:
        self.dialect, self.catalog = dialect, catalog
        self.flow = Flow(scratch)
        self.tables = Tables(self.flow, catalog, dialect, script)
        self.variables = Variables(self.flow, self.tables, declared, vars)
        self.definitions = Definitions(self.flow, self.tables)
        self.intentions = Intentions(script)
        self.clues = Clues()
        self.macros: list[str] = []
        self.actions: list[Action] = []
        self.statement = Statement(0, "")

    def enter(self, statement: Statement, index: int) -> None:
        self.statement, self.flow.statement = statement, index
        self.tables.schema = statement.schema or self.tables.schema
        self.variables.scope = statement.scope

    def prepared(self, tree: exp.Expr) -> tuple[exp.Expr, bool]:
        """The tree in DuckDB's dialect, and whether its author's own text would run as it is."""
        is_renamed = self.tables.resolve(tree)
        tree, has_variables = self.variables.translate(tree)
        self.clues.gather(tree)
        return tree, self.dialect == "duckdb" and not is_renamed and not has_variables

    def bound(self, tree: exp.Expr, owner: Table | None) -> exp.Expr:
        return self.tables.bind(self.variables.bind(tree), owner)

    def guard(self) -> exp.Expr | None:
        """The condition under which the statement runs, if it is inside an IF."""
        name = self.statement.guard
        return self.variables.value(name).eq(1) if name else None

    def act(self, native: str, **more: Any) -> None:
        """Record what the statement does when the script itself is run."""
        more.setdefault("guard", self.statement.guard)
        self.actions.append(Action(self.statement.line, native, **more))

    def note(self, text: str) -> None:
        self.statement.note = text

"""What a command works with: the engine, the graph, and the record of what is built."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import Any

from nbtools.engines.relation import Relation
from nbtools.errors import Error, Origin
from nbtools.graph.config import DEFAULTS
from nbtools.graph.nodes import Node
from nbtools.jinja.observer import Observer
from nbtools.jinja.running import RunContext
from nbtools.jinja.runtime import Batch, Runtime
from nbtools.results.run import Progress
from nbtools.run.compiled import Compiled, compile_text
from nbtools.run.freshness import Freshness
from nbtools.run.ledger import Ledger
lazy from nbtools.run.job import Job
lazy from nbtools.run.sqlx_names import localize


@dataclass(frozen=True)
class Options:
    """The flags of a run."""

    full_refresh: bool = False
    replace: bool = False  # a table that nbtools did not build may be replaced
    empty: bool = False
    fail_fast: bool = False
    store_failures: bool = False
    warn_error: bool = False
    event_time_start: str | None = None
    event_time_end: str | None = None


@dataclass(frozen=True, kw_only=True)
class Session(Runtime):
    ledger: Ledger
    options: Options = field(default_factory=Options)
    progress: Progress = field(default_factory=Progress)
    is_scratch: bool = False  # its builds are not recorded, and no table of theirs is guarded

    @cached_property
    def freshness(self) -> Freshness:
        return Freshness(self, self.ledger)

    def node(self, name: str) -> Node:
        if not isinstance(name, str):
            raise Error(f"Expected a name, not a {type(name).__name__}.")
        return self.graph.named(name)

    def translate(self, sql: str, dialect: str | None) -> str:
        sql = super().translate(sql, dialect)
        if self.graph.tables.has_actions:  # SQL may use the names that Dataform has for them
            return localize(self, sql)
        return sql

    def scratch(self, places: Mapping[str, Relation], **options: Any) -> Session:
        """The same project, with the nodes of these ids read and built in other relations."""
        places = {**self.places, **places}
        return replace(self, places=places, options=Options(**options), is_scratch=True)

    def job(self, node: Node) -> Job:
        """`.build()` builds the node or raises, and `.result` tells what it did."""
        return Job(self, node)

    def is_full_refresh(self, node: Node) -> bool:
        configured = node.config.get("full_refresh")
        return self.options.full_refresh if configured is None else bool(configured)

    def is_incremental(self, node: Node) -> bool:
        """Whether a run now would load into the node's table."""
        if node.materialized != "incremental" or self.is_full_refresh(node):
            return False
        existing = self.engine.find(self.relation(node))
        return existing is not None and existing.kind == "table"

    def context(
        self,
        node: Node,
        *,
        incremental: bool | None = None,
        batch: Batch | None = None,
        observer: Observer | None = None,
    ) -> RunContext:
        """What the node's template would see now, or in a run that is or is not `incremental`."""
        incremental = self.is_incremental(node) if incremental is None else incremental
        return RunContext(self, node, incremental=incremental, batch=batch, observer=observer)

    def compile(self, node: Node, context: RunContext | None = None) -> Compiled:
        """The node's SQL. Outside a transaction, whatever its macros write is rolled back.

        A Python model is run only when given a `context`; without one, this is its source.
        """
        if node.language == "python" and context is None:
            return Compiled(node.origin.text)
        with self.engine.looking():
            context = context or self.context(node)
            if node.language == "sql":
                return compile_text(context, node.origin)
            compiled: Compiled = import_module(f"nbtools.run.{node.language}").compile(context)
            return compiled

    def loose_node(self, origin: Origin, name: str = "query") -> Node:
        """A stand-in node for a text that is not part of the graph, and may refer to anything."""
        root, schema = self.scope.root, self.scope.target["schema"]
        config = {**DEFAULTS["operation"], "dialect": self.scope.setting("dialect")}
        return Node(
            f"operation.{root}.{name}",
            "operation",
            name,
            root,
            origin,
            config=config,
            schema=schema,
            alias=name,
            in_cell=True,
        )

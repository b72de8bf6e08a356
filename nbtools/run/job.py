"""One node's build: its hooks and materialization, in one transaction."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from nbtools.engines import relation as engines
from nbtools.errors import Error, Origin, scrub
from nbtools.graph.nodes import Node
from nbtools.jinja import relation as dbt
from nbtools.jinja.running import RunContext
from nbtools.jinja.runtime import Batch
from nbtools.results.base import Finding
from nbtools.results.run import NodeResult
from nbtools.run import contracts, materializations, ownership
from nbtools.run.compiled import Compiled, compile_text
lazy from nbtools.results.diff import Texts
lazy from nbtools.run import batches, key_collisions
lazy from nbtools.run.recording import Record, recording
lazy from nbtools.run.session import Session

# A table's first build replaces no rows, and recording it would take a third of a large run.
_MOST_NODES_WITH_FIRST_BUILDS = 50


class Job:
    def __init__(self, session: Session, node: Node) -> None:
        self.session, self.engine, self.options = session, session.engine, session.options
        self.node, self.relation = node, session.relation(node)
        self.result = NodeResult(node.id, node.name, node.kind, materialized=node.materialized)
        self.result.findings += [Finding("slip", slip) for slip in node.slips]
        self.existing: engines.Relation | None = None
        self.is_incremental = False
        self.record: Record | None = None  # while what it writes is being recorded
        self.texts: list[Texts] | None = None  # all the rows that it left, if they were read
        self.context = RunContext(session, node)

    @property
    def config(self) -> Mapping[str, Any]:
        return self.context.config

    @cached_property
    def compiled(self) -> Compiled:
        compiled = self.session.compile(self.node, self.context)
        self.context.set_compiled(compiled.sql)
        self.result.sql = scrub(
            self.node.origin.text if self.node.language == "python" else compiled.sql
        )
        return compiled

    @property
    def sql(self) -> str:
        return self.compiled.sql

    @property
    def compiled_queries(self) -> list[tuple[str, engines.Rows]]:
        """What the node's own template asked; not its hooks or its strategy."""
        return self.compiled.queries if "compiled" in vars(self) else []

    def build(self) -> NodeResult:
        """Raises an error at the user's own line if the node fails."""
        if self.node.language == "sqlx" and self.config.get("disabled"):
            self.result.messages.append("It is disabled, so nothing was run.")
            return self.result
        try:
            materialize = materializations.choose(self)
            if self.node.is_referable:
                self._build_relation(materialize)
            else:
                with self.engine.transaction():
                    materialize(self)
        except Error as error:
            self._check_keys(error)
            raise self.placed(error) from None
        else:
            self._check_keys(None)
        finally:
            self._collect()
        return self.result

    def _check_keys(self, error: Error | None) -> None:
        is_compiled = "compiled" in vars(self) and not self.session.is_scratch
        if is_compiled and self.context.key_calls and self.node.kind == "model":
            key_collisions.check(self, error)

    def _build_relation(self, materialize: materializations.Materialize) -> None:
        self.result.relation = self.relation.label
        self.start(incremental=self.session.is_incremental(self.node))
        is_ours = ownership.guard(self)
        if self.is_incremental and self.options.full_refresh:
            setting = "protected: true" if self.node.language == "sqlx" else "full_refresh=false"
            self.result.messages.append(f"It was not rebuilt, since its config has {setting}.")
        is_custom = materialize is materializations.custom
        if not is_custom:
            self.run_hooks("pre-hook", in_transaction=False)
        strategy = self.config.get("incremental_strategy")
        if self.node.materialized == "incremental" and strategy == "microbatch":
            batches.build(self, materialize, is_ours)
        else:
            with self.engine.transaction():
                with self.recording():
                    materialize(self) if is_custom else self.between_hooks(materialize)
                ownership.record(self, is_ours)
        if not is_custom:
            self.run_hooks("post-hook", in_transaction=False)

    def start(self, *, incremental: bool, batch: Batch | None = None) -> None:
        """Look at the relation as it is now, and set the template up for this kind of run."""
        self._collect()
        self.existing, self.is_incremental = self.engine.find(self.relation), incremental
        self.context = self.session.context(self.node, incremental=incremental, batch=batch)
        self.result.mode = self.result.mode or ("incremental" if incremental else "full")
        for cached in ("compiled", "_engine_context"):
            vars(self).pop(cached, None)

    def recording(self) -> contextlib.AbstractContextManager[None]:
        """Captures the rows that change, where there is a table whose history is kept."""
        drops_table = (
            self.node.materialized == "view" and self.existing and self.existing.kind == "table"
        )
        is_unrecorded = self.node.materialized in materializations.UNRECORDED and not drops_table
        if self.session.is_scratch or is_unrecorded:
            return contextlib.nullcontext()
        is_new_table = self.node.materialized == "table" and self.existing is None
        if is_new_table and len(self.session.selected) > _MOST_NODES_WITH_FIRST_BUILDS:
            return contextlib.nullcontext()
        self.session.ledger.prepare(self.relation.database)
        return recording(self)

    def between_hooks(self, materialize: materializations.Materialize) -> None:
        if self.node.kind != "seed" and self.node.language != "sqlx":
            _ = self.compiled  # as in dbt, before the hooks can change what its macros see
        self.run_hooks("pre-hook", in_transaction=True)
        if header := self.config.get("sql_header"):
            self.engine.run_script(str(header))
        materialize(self)
        self.run_hooks("post-hook", in_transaction=True)

    def run_hooks(self, moment: str, *, in_transaction: bool) -> None:
        for hook in self.config.get(moment, ()):
            if bool(hook["transaction"]) == in_transaction:
                origin = self.node.origin.part(hook["sql"])
                self.run_text(replace(origin, label=f"{origin.label} ({moment})"))

    def run_text(self, origin: Origin) -> None:
        """Render a template in the node's context, and run the statements that it gives."""
        compiled = compile_text(self.context, origin, is_select=False)
        try:
            self.engine.run_script(compiled.sql)
        except Error as error:
            raise compiled.placed(error, origin) from None

    def create_table(self, into: engines.Relation | None = None) -> int:
        """Store the model's rows: as its own table, under its contract, or `into` another."""
        select = contracts.checked_select(self)
        if into is not None:
            return self.engine.create_table(into, select)
        count = contracts.create_table(self, select)
        self.result.row_count = None if self.config.get("post-hook") else count
        return count

    # Macros that a materialization calls. They speak the engine's dialect, whatever the model's.

    @cached_property
    def _engine_context(self) -> RunContext:
        if self.context.dialect == self.engine.dialect:
            return self.context
        context = self.context.for_node(self.node)
        context.dialect, context.incremental = self.engine.dialect, self.is_incremental
        return context

    def has_macro(self, name: str) -> bool:
        return self.context.macro(name) is not None

    def call(self, name: str, *args: Any) -> Any:
        macro = self.context.macro(name)
        if macro is None:
            raise Error(f"There is no macro named {name}.")
        return self._engine_context.call(macro, *args)

    def as_dbt(self, value: Any) -> Any:
        """An engine's relation or columns, as macros know them."""
        mark = self._engine_context.quote_mark
        if isinstance(value, engines.Relation):
            return dbt.Relation.of(value, mark)
        return [dbt.Column(column.name, column.type, _quote_mark=mark) for column in value]

    def placed(self, error: Error) -> Error:
        compiled = vars(self).get("compiled") or Compiled("")
        error = compiled.placed(error, self.node.origin)
        is_unbuilt = f"name {self.relation.identifier} does not exist" in error.message
        if is_unbuilt and str(self.relation) in compiled.sql and self.node.language == "sql":
            error.message = "The model reads its own table, which a first build does not have yet."
            error.hint = "Use {{ this }} only inside {% if is_incremental() %} ... {% endif %}."
        if error.origin and self.node.name not in error.origin.label:
            error.hint = f"{error.hint}\nThis failed the {self.node.kind} {self.node.name}.".strip()
        return error

    def _collect(self) -> None:
        told = [self.context, vars(self).get("compiled", self.context)]
        findings = [finding for one in told for finding in one.findings]
        self.result.findings += [
            f for f in dict.fromkeys(findings) if f not in self.result.findings
        ]
        for one in told:
            self.result.messages += one.messages
            one.messages.clear()

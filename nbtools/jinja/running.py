"""The run phase: refs are real relations, and queries reach the database."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property
from string import Template
from typing import Any

from nbtools.engines import relation as engines
from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import Node, Ref
from nbtools.jinja import failures, sandbox
from nbtools.jinja.adapter import RunAdapter
from nbtools.jinja.macros import Macro
from nbtools.jinja.manifest import graph_dict, node_dict, without_nulls
from nbtools.jinja.observer import Observer
from nbtools.jinja.phase import NodeContext
from nbtools.jinja.relation import EPHEMERAL_PREFIX, Relation, located, standing_for
from nbtools.jinja.runtime import Batch, Runtime
from nbtools.jinja.table import Table

_SHARED_WITH_EPHEMERALS = (
    "frames",
    "reads",
    "queries",
    "defaults",
    "key_calls",
    "findings",
    "messages",
)


class RunContext(NodeContext):
    environment = sandbox.RUNNING
    name_execute = True
    name_sql: str | None = None  # the compiled model, once there is one

    def __init__(
        self,
        runtime: Runtime,
        node: Node,
        *,
        incremental: bool = False,
        batch: Batch | None = None,
        observer: Observer | None = None,
    ) -> None:
        super().__init__(runtime.scope, node, observer)
        self.runtime, self.engine = runtime, runtime.engine
        self.incremental, self.batch = incremental, batch
        self.config = dict(node.config)
        self.ephemerals: dict[str, Node] = {}  # those that the SQL names, by id
        self.frames: dict[str, engines.Relation] = {}
        self.queries: list[tuple[str, engines.Rows]] = []
        self.key_calls: list[tuple[Macro, list[Any], Any]] = []  # with arguments and result
        self._results: dict[str, dict[str, Any]] = {}

    def for_node(self, node: Node) -> RunContext:
        """The context of an ephemeral model that this one reads. What it learns is learnt here."""
        batch = self.batch if node is self.node else None  # dbt filters no ref of an ephemeral
        inner = RunContext(self.runtime, node, batch=batch, observer=self.observer)
        inner.dialect, inner._sources = self.dialect, self._sources
        for shared in _SHARED_WITH_EPHEMERALS:
            setattr(inner, shared, getattr(self, shared))
        return inner

    def invoke(self, macro: Macro, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        sent = len(self.queries)
        result = super().invoke(macro, args, kwargs)
        # The real dbt_utils does not say when it has used its default.
        is_installed = macro.name == "default__get_column_values" and not macro.is_builtin
        if is_installed and args[1:] and len(self.queries) == sent:
            self._used_default(f"select {args[1]} from {args[0]} group by 1", args[0], result)
        if macro.name.endswith("generate_surrogate_key"):
            self.key_calls.append((macro, [*args, *kwargs.values()], result))
        return result

    def is_incremental(self) -> bool:
        return self.incremental

    def spend(self, steps: int) -> None:
        self.engine.worker.check()
        super().spend(steps)

    def printed_undefined(self, name: str) -> None:
        if self.places()[-1].macro is None:
            self.slip(failures.undefined(name, self))

    def translate(self, sql: str) -> str:
        return self.runtime.translate(sql, self.dialect)

    # Relations

    def relation_for(self, ref: Ref) -> Relation:
        graph, node = self.runtime.graph, self.node
        parent = graph.find(ref, node)
        if parent is None:
            if ref.kind != "ref" or not self.runtime.is_frame(ref.name):
                missing = graph.missing(ref, node)
                raise Error(missing.message, hint=missing.hint)
            self.frames[ref.name] = self.runtime.expose(ref.name)
            return Relation.of(self.frames[ref.name], self.quote_mark)
        if ref.kind == "ref" and node.kind != "operation" and ref not in node.refs:
            self._require_known(ref, parent)
        return self._filtered(self.relation_of(parent), parent)

    def relation_of(self, node: Node) -> Relation:
        if node.id not in self.runtime.places and node.is_ephemeral and node is not self.node:
            self.ephemerals[node.id] = node
            name = EPHEMERAL_PREFIX + node.alias
            relation = Relation(None, None, name, "cte", _quote_mark=self.quote_mark)
            return relation.quote(identifier=not name.isidentifier())
        relation = Relation.of(self.runtime.relation(node), self.quote_mark)
        if node.id in self.runtime.places:
            return relation
        if node.kind == "source":
            relation = relation.quote(**node.properties.get("quoting") or {})
            return standing_for(relation, _external_location(node))
        return relation.quote(**self.scope.setting("quoting") or {})

    def locate(self, relation: Any) -> engines.Relation:
        return located(relation, self.engine.quote_mark)

    def _require_known(self, ref: Ref, parent: Node) -> None:
        if all(self.runtime.graph.find(known, self.node) is not parent for known in self.node.refs):
            raise Error(
                f"{ref} is reached only while running, so it is not a known parent.",
                hint="A template is rendered twice: first to find its refs, with execute and\n"
                "is_incremental() false, and then to run it. Add this line at the top:\n"
                f"    -- depends_on: {{{{ {ref} }}}}",
            )

    def _filtered(self, relation: Relation, parent: Node) -> Relation:
        """Under --empty, and in a microbatch, a ref prints as a subquery."""
        if self.scope.invocation.flags.get("EMPTY") and parent.id not in self.runtime.places:
            return standing_for(relation, f"(select * from {relation} where false limit 0)")
        if self.batch and (column := parent.config.get("event_time")):
            start, end = (f"'{moment:%Y-%m-%d %H:%M:%S}+00:00'" for moment in self.batch[1:])
            window = f"{column} >= {start} and {column} < {end}"
            return standing_for(relation, f"(select * from {relation} where {window})")
        return relation

    # Queries

    def observed(self, sql: str, send: Callable[[], engines.Rows]) -> engines.Rows:
        rows = self.observer.query(sql, send) if self.observer else send()
        self.queries.append((sql, rows))
        return rows

    def query(self, sql: str, *, fetch: bool = False) -> Table:
        sql = self.translate(str(sql))
        rows = self.observed(sql, lambda: self.engine.run_script(sql, fetch=fetch))
        return Table.of(rows, self.name_print)

    def name_run_query(self, sql: str) -> Table:
        return self.query(sql, fetch=True)

    def name_statement(
        self,
        name: str | None = None,
        fetch_result: bool = False,
        auto_begin: bool = True,
        language: str = "sql",
        *,
        caller: Callable[[], str],
    ) -> str:
        return self.name_store_result(name, "OK", self.query(caller(), fetch=fetch_result))

    def name_store_result(self, name: Any, response: Any, agate_table: Table | None = None) -> str:
        table = Table((), (), self.name_print) if agate_table is None else agate_table
        data = [row.values() for row in table]
        self._results[name] = {"response": response, "data": data, "table": table}
        return ""

    def name_store_raw_result(self, name: str, message: Any = None, **details: Any) -> str:
        return self.name_store_result(name, message, details.get("agate_table"))

    def name_load_result(self, name: str) -> dict[str, Any] | None:
        return self._results.get(name)

    # The other names

    name_adapter = property(RunAdapter)
    name_config = property(lambda self: RunConfig(self))
    name_this = property(lambda self: self.relation_of(self.node))
    name_compiled_code = property(lambda self: self.name_sql)
    name_selected_resources = property(lambda self: list(self.runtime.selected))

    @cached_property
    def name_graph(self) -> dict[str, Any]:
        return graph_dict(self.runtime.graph, self.scope)

    @cached_property
    def name_model(self) -> dict[str, Any]:
        graph = self.runtime.graph
        parents = filter(None, (graph.find(ref, self.node) for ref in self.node.refs))
        batch = self.batch and dict(
            zip(("id", "event_time_start", "event_time_end"), self.batch, strict=True)
        )
        entry = node_dict(self.node, self.scope, parents)
        return without_nulls({**entry, "batch": batch, "compiled_code": self.name_sql})

    def set_compiled(self, sql: str) -> None:
        """From now on hooks and materializations can see the model's SQL."""
        self.name_sql = sql
        self.names.update(sql=sql, compiled_code=sql)
        self.names.pop("model", None)
        vars(self).pop("name_model", None)


class RunConfig:
    model = property(lambda self: self._context.name_model)

    def __init__(self, context: RunContext) -> None:
        self._context, self._config = context, context.config

    def __call__(self, *args: Any, **kwargs: Any) -> str:
        return ""

    def set(self, name: str, value: Any) -> str:
        self._config[name] = value
        return ""

    def get(self, name: str, default: Any = None, validator: Any = None) -> Any:
        return deepcopy(self._config[name]) if name in self._config else default

    def require(self, name: str, validator: Any = None) -> Any:
        return _required(self._config, name)

    def meta_get(self, name: str, default: Any = None, validator: Any = None) -> Any:
        return self.get("meta", {}).get(name, default)

    def meta_require(self, name: str, validator: Any = None) -> Any:
        return _required(self.get("meta", {}), name)

    def persist_relation_docs(self) -> bool:
        return bool(self.get("persist_docs", {}).get("relation"))

    def persist_column_docs(self) -> bool:
        return bool(self.get("persist_docs", {}).get("columns"))


def _required(config: Mapping[str, Any], name: str) -> Any:
    if name not in config:
        raise Error(
            f"The config {name} is required, but is not set.", hint=did_you_mean(name, config)
        )
    return deepcopy(config[name])


def _external_location(source: Node) -> str:
    """The file or call that dbt-duckdb reads in place of a source's table, if there is one."""
    settings = {**source.config["meta"], **source.config}
    if "plugin" in settings:
        raise Error(f"The source {source.name} needs a dbt-duckdb plugin, which nbtools lacks.")
    if not (pattern := settings.get("external_location")):
        return ""
    if not isinstance(pattern, str):
        raise Error(f"The external_location of {source.name} must be text, not {pattern!r}.")
    name = source.name.partition(".")[2]
    fields = {**settings, "name": name, "identifier": source.alias, "schema": source.schema}
    location: str = {
        "newstyle": lambda: sandbox.MACROS.wrap_str_format(pattern.format_map)(fields),  # type: ignore[misc]
        "oldstyle": lambda: pattern % fields,
        "template": lambda: Template(pattern).substitute(fields),
    }[settings.get("formatter", "newstyle")]()  # type: ignore[no-untyped-call]
    return location if "(" in location or location[0] == "'" else engines.quote(location, "'")

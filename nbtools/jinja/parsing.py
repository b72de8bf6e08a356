"""The parse phase: a template is rendered only to learn its config and what it refers to."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Any

import jinja2

from nbtools.errors import Error
from nbtools.graph.nodes import Node, Ref
from nbtools.jinja import sandbox
from nbtools.jinja.observer import Observer
from nbtools.jinja.phase import NodeContext
from nbtools.jinja.relation import Relation
from nbtools.jinja.scope import Scope
from nbtools.jinja.template import Template
lazy from nbtools.jinja.adapter import ParseAdapter
lazy from nbtools.jinja.manifest import node_dict, without_nulls

_EVER_CHANGING = frozenset({"modules", "run_started_at", "invocation_id", "dbt_metadata_envs"})


class ParseContext(NodeContext):
    environment = sandbox.PARSING
    name_sql = None
    name_graph = property(lambda self: {})
    name_selected_resources = property(lambda self: [])

    def __init__(self, scope: Scope, node: Node, observer: Observer | None = None) -> None:
        super().__init__(scope, node, observer)
        self.refs: list[Ref] = []
        self.configs: list[Mapping[str, Any]] = []
        self._is_repeatable = True

    def learn(self) -> None:
        """Render the node's text, unless only the SQL in its cell has been edited since."""
        node, scope = self.node, self.scope
        if not node.in_cell:
            self.render(node.origin)
            return
        command = scope.invocation.which, scope.invocation.flags
        given = Template(node.origin).jinja, repr(node.config), scope.revision, command
        last = scope.last_parses.pop(node.id, None)
        if last and last[0] == given:
            self.refs, self.configs, self.reads = map(copy, last[1:])
        else:
            self.render(node.origin)
        if self._is_repeatable and "name_model" not in vars(self):
            scope.last_parses[node.id] = given, *map(copy, (self.refs, self.configs, self.reads))

    def builtin(self, name: str) -> Any:
        self._is_repeatable &= name not in _EVER_CHANGING
        return super().builtin(name)

    def relation_for(self, ref: Ref) -> Relation:
        self.refs.append(ref)
        return self.name_this

    def is_incremental(self) -> bool:
        return False

    def missing_var(self, name: str) -> None:
        return None

    @cached_property
    def name_this(self) -> Relation:
        parts = self.name_database, self.name_schema, self.node.alias or self.node.name
        return Relation(*parts, _quote_mark=self.quote_mark)

    @cached_property
    def name_model(self) -> dict[str, Any]:
        return without_nulls(node_dict(self.node, self.scope))

    name_config = property(lambda self: ParseConfig(self))
    name_adapter = property(lambda self: ParseAdapter(self))

    def name_statement(self, *args: Any, **kwargs: Any) -> str:
        return ""

    name_store_result = name_store_raw_result = name_statement

    def name_run_query(self, sql: str) -> jinja2.Undefined:
        return jinja2.Undefined(obj=None, name="table")  # as dbt's does

    def name_load_result(self, name: str) -> None:
        return None


class ParseConfig:
    model = property(lambda self: self._context.name_model)

    def __init__(self, context: ParseContext) -> None:
        self._context, self._configs = context, context.configs

    def __call__(self, *args: Any, **settings: Any) -> str:
        if args and (settings or len(args) > 1 or not isinstance(args[0], Mapping)):
            raise Error(
                "config() takes named settings.", hint="As in config(materialized='table')."
            )
        settings = dict(args[0]) if args else settings
        for key, value in settings.items():
            for one in value if isinstance(value, list) else [value]:
                if isinstance(one, jinja2.Undefined):
                    name = one._undefined_name
                    hint = f"If it is meant as text, put it in quotes: '{name}'." if name else ""
                    raise Error(f"The config {key} is given something undefined.", hint=hint)
        self._configs.append(settings)
        return ""

    def set(self, name: str, value: Any) -> str:
        return self({name: value})

    def get(self, *args: Any, **kwargs: Any) -> str:
        return ""

    require = meta_get = meta_require = get

    def persist_relation_docs(self) -> bool:
        return False

    persist_column_docs = persist_relation_docs

"""dbt's `adapter`. While parsing it knows nothing; while running it asks the engine."""

from collections.abc import Callable, Mapping
from typing import Any

from nbtools.engines import relation as engines
from nbtools.errors import Error
from nbtools.graph.config import CHOICES
from nbtools.jinja.context import BoundMacro, Names
from nbtools.jinja.relation import Column, Relation, is_stored, located
from nbtools.jinja.table import Table
lazy from nbtools.jinja.phase import NodeContext
lazy from nbtools.jinja.running import RunContext

_PARENT_ADAPTERS = {"redshift": ["postgres"], "databricks": ["spark"]}


class _Flag:
    """One of `adapter.behavior`'s flags, which dbt_project.yml sets."""

    def __init__(self, value: object) -> None:
        self.no_warn = bool(value)

    def __bool__(self) -> bool:
        return self.no_warn


class ParseAdapter:
    Column = Column
    config = property(lambda self: self._context.runtime_config)
    behavior = property(lambda self: Names(lambda name: _Flag(self._context.scope.flag(name))))

    def __init__(self, context: NodeContext) -> None:
        self._context = context
        self.Relation = Relation(_quote_mark=context.quote_mark)

    def type(self) -> str:
        return self._context.dialect

    def quote(self, identifier: str) -> str:
        return self.Relation.quoted(str(identifier))

    def quote_as_configured(self, identifier: str, quote_key: str) -> str:
        return self.quote(identifier)

    def quote_seed_column(self, column: str, quote_config: bool | None) -> str:
        return column if quote_config is False else self.quote(column)

    def external_root(self) -> str:
        return self._context.scope.target.get("external_root") or "."

    def get_hard_deletes_behavior(self, config: Mapping[str, Any]) -> str:
        mode, older = config.get("hard_deletes"), config.get("invalidate_hard_deletes")
        if mode and older is not None:
            raise Error("Set hard_deletes or invalidate_hard_deletes, not both.")
        if mode and mode not in (modes := CHOICES["hard_deletes"]):
            raise Error(f"hard_deletes is one of {', '.join(modes)}, not '{mode}'.")
        return str(mode or ("invalidate" if older else "ignore"))

    def dispatch(
        self, macro_name: str, macro_namespace: str | None = None, packages: None = None
    ) -> BoundMacro:
        """Each package in turn is asked for this database's version, then for the default."""
        context, scope = self._context, self._context.scope
        if packages is not None:
            raise Error("adapter.dispatch() no longer takes packages.", hint="Use macro_namespace.")
        owners = scope.search_order(macro_namespace) or [""]
        prefixes = [self.type(), *_PARENT_ADAPTERS.get(self.type(), ()), "default"]
        names = [
            f"{package}.{prefix}__{macro_name}" if package else f"{prefix}__{macro_name}"
            for package in owners
            for prefix in prefixes
        ]
        candidates = [(name, context.macro(name)) for name in names]
        if context.observer:
            context.observer.dispatch(macro_name, candidates)
        for _, macro in candidates:
            if macro:
                return BoundMacro(context, macro)
        raise Error(f"adapter.dispatch('{macro_name}') found none of: {', '.join(names)}.")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """While parsing, a question about the database has an empty answer."""
        if name.startswith("_") or name not in vars(RunAdapter):
            raise AttributeError(name)
        is_list = "column" in name or name.startswith("list_")
        return lambda *args, **kwargs: [] if is_list else None


class RunAdapter(ParseAdapter):
    _context: RunContext

    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        self._engine = context.engine

    def get_relation(self, database: str | None, schema: str, identifier: str) -> Relation | None:
        wanted = self._context.locate(self.Relation.create(database, schema, identifier))
        found = self._engine.find(wanted)
        return self.Relation.create(database, schema, identifier, found.kind) if found else None

    def already_exists(self, schema: str, name: str) -> bool:
        return self.get_relation(self._context.scope.target["database"], schema, name) is not None

    def get_incremental_strategy_macro(self, model_context: Names, strategy: str) -> Any:
        name = f"get_incremental_{strategy.replace('+', '_')}_sql"
        if name not in model_context:
            raise Error(f"There is no incremental strategy '{strategy}'.", hint=f"Define {name}.")
        return model_context[name]

    def get_columns_in_relation(self, relation: Relation) -> list[Column]:
        if isinstance(relation, Relation) and not is_stored(relation):
            return self.columns_of_select(f"select * from {relation.render()}")
        found = self._context.locate(relation)
        return self._columns(f"describe {found}", lambda: self._engine.columns(found))

    def get_column_schema_from_query(self, sql: str) -> list[Column]:
        """As in dbt-duckdb, a struct is listed as its fields."""
        return [leaf for column in self.columns_of_select(sql) for leaf in column.flatten()]

    def columns_of_select(self, sql: str) -> list[Column]:
        sql = self._context.translate(sql)
        return self._columns(f"describe {sql}", lambda: self._engine.describe(sql))

    def get_missing_columns(self, from_relation: Relation, to_relation: Relation) -> list[Column]:
        present = {column.column for column in self.get_columns_in_relation(to_relation)}
        return [c for c in self.get_columns_in_relation(from_relation) if c.column not in present]

    def list_schemas(self, database: str | None = None) -> list[str]:
        return self._engine.schemas(database and database.strip('"'))

    def check_schema_exists(self, database: str | None, schema: str) -> bool:
        return schema.lower() in map(str.lower, self.list_schemas(database))

    def list_relations(self, database: str | None, schema: str | None = None) -> list[Relation]:
        found = self._engine.relations(database, schema)
        return [
            Relation.of(relation, self._context.quote_mark)
            for relation in found
            if relation.schema != engines.STATE_SCHEMA
        ]

    def list_relations_without_caching(self, schema_relation: Relation) -> list[Relation]:
        return self.list_relations(schema_relation.database, schema_relation.schema)

    def create_schema(self, relation: Relation) -> str:
        self._engine.create_schema(located(relation.replace_path(identifier="_")))
        return ""

    def drop_schema(self, relation: Relation) -> str:
        self._context.query(f"drop schema if exists {relation.without_identifier()} cascade")
        return ""

    def drop_relation(self, relation: Relation) -> str:
        self._engine.drop(self._context.locate(relation))
        return ""

    def truncate_relation(self, relation: Relation) -> str:
        self._context.query(f"delete from {relation.render()} where true")
        return ""

    def rename_relation(self, from_relation: Relation, to_relation: Relation) -> str:
        self._engine.rename(*map(self._context.locate, (from_relation, to_relation)))
        return ""

    def execute(
        self, sql: str, auto_begin: bool = False, fetch: bool = False, limit: int | None = None
    ) -> tuple[str, Table]:
        return "OK", self._context.query(sql, fetch=fetch).limit(limit)

    def add_query(self, sql: str, *args: Any, **kwargs: Any) -> tuple[None, None]:
        self._context.query(sql)
        return None, None

    def commit(self, *args: Any, **kwargs: Any) -> str:
        """A node is one transaction, and there is no cache of relations to keep up."""
        return ""

    cache_added = cache_dropped = cache_renamed = commit_if_has_connection = commit
    expand_target_column_types = valid_snapshot_target = commit

    def _columns(
        self, question: str, ask: Callable[[], tuple[engines.Column, ...]]
    ) -> list[Column]:
        heading = tuple(engines.Column(name, "VARCHAR") for name in ("name", "type"))
        answer = self._context.observed(question, lambda: engines.Rows(heading, list(ask())))
        mark = self._context.quote_mark
        return [Column(name, dtype, _quote_mark=mark) for name, dtype in answer.rows]

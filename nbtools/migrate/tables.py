"""What is known of a table apart from its rows, and how the user's database is asked for it."""

import contextlib
import re
from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import cached_property

from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation, quote
from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import Ref
from nbtools.migrate.applying import Claim
from nbtools.migrate.naming import unused
from nbtools.run.session import Session

DEFAULT_SCHEMAS = ("", "main", "dbo", "public")


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str  # in DuckDB's words, as is the SQL below
    default: str = ""
    is_required: bool = False
    counter: tuple[int, int] | None = None  # an identity's first value and step
    formula: str = ""  # of a generated column


@dataclass
class Shape:
    columns: list[Column]
    keys: list[tuple[str, ...]] = field(default_factory=list)  # sets of columns declared unique
    checks: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def stored(self) -> list[Column]:
        """The columns that a statement can write."""
        return [column for column in self.columns if not column.formula]

    def find(self, name: str) -> Column | None:
        return next((each for each in self.columns if each.name.lower() == name.lower()), None)

    def column(self, name: str) -> Column:
        if found := self.find(name):
            return found
        raise Error(f"The table has no column {name}.", hint=did_you_mean(name, self.names))

    def copy(self) -> Shape:
        return Shape([*self.columns], [*self.keys], [*self.checks])

    def with_rules_of(self, declared: Shape) -> Shape:
        """These columns, with the defaults and keys that a script's DDL adds to them."""
        columns = [
            replace(twin, name=c.name, type=c.type) if (twin := declared.find(c.name)) else c
            for c in self.columns
        ]
        keys = [
            tuple(self.column(name).name for name in key)
            for key in declared.keys
            if all(map(self.find, key))
        ]
        return Shape(columns, [*dict.fromkeys([*self.keys, *keys])], [*self.checks])

    def definition(self) -> str:
        """What stands between the brackets of its CREATE TABLE, counters aside."""
        columns = [
            f"{quote(column.name)} {column.type}"
            + (f" generated always as ({column.formula})" if column.formula else "")
            + (f" default ({column.default})" if column.default else "")
            + " not null" * column.is_required
            for column in self.columns
        ]
        keys = [f"unique ({', '.join(map(quote, key))})" for key in dict.fromkeys(self.keys)]
        return ", ".join([*columns, *keys, *(f"check ({check})" for check in self.checks)])


@dataclass(frozen=True, eq=False)
class Input:
    """A table whose starting rows the script reads."""

    key: str  # its name in the scratch database where the script runs
    relation: Relation
    shape: Shape
    reference: Ref
    is_stored: bool  # or else only the script's DDL describes it
    is_new_source: bool
    is_frame: bool


class Catalog:
    """The user's tables, and the names by which the project already knows some of them."""

    def __init__(self, session: Session, claim: Claim, held: Set[str]) -> None:
        """`held` has the names of the models, seeds and so on that are not to be replaced."""
        self.engine, self._session, self._claim, self._held = session.engine, session, claim, held
        nodes = [node for node in session.graph if node.is_referable or node.kind == "source"]
        # A ref() is preferred to a source() for the same table, so those come last.
        nodes.sort(key=lambda node: node.kind != "source")
        self._nodes = {session.relation(n).key: n for n in nodes if not claim.has_node(n)}
        self._sources = {node.name for node in nodes if node.kind == "source"}
        self._frames: dict[str, Relation] = {}  # by the key of the table that each stands for

    def is_replaceable(self, relation: Relation) -> bool:
        """Whether it is built by a model that the migration may take the place of."""
        node = self._nodes.get(relation.key)
        return node is not None and node.kind == "model" and node.name.lower() not in self._held

    def _is_earlier_result(self, table: Relation) -> bool:
        """The script must not find what its own models built, or it would give other ones."""
        return table.key not in self._nodes and self._claim.has_table(self._session, table)

    @cached_property
    def relations(self) -> list[Relation]:
        return [each for each in self.engine.relations() if not self._is_earlier_result(each)]

    @cached_property
    def frame_names(self) -> list[str]:
        """The notebook's frames, less those that a model hides."""
        own = {each.name for each in self._claim.own()}
        names = [name for name in [*self._session.namespace] if self._session.is_frame(name)]
        return [n for n in names if n not in own and self.engine.relation(n).key not in self._nodes]

    def taken_names(self, inputs: list[Input]) -> set[str]:
        """No model may have the name of anything of the user's, or of what the script reads."""
        tables = [each for each in self.relations if not self.is_replaceable(each)]
        tables += [each.relation for each in inputs]
        names = [each.identifier for each in tables if each.schema == self.engine.default_schema]
        names += [*self._held, *self.frame_names, *(each.reference.name for each in inputs)]
        return {name.lower() for name in names}

    def readable(self, relation: Relation) -> Relation:
        """Where its rows are: in itself, or in the frame that it stands for."""
        return self._frames.get(relation.key, relation)

    @cached_property
    def schemas(self) -> set[str]:
        return {schema.lower() for schema in self.engine.schemas()}

    def macros(self) -> list[str]:
        """Definitions of the user's own SQL functions, which the script may call."""
        found = self.engine.rows(
            "select function_name, parameters, macro_definition from duckdb_functions()"
            " where function_type = 'macro' and not internal and database_name = current_database()"
            " order by function_oid"
        )
        return [
            f"create macro {quote(name)}({', '.join(map(quote, parameters))}) as {body}"
            for name, parameters, body in found
        ]

    def place(self, database: str, schema: str, name: str, *, is_only_one: bool) -> Relation:
        """Where a table of the script is, or would be, in the user's database.

        Nobody recreates a warehouse's schemas to try a script out, so a table of an unknown schema
        is also looked for in the default one, if no other table of the script has its name.
        """
        engine = self.engine
        wanted = engine.relation(name, schema or None)
        candidates = [engine.relation(name, schema, database)] if database else []
        candidates += [wanted, engine.relation(name, None, schema)] if schema else [wanted]
        is_default = schema.lower() in DEFAULT_SCHEMAS
        if schema.lower() not in self.schemas and (is_default or is_only_one):
            candidates.append(engine.relation(name))
        found = next(filter(None, map(engine.find, candidates)), None)
        if found and not self._is_earlier_result(found):
            return found
        if not found and name in self.frame_names and engine.relation(name) in candidates:
            self._frames[engine.relation(name).key] = self._session.expose(name)
            return engine.relation(name).as_a("view")
        return engine.relation(name) if is_default else wanted

    def input(self, key: str, relation: Relation, shape: Shape) -> Input:
        node, is_frame = self._nodes.get(relation.key), relation.key in self._frames
        if node:
            reference = Ref(node.name, "source" if node.kind == "source" else "ref")
        else:
            reference = Ref(relation.identifier) if is_frame else self._new_source(relation)
        is_new_source = not (node or is_frame)
        return Input(key, relation, shape, reference, bool(relation.kind), is_new_source, is_frame)

    def _new_source(self, relation: Relation) -> Ref:
        """It is named after its schema, unless the project means another table by that name."""
        parts = relation.parts[relation.database == self.engine.database : -1]
        name, ending = re.sub(r"\W+", "_", "_".join(parts)).lower(), f".{relation.identifier}"
        taken = {each.removesuffix(ending) for each in self._sources if each.endswith(ending)}
        return Ref(unused(name, taken) + ending, "source")

    def shape(self, relation: Relation) -> Shape:
        engine = self.engine
        if frame := self._frames.get(relation.key):
            return Shape([Column(*column) for column in engine.describe(f"from {frame}")])
        this_table = " and ".join(
            f"lower({field_}) = lower({engine.literal(part)})"
            for field_, part in zip(_NAME_FIELDS, relation.parts, strict=True)
        )
        ddl = engine.rows(f"select sql from duckdb_tables() where {this_table}")
        columns = [
            _column(name, type_, default or "", nullable == "NO", ddl[0][0] if ddl else "")
            for name, type_, nullable, _, default, _ in engine.rows(f"describe {relation}")
        ]
        shape = Shape(columns)
        for kind, names, expression in engine.rows(
            "select constraint_type, constraint_column_names, expression"
            f" from duckdb_constraints() where {this_table} order by constraint_index"
        ):
            if kind in ("PRIMARY KEY", "UNIQUE"):
                shape.keys.append(tuple(shape.column(name).name for name in names))
            elif kind == "CHECK":
                shape.checks.append(expression)
        for (listed,) in engine.rows(
            f"select expressions::varchar[] from duckdb_indexes() where is_unique and {this_table}"
        ):
            key = [shape.find(name.strip('"')) for name in listed]
            if all(key):
                shape.keys.append(tuple(column.name for column in key if column))
        return shape


_NAME_FIELDS = ("database_name", "schema_name", "table_name")


def define_macros(scratch: Engine, macros: list[str]) -> None:
    for macro in macros:
        with contextlib.suppress(Error):  # a statement that needs it is then reported by line
            scratch.execute(macro)


def _column(name: str, type_: str, default: str, is_required: bool, ddl: str) -> Column:
    if default.startswith("nextval("):
        return Column(name, type_, is_required=is_required, counter=(1, 1))
    # The catalog gives a generated column's formula as its default.
    if re.search(rf'[( ]"?{re.escape(name)}"? {re.escape(type_)} GENERATED ALWAYS', ddl):
        return Column(name, type_, formula=default)
    return Column(name, type_, default, is_required)

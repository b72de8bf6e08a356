"""The type that each expression has in its own dialect, as far as the tables' columns tell."""

import contextlib
import functools
from collections.abc import Mapping
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify_columns import qualify_columns
from sqlglot.optimizer.qualify_tables import qualify_tables
from sqlglot.schema import MappingSchema

from nbtools.dialects import Name
from nbtools.dialects.names import name_of, stored_tables

Type = exp.DType
type Tables = Mapping[Name, Mapping[str, exp.DataType]]
_FLOATS = (Type.FLOAT, Type.DOUBLE)
_DECIMALS = (Type.DECIMAL, Type.BIGDECIMAL, Type.MONEY, Type.SMALLMONEY)
_NUMBER = "nbtools number"  # in a node's meta: ties it to its copy


def is_integer(node: exp.Expr) -> bool:
    return node.is_type(*exp.DataType.INTEGER_TYPES)


def is_float(node: exp.Expr) -> bool:
    return node.is_type(*_FLOATS)


def is_decimal(node: exp.Expr) -> bool:
    return node.is_type(*_DECIMALS)


def is_exact(node: exp.Expr) -> bool:
    return is_integer(node) or is_decimal(node)


def is_text(node: exp.Expr) -> bool:
    return node.is_type(*exp.DataType.TEXT_TYPES)


def is_date(node: exp.Expr) -> bool:
    return node.is_type(Type.DATE)


def is_temporal(node: exp.Expr) -> bool:
    return node.is_type(*exp.DataType.TEMPORAL_TYPES)


def is_json(node: exp.Expr) -> bool:
    return node.is_type(Type.JSON)


def is_unknown(node: exp.Expr) -> bool:
    return node.type is None or node.is_type(Type.UNKNOWN)


def scale(node: exp.Expr) -> int:
    """How many digits an exact number has after the point."""
    sizes = node.type.expressions if node.type and is_decimal(node) else ()
    return int(sizes[1].name) if len(sizes) > 1 else 0


def decimal(digits: int) -> exp.DataType:
    return read_type(f"decimal(38, {digits})", "duckdb").copy()


@functools.lru_cache(maxsize=1024)
def read_type(text: str, dialect: str) -> exp.DataType:
    try:
        return exp.DataType.build(text, dialect=dialect)
    except SqlglotError:
        return exp.DataType.build(Type.UNKNOWN)


def annotate(
    tree: exp.Expr, dialect: str, tables: Tables, variables: Mapping[str, exp.DataType]
) -> None:
    """Set each node's type, and mark in its meta each column that is really a variable.

    Resolving names rewrites a query, so that is done to a copy.
    """
    nodes = list(tree.walk())
    for number, node in enumerate(nodes):
        node.meta[_NUMBER] = number
    query = _as_query(tree.copy())
    bare = {id(column): column for column in query.find_all(exp.Column) if not column.table}
    unseen = {t.alias_or_name.lower() for t in stored_tables(query) if name_of(t) not in tables}
    schema = _resolve(query, dialect, tables)
    for column in list(query.find_all(exp.Column)):
        is_in_no_table = not column.table or (id(column) in bare and column.table in unseen)
        if is_in_no_table and (kind := variables.get(column.name.lower())):
            stand_in = column.replace(exp.Cast(this=exp.null(), to=kind.copy()))
            stand_in.meta.update(column.meta, variable=True)
    with contextlib.suppress(SqlglotError):
        annotate_types(query, schema, _annotators(dialect), dialect=dialect)
    for copy in query.walk():
        if _NUMBER in copy.meta:
            node = nodes[copy.meta[_NUMBER]]
            if not isinstance(node, exp.DataType):
                node.type = copy.type
            if copy.meta.get("variable"):
                node.meta["variable"] = True


def _as_query(statement: exp.Expr) -> exp.Expr:
    """A query in which the statement's expressions see the same tables."""
    if isinstance(statement, exp.Insert | exp.Create) and statement.expression:
        query: exp.Expr = statement.expression.pop()
    elif isinstance(statement, exp.Update | exp.Delete | exp.Merge):
        args = statement.args
        sources = [statement.this, args["from_"].this if args.get("from_") else None]
        sources += args["using"] if isinstance(args.get("using"), list) else [args.get("using")]
        first, *others = filter(None, sources)
        parts = [*statement.expressions, *map(args.get, ("on", "where"))]
        for when in args["whens"].expressions if args.get("whens") else ():
            then = when.args["then"]
            parts += [when.args.get("condition"), then.expression, *then.expressions]
        values = [part.this if isinstance(part, exp.Where) else part for part in parts if part]
        joins = [exp.Join(this=other) for other in others]
        for source in (first, *others):
            joins += [join.pop() for join in list(source.args.get("joins") or ())]
        query = exp.Select(
            expressions=[exp.Tuple(expressions=values)], from_=exp.From(this=first), joins=joins
        )
    else:
        return statement
    if statement.args.get("with_") and not query.args.get("with_"):
        query.set("with_", statement.args["with_"])
    return query


def _resolve(query: exp.Expr, dialect: str, tables: Tables) -> MappingSchema:
    """Tie each column to its table, where that can be done."""
    stand_ins = {name: f"table {number}" for number, name in enumerate(tables)}
    for table in stored_tables(query):
        if stand_in := stand_ins.get(name_of(table)):
            if not table.alias:
                table.set("alias", exp.TableAlias(this=table.this.copy()))
            table.set("catalog", None)
            table.set("db", None)
            table.set("this", exp.to_identifier(stand_in))
    for column in list(query.find_all(exp.Column)):
        if isinstance(column.parent, exp.Func | exp.Binary | exp.Unary | exp.Bracket):
            keeper = column.replace(exp.Paren())  # outlives the column, which may be replaced
            keeper.set("this", column)
            keeper.meta.update(column.meta)
    mapping = {
        stand_ins[name]: {column.lower(): kind for column, kind in columns.items()}
        for name, columns in tables.items()
    }
    schema = MappingSchema(dict(mapping), dialect=dialect, normalize=False)
    normalize_identifiers(query, dialect="duckdb")  # which ignores case, as the engines do
    with contextlib.suppress(SqlglotError):
        qualify_tables(query, dialect=f"{dialect}, normalization_strategy = case_sensitive")
        qualify_columns(query, schema, allow_partial_qualification=True)
    return schema


@functools.cache
def _annotators(dialect: str) -> Any:
    """sqlglot's rules for types, corrected where a mend depends on them."""
    rules: dict[Any, Any] = dict(Dialect.get_or_raise(dialect).EXPRESSION_METADATA)

    def corrected(usual: Mapping[str, Any]) -> Any:
        def annotator(annotating: Any, node: exp.Expr) -> None:
            if "annotator" in usual:
                usual["annotator"](annotating, node)
            kind = _number_type(node, dialect) or usual.get("returns") or node.type
            node.type = exp.DataType.build(kind or Type.UNKNOWN)

        return {"annotator": annotator}

    arithmetic = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.SafeDivide)
    for kind in (*arithmetic, exp.Literal, exp.Sum, exp.Avg, exp.Extract, exp.Pow, exp.Coalesce):
        rules[kind] = corrected(rules.get(kind, {}))
    if dialect == "snowflake":  # the VARIANTs that DuckDB is sure to hold as JSON
        rules |= {kind: {"returns": Type.JSON} for kind in (exp.JSONExtract, exp.ParseJSON)}
    return rules


def _number_type(node: exp.Expr, dialect: str) -> exp.DataType | Type | None:
    if isinstance(node, exp.Literal):
        _, point, digits = node.name.partition(".")
        is_fixed_point = node.is_number and point and digits.isdigit() and dialect != "bigquery"
        return decimal(len(digits)) if is_fixed_point else None
    if isinstance(node, exp.Extract):
        return Type.DECIMAL if dialect == "postgres" else None
    if isinstance(node, exp.Coalesce):  # T-SQL's ISNULL has the type of its first argument
        is_isnull = dialect == "tsql" and node.args.get("is_null")
        return node.this.type if is_isnull and is_integer(node.this) else None
    if isinstance(node, exp.Sum | exp.Avg):
        return _aggregate_type(node, dialect)
    left, right = node.this, node.expression
    if isinstance(node, exp.Pow):
        return Type.BIGINT if dialect == "tsql" and is_integer(left) else None
    if isinstance(node, exp.Sub) and is_date(left) and is_date(right):
        return Type.INTERVAL if dialect in ("bigquery", "spark") else Type.INT
    if dialect == "bigquery":  # a literal such as 1.1 becomes NUMERIC beside one
        exact = all(is_exact(side) or side.is_number for side in (left, right))
        return decimal(9) if exact and (is_decimal(left) or is_decimal(right)) else None
    if not (is_exact(left) and is_exact(right)):
        return None
    if isinstance(node, exp.Div) and dialect == "snowflake":
        return _snowflake_quotient(left)
    if is_integer(left) and is_integer(right):
        return None
    if isinstance(node, exp.Div):
        return Type.DECIMAL if dialect == "postgres" else Type.DOUBLE
    scales = scale(left), scale(right)
    return decimal(min(37, sum(scales) if isinstance(node, exp.Mul) else max(scales)))


def _aggregate_type(node: exp.Sum | exp.Avg, dialect: str) -> exp.DataType | Type | None:
    value = node.this.expressions[0] if isinstance(node.this, exp.Distinct) else node.this
    if not is_exact(value):
        return None
    if isinstance(node, exp.Avg):
        if dialect == "snowflake":
            return _snowflake_quotient(value)
        if dialect == "postgres":
            return Type.DECIMAL
        if dialect in ("tsql", "redshift") and is_integer(value):
            return Type.BIGINT
        return decimal(9) if dialect == "bigquery" and is_decimal(value) else Type.DOUBLE
    if is_decimal(value):
        return decimal(scale(value))
    return decimal(0) if dialect == "postgres" and value.is_type(Type.BIGINT) else Type.BIGINT


def _snowflake_quotient(dividend: exp.Expr) -> exp.DataType:
    return decimal(max(scale(dividend), min(scale(dividend) + 6, 12)))

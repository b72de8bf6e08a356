"""Small builders of sqlglot trees."""

import re
from collections.abc import Iterable
from functools import cache

import duckdb
from sqlglot import exp

from nbtools.dialects import translation

_NEVER_NULL = (exp.Is, exp.Exists, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Boolean)


def write(tree: exp.Expr) -> str:
    return translation.write(tree, "duckdb")


@cache
def _keywords() -> frozenset[str]:
    with duckdb.connect() as connection:
        query = "select keyword_name from duckdb_keywords() where keyword_category != 'unreserved'"
        return frozenset(word for (word,) in connection.execute(query).fetchall())


def identifier(name: str) -> exp.Identifier:
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in _keywords()
    return exp.Identifier(this=name, quoted=not is_plain)


def spelled(name: str) -> str:
    return identifier(name).sql("duckdb")


def column(name: str, table: str = "") -> exp.Column:
    return exp.Column(this=identifier(name), table=identifier(table) if table else None)


def named(value: exp.Expr, name: str) -> exp.Expr:
    if isinstance(value, exp.Column) and value.name == name:
        return value
    return exp.Alias(this=value, alias=identifier(name))


def bare(value: exp.Expr) -> exp.Expr:
    """A value without brackets that it does not need."""
    while isinstance(value, exp.Paren) or (
        isinstance(value, exp.Subquery) and isinstance(value.this, exp.Subquery)
    ):
        value = value.this
    return value


def cast(value: exp.Expr, type_: str) -> exp.Expr:
    """A cast to a type in DuckDB's own words, which sqlglot is not asked to understand."""
    kind = exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=type_)
    return exp.Cast(this=bare(value), to=kind)


def converted(value: exp.Expr, given: str, wanted: str) -> exp.Expr:
    return value if given == wanted else cast(value, wanted)


def alias(name: str, columns: Iterable[str] = ()) -> exp.TableAlias:
    return exp.TableAlias(this=identifier(name), columns=[*map(identifier, columns)])


def table(slot: str, name: str = "", columns: Iterable[str] = ()) -> exp.Table:
    return exp.Table(this=exp.Var(this=slot), alias=alias(name, columns) if name else None)


def clauses(tree: exp.Expr) -> set[str]:
    """The names of the parts that it has."""
    return {name for name, value in tree.args.items() if value}


def unwrapped(query: exp.Expr) -> exp.Expr:
    """A query without the brackets around it."""
    while isinstance(query, exp.Subquery) and query.is_wrapper:
        query = query.this
    return query


def select(
    values: Iterable[exp.Expr], source: exp.Expr | None = None, where: exp.Expr | None = None
) -> exp.Select:
    """A select over copies of `source` and `where`, so that they can be used again."""
    query = exp.Select(expressions=list(values))
    if source is not None:
        source = source.copy()
        query.set("joins", source.args.pop("joins", None))
        query.set("from_", exp.From(this=source))
    if where is not None:
        query.set("where", exp.Where(this=where.copy()))
    return query


def exists(source: exp.Expr, where: exp.Expr | None) -> exp.Expr:
    return exp.Exists(this=select([exp.Literal.number(1)], source, where))


def not_true(condition: exp.Expr) -> exp.Expr:
    """True where the condition is false or NULL. A plain NOT would lose the NULLs."""
    condition = condition.unnest().copy() if isinstance(condition, exp.Paren) else condition.copy()
    if isinstance(condition, exp.Not) and isinstance(condition.this, _NEVER_NULL):
        return condition.this
    if isinstance(condition, _NEVER_NULL):
        return exp.Not(this=condition)
    return exp.Is(this=exp.Paren(this=condition), expression=exp.Var(this="not true"))


def case(condition: exp.Expr | None, value: exp.Expr, otherwise: exp.Expr) -> exp.Expr:
    if condition is None:
        return value
    return exp.Case(ifs=[exp.If(this=condition.copy(), true=value)], default=otherwise)


def lateral(query: exp.Select, name: str, *, is_outer: bool) -> exp.Join:
    """Join each row to one match, so that several matches cannot multiply it."""
    query.set("limit", exp.Limit(expression=exp.Literal.number(1)))
    one_match = exp.Lateral(this=exp.Subquery(this=query, alias=alias(name)))
    if is_outer:
        return exp.Join(this=one_match, side="LEFT", on=exp.true())
    return exp.Join(this=one_match, kind="CROSS")


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    while isinstance(condition, exp.Paren):
        condition = condition.this
    if isinstance(condition, exp.And):
        return [each for part in condition.flatten(unnest=False) for each in conjuncts(part)]
    return [] if condition is None else [condition]

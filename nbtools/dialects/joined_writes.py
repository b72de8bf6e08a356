"""An UPDATE or DELETE as a target, other tables and a condition, however its dialect spells it."""

from collections.abc import Callable

from sqlglot import exp

from nbtools.dialects.names import table_name
from nbtools.dialects.syntax import line_of
from nbtools.errors import Error

_SELF = "updated_row"


def condition_of(statement: exp.Expr) -> exp.Expr | None:
    where = statement.args.get("where")
    return where.this if where else None


def all_of(*conditions: exp.Expr | None) -> exp.Expr | None:
    present = [as_condition(condition) for condition in conditions if condition is not None]
    return exp.and_(*present) if present else None


def as_condition(value: exp.Expr) -> exp.Expr:
    """sqlglot's AND and OR take no subquery or variable unless it is in brackets."""
    return value if isinstance(value, exp.Condition) else exp.Paren(this=value.copy())


def joined_tables(statement: exp.Expr) -> exp.Expr | None:
    """What follows an UPDATE's FROM or a DELETE's USING; it carries its own joins."""
    if from_ := statement.args.get("from_"):
        return from_.this  # type: ignore[no-any-return]
    if not statement.args.get("using"):
        return None
    first, *others = (table.copy() for table in statement.args["using"])
    for other in others:
        joins = other.args.pop("joins", None) or []
        first.set("joins", [*first.args.get("joins", []), exp.Join(this=other), *joins])
    return first  # type: ignore[no-any-return]


def lift_target(statement: exp.Expr, columns_of: Callable[[exp.Table], list[str]]) -> None:
    """T-SQL names the target among the joined tables. Move it out, as other dialects have it."""
    if isinstance(statement, exp.Delete) and statement.args.get("tables"):
        named, first = statement.args["tables"][0], statement.this
        statement.set("tables", None)
    elif isinstance(statement, exp.Update) and statement.args.get("from_"):
        named, first = statement.this, statement.args["from_"].this
    else:
        return
    joins: list[exp.Join] = [*(first.args.get("joins") or [])] if first else []
    tables = [first, *(join.this for join in joins)] if first else []
    target = _listed_as(named, tables)
    condition = condition_of(statement)
    if target is None:
        target, others = named, first
    elif all(map(_is_plain, joins)):
        condition = all_of(*(join.args.get("on") for join in joins), condition)
        first.set("joins", None)
        others, *rest = [table for table in tables if table is not target] or [None]
        if others:
            others.set("joins", [exp.Join(this=table) for table in rest])
    else:
        # An outer join needs the target where it is. Equal rows fare alike, so match on values.
        alias, others, names = target.alias_or_name, first, columns_of(target)
        if not names:
            raise Error(f"The table {target.name} is not known.", line=line_of(target))
        same_row = (
            exp.NullSafeEQ(this=exp.column(name, _SELF), expression=exp.column(name, alias))
            for name in names
        )
        condition = all_of(*same_row, condition)
        _qualify(statement, condition, alias, names)
        target = target.copy()
        target.set("alias", exp.TableAlias(this=exp.to_identifier(_SELF)))
        target.set("joins", None)
    if others and not target.alias:
        target.set("alias", exp.TableAlias(this=exp.to_identifier(target.name)))
    statement.set("this", target)
    statement.set("where", condition and exp.Where(this=condition))
    if isinstance(statement, exp.Update):
        statement.set("from_", others and exp.From(this=others))
    else:
        statement.set("using", others and [others])


def _is_plain(join: exp.Join) -> bool:
    """Whether it means the same with its ON moved to the WHERE."""
    is_outer = join.side or join.kind == "OUTER" or isinstance(join.this, exp.Lateral)
    return not (is_outer or join.method or join.args.get("using"))


def _listed_as(named: exp.Table, tables: list[exp.Expr]) -> exp.Table | None:
    name = table_name(named).lower()
    by_alias = [table for table in tables if table.alias.lower() == name]
    by_name = [
        table
        for table in tables
        if isinstance(table, exp.Table)
        and table_name(table).lower() == name
        and (not named.db or not table.db or named.db.lower() == table.db.lower())
    ]
    found = by_alias or [table for table in by_name if not table.alias] or by_name
    if found and not isinstance(found[0], exp.Table):
        message = "Only a table can be written to; this writes through a query."
        raise Error(message, line=line_of(named))
    return found[0] if found else None  # type: ignore[return-value]


def _qualify(statement: exp.Expr, condition: exp.Expr | None, alias: str, names: list[str]) -> None:
    """With the target listed twice, its bare columns would be ambiguous."""
    lowered = {name.lower() for name in names}
    values = [assignment.expression for assignment in statement.expressions]
    for assignment in statement.expressions:
        assignment.this.set("table", None)
    for root in filter(None, [condition, *values]):
        for column in root.walk(prune=lambda node: isinstance(node, exp.Query)):
            if (
                isinstance(column, exp.Column)
                and not column.table
                and column.name.lower() in lowered
            ):
                column.set("table", exp.to_identifier(alias))

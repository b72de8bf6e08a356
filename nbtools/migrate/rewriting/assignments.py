"""Statements that set variables: DECLARE, SET, `select @a = ...` and `select ... into a`."""

import re

from sqlglot import exp

from nbtools.errors import Error
from nbtools.migrate.naming import unused
from nbtools.migrate.reading import parsing
from nbtools.migrate.reading.statements import Assignment
from nbtools.migrate.rewriting import dml, sequences, sql
from nbtools.migrate.rewriting.context import Context
from nbtools.migrate.rewriting.variables import reference

_CONSTANT = (
    *(exp.Literal, exp.Boolean, exp.Null, exp.Neg, exp.Paren, exp.National, exp.RawString),
    *(exp.Cast, exp.DataType, exp.DataTypeParam, exp.Var),
)


def parsed_value(assignment: Assignment, dialect: str) -> exp.Expr:
    """A select of the value, or of nothing."""
    if not assignment.value:
        return exp.Select()
    return parsing.parse(f"select ({assignment.value})", dialect)


def declare(context: Context, assignment: Assignment, select: exp.Expr) -> None:
    """`select` is its `parsed_value`."""
    type_, value = "", None
    if borrowed := re.fullmatch(r"(?i)(.+)\.(\w+) ?% ?type", assignment.type):
        type_ = context.tables.get(exp.to_table(borrowed[1])).shape.column(borrowed[2]).type
    elif assignment.type:
        cast = parsing.parse(f"cast(null as {assignment.type})", context.dialect)
        type_ = context.definitions.type_of(cast.args["to"])
        context.variables.declared_as[assignment.name] = cast.args["to"]
    if assignment.value:
        if any(map(sequences.name_drawn_from, select.walk())):
            raise Error(sequences.ONLY_INSERTED)
        value = select.expressions[0]
        value = value.this if isinstance(value, exp.Paren) else value
    _assign(context, assignment.name, value, type_, is_parameter=assignment.is_parameter)


def _assign(
    context: Context,
    name: str,
    value: exp.Expr | None,
    type_: str = "",
    *,
    is_parameter: bool = False,
) -> None:
    variables, guard = context.variables, context.statement.guard
    is_constant = value is None or (
        not guard and all(isinstance(n, _CONSTANT) for n in value.walk())
    )
    kind = variables.declared_as.get(name) if context.dialect == "tsql" and is_constant else None
    if value and kind and not value.is_int and not kind.is_type(*exp.DataType.TEXT_TYPES):
        value = exp.Cast(this=value, to=kind.copy())  # by T-SQL's rules, not DuckDB's
    if guard and value is not None:
        old = reference(name) if variables.type_of(name) else exp.null()
        value = sql.case(reference(guard).eq(1), value, old)
    if context.dialect != "duckdb":  # there, a variable takes the type of each new value
        type_ = type_ or variables.type_of(name) or _type_spelled(value)
    query = None if value is None else context.prepared(sql.select([value]))[0]
    variables.declared.add(name)
    native = variables.assign(
        name, type_, query, is_parameter=is_parameter, is_constant=is_constant
    )
    context.act(native, guard="")


def _type_spelled(value: exp.Expr | None) -> str:
    """Snowflake reads a text variable as a date wherever one is needed; DuckDB would not."""
    text = value.name if value and value.is_string else ""
    found = re.fullmatch(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?", text)
    return "" if not found else "TIMESTAMP" if found[1] else "DATE"


def select_into(context: Context, query: exp.Select, names: list[str]) -> None:
    one_row = query if query.args.get("limit") or _is_one_row(query) else query.limit(1)
    _assign_together(context, {n: dml.only_value(one_row, i) for i, n in enumerate(names)})


def _assign_together(context: Context, values: dict[str, exp.Expr]) -> None:
    """Each value sees the variables as they were before the statement."""
    kinds = (exp.Column, exp.Parameter, exp.Placeholder)
    nodes = (node for value in values.values() for node in value.find_all(*kinds))
    mentioned = {context.variables.named(node.name) for node in nodes}
    held = [name for name in list(values)[:-1] if name in mentioned]
    new_names = {name: unused(f"new_{name}", {*context.variables.declared}) for name in held}
    for name, value in values.items():
        _assign(context, new_names.get(name, name), value)
    for name, new_name in new_names.items():
        _assign(context, name, reference(new_name))


def names_set_by(query: exp.Expr) -> list[str]:
    """The variables in T-SQL's `select @a = x, @b = y`."""
    sets = (each for each in query.expressions if isinstance(each, exp.EQ))
    return [each.this.name.lower() for each in sets if isinstance(each.this, exp.Parameter)]


def select_setting(context: Context, query: exp.Select, names: list[str]) -> None:
    """T-SQL's `select @a = x from t`, which leaves @a alone if there is no row."""
    query.set("expressions", [each.expression for each in query.selects])
    nodes = (node for each in query.selects for node in each.find_all(exp.Parameter))
    read = {context.variables.named(node.name) for node in nodes}
    is_ordered = query.args.get("order") and not query.args.get("limit")
    if query.args.get("from_") and (is_ordered or read.intersection(names)):
        raise Error("It sets a variable once for each row, as a loop would.")
    values: dict[str, exp.Expr] = {}
    for index, name in enumerate(names):
        if not query.args.get("from_") and not query.args.get("where"):
            _assign(context, name, query.selects[index].copy())
        elif _is_one_row(query):
            values[name] = dml.only_value(query, index)
        else:
            found = dml.only_value(query.limit(1), index)
            values[name] = sql.case(exp.Exists(this=query.copy()), found, reference(name))
    _assign_together(context, values)


def _is_one_row(query: exp.Select) -> bool:
    return not query.args.get("group") and any(
        call.find_ancestor(exp.Window, exp.Select) is query
        for each in query.selects
        for call in each.find_all(exp.AggFunc)
    )

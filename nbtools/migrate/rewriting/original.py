"""The script itself in DuckDB's dialect, kept to be run beside the models."""

from dataclasses import dataclass

from sqlglot import exp

from nbtools.dialects.joined_writes import all_of, condition_of, joined_tables
from nbtools.migrate.rewriting import dml, merge, sql
from nbtools.migrate.rewriting.flow import Table


@dataclass(frozen=True)
class Action:
    line: int
    sql: str
    guard: str = ""  # it runs only if this variable is 1
    sets_up: Table | None = None  # it creates a table that may outlive a run
    drops: str = ""  # the key of the table that it drops
    ambiguity: str = ""  # a query that has a row if the statement would pick one at random


def runnable(table: Table, tree: exp.Expr, dialect: str) -> str:
    """The statement, respelled where DuckDB differs from the others."""
    tree, conflict = tree.copy(), tree.args.get("conflict")
    if isinstance(tree, exp.Update):
        values = dml.assigned(table, tree.expressions)
        tree.set(
            "expressions", [exp.EQ(this=sql.column(n), expression=v) for n, v in values.items()]
        )
    if conflict and dialect != "duckdb":
        tree.args["conflict"].set("constraint", None)  # it can only be the table's one key
        for column in list(tree.args["conflict"].find_all(exp.Column)):
            if column.table.lower() == "excluded":
                column.replace(sql.cast(column.copy(), table.shape.column(column.name).type))
    return sql.write(tree)


def ambiguity(table: Table, tree: exp.Expr) -> str:
    """A query for a row of the target that the statement could change in more than one way."""
    if isinstance(tree, exp.Insert):
        query = _clashing_rows(table, tree) if merge.is_upsert(tree) else None
    elif isinstance(tree, exp.Update):
        values = [assignment.expression for assignment in tree.expressions]
        query = _clashing_matches(tree.this, joined_tables(tree), condition_of(tree), values)
    elif isinstance(tree, exp.Merge):
        query = _clashing_clauses(tree)
    else:
        query = None
    if query is None:
        return ""
    query.set("with_", tree.args.get("with_") and tree.args["with_"].copy())
    return sql.write(query.limit(1, copy=False))


def _clashing_matches(
    target: exp.Table, others: exp.Expr | None, matches: exp.Expr | None, outcome: list[exp.Expr]
) -> exp.Select | None:
    if others is None:
        return None
    count = exp.Count(this=exp.Distinct(expressions=[sql.column("outcome")]))
    # The aggregate is outside the select that names the target's columns, or it would be theirs.
    outcomes = sql.select([sql.named(_row(outcome), "outcome")], others, matches).subquery("found")
    is_several = exp.Subquery(this=sql.select([count], outcomes)) > 1
    return sql.select([exp.true()], target, is_several)


def _row(values: list[exp.Expr]) -> exp.Expr:
    listed = [value.copy() for value in values if not dml.is_default(value)]
    row = exp.Anonymous(this="row", expressions=[exp.true(), *listed])
    return sql.cast(row, "VARCHAR")


def _clashing_clauses(tree: exp.Merge) -> exp.Select | None:
    source = tree.args["using"]
    arms = []
    for number, when in enumerate(tree.args["whens"].expressions):
        then = when.args["then"]
        if when.args.get("matched"):
            values = [
                each.expression for each in then.expressions or () if isinstance(each, exp.EQ)
            ]
            if isinstance(then, exp.Update) and not values:  # every column of the source
                values = [sql.column(source.alias_or_name)]
            is_idle = then.name.upper() == "DO NOTHING"
            outcome = exp.null() if is_idle else _row([exp.convert(number), *values])
            arms.append(
                exp.If(this=(when.args.get("condition") or exp.true()).copy(), true=outcome)
            )
    if not arms:
        return None
    on = merge.join_condition(tree)
    acts = exp.Not(this=exp.Paren(this=exp.Case(ifs=arms).is_(exp.null())))
    return _clashing_matches(tree.this, source, all_of(on, acts), [exp.Case(ifs=arms)])


def _clashing_rows(table: Table, tree: exp.Insert) -> exp.Select | None:
    """Two different rows with one key, of which an upsert takes whichever comes first."""
    if not isinstance(tree.expression, exp.Query):
        return None
    listed = [name.name for name in tree.this.expressions] or [c.name for c in table.shape.stored]
    alias = sql.alias("offered", [] if tree.args.get("by_name") else listed)
    rows = sql.select([exp.Star()], exp.Subquery(this=tree.expression.copy(), alias=alias))
    names = {name.lower() for name in listed}
    repeats = [
        exp.and_(
            exp.Window(this=exp.Count(this=exp.Star()), partition_by=[*map(sql.column, key)]) > 1,
            *(sql.column(name).is_(exp.null()).not_() for name in key),
        )
        for key in merge.conflict_keys(table, tree)
        if names >= {name.lower() for name in key}
    ]
    query = sql.select([exp.true()], rows.distinct().subquery("different"))
    return query.qualify(exp.or_(*repeats)) if repeats else None

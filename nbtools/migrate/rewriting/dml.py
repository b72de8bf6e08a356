"""A row's new values, and UPDATE and DELETE as selects.

The trees are in DuckDB's dialect, with slots.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

import sqlglot
from sqlglot import exp

from nbtools.dialects.joined_writes import all_of, condition_of, joined_tables
from nbtools.errors import Error
from nbtools.migrate.naming import unused
from nbtools.migrate.reading.trees import ROWID
from nbtools.migrate.rewriting import sql
from nbtools.migrate.rewriting.flow import Flow, Step, Table, Write
from nbtools.migrate.tables import Column

WIDE = 12  # columns; from here on, listing the unchanged ones buries the change
SOFT_DELETE_FLAG = "is_deleted"

type Values = dict[str, exp.Expr]  # by the name of the column that takes each


def expect_count(count: int, targets: Sequence[Column]) -> None:
    if count != len(targets):
        raise Error(f"It gives {count} values for {len(targets)} columns.")


def is_default(value: exp.Expr) -> bool:
    is_bare = isinstance(value, exp.Var) or (isinstance(value, exp.Column) and not value.table)
    is_quoted = isinstance(value.this, exp.Identifier) and value.this.quoted
    return is_bare and not is_quoted and value.name.lower() == "default"


def default_of(
    flow: Flow, table: Table, column: Column, number: exp.Expr | None = None
) -> exp.Expr:
    if column.counter:
        return sql.cast(_next_number(flow, table, column, number), column.type)
    if not column.default:
        return sql.cast(exp.null(), column.type)
    value = sqlglot.parse_one(column.default, read="duckdb")
    if re.search(r"(?i)(uuid\w*|random)\(\)", column.default):
        table.numbered.add(column.name)
    return sql.converted(value, flow.describe(sql.select([value]))[0].type, column.type)


def _next_number(flow: Flow, table: Table, column: Column, number: exp.Expr | None) -> exp.Expr:
    first, step = column.counter or (1, 1)
    table.numbered.add(column.name)
    number = number or exp.Window(this=exp.RowNumber(), over="OVER")
    count = number if step == 1 else number * step
    if not table.parts:
        return count if first == step else count + (first - step)
    # A stored key may lie before the first, as -1 for "unknown" does.
    furthest, among = ("max", "greatest") if step > 0 else ("min", "least")
    bounds = [exp.func(furthest, sql.column(column.name)), exp.convert(first - step)]
    last = exp.Anonymous(this=among, expressions=bounds)
    return exp.Subquery(this=sql.select([last], sql.table(flow.state(table).slot))) + count


def whole_row(flow: Flow, table: Table, values: Mapping[str, exp.Expr]) -> list[exp.Expr]:
    table.numbered.update(name for name, value in values.items() if value.find(exp.Uuid))
    return [
        sql.named(values[c.name] if c.name in values else default_of(flow, table, c), c.name)
        for c in table.shape.columns
    ]


def assigned(table: Table, assignments: Iterable[exp.Expr]) -> Values:
    """Read a SET list, in which `(a, b) = (1, 2)` sets two columns."""
    values: Values = {}
    for assignment in assignments:
        if not isinstance(assignment, exp.EQ):
            raise Error("This form of SET is not understood.")
        left, right = assignment.this, assignment.expression
        holder = table.shape.find(left.text("table"))
        if isinstance(left, exp.Bracket | exp.Dot) or (holder and holder.type.startswith("STRUCT")):
            raise Error("It sets a part of a struct or an array. Set the whole column instead.")
        if not isinstance(left, exp.Tuple):
            pairs = [(left.unnest(), right)]
        elif isinstance(right, exp.Subquery) and isinstance(right.this, exp.Select):
            pairs = [(name, only_value(right.this, i)) for i, name in enumerate(left.expressions)]
        else:
            expect_count(len(right.expressions), left.expressions)
            pairs = list(zip(left.expressions, right.expressions, strict=True))
        values.update((table.shape.column(name.name).name, value) for name, value in pairs)
    return values


def only_value(query: exp.Select, index: int) -> exp.Subquery:
    """One column of a query's one row, as a scalar."""
    names = [f"value_{number}" for number in range(1, len(query.selects) + 1)]
    if index >= len(names):
        raise Error(f"The select gives only {len(names)} values.")
    if len(names) == 1:
        return exp.Subquery(this=query.copy())
    row = exp.Subquery(this=query.copy(), alias=sql.alias("found", names))
    return exp.Subquery(this=sql.select([sql.column(names[index])], row))


def typed(
    flow: Flow, table: Table, values: Values, sources: Sequence[exp.Expr], where: exp.Expr | None
) -> Values:
    """The values, cast where their type is not their column's."""
    values = {
        name: default_of(flow, table, table.shape.column(name))
        if is_default(value)
        else value.copy()
        for name, value in values.items()
    }
    probe = sql.select([*values.values(), exp.true()], sources[0], where)
    for source in sources[1:]:
        other = sql.select([], source)
        probe.set(
            "joins", [exp.Join(this=other.args["from_"].this), *(other.args.get("joins") or [])]
        )
    given = flow.describe(probe)
    return {
        name: sql.converted(value, column.type, table.shape.column(name).type)
        for (name, value), column in zip(values.items(), given, strict=False)
    }


def changed_row(
    flow: Flow, table: Table, before: Step, values: Values, alias: str
) -> list[exp.Expr]:
    """All of the table's columns in order, with new values in place of some."""
    names = table.shape.names
    listed = [sql.named(values.get(name) or sql.column(name, alias), name) for name in names]
    changed = [index for index, name in enumerate(names) if name in values]
    if len(names) < WIDE or len(changed) > len(names) // 2:
        return listed
    if not before.jinja:  # dbt_utils.star can only look at a relation
        star = exp.Star(
            replace=[
                exp.Alias(this=values[names[i]], alias=sql.identifier(names[i])) for i in changed
            ]
        )
        return [exp.Column(this=star, table=sql.identifier(alias)) if alias else star]
    gaps = zip([-1, *changed], [*changed, len(names)], strict=True)
    after, until = max(gaps, key=lambda gap: gap[1] - gap[0])
    arguments = f"from={before.jinja.strip('{ }')}, except={names[: after + 1] + names[until:]}"
    arguments += f", relation_alias={sql.spelled(alias)!r}" if alias else ""
    star_macro = flow.new("star", (), None, jinja=f"{{{{ dbt_utils.star({arguments}) }}}}")
    return [*listed[: after + 1], exp.Var(this=star_macro.slot), *listed[until:]]


def updated_from(
    flow: Flow,
    table: Table,
    target: exp.Table,
    values: Values,
    match: exp.Select,
    *,
    keeps_unmatched: bool,
) -> exp.Select:
    """The target's rows with new values, which are computed from a row that `match` finds."""
    taken = {name.lower() for name in [*table.shape.names, target.alias]}
    changes, flag = unused("changes", taken), unused("is_match", taken)
    new_names = {name: unused(f"new_{name}", taken) for name in values}
    found = [sql.named(value, new_names[name]) for name, value in values.items()]
    match.set("expressions", [sql.named(exp.true(), flag)] * keeps_unmatched + found)
    is_match = sql.column(flag, changes) if keeps_unmatched else None
    chosen = {
        name: sql.case(is_match, sql.column(new_name, changes), sql.column(name, target.alias))
        for name, new_name in new_names.items()
    }
    before = flow.read_by(target)[0]
    query = sql.select(changed_row(flow, table, before, chosen, target.alias), target)
    query.set("joins", [sql.lateral(match, changes, is_outer=keeps_unmatched)])
    return query


def updated_in_place(
    flow: Flow, table: Table, target: exp.Table, values: Values, condition: exp.Expr | None
) -> exp.Select:
    chosen = {name: sql.case(condition, value, sql.column(name)) for name, value in values.items()}
    return sql.select(changed_row(flow, table, flow.read_by(target)[0], chosen, ""), target)


def compute_generated(flow: Flow, table: Table) -> None:
    formulas = {
        column.name: sql.cast(sqlglot.parse_one(column.formula, read="duckdb"), column.type)
        for column in table.shape.columns
        if column.formula
    }
    if formulas and table.parts:
        query = updated_in_place(flow, table, sql.table(flow.state(table).slot), formulas, None)
        table.parts = [flow.rows(table, "computed", query)]


def update(flow: Flow, table: Table, tree: exp.Update, guard: exp.Expr | None) -> None:
    target, others = tree.this, joined_tables(tree)
    condition = all_of(guard, condition_of(tree))
    sources = [target] if others is None else [target, others]
    values = typed(flow, table, assigned(table, tree.expressions), sources, condition)
    if others is None:
        query = updated_in_place(flow, table, target, values, condition)
    else:
        match = sql.select([], others, condition)
        query = updated_from(flow, table, target, values, match, keeps_unmatched=True)
    table.parts = [flow.rows(table, "updated", query)]
    table.writes.append(Write("update"))


def delete(flow: Flow, table: Table, tree: exp.Expr, guard: exp.Expr | None, *, soft: bool) -> None:
    target, others, condition = tree.this, joined_tables(tree), condition_of(tree)
    condition = all_of(guard, condition if others is None else sql.exists(others, condition))
    condition = exp.true() if condition is None else condition
    is_numbered = len(flow.read_by(target)[0].columns) > len(table.shape.columns)
    row = exp.Star(except_=[sql.column(ROWID)] * is_numbered)
    query = sql.select([row], target, sql.not_true(condition))
    flow.describe(query)
    if soft:
        if table.shape.find(SOFT_DELETE_FLAG):
            raise Error(f"The table already has a column {SOFT_DELETE_FLAG}, the soft-delete flag.")
        is_deleted = exp.Is(this=exp.Paren(this=condition.copy()), expression=exp.true())
        flagging = sql.select([row.copy(), sql.named(is_deleted, SOFT_DELETE_FLAG)], target)
        table.flagged.append(flow.select(f"{table.stem}_flagged", flagging, table))
        unflagged = exp.Star(except_=[sql.column(SOFT_DELETE_FLAG)])
        is_live = exp.Not(this=sql.column(SOFT_DELETE_FLAG))
        query = sql.select([unflagged], sql.table(table.flagged[-1].slot), is_live)
    table.parts = [flow.rows(table, "kept", query)]
    filtered = exp.Delete(this=target.copy(), where=exp.Where(this=condition.copy()))
    table.writes.append(
        Write("dedupe" if is_numbered else "delete", kept=table.parts[0], tree=filtered)
    )

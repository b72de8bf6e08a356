"""An INSERT as a select with the table's own columns."""

from collections.abc import Collection

from sqlglot import exp

from nbtools.errors import Error
from nbtools.migrate.rewriting import sql
from nbtools.migrate.rewriting.dml import default_of, expect_count, is_default, whole_row
from nbtools.migrate.rewriting.flow import Flow, Step, Table, Write
from nbtools.migrate.tables import Column


def insert(flow: Flow, table: Table, tree: exp.Insert, guard: exp.Expr | None) -> None:
    reads = flow.read_by(tree)
    rows = inserted_rows(flow, table, tree, guard, "inserted")
    table.parts.append(rows)
    table.writes.append(Write("insert", added=[rows], reads=reads, tree=tree))


def inserted_rows(
    flow: Flow,
    table: Table,
    tree: exp.Insert,
    guard: exp.Expr | None,
    verb: str,
    uncast: Collection[str] = (),
) -> Step:
    """The rows to insert, with the table's column order, types and defaults."""
    query = sql.unwrapped(tree.expression) if tree.expression else None
    listed = tree.this.expressions if isinstance(tree.this, exp.Schema) else []
    targets = [table.shape.column(name.name) for name in listed] or table.shape.stored
    if query is None:  # DEFAULT VALUES
        return flow.rows(table, verb, sql.select(whole_row(flow, table, {}), where=guard))
    if isinstance(query, exp.Values):
        query, uncast = _select_of_values(flow, table, query, targets), ()
    if not isinstance(query, exp.Query):
        raise Error("It inserts from something that is not a select.")
    given = flow.describe(query)
    if tree.args.get("by_name"):
        targets = [table.shape.column(column.name) for column in given]
    expect_count(len(given), targets)
    is_as_wanted = [(c.name, c.type) for c in given] == [(c.name, c.type) for c in targets]
    if is_as_wanted and targets == table.shape.columns and guard is None:
        return flow.rows(table, verb, query)
    if (
        isinstance(query, exp.Select)
        and query.selects == [exp.Star()]
        and not query.args.get("joins")
    ):
        query = query.select(*(sql.column(column.name) for column in given), append=False)
    if guard is None and _can_be_relisted(query):
        select, values = query.copy(), [value.unalias().copy() for value in query.selects]
    else:
        names = [column.name for column in given]
        is_named = query.is_star or names == query.named_selects
        if not is_named or not all(name.isidentifier() for name in names):
            names = [column.name for column in targets]
        selected = flow.select(f"{table.stem}_selected", query, table, given)
        is_renamed = names != [column.name for column in given]
        source = sql.table(selected.slot, "selected" * is_renamed, names)
        select, values = sql.select([], source, guard), [*map(sql.column, names)]
    typed = {
        target.name: value
        if target.name in uncast
        else sql.converted(value, column.type, target.type)
        for target, column, value in zip(targets, given, values, strict=True)
    }
    select.set("expressions", whole_row(flow, table, typed))
    return flow.select(f"{table.stem}_{verb}", select, table, () if uncast else table.shape.columns)


def list_columns(table: Table, tree: exp.Insert, dialect: str) -> None:
    """Give an INSERT the column list that its dialect implies, if that is not all of them."""
    if isinstance(tree.this, exp.Schema) or not tree.expression:
        return
    query, filled = sql.unwrapped(tree.expression), table.shape.stored
    row = query.expressions[0] if isinstance(query, exp.Values) else query
    if dialect == "tsql":
        filled = [column for column in filled if not column.counter]
    elif dialect == "postgres" and isinstance(row, exp.Tuple | exp.Select) and not row.is_star:
        filled = filled[: len(row.expressions)]
    if filled != table.shape.stored:
        names = [sql.identifier(column.name) for column in filled]
        tree.set("this", exp.Schema(this=tree.this, expressions=names))


def _select_of_values(
    flow: Flow, table: Table, values: exp.Values, targets: list[Column]
) -> exp.Select:
    rows = [
        [cell.copy() for cell in (row.expressions if isinstance(row, exp.Tuple) else [row])]
        for row in values.expressions
    ]
    for row in rows:
        expect_count(len(row), targets)
    for index, target in enumerate(targets):
        cells = [row[index] for row in rows]
        kinds = {_literal_kind(cell) for cell in cells if not isinstance(cell, exp.Null)}
        # VALUES would give a column's cells one type, where INSERT casts each by itself.
        is_alike = (
            len(rows) == 1
            or kinds <= {"text"}
            or (kinds == {"number"} and target.type != "VARCHAR")
        )
        for number, row in enumerate(rows):
            if is_default(row[index]):
                row[index] = default_of(flow, table, target, exp.Literal.number(number + 1))
            elif not is_alike and (_literal_kind(row[index]), target.type) != ("text", "VARCHAR"):
                row[index] = sql.cast(row[index], target.type)
    if len(rows) == 1:
        return sql.select(sql.named(cell, c.name) for cell, c in zip(rows[0], targets, strict=True))
    alias = sql.alias("new_rows", [target.name for target in targets])
    listed = exp.Values(expressions=[exp.Tuple(expressions=row) for row in rows], alias=alias)
    return sql.select([sql.column(target.name) for target in targets], listed)


def _literal_kind(cell: exp.Expr) -> str:
    return "text" if cell.is_string else "number" if cell.is_number else "other"


def _can_be_relisted(query: exp.Expr) -> bool:
    """Whether the select list can be changed with no effect on the other clauses."""
    if not isinstance(query, exp.Select) or query.args.get("distinct") or query.args.get("order"):
        return False
    if any(
        value.find(exp.Columns, exp.Explode, exp.Unnest) or value.is_star for value in query.selects
    ):
        return False
    group = query.args.get("group")
    if group and (group.args.get("all") or group.find(exp.Literal)):
        return False
    aliases = {value.alias.lower(): value for value in query.selects if value.alias}
    return not any(
        not column.table
        and column.name.lower() in aliases
        and column.find_ancestor(exp.Alias) is not aliases[column.name.lower()]
        for column in query.find_all(exp.Column)
    )

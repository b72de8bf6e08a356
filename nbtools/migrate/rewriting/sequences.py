"""A sequence's next value, stored in a new row. The models number such a column as an identity."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from sqlglot import exp

from nbtools.errors import Error
from nbtools.migrate.rewriting import dml, sql
from nbtools.migrate.rewriting.flow import Flow, Table
from nbtools.migrate.tables import Column

# When the script itself is run, one sequence stands for all; it starts clear of stored keys.
_NATIVE = "nbtools_new_rows"
CREATION = f"create sequence if not exists {_NATIVE} start {10**9}"
ONLY_INSERTED = "A sequence is converted only where its value is inserted as it is."
_COUNTER = "nbtools counter"  # in a node's meta: its sequence's first value and step


def name_drawn_from(node: exp.Expr) -> str:
    """The sequence's name, if the node takes its next value."""
    if isinstance(node, exp.Column) and node.name.lower() == "nextval":
        return node.table.lower()
    is_call = isinstance(node, exp.Anonymous) and node.name.lower() == "nextval"
    if not (is_call or isinstance(node, exp.NextValueFor)):
        return ""
    if literal := node.find(exp.Literal):
        return literal.name.rpartition(".")[2].strip('"').lower()
    return node.this.name.lower() if isinstance(node.this, exp.Expr) else ""


def standardize(table: Table, tree: exp.Expr, known: Mapping[str, tuple[int, int]]) -> bool:
    """Make each draw one from the native sequence. Returns whether there is any."""
    if not any(map(name_drawn_from, tree.walk())):
        return False
    if isinstance(tree, exp.Insert) and tree.expression:
        _draw_after_union(sql.unwrapped(tree.expression))
    stored = [value for _, value, _ in _inserted(table, tree)]
    for node in list(filter(name_drawn_from, tree.walk())):
        if not any(node is value for value in stored):
            raise Error(ONLY_INSERTED)
        call = exp.Anonymous(this="nextval", expressions=[exp.Literal.string(_NATIVE)])
        call.meta[_COUNTER] = known.get(name_drawn_from(node), (1, 1))
        node.replace(call)
    return True


def _draw_after_union(union: exp.Expr) -> None:
    """Where every branch of a UNION ALL draws for one column, draw once for all their rows."""
    parts = list(union.walk(prune=lambda node: not isinstance(node, exp.Union)))
    branches = [part for part in parts if isinstance(part, exp.Select) and not part.is_star]
    unions = [part for part in parts if isinstance(part, exp.Union)]
    if not unions or len(branches) != len(unions) + 1:
        return
    names = [f"column_{number}" for number in range(1, len(branches[0].selects) + 1)]
    row: list[exp.Expr] = [*map(sql.column, names)]
    for index, values in enumerate(zip(*(each.selects for each in branches), strict=False)):
        if all(name_drawn_from(_uncast(value)) for value in values):
            row[index] = _uncast(values[0]).copy()
            for value in values:
                value.replace(exp.null())
            for part in (*unions, *branches):  # the draws made all rows different
                if not (isinstance(part, exp.Select) and _is_distinct_on(part)):
                    part.set("distinct", None if isinstance(part, exp.Select) else False)
    rows = exp.Subquery(this=union.copy(), alias=sql.alias("new_rows", names))
    union.replace(sql.select(row, rows))


def _is_distinct_on(select: exp.Select) -> bool:
    distinct = select.args.get("distinct")
    return bool(distinct and distinct.args.get("on"))


def number_rows(flow: Flow, table: Table, tree: exp.Expr) -> None:
    for column, value, row in list(_inserted(table, tree)):
        if counter := value.meta.get(_COUNTER):
            number = exp.Literal.number(row) if row else None
            value.replace(dml.default_of(flow, table, replace(column, counter=counter), number))


def _inserted(table: Table, tree: exp.Expr) -> Iterator[tuple[Column, exp.Expr, int]]:
    """Each value that is inserted, with its column and, in a VALUES list, its row's number."""
    for insert in tree.find_all(exp.Insert):
        source = sql.unwrapped(insert.expression) if insert.expression else None
        listed = insert.this.expressions if insert.this else []
        columns = [table.shape.column(name.name) for name in listed] or table.shape.stored
        is_listed = isinstance(source, exp.Values)
        for number, row in enumerate(source.expressions if source and is_listed else [source], 1):
            if isinstance(row, exp.Tuple | exp.Select) and not insert.args.get("by_name"):
                for column, value in zip(columns, row.expressions, strict=False):
                    if value.is_star:
                        break
                    yield column, _uncast(value), number * is_listed


def _uncast(value: exp.Expr) -> exp.Expr:
    while isinstance(value, exp.Alias | exp.Cast | exp.Paren):
        value = value.this
    return value

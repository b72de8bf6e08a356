"""What a name in a query refers to."""

import itertools

from sqlglot import exp

from nbtools.dialects.rules import ANY, Context, mend, refuse, sql

VARIABLE_PREFIX = "nbtools_"


@mend(ANY, exp.Column)
def variable(node: exp.Column, _: Context) -> exp.Expr | None:
    if not node.meta.get("variable"):
        return None
    return sql("getvariable(:name)", name=VARIABLE_PREFIX + node.name.lower())


@mend("bigquery", exp.Select)
def group_by_alias(node: exp.Select, _: Context) -> None:
    """In GROUP BY an alias hides a column of its name; in DuckDB the column wins."""
    group = node.args.get("group")
    aliased = {
        output.alias.lower(): output.this
        for output in node.expressions
        if isinstance(output, exp.Alias) and not output.this.find(exp.AggFunc, exp.Window)
    }
    for key in list(group.find_all(exp.Column)) if group else ():
        is_bare = isinstance(key.parent, exp.Group | exp.Rollup | exp.Cube) and not key.table
        value = aliased.get(key.name.lower()) if is_bare else None
        if value is not None and value.find(exp.Column):
            key.replace(value.copy())


@mend("bigquery snowflake", exp.Alias)
def literal_output(node: exp.Alias, context: Context) -> None:
    """A column made of integer literals has 64 bits there, as has BigQuery's bare NULL."""
    select, value = node.parent, node.this
    if not isinstance(select, exp.Select):
        return
    is_stored = isinstance(select.parent, exp.Create | None) and context.source == "bigquery"
    outcomes = [value]
    if isinstance(value, exp.Case | exp.If):
        choices = value.args.get("ifs") or [value]
        outcomes = [choice.args["true"] for choice in choices]
        outcomes += filter(None, map(value.args.get, ("default", "false")))
    numbers = [each for each in outcomes if not isinstance(each, exp.Null)]
    if all(each.is_int and abs(each.to_py()) < 2**31 for each in numbers) and (
        numbers or is_stored
    ):
        node.set("this", exp.cast(value, "bigint"))


@mend("snowflake postgres", exp.Values)
def columns_of_values(node: exp.Values, _: Context) -> None:
    alias = node.args.get("alias")
    if isinstance(node.parent, exp.From | exp.Join) and not (alias and alias.columns):
        width = len(node.expressions[0].expressions)
        columns = [exp.to_identifier(f"column{number + 1}") for number in range(width)]
        name = exp.to_identifier(node.alias or "_values")
        node.set("alias", exp.TableAlias(this=name, columns=columns))


@mend("snowflake", exp.Parameter)
def column_by_position(node: exp.Parameter, context: Context) -> exp.Expr | None:
    if not node.name.isdigit():
        return None
    if isinstance(node.parent, exp.Column):
        refuse(node.parent, "A column by its table and position", context, "Use its name.")
    return exp.PositionalColumn(this=exp.Literal.number(node.name))


@mend("tsql", exp.Lateral)
def apply(node: exp.Lateral, _: Context) -> None:
    """For CROSS APPLY and OUTER APPLY, sqlglot writes a join with no ON."""
    is_cross = node.args.get("cross_apply")
    if is_cross is not None and isinstance(node.parent, exp.Join):
        node.set("cross_apply", None)
        node.parent.set(*(("kind", "INNER") if is_cross else ("side", "LEFT")))
        node.parent.set("on", exp.true())


@mend("tsql", exp.Lateral, exp.Table)
def string_split(node: exp.Expr, context: Context) -> exp.Expr | None:
    call = node.this
    if not (isinstance(call, exp.Anonymous) and call.name.lower() == "string_split"):
        return None
    if len(call.expressions) != 2:
        refuse(call, "STRING_SPLIT with ordinals", context)
    text, separator = call.expressions
    rows = sql('select unnest(string_split(:x, :by)) as "value"', x=text, by=separator)
    alias = node.args.get("alias") or exp.TableAlias(this=exp.to_identifier("_split"))
    return exp.Subquery(this=rows, alias=alias, joins=node.args.get("joins"))


@mend("tsql", exp.Select)
def without_hints(node: exp.Select, _: Context) -> None:
    """OPTION (RECOMPILE, MAXRECURSION 0) and the like change no rows."""
    node.set("options", None)


@mend("postgres", exp.Table)
def only_this_table(node: exp.Table, _: Context) -> None:
    """No table inherits from another here."""
    node.set("only", None)


@mend("snowflake", exp.Pivot)
def unpivoted_names(node: exp.Pivot, _: Context) -> None:
    """The names become values, in the capitals in which Snowflake keeps them."""
    for field in node.fields if node.unpivot else ():
        for column in list(field.expressions):
            name = column.this if isinstance(column, exp.Column) else column
            if isinstance(name, exp.Identifier) and not name.quoted:
                label = exp.Literal.string(name.name.upper())
                column.replace(exp.PivotAlias(this=column.copy(), alias=label))


@mend("bigquery", exp.Subquery, exp.Table)
def pivoted_names(node: exp.Expr, _: Context) -> exp.Expr | None:
    """BigQuery's `total_a` and `_1` are DuckDB's `a_total` and `1`."""
    pivot = (node.args.get("pivots") or [None])[-1]
    if pivot is None or pivot.unpivot:
        return None
    renames = []
    for value, total in itertools.product(pivot.fields[0].expressions, pivot.expressions):
        label = value.alias or value.name
        ours = f"{label}_{total.alias}" if total.alias else label
        theirs = f"{total.alias}_{label}" if total.alias or label[:1].isdigit() else label
        if ours != theirs:
            renames.append(exp.column(ours, quoted=True).as_(theirs, quoted=True))
    if not renames:
        return None
    return exp.select(exp.Star(rename=renames)).from_(node.copy()).subquery(pivot.alias or None)

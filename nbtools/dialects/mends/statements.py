"""Statements that write: their many spellings, and MERGE's rule of one match a row."""

from collections.abc import Iterator

from sqlglot import exp

from nbtools.dialects.inference import is_decimal, is_float
from nbtools.dialects.joined_writes import all_of, as_condition, condition_of, lift_target
from nbtools.dialects.names import name_of
from nbtools.dialects.rules import ANY, Context, fail, mend, refuse, sql

_ONE_MATCH_IN_MERGE = (
    "bigquery",
    "snowflake",
    "postgres",
    "redshift",
    "tsql",
    "spark",
    "databricks",
)
NO_KEYS_ENFORCED = ("bigquery", "snowflake", "redshift")
_KEYS = (
    exp.PrimaryKey,
    exp.ForeignKey,
    exp.PrimaryKeyColumnConstraint,
    exp.UniqueColumnConstraint,
    exp.Reference,
)
_ABOUT_ROWS = (exp.TemporaryProperty, exp.LikeProperty)  # other options only concern storage


def standardize(tree: exp.Expr, context: Context) -> None:
    """Respell an UPDATE, DELETE or MERGE in standard SQL, before its names are resolved."""
    listed = tree.args.get("tables") if isinstance(tree, exp.Delete) else None
    if listed and len(listed) > 1:
        refuse(tree, "DELETE from several tables", context)
    # T-SQL allows the target no alias, so an UPDATE that has one is in standard form already.
    if listed or (
        isinstance(tree, exp.Update) and context.source == "tsql" and not tree.this.alias
    ):
        lift_target(tree, lambda table: list(context.tables.get(name_of(table), ())))
    elif isinstance(tree, exp.Merge):
        for when in tree.args["whens"].expressions:
            _spell_out_action(when.args["then"], tree, context)


def _spell_out_action(action: exp.Expr, merge: exp.Merge, context: Context) -> None:
    is_row = isinstance(action, exp.Insert) and action.name.upper() == "ROW"
    if is_row:
        action.set("this", exp.Star())
    elif isinstance(action.this, exp.Star) or any(part.is_star for part in action.expressions):
        if context.source == "duckdb":
            return
        names = list(context.tables.get(name_of(merge.this), ()))  # ALL BY NAME, or Spark's *
        source = merge.args["using"].alias_or_name
        if not names or not source:
            refuse(merge, "MERGE by name, into a missing table or from an unnamed query,", context)
        targets = [exp.column(name, quoted=True) for name in names]
        values = [exp.column(name, source, quoted=True) for name in names]
        if isinstance(action, exp.Insert):
            action.set("this", exp.Tuple(expressions=targets))
            action.set("expression", exp.Tuple(expressions=values))
        else:
            action.set("expressions", [a.eq(b) for a, b in zip(targets, values, strict=True)])


@mend(ANY, exp.Update)
def set_bare_columns(node: exp.Update, context: Context) -> None:
    merge = node.find_ancestor(exp.Merge)
    target = (merge or node).this
    for assignment in node.expressions:
        column = assignment.this
        if isinstance(column, exp.Column) and column.table:
            if column.table.lower() not in (target.alias.lower(), target.name.lower()):
                refuse(column, "Setting one field of a struct", context)
            assignment.set("this", exp.Column(this=column.this))


@mend(ANY, exp.Column)
def set_to_default(node: exp.Column, _: Context) -> exp.Expr | None:
    """sqlglot reads `SET a = DEFAULT` as a column, and would quote it."""
    is_word = node.name.lower() == "default" and not node.table and not node.this.args.get("quoted")
    is_assigned = isinstance(node.parent, exp.EQ) and node.arg_key == "expression"
    return exp.var("DEFAULT") if is_word and is_assigned else None


@mend(ANY, exp.Insert)
def insert(node: exp.Insert, context: Context) -> None:
    if node.args.get("overwrite"):
        refuse(node, "INSERT OVERWRITE", context, "Write a DELETE and an INSERT.")
    if isinstance(node.this, exp.Tuple):
        for column in node.this.find_all(exp.Column):
            column.set("table", None)


@mend("tsql postgres", exp.Update, exp.Insert)
def store_in_integers(node: exp.Update | exp.Insert, context: Context) -> None:
    """In an integer column T-SQL drops a fraction, and PostgreSQL rounds a NUMERIC's half up."""
    target = (node.find_ancestor(exp.Merge) or node).this
    table = target.this if isinstance(target, exp.Schema) else target
    types = {name.lower(): kind for name, kind in context.tables.get(name_of(table), {}).items()}
    if isinstance(node, exp.Update):
        stored = [(each.this.name, each.expression) for each in node.expressions]
    else:
        listed = node.this.expressions if isinstance(node.this, exp.Schema | exp.Tuple) else ()
        names = [column.name for column in listed] or list(types)
        stored = [pair for row in _rows(node.expression) for pair in zip(names, row, strict=False)]
    for name, value in stored:
        kind = types.get(name.lower())
        if (
            kind
            and kind.this in exp.DataType.INTEGER_TYPES
            and (is_float(value) or is_decimal(value))
        ):
            if context.source == "tsql":
                value.replace(sql("trunc(:x)", x=value))
            elif is_decimal(value):
                value.replace(sql("round(:x)", x=value))


def _rows(source: exp.Expr | None) -> Iterator[list[exp.Expr]]:
    """The lists of values that an INSERT stores."""
    if isinstance(source, exp.Values | exp.SetOperation | exp.Subquery):
        for part in source.iter_expressions():
            yield from _rows(part)
    elif isinstance(source, exp.Tuple | exp.Select) and not source.is_star:
        yield [value.unalias() for value in source.expressions]


@mend(ANY, exp.Create)
def create(node: exp.Create, context: Context) -> None:
    if node.kind == "FUNCTION":
        _function_as_macro(node, context)
    if node.args.get("clone"):
        node.set("expression", exp.select("*").from_(node.args["clone"].pop().this))
    if properties := node.args.get("properties"):
        kept = [each for each in properties.expressions if isinstance(each, _ABOUT_ROWS)]
        node.set("properties", exp.Properties(expressions=kept) if kept else None)
    if isinstance(node.this, exp.Schema):
        unenforced = _KEYS if context.source in NO_KEYS_ENFORCED else ()
        for part in list(node.this.find_all(exp.Properties, *unenforced)):
            is_wrapped = isinstance(part.parent, exp.ColumnConstraint | exp.Constraint)
            (part.parent if is_wrapped and part.parent else part).pop()


def _function_as_macro(node: exp.Create, context: Context) -> None:
    language, returns = node.find(exp.LanguageProperty), node.find(exp.ReturnsProperty)
    body = node.expression
    if (
        context.source != "bigquery"
        or body is None
        or (language and language.name.lower() != "sql")
    ):
        refuse(node, "A function that is not a BigQuery SQL expression", context)
    if returns and isinstance(returns.this, exp.DataType):
        node.set("expression", exp.Cast(this=body, to=returns.this))
    for parameter in list(node.this.expressions):
        parameter.replace(parameter.this)
    node.set("replace", not node.args.get("exists"))


def one_match_check(tree: exp.Expr, source: str) -> exp.Expr | None:
    """A query that fails if two source rows would update one row: DuckDB would pick either."""
    if isinstance(tree, exp.Merge) and source in _ONE_MATCH_IN_MERGE:
        whens = [when for when in tree.args["whens"].expressions if when.args.get("matched")]
        if not any(isinstance(when.args["then"], exp.Update) for when in whens):
            return None
        acts = exp.or_(*(as_condition(when.args.get("condition") or exp.true()) for when in whens))
        other, condition = tree.args["using"], all_of(tree.args["on"], acts)
    elif isinstance(tree, exp.Update) and source == "bigquery" and tree.args.get("from_"):
        other, condition = tree.args["from_"].this, all_of(condition_of(tree))
    else:
        return None
    failure = fail(f"{tree.key.upper()} must match at most one source row for each target row")
    row = exp.column("rowid", tree.this.alias_or_name, quoted=True)
    matches = exp.select("1").from_(tree.this.copy()).join(exp.Join(this=other.copy()))
    repeated = matches.where(condition).group_by(row).having("count(*) > 1")
    check = exp.select(failure).from_(repeated.subquery())
    if tree.args.get("with_"):
        check.set("with_", tree.args["with_"].copy())
    return check

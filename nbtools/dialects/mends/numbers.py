"""Arithmetic: division, overflow, rounding, and the types of sums and averages."""

from sqlglot import exp

from nbtools.dialects.inference import (
    Type,
    decimal,
    is_decimal,
    is_exact,
    is_float,
    is_integer,
    is_temporal,
    is_text,
    scale,
)
from nbtools.dialects.rules import (
    ANY,
    POSTGRES,
    WAREHOUSES,
    Context,
    fail,
    mend,
    mend_aggregate,
    sql,
)

_LARGE_INTEGER = 10**6  # a sum with such a literal may not fit DuckDB's 32-bit INTEGER
_SAFE_OPERATORS = {exp.SafeAdd: "+", exp.SafeSubtract: "-", exp.SafeMultiply: "*"}


@mend("bigquery", exp.Literal)
def float_literal(node: exp.Literal, _: Context) -> exp.Expr | None:
    """1.5 is a FLOAT64 there and a DECIMAL here, but both make it NUMERIC beside a NUMERIC."""
    if not node.is_number or "." not in node.name or "e" in node.name.lower():
        return None
    user = node.parent
    while isinstance(user, exp.Neg | exp.Paren | exp.If) and user.parent and not _has_decimal(user):
        user = user.parent
    if user is not None and _has_decimal(user) and not isinstance(user, exp.Tuple):
        return None
    return exp.Literal.number(f"{node.name}e0")


def _has_decimal(node: exp.Expr) -> bool:
    return any(map(is_decimal, (node, *node.iter_expressions())))


@mend(ANY, exp.Div)
def divide(node: exp.Div, context: Context) -> exp.Expr | None:
    """DuckDB's `/` gives infinity for zero. Its `//` fails, and truncates only integers."""
    left, right = node.left, node.right
    if node.args.get("safe") or left.is_type("interval"):
        return None
    if context.source in ("bigquery", "snowflake") and is_decimal(node):
        return _exact_quotient(left, right, scale(node), context)
    is_fraction = any(is_float(side) or is_decimal(side) for side in (left, right))
    if node.args.get("typed") and not is_fraction:
        return sql(":a // :b", a=left, b=right)
    if right.is_number and float(right.to_py()) and not node.args.get("typed"):
        return None
    return sql("cast(:a as double) // :b", a=left, b=right)


@mend("bigquery", exp.SafeDivide)
def safe_divide(node: exp.SafeDivide, context: Context) -> exp.Expr:
    divisor = sql("nullif(:b, 0)", b=node.expression)
    if is_decimal(node):
        return _exact_quotient(node.this, divisor, scale(node), context)
    return sql("cast(:a as double) // :b", a=node.this, b=divisor)


@mend("bigquery", exp.IeeeDivide)
def ieee_divide(node: exp.IeeeDivide, _: Context) -> exp.Expr:
    return sql("cast(:a as double) / :b", a=node.this, b=node.expression)


def _exact_quotient(left: exp.Expr, right: exp.Expr, digits: int, context: Context) -> exp.Expr:
    """DuckDB divides decimals as floats, so divide integers: to one more digit, then round."""
    shift = 10 ** max(digits, 9 if context.source == "bigquery" else 12)
    a, b = (f"cast(:{side} * cast({shift} as decimal(38, 0)) as hugeint)" for side in "ab")
    quotient = f"{a} * {10 ** (digits + 1)} // {b}"
    shifted = f"cast({quotient} as decimal(38, 0)) * 0.{'0' * digits}1"
    return sql(f"cast({shifted} as decimal(38, {digits}))", a=left, b=right)


@mend("bigquery", exp.IntDiv)
def whole_quotient(node: exp.IntDiv, _: Context) -> exp.Expr | None:
    if not any(map(is_decimal, (node.left, node.right))):
        return None
    a, b = (f"cast(:{side} * cast(1000000000 as decimal(38, 0)) as hugeint)" for side in "ab")
    return sql(f"cast({a} // {b} as decimal(38, 9))", a=node.left, b=node.right)


@mend("snowflake", exp.Add, exp.Sub, exp.Mul, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
def text_beside_a_number(node: exp.Binary, _: Context) -> None:
    """DuckDB would round the text to the number's type, so that '1.4' equals 1."""
    if isinstance(node.parent, exp.Update):  # an assignment
        return
    for text, number in ((node.left, node.right), (node.right, node.left)):
        if is_text(text) and is_exact(number) and not text.name.isdigit():
            text.replace(exp.Cast(this=text.copy(), to=decimal(max(5, scale(number)))))


@mend("bigquery snowflake", exp.Add, exp.Sub, exp.Mul)
def arithmetic(node: exp.Binary, context: Context) -> exp.Expr | None:
    sides = node.left, node.right
    if all(map(is_integer, sides)):
        is_large = any(side.is_int and abs(side.to_py()) >= _LARGE_INTEGER for side in sides)
        if is_large or isinstance(node, exp.Mul):
            node.set("this", exp.cast(node.left, "bigint"))
    elif isinstance(node, exp.Mul) and is_decimal(node):
        node.set("this", sql("cast(1 as decimal(38, 0)) * :a", a=node.left))
        if context.source == "bigquery":
            return exp.Cast(this=node.copy(), to=decimal(9))
    return None


@mend(f"tsql {POSTGRES}", exp.Add, exp.Sub, exp.Mul)
def small_integer_beside_a_literal(node: exp.Binary, _: Context) -> None:
    """The literal is an INT there; DuckDB gives it the other side's type, which soon overflows."""
    for value, literal in ((node.left, node.right), (node.right, node.left)):
        if literal.is_int and value.is_type(Type.TINYINT, Type.UTINYINT, Type.SMALLINT):
            value.replace(exp.cast(value, "int"))


@mend("tsql", exp.Add, exp.Sub)
def plus_on_text_and_times(node: exp.Add | exp.Sub, _: Context) -> exp.Expr | None:
    left, right = node.left, node.right
    if isinstance(node, exp.Sub) or is_temporal(left):
        if is_temporal(left) and is_integer(right):
            node.set("expression", sql("to_days(cast(:n as int))", n=right))
        return None
    is_number = any(is_exact(side) or is_float(side) for side in (left, right))
    if not (is_text(left) or is_text(right)) or (is_number and not right.is_type("null")):
        return None
    joined = sql(":a || :b", a=left, b=right)
    joined.type = exp.DataType.build("text")
    return joined


@mend("bigquery", *_SAFE_OPERATORS)
def safe_arithmetic(node: exp.Func, _: Context) -> exp.Expr:
    left = exp.cast(node.this, "bigint") if is_integer(node.this) else node.this
    return null_on_error(sql(f":a {_SAFE_OPERATORS[type(node)]} :b", a=left, b=node.expression))


@mend("bigquery", exp.SafeNegate)
def safe_negate(node: exp.SafeNegate, _: Context) -> exp.Expr:
    return null_on_error(sql("-:a", a=node.this))


@mend("bigquery", exp.SafeFunc)
def safe_prefix(node: exp.SafeFunc, _: Context) -> exp.Expr:
    return null_on_error(node.this.copy())


def null_on_error(value: exp.Expr) -> exp.Expr:
    """TRY takes no `error()`, aggregate or subquery: those go, or are computed outside it."""
    outside = (exp.AggFunc, exp.Window, exp.Filter, exp.IgnoreNulls, exp.Subquery)
    lifted: list[exp.Expr] = []

    def lift(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Anonymous) and node.name.lower() == "error":
            return exp.null()
        if not isinstance(node, outside):
            return node
        key = f"v{len(lifted)}"
        lifted.append(exp.PropertyEQ(this=exp.to_identifier(key), expression=node.copy()))
        return sql("struct_extract(_safe, :key)", key=key)

    attempt = sql("try(:value)", value=value.transform(lift))
    if not lifted:
        return attempt
    template = "list_extract(list_transform([:given], lambda _safe: :attempt), 1)"
    return sql(template, given=exp.Struct(expressions=lifted), attempt=attempt)


@mend(WAREHOUSES, exp.Ln, exp.Log, exp.Sqrt)
def outside_domain(node: exp.Func, _: Context) -> exp.Expr:
    """An error in the warehouses; NaN or infinity in DuckDB."""
    outside = ":x < 0" if isinstance(node, exp.Sqrt) else ":x <= 0"
    failure = fail(f"The argument of {node.sql_name()} is out of range")
    template = f"case when {outside} then :failure else :call end"
    return sql(template, x=node.expression or node.this, failure=failure, call=node)


@mend("bigquery tsql", exp.Pow)
def power(node: exp.Pow, context: Context) -> exp.Expr | None:
    if context.source == "tsql":
        return sql("cast(trunc(:x) as bigint)", x=node) if is_integer(node) else None
    if node.expression.is_int:
        return None
    template = "case when :x < 0 and :n <> trunc(:n) then :failure else :call end"
    failure = fail("A negative number has no fractional power")
    return sql(template, x=node.this, n=node.expression, failure=failure, call=node)


@mend("bigquery", exp.BitwiseRightShift)
def shift_without_sign(node: exp.BitwiseRightShift, _: Context) -> exp.Expr:
    template = "cast(cast(cast(:a as bigint) as bit) >> cast(:n as int) as bigint)"
    return sql(template, a=node.left, n=node.right)


@mend(WAREHOUSES, exp.Round)
def round_(node: exp.Round, context: Context) -> exp.Expr | None:
    value, digits = node.this, node.args.get("decimals")
    if digits and not digits.is_number:
        node.set("decimals", digits := exp.cast(digits, "int"))
    if context.source == "postgres" and is_float(value) and not digits:
        return sql("round_even(:x, 0)", x=value)
    if context.source == "tsql" and (truncates := node.args.get("truncate")):
        template = "case when :how = 0 then round(:x, :n) else trunc(:x, :n) end"
        return sql(template, how=truncates, x=value, n=digits or 0)
    if context.source == "bigquery" and is_integer(value):
        node.set("this", exp.cast(value, "double"))
    return None


@mend("tsql redshift", exp.Floor, exp.Ceil)
def floor_of_integer(node: exp.Func, _: Context) -> exp.Expr | None:
    return node.this.copy() if is_integer(node.this) else None


@mend_aggregate(WAREHOUSES, exp.Avg)
def average(call: exp.Avg, whole: exp.Expr, context: Context) -> exp.Expr | None:
    if context.source == "postgres":
        return None
    if is_integer(call):
        return sql("cast(trunc(:mean) as bigint)", mean=whole)
    return exp.Cast(this=whole.copy(), to=decimal(scale(call))) if is_decimal(call) else None


@mend(f"snowflake {POSTGRES}", exp.Median, exp.WithinGroup)
def between_two_decimals(node: exp.Expr, context: Context) -> None:
    """DuckDB keeps the inputs' scale, so that the median of 1.1 and 1.2 would be 1.1."""
    if isinstance(node, exp.WithinGroup) and not isinstance(node.this, exp.PercentileCont):
        return
    value = node.this if isinstance(node, exp.Median) else node.expression.expressions[0].this
    if is_decimal(value):
        wider = decimal(scale(value) + 3) if context.source == "snowflake" else "double"
        value.replace(exp.Cast(this=value.copy(), to=exp.DataType.build(wider)))


@mend("snowflake", exp.ArgMax, exp.ArgMin)
def null_at_the_extreme(node: exp.Func, _: Context) -> exp.Expr | None:
    name = "arg_max_null" if isinstance(node, exp.ArgMax) else "arg_min_null"
    return (
        None if node.args.get("count") else sql(f"{name}(:x, :by)", x=node.this, by=node.expression)
    )


@mend_aggregate("bigquery postgres redshift tsql", exp.Sum)
def sum_of_integers(call: exp.Sum, whole: exp.Expr, _: Context) -> exp.Expr | None:
    return sql("cast(:total as bigint)", total=whole) if is_integer(call) else None


@mend_aggregate("bigquery", exp.CountIf)
def count_if(_call: exp.CountIf, whole: exp.Expr, _: Context) -> exp.Expr:
    return sql("cast(coalesce(:n, 0) as bigint)", n=whole)


@mend("bigquery snowflake redshift", exp.ApproxDistinct)
def approximate_count(node: exp.ApproxDistinct, _: Context) -> exp.Expr:
    """The warehouses' estimates are all but exact for small counts, and DuckDB's is not."""
    return sql("count(distinct :x)", x=node.this)


@mend("bigquery", exp.ApproxQuantiles)
def approximate_quantiles(node: exp.ApproxQuantiles, _: Context) -> exp.Expr | None:
    if not (node.expression and node.expression.is_int and 0 < node.expression.to_py() <= 10_000):
        return None
    parts = node.expression.to_py()
    fractions = exp.convert([number / parts for number in range(parts + 1)])
    return exp.Anonymous(this="quantile_disc", expressions=[node.this.copy(), fractions])


@mend("snowflake redshift", exp.Window)
def ratio_to_report(node: exp.Window, _: Context) -> exp.Expr | None:
    if node.this.name.lower() != "ratio_to_report":
        return None
    value, total = node.this.expressions[0], node.copy()
    total.set("this", exp.Sum(this=value.copy()))
    total.set("order", None)
    return sql("cast(:x as double) // :total", x=value, total=total)

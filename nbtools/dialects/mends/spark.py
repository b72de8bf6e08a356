"""DuckDB's SQL on Spark. A function that is neither mended here nor known to agree is refused."""

import re
from collections.abc import Callable

from sqlglot import exp

from nbtools.dialects.inference import (
    Type,
    is_date,
    is_decimal,
    is_float,
    is_integer,
    is_temporal,
    is_text,
    is_unknown,
)
from nbtools.dialects.mends.nested import position_from_one
from nbtools.dialects.rules import Context, Mend, mend, mend_aggregate, refuse, sql, unit_of

_HINT = "Write this model in Spark's own SQL, with dialect='spark'."
_AGREEING = frozenset(
    """
    Abs Acos And Array ArrayContains ArraySize ArrayToString Asin Atan Atan2 Case Cast Cbrt Chr
    Coalesce Concat ConcatWs Contains Corr Cos Count CountIf CovarPop CovarSamp CumeDist CurrentDate
    CurrentTimestamp DateFromParts Day DayOfMonth DayOfYear Degrees DenseRank EndsWith Exists Exp
    Explode FirstValue Greatest Hour If Lag LastDay LastValue Lead Least Length Levenshtein
    LogicalAnd LogicalOr Lower MD5 Max Median Min Minute Month NthValue Ntile Nullif Or Pad
    PercentRank Pi Pow Quarter Radians Rand Rank RegexpLike Repeat Replace Reverse Round RowNumber
    SHA SHA2 Second Sign Sin Split Sqrt StartsWith Stddev StddevPop StddevSamp StrPosition StrToTime
    Struct Sum Tan TimeToStr Translate Trim TryCast Unnest Upper Uuid Variance VariancePop Week
    WeekOfYear Year Ln Log Ceil Floor ArrayAgg GroupConcat First Last AnyValue ArgMax ArgMin Avg
    Substring Left Right SplitPart RegexpReplace RegexpExtract Extract DateDiff DateTrunc
    TimestampTrunc DayOfWeek DayOfWeekIso
    """.split()  # noqa: SIM905
)
_PARTS = {
    **{
        unit: f"{unit}(:x)"
        for unit in ("year", "quarter", "month", "day", "hour", "minute", "second")
    },
    **dict.fromkeys(("dow", "dayofweek"), "dayofweek(:x) - 1"),
    **dict.fromkeys(("doy", "dayofyear"), "dayofyear(:x)"),
    **dict.fromkeys(("isodow", "dayofweekiso"), "weekday(:x) + 1"),
    "week": "weekofyear(:x)",
    "isoyear": "date_part('yearofweek', :x)",
    "epoch": "timestampdiff(microsecond, timestamp_ntz '1970-01-01', :x) / 1e6",
    "millisecond": "cast(date_part('second', :x) * 1000 as bigint)",
    "microsecond": "cast(date_part('second', :x) * 1000000 as bigint)",
}
_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond")


def _mend(*kinds: type) -> Callable[[Mend], Mend]:
    return mend("duckdb", *kinds, target="spark")


def _spark(template: str, /, **parts: exp.Expr | str | int) -> exp.Expr:
    return sql(template, "spark", **parts)


@_mend(*exp.ALL_FUNCTIONS, exp.Anonymous)
def only_what_is_known(node: exp.Func, context: Context) -> exp.Expr | None:
    if isinstance(node, exp.Anonymous):
        name, arguments = node.name.lower(), node.expressions
        if name == "date_part" and len(arguments) == 2 and arguments[0].is_string:
            return extract(exp.Extract(this=arguments[0], expression=arguments[1]), context)
        if name == "error" and arguments:
            return _spark("raise_error(:message)", message=arguments[0])
    if type(node).__name__ not in _AGREEING:
        refuse(node, node.sql("duckdb").split("(")[0], context, _HINT)
    return None


@_mend(exp.Length)
def length_of_list(node: exp.Length, _: Context) -> exp.Expr | None:
    return _spark("array_size(:x)", x=node.this) if node.this.is_type(Type.ARRAY) else None


@_mend(exp.Div, exp.IntDiv)
def divide(node: exp.Div | exp.IntDiv, context: Context) -> exp.Expr | None:
    """DuckDB divides decimals as floats, and by zero gives infinity."""
    a, b = node.left, node.right
    if isinstance(node, exp.IntDiv):
        if is_unknown(a) or is_unknown(b):
            refuse(node, "// on values of unknown types", context, "Cast them.")
        if is_integer(a) and is_integer(b):
            return None
    elif not (b.is_number and float(b.to_py())):
        by_zero = "when :b = 0 then :a * cast('inf' as double)"
        return _spark(f"case {by_zero} else cast(:a as double) / :b end", a=a, b=b)
    return _spark("cast(:a as double) / :b", a=a, b=b)


@_mend(exp.DataType)
def bare_decimal(node: exp.DataType, _: Context) -> exp.Expr | None:
    if node.this in exp.DataType.TEXT_TYPES:
        return exp.DataType.build("text")
    is_bare = node.this is Type.DECIMAL and not node.expressions
    return exp.DataType.build("decimal(18, 3)") if is_bare else None


@_mend(exp.Cast, exp.TryCast)
def cast(node: exp.Cast, context: Context) -> exp.Expr | None:
    """To an integer DuckDB rounds, where Spark truncates."""
    value = node.this
    if node.to.is_type(Type.TEXT) and is_float(value):
        node.set("this", _float_as_text(value))
    elif node.to.is_type(Type.TEXT) and value.is_type(Type.TIMESTAMPTZ, Type.STRUCT, Type.INTERVAL):
        refuse(node, f"A cast of {value.type.sql('duckdb')} to text", context, _HINT)
    elif node.to.this in exp.DataType.INTEGER_TYPES and not is_integer(value):
        exact = f"round({'try_' * isinstance(node, exp.TryCast)}cast(:x as decimal(38, 12)))"
        to_even = "cast(bround(cast(:x as double)) as decimal(38, 0))"
        either = f"case when typeof(:x) = 'double' then {to_even} else {exact} end"
        template = "bround(:x)" if is_float(value) else either if is_unknown(value) else exact
        node.set("this", _spark(template, x=value))
    return None


def _float_as_text(value: exp.Expr) -> exp.Expr:
    """Spark turns to an exponent at 1e7 and 1e-3; DuckDB at 1e16 and 1e-4, and spells it e+16."""
    digits = "cast(cast(cast(:x as string) as decimal(38, 22)) as string)"
    plain = f"regexp_replace({digits}, :zeros, '$1')"
    signed = "regexp_replace(regexp_replace(cast(:x as string), :e, 'e'), :sign, 'e+')"
    exponent = f"regexp_replace({signed}, :digit, '$10$2')"
    template = (
        f"case when abs(:x) >= 1e-4 and abs(:x) < 1e16 then {plain} when isnan(:x) then 'nan'"
        f" else replace({exponent}, 'Infinity', 'inf') end"
    )
    patterns = {
        "zeros": r"(\.\d+?)0*$",
        "e": r"(\.0)?E",
        "sign": r"e(?=\d)",
        "digit": r"(e[+-])(\d)$",
    }
    return _spark(template, x=value, **patterns)


@_mend(exp.Ceil, exp.Floor)
def floor_of_float(node: exp.Func, _: Context) -> exp.Expr | None:
    return None if is_decimal(node.this) else _spark("cast(:x as double)", x=node)


@_mend(exp.Log, exp.Ln)
def logarithm(node: exp.Func, _: Context) -> exp.Expr:
    """With one argument its base is 10. Outside its domain Spark gives NULL."""
    value = node.expression or node.this
    call = "ln(:x)" if isinstance(node, exp.Ln) else "log10(:x)"
    if node.expression:
        call = {"2": "log2(:x)", "10": call}.get(node.this.sql(), "log10(:x) / log10(:base)")
    outside = "when :x = 0 then cast('-inf' as double) when :x < 0 then cast('nan' as double)"
    return _spark(f"case {outside} else {call} end", x=value, base=node.this)


@_mend(exp.Sub, exp.Add)
def date_operators(node: exp.Add | exp.Sub, context: Context) -> exp.Expr | None:
    a, b = node.left, node.right
    if isinstance(node, exp.Sub) and is_date(a) and (is_date(b) or b.is_string):
        return _spark("cast(datediff(:a, :b) as bigint)", a=a, b=b)
    if isinstance(node, exp.Sub) and is_temporal(b):
        refuse(node, "The difference of two timestamps", context, "Use date_diff.")
    if is_date(a) and isinstance(b, exp.Interval):
        node.set("this", _spark("cast(:a as timestamp_ntz)", a=a))
    return None


@_mend(exp.DateDiff)
def date_diff(node: exp.DateDiff, context: Context) -> exp.Expr:
    """DuckDB counts the boundaries crossed, and Spark whole units."""
    unit = _unit(node, context)
    start, end = (f"date_trunc('{unit}', cast(:{side} as timestamp))" for side in "ba")
    if unit == "week":
        return _spark("datediff(:a, :b) div 7", a=node.this, b=node.expression)
    return _spark(f"timestampdiff({unit}, {start}, {end})", a=node.this, b=node.expression)


@_mend(exp.DateTrunc, exp.TimestampTrunc)
def date_trunc(node: exp.Func, context: Context) -> exp.Expr:
    start = _spark("date_trunc(:unit, :x)", unit=_unit(node, context), x=node.this)
    is_zoned = node.this.is_type(Type.TIMESTAMPTZ)
    return start if is_zoned else _spark("cast(:x as timestamp_ntz)", x=start)


def _unit(node: exp.Func, context: Context) -> str:
    unit = unit_of(node).removesuffix("s")
    if unit not in (*_UNITS, "microsecond"):
        refuse(node, f"The unit {unit}", context, _HINT)
    return unit


@_mend(exp.Extract, exp.DayOfWeek, exp.DayOfWeekIso, exp.Week)
def extract(node: exp.Func, context: Context) -> exp.Expr:
    is_extract = isinstance(node, exp.Extract)
    unit = unit_of(node).removesuffix("s") if is_extract else node.key
    if unit not in _PARTS:
        refuse(node, f"EXTRACT of {unit}", context, _HINT)
    return _spark(_PARTS[unit], x=node.expression if is_extract else node.this)


@_mend(exp.Substring, exp.Left, exp.Right)
def substring(node: exp.Func, context: Context) -> exp.Expr | None:
    """They agree only on positions from 1 and lengths from 0."""
    least = {"start": 1, "length": 0, "expression": 0}
    for key in least.keys() & {key for key, given in node.args.items() if given}:
        given = node.args[key]
        if given.is_int and given.to_py() < least[key] and (key != "start" or not given.to_py()):
            refuse(node, f"{node.sql_name()} with {given.sql()}", context, _HINT)
        if not given.is_int:
            failure = f"raise_error('{node.sql_name()} was given less than {least[key]}')"
            node.set(
                key, _spark(f"case when :n < {least[key]} then {failure} else :n end", n=given)
            )
    return None


@_mend(exp.Like, exp.ILike)
def like_without_escape(node: exp.Like | exp.ILike, _: Context) -> None:
    pattern = node.expression
    if not isinstance(node.parent, exp.Escape) and (not pattern.is_string or "\\" in pattern.name):
        node.set("expression", _spark("replace(:p, :one, :two)", p=pattern, one="\\", two="\\\\"))


@_mend(exp.RegexpReplace)
def regexp_replace(node: exp.RegexpReplace, context: Context) -> exp.Expr:
    """Without 'g' only the first match is replaced, and a group is \\1 rather than $1."""
    pattern, replacement, flags = (
        node.expression,
        node.args["replacement"],
        node.args.get("modifiers"),
    )
    if not all(part.is_string for part in (pattern, replacement, flags) if part):
        refuse(node, "REGEXP_REPLACE with a computed pattern", context, _HINT)
    options = flags.name if flags else ""
    if options.strip("gis"):
        refuse(node, f"REGEXP_REPLACE with the options '{options}'", context, _HINT)
    is_global = "g" in options
    text = f"(?{options.replace('g', '')}:{pattern.name})"

    def respell(found: re.Match[str]) -> str:
        if found[1]:
            return f"${int(found[1]) + (0 if is_global else 2)}"
        return "\\" + found[0][-1]

    new = re.sub(r"\\(\d)|\\\\|[\d$]", respell, replacement.name)
    if not is_global:
        text, new = rf"\A((?s:.*?))({text})", f"$1{new}"
    return _spark("regexp_replace(:x, :p, :new)", x=node.this, p=text, new=new)


@_mend(exp.RegexpExtract)
def regexp_extract(node: exp.RegexpExtract, context: Context) -> exp.Expr:
    if node.args.get("parameters"):
        refuse(node, "REGEXP_EXTRACT with options", context, _HINT)
    group = node.args.get("group") or 0
    return _spark("regexp_extract(:x, :p, :g)", x=node.this, p=node.expression, g=group)


@_mend(exp.Bracket)
def list_element(node: exp.Bracket, context: Context) -> exp.Expr | None:
    """Outside the list DuckDB gives NULL."""
    index = node.expressions[0]
    if isinstance(index, exp.Slice) or not (is_integer(index) or is_text(index)):
        refuse(node, "A slice, or an index of unknown type,", context, _HINT)
    if is_text(index):
        return None
    template = "try_element_at(:a, nullif(cast(:i as int), 0))"
    return _spark(template, a=node.this, i=position_from_one(node))


@_mend(exp.ArgMax, exp.ArgMin)
def arg_max(node: exp.Func, context: Context) -> None:
    """DuckDB passes over rows whose value is NULL, except in arg_max_null."""
    if node.args.get("count"):
        refuse(node, f"{node.sql_name()} of several rows", context, _HINT)
    if not node.args.pop("include_nulls", False):
        by = _spark("case when :x is not null then :by end", x=node.this, by=node.expression)
        node.set("expression", by)


@mend_aggregate("duckdb", exp.Avg, target="spark")
def average(call: exp.Avg, _whole: exp.Expr, _: Context) -> None:
    if not isinstance(call.this, exp.Distinct) and not is_integer(call.this):
        call.set("this", exp.cast(call.this, "double"))


@mend_aggregate("duckdb", exp.ArrayAgg, exp.First, exp.Last, exp.AnyValue, target="spark")
def ordered_list(call: exp.Func, whole: exp.Expr, context: Context) -> exp.Expr | None:
    """COLLECT_LIST drops NULLs and has no order, so it collects structs, which are then sorted."""
    order = call.this if isinstance(call.this, exp.Order) else None
    if not order and not isinstance(call, exp.ArrayAgg):
        return None
    value, keys = (order.this, order.expressions) if order else (call.this, [])
    is_distinct = isinstance(value, exp.Distinct)
    fields = [value.expressions[0] if is_distinct else value, *(key.this for key in keys)]
    named = [
        part for n, field in enumerate(fields) for part in (exp.convert(f"f{n}"), field.copy())
    ]
    structs = exp.Anonymous(this="named_struct", expressions=named)
    collected: exp.Expr = _spark(f"collect_{'set' if is_distinct else 'list'}(:x)", x=structs)
    if whole.this is call and isinstance(whole, exp.Filter | exp.Window):
        collected = type(whole)(**{**whole.copy().args, "this": collected})
    elif whole is not call and not (isinstance(call, exp.AnyValue) and whole.this is call):
        refuse(call, f"This form of {call.sql_name()}", context, _HINT)
    if keys:
        tests = " ".join(_comparison(f"f{n}", key) for n, key in enumerate(keys, 1))
        collected = _spark(f"array_sort(:x, (_a, _b) -> case {tests} else 0 end)", x=collected)
    listed = _spark("transform(:x, _a -> _a.f0)", x=collected)
    picked: dict[type, str] = {
        exp.First: "try_element_at(:x, 1)",
        exp.Last: "try_element_at(:x, -1)",
        exp.AnyValue: "try_element_at(array_compact(:x), 1)",
    }
    return _spark(picked.get(type(call), "case when size(:x) > 0 then :x end"), x=listed)


def _comparison(field: str, key: exp.Ordered) -> str:
    a, b = f"_a.{field}", f"_b.{field}"
    less, null = (1 if key.args.get("desc") else -1), (-1 if key.args.get("nulls_first") else 1)
    return (
        f"when {a} < {b} then {less} when {a} > {b} then {-less}"
        f" when {a} is null and {b} is not null then {null}"
        f" when {b} is null and {a} is not null then {-null}"
    )


@_mend(exp.Select)
def star_with_qualify(node: exp.Select, context: Context) -> exp.Expr | None:
    """sqlglot's stand-ins for QUALIFY and DISTINCT ON would add their own column to `*`."""
    distinct, qualify = node.args.get("distinct"), node.args.get("qualify")
    if not node.is_star:
        return None
    if distinct and distinct.args.get("on"):
        refuse(node, "DISTINCT ON with *", context, "Use QUALIFY row_number() over (…) = 1.")
    if not qualify:
        return None
    inner = node.copy()
    outer = _spark("select * except (_qualified) from (select 1) as _rows where _qualified")
    for clause in ("with_", "distinct", "order", "limit", "offset"):
        outer.set(clause, inner.args.pop(clause, None))
    inner.append("expressions", inner.args.pop("qualify").this.as_("_qualified"))
    outer.args["from_"].this.set("this", inner)
    return outer

"""Date arithmetic, week starts, parts of dates, and which of them give a DATE."""

import re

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
from nbtools.dialects.mends.casts import any_snowflake_time, time_of_count, with_dashes
from nbtools.dialects.rules import ANY, POSTGRES, Context, mend, refuse, sql, unit_of

_WEEKDAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_WHOLE_DAYS = frozenset({"day", "week", "month", "quarter", "year"})
_MICROSECONDS = {
    "microsecond": 1,
    "millisecond": 1_000,
    "second": 1_000_000,
    "minute": 60_000_000,
    "hour": 3_600_000_000,
    "day": 86_400_000_000,
}
_OF_ONE_TYPE = (exp.Predicate, exp.Coalesce, exp.Nullif, exp.Case, exp.If)
_READS_DATES = (exp.DateAdd, exp.Extract, exp.LastDay, exp.TimeStrToTime, exp.TsOrDsToDate)
_FROM_SUNDAY = "dayofweek(:x) + 1"
_MILLISECOND, _MICROSECOND = "millisecond(:x) % 1000", "microsecond(:x) % 1000000"
_PARTS = {
    "bigquery": {
        "dayofweek": _FROM_SUNDAY,
        "isoweek": "week(:x)",
        "millisecond": _MILLISECOND,
        "microsecond": _MICROSECOND,
        "date": "cast(:x as date)",
        "time": "cast(cast(:x as timestamp) as time)",
        "datetime": "cast(:x as timestamp)",
        **{
            day: f"(dayofyear(:x) + 6 - (dayofweek(:x) + {7 - number}) % 7) // 7"
            for number, day in enumerate(_WEEKDAYS)
        },
    },
    "tsql": {
        "dayofweek": _FROM_SUNDAY,
        "weekiso": "week(:x)",
        "week": "(dayofyear(:x) + dayofweek(date_trunc('year', :x)) - 1) // 7 + 1",
        "millisecond": _MILLISECOND,
        "microsecond": _MICROSECOND,
    },
    "snowflake": {"epoch": "cast(floor(epoch(:x)) as bigint)"},
    "postgres": {"second": "microsecond(:x) / 1e6", "millisecond": "microsecond(:x) / 1e3"},
}


@mend("bigquery", exp.DateAdd, exp.DateSub, exp.DateTrunc, exp.DateFromUnixDate)
def date_in_date_out(node: exp.Func, _: Context) -> exp.Expr:
    """DuckDB gives a TIMESTAMP for a DATE. BigQuery's DATE_ functions take the other types too."""
    if isinstance(node, exp.DateFromUnixDate) or is_text(node.this):
        if is_text(node.this):
            node.set("this", exp.cast(node.this, "date"))
        return sql("cast(:x as date)", x=node)
    if node.args.get("zone"):
        return exp.TimestampTrunc(**node.copy().args)
    return _typed_like(node, node.this)


@mend("tsql", exp.DateAdd)
def whole_units(node: exp.DateAdd, _: Context) -> None:
    if is_float(node.expression) or is_decimal(node.expression):
        node.set("expression", sql("cast(trunc(:n) as int)", n=node.expression))


@mend("snowflake tsql", exp.DateAdd, exp.TimeAdd, exp.TimestampTrunc, exp.DateTrunc)
def date_stays_date(node: exp.Func, context: Context) -> exp.Expr | None:
    if is_text(node.this):
        node.set("this", exp.cast(node.this, "timestamp"))
    elif context.source == "tsql" and is_integer(node.this):  # as in dateadd(month, n, 0)
        node.set("this", sql("timestamp '1900-01-01' + to_days(:n)", n=node.this))
    elif unit_of(node) in _WHOLE_DAYS and (is_date(node.this) or is_unknown(node.this)):
        return _typed_like(node, node.this)
    return None


def _typed_like(node: exp.Expr, model: exp.Expr) -> exp.Expr:
    if is_date(model):
        return sql("cast(:x as date)", x=node)
    return sql("cast_to_type(:x, :model)", x=node, model=model)


@mend(f"bigquery snowflake {POSTGRES}", exp.Add, exp.Sub)
def date_operators(node: exp.Add | exp.Sub, context: Context) -> exp.Expr | None:
    left, right = node.left, node.right
    if not is_date(left):
        return None
    if is_integer(right) and not right.is_int:
        node.set("expression", sql("cast(:n as int)", n=right))
    elif context.source == "bigquery" and is_date(right):
        return sql("to_days(cast(:days as int))", days=node)
    elif context.source == "snowflake" and isinstance(right, exp.Interval):
        is_days = unit_of(right).removesuffix("s") in _WHOLE_DAYS
        return sql("cast(:x as date)", x=node) if is_days else None
    return None


@mend("bigquery", exp.DateDiff, exp.TimestampDiff, exp.DatetimeDiff, exp.TimeDiff)
def difference(node: exp.Func, _: Context) -> exp.Expr | None:
    """Between TIMESTAMPs it counts whole units, whichever function is called."""
    unit, sides = unit_of(node), (node.this, node.expression)
    if unit not in _MICROSECONDS:
        return None
    if any(side.is_type(Type.TIMESTAMPTZ) for side in sides):
        elapsed = "epoch_us(cast(:a as timestamptz)) - epoch_us(cast(:b as timestamptz))"
        return sql(f"({elapsed}) // :size", a=sides[0], b=sides[1], size=_MICROSECONDS[unit])
    return None


@mend("tsql redshift", exp.DateDiff, exp.TsOrDsDiff)
def weeks_from_sunday(node: exp.Func, _: Context) -> exp.Expr | None:
    if unit_of(node) != "week":
        return None
    end, start = (f"date_trunc('week', cast(:{side} as date) + 1)" for side in "ab")
    return sql(f"date_diff('day', {start}, {end}) // 7", a=node.this, b=node.expression)


@mend("bigquery", exp.TimestampTrunc, exp.DatetimeTrunc)
def truncate_in_zone(node: exp.Func, _: Context) -> exp.Expr:
    unit, zone, value = unit_of(node), node.args.get("zone"), node.this
    if is_text(value):
        value = exp.cast(
            value, "timestamptz" if isinstance(node, exp.TimestampTrunc) else "timestamp"
        )
    local = sql("timezone(:zone, cast(:x as timestamptz))", zone=zone, x=value) if zone else value
    if unit in _WEEKDAYS:
        shift = f"to_days({(1 - _WEEKDAYS.index(unit)) % 7})"
        start = sql(f"date_trunc('week', :x + {shift}) - {shift}", x=local)
    else:
        start = sql("date_trunc(:unit, :x)", unit=unit.replace("isoweek", "week"), x=local)
    return sql("timezone(:zone, :x)", zone=zone, x=start) if zone else start


@mend(ANY, exp.Extract)
def extract(node: exp.Extract, context: Context) -> exp.Expr | None:
    unit, value = unit_of(node), node.expression
    if context.source == "bigquery" and unit == "week":
        unit = "sunday"
    if is_text(value):
        value = exp.cast(value, "timestamp")
    if template := _PARTS.get(context.source, {}).get(unit):
        return sql(template, x=value)
    if context.source in _PARTS and unit in {*_WHOLE_DAYS, "hour", "minute", "second", "dayofyear"}:
        return sql("date_part(:unit, :x)", unit=unit, x=value)
    return None


@mend("bigquery", exp.Literal)
def zone_as_offset(node: exp.Literal, _: Context) -> exp.Expr | None:
    """DuckDB knows zones only by name, and the sign in these names is reversed."""
    is_zone = node.arg_key == "zone" or isinstance(node.parent, exp.Datetime)
    offset = re.fullmatch(r"([+-]\d\d?)(:00)?", node.name) if is_zone and node.is_string else None
    return exp.Literal.string(f"Etc/GMT{-int(offset[1]):+}") if offset else None


@mend("tsql", exp.Literal)
def date_without_dashes(node: exp.Literal, _: Context) -> exp.Expr | None:
    """'20240131' is a date wherever one is expected."""
    user = node.parent
    if isinstance(user, exp.If) and user.arg_key == "ifs":
        user = user.parent
    if not node.is_string or user is None:
        return None
    is_beside_date = isinstance(user, _OF_ONE_TYPE) and any(
        map(is_temporal, (user, *user.iter_expressions()))
    )
    return with_dashes(node) if is_beside_date or isinstance(user, _READS_DATES) else None


@mend("bigquery", exp.Datetime)
def datetime_in_zone(node: exp.Datetime, _: Context) -> exp.Expr | None:
    zone = node.expression
    if zone is None or not is_text(zone) or re.match(r"\d", zone.name):
        return None
    return sql("timezone(:zone, cast(:x as timestamptz))", zone=zone, x=node.this)


@mend(f"tsql {POSTGRES}", exp.Anonymous)
def other_clocks(node: exp.Anonymous, _: Context) -> exp.Expr | None:
    if node.name.lower() in ("getutcdate", "sysutcdatetime"):
        return sql("timezone('UTC', now())")
    return sql("now()") if node.name.lower() in ("clock_timestamp", "statement_timestamp") else None


@mend(f"snowflake {POSTGRES}", exp.CurrentDate, exp.CurrentTimestamp)
def clock_taken_for_a_column(node: exp.Func, _: Context) -> exp.Expr | None:
    """DuckDB misreads the bare word in ON CONFLICT, and beside a column named after it."""
    outputs = node.parent_select.named_selects if node.parent_select else ()
    if node.sql_name() not in map(str.upper, outputs) and not node.find_ancestor(exp.OnConflict):
        return None
    return sql("today()" if isinstance(node, exp.CurrentDate) else "now()")


@mend("bigquery", exp.AtTimeZone)
def at_time_zone(node: exp.AtTimeZone, _: Context) -> None:
    """Its operand is an instant, even if the local table stores it without a zone."""
    node.set("this", exp.cast(node.this, "timestamptz"))


@mend("snowflake", exp.Anonymous)
def to_timestamp(node: exp.Anonymous, context: Context) -> exp.Expr | None:
    """sqlglot leaves it alone unless its argument is a literal."""
    found = re.fullmatch(r"(try_)?to_timestamp(?:_ntz|(_ltz|_tz))?", node.name.lower())
    if not found:
        return None
    if len(node.expressions) != 1:
        refuse(node, f"{node.name.upper()} with a computed pattern or scale", context)
    value = node.expressions[0]
    to = exp.DataType.build("timestamptz" if found[2] else "timestamp")
    if found[1]:
        return any_snowflake_time(value, to)
    return exp.Cast(this=time_of_count(value) if is_integer(value) else value.copy(), to=to)


@mend("snowflake", exp.TsOrDsToDate)
def try_to_date(node: exp.TsOrDsToDate, _: Context) -> exp.Expr | None:
    if node.args.get("safe") and not node.args.get("format"):
        return any_snowflake_time(node.this, exp.DataType.build("date"))
    return None


@mend("snowflake", exp.MonthsBetween)
def months_to_six_digits(node: exp.MonthsBetween, _: Context) -> exp.Expr:
    return sql("cast(:x as decimal(38, 6))", x=node)


@mend("bigquery", exp.UnixSeconds)
def unix_seconds(node: exp.UnixSeconds, _: Context) -> exp.Expr:
    return sql("cast(floor(epoch(cast(:x as timestamptz))) as bigint)", x=node.this)


@mend("bigquery", exp.UnixToTime)
def timestamp_from_number(node: exp.UnixToTime, _: Context) -> exp.Expr | None:
    return sql("timezone('UTC', :x)", x=node) if node.args.get("scale") else None


@mend("bigquery", exp.CurrentDatetime)
def current_datetime(node: exp.CurrentDatetime, _: Context) -> exp.Expr:
    return sql("timezone(:zone, current_timestamp)", zone=node.this or "UTC")


@mend("tsql", exp.CurrentTimestamp)
def getdate(_node: exp.CurrentTimestamp, _: Context) -> exp.Expr:
    return sql("cast(current_timestamp as timestamp)")

"""Types, and what a cast does to a value."""

import re

from sqlglot import exp
from sqlglot.dialects.tsql import TSQL

from nbtools.dialects.inference import (
    Type,
    is_date,
    is_decimal,
    is_float,
    is_integer,
    is_json,
    is_temporal,
    is_text,
    is_unknown,
    read_type,
    scale,
)
from nbtools.dialects.rules import ANY, WAREHOUSES, Context, fail, mend, refuse, sql

_WIDE_INTEGERS = dict.fromkeys((Type.INT, Type.SMALLINT, Type.TINYINT), "bigint")
_TYPES: dict[str, dict[Type, str]] = {  # for a type that is written without a size
    "bigquery": {
        **_WIDE_INTEGERS,
        Type.DECIMAL: "decimal(38, 9)",
        Type.BIGDECIMAL: "decimal(38, 18)",
    },
    "snowflake": {**_WIDE_INTEGERS, Type.FLOAT: "double"},
    "postgres": {Type.DECIMAL: "decimal(38, 12)"},
    "redshift": {Type.DECIMAL: "decimal(18, 0)"},
    "tsql": {
        Type.DECIMAL: "decimal(18, 0)",
        Type.FLOAT: "double",
        Type.BIT: "boolean",
        Type.MONEY: "decimal(19, 4)",
        Type.SMALLMONEY: "decimal(10, 4)",
    },
    "spark": {Type.DECIMAL: "decimal(10, 0)"},
    "databricks": {Type.DECIMAL: "decimal(10, 0)"},
}
_TRUNCATING = ("tsql", "spark", "databricks", "hive", "sqlite")
_PLAIN_STYLES = {20, 21, 23, 101, 102, 103, 104, 105, 108, 110, 111, 112, 120, 121}  # of CONVERT
_DAYS_AND_TIMES = exp.DataType.TEMPORAL_TYPES - {Type.TIME, Type.TIMETZ}
_OTHER_FORMS = ["%m/%d/%Y", "%d-%b-%Y", "%m/%d/%Y %H:%M:%S", "%a, %d %b %Y %H:%M:%S"]
_NO_POINT_ZERO = r"regexp_replace(cast(:x as text), '\.0$', '')"
JSON_AS_TEXT = "json_extract_string(cast(:x as text), '$')"
_MILLISECONDS = "strftime(cast(cast(:x as text) as timestamp), '%Y-%m-%d %H:%M:%S.%g')"
_AS_TEXT = {  # by the start of the name of the value's type in DuckDB
    "bigquery": {
        "DOUBLE": _NO_POINT_ZERO,
        "DECIMAL": r"regexp_replace(cast(:x as text), '\.0*$|(\.\d*?[1-9])0+$', '\1')",
        "BLOB": "decode(cast(cast(:x as text) as blob))",
    },
    "snowflake": {"DOUBLE": _NO_POINT_ZERO, "JSON": JSON_AS_TEXT, "TIMESTAMP": _MILLISECONDS},
    "postgres": {"DOUBLE": _NO_POINT_ZERO},
    "redshift": {"DOUBLE": _NO_POINT_ZERO},
    "tsql": {
        "DOUBLE": _NO_POINT_ZERO,
        "BOOLEAN": "cast(cast(cast(:x as text) = 'true' as int) as text)",
    },
}
_BIGQUERY_READS = {  # DuckDB would also read '1.5' as an integer and 'yes' as a boolean
    Type.BIGINT: r"\s*[+-]?(\d+|0[xX][0-9a-fA-F]+)\s*",
    Type.BOOLEAN: "(?i)true|false",
    Type.DATE: r"\d{4}-\d\d?-\d\d?",
    Type.TIMESTAMP: r"\d{4}-\d\d?-\d\d?([ Tt][\d:.]*)?",
    Type.TIMESTAMPTZ: r"\d{4}-\d\d?-\d\d?([ Tt].*)?",
    **dict.fromkeys((Type.DOUBLE, Type.DECIMAL), "[^_]*"),
}


@mend(ANY, exp.DataType)
def data_type(node: exp.DataType, context: Context) -> exp.Expr | None:
    if node.this in exp.DataType.TEXT_TYPES and not isinstance(node.parent, exp.Cast | exp.Convert):
        return exp.DataType.build("text")
    if context.source == "tsql" and node.args.get("kind") and node.sql().lower() == "sysname":
        return exp.DataType.build("text")
    if node.this in (Type.BINARY, Type.VARBINARY):
        node.set("expressions", None)
    if node.this is Type.DATETIME2:  # DuckDB's nanoseconds end in 2262, short of 9999-12-31
        return exp.DataType.build("timestamp")
    if node.this is Type.BIGDECIMAL and node.expressions:
        node.set("this", Type.DECIMAL)
    local = None if node.expressions else _TYPES.get(context.source, {}).get(node.this)
    if local is None:
        return None
    replacement = read_type(local, "duckdb").copy()
    replacement.meta["unsized"] = True
    return replacement


@mend(ANY, exp.Cast, exp.TryCast)
def cast(node: exp.Cast, context: Context) -> exp.Expr | None:
    value, to, source = node.this, node.to, context.source
    if node.args.get("format"):
        refuse(node, "CAST with a FORMAT", context)
    if to.this in exp.DataType.TEXT_TYPES:
        return _sized(as_text(value, source), node, source)
    if source == "bigquery" and is_text(value):
        if to.is_type(Type.BINARY, Type.VARBINARY):
            return sql("encode(:x)", x=value)
        pattern = _BIGQUERY_READS.get(to.this)
        if pattern and not (value.is_string and re.fullmatch(pattern, value.name)):
            return _cast_if_it_matches(node, pattern)
    if source == "tsql" and is_text(value):
        node.set("this", _as_tsql_reads(value, node))
    elif source == "postgres" and value.is_string and to.is_type(Type.ARRAY):
        value.set("this", re.sub(r'"[^"]*"|[{}]', _as_bracket, value.name))
    elif source == "snowflake" and to.is_type(Type.ARRAY, Type.OBJECT) and not to.expressions:
        return sql("cast(:x as json)", x=value)
    elif source == "snowflake" and isinstance(node, exp.TryCast) and to.this in _DAYS_AND_TIMES:
        return any_snowflake_time(value, to)
    elif source == "snowflake" and is_json(value) and to.this in exp.DataType.INTEGER_TYPES:
        exact = "case when json_type(:x) = 'DOUBLE' then to_json(round(cast(:x as double)))"
        node.set("this", sql(f"{exact} else :x end", x=value))
    elif source == "snowflake" and to.is_type(Type.BOOLEAN) and is_text(value):
        words = "case lower(:x) when 'on' then 'true' when 'off' then 'false' else :x end"
        node.set("this", sql(words, x=value))
    elif source == "postgres" and to.meta.get("unsized"):
        if is_decimal(value) or is_integer(value):  # a bare NUMERIC keeps the value's own digits
            return sql(":x * cast(1 as decimal(38, 0))", x=value)
    elif to.this in exp.DataType.INTEGER_TYPES:
        if source in _TRUNCATING and (is_float(value) or is_decimal(value)):
            node.set("this", sql("trunc(:x)", x=value))
        elif source in ("bigquery", "snowflake") and is_float(value):
            node.set("this", sql("round(:x)", x=value))  # a cast alone rounds halves to even
        elif source == "postgres" and is_decimal(value):  # which DuckDB may compute as a float
            node.set("this", sql("round(:x)", x=value))
        elif is_unknown(value) and source in (*_TRUNCATING, "bigquery", "snowflake"):
            return _whole_number_of_any_type(node, "trunc" if source in _TRUNCATING else "round")
    return None


def _as_bracket(found: re.Match[str]) -> str:
    return {"{": "[", "}": "]"}.get(found[0], found[0])


def _as_tsql_reads(text: exp.Expr, node: exp.Cast) -> exp.Expr:
    """20240131 is a date there, and 1.5 is no integer."""
    if node.to.this in exp.DataType.TEMPORAL_TYPES:
        return with_dashes(text)
    if node.to.this in exp.DataType.INTEGER_TYPES and isinstance(node, exp.TryCast):
        template = "case when trim(:x) = '' then '0' when regexp_full_match(:x, :whole) then :x end"
        return sql(template, x=text, whole=r" *[+-]?\d+ *")
    return text


def with_dashes(text: exp.Expr) -> exp.Expr:
    compact, dashed = r"^(\d{4})(\d\d)(\d\d)\b", r"\1-\2-\3"
    if text.is_string:
        return exp.Literal.string(re.sub(compact, dashed, text.name))
    return sql("regexp_replace(:x, :compact, :dashed)", x=text, compact=compact, dashed=dashed)


def any_snowflake_time(text: exp.Expr, to: exp.Expr) -> exp.Expr:
    """The date or time in any of the forms that Snowflake detects, or else NULL."""
    text = as_text(text, "snowflake")
    by_pattern = sql("try_strptime(trim(:x), :forms)", x=text, forms=exp.convert(_OTHER_FORMS))
    readings = (text, by_pattern, time_of_count(sql("try_cast(:x as bigint)", x=text)))
    iso, other, counted = (exp.TryCast(this=each, to=to.copy()) for each in readings)
    template = (
        "case when regexp_full_match(:x, '[0-9]+') then :counted"
        " when regexp_matches(:x, '^ *[0-9]{4}-') then :iso else :other end"
    )
    return sql(template, x=text, counted=counted, iso=iso, other=other)


def time_of_count(count: exp.Expr) -> exp.Expr:
    """In Snowflake a number's size tells whether it counts seconds, or some thousandth of one."""
    sizes = " ".join(
        f"when abs(:x) < {31_536_000_000 * 1000**n} then {1000 ** (3 - n)}" for n in range(3)
    )
    nanoseconds = f"cast(:x as hugeint) * case {sizes} else 1 end"
    return sql(f"make_timestamp(cast({nanoseconds} // 1000 as bigint))", x=count)


def as_text(value: exp.Expr, source: str) -> exp.Expr:
    """The value as the source prints it. If we do not know its type, DuckDB will."""
    forms, plain = _AS_TEXT.get(source, {}), "cast(:x as text)"
    if source == "snowflake" and value.is_type(Type.ARRAY):
        return sql("cast(to_json(:x) as text)", x=value)
    if (kind := _local_type(value, source)) or not forms:
        return sql(forms.get(kind, plain), x=value)
    cases = " ".join(f"when '{kind}' then {form}" for kind, form in forms.items())
    return sql(f"case split_part(typeof(:x), '(', 1) {cases} else {plain} end", x=value)


def _local_type(value: exp.Expr, source: str) -> str:
    """The start of the name of the value's type in DuckDB, where that is certain."""
    if value.is_string or is_text(value) or is_integer(value) or is_date(value):
        return "VARCHAR"  # or another that every database prints alike
    if is_temporal(value):
        return "" if source == "snowflake" else "TIMESTAMP"
    if is_decimal(value):  # PostgreSQL's quotients have no scale, and are floats here
        return "DECIMAL" if scale(value) or source != "postgres" else ""
    known = {Type.DOUBLE: "DOUBLE", Type.JSON: "JSON", Type.BOOLEAN: "BOOLEAN"}
    return known.get(value.type.this, "") if value.type else ""


def _sized(text: exp.Expr, node: exp.Cast, source: str) -> exp.Expr:
    """DuckDB ignores the n of VARCHAR(n)."""
    size = node.to.expressions[0].name if node.to.expressions else ""
    if not size.isdigit():
        return text
    if source not in ("snowflake", "bigquery"):
        return sql("left(:x, :n)", x=text, n=int(size))
    failure = fail(f"A string is too long for VARCHAR({size})")
    too_long = exp.null() if isinstance(node, exp.TryCast) else failure
    template = "case when length(:x) > :n then :too_long else :x end"
    return sql(template, x=text, n=int(size), too_long=too_long)


def _cast_if_it_matches(node: exp.Cast, pattern: str) -> exp.Expr:
    otherwise = "null" if isinstance(node, exp.TryCast) else "error(:complaint || :x)"
    template = f"case when not regexp_full_match(:x, :pattern) then {otherwise} else :cast end"
    complaint = f"Bad {node.to.sql('duckdb')} value: "
    return sql(template, x=node.this, pattern=pattern, complaint=complaint, cast=node)


def _whole_number_of_any_type(node: exp.Cast, function: str) -> exp.Expr:
    whole = node.copy()
    whole.set("this", sql(f"{function}(cast(:x as double))", x=node.this))
    kinds = "'DOUBLE', 'FLOAT'" + (", 'DECIMAL'" if function == "trunc" else "")
    template = f"case when split_part(typeof(:x), '(', 1) in ({kinds}) then :whole else :cast end"
    return sql(template, x=node.this, whole=whole, cast=node)


@mend("tsql", exp.Coalesce)
def isnull_keeps_its_type(node: exp.Coalesce, _: Context) -> None:
    """Unlike COALESCE, ISNULL has the type of its first argument."""
    value, stand_in = node.this, node.expressions[0] if node.args.get("is_null") else None
    if stand_in and is_integer(value) and (is_float(stand_in) or is_decimal(stand_in)):
        stand_in.replace(sql("cast(trunc(:x) as int)", x=stand_in))


@mend("tsql", exp.Convert)
def convert(node: exp.Convert, context: Context) -> exp.Expr:
    value, to = node.expression.copy(), node.this.copy()
    if style := node.args.get("style"):
        pattern = TSQL.CONVERT_FORMAT_MAPPING.get(style.name)
        if not pattern or int(style.name) not in _PLAIN_STYLES:
            refuse(node, f"CONVERT with the style {style.sql()}", context)
        pattern = pattern.replace("%f", "%g")
        if to.this in exp.DataType.TEXT_TYPES:
            value = sql("strftime(cast(:x as timestamp), :f)", x=value, f=pattern)
        elif is_text(value):
            read = "try_strptime" if node.args.get("safe") else "strptime"
            value = sql(f"{read}(:x, :f)", x=value, f=pattern)
    plain = (exp.TryCast if node.args.get("safe") else exp.Cast)(this=value, to=to)
    return cast(plain, context) or plain


@mend(WAREHOUSES, exp.Concat, exp.DPipe)
def concatenated_numbers(node: exp.Concat | exp.DPipe, context: Context) -> None:
    for part in list(node.iter_expressions()):
        if is_float(part) or is_decimal(part) or is_temporal(part):
            part.replace(as_text(part, context.source))

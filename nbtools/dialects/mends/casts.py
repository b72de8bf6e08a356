"""Types, and what a cast does to a value."""

from __future__ import annotations

import re

from sqlglot import exp
from sqlglot.dialects.tsql import TSQL

from nbtools.dialects.inference import (
    Type,
    is_decimal,
    is_float,
    is_integer,
    is_temporal,
    is_text,
    is_unknown,
    read_type,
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
_NO_POINT_ZERO = r"regexp_replace(cast(:x as text), '\.0$', '')"
_JSON_AS_TEXT = "json_extract_string(cast(:x as text), '$')"
_MILLISECONDS = "strftime(cast(cast(:x as text) as timestamp), '%Y-%m-%d %H:%M:%S.%g')"
_AS_TEXT = {  # by the start of the name of the value's type in DuckDB
    "bigquery": {
        "DOUBLE": _NO_POINT_ZERO,
        "DECIMAL": r"regexp_replace(cast(:x as text), '\.0*$|(\.\d*?[1-9])0+$', '\1')",
        "BLOB": "decode(cast(cast(:x as text) as blob))",
    },
    "snowflake": {"DOUBLE": _NO_POINT_ZERO, "JSON": _JSON_AS_TEXT, "TIMESTAMP": _MILLISECONDS},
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
    **dict.fromkeys((Type.TIMESTAMP, Type.TIMESTAMPTZ), r"\d{4}-\d\d?-\d\d?([ Tt].*)?"),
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
    if source == "tsql" and value.is_string and to.this in exp.DataType.TEMPORAL_TYPES:
        value.set("this", re.sub(r"^(\d{4})(\d\d)(\d\d)\b", r"\1-\2-\3", value.name))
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


def as_text(value: exp.Expr, source: str) -> exp.Expr:
    """The value as the source prints it. If we do not know its type, DuckDB will."""
    forms = _AS_TEXT.get(source, {})
    if (
        (is_text(value) and source != "snowflake")
        or is_integer(value)
        or value.is_string
        or (source != "snowflake" and is_temporal(value))
    ):
        forms = {}
    if not forms:
        return sql("cast(:x as text)", x=value)
    cases = " ".join(f"when '{kind}' then {form}" for kind, form in forms.items())
    return sql(f"case split_part(typeof(:x), '(', 1) {cases} else cast(:x as text) end", x=value)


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

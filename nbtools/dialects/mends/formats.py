"""Printing and reading dates by a pattern. sqlglot has put most patterns in strftime's words."""

import re

from sqlglot import exp
from sqlglot.dialects.snowflake import Snowflake
from sqlglot.time import format_time

from nbtools.dialects.inference import Type, is_temporal, is_unknown
from nbtools.dialects.mends.casts import as_text
from nbtools.dialects.rules import POSTGRES, WAREHOUSES, Context, mend, refuse, sql

_RESPELLED = {
    "bigquery": {"%E4Y": "%Y", "%R": "%H:%M", "%h": "%b", "%E3S": "%S.%g"},
    "snowflake": {"HH": "%H"},
    "postgres": {"Mon": "%b", "%uy": "%a", "MS": "%g"},
    "tsql": {"ddd": "%a", "%d%-d": "%a", "fff": "%g", "tt": "%p"},
}
_COUNTED_OTHERWISE = {"%u": "D", "%U": "WW"}  # Postgres's, which sqlglot takes for these
_COMPUTED = {  # elements that strftime lacks
    "%Q": "cast(quarter(:x) as text)",
    "%s": "cast(cast(floor(epoch(:x)) as bigint) as text)",
    "%-d": "lpad(cast(day(:x) as text), 2, ' ')",  # sqlglot's spelling of %e
    "%e": "lpad(cast(day(:x) as text), 2, ' ')",
    "%k": "lpad(cast(hour(:x) as text), 2, ' ')",
    "%E*S": "rtrim(rtrim(strftime(:x, '%S.%f'), '0'), '.')",
    "%z": "'+0000'",
    "%Ez": "'+00:00'",
    "%Z": "'UTC'",
}
_BIGQUERY_ONLY = re.compile(f"(%%|{'|'.join(map(re.escape, _COMPUTED))})")
_SECONDS_WITH_FRACTION = re.compile(r"%E[*\d]S|%S\.%[fg]")
_STRFTIME_ELEMENT = re.compile(r"%-?[a-zA-Z%](?:_\w+|strict)?")


def _pattern(node: exp.Expr, context: Context) -> exp.Expr:
    """The node's pattern, checked: an element that was not understood would print as itself."""
    pattern: exp.Expr = node.args["format"]
    if not pattern.is_string:
        if context.source == "bigquery":
            return pattern
        refuse(node, "A date pattern that is computed", context)
    text = pattern.name
    for theirs, ours in _RESPELLED.get(context.source, {}).items():
        text = text.replace(theirs, ours)
    if context.source != "bigquery":
        bare = re.sub('"[^"]*"', "", _STRFTIME_ELEMENT.sub(" ", text))
        left_over = re.findall(r"(?![TZ]\b)[A-Za-z]+|[09]", bare)
        left_over += [element for mark, element in _COUNTED_OTHERWISE.items() if mark in text]
        if left_over:
            name = "FORMAT" if context.source == "tsql" else "TO_CHAR or TO_DATE"
            refuse(node, f"A pattern of {name} with '{left_over[0]}' in it", context)
        text = text.replace('"', "")
    node.set("format", exp.Literal.string(text))
    return exp.Literal.string(text)


@mend("tsql", exp.TimeToStr)
def name_of_a_part(node: exp.TimeToStr, context: Context) -> None:
    """DATENAME, whose numbers sqlglot pads or mixes up. Only FORMAT's node has a culture."""
    if "culture" not in node.args and node.text("format") not in ("%A", "%B", "%Y"):
        refuse(node, "DATENAME of this part", context, "Cast its DATEPART to text.")


@mend(WAREHOUSES, exp.TimeToStr)
def print_time(node: exp.TimeToStr, context: Context) -> exp.Expr | None:
    pattern, value = _pattern(node, context), node.this
    if context.source != "bigquery":
        return None
    if isinstance(value, exp.TsOrDsToTime):
        value = sql("date '1970-01-01' + :x", x=value)
    elif isinstance(value, exp.TsOrDsToDate) and is_temporal(value.this):
        value = value.this  # FORMAT_DATE takes the other types too
    if zone := node.args.get("zone"):
        if re.search("%E?[zZs]", pattern.name):
            refuse(node, "FORMAT_TIMESTAMP with a time zone and %z, %Z or %s", context)
        value = sql("timezone(:zone, cast(:x as timestamptz))", zone=zone, x=node.this.this)
    if not pattern.is_string or not pattern.name:
        return sql("strftime(:x, :f)", x=value, f=pattern)
    pieces = [
        sql(_COMPUTED.get(piece, "strftime(:x, :f)"), x=value, f=piece)
        for piece in _BIGQUERY_ONLY.split(pattern.name)
        if piece
    ]
    joined = pieces[0]
    for piece in pieces[1:]:
        joined = exp.DPipe(this=joined, expression=piece)
    return joined


@mend(
    f"bigquery snowflake {POSTGRES}",
    *(exp.StrToTime, exp.StrToDate, exp.TsOrDsToDate, exp.ParseDatetime),
)
def read_time(node: exp.Func, context: Context) -> exp.Expr | None:
    if not node.args.get("format"):
        return None
    pattern = _pattern(node, context)
    if context.source != "bigquery" or not isinstance(node, exp.StrToTime | exp.ParseDatetime):
        return None
    read: exp.Expr = node
    text = pattern.name.replace("%Ez", "%z") if pattern.is_string else ""
    if text == "%s":
        return sql("to_timestamp(cast(:x as bigint))", x=node.this)
    if _SECONDS_WITH_FRACTION.search(text):  # in which the fraction may be left out
        forms = [f"%Y {_SECONDS_WITH_FRACTION.sub(seconds, text)}" for seconds in ("%S.%f", "%S")]
        read = sql("strptime('1970 ' || :x, :forms)", x=node.this, forms=exp.convert(forms))
    elif text:
        node.set("format", exp.Literal.string(text))
    if isinstance(node, exp.StrToTime) and not re.search("%[zZ]", text):
        return sql("timezone(:zone, :x)", zone=node.args.get("zone") or "UTC", x=read)
    return None if read is node else read


@mend("snowflake", exp.ToChar)
def to_char(node: exp.ToChar, context: Context) -> exp.Expr:
    value, pattern = node.this, node.args.get("format")
    if not pattern:
        return as_text(value, context.source)
    if not (is_temporal(value) or is_unknown(value)):
        refuse(node, "TO_CHAR of a number or a string, with a pattern,", context)
    if pattern.is_string:
        text = format_time(pattern.name.upper(), Snowflake.TIME_MAPPING, Snowflake.TIME_TRIE)
        node.set("format", exp.Literal.string(text or ""))
    if value.is_type(Type.TIME):
        value = sql("date '1970-01-01' + :x", x=value)
    return exp.TimeToStr(this=value.copy(), format=_pattern(node, context))

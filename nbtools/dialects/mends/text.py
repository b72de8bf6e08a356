"""Strings, patterns and hashes."""

import re
from importlib.util import find_spec

from sqlglot import exp

from nbtools.dialects.functions import FARM_FINGERPRINT
from nbtools.dialects.inference import Type, is_text
from nbtools.dialects.mends.casts import as_text
from nbtools.dialects.rules import (
    POSTGRES,
    WAREHOUSES,
    Context,
    fail,
    mend,
    refuse,
    sql,
)
from nbtools.dialects.syntax import line_of
from nbtools.errors import Error

_WHITE_SPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


@mend("bigquery", exp.Substring)
def substring_clamped(node: exp.Substring, _: Context) -> exp.Expr:
    """A position of 0, or before the start, is the start."""
    value, start, length = node.this, node.args["start"], node.args.get("length")
    if not (start.is_int and start.to_py() > 0):
        template = "case when :i = 0 or :i < -length(:x) then 1 else :i end"
        start = sql(template, i=start, x=value)
    if not length:
        return sql("substring(:x, :i)", x=value, i=start)
    return sql("substring(:x, :i, :n)", x=value, i=start, n=_not_negative(length))


@mend(f"{POSTGRES} tsql", exp.Substring)
def substring_from_before_start(node: exp.Substring, context: Context) -> exp.Expr | None:
    """Positions before the first count towards the length; DuckDB counts them from the end."""
    value, start, length = node.this, node.args.get("start"), node.args.get("length")
    if start and is_text(start) and context.source == "postgres":
        if length or not start.is_string:
            refuse(node, "SUBSTRING with this pattern", context)
        group = int(bool(re.search(r"(?<!\\)\((?!\?)", start.name)))
        template = "case when regexp_matches(:x, :p) then regexp_extract(:x, :p, :g) end"
        return sql(template, x=value, p=start, g=group)
    if start is None:
        return None
    is_inside = start.is_int and start.to_py() > 0
    first = start if is_inside else sql("case when :i < 1 then 1 else :i end", i=start)
    if not length:
        return sql("substring(:x, :i)", x=value, i=first)
    length = _not_negative(length)
    if not is_inside:
        template = "case when :i >= 1 then :n when :n + :i < 1 then 0 else :n + :i - 1 end"
        length = sql(template, n=length, i=start)
    return sql("substring(:x, :i, :n)", x=value, i=first, n=length)


def _not_negative(length: exp.Expr) -> exp.Expr:
    if length.is_int and length.to_py() >= 0:
        return length
    failure = fail("The length of a substring cannot be negative")
    return sql("case when :n < 0 then :failure else :n end", n=length, failure=failure)


@mend("bigquery tsql", exp.Left, exp.Right)
def left_and_right(node: exp.Func, _: Context) -> None:
    node.set("expression", _not_negative(node.expression))


@mend("bigquery", exp.StrPosition)
def instr(node: exp.StrPosition, _: Context) -> exp.Expr | None:
    position, occurrence = node.args.get("position"), node.args.get("occurrence")
    if not position:
        return None
    found = "list_filter(range(1, length(:x) + 1), lambda _i: starts_with(substring(:x, _i), :part)"
    forwards = f"list_extract({found} and _i >= :start), :nth)"
    backwards = f"list_extract({found} and _i <= length(:x) + :start + 1), -:nth)"
    template = (
        f"coalesce(case when :start > 0 then {forwards} else {backwards} end,"
        " 0 * length(:x || :part) * :start * :nth)"
    )
    return sql(template, x=node.this, part=node.args["substr"], start=position, nth=occurrence or 1)


@mend("bigquery", exp.Trim)
def trim_white_space(node: exp.Trim, _: Context) -> None:
    if not node.expression:
        characters = " || ".join(f"chr({ord(mark)})" for mark in _WHITE_SPACE[:6])
        node.set("expression", sql(f"{characters} || :others", others=_WHITE_SPACE[6:]))


@mend("tsql", exp.Repeat)
def replicate(node: exp.Repeat, _: Context) -> exp.Expr:
    return sql("case when :n >= 0 then :call end", n=node.args["times"], call=node)


@mend("tsql", exp.Length)
def length_without_trailing_spaces(node: exp.Length, _: Context) -> exp.Expr:
    return sql("length(rtrim(cast(:x as text)))", x=node.this)


@mend(WAREHOUSES, exp.Pad)
def pad_to_any_integer(node: exp.Pad, context: Context) -> None:
    if not node.expression.is_int:
        node.set("expression", exp.cast(node.expression, "int"))
    if not is_text(node.this):
        node.set("this", as_text(node.this, context.source))


@mend(f"bigquery {POSTGRES} mysql spark databricks", exp.Like, exp.ILike)
def like_with_backslash(node: exp.Like | exp.ILike, context: Context) -> exp.Expr | None:
    pattern = node.expression
    is_written_out = isinstance(pattern, exp.Literal | exp.RawString | exp.Any | exp.All)
    has_backslash = any("\\" in part.name for part in pattern.find_all(exp.Literal, exp.RawString))
    if isinstance(node.parent, exp.Escape) or (is_written_out and not has_backslash):
        return None
    if isinstance(pattern, exp.Any | exp.All):
        refuse(node, "LIKE ANY or LIKE ALL with a backslash", context)
    return exp.Escape(this=node.copy(), expression=exp.Literal.string("\\"))


@mend("tsql", exp.Like)
def like_with_brackets(node: exp.Like, context: Context) -> None:
    if any("[" in part.name for part in node.expression.find_all(exp.Literal, exp.National)):
        refuse(node, "LIKE with [ ] in its pattern", context)


@mend("bigquery", exp.Format)
def format_(node: exp.Format, context: Context) -> None:
    if not node.this.is_string or re.search(
        r"%[^a-zA-Z%]*[tTpP]", node.this.name.replace("%%", "")
    ):
        refuse(node, "FORMAT with %t, %p or a computed pattern", context)
    node.this.set(
        "this", re.sub(r"(%%)|(%[-+ #0]*)'", lambda m: m[1] or f"{m[2]},", node.this.name)
    )


@mend("bigquery", exp.RegexpExtract, exp.RegexpExtractAll)
def group_of_computed_pattern(node: exp.Func, _: Context) -> None:
    """It gives the pattern's one group, if it has one. sqlglot sees that only in a literal."""
    if not isinstance(node.expression, exp.Literal | exp.RawString):
        template = "cast(regexp_matches(regexp_replace(:p, :inert, '', 'g'), :opening) as int)"
        marks = {"inert": r"\\.|\[(\\.|[^\]])*\]", "opening": r"\(([^?]|\?P?<)"}
        node.set("group", sql(template, p=node.expression, **marks))


@mend("bigquery", exp.NetFunc)
def host(node: exp.NetFunc, context: Context) -> exp.Expr:
    if not isinstance(node.this, exp.Host):
        refuse(node, node.sql(context.source).partition("(")[0], context)
    pattern = r"^\s*(?:(?:[\w+.-]+:)?//)?(?:[^/?#]*@)?(\[[^\]]*\]|[^/?#:\s]*)"
    return sql("nullif(regexp_extract(:x, :p, 1), '')", x=node.this.this, p=pattern)


@mend("bigquery", exp.FarmFingerprint)
def farm_fingerprint(node: exp.FarmFingerprint, _: Context) -> exp.Expr:
    if not find_spec("farmhash"):
        raise Error(
            "FARM_FINGERPRINT needs the package pyfarmhash.",
            line=line_of(node),
            hint="With a C++ compiler at hand, run: pip install pyfarmhash",
        )
    value = node.expressions[0]
    is_bytes = value.is_type(Type.BINARY, Type.VARBINARY)
    return sql(f"{FARM_FINGERPRINT}({':x' if is_bytes else 'encode(:x)'})", x=value)

"""BigQuery's and PostgreSQL's functions of JSON."""

import re

from sqlglot import exp

from nbtools.dialects.inference import is_temporal, is_text
from nbtools.dialects.mends.casts import JSON_AS_TEXT
from nbtools.dialects.rules import Context, mend, refuse, sql


@mend("postgres", exp.JSONBExtract, exp.JSONBExtractScalar)
def json_path(node: exp.Func, context: Context) -> exp.Expr:
    """#> and #>>, whose path such as {a,0} is a JSON pointer in all but spelling."""
    path = node.expression
    if not (path.is_string and re.fullmatch(r"\{[\w, ]+\}", path.name)):
        refuse(node, "#> with this path", context)
    pointer = "".join(f"/{step.strip()}" for step in path.name[1:-1].split(","))
    function = "json_extract" if isinstance(node, exp.JSONBExtract) else "json_extract_string"
    return sql(f"{function}(:x, :path)", x=node.this, path=pointer)


@mend("bigquery", exp.JSONFormat)
def json_null(node: exp.JSONFormat, context: Context) -> exp.Expr | None:
    if node.args.get("options"):
        refuse(node, "TO_JSON_STRING with pretty printing", context)
    return None if node.args.get("to_json") else sql("coalesce(:x, 'null')", x=node)


@mend("bigquery", exp.JSONExtract, exp.JSONExtractScalar, exp.JSONExtractArray, exp.JSONValueArray)
def json_in_a_string(node: exp.Func, _: Context) -> exp.Expr | None:
    """A string that is not JSON gives NULL, and so does a null in one."""
    if not is_text(node.this):
        return None
    node.set("this", sql("try_cast(:x as json)", x=node.this))
    return sql("nullif(:x, 'null')", x=node) if isinstance(node, exp.JSONExtract) else None


@mend("bigquery", exp.String)
def string_in_json(node: exp.String, _: Context) -> exp.Expr | None:
    if node.args.get("zone") or is_temporal(node.this):
        return None
    template = f"case typeof(:x) when 'JSON' then {JSON_AS_TEXT} else :call end"
    return sql(template, x=node.this, call=node)


@mend("bigquery", exp.JSONType)
def json_type(node: exp.JSONType, _: Context) -> exp.Expr:
    numbers = "regexp_replace(json_type(:x), 'U?BIGINT|DOUBLE', 'number')"
    return sql(f"replace(lower({numbers}), 'varchar', 'string')", x=node.this)

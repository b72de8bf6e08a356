"""What would run on DuckDB with another meaning, and has no mend."""

from sqlglot import exp

from nbtools.dialects.rules import ANY, Context, mend, refuse

_OTHER_MEANING = {  # functions that DuckDB has too, with other results
    "snowflake": {"hash", "hash_agg", "typeof"},
    "bigquery": {"typeof"},
    "spark": {"hash"},
    "databricks": {"hash"},
}
_DROPPED_ARGUMENTS = {  # sqlglot would leave these out without a word
    exp.Base64Encode: ("max_line_length", "alphabet"),
    exp.Base64DecodeBinary: ("alphabet",),
    exp.Base64DecodeString: ("alphabet",),
    exp.MonthsBetween: ("roundoff",),
    exp.RegexpILike: ("flag",),
    exp.Split: ("limit",),
    exp.TimeToStr: ("culture",),
}


@mend(ANY, exp.Anonymous, exp.Typeof, exp.HashAgg)
def same_name_other_meaning(node: exp.Func, context: Context) -> None:
    name = (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
    if name in _OTHER_MEANING.get(context.source, ()):
        refuse(node, name.upper(), context)


@mend(ANY, *_DROPPED_ARGUMENTS)
def dropped_argument(node: exp.Func, context: Context) -> None:
    for key in _DROPPED_ARGUMENTS[type(node)]:
        if node.args.get(key):
            refuse(node, node.sql(context.source), context)


@mend("tsql", exp.LimitOptions)
def top_of_no_fixed_size(node: exp.LimitOptions, context: Context) -> None:
    """T-SQL rounds a percentage up, and DuckDB down."""
    if node.args.get("percent") or node.args.get("with_ties"):
        refuse(node, "TOP with PERCENT or WITH TIES", context, "Filter on a ranking function.")


@mend(ANY, exp.Version, exp.HistoricalData, exp.Changes)
def time_travel(node: exp.Expr, context: Context) -> None:
    refuse(node, "Reading a table as of an earlier time", context)

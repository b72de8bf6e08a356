"""Arrays and structs."""

from sqlglot import exp

from nbtools.dialects.inference import Type, is_integer, is_text, is_unknown
from nbtools.dialects.rules import ANY, Context, fail, mend, mend_aggregate, refuse, sql


@mend("bigquery", exp.Bracket)
def array_element(node: exp.Bracket, _: Context) -> exp.Expr | None:
    """OFFSET counts from 0 and ORDINAL from 1; outside the array they fail, or SAFE_ gives NULL."""
    array, index = node.this, node.expressions[0]
    if is_text(index) or array.is_type(Type.JSON, Type.STRUCT):
        return None
    position = position_from_one(node)
    if node.args.get("safe"):
        return sql("list_extract(:a, greatest(:i, 0))", a=array, i=position)
    template = "case when :i < 1 or :i > len(:a) then :failure else list_extract(:a, :i) end"
    return sql(template, a=array, i=position, failure=fail("An array index is out of bounds"))


def position_from_one(node: exp.Bracket) -> exp.Expr:
    index, shift = node.expressions[0], 1 - node.index_offset
    if index.is_int:
        return exp.convert(index.to_py() + shift)
    return sql(":i + 1", i=index) if shift else index


@mend(ANY, exp.Bracket)
def computed_index(node: exp.Bracket, context: Context) -> exp.Expr | None:
    """DuckDB would count a negative index from the end."""
    array, index = node.this, node.expressions[0]
    is_plain = (
        is_text(index) or isinstance(index, exp.Slice) or (index.is_int and index.to_py() >= 0)
    )
    # Unless it is known for a list it may be JSON, whose subscripts DuckDB counts from 0.
    if context.source == "snowflake" and index.is_int and not array.is_type(Type.ARRAY):
        is_plain = False
    if is_plain or context.source == "bigquery" or array.is_type(Type.MAP):
        return None
    if context.source == "snowflake":
        element = "json_extract(cast(:a as json), :i)"
        if is_integer(index) and not (index.is_int and index.to_py() >= 0):
            element = f"case when :i < 0 then :failure else {element} end"
        return sql(element, a=array, i=index, failure=fail("An array index cannot be negative"))
    if context.source == "postgres":
        return sql("list_extract(:a, greatest(:i, 0))", a=array, i=position_from_one(node))
    if index.is_int or not array.is_type(Type.ARRAY):
        refuse(node, "This subscript", context)
    return sql("list_extract(:a, :i)", a=array, i=position_from_one(node))


@mend("bigquery", exp.ArrayConcat)
def concat_of_null(node: exp.ArrayConcat, _: Context) -> exp.Expr:
    joined: exp.Expr = node.this.copy()
    for array in node.expressions:
        joined = sql(":a || :b", a=joined, b=array)
    return joined


@mend("bigquery", exp.ArraySlice)
def slice_from_zero(node: exp.ArraySlice, _: Context) -> exp.Expr:
    start, end = (f"case when :{i} < 0 then :{i} else :{i} + 1 end" for i in "ab")
    bounds = {"a": node.args["start"], "b": node.args["end"]}
    return sql(f"list_slice(:x, {start}, {end})", x=node.this, **bounds)


@mend("bigquery", exp.ArrayFirst, exp.ArrayLast)
def array_end(node: exp.Func, _: Context) -> exp.Expr:
    template = "case when len(:a) = 0 then :failure else list_extract(:a, :i) end"
    index = 1 if isinstance(node, exp.ArrayFirst) else -1
    return sql(template, a=node.this, i=index, failure=fail("The array is empty"))


@mend_aggregate("snowflake", exp.ArrayAgg, exp.ArrayUniqueAgg)
def array_of_nothing(_call: exp.Func, whole: exp.Expr, _: Context) -> exp.Expr:
    return sql("coalesce(:gathered, [])", gathered=whole)


@mend("postgres", exp.ArraySize)
def length_of_empty_array(node: exp.ArraySize, _: Context) -> exp.Expr | None:
    return sql("nullif(:n, 0)", n=node) if node.expression else None


@mend("bigquery", exp.RangeBucket)
def range_bucket(node: exp.RangeBucket, _: Context) -> exp.Expr:
    template = "case when :x is not null then len(list_filter(:edges, lambda _e: _e <= :x)) end"
    return sql(template, x=node.this, edges=node.expression)


@mend_aggregate("bigquery", exp.ArrayAgg, exp.GroupConcat)
def aggregate_with_limit(call: exp.Func, whole: exp.Expr, context: Context) -> exp.Expr | None:
    limit = call.this if isinstance(call.this, exp.Limit) else None
    is_string = isinstance(call, exp.GroupConcat)
    drops_nulls = is_string or whole.find(exp.IgnoreNulls) is call.parent is not None
    if not limit and (is_string or not drops_nulls):
        return None
    if isinstance(whole, exp.Window):
        return refuse(call, "LIMIT in a window's aggregate", context) if limit else None
    values = limit.this if limit else call.this
    gathered: exp.Expr = exp.ArrayAgg(this=values.copy())
    if drops_nulls:
        value = values.this if isinstance(values, exp.Order) else values
        value = value.expressions[0] if isinstance(value, exp.Distinct) else value
        present = exp.Where(this=sql(":x is not null", x=value))
        gathered = exp.Filter(this=gathered, expression=present)
    if limit:
        gathered = sql("list_slice(:a, 1, :n)", a=gathered, n=limit.expression)
    if not is_string:
        return gathered
    return sql("array_to_string(:a, :s)", a=gathered, s=call.args.get("separator") or ",")


@mend("bigquery", exp.Dot, exp.Column)
def fields_of_struct(node: exp.Dot | exp.Column, _: Context) -> exp.Expr | None:
    """DuckDB has `.*` only after a single name."""
    if isinstance(node, exp.Dot):
        return _fields(node.this, node.expression) if node.is_star else None
    if not (node.is_star and node.db):
        return None
    first, *others, star = node.parts
    return _fields(exp.Dot.build([exp.Column(this=first), *others]), star)


@mend("bigquery", exp.Select)
def value_table(node: exp.Select, _: Context) -> None:
    """The fields of SELECT AS VALUE's struct are the table's columns."""
    is_table = isinstance(node.parent and node.parent.parent, exp.From | exp.Join)
    is_table |= isinstance(node.parent, exp.Create | exp.Insert | exp.CTE | None)
    if node.args.get("kind") == "VALUE" and is_table:
        value = node.expressions[0].unalias()
        if value.is_type(Type.STRUCT) or is_unknown(value):
            node.set("expressions", [_fields(value, exp.Star())])


def _fields(struct: exp.Expr, star: exp.Expr) -> exp.Expr:
    """The struct goes in a list, since DuckDB cannot unnest a bare subquery."""
    spread = "unnest([:s], max_depth => 2)"
    if any(star.args.values()):  # EXCEPT or REPLACE
        chosen = exp.select(star).from_(exp.select(sql(spread, s=struct)).subquery())
        struct = exp.select("_fields").from_(chosen.subquery("_fields")).subquery()
    return sql(spread, s=struct)


@mend("bigquery", exp.Cast)
def struct_by_position(node: exp.Cast, _: Context) -> None:
    """DuckDB would pair the fields by name."""
    if node.to.is_type(Type.STRUCT) and not isinstance(node.this, exp.Struct | exp.Null):
        node.set("this", sql("struct_values(:s)", s=node.this))


@mend("bigquery", exp.Unnest)
def unnest(node: exp.Unnest, _: Context) -> exp.Expr | None:
    """Offsets count from 0, and the fields of an array of structs become columns."""
    if not isinstance(node.parent, exp.From | exp.Join):
        return None
    array, alias, offset = node.expressions[0], node.args.get("alias"), node.args.get("offset")
    name = alias.columns[0] if alias and alias.columns else None
    elements = array.type.expressions if array.type and array.is_type(Type.ARRAY) else []
    holds_structs = bool(elements) and elements[0].is_type(Type.STRUCT)
    spreads = name is None or (holds_structs and not offset)
    if not (offset or spreads):
        return None
    if spreads or name is None:
        outputs = [sql("unnest(:a, max_depth => 2)", a=array)]
    else:
        outputs = [sql("unnest(:a)", a=array).as_(name)]
    if offset:
        position = sql("generate_subscripts(:a, 1) - 1", a=array)
        outputs.append(position.as_(offset if isinstance(offset, exp.Identifier) else "offset"))
    if isinstance(node.parent, exp.Join) and node.parent.side and not node.parent.args.get("on"):
        node.parent.set("on", exp.true())
    return exp.select(*outputs).subquery(name.copy() if name and spreads else None)

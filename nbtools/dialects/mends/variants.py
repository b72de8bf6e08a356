"""Snowflake's VARIANTs, which are JSON here. DuckDB would keep the quotes of a string in one."""

from sqlglot import exp

from nbtools.dialects.inference import Type, is_json, is_text, is_unknown
from nbtools.dialects.mends.casts import as_text
from nbtools.dialects.rules import Context, mend, mend_aggregate, refuse, sql

_FLATTENED = """(
    select case when json_type(:x) = 'OBJECT' then _each.key end as "key",
        case when json_type(:x) = 'ARRAY' then cast(_each.key as bigint) end as "index",
        substring(_each.fullkey, case when starts_with(_each.fullkey, '$.') then 3 else 2 end)
            as "path",
        _each.value as "value", :x as "this"
    from json_each(:x) as _each where _each.key is not null
)"""
_SPLIT = """(
    select unnest(string_split(:x, :by)) as "value",
        generate_subscripts(string_split(:x, :by), 1) as "index"
)"""
_READS_TEXT: dict[type, tuple[str, ...]] = {  # the arguments that are turned into text first
    **dict.fromkeys(
        (
            *(exp.Upper, exp.Lower, exp.Initcap, exp.Trim, exp.Length, exp.Reverse, exp.Substring),
            *(exp.Left, exp.Right, exp.Split, exp.SplitPart, exp.Translate, exp.Strtok),
            *(exp.Like, exp.ILike, exp.RegexpLike, exp.RegexpExtract, exp.RegexpReplace),
            *(exp.RegexpCount, exp.MD5, exp.SHA, exp.SHA2, exp.TsOrDsToDate, exp.ToNumber),
        ),
        ("this",),
    ),
    **dict.fromkeys(
        (exp.DPipe, exp.Contains, exp.StartsWith, exp.EndsWith), ("this", "expression")
    ),
    **dict.fromkeys((exp.Concat, exp.ConcatWs), ("expressions",)),
    exp.Replace: ("this", "expression", "replacement"),
    exp.StrPosition: ("this", "substr"),
    exp.Pad: ("fill_pattern",),
    exp.GroupConcat: ("this",),
}


@mend("snowflake", *_READS_TEXT)
def arguments_as_text(node: exp.Func, context: Context) -> None:
    only_variants = isinstance(node, exp.TsOrDsToDate | exp.ToNumber)
    for value in [
        each for each in node.iter_expressions() if each.arg_key in _READS_TEXT[type(node)]
    ]:
        while isinstance(value, exp.Order | exp.Distinct):
            value = value.this or value.expressions[0]
        is_ready = is_text(value) or value.is_type(Type.BINARY, Type.VARBINARY, Type.NULL)
        is_ready |= is_unknown(value) and isinstance(value, (exp.Anonymous, *_READS_TEXT))
        if _may_be_variant(value) if only_variants else not is_ready:
            value.replace(as_text(value, context.source))


@mend_aggregate("snowflake", exp.GroupConcat)
def listagg_of_nothing(_call: exp.GroupConcat, whole: exp.Expr, _: Context) -> exp.Expr:
    """It follows `arguments_as_text`, since no mend runs after one that gives a new node."""
    return sql("coalesce(:joined, '')", joined=whole)


@mend("snowflake", exp.EQ, exp.NEQ, exp.In)
def variant_against_text(node: exp.Expr, context: Context) -> None:
    sides = list(node.iter_expressions())
    if any(map(is_text, sides)) and not isinstance(node.parent, exp.Update | exp.Pivot):
        for side in filter(_may_be_variant, sides):
            side.replace(as_text(side, context.source))


def _may_be_variant(value: exp.Expr) -> bool:
    """sqlglot has no type for what FLATTEN gives."""
    is_flattened = isinstance(value, exp.Column) and value.name.lower() == "value"
    is_part = isinstance(value, exp.Bracket | exp.GetExtract)
    return is_json(value) or ((is_flattened or is_part) and is_unknown(value))


@mend("snowflake", exp.ArraySize, exp.ArrayToString, exp.ArrayContains)
def variant_as_array(node: exp.Func, _: Context) -> exp.Expr | None:
    if not (_may_be_variant(node.this) or is_text(node.this)):
        return None
    array = _as_json(node.this)
    if isinstance(node, exp.ArraySize):
        size = "case json_type(:x) when 'ARRAY' then json_array_length(:x) end"
        return sql(f"cast({size} as bigint)", x=array)
    if isinstance(node, exp.ArrayToString):
        node.set("this", sql("cast(:x as text[])", x=array))
        return None
    node.set("this", sql("cast(:x as json[])", x=array))
    sought = node.expression
    is_wrapped = isinstance(sought, exp.Cast) and sought.to.is_type(Type.VARIANT)
    node.set("expression", sql("to_json(:x)", x=sought.this if is_wrapped else sought))
    return None


@mend("snowflake", exp.JSONKeys)
def keys_in_order(node: exp.JSONKeys, _: Context) -> exp.Expr:
    return sql("list_sort(:keys)", keys=node)


@mend("snowflake", exp.Lateral, exp.TableFromRows)
def split_to_table(node: exp.Expr, _: Context) -> exp.Expr | None:
    call = node.this
    if not isinstance(call, exp.SplitToTable):
        return None
    return _in_place_of(node, sql(_SPLIT, x=call.this, by=call.expression))


def _as_json(value: exp.Expr) -> exp.Expr:
    """It may be a list here, or text, as a VARIANT column is when it comes from a seed."""
    return sql("cast(:x as json)", x=value)


def _in_place_of(node: exp.Expr, rows: exp.Expr) -> exp.Expr:
    rows.set("alias", exp.TableAlias(this=exp.to_identifier(node.alias or "_flattened")))
    return rows


@mend("snowflake", exp.Lateral, exp.TableFromRows)
def flatten(node: exp.Expr, context: Context) -> exp.Expr | None:
    call = node.this
    if not isinstance(call, exp.Explode):
        return None
    given = {
        (part.this.name.lower() if isinstance(part, exp.Kwarg) else "input"): (
            part.expression if isinstance(part, exp.Kwarg) else part
        )
        for part in (call.this, *call.expressions)
    }
    value, outer = given.pop("input", None), given.pop("outer", exp.false())
    if given or value is None or len(call.expressions) > 1:
        refuse(node, "FLATTEN with PATH, RECURSIVE or MODE", context)
    if outer != exp.false():
        if not isinstance(node.parent, exp.Join):
            refuse(node, "FLATTEN with OUTER, outside a join,", context)
        node.parent.set("kind", None)
        node.parent.set("side", "LEFT")
        node.parent.set("on", exp.true())
    return _in_place_of(node, sql(_FLATTENED, x=_as_json(value)))


@mend("snowflake", exp.Struct)
def object_construct(node: exp.Struct, _: Context) -> exp.Expr | None:
    """An OBJECT leaves out NULL values, and prints its keys in order."""
    if not all(isinstance(pair, exp.PropertyEQ) for pair in node.expressions):
        return None
    entries = [
        sql("{'key': cast(:k as text), 'value': to_json(:v)}", k=pair.this, v=pair.expression)
        for pair in node.expressions
    ]
    present = "list_filter(:entries, lambda _e: _e.key is not null and _e.value is not null)"
    template = f"to_json(map_from_entries(list_sort({present})))" if entries else "json_object()"
    return sql(template, entries=exp.Array(expressions=entries))

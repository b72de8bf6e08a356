"""When two values are the same value, which is stricter than SQL's `=`.

`is not distinct from` equates 0.0 with -0.0, a month with 30 days, and 'a' with 'A' under a
collation. A value's *identity* is a list of expressions that are all equal only for equal values.
"""

import re
from functools import cache

lazy from nbtools.engines.base import Engine

_FAMILIES = {
    "integer": r"u?(tiny|small|big|huge)?int(eger)?",
    "decimal": r"decimal\(\d+, ?\d+\)",
    "float": r"float|double",
    "moment": r"date|timestamp(_\w+| with time zone)?",
    "text": r"varchar(\(\d+\))?|string( collate \w+)?|json|enum\(.*\)",
    "plain": r"boolean|uuid|blob|binary|time",
}


def identity(
    engine: Engine, value: str, own_type: str, other_type: str, *, is_stored: bool = False
) -> list[str]:
    """What to compare `value` by, against the identity of a value of `other_type`.

    Checksums in users' histories are made of the terms given under `is_stored`: never change those.
    """
    if own_type != other_type:
        return _across_types(engine, value, own_type, other_type)
    match family(own_type):
        case "integer" | "decimal" | "moment" | "plain":
            return [value]
        case "float" if engine.dialect == "duckdb" and not is_stored:  # a CASE is slower there
            return [value, f"({value} = 0 and signbit({value}))"]
        case "float":
            return [value, f"case when {value} = 0 then cast({value} as string) end"]
        case "text":
            return [engine.exact_text(value)]
        case _:
            return [value, engine.exact_text(value)]


def _across_types(engine: Engine, value: str, own_type: str, other_type: str) -> list[str]:
    """The value in a type that both sides share, and its text if that type cannot hold it."""
    shared = _shared_type(own_type, other_type)
    if shared is None:
        return [engine.exact_text(value)]
    widened = f"try_cast({value} as {shared})"
    survives = f"try_cast({widened} as {own_type}) is not distinct from {value}"
    return [widened, f"case when not ({survives}) then cast({value} as string) end"]


def _shared_type(*types: str) -> str | None:
    families = {family(name) for name in types}
    if families == {"integer"}:
        return "bigint"
    if families <= {"integer", "decimal"}:
        scales = [int(scale) for name in types for scale in re.findall(r"(\d+)\)", name)]
        return f"decimal(38, {max(scales)})"
    if families <= {"integer", "decimal", "float"}:
        return "double"
    if families == {"moment"}:
        return next((name for name in types if "zone" in name.lower()), "timestamp")
    return None


@cache
def family(type_name: str) -> str | None:
    lowered = type_name.lower()
    return next((name for name, form in _FAMILIES.items() if re.fullmatch(form, lowered)), None)

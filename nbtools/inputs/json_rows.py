"""JSON's objects as rows. It has numbers and booleans of its own, but writes dates as text."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from nbtools.errors import Error
from nbtools.inputs.column_types import KEY_NAME, TextColumn, typed_select
from nbtools.inputs.readings import FAMILIES, INTEGER, MOMENTS, WHOLE_WITH_POINT, Family
from nbtools.inputs.rows import (
    FileRows,
    ReadOptions,
    Remark,
    Scratch,
    identifier,
    literal,
    path_literal,
    with_types,
)
from nbtools.inputs.stopping import columns_of, scan

_LARGEST_VALUE = 2**32 - 1  # DuckDB's limit
_ENVELOPES = ("data", "results", "records", "rows", "value")  # where an API's answer has its rows
# A UUID would lose its capitals, and a column of type "NULL" would refuse the next batch.
_TO_BE_TEXT = re.compile(r'(UUID|"NULL")(?=[,)\[]|$)|"[^"]*"')  # not within a quoted name


def read_json(path: Path, options: ReadOptions, scratch: Scratch) -> FileRows:
    """Read a UTF-8 file."""
    largest = min(max(path.stat().st_size, 2**24), _LARGEST_VALUE)
    file = f"{path_literal(path)}, hive_partitioning = false, maximum_object_size = {largest}"
    source, kinds = _objects(file)
    lists = [name for name, kind in kinds.items() if re.fullmatch(r"STRUCT.*\)\[]", kind, re.S)]
    if _has_no_rows(file, source, kinds, lists):
        return FileRows(_no_rows(options.column_types), (), scratch)
    remarks: tuple[Remark, ...] = ()
    if lists and (len(kinds) == 1 or _is_one_object(file)):
        inner = next((name for name in lists if len(kinds) == 1 or name in _ENVELOPES), None)
        if len(kinds) > 1:
            remarks = (_nested_rows(inner, lists[0], list(kinds)),)
        if inner is not None:
            source = f"(select item.* from (select unnest({identifier(inner)}) item from {source}))"
            kinds = columns_of(source)
    return FileRows(_typed(source, kinds, options), remarks, scratch)


def _objects(file: str) -> tuple[str, dict[str, str]]:
    # Given formats that match nothing, DuckDB cannot take 01-02-24 for a day in the year 1.
    source = (
        f"read_json({file}, sample_size = -1, dateformat = 'never', timestampformat = 'never',"
        " field_appearance_threshold = 0, map_inference_threshold = -1)"
    )
    found = columns_of(source)
    names = set(map(str.lower, found))
    # It cannot be told the types of values that are no objects, nor of an `A` that it named A_1.
    if names == {"json"} or any(f"{name}_1" in names for name in names):
        return source, found
    kinds = {
        name: _TO_BE_TEXT.sub(lambda match: "VARCHAR" if match[1] else match[0], kind)
        for name, kind in found.items()
    }
    columns = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in kinds.items())
    return f"read_json({file}, format = 'auto', records = true, columns = {{{columns}}})", kinds


def _is_one_object(file: str) -> bool:
    values = f"read_json_objects({file}, format = 'unstructured')"
    return scan(f"select json_type(json) from {values} limit 2") == [("OBJECT",)]


def _has_no_rows(file: str, source: str, kinds: dict[str, str], lists: list[str]) -> bool:
    """Whether it is `[]`, or an API's answer whose list of rows is empty."""
    if list(kinds) == ["json"] and not scan(f"select 1 from {source} limit 1"):
        return True
    holders = [name for name in kinds if len(kinds) == 1 or name in _ENVELOPES]
    untyped = [name for name in holders if kinds[name] == "JSON[]"]
    if not untyped or set(holders) & set(lists) or not _is_one_object(file):
        return False
    return scan(f"select len({identifier(untyped[0])}) from {source}") == [(0,)]


def _no_rows(types: Mapping[str, str]) -> str:
    if not types:
        hint = "For an empty table, give them with --column-types."
        raise Error("The file has no rows, so its columns are unknown.", hint=hint)
    nulls = ", ".join(f"null as {identifier(name)}" for name in types)
    return with_types(f"(select {nulls} where false)", types, types)


def _nested_rows(loaded: str | None, first_list: str, keys: list[str]) -> Remark:
    if loaded:
        return Remark("nested-rows", f"Of the keys {', '.join(keys)}, only {loaded} is loaded.")
    return Remark(
        "nested-rows",
        f"The file is one object, so it is one row. Its key {first_list} holds a list of objects.",
        f"For a row of each, select unnest({identifier(first_list)}, recursive := true).",
    )


def _typed(source: str, kinds: dict[str, str], options: ReadOptions) -> str:
    aliases = [f"c{position}" for position in range(len(kinds))]
    columns = [
        TextColumn(
            name,
            text=alias if kind == "VARCHAR" else f"to_json({alias}) ->> '$'",
            as_is=alias,
            families=_families(name, kind),
        )
        for alias, (name, kind) in zip(aliases, kinds.items(), strict=True)
    ]
    # A list or an object is cast as it is; anything else is read from its text.
    nested = {
        name: kind
        for name, kind in options.column_types.items()
        if kinds.get(name, "").endswith((")", "]")) or kind.lower() == "json"
    }
    flat = {name: kind for name, kind in options.column_types.items() if name not in nested}
    aliased = f"{source} as file({', '.join(aliases)})"
    options = replace(options, column_types=flat, decimal=options.decimal or ".")
    return with_types(f"({typed_select(aliased, columns, options)})", kinds, nested)


def _families(name: str, kind: str) -> list[Family]:
    """The types that may suit a column better than the one that DuckDB found."""
    match kind:
        case "VARCHAR":
            return list(MOMENTS)
        case "HUGEINT":  # as it makes of 1 and -1
            return [INTEGER]
        case "JSON":  # as it makes of 1 and "2" or "n/a"
            return list(FAMILIES)
        case "DOUBLE" if KEY_NAME.search(name):
            return [WHOLE_WITH_POINT]
    return []

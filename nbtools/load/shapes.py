"""The shapes that dbt's YAML must have, checked once so that no reader need doubt them."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from nbtools.errors import Error, Origin

# A shape is a type, a dict of the shapes of some keys, a list of the one shape of all its items,
# or a tuple of alternatives. Any key may be null or left out.
Shape = Any

_NAME = (str, int, float, date)
_TEXTS = (str, [str])
_CONSTRAINT = {"type": str, "expression": str, "to": str, "columns": [str], "to_columns": [str]}
TEST: Shape = {"name": str, "arguments": dict, "config": dict}
_DESCRIBED = {
    "name": _NAME,
    "config": {"tags": _TEXTS},
    "meta": dict,
    "tags": _TEXTS,
    "constraints": [_CONSTRAINT],
    "data_tests": list,
    "tests": list,
}
_COLUMN = {**_DESCRIBED, "data_type": str}
_VERSION_COLUMN = {**_COLUMN, "include": _TEXTS, "exclude": [str]}
ENTRY: Shape = {
    **_DESCRIBED,
    "columns": [_COLUMN],
    "versions": [{**_DESCRIBED, "v": _NAME, "defined_in": str, "columns": [_VERSION_COLUMN]}],
    "quoting": dict,
    "database": str,
    "depends_on": list,
}
UNIT_TEST: Shape = {
    **ENTRY,
    "given": [{"input": str, "fixture": str}],
    "expect": {"fixture": str},
    "overrides": {"macros": dict, "vars": dict, "env_vars": dict},
    "versions": {"include": [_NAME], "exclude": [_NAME]},
}
PROJECT: Shape = {
    **dict.fromkeys(("vars", "models", "quoting", "flags"), dict),
    **dict.fromkeys(("on-run-start", "on-run-end"), _TEXTS),
    "dispatch": [{"macro_namespace": str, "search_order": [str]}],
}
_WORDS = {str: "text", dict: "a mapping", list: "a list"}


def check(mapping: Mapping[str, Any], shapes: Mapping[str, Shape], origin: Origin) -> None:
    for key, value in mapping.items():
        if key in shapes and value is not None and not _fits(value, shapes[key], origin):
            message = f"{key} must be {_described(shapes[key])}."
            raise Error(message, origin=origin, line=origin.line_of(key))


def _fits(value: Any, shape: Shape, origin: Origin) -> bool:
    if isinstance(shape, tuple):
        return any(_fits(value, one, origin) for one in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0], origin) for item in value)
    if isinstance(shape, dict) and isinstance(value, dict):
        check(value, shape, origin)
        return True
    return isinstance(shape, type) and isinstance(value, shape)


def _described(shape: Shape) -> str:
    if isinstance(shape, tuple):
        return " or ".join(dict.fromkeys(map(_described, shape)))
    if isinstance(shape, list):
        return f"a list whose items are each {_described(shape[0])}"
    return _WORDS.get(dict if isinstance(shape, dict) else shape, "text")

"""Reading YAML, with errors at the user's line."""

import re
from typing import Any

import yaml

from nbtools.errors import Error, Origin

DEEPEST_NESTING = 100
MOST_VALUES = 1_000_000
_CHARACTERS_A_VALUE = 100
_TOO_FEW_TO_NEST = 1_000
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_USUAL_CAUSES = {
    r"[:-]\s+\{[{%]": "A value that starts with Jinja needs quotes around it.",
    r"\| +\t": "YAML is indented with spaces, and this line has a tab.",
}


def read_mapping(origin: Origin) -> dict[str, Any]:
    document = read_yaml(origin)
    if not isinstance(document, dict | None):
        raise Error("Expected YAML of the form `key: value`.", origin=origin)
    return document or {}


def read_yaml(origin: Origin) -> Any:
    try:
        _refuse_deep_nesting(origin)
        document = yaml.load(origin.text, _LOADER)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark and origin.first_line + mark.line
        problem = getattr(error, "problem", None) or error
        quoted = origin.quote(line) if line else ""
        hint = next((hint for sign, hint in _USUAL_CAUSES.items() if re.search(sign, quoted)), "")
        raise Error(
            f"This is not valid YAML: {problem}.", origin=origin, line=line, hint=hint
        ) from None
    if "*" in origin.text:
        _refuse_endless_aliases(document, origin)
    return document


def _refuse_deep_nesting(origin: Origin) -> None:
    """Deep enough nesting overflows the stack of libyaml's composer; its parser has none."""
    if max(map(origin.text.count, "[{-?")) < _TOO_FEW_TO_NEST:
        return
    depth = 0
    for event in yaml.parse(origin.text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST_NESTING:
            raise Error(f"This YAML nests more than {DEEPEST_NESTING} deep.", origin=origin)


def _refuse_endless_aliases(document: Any, origin: Origin) -> None:
    """A few aliases can stand for gigabytes."""
    waiting, size = [document], 0
    while waiting and size <= MOST_VALUES:
        value = waiting.pop()
        size += 1 + (len(value) // _CHARACTERS_A_VALUE if isinstance(value, str | bytes) else 0)
        if isinstance(value, dict | list | tuple):
            waiting += value.values() if isinstance(value, dict) else value
    if size > MOST_VALUES:
        raise Error(f"This YAML's aliases make more than {MOST_VALUES:,} values.", origin=origin)

"""Generic tests, from the YAML that applies them. Their names and ids are dbt's."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from nbtools.errors import Error, Origin
from nbtools.graph.nodes import Node, Ref
from nbtools.jinja.scope import md5
from nbtools.load import shapes
from nbtools.load.parser import Parser
from nbtools.load.properties import ENTRY
lazy from nbtools.jinja.generic_tests import GenericTest

_CONFIG_KEYS = (
    *("severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc"),
    *("store_failures", "store_failures_as", "meta", "database", "schema", "alias"),
)
_LONGEST_NAME = 63


def generic_tests(
    parser: Parser, entry: Mapping[str, Any], tested: Ref, inherited: Mapping[str, Any] = {}
) -> Iterator[Node]:
    origin = parser.definition.origin
    for holder in [*(entry.get("columns") or ()), entry]:
        column = None if holder is entry else str(holder["name"])
        is_quoted = holder.get("quote", (entry.get("quoting") or {}).get("column"))
        if column and is_quoted:
            column = f'"{column}"'
        own_tags = holder.get("tags") or (holder.get("config") or {}).get("tags") if column else []
        tags = [
            *inherited.get("tags", ()),
            *([own_tags] if isinstance(own_tags, str) else own_tags or ()),
        ]
        listed = holder.get("data_tests") or holder.get("tests") or []
        for use in listed:
            yield _test(parser, *_name_and_settings(use, origin), tested, column, tags)


def _name_and_settings(use: Any, origin: Origin) -> tuple[str, dict[str, Any]]:
    if isinstance(use, str):
        return use, {}
    if isinstance(use, dict) and "test_name" in use:
        return str(use["test_name"]), {key: use[key] for key in use if key != "test_name"}
    if isinstance(use, dict) and len(use) == 1:
        [(name, settings)] = use.items()
        if isinstance(settings, dict | None):
            return str(name), dict(settings or {})
    raise Error(
        f"A test is a name, or one name with its settings indented below it, not {use!r}.",
        origin=origin,
        line=origin.line_of(str(next(iter(use)))) if isinstance(use, dict) and use else None,
    )


def _test(
    parser: Parser, macro: str, given: dict[str, Any], tested: Ref, column: str | None, tags: Any
) -> Node:
    shapes.check(given, shapes.TEST, parser.definition.origin)
    config = {key: given.pop(key) for key in _CONFIG_KEYS if key in given}
    config = parser.rendered_config(
        {**config, **(given.pop("config", None) or {})}, parser.definition
    )
    custom_name, description = given.pop("name", None), given.pop("description", "")
    arguments = {**(given.pop("arguments", None) or {}), **given}
    if column is not None:
        arguments["column_name"] = column
    namespace, _, short = macro.rpartition(".")
    metadata = {
        "name": short,
        "namespace": namespace or None,
        "kwargs": {**arguments, "model": f"{{{{ get_where_subquery({_call(tested)}) }}}}"},
    }
    name, alias = (custom_name,) * 2 if custom_name else _names(macro, tested, arguments)
    test = GenericTest(macro, tested, arguments)
    node = parser.draft(
        "test",
        name,
        id=f"test.{parser.package}.{name}.{md5(name + repr(_hashable(metadata)))[-10:]}",
        body=test,
        properties={
            "test_metadata": metadata,
            "column_name": column,
            "description": description,
            "config": {"tags": tags, **({"alias": alias} if alias != name else {})},
        },
    )
    node = parser.parsed(node, visit=test.sql, strongest=config)
    if tested.kind == "source":
        return node
    kind = parser.definition.kind.removeprefix(ENTRY).removesuffix("s")
    version = f".v{tested.version}" if tested.version else ""
    attached = f"{kind}.{parser.package}.{tested.name}{version}"
    return node.but(properties={**node.properties, "attached_node": attached})


def _call(tested: Ref) -> str:
    return f"ref('{tested.name}', version='{tested.version}')" if tested.version else str(tested)


def _names(macro: str, tested: Ref, arguments: Mapping[str, Any]) -> tuple[str, str]:
    """The test's name, and one short enough for a table."""
    namespace, _, short = macro.rpartition(".")
    target = tested.name.replace(".", "_", tested.kind == "source")
    target += f"_v{tested.version}" if tested.version else ""
    head = "_".join(filter(None, (namespace, "source" * (tested.kind == "source"), short, target)))
    values = [str(part) for key in sorted(arguments, key=str) for part in _parts(arguments[key])]
    name = f"{head}_" + "__".join(re.sub(r"[^0-9a-zA-Z_]+", "_", value) for value in values)
    return name, name if len(name) <= _LONGEST_NAME else f"{head[:30]}_{md5(name)}"


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else [value]


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hashable(value[key]) for key in sorted(value, key=str)}
    return [_hashable(item) for item in value] if isinstance(value, list) else str(value)

"""Linked actions under the keys that `dataform compile --json` prints."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from nbtools.sqlx.actions import TABLE_TYPES, Action, Sql, Target
from nbtools.sqlx.config import STORAGE_KEYS
from nbtools.sqlx.settings import Settings

type Json = dict[str, Any]

_SECTIONS = {
    **dict.fromkeys(TABLE_TYPES, "tables"),
    "operations": "operations",
    "assertion": "assertions",
    "declaration": "declarations",
}


def graph_json(actions: Sequence[Action], settings: Settings) -> Json:
    actions = [action for action in actions if action.type in _SECTIONS]
    graph: Json = {}
    for action in actions:
        graph.setdefault(_SECTIONS[action.type], []).append(_action(action))
    return graph | {
        "projectConfig": dict(settings.values),
        "graphErrors": {},
        "targets": [_target(action.written) for action in actions],
    }


def graph_text(actions: Sequence[Action], settings: Settings) -> str:
    """JSON with one action on each line."""

    def entry(value: Any) -> str:
        if not isinstance(value, list):
            return json.dumps(value)
        return "[" + ",".join(f"\n    {json.dumps(item)}" for item in value) + "\n  ]"

    graph = graph_json(actions, settings)
    return "{\n" + ",\n".join(f'  "{key}": {entry(value)}' for key, value in graph.items()) + "\n}"


def _action(action: Action) -> Json:
    config, full = action.config, action.full
    tags = config.get("tags", [])
    described = {
        "description": config.get("description"),
        "columns": list(_columns(config.get("columns", {}))),
        "bigqueryLabels": config.get("labels"),
    }
    entry = {
        "target": _target(action.target),
        "canonicalTarget": _target(action.written),
        "fileName": action.path,
        "dependencyTargets": [_target(target) for target in action.dependencies],
        "tags": tags if action.type in TABLE_TYPES else list(dict.fromkeys(tags)),
        "actionDescriptor": _filled(described),
        "parentAction": action.parent and _target(action.parent),
        "uniqueKey": config.get("uniqueKey"),
        "bigquery": _filled({key: config.get(key) for key in sorted(STORAGE_KEYS)}),
        "preOps": list(filter(str.strip, _texts(full.pre_operations))),
        "postOps": list(filter(str.strip, _texts(full.post_operations))),
        "where": action.where and action.where.text,
        **{key: bool(config.get(key)) for key in ("disabled", "hasOutput", "materialized")},
    }
    if action.type == "operations":
        entry["queries"] = _texts(full.statements)
    else:
        entry["query"] = "".join(_texts(full.statements))
    if script := action.incremental:
        entry["incrementalQuery"] = "".join(_texts(script.statements))
        entry["incrementalPreOps"] = _texts(script.pre_operations)
        entry["incrementalPostOps"] = _texts(script.post_operations)
        entry["onSchemaChange"] = config.get("onSchemaChange") or "IGNORE"
        entry["incrementalStrategy"] = config.get("incrementalStrategy")
    if action.type not in TABLE_TYPES:
        return _filled(entry)
    always = {"type": action.type, "enumType": action.type.upper(), "disabled": False}
    if action.incremental:
        always["protected"] = bool(config.get("protected"))
    return always | _filled(entry)


def _columns(columns: Any, path: tuple[str, ...] = ()) -> Iterator[Json]:
    if isinstance(columns, list):  # as actions.yaml gives them
        yield from columns
    elif isinstance(columns, dict):
        for name, about in columns.items():
            record = about if isinstance(about, dict) else {"description": about}
            yield _filled({"description": record.get("description"), "path": [*path, name]})
            yield from _columns(record.get("columns"), (*path, name))


def _target(target: Target) -> Json:
    return _filled({"schema": target.schema, "name": target.name, "database": target.database})


def _texts(statements: Sequence[Sql]) -> list[str]:
    return [sql.text for sql in statements]


def _filled(values: Json) -> Json:
    return {key: value for key, value in values.items() if value}

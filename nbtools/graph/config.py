"""dbt's config: its keys and defaults, and how its layers combine."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from nbtools.errors import Error

type Config = Mapping[str, Any]
HOOKS = ("pre-hook", "post-hook")
_SPELLINGS = {"pre_hook": "pre-hook", "post_hook": "post-hook", "project": "database"}
_ACCUMULATED = frozenset({*HOOKS, "tags", "packages"})
_MERGED_BY_KEY = frozenset(
    {"meta", "column_types", "quoting", "docs", "contract", "grants", "snapshot_meta_column_names"}
)
_TEXTS = frozenset(
    """materialized alias schema database incremental_strategy strategy target_schema
    target_database updated_at severity on_schema_change hard_deletes event_time""".split()  # noqa: SIM905
)
_NAME_LISTS = frozenset(
    {
        "unique_key",
        "check_cols",
        "incremental_predicates",
        "merge_update_columns",
        "merge_exclude_columns",
    }
)

_COMMON: Config = {
    **dict.fromkeys(("alias", "schema", "database", "group")),
    "enabled": True,
    "tags": [],
    "meta": {},
}
_RELATION: Config = {
    **_COMMON,
    **dict.fromkeys(("incremental_strategy", "full_refresh", "unique_key", "event_time")),
    **{key: {} for key in ("persist_docs", "quoting", "column_types", "grants")},
    **{key: [] for key in (*HOOKS, "packages")},
    "on_schema_change": "ignore",
    "on_configuration_change": "apply",
    "docs": {"show": True, "node_color": None},
    "contract": {"enforced": False, "alias_types": True},
}
DEFAULTS: Mapping[str, Config] = {
    "model": {**_RELATION, "materialized": "view", "access": "protected", "lookback": 1},
    "seed": {**_RELATION, "materialized": "seed", "delimiter": ",", "quote_columns": None},
    "snapshot": {**_RELATION, "materialized": "snapshot"},
    "analysis": {**_RELATION, "materialized": "view"},
    "operation": {**_RELATION, "materialized": "view"},
    "source": {"enabled": True, "event_time": None, "tags": [], "meta": {}},
    "unit_test": {"enabled": True, "materialized": "unit", "tags": [], "meta": {}},
    "test": {
        **_COMMON,
        **dict.fromkeys(("where", "limit", "store_failures", "store_failures_as")),
        "materialized": "test",
        "schema": "dbt_test__audit",
        "severity": "ERROR",
        "fail_calc": "count(*)",
        "warn_if": "!= 0",
        "error_if": "!= 0",
    },
}

CHOICES: Mapping[str, Sequence[str]] = {
    "materialized": ("view", "table", "incremental", "ephemeral", "external", "table_function"),
    "incremental_strategy": ("append", "delete+insert", "merge", "microbatch"),
    "on_schema_change": ("ignore", "fail", "append_new_columns", "sync_all_columns"),
    "batch_size": ("hour", "day", "month", "year"),
    "strategy": ("timestamp", "check"),
    "hard_deletes": ("ignore", "invalidate", "new_record"),
    "severity": ("error", "warn"),
}
KEYS = frozenset({*_SPELLINGS, *CHOICES, *(key for one in DEFAULTS.values() for key in one)}).union(
    """begin check_cols cluster_by concurrent_batches dbt_valid_to_current dialect format
    incremental_predicates indexes invalidate_hard_deletes labels location merge_clauses
    merge_exclude_columns merge_insert_condition merge_on_using_columns merge_returning_columns
    merge_update_columns merge_update_condition merge_update_set_expressions options parameters
    partition_by partitioned_by partitions predicates snapshot_meta_column_names sorted_by
    sql_header target_database target_schema updated_at""".split()  # noqa: SIM905
)


def merge(*layers: Config) -> dict[str, Any]:
    """One config from several, the weakest first. The first is taken as already tidy."""
    merged = dict(layers[0])
    for layer in layers[1:]:
        for spelling, value in layer.items():
            key = _SPELLINGS.get(spelling, spelling)
            if key in _ACCUMULATED:
                merged[key] = _accumulate(key, merged.get(key, []), value)
            elif key in _MERGED_BY_KEY:
                if not isinstance(value or {}, Mapping):
                    raise Error(f"The config {key} must be a mapping, not {value!r}.")
                merged[key] = {**merged.get(key, {}), **(value or {})}
            elif key in _TEXTS and not isinstance(value, str | None):
                raise Error(f"The config {key} must be text, not {value!r}.")
            elif key in _NAME_LISTS and not _is_text_or_texts(value):
                raise Error(f"The config {key} must be text or a list of texts, not {value!r}.")
            elif key == "indexes" and not _are_indexes(value or []):
                raise Error(f"The config indexes is like [{{'columns': ['id']}}], not {value!r}.")
            elif key in ("enabled", "full_refresh") and isinstance(value, str):
                merged[key] = _boolean(key, value)
            else:
                merged[key] = value
    return merged


def _is_text_or_texts(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value or ""]
    return all(isinstance(item, str) for item in items)


def _are_indexes(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(index, Mapping) and _is_text_or_texts(index.get("columns")) for index in value
    )


def _boolean(key: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise Error(f"The config {key} must be true or false, not {text!r}.")
    return text.lower() == "true"


def _accumulate(key: str, before: list[Any], value: Any) -> list[Any]:
    added = list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
    if key in HOOKS:
        return [*before, *map(_hook, added)]
    return list(dict.fromkeys([*before, *map(str, added)]))


def _hook(value: Any) -> dict[str, Any]:
    if isinstance(value, str) and value.lstrip().startswith('{"'):
        with contextlib.suppress(ValueError):
            value = json.loads(value)  # what before_begin() and after_commit() give
    hook = dict(value) if isinstance(value, Mapping) else {"sql": value}
    if not isinstance(hook.get("sql"), str):
        raise Error(f"A hook must be SQL text, or a mapping with the key 'sql', not {value!r}.")
    return {"transaction": True, **hook}


def project_layers(tree: Any, fqn: Iterable[str]) -> Iterator[Config]:
    """The configs in a section of dbt_project.yml that apply to a node, the most general first."""
    steps = iter(fqn)
    while isinstance(tree, Mapping):
        yield {
            str(key).lstrip("+ "): value
            for key, value in tree.items()
            if str(key).startswith("+")
            or (key in KEYS if value is None else not isinstance(value, Mapping))
        }
        tree = tree.get(next(steps, None))

"""The keys that dbt's manifest has even where YAML says nothing. Packages read them unguarded."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from typing import Any

type Entry = dict[str, Any]


def completed(kind: str, entry: Entry) -> Entry:
    """A node's entry, with what dbt adds to its kind."""
    entry["columns"] = {column["name"]: _column(column) for column in entry.get("columns") or ()}
    entry["constraints"] = [_constraint(one, columns=[]) for one in entry.get("constraints") or ()]
    return entry | _BY_KIND[kind](entry) if kind in _BY_KIND else entry


def _with_keys(given: Any, keys: str) -> Entry:
    return dict.fromkeys(keys.split()) | (given if isinstance(given, dict) else {})


def _column(column: Mapping[str, Any]) -> Entry:
    config = {"meta": {}, "tags": [], **(column.get("config") or {})}
    return {
        **_with_keys({"description": ""}, "name description data_type quote granularity"),
        **config,
        **column,
        "config": config,
        "constraints": [_constraint(one) for one in column.get("constraints") or ()],
    }


def _constraint(given: Any, **more: Any) -> Entry:
    usual: Entry = {"warn_unenforced": True, "warn_unsupported": True, "to": None, "to_columns": []}
    return _with_keys(usual | more, "type name expression") | _with_keys(given, "")


def _model(model: Entry) -> Entry:
    day = model.get("deprecation_date")
    if type(day) is date:
        day = datetime.combine(day, time()).astimezone()
    return _with_keys(model, "version latest_version time_spine") | {
        "access": model["config"].get("access"),
        "deprecation_date": day.isoformat() if isinstance(day, datetime) else day,
    }


def _test(test: Entry) -> Entry:
    """dbt's four tests are not rendered while parsing, so their macro was never seen."""
    metadata, macros = test.get("test_metadata"), test["depends_on"]["macros"]
    if metadata and not any(macro.endswith(f".test_{metadata['name']}") for macro in macros):
        macros.insert(0, f"macro.{metadata.get('namespace') or 'dbt'}.test_{metadata['name']}")
    return {}


def _source(source: Entry) -> Entry:
    config = source["config"]
    freshness = config.get("freshness", source.get("freshness")) or {}
    limits = {key: _with_keys(freshness.get(key), "count period") for key in _FRESHNESS_LIMITS}
    loaded_at = {key: config.get(key, source.get(key)) for key in _LOADED_AT}
    shared = {"freshness": limits | {"filter": freshness.get("filter")}, **loaded_at}
    return {
        **shared,
        "config": config | shared,
        "loader": source.get("loader") or "",
        "external": source.get("external"),
        "source_meta": source["meta"],
        "quoting": _with_keys(source.get("quoting"), "database schema identifier column"),
    }


def _exposure(exposure: Entry) -> Entry:
    return _with_keys(exposure, "label maturity url") | _group(exposure)


def _group(group: Entry) -> Entry:
    return {"owner": _with_keys(group.get("owner"), "email name")}


def _metric(metric: Entry) -> Entry:
    params = _with_keys(metric.get("type_params"), _METRIC_PARAMS)
    params["measure"] = _input(params["measure"], join_to_timespine=False, fill_nulls_with=None)
    for side in ("numerator", "denominator"):
        params[side] = _input(params[side], offset_window=None, offset_to_grain=None)
    for holder in filter(None, (params, params["cumulative_type_params"])):
        holder["window"] = _window(holder.get("window"))
    return {"type_params": params, "filter": _filter(metric.get("filter"))}


def _input(given: Any, **more: Any) -> Entry | None:
    if not given:
        return None
    named = given if isinstance(given, dict) else {"name": given}
    return _with_keys(more, "name filter alias") | named | {"filter": _filter(named.get("filter"))}


def _filter(given: Any) -> Entry | None:
    conditions: Iterable[Any] = given if isinstance(given, list) else [given]
    return {"where_filters": [{"where_sql_template": c} for c in conditions]} if given else None


def _window(given: Any) -> Any:
    match str(given).split():
        case [count, grain] if count.isdecimal():
            return {"count": int(count), "granularity": grain.removesuffix("s")}
    return given


_FRESHNESS_LIMITS = ("warn_after", "error_after")
_LOADED_AT = ("loaded_at_field", "loaded_at_query")
_METRIC_PARAMS = "measure numerator denominator expr window grain_to_date cumulative_type_params"
_BY_KIND = {
    "model": _model,
    "test": _test,
    "source": _source,
    "exposure": _exposure,
    "group": _group,
    "metric": _metric,
}

"""A snapshot's config, as the few SQL expressions that its run is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nbtools.errors import Error
from nbtools.graph.config import CHOICES
lazy from nbtools.run.job import Job

# Custom strategies are written against these two aliases.
STORED, SOURCE = "snapshotted_data", "source_data"
_META_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


@dataclass(frozen=True)
class Strategy:
    key: list[str]
    updated_at: str
    version_id: str
    has_changed: str  # a condition on STORED and SOURCE
    hard_deletes: str
    meta: Mapping[str, str]  # the name of each of dbt's columns in this table


def strategy_of(job: Job, select: str) -> Strategy:
    config, name = job.config, _required(job, "strategy")
    renamed = config.get("snapshot_meta_column_names") or {}
    meta = {column: renamed.get(column) or column for column in _META_COLUMNS}
    hard_deletes = _hard_deletes(config)
    if name not in CHOICES["strategy"]:
        return _custom(job, name, hard_deletes, meta)
    _required(job, "unique_key")
    if name == "timestamp":
        updated_at = _required(job, "updated_at")
        has_changed = f"{STORED}.{meta['dbt_valid_from']} < {SOURCE}._nbtools_updated_at"
    else:
        updated_at = config.get("updated_at") or job.call("snapshot_get_time")
        has_changed = _any_differs(job, select)
    version_id = job.call("snapshot_hash_arguments", [*job.node.unique_key, updated_at])
    return Strategy(job.node.unique_key, updated_at, version_id, has_changed, hard_deletes, meta)


def _required(job: Job, key: str) -> Any:
    if not job.config.get(key):
        raise Error(f"The snapshot needs the config {key}.")
    return job.config[key]


def _hard_deletes(config: Mapping[str, Any]) -> str:
    mode, older = config.get("hard_deletes"), config.get("invalidate_hard_deletes")
    if mode and older is not None:
        raise Error("Set hard_deletes or invalidate_hard_deletes, not both.")
    if mode and mode not in CHOICES["hard_deletes"]:
        raise Error(f"hard_deletes is one of {', '.join(CHOICES['hard_deletes'])}, not '{mode}'.")
    return str(mode or ("invalidate" if older else "ignore"))


def _any_differs(job: Job, select: str) -> str:
    engine, listed = job.engine, _required(job, "check_cols")
    if isinstance(listed, str) and listed != "all":
        raise Error(f"check_cols is 'all' or a list, such as [{listed}].")
    checked = "*" if listed == "all" else ", ".join(listed)
    names = [c.name for c in engine.describe(f"select {checked} from (\n{select}\n) as checked")]
    if not {column.name for column in engine.columns(job.relation)}.issuperset(names):
        return "true"  # a new column gives every row a new version
    quoted = map(engine.quote, names)
    return " or ".join(f"{STORED}.{name} is distinct from {SOURCE}.{name}" for name in quoted)


def _custom(job: Job, name: str, hard_deletes: str, meta: Mapping[str, str]) -> Strategy:
    package, dot, name = name.rpartition(".")
    macro = f"{package}{dot}snapshot_{name}_strategy"
    if not job.has_macro(macro):
        raise Error(f"There is no snapshot strategy '{name}'.", hint="Use timestamp or check.")
    model = job.context.name_model
    given = job.call(macro, model, STORED, SOURCE, model["config"], job.existing is not None)
    if missing := {"unique_key", "updated_at", "scd_id", "row_changed"}.difference(given):
        raise Error(f"{macro} must also return {', '.join(sorted(missing))}.")
    key = [given["unique_key"]] if isinstance(given["unique_key"], str) else given["unique_key"]
    if given.get("invalidate_hard_deletes"):
        hard_deletes = "invalidate"
    hard_deletes = given.get("hard_deletes", hard_deletes)
    return Strategy(
        key, given["updated_at"], given["scd_id"], given["row_changed"], hard_deletes, meta
    )

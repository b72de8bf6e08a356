"""Calling a snapshot's strategy for the few SQL expressions that its run is made from."""

from collections.abc import Mapping
from dataclasses import dataclass

from nbtools.errors import Error
lazy from nbtools.run.job import Job

# Strategies are written against these two aliases.
STORED, SOURCE = "snapshotted_data", "source_data"
_META_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


@dataclass(frozen=True)
class Strategy:
    key: list[str]
    is_key_listed: bool  # dbt compares a listed key by its `equals` macro
    updated_at: str
    version_id: str
    has_changed: str  # a condition on STORED and SOURCE
    hard_deletes: str
    meta: Mapping[str, str]  # the name of each of dbt's columns in this table


def strategy_of(job: Job) -> Strategy:
    if not job.config.get("strategy"):
        raise Error("The snapshot needs the config strategy.")
    package, dot, name = job.config["strategy"].rpartition(".")
    macro = f"{package}{dot}snapshot_{name}_strategy"
    if not job.has_macro(macro):
        raise Error(f"There is no snapshot strategy '{name}'.", hint="Use timestamp or check.")
    model = job.context.name_model
    given = job.call(macro, model, STORED, SOURCE, model["config"], job.existing is not None)
    if missing := {"unique_key", "updated_at", "scd_id", "row_changed"}.difference(given):
        raise Error(f"{macro} must also return {', '.join(sorted(missing))}.")
    key, renamed = given["unique_key"], job.config.get("snapshot_meta_column_names") or {}
    return Strategy(
        key=[key] if isinstance(key, str) else key,
        is_key_listed=not isinstance(key, str),
        updated_at=given["updated_at"],
        version_id=given["scd_id"],
        has_changed=given["row_changed"],
        hard_deletes=given.get("hard_deletes") or "ignore",
        meta={column: renamed.get(column) or column for column in _META_COLUMNS},
    )

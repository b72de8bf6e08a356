"""A data test: a select whose rows are its failures, judged by its thresholds."""

from decimal import Decimal

from nbtools.errors import Error, plural
from nbtools.results.base import Table
lazy from nbtools.run.job import Job

ROWS_SHOWN = 5


def materialize(job: Job) -> None:
    config, engine, result = job.config, job.engine, job.result
    severity = str(config["severity"]).lower()
    if severity not in ("error", "warn"):
        raise Error(f"A test's severity is error or warn, not '{config['severity']}'.")
    select = job.sql
    if config["limit"] is not None:
        select = f"select * from (\n{select}\n) as failures limit {config['limit']}"
    if stored_as := _stored_as(job):
        (engine.create_view if stored_as == "view" else engine.create_table)(job.relation, select)
        select, result.relation = f"select * from {job.relation}", job.relation.label
    count = config["fail_calc"]
    verdicts = engine.rows(
        f"select {count}, {count} {config['warn_if']}, {count} {config['error_if']}"
        f" from (\n{select}\n) as dbt_internal_test"
    )
    if len(verdicts) != 1 or not _is_whole(verdicts[0][0]):
        given = ", ".join(str(row[0]) for row in verdicts[:ROWS_SHOWN]) or "no row"
        raise Error(f"fail_calc must give one whole number, but {count} gave {given}.")
    failures, should_warn, should_fail = verdicts[0]
    result.failures, result.status = int(failures), "pass"
    if severity == "error" and should_fail:
        fail(job, select, config["error_if"])
    elif should_warn:
        fail(job, select, config["warn_if"], is_warning=not job.options.warn_error)
    else:
        result.failures = 0


def fail(job: Job, select: str, condition: str, *, is_warning: bool = False) -> None:
    result = job.result
    result.status = "warn" if is_warning else "fail"
    counts_rows = job.config.get("fail_calc", "count(*)") == "count(*)"
    total = result.failures if counts_rows else None
    result.preview = Table.of(*job.engine.sample(select, ROWS_SHOWN), total)
    if not is_warning:
        found = plural(result.failures or 0, "failure")
        rule = "" if condition == "!= 0" else f", and fails if {condition}"
        result.error = Error(f"Test {job.node.name} found {found}{rule}.")


def _is_whole(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and value % 1 == 0


def _stored_as(job: Job) -> str | None:
    kind, wanted = job.config["store_failures_as"], job.config["store_failures"]
    if kind not in (None, "table", "view", "ephemeral"):
        raise Error(f"store_failures_as is table, view or ephemeral, not '{kind}'.")
    if kind:
        return None if kind == "ephemeral" else str(kind)
    return "table" if (job.options.store_failures if wanted is None else wanted) else None

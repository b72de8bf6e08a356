"""A microbatch model's run: one transaction a period, so that a bad day spares the others."""

import contextlib

from nbtools.errors import Error
from nbtools.jinja.runtime import Batch
from nbtools.run import microbatch, ownership
lazy from nbtools.run.job import Job
lazy from nbtools.run.materializations import Materialize


def build(job: Job, materialize: Materialize, is_ours: bool) -> None:
    periods = microbatch.periods(
        job.config,
        is_incremental=job.is_incremental,
        start=job.options.event_time_start,
        end=job.options.event_time_end,
    )
    as_found = job.existing, job.is_incremental
    failures: dict[str, Error] = {}
    with job.recording():
        for period in periods:
            is_first, is_last = period is periods[0], period is periods[-1]
            job.start(incremental=job.is_incremental or not is_first, batch=Batch(*period))
            job.context.config |= {  # where templates found the period before `model.batch`
                "__dbt_internal_microbatch_event_time_start": period.event_time_start,
                "__dbt_internal_microbatch_event_time_end": period.event_time_end,
            }
            for moment, is_due in (("pre-hook", is_first), ("post-hook", is_last)):
                job.context.config[moment] = job.config[moment] * is_due
            try:
                with (
                    job.record.watch.attempt() if job.record else contextlib.nullcontext(),
                    job.engine.transaction(),
                ):
                    _compile(job)
                    job.between_hooks(materialize)
            except Error as error:
                if is_first:
                    raise
                failures[period.id] = job.placed(error)
        job.existing, job.is_incremental = as_found
        job.result.row_count = None
    with job.engine.transaction():
        ownership.record(job, is_ours)
    if failures:
        first = next(iter(failures.values()))
        kept = f"The other {len(periods) - len(failures)} were kept."
        first.hint = f"{first.hint}\nBatches that failed: {', '.join(failures)}. {kept}".strip()
        job.result.status, job.result.error = "partial success", first


def _compile(job: Job) -> None:
    """As in dbt, the model's own SQL sees no period of a full refresh as incremental."""
    job.context.incremental = job.is_incremental and not job.session.is_full_refresh(job.node)
    _ = job.compiled
    job.context.incremental = job.is_incremental

"""The steps of the built-in materializations that a custom one reaches through dbt's macros."""

from collections.abc import Callable
from typing import Any

from nbtools.engines import relation as engines
from nbtools.jinja.relation import Relation
from nbtools.run import contracts, schema_change
lazy from nbtools.run.job import Job


def of(job: Job) -> dict[str, Callable[..., Any]]:
    def located(relation: Relation) -> engines.Relation:
        found = job.context.locate(relation)
        return job.engine.find(found) or found

    def reconcile(table: Relation, batch: Relation, mode: str) -> Any:
        return job.as_dbt(schema_change.reconcile(job.engine, located(table), located(batch), mode))

    return {
        "checked_select": lambda select: contracts.checked_select(job, select),
        "definition": lambda: contracts.definition(job),
        "create_indexes": lambda table: contracts.create_indexes(job, located(table)),
        "reconcile": reconcile,
    }

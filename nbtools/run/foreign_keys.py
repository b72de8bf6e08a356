"""Making way for a table's rebuild, which DuckDB refuses while a foreign key refers to it."""

from dataclasses import replace

from nbtools.engines.relation import Relation
from nbtools.errors import Error
lazy from nbtools.run.job import Job


def release(job: Job) -> None:
    """Take the constraints off the tables that refer to this one, until their own builds."""
    if job.engine.dialect != "duckdb":
        return
    session = job.session
    rebuilt = {
        session.relation(node).key
        for node in session.graph.descendants(job.node)
        if node.id in session.selected
        and node.materialized in ("table", "incremental")
        and not session.is_incremental(node)
    }
    for table in _referring_to(job, job.relation):
        if table.key not in rebuilt:
            raise Error(
                f"{job.relation.label} cannot be replaced: a foreign key of {table.label}"
                " depends on it, and this run does not rebuild that table afterwards.",
                hint=f"Rebuild both, as with: run --full-refresh -s {job.node.name}+",
            )
        job.engine.create_table(table, f"select * from {table}")


def _referring_to(job: Job, table: Relation) -> list[Relation]:
    """Each comes before the tables that it refers to. DuckDB keeps them all in one schema."""
    name = ", ".join(job.engine.literal(part.lower()) for part in table.parts)
    rows = job.engine.rows(
        "select distinct table_name from duckdb_constraints() where table_name <> referenced_table"
        f" and (lower(database_name), lower(schema_name), lower(referenced_table)) = ({name})"
        " order by all"
    )
    children = [replace(table, identifier=identifier) for (identifier,) in rows]
    return [one for child in children for one in (*_referring_to(job, child), child)]

"""Recording each build, and by those records sparing tables that nbtools did not build."""

from nbtools.engines.relation import Relation
from nbtools.errors import Error
from nbtools.run import answers
from nbtools.run.ledger import Build
lazy from nbtools.run.history import checksum
lazy from nbtools.run.job import Job
lazy from nbtools.run.session import Session


def guard(job: Job) -> bool:
    """Refuse to replace somebody else's table. Returns whether the result will be ours."""
    session, existing = job.session, job.existing
    if session.is_scratch or not existing or existing.kind != "table" or is_ours(session, existing):
        return True
    session.ledger.forget()  # another Project on this database may have built it
    if is_ours(session, existing):
        return True
    if job.is_incremental or job.node.kind == "snapshot":
        return False
    if job.node.in_cell and not job.options.replace:
        raise Error(
            f"{job.relation.label} is a table that nbtools did not build, so it was not replaced.",
            hint=f"Give the {job.node.kind} another name, or add --replace to overwrite it.",
        )
    return True


def is_ours(session: Session, table: Relation) -> bool:
    build = session.ledger.get(table)
    if build is None or not build.is_ours or not build.columns:
        return False
    return {column.name for column in session.engine.columns(table)}.issuperset(build.columns)


def record(job: Job, is_owned: bool) -> None:
    session, node = job.session, job.node
    if session.is_scratch:
        return
    built = job.engine.find(job.relation)
    columns = job.engine.columns(job.relation) if built and built.kind == "table" else ()
    reads = sorted(node.reads | job.context.reads)
    if node.kind == "seed" and built:
        inputs = str(checksum(job.engine, job.relation, _SEED_ROWS_COMPARED, None))
    else:
        inputs = session.freshness.inputs(node)
    definition = "" if job.options.empty else session.freshness.definition(node, reads)
    names = [column.name for column in columns]
    told = answers.summarize(job.relation, job.compiled_queries, job.context.defaults)
    build = Build(definition, reads, inputs, names, is_owned, told, [*node.script_marks])
    session.ledger.put(job.relation, build)


_SEED_ROWS_COMPARED = 10**12

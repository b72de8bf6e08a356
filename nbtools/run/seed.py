"""The seed materialization: a file or a frame, loaded into a table."""

from collections.abc import Sequence
from pathlib import Path

from nbtools.engines.base import DatabaseError
from nbtools.engines.relation import Column
from nbtools.engines.worker import Stopped
from nbtools.errors import Error
from nbtools.inputs import frames
from nbtools.inputs.rows import FileRows, ReadOptions, first_paragraph, with_types
from nbtools.inputs.stopping import stoppable
from nbtools.results.base import Finding
lazy from nbtools.inputs import dbt_seed, files
lazy from nbtools.run.job import Job


def materialize(job: Job) -> None:
    def check() -> None:
        if job.engine.worker.stopping:
            raise Stopped

    try:
        with stoppable(check):
            if not isinstance(job.node.body, Path):
                _load_frame(job)
            elif job.node.in_cell:
                _load_file(job)
            else:
                _load_as_dbt_does(job)
    except DatabaseError as error:  # its position is in SQL that the user never wrote
        raise Error(first_paragraph(error.message)) from None


def _load_frame(job: Job) -> None:
    engine = job.engine
    frame = engine.expose(
        engine.new_temp_relation("seed").identifier, frames.prepare(job.node.body)
    )
    names = [column.name for column in engine.describe(f"select * from {frame}")]
    _replace(job, with_types(str(frame), names, job.config["column_types"], engine.quote))


def _load_file(job: Job) -> None:
    config = dict(job.config)
    if config.get("delimiter") == "," and config.get("detect_delimiter", True):
        del config["delimiter"]
    rows = files.read(job.node.body, ReadOptions.of(config))
    before = (
        job.engine.columns(job.relation) if job.existing and job.existing.kind == "table" else ()
    )
    _replace(job, _select(job, rows))
    _keep_types_of_empty_columns(job, before)


def _keep_types_of_empty_columns(job: Job, before: Sequence[Column]) -> None:
    """A batch with no value in a column says nothing of its type, on which models depend."""
    engine, declared = job.engine, {name.lower() for name in job.config["column_types"]}
    types = dict(engine.columns(job.relation))
    retyped = [
        column
        for column in before
        if types.get(column.name, column.type) != column.type
        and column.name.lower() not in declared
        and not engine.value(f"select count({engine.quote(column.name)}) from {job.relation}")
    ]
    if retyped:
        engine.changes.alter(job.relation, (), (), retyped)


def _load_as_dbt_does(job: Job) -> None:
    engine, options = job.engine, ReadOptions.of(job.config)
    if job.existing and job.existing.kind == "view":
        raise Error(f"{job.relation.label} is a view, and a seed does not replace one.")
    keeps_table = job.existing and not job.session.is_full_refresh(job.node)
    kept = engine.columns(job.relation) if keeps_table else ()
    declared = dict(options.column_types)
    if (job.session.scope.setting("flags") or {}).get("duckdb_float_as_double"):
        declared |= {name: "double" for name, kind in declared.items() if kind.lower() == "float"}
    rows = dbt_seed.read(job.node.body, options.delimiter or ",", declared, kept)
    if kept:
        engine.execute(f"delete from {job.relation}")
        engine.execute(f"insert into {job.relation} {_select(job, rows)}")
    else:
        _replace(job, _select(job, rows))


def _select(job: Job, rows: FileRows) -> str:
    job.result.findings += [Finding(*remark) for remark in rows.remarks]
    return job.engine.select_file(rows)


def _replace(job: Job, select: str) -> None:
    count = job.engine.create_table(job.relation, select)
    job.result.row_count = None if job.config.get("post-hook") else count

"""Loading an incremental table as Dataform does, under the guards and findings of any other."""

import re
from dataclasses import replace

from nbtools.engines import sqltext
from nbtools.engines.changes import BATCH_SUFFIX
from nbtools.engines.relation import Relation
from nbtools.errors import Error, did_you_mean
from nbtools.run import incremental
from nbtools.run.schema_change import only_in
lazy from nbtools.run.job import Job
lazy from nbtools.run.sqlx import Program

_STORED, _ARRIVING = "DBT_INTERNAL_DEST", "DBT_INTERNAL_SOURCE"  # as the findings' SQL has them
_KEYS_NAMED = 5
# The shared guards and findings speak of dbt's config. Longer phrases come first.
_IN_DATAFORM = {
    "on_schema_change='append_new_columns'": 'onSchemaChange: "EXTEND"',
    "on_schema_change='ignore'": 'onSchemaChange: "IGNORE"',
    ", set on_schema_change='sync_all_columns',": ",",
    "on_schema_change to append_new_columns or sync_all_columns": 'onSchemaChange: "SYNCHRONIZE"',
    "dbt_utils.generate_surrogate_key([...])": "TO_JSON_STRING(STRUCT(...))",
    "incremental_predicates": "updatePartitionFilter",
    "the predicates": "the filter",
    "unique_key": "uniqueKey",
    _STORED: "DATAFORM_DEST",
    _ARRIVING: "DATAFORM_SOURCE",
}


def materialize(job: Job, program: Program) -> None:
    job.result.strategy = job.config["incremental_strategy"]
    try:
        if job.is_incremental:
            _load(job, program)
        else:
            job.create_table()
            _check_key(job, job.relation)
            incremental.check_built(job)
    except Error as error:
        error.message, error.hint = (
            in_dataforms_words(error.message),
            in_dataforms_words(error.hint),
        )
        raise
    job.result.findings[:] = [
        replace(
            finding,
            message=in_dataforms_words(finding.message),
            cure=in_dataforms_words(finding.cure),
        )
        for finding in job.result.findings
    ]


def _load(job: Job, program: Program) -> None:
    engine, table = job.engine, job.relation
    batch = engine.temp_relation(table.identifier + BATCH_SUFFIX).as_a("table")
    job.create_table(batch)
    _change_schema(job, batch, program.action.config.get("onSchemaChange") or "IGNORE")
    _check_key(job, batch)
    names = [engine.quote(column.name) for column in engine.columns(table)]
    listed = ", ".join(names)
    script = f"insert into {table} ({listed}) select {listed} from {batch}"
    filters = [] if job.result.strategy == "append" else _filters(job, program)
    if job.result.strategy == "merge":
        key = [engine.quote(name) for name in job.node.unique_key]
        same = [f"{_STORED}.{name} = {_ARRIVING}.{name}" for name in key]
        condition = " and ".join([*same, *(f"({each})" for each in filters)])
        _refuse_second_match(job, batch, key, condition)
        script = (
            f"merge into {table} as {_STORED} using {batch} as {_ARRIVING} on {condition}"
            f" when matched then update set {', '.join(f'{n} = {_ARRIVING}.{n}' for n in names)}"
            f" when not matched then insert ({listed})"
            f" values ({', '.join(f'{_ARRIVING}.{name}' for name in names)})"
        )
    elif job.result.strategy == "insert_overwrite":
        partition = _translated(job, program, program.action.config["partitionBy"])
        conditions = [f"({partition}) in (select {partition} from {batch})", *filters]
        script = f"delete from {table} as {_STORED} where ({') and ('.join(conditions)}); {script}"
    sql = ";\n".join([*program.sent, job.sql])  # a watermark may be held in a variable
    if job.record and not program.has_post_operations:
        job.record.expect_only(batch)
    incremental.load(job, batch, script, sql=sql, predicates=filters)
    engine.drop(batch)


def _change_schema(job: Job, batch: Relation, mode: str) -> None:
    """Dataform compares columns by name alone."""
    stored, arriving = job.engine.columns(job.relation), job.engine.columns(batch)
    added, removed = only_in(arriving, stored), only_in(stored, arriving)
    key = {name.lower() for name in job.node.unique_key}
    refused = {
        "IGNORE": removed,
        "FAIL": added + removed,
        "EXTEND": removed,
        "SYNCHRONIZE": [column for column in removed if column.name.lower() in key],
    }[mode]
    if refused:
        changes = "; ".join(f"{c.name} is {'new' if c in added else 'gone'}" for c in refused)
        hint = 'Set onSchemaChange: "SYNCHRONIZE", or rebuild the table with --full-refresh.'
        raise Error(
            f'The columns have changed, and onSchemaChange is "{mode}": {changes}.',
            origin=job.node.origin,
            line=job.node.origin.line_of("onSchemaChange"),
            hint="A column of uniqueKey cannot be dropped." if mode == "SYNCHRONIZE" else hint,
        )
    if mode != "IGNORE" and (added or removed):
        job.engine.changes.alter(job.relation, added, removed, [])


def _check_key(job: Job, rows: Relation) -> None:
    names = [column.name.lower() for column in job.engine.columns(rows)]
    for name in job.node.unique_key:
        # Dataform lets a first build through, but in a cell the slip is better caught at once.
        if name.lower() not in names and (job.is_incremental or job.node.in_cell):
            raise Error(
                f"uniqueKey names {name}, which is not a column of the query.",
                origin=job.node.origin,
                line=job.node.origin.line_of("uniqueKey"),
                hint=did_you_mean(name, names),
            )


def _filters(job: Job, program: Program) -> list[str]:
    """Dataform puts the table's alias before the filter, so that it starts with a column."""
    config = program.action.config
    written = [each for each in config.get("incrementalPredicates", []) if each.strip()]
    if partitions := config.get("updatePartitionFilter"):
        written.append(f"DATAFORM_DEST.{partitions}")
    written = [re.sub(r"\bDATAFORM_DEST\.", f"{_STORED}.", each) for each in written]
    written = [re.sub(r"\bDATAFORM_SOURCE\.", f"{_ARRIVING}.", each) for each in written]
    return [_translated(job, program, each) for each in written]


def _translated(job: Job, program: Program, expression: str) -> str:
    """An expression of the config, with the types of the table's columns known."""
    table = program.action.target.sql
    sides = [_STORED, _ARRIVING] if _ARRIVING in expression else [_STORED]
    sources = ", ".join(f"{table} as {side}" for side in sides)
    line = job.node.origin.line_of("bigquery")
    select = program.compiled(
        program.action.sql(f"select 1 from {sources} where {expression}", line)
    )
    where = next(token for token in sqltext.tokens(select.sql) if token.text.lower() == "where")
    return select.sql[where.end :].strip()


def _refuse_second_match(job: Job, batch: Relation, key: list[str], condition: str) -> None:
    """BigQuery refuses this even when the two rows are the same."""
    listed = ", ".join(key)
    repeated = f"select {listed} from {batch} group by {listed} having count(*) > 1"
    if not job.engine.rows(f"{repeated} limit 1"):
        return
    columns, rows = job.engine.sample(
        f"select {listed} from {batch} as {_ARRIVING}"
        f" where exists (select 1 from {job.relation} as {_STORED} where {condition})"
        f" group by {listed} having count(*) > 1 order by {listed} limit {_KEYS_NAMED}",
        _KEYS_NAMED,
    )
    if rows:
        keys = "\n".join(
            "    " + ", ".join(f"{c.name} = {value}" for c, value in zip(columns, row, strict=True))
            for row in rows
        )
        raise Error(
            "The query gives several rows for a uniqueKey that is already stored. BigQuery refuses"
            f" such a merge, so nothing was changed:\n{keys}",
            hint="Keep one row for each key, as with: QUALIFY ROW_NUMBER() OVER"
            " (PARTITION BY key ORDER BY updated_at DESC) = 1",
        )


def in_dataforms_words(text: str) -> str:
    for dbt, dataform in _IN_DATAFORM.items():
        text = text.replace(dbt, dataform)
    return text

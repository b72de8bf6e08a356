"""The incremental materialization: select a batch, and have a strategy's SQL load it."""

import re
from collections.abc import Mapping, Sequence

from nbtools import dialects
from nbtools.engines.base import DatabaseError
from nbtools.engines.changes import BATCH_SUFFIX
from nbtools.engines.relation import Column, Relation
from nbtools.errors import Error, did_you_mean
from nbtools.results.base import Finding
from nbtools.run import guards, load_findings, schema_change
from nbtools.run.load_findings import KeyCheck
from nbtools.run.unique_key import UniqueKey
lazy from nbtools.run.job import Job

STRATEGIES = ("append", "delete+insert", "merge", "microbatch")
_KEYED = ("delete+insert", "merge")
_BY_SOURCE = re.compile("'by': 'source'", re.IGNORECASE)
_CULPRIT = re.compile(r'update column (\w+)|column named "(.*?)"|"(.*?)"')
_CASTS = re.compile(r"::|\b(?:cast|try_cast|round)\s*\(", re.IGNORECASE)


def materialize(job: Job) -> None:
    macro = _strategy_macro(job)
    job.result.strategy = job.config.get("incremental_strategy") or "delete+insert"
    if not job.config.get("incremental_strategy") and not job.config.get("unique_key"):
        job.result.strategy = "append"
    if job.is_incremental:
        batch = job.engine.temp_relation(job.relation.identifier + BATCH_SUFFIX).as_a("table")
        job.create_table(batch)
        script = _strategy_sql(job, macro, batch)
        if job.record and _is_plain_load(job):
            job.record.expect_only(batch)
        load(job, batch, script, sql=job.sql, predicates=_predicates(job))
        job.engine.drop(batch)
    else:
        job.create_table()
        check_built(job)


def _is_plain_load(job: Job) -> bool:
    is_extended = job.config.get("merge_clauses") or job.config.get("post-hook")
    return job.result.strategy in ("append", *_KEYED) and not is_extended


def check_built(job: Job) -> None:
    """Look for the findings of a full build."""
    if slip := _missing_key(job, job.relation):
        job.result.findings.append(Finding("slip", slip.message, slip.hint))
    if keys := _key_check(job, job.relation):
        job.result.findings += [*keys.null_key(), *keys.duplicate_key(job.relation)]


def _strategy_macro(job: Job) -> str:
    """Looked up on a full build too, so that a wrong name does not wait for the second run."""
    strategy = str(job.config.get("incremental_strategy") or "default")
    macro = _macro_name(strategy)
    if not job.has_macro(macro):
        raise Error(
            f"There is no incremental strategy '{strategy}' on {job.engine.dialect}.",
            origin=job.node.origin,
            line=job.node.origin.line_of("incremental_strategy"),
            hint=did_you_mean(strategy, STRATEGIES)
            or f"Choose one of {', '.join(STRATEGIES)}, or define the macro {macro}(arg_dict).",
        )
    return macro


def _macro_name(strategy: str) -> str:
    return f"get_incremental_{strategy.replace('+', '_')}_sql"


def _predicates(job: Job) -> str | Sequence[str] | None:
    found: str | Sequence[str] | None
    found = job.config.get("predicates") or job.config.get("incremental_predicates")
    dialect = job.config.get("dialect")
    if not (found and dialect) or isinstance(found, Mapping):
        return found
    conditions = [found] if isinstance(found, str) else found
    return [dialects.translate_condition(str(c), dialect, job.engine.dialect) for c in conditions]


def _strategy_sql(job: Job, macro: str, batch: Relation) -> str:
    table = job.relation.as_a("table")
    columns = schema_change.reconcile(job.engine, table, batch, job.config.get("on_schema_change"))
    arguments = {
        "target_relation": job.as_dbt(table),
        "temp_relation": job.as_dbt(batch),
        "unique_key": job.config.get("unique_key"),
        "dest_columns": job.as_dbt(columns),
        "incremental_predicates": _predicates(job),
    }
    return str(job.call(macro, arguments))


def load(
    job: Job,
    batch: Relation,
    script: str,
    *,
    sql: str,
    predicates: str | Sequence[str] | None = None,
) -> None:
    """Run the script that loads a batch, which `sql` selected, with its guards and findings."""
    engine, table, strategy = job.engine, job.relation, job.result.strategy
    stored, arriving = engine.columns(table), engine.columns(batch)
    if strategy in STRATEGIES or not _CASTS.search(script):  # it may round on purpose
        hint = "Cast the column in the model, set on_schema_change='sync_all_columns', or"
        guards.refuse_lossy_casts(engine, batch, stored, f"{hint} rebuild with --full-refresh.")
    findings = [
        *load_findings.dropped_column(engine, batch, schema_change.only_in(arriving, stored)),
        *load_findings.null_watermark(engine, sql, table, batch),
    ]
    keys = _key_check(job, batch)
    if keys:
        findings += keys.null_key()
    if keys and predicates and strategy in _KEYED:
        conditions = [predicates] if isinstance(predicates, str) else predicates
        findings += keys.outside_predicates(script, conditions)

    is_safe = strategy == "merge" and keys is not None and keys.is_unique
    try:
        guards.run_strategy(engine, script, str(keys.key) if keys else "", keys_are_unique=is_safe)
    except DatabaseError as error:
        raise _explained(job, error, schema_change.only_in(stored, arriving)) from None
    if keys and engine.find(batch):
        findings += keys.duplicate_key(table)
    job.result.findings += findings


def _key_check(job: Job, rows: Relation) -> KeyCheck | None:
    """None if there is no key, or none that can be evaluated without risk of failing the run."""
    keys = KeyCheck(job.engine, job.config, job.result.strategy, rows)
    is_used = job.is_incremental and job.result.strategy in _KEYED
    if is_used and (slip := _missing_key(job, rows)):
        raise slip
    if _BY_SOURCE.search(str(job.config.get("merge_clauses"))):
        return None  # stored rows that match nothing are dealt with
    is_stored = UniqueKey.of(job.config, job.engine.columns(job.relation)).is_plain
    is_expression = is_used and job.result.strategy == "delete+insert" and keys.key.parts
    return keys if (keys.key.is_plain and is_stored) or is_expression else None


def _missing_key(job: Job, rows: Relation) -> Error | None:
    columns = job.engine.columns(rows)
    names, missing = [name for name, _ in columns], UniqueKey.of(job.config, columns).missing
    if not missing or job.result.strategy not in _KEYED:
        return None
    return Error(
        f"unique_key names {missing[0]}, which is not a column of the model,"
        " so no later batch can be loaded.",
        origin=job.node.origin,
        line=job.node.origin.line_of("unique_key"),
        hint=did_you_mean(missing[0], names) or f"The columns are {', '.join(names)}.",
    )


def _explained(job: Job, error: DatabaseError, absent: list[Column]) -> Error:
    """A strategy's failure, at the line of the config or macro that names the culprit."""
    culprits = ["".join(groups) for groups in _CULPRIT.findall(error.message)]
    if gone := next((name for name, _ in absent if name in culprits), None):
        return Error(
            f"The table has the column {gone}, which the model no longer selects.",
            hint="Set on_schema_change to append_new_columns or sync_all_columns, or rebuild with"
            " --full-refresh.",
        )
    name = _macro_name(job.result.strategy)
    macro = job.context.macro(name) if job.result.strategy not in STRATEGIES else None
    if macro:
        error.hint = f"{error.hint}\nThis is in the SQL that {name} returned.".strip()
    for origin in (*([macro.origin] if macro else []), job.node.origin):
        if culprits and (line := origin.line_of(culprits[0])):
            return error.at(origin, line)
    return error

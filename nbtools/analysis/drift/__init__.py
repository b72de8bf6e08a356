"""Whether a table equals its full refresh, and if not, why."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from nbtools.analysis import scratch
from nbtools.analysis.drift.filters import IncrementalForm, incremental_form, moving_filter
from nbtools.analysis.drift.reasons import ROW, Evidence
from nbtools.analysis.drift.volatile import volatile_columns
from nbtools.analysis.subjects import not_built
from nbtools.engines.base import DatabaseError, Engine
from nbtools.engines.relation import Column, Relation
from nbtools.errors import Error, scrub
from nbtools.graph.nodes import Node
from nbtools.results.diff import KINDS, Diff
from nbtools.results.drift import Drift, Reason
from nbtools.run import history
from nbtools.run.pairing import Pairing
from nbtools.run.session import Session
from nbtools.run.unique_key import UniqueKey
lazy from nbtools.dialects.mends.queries import VARIABLE_PREFIX
lazy from nbtools.run.sqlx_incremental import in_dataforms_words


def drift(session: Session, name: str) -> Drift:
    node = stored_model(session, name)
    if not session.engine.find(session.relation(node)):
        raise not_built(node.name)
    return measure(session, node, volatile_columns(session, node))


def stored_model(session: Session, name: str) -> Node:
    node = session.node(name)
    if node.kind != "model" or node.is_ephemeral:
        what = "an ephemeral model" if node.kind == "model" else f"a {node.kind}"
        raise Error(f"{node.name} is {what}, which has no full refresh to compare with.")
    return node


def measure(session: Session, node: Node, volatile: Mapping[str, str]) -> Drift:
    engine, table = session.engine, session.relation(node)
    key = usable_key(engine, node, table, volatile)
    changes = engine.new_temp_relation("drift").as_a("table")

    def create(select: str) -> str:
        engine.create_table(
            changes, f"select *, row_number() over (order by 1 = 1) as {ROW} from ({select}) as c"
        )
        return str(changes)

    until = session.options.event_time_end
    fresh = session.scratch(
        {node.id: scratch.place(session, node)}, full_refresh=True, event_time_end=until
    )
    with engine.looking():
        scratch.build(fresh, node)
        refreshed = fresh.relation(node)
        old, new = engine.columns(table), engine.columns(refreshed)
        if not UniqueKey.of(node.config, new).is_plain and UniqueKey.of(node.config, old).is_plain:
            key = ()
        paired_by = key or _shared(old, new, volatile)
        pairing = Pairing(engine, old, new, paired_by, absent_is_null=True, ignore=volatile)
        _, counts, unchanged = pairing.store(str(table), str(refreshed), create)
        engine.keep(changes)

    title = f"Drift of {node.name}"
    shown_key = pairing.key if key else ()
    result = Drift(engine, str(changes), pairing.columns, shown_key, counts, unchanged, title)
    result = replace(result, model=node.name, volatile=volatile)
    if result.total:
        result = _explained(session, node, result, key)
        engine.drop(changes)
    else:
        engine.drop_with(result, changes)
    return result


def usable_key(
    engine: Engine, node: Node, table: Relation, volatile: Mapping[str, str]
) -> tuple[str, ...]:
    """The model's unique_key, as columns' names and expressions, if it identifies rows at all."""
    key = UniqueKey.of(node.config, engine.columns(table))
    if key.missing or set(key.names) & volatile.keys():
        return ()
    if key.parts and not key.is_plain:
        try:
            engine.describe(f"select {', '.join(key.parts)} from {table}")
        except DatabaseError:
            return ()
    return key.names


def _shared(old: Sequence[Column], new: Sequence[Column], volatile: Mapping[str, str]) -> list[str]:
    """Without a key, a row that only gains or loses a column is still the same row."""
    stored, refreshed = ({column.name.lower() for column in side} for side in (old, new))
    shared = [c.name for c in new if c.name.lower() in stored and c.name not in volatile]
    return shared if stored != refreshed else []


def _explained(session: Session, node: Node, drift: Drift, key: tuple[str, ...]) -> Drift:
    engine = session.engine
    is_sql = node.language != "python"
    full = session.compile(node, session.context(node, incremental=False)).sql if is_sql else ""
    next_batch, form = _next_run(session, node, full)
    is_recorded = not session.is_scratch
    evidence = Evidence(
        engine,
        node.config,
        session.relation(node),
        drift,
        key=tuple(engine.quote(part) if part in drift.key else part for part in key),
        volatile=tuple(drift.volatile),
        next_batch=next_batch,
        form=form,
        moving_filter=moving_filter(engine, full),
        until=session.options.event_time_end,
        is_edited=is_recorded and _is_edited(session, node),
        is_tampered=is_recorded and history.changed_from_outside(session, node),
    )
    try:
        causes = list(evidence.causes())
        cases = " ".join(f"when {c.condition} then {n}" for n, c in enumerate(causes))
        select = f"select *, case {cases} end as cause from {drift.relation} as c"
        explained = engine.temp_table(select, "drift")
    finally:
        if next_batch:
            engine.drop(next_batch)
    found = engine.rows(f"select cause, kind, count(*) from {explained} group by cause, kind")
    tally = {(number, kind): count for number, kind, count in found}
    holder = _Holder()
    engine.drop_with(holder, explained)

    def reasons() -> Iterator[Reason]:
        for number, cause in enumerate(causes):
            counts = {kind: tally.get((number, kind), 0) for kind in KINDS}
            if any(counts.values()):
                rows = f"(select * from {explained} where cause = {number})"
                diff = Diff(
                    engine, rows, drift.columns, drift.key, counts, title=cause.code, holder=holder
                )
                message, cure = (_in_words_of(node, text) for text in (cause.message, cause.cure))
                yield Reason(cause.code, scrub(message), cure, diff)

    return replace(drift, relation=str(explained), reasons=tuple(reasons()), holder=holder)


class _Holder:
    """Held by all the diffs that read one temporary table, which goes when the last does."""


def _in_words_of(node: Node, text: str) -> str:
    if node.language != "sqlx":
        return text
    text = re.sub(rf"getvariable\('{VARIABLE_PREFIX}(\w+)'\)", r"\1", text)
    return in_dataforms_words(text.replace("{{ this }}", "${self()}"))


def _is_edited(session: Session, node: Node) -> bool:
    is_edited = session.freshness.state(node) == "edited"
    return is_edited or history.edited_since_full_build(session, node)


def _next_run(session: Session, node: Node, full: str) -> tuple[Relation | None, IncrementalForm]:
    """What an incremental run would select now, and how its SQL differs; if that can be had."""
    engine = session.engine
    if (
        node.materialized != "incremental"
        or node.config.get("incremental_strategy") == "microbatch"
    ):
        return None, IncrementalForm()
    job, batch = session.scratch({}).job(node), engine.new_temp_relation("batch").as_a("table")
    try:
        with engine.looking():
            job.start(incremental=True)
            job.run_hooks("pre-hook", in_transaction=False)
            job.run_hooks("pre-hook", in_transaction=True)
            job.create_table(batch)
            engine.keep(batch)
    except Error:  # the next run would fail too; the other reasons can still be given
        return None, IncrementalForm()
    return batch, incremental_form(engine, full, job.sql, str(job.relation))

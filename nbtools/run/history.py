"""A model's past runs: listing them, reading their diffs, and taking them back."""

from collections.abc import Mapping
from functools import partial

from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation
from nbtools.errors import Error
from nbtools.graph.dag import Undefined
from nbtools.graph.nodes import Ref
from nbtools.results.base import Notice
from nbtools.results.history import History, PastRun, RunDiff
from nbtools.run import small_tables
from nbtools.run.freshness import is_built
from nbtools.run.kept_rows import KeptRows
from nbtools.run.ledger import Build
from nbtools.run.logic import logic_of
from nbtools.run.runlog import VIEW, Detail, Entry, RunLog
from nbtools.run.text_diff import TextDiff
lazy from nbtools.graph.nodes import Node
lazy from nbtools.results.diff import Diff
lazy from nbtools.run.session import Session

_NOT_BUILT = Build("", [], "", [], is_ours=False)  # a table with a history stays in the ledger
_RECORDED = "Runs of tables, incremental models and snapshots are recorded; those of views are not."


def history(session: Session, name: str, clear: bool = False) -> History:
    log = _log(session, name)
    if clear:
        with session.engine.transaction():
            log.forget(log.entries)
        session.engine.changes.forget_versions(log.relation)
    return _history(log, name)


def last_diff(session: Session, name: str) -> Diff:
    """That of the run which left the table as it is."""
    log = _log(session, name)
    if log.latest is None:
        raise Error(f"{name} has no recorded run.", hint=_RECORDED)
    return _history(log, name).diff(log.latest.number)


def undo(session: Session, name: str) -> Notice:
    engine, log = session.engine, _log(session, name)
    entry = log.latest
    if entry is None:
        raise Error(f"{name} has no recorded run left to undo.", hint=_RECORDED)
    details = log.details()
    detail, earlier = details[entry.number], [e for e in log.entries if not e.undone][-2:-1]
    # A view cannot be put back, but it must not stand between a table and its lost rows.
    hides_table = any(details[one.number].mode == VIEW for one in earlier)
    if detail.counts is None or (detail.replaced == "view" and not hides_table):
        reason = "it replaced a view" if detail.counts else "the table was too large to keep a diff"
        raise Error(f"Run {entry.number} of {name} cannot be undone: {reason}.")
    with engine.transaction():
        if not (_is_as_left(log, entry, detail) and _take_back(log, detail)):
            raise Error(
                f"Run {entry.number} of {name} cannot be undone: the table has since been"
                " changed from outside, and undoing it could lose those changes.",
                hint="Nothing was changed. To start again from the sources, use --full-refresh.",
            )
        log.mark_undone(entry, detail)
        session.ledger.put(log.relation, detail.earlier_build or _NOT_BUILT)
    outcome = _outcome(detail, detail.counts)
    return Notice(f"Undid run {entry.number} of {name}: {outcome}.{_left_behind(session, name)}")


def _outcome(detail: Detail, counts: Mapping[str, int]) -> str:
    if detail.replaced != "table":
        again = ". Undo again for the table that a view had replaced" * bool(detail.replaced)
        return f"it had created the table, which is now dropped{again}"
    if detail.mode == VIEW:
        return "the table that the view had replaced is back"
    rows = (
        f"removed {counts['inserted']:,} inserted, restored {counts['updated']:,} updated"
        f" and {counts['deleted']:,} deleted rows"
    )
    return rows + ", and its columns are as before" * (detail.old_columns != detail.new_columns)


def _left_behind(session: Session, name: str) -> str:
    """The tables below a model keep whatever they took from the run that was undone."""
    node = session.graph.find(Ref(name))
    below = session.graph.descendants(node) if node else []
    tables = [one for one in below if is_built(one) and one.materialized != "view"]
    names = [one.name for one in tables if session.ledger.get(session.relation(one))]
    listed = ", ".join(names[:8]) + " and more" * (len(names) > 8)
    return f"\nThe tables built from it were not changed: {listed}." if names else ""


def edited_since_full_build(session: Session, node: Node) -> bool:
    """Whether the table holds rows that other SQL than the node's has built."""
    latest = RunLog.of(session, session.relation(node)).latest
    logic = logic_of(node, session.scope.macros)
    return latest is not None and (latest.mixed or latest.logic != logic)


def changed_from_outside(session: Session, node: Node) -> bool:
    """Whether the table is no longer as its last recorded run left it."""
    log = RunLog.of(session, session.relation(node))
    entry = log.latest
    return entry is not None and not _is_as_left(log, entry, log.details()[entry.number])


def checksum(
    engine: Engine, table: Relation, most_rows: int, expected_rows: int | None = None
) -> tuple[int, str]:
    """A table's row count and, if it is no larger than that, a digest of its rows."""
    if expected_rows is None or expected_rows > most_rows:
        row_count = engine.count(table)
        if row_count > most_rows:
            return row_count, ""
    hashed = engine.hashed(engine.changes.terms(engine.columns(table), "r"))
    [(row_count, digest)] = engine.rows(
        f"select count(*), sum(cast({hashed} as decimal(20, 0))) from {table} as r"
    )
    return row_count, str(digest)


def diff_of(log: RunLog, name: str, entry: Entry, detail: Detail) -> RunDiff | None:
    if detail.counts is None:
        return None
    engine, relation = log.engine, log.relation
    title = f"Run {entry.number} of {name}"
    reader = KeptRows(log, entry, detail, title)
    make = RunDiff if detail.texts is None else partial(TextDiff, texts=detail.texts)
    return make(
        reader=reader,
        relation=reader.relation,
        columns=detail.diff_columns,
        key=detail.key,
        counts=detail.counts,
        unchanged=detail.unchanged,
        title=title,
        statements=detail.statements,
        model=name,
        run=entry.number,
        history=lambda: engine.work(lambda: _history(RunLog(engine, relation), name)),
    )


def _log(session: Session, name: str) -> RunLog:
    engine = session.engine
    try:
        return RunLog.of(session, session.relation(session.node(name)))
    except Undefined:
        # After a restart, the table and its history are there before the model's cell.
        schema, _, table = name.rpartition(".")
        log = RunLog.of(session, engine.relation(table, schema))
        if not log.entries:
            raise
        return log


def _history(log: RunLog, name: str) -> History:
    details = log.details()
    runs = [(entry, details[entry.number]) for entry in log.entries]
    return History(
        name,
        tuple(
            PastRun(e.number, d.mode, d.strategy, e.row_count, e.undone, diff_of(log, name, e, d))
            for e, d in runs
        ),
    )


def _is_as_left(log: RunLog, entry: Entry, detail: Detail) -> bool:
    engine, found = log.engine, log.engine.find(log.relation)
    if detail.mode == VIEW:
        return found is None or found.kind == "view"
    if found is None or found.kind != "table" or engine.columns(found) != detail.new_columns:
        return False
    if detail.texts is not None:
        rows = small_tables.read(engine, found, entry.row_count)
        return rows is not None and small_tables.checksum(rows) == detail.checksum
    most_rows = entry.row_count if detail.checksum else -1
    return checksum(engine, found, most_rows) == (entry.row_count, detail.checksum)


def _take_back(log: RunLog, detail: Detail) -> bool:
    """False if the rows that the run wrote are not all there."""
    engine, table = log.engine, log.relation
    if detail.replaced != "table":
        engine.drop(table)
    elif detail.copy:
        engine.create_table(table, f"select * from {log.state_table(detail.copy)}")
    else:
        places = {column.name: index for index, column in enumerate(detail.diff_columns)}

        def side(prefix: str, absent: str) -> str:
            fields = (f"{prefix}_{places[c.name]} as {engine.quote(c.name)}" for c in columns)
            changes = log.changes(detail)
            return f"select {', '.join(fields)} from {changes} as c where c.kind <> '{absent}'"

        columns, counts = detail.old_columns, detail.counts or {}
        removed = engine.changes.exchange(
            table, columns, remove=side("new", "deleted"), insert=side("old", "inserted")
        )
        return removed == counts["inserted"] + counts["updated"]
    return True

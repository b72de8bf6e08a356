"""Whether a model gives the same rows on another engine."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from nbtools import engines
from nbtools.analysis import diff, scratch
from nbtools.analysis.drift import stored_model, usable_key
from nbtools.analysis.drift.volatile import volatile_columns
from nbtools.analysis.subjects import expose, not_built
from nbtools.errors import Error
from nbtools.graph.nodes import Node
from nbtools.results.diff import Diff
from nbtools.run.ledger import Ledger
from nbtools.run.session import Session


def compare(session: Session, name: str, on: Any, rows: int) -> Diff:
    """The changes from the model's rows here to its rows there. Neither database is changed."""
    if rows < 1:
        raise Error(f"The sample must have at least one row, not {rows}.")
    node = stored_model(session, name)
    samples = {parent.id: _sample(session, parent, rows) for parent in _inputs(session, node)}
    volatile = volatile_columns(session, node)
    here = _built(session, node, samples)
    other = engines.connect(on)
    other.worker = session.engine.worker  # so that Stop ends its work too, between two steps
    try:
        target = {"type": other.dialect, "database": other.database, "schema": other.default_schema}
        scope = replace(session.scope, target={**session.scope.target, **target})
        there = _built(
            replace(session, engine=other, scope=scope, ledger=Ledger(other)), node, samples
        )
    finally:
        other.close()

    judge = engines.connect(":memory:")
    judge.use_utc()
    old, new = (
        judge.temp_table(f"select * from {judge.expose('side', _without(side, volatile))}")
        for side in (here, there)
    )
    title = f"{node.name} on {session.engine.dialect} → on {other.dialect}"
    title += f", from at most {rows:,} rows of each input"
    if volatile:
        title += f", leaving out {', '.join(volatile)} (clock or chance)"
    return diff.compare(judge, old, new, usable_key(judge, node, old, volatile), title=title)


def _inputs(session: Session, node: Node) -> Iterator[Node]:
    for parent in session.graph.parents(node):
        yield from _inputs(session, parent) if parent.is_ephemeral else [parent]


def _sample(session: Session, parent: Node, rows: int) -> Any:
    engine = session.engine
    if parent.kind != "source" and not engine.find(session.relation(parent)):
        raise not_built(parent.name)
    relation = session.context(parent).relation_of(parent)
    return engine.arrow(f"select * from {relation} limit {rows:d}")


def _built(session: Session, node: Node, samples: Mapping[str, Any]) -> Any:
    """The model's rows in a full build from the samples, as an Arrow table."""
    engine, places = session.engine, {node.id: session.engine.new_temp_relation()}
    try:
        with engine.looking():
            for id, sample in samples.items():
                places[id] = engine.temp_table(f"select * from {expose(engine, sample)}")
            scratch.build(session.scratch(places, full_refresh=True), node)
            return engine.arrow(f"select * from {places[node.id]}")
    except Error as error:
        error.message = f"On {engine.dialect}: {error.message}"
        raise


def _without(table: Any, names: Mapping[str, str]) -> Any:
    kept = [name for name in table.column_names if name not in names]
    return table.select(kept) if kept else table

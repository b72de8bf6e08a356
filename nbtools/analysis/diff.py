"""Comparing any two relations."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from nbtools.analysis import lockstep
from nbtools.analysis.subjects import KeyParts, expose, key_parts, locate, not_built
from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation
from nbtools.errors import Error
from nbtools.graph.nodes import Node
from nbtools.inputs import frames
from nbtools.results.diff import Diff
from nbtools.run import short_cuts
from nbtools.run.pairing import Pairing
from nbtools.run.schema_change import only_in
from nbtools.run.session import Session


def diff(session: Session, old: Any, new: Any, key: KeyParts = None) -> Diff:
    """Each side is a frame, or the name of a node, table, view or frame."""
    engine = session.engine
    copies: list[Relation] = []

    def settled(side: Any) -> Relation:
        """A table, since a side is read more than once and a view may not repeat itself."""
        found = _rows_of(session, side)
        if isinstance(found, Relation) and found.kind == "table":
            return found
        select = found if isinstance(found, str) else f"select * from {found}"
        copies.append(engine.temp_table(select))
        return copies[-1]

    names = [side if isinstance(side, str) else "a frame" for side in (old, new)]
    try:
        before, after = settled(old), settled(new)
        columns = engine.columns(before), engine.columns(after)
        if len(only_in(*columns)) == len(columns[0]):
            listed = (", ".join(column.name for column in side[:8]) for side in columns)
            raise Error(
                f"{names[0]} and {names[1]} have no column in common, so no row can be compared.",
                hint="The first has {}; the second has {}.".format(*listed),
            )
        parts = key_parts(key, [*columns[0], *columns[1]])
        return compare(engine, before, after, parts, title=" → ".join(names))
    finally:
        for copy in copies:
            engine.drop(copy)


def _rows_of(session: Session, side: Any) -> Relation | str:
    """A relation, or a select."""
    engine = session.engine
    if frames.is_frame(side):
        return expose(engine, side)
    if not isinstance(side, str):
        raise Error(f"diff compares names or frames, not {type(side).__name__}.")
    node = next((n for n in session.graph if n.name == side and _has_rows(n)), None)
    if node is None:
        return locate(session, side)
    if node.is_ephemeral:
        return session.compile(node).sql
    if found := engine.find(session.relation(node)):
        return found
    if node.kind == "source":  # perhaps a file
        return f"select * from {session.context(node).relation_of(node)}"
    raise not_built(side)


def _has_rows(node: Node) -> bool:
    return node.is_referable or node.kind == "source"


def compare(
    engine: Engine,
    old: Relation,
    new: Relation,
    key: Iterable[str] = (),
    *,
    title: str = "",
    absent_is_null: bool = False,
) -> Diff:
    """The changes from `old` to `new`, kept in a temporary table for as long as the diff lives."""
    pairing = Pairing(engine, engine.columns(old), engine.columns(new), key, absent_is_null)
    changes = engine.new_temp_relation("diff").as_a("table")

    def create(select: str) -> str:
        engine.create_table(changes, select)
        return str(changes)

    stored = lockstep.store(engine, pairing, old, new, create)
    stored = stored or short_cuts.store(engine, pairing, str(old), str(new), create)
    relation, counts, unchanged = stored
    diff = Diff(engine, relation, pairing.columns, pairing.key, counts, unchanged, title)
    diff = replace(diff, key_expressions=pairing.key_expressions)
    engine.drop_with(diff, changes)
    return diff

"""Comparing any two relations."""

from __future__ import annotations

from collections.abc import Iterable

from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation
from nbtools.results.diff import Diff
from nbtools.run.pairing import Pairing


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

    relation, counts, unchanged = pairing.store(str(old), str(new), create)
    diff = Diff(engine, relation, pairing.columns, pairing.key, counts, unchanged, title)
    engine.drop_with(diff, changes)
    return diff

"""Building nodes for real, hooks and all, in a way that leaves only temporary tables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from nbtools.engines.relation import Relation
from nbtools.graph.nodes import Node
from nbtools.results.run import NodeResult
from nbtools.run.session import Session


def places(session: Session, nodes: Iterable[Node]) -> dict[str, Relation]:
    return {node.id: session.engine.new_temp_relation() for node in nodes}


def build(scratch: Session, node: Node) -> NodeResult:
    """Call it inside `engine.looking()`. A view or a file is built as a table."""
    if node.materialized in ("view", "external", "materialized_view") and node.language != "sqlx":
        node = replace(node, config={**node.config, "materialized": "table"})
    result = scratch.job(node).build()
    if result.error:  # some of a microbatch model's periods
        raise result.error
    return result


def keep(scratch: Session, node: Node) -> None:
    """Let what was built for the node outlive the `looking` block."""
    engine, place = scratch.engine, scratch.relation(node)
    built = engine.find(place)
    if built and built.kind == "view":
        rows = engine.temp_table(f"select * from {place}")
        engine.drop(built)
        engine.create_table(place, f"select * from {rows}")
    engine.keep(place)

"""Building nodes for real, hooks and all, in a way that leaves only temporary tables."""

from dataclasses import replace

from nbtools.engines.relation import Relation
from nbtools.graph.nodes import Node
from nbtools.results.run import NodeResult
from nbtools.run.session import Session


def place(session: Session, node: Node, *reserved: Relation) -> Relation:
    """A temporary stand-in for the node's table, of the same name where that means the same."""
    engine, real = session.engine, session.relation(node)
    namesake = engine.temp_relation(real.identifier)
    taken = {relation.key for relation in (*session.places.values(), *reserved)}
    is_free = namesake.key not in taken and not engine.find(namesake)
    if is_free and real.key == engine.relation(real.identifier).key:
        return namesake  # so hooks and predicates that spell out its name find it
    return engine.new_temp_relation()


def build(scratch: Session, node: Node) -> NodeResult:
    """Call it inside `engine.looking()`. A view or a file is built as a table."""
    if node.materialized in ("view", "external", "materialized_view") and node.language != "sqlx":
        node = replace(node, config={**node.config, "materialized": "table"})
    result = scratch.job(node).build()
    if result.error:  # some of a microbatch model's periods
        raise result.error
    return result


def keep(scratch: Session, node: Node) -> None:
    """Let the node's rows outlive the `looking` block, as a table with no constraints."""
    engine, built = scratch.engine, scratch.relation(node)
    rows = engine.temp_table(f"select * from {built}")
    engine.drop(built)
    engine.create_table(built, f"select * from {rows}")
    engine.keep(built)

"""The columns of a model that depend on the clock or on chance."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from sqlglot import exp

from nbtools.analysis.lineage.catalog import Catalog
from nbtools.analysis.lineage.reading import Reading
from nbtools.analysis.lineage.values import ColumnId, reachable
from nbtools.graph.nodes import Node
from nbtools.jinja.scope import Invocation
from nbtools.run.session import Session

_CLOCKS = frozenset({
    "now", "today", "currentdate", "currenttime", "currenttimestamp", "currentdatetime",
    "localtime", "localtimestamp", "getcurrenttime", "getcurrenttimestamp", "currentlocaltime",
    "currentlocaltimestamp", "transactiontimestamp",
})  # fmt: skip
_CHANCES = frozenset(
    {"rand", "randn", "random", "uuid", "uuidv4", "uuidv7", "genrandomuuid", "nextval"}
)
# Long enough ago that every part of the date and time differs.
_ANOTHER_TIME = timedelta(days=400, hours=1, minutes=1, seconds=1)


def volatile_columns(session: Session, node: Node) -> dict[str, str]:
    """Each with why. Views are followed, since they are computed afresh as well."""
    with Catalog(session) as catalog:
        return _volatile_columns(catalog, node)


def _volatile_columns(catalog: Catalog, node: Node) -> dict[str, str]:
    session, graph = catalog.session, catalog.session.graph
    reading = catalog.reading(node.id)
    if reading is None:
        return {}

    def inputs(column: ColumnId) -> Iterator[ColumnId]:
        own = catalog.reading(column.owner)
        for other in own.inputs(column.name) if own else ():
            parent = graph.nodes.get(other.owner)
            if parent and parent.materialized in ("view", "ephemeral"):
                yield other

    found = _stamped_by_template(catalog, node)
    for value in reading.columns.values():
        for owner, name in reachable([ColumnId(node.id, value.name)], inputs):
            if why := _volatile_call(catalog.reading(owner), name, session.engine.dialect):
                found[value.name] = why
    return found


def _volatile_call(reading: Reading | None, name: str, dialect: str) -> str:
    values = reading.values(name) if reading else []
    for expression in filter(None, (value.expression for value in values)):
        for call in expression.find_all(exp.Func):
            if cause := source_of_change(call):
                return f"it depends on {cause}: {call.sql(dialect).lower()}"
    return ""


def source_of_change(call: exp.Func) -> str:
    word = (call.name if isinstance(call, exp.Anonymous) else call.key).lower().replace("_", "")
    if word in _CLOCKS or (word == "age" and len(call.expressions) == 1):
        return "the clock"
    return "chance" if word in _CHANCES else ""


def _stamped_by_template(catalog: Catalog, node: Node) -> dict[str, str]:
    """The columns whose SQL differs when compiled at another time, as with run_started_at."""
    if node.language == "python":
        return {}
    now = catalog.session
    invocation = now.scope.invocation
    earlier = replace(
        invocation, id=Invocation().id, started_at=invocation.started_at - _ANOTHER_TIME
    )
    then = replace(now, scope=replace(now.scope, invocation=earlier))
    forms = [one.compile(node, one.context(node, incremental=False)).sql for one in (now, then)]
    if forms[0] == forms[1]:
        return {}
    first, second = (catalog.read_sql(node, [sql]) for sql in forms)
    dialect = now.engine.dialect
    return {
        value.name: "its template writes the time or the id of the run into it"
        for name, value in first.columns.items()
        if name in second.columns and first.steps(name, dialect) != second.steps(name, dialect)
    }

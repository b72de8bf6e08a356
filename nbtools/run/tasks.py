"""What the commands that build do: choose nodes, run them, and say what is left out of date."""

from collections.abc import Iterable, Sequence

from nbtools.errors import Error, did_you_mean
from nbtools.graph import named_selectors
from nbtools.graph.nodes import Node
from nbtools.graph.selection import Selector
from nbtools.results.base import Table
from nbtools.results.run import NodeResult, RunResults
from nbtools.run import ownership, runner
from nbtools.run.freshness import is_built
from nbtools.run.runlog import RunLog
from nbtools.run.session import Session

KINDS = {
    "run": {"model"},
    "seed": {"seed"},
    "snapshot": {"snapshot"},
    "test": {"test", "unit_test"},
    "build": {"model", "seed", "snapshot", "test", "unit_test", "exposure", "saved_query"},
    "compile": {"model", "snapshot", "test", "analysis"},
}


def select(
    session: Session,
    wanted: Iterable[str] = (),
    unwanted: Iterable[str] = (),
    indirect: str = "eager",
) -> tuple[list[Node], list[str]]:
    """The nodes that selectors choose, and remarks on whatever they could not."""
    graph = session.graph
    selector = Selector(
        graph, indirect, {"state": lambda node, value: _in_state(session, node, value)}
    )
    chosen = named_selectors.select(selector, session.scope.selectors, wanted, unwanted)
    hints = {w: did_you_mean(w.strip("+@"), (n.name for n in graph)) for w in selector.unmatched}
    remarks = [f"'{word}' selects nothing. {hint}".strip() for word, hint in hints.items()]
    orphans = [node for node in chosen if node.is_test and not _can_run(session, node)]
    remarks += [
        f"{test.name} is left out: {graph.missing(graph.unresolved(test)[0], test).message}"
        for test in orphans
    ]
    return [node for node in chosen if node not in orphans], remarks


def _can_run(session: Session, test: Node) -> bool:
    return all(session.is_frame(ref.name) for ref in session.graph.unresolved(test))


def _in_state(session: Session, node: Node, value: str) -> bool:
    """Against what is built in the database, where dbt compares with an earlier manifest."""
    states = {
        "new": ("unbuilt",),
        "old": ("fresh", "edited", "outdated"),
        "modified": ("unbuilt", "edited", "outdated"),
        "unmodified": ("fresh",),
    }
    if value not in states:
        raise Error(f"state: is followed by one of {', '.join(states)}, not '{value}'.")
    return session.freshness.state(node) in states[value]


def is_run_by(command: str, node: Node) -> bool:
    is_script = node.kind == "operation" and node.language == "sqlx"
    return node.kind in KINDS[command] or (is_script and "model" in KINDS[command])


def run_selected(session: Session, nodes: Sequence[Node], remarks: list[str]) -> RunResults:
    results = runner.run(session, nodes)
    results.messages += [*remarks, *_stale_inputs(session, nodes)]
    if len(results) == 1:
        results.focus = results[0]
        runner.show_rows(session, results.focus)
    return _with_stale(session, results)


def run_cell(session: Session, own: Sequence[Node]) -> RunResults:
    """Build a cell's nodes, after the ancestors that are unbuilt or edited."""
    graph = session.graph
    graph.check({one for node in own for one in (node, *graph.ancestors(node))}, session.is_frame)
    for test in (node for node in own if node.is_test and not _can_run(session, node)):
        raise graph.missing(graph.unresolved(test)[0], test)
    before = [one for node in own for one in session.freshness.needed_before(node)]
    # The cell's flags are for its own model: they must not wipe an ancestor's history.
    results = runner.run(session, list(dict.fromkeys([*before, *own])), flags_only_for=own)
    results.messages += _stale_inputs(session, own)
    if own[0].is_ephemeral and not results.exit_code:
        results.append(_preview_ephemeral(session, own[0]))
    results.focus = next((result for result in results if result.id == own[0].id), None)
    if results.focus:
        runner.show_rows(session, results.focus)
    return _with_stale(session, results)


def _preview_ephemeral(session: Session, node: Node) -> NodeResult:
    job = session.job(node)
    try:
        with session.engine.looking():
            job.result.preview = Table.of(*session.engine.sample(job.sql, runner.PREVIEW_ROWS))
    except Error as error:
        job.result.status, job.result.error = "error", job.placed(error)
    return job.result


def _stale_inputs(session: Session, nodes: Sequence[Node]) -> list[str]:
    """A run on out-of-date tables succeeds, and would pass for one that had nothing new to read."""
    ran = set(nodes)
    parents = dict.fromkeys(parent for node in nodes for parent in session.graph.parents(node))
    names = [
        parent.name
        for parent in parents
        if parent not in ran
        and parent.materialized != "view"
        and session.freshness.state(parent) in ("edited", "outdated")
    ]
    if not names:
        return []
    return [f"Its input is out of date: {', '.join(names[:5])}. Use %nb run -s state:modified+"]


def _with_stale(session: Session, results: RunResults) -> RunResults:
    built = [session.graph.nodes[result.id] for result in results if result.status == "success"]
    results.note_stale(session.freshness.stale_after(built, just_built=True))
    return results


def drop(session: Session, node: Node | None, name: str) -> str | None:
    """Drop what nbtools built for a node, or under a bare name. Returns what was dropped."""
    engine = session.engine
    if node and not is_built(node):
        return None
    relation = session.relation(node) if node else engine.relation(name)
    build = session.ledger.get(relation)
    others = (other for other in session.graph if other is not node and is_built(other))
    if build is None or any(session.relation(other).key == relation.key for other in others):
        return None
    with engine.transaction():
        found = engine.find(relation)
        is_ours = found and (found.kind == "view" or ownership.is_ours(session, relation))
        log = RunLog.of(session, relation)
        log.forget(log.entries)
        if is_ours:
            engine.drop(relation)
        session.ledger.put(relation, None)
    return relation.label if is_ours else None

"""Building many nodes: in what order, what is skipped after a failure, and the run's own hooks."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from nbtools.engines.relation import STATE_SCHEMA
from nbtools.errors import Error
from nbtools.graph.nodes import Node
from nbtools.jinja.manifest import node_dict
from nbtools.results.base import Table
from nbtools.results.run import NodeResult, RunResults, Status
from nbtools.run import external
from nbtools.run.compiled import BrokenEphemeral
from nbtools.run.freshness import is_built
from nbtools.run.materializations import UNRECORDED
from nbtools.run.session import Options, Session
lazy from nbtools.run.runlog import RunLog

PREVIEW_ROWS = 10
_FEWEST_WORTH_LOOKING_AHEAD = 20
_MOST_ROWS_SORTED = 100_000
_START_HOOKS_BLOCK = "skip_nodes_if_on_run_start_fails"
_STATE_IS_GONE = re.compile(rf'{STATE_SCHEMA}"? does not exist')
_NEVER_BUILT = ("exposure", "saved_query")


def run(
    session: Session, nodes: Sequence[Node], *, flags_only_for: Sequence[Node] | None = None
) -> RunResults:
    """Build the nodes. A failure is a result, not an exception."""
    nodes = session.graph.with_gates(nodes)
    session = replace(session, selected=tuple(node.id for node in nodes))
    queue = list(_in_order(session, [node for node in nodes if not node.is_ephemeral]))
    runner = _Runner(session, has_models=any(not node.is_test for node in queue))
    session.progress.total = len(queue)
    settings = session.scope.settings.values()
    with_hooks = queue and any(
        key.startswith("on-run-") for one in settings for key in map(str, one)
    )
    is_ready = not with_hooks or runner.run_hooks("on-run-start")
    is_ready = is_ready or not (session.scope.setting("flags") or {}).get(_START_HOOKS_BLOCK)
    _look_ahead(session, [node for node in queue if is_built(node)])
    for node in queue:
        has_flags = flags_only_for is None or node in flags_only_for
        runner.take(node, skip=not is_ready, has_flags=has_flags)
    if with_hooks:
        runner.run_hooks("on-run-end", queue)
    return runner.results


def _look_ahead(session: Session, nodes: Sequence[Node]) -> None:
    """Ask once for what each of many builds would ask for itself."""
    if len(nodes) < _FEWEST_WORTH_LOOKING_AHEAD:
        return
    session.engine.expect([session.relation(node) for node in nodes])
    tables = (session.relation(node) for node in nodes if node.materialized not in UNRECORDED)
    if built := list(filter(session.ledger.get, tables)):
        RunLog.read_all(session, built)


def show_rows(session: Session, result: NodeResult) -> None:
    """Give a result the row count and the first rows of what it built."""
    node = session.graph.nodes[result.id]
    engine, relation = session.engine, session.relation(node)
    if (
        result.preview
        or result.status != "success"
        or not (is_built(node) and engine.find(relation))
    ):
        return
    try:
        # A load leaves rows in no fixed order, and a run's record must be the same each time.
        is_sorted = result.mode == "incremental" and (result.row_count or 0) <= _MOST_ROWS_SORTED
        source = f"select * from {relation} order by all" if is_sorted else relation
        columns, rows = engine.sample(source, PREVIEW_ROWS)
        if result.row_count is None:
            result.row_count = len(rows) if len(rows) < PREVIEW_ROWS else engine.count(relation)
        result.preview = Table.of(columns, rows, result.row_count)
    except Error as error:  # a view's SQL first runs when it is read
        result.messages.append(f"It was built, but reading it fails: {error}")


def _in_order(session: Session, nodes: list[Node]) -> Iterator[Node]:
    """Unit tests come just before their model, and data tests just after their last parent."""
    graph = session.graph
    built = graph.in_order(node for node in nodes if not node.is_test)
    position = {node.id: float(index) for index, node in enumerate(built)}
    for test in graph.in_order(node for node in nodes if node.is_test):
        parents = list(graph.walk([test.id], up=True, depth=1))
        if any(parent.is_ephemeral for parent in graph.parents(test)):
            parents = list(graph.walk([test.id], up=True))
        elif not parents and test.language == "sql":  # as in dbt, it follows the other roots
            parents = [node.id for node in built if not graph.parents(node)]
        last = max((position.get(id, -1) for id in parents), default=-1)
        position[test.id] = last + (0.25 if test.kind == "test" else -0.25)
    for id in sorted(position, key=lambda id: (position[id], id)):
        yield graph.nodes[id]


class _Runner:
    def __init__(self, session: Session, has_models: bool) -> None:
        self._session, self._graph, self._tests_block = session, session.graph, has_models
        self.results = RunResults()
        self._blocked: set[str] = set()
        self._has_given_up = False

    def take(self, node: Node, *, skip: bool, has_flags: bool) -> None:
        if skip or self._has_given_up or node.id in self._blocked:
            result = _unrun(node, "skipped")
        elif node.kind in _NEVER_BUILT:
            result = _unrun(node, "no-op")
        else:
            result = self._build(node, has_flags=has_flags)
        if result.failed:
            self._has_given_up = self._session.options.fail_fast
            self._blocked |= self._spoilt_by(node)
        self.results.append(result)
        self._session.progress.finished.append(result)
        self._session.ledger.outcomes[node.id] = result

    def run_hooks(self, moment: str, ran: Sequence[Node] = ()) -> bool:
        """The packages' hooks, then the project's. After one fails, the rest are skipped."""
        root = self._session.scope.root
        hooks = [n for n in self._graph if n.kind == "operation" and n.language == "sql"]
        hooks = [hook for hook in hooks if moment in hook.tags]
        names = self._outcome(ran) if hooks and ran else {}
        names["register_upstream_external_models"] = lambda: external.register_upstream(
            self._session
        )
        is_well = True
        for hook in sorted(hooks, key=lambda hook: (hook.package == root, hook.package, hook.body)):
            self.results.append(self._build(hook, names) if is_well else _unrun(hook, "skipped"))
            is_well = self.results[-1].status == "success"
        return is_well

    def _build(
        self,
        node: Node,
        names: dict[str, Any] | None = None,
        *,
        has_flags: bool = True,
        is_retry: bool = False,
    ) -> NodeResult:
        session, started = self._session, time.perf_counter()
        session.progress.current = node.name
        job = (session if has_flags else replace(session, options=Options())).job(node)
        job.context.names.update(names or {})
        try:
            job.build()
        except Error as error:
            session.ledger.forget()
            job.result.status = "skipped" if isinstance(error, BrokenEphemeral) else "error"
            job.result.error = error
            job.result.diff = job.result.row_count = job.result.preview = None
            if _STATE_IS_GONE.search(error.message) and not is_retry:  # dropped by hand
                return self._build(node, names, has_flags=has_flags, is_retry=True)
        job.result.seconds = time.perf_counter() - started
        return job.result

    def _spoilt_by(self, node: Node) -> set[str]:
        graph = self._graph
        if not node.is_test or node.language == "sqlx":  # an assertion stops only its readers
            return set(graph.walk([node.id], up=False))
        if not self._tests_block:
            return set()
        tested = [parent.id for parent in graph.parents(node)]
        if node.kind == "unit_test":
            return {*tested, *graph.walk(tested, up=False)}
        below = [set(graph.walk([id], up=False)) for id in tested] or [set()]
        models = {id for id in set.intersection(*below) if not graph.nodes[id].is_test}
        return {*models, *graph.walk([*models, node.id], up=False)}

    def _outcome(self, ran: Sequence[Node]) -> dict[str, Any]:
        """What an on-run-end hook is told."""
        session, by_id = self._session, {result.id: result for result in self.results}
        hooks = (session.graph.nodes[one.id] for one in self.results if one.status == "error")
        failed_hooks = [hook for hook in hooks if hook not in ran]
        results = [
            SimpleNamespace(
                node=node_dict(node, session.scope, self._graph.parents(node)),
                status=result.status,
                message=str(result.error or "OK"),
                failures=result.failures,
                execution_time=result.seconds,
                adapter_response={},
                thread_id="MainThread",
                timing=[],
            )
            for node in [*failed_hooks, *ran]
            for result in [by_id[node.id]]
        ]
        built = [
            session.relation(n) for n in ran if is_built(n) and by_id[n.id].status == "success"
        ]
        places = sorted({(relation.database or "", relation.schema or "") for relation in built})
        schemas = sorted({schema for _, schema in places})
        return {"results": results, "schemas": schemas, "database_schemas": places}


def _unrun(node: Node, status: Status) -> NodeResult:
    return NodeResult(node.id, node.name, node.kind, status, node.materialized)

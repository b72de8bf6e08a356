"""Renders a template in each of its phases, watching, and changes nothing."""

from dataclasses import replace

from nbtools.analysis.pieces import pieces_of
from nbtools.analysis.recorder import Recorder
from nbtools.engines.base import DatabaseError
from nbtools.errors import Error, scrub
from nbtools.graph.nodes import Node
from nbtools.jinja.parsing import ParseContext
from nbtools.results.base import Finding
from nbtools.results.trace import FIRST_BUILD, INCREMENTAL, PARSE, RUN, Rendering, Trace
from nbtools.run import answers
from nbtools.run.session import Session
lazy from nbtools.analysis import trace_sqlx


def trace(session: Session, name: str) -> Trace:
    """Raises if the next run would not compile. Other passes keep their failure, to be shown."""
    node = session.node(name)
    if node.language == "sqlx":
        return trace_sqlx.trace(session, node)
    if node.language == "python" or node.kind in ("seed", "source", "unit_test"):
        what = "Python model" if node.language == "python" else node.kind.replace("_", " ")
        raise Error(f"{name} is a {what}, which has no template to trace.")
    is_incremental = session.is_incremental(node)
    run, findings = _run_phase(session, node, incremental=is_incremental)
    other = None
    if node.materialized == "incremental":
        try:
            other, _ = _run_phase(session, node, incremental=not is_incremental)
        except Error as error:
            is_unbuilt = not is_incremental and isinstance(error, DatabaseError)
            why = "\nThe table that it would load into is not built yet." * is_unbuilt
            other = Rendering(_title(node, not is_incremental), "", error=f"{error}{why}")
    has_parse_phase = node.language == "sql" and node.body is None
    parse = _parse_phase(session, node) if has_parse_phase else None
    origin = node.origin
    return Trace(node.name, origin.text, run, parse, other, findings, origin.first_line)


def _run_phase(
    session: Session, node: Node, *, incremental: bool
) -> tuple[Rendering, tuple[Finding, ...]]:
    recorder = Recorder(node.origin)
    context = session.context(node, incremental=incremental, observer=recorder)
    compiled = session.compile(node, context)
    queries, relation = recorder.queries, session.relation(node)
    if queries and session.engine.find(relation) and (build := session.ledger.get(relation)):
        queries = [
            replace(query, change=answers.change(build.answers, sql, rows)) if rows else query
            for query, (sql, rows) in zip(queries, recorder.answers, strict=True)
        ]
    rendering = Rendering(
        _title(node, incremental),
        compiled.written or compiled.sql,
        pieces_of(node.origin, compiled.spans),
        tuple(recorder.calls),
        tuple(queries),
        recorder.unlisted_calls,
    )
    return _without_secrets(rendering), tuple(compiled.findings)


def _parse_phase(session: Session, node: Node) -> Rendering:
    recorder = Recorder(node.origin)
    rendered = ParseContext(session.scope, node, recorder).render(node.origin)
    pieces = pieces_of(node.origin, rendered.spans)
    calls, unlisted = tuple(recorder.calls), recorder.unlisted_calls
    return _without_secrets(Rendering(PARSE, rendered.sql, pieces, calls, (), unlisted))


def _without_secrets(rendering: Rendering) -> Rendering:
    """Hiding a secret moves what follows it, so the pieces no longer fit."""
    sql = scrub(rendering.sql)
    return rendering if sql == rendering.sql else replace(rendering, sql=sql, pieces=())


def _title(node: Node, incremental: bool) -> str:
    if node.materialized != "incremental":
        return RUN
    return INCREMENTAL if incremental else FIRST_BUILD

"""What each `${...}` of a Dataform action became, in each kind of run."""

from collections import defaultdict
from itertools import pairwise

from nbtools.errors import Error, scrub
from nbtools.graph.nodes import Node
from nbtools.results.trace import FIRST_BUILD, INCREMENTAL, RUN, Call, Piece, Rendering, Trace
from nbtools.run.session import Session
from nbtools.run.sqlx_names import Names
from nbtools.sqlx.actions import Action, Script, Sql, Stretch


def trace(session: Session, node: Node) -> Trace:
    """The SQL is BigQuery's, with the pre- and post-operations, as Dataform would send it."""
    if node.kind == "source":
        raise Error(f"{node.name} is a declaration, which has no SQL to trace.")
    context = session.context(node)
    action = Names(context, node).action
    run, other = _rendering(RUN, action, action.full), None
    if action.incremental:
        run = _rendering(FIRST_BUILD, action, action.full)
        other = _rendering(INCREMENTAL, action, action.incremental)
        if context.incremental:
            run, other = other, run
    return Trace(node.name, node.origin.text, run, None, other, tuple(context.findings))


def _rendering(title: str, action: Action, script: Script) -> Rendering:
    origin = action.origin
    stretches: list[Stretch] = []
    for part in script.parts:
        if part.text.strip() and any(stretch.text.strip() for stretch in stretches):
            stretches.append(Stretch("\n---\n", 0, 0, is_literal=True))
        stretches += part.stretches
    whole = Sql.of(*stretches)
    made: defaultdict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    calls, tags = [], set()
    for offset, stretch in whole.placed():
        if stretch.start < stretch.end:
            made[stretch.start, stretch.end].append((offset, offset + len(stretch.text)))
        if not stretch.is_literal:
            tags.add(stretch.start)
        written = origin.text[stretch.start : stretch.end]
        if not stretch.is_literal and written.startswith("${"):
            code, line = " ".join(written.split()), origin.line_at(stretch.start)
            calls.append(Call(code, "", scrub(stretch.text.strip()), line))
    edges = sorted({0, len(origin.text), *(edge for span in made for edge in span)})
    pieces = (
        Piece(start, end, start in tags, tuple(made.get((start, end), ())))
        for start, end in pairwise(edges)
    )
    sql = scrub(whole.text)
    return Rendering(title, sql, tuple(pieces) if sql == whole.text else (), tuple(calls))

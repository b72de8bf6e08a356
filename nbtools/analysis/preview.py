"""The rows that `show` opens: those that are stored, or those that a node's SQL gives now."""

import contextlib
from collections.abc import Iterator
from typing import Any

from nbtools.analysis.profile import profile
from nbtools.analysis.subjects import expose, find_table, not_built
from nbtools.engines import sqltext
from nbtools.engines.relation import Relation
from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import Node
from nbtools.inputs import frames
from nbtools.results.paging import PageRequest, Rows
from nbtools.results.preview import Preview
from nbtools.run.compiled import Compiled
from nbtools.run.freshness import is_built
from nbtools.run.session import Session

MOST_ROWS_COPIED = 1_000_000


def preview(session: Session, name: Any, cte: str | None = None) -> Preview:
    """A table is read where it is. A query is run once, into a copy, so that its pages agree."""
    if not isinstance(name, str):
        return _of_frame(session, name)
    if not isinstance(cte, str | None):
        raise Error(f"cte is the name of a CTE, not {cte!r}.")
    engine, title = session.engine, f"{name}: {cte}" if cte else name
    table = None if cte else _stored(session, name)
    if table and table.kind == "table":
        return _preview(session, title, "", Rows(engine, table), table)
    with selecting(session, name, cte) as (compiled, note):
        # A frame is gone when the command ends, and is no larger than memory: it is copied whole.
        most = "" if compiled.frames else f" limit {MOST_ROWS_COPIED + 1}"
        copy = engine.temp_table(f"select * from (\n{compiled.sql}\n) as shown{most}", "show")
        is_whole = not most or engine.count(copy) <= MOST_ROWS_COPIED
        if not is_whole:
            note = f"{note}, profiled from the first {MOST_ROWS_COPIED:,} rows".lstrip(", ")
        rows = Rows(engine, copy if is_whole else compiled.sql)
        shown = _preview(session, title, note, rows, copy)
        if is_whole:
            engine.keep(copy)
            engine.drop_with(rows, copy)
    return shown


@contextlib.contextmanager
def selecting(
    session: Session, subject: str | Node, cte: str | None = None
) -> Iterator[tuple[Compiled, str]]:
    """A select of the rows and a note on it, in a block that changes nothing."""
    engine = session.engine
    with engine.looking():
        if isinstance(subject, str) and not cte:
            if stored := _stored(session, subject):
                yield Compiled(f"select * from {stored}"), ""
                return
            is_node = any(node.name == subject for node in session.graph)
            if not is_node and session.is_frame(subject):
                frame = session.expose(subject)
                yield Compiled(f"select * from {frame}", frames={subject: frame}), "frame"
                return
        node = session.node(subject) if isinstance(subject, str) else subject
        compiled, unbuilt = _compile(session, node), _unbuilt_parent(session, node)
        note = "as the next incremental run sees it" if session.is_incremental(node) else ""
        chosen = Compiled(_up_to(compiled.sql, cte), frames=compiled.frames) if cte else compiled
        try:
            yield chosen, note or ("from its SQL" if node.kind == "model" else "")
        except Error as error:
            if unbuilt:
                error.hint = str(not_built(unbuilt))
            raise compiled.placed(error, node.origin) from None


def _of_frame(session: Session, frame: Any) -> Preview:
    if not frames.is_frame(frame):
        raise Error(f"show takes a name or a DataFrame, not {type(frame).__name__}.")
    engine = session.engine
    copy = engine.temp_table(f"select * from {expose(engine, frame)}", "show")
    rows = Rows(engine, copy)
    engine.drop_with(rows, copy)
    return _preview(session, "frame", "", rows, copy)


def _unbuilt_parent(session: Session, node: Node) -> str | None:
    parents = filter(None, (session.graph.find(ref, node) for ref in node.refs))
    absent = (p for p in parents if is_built(p) and not session.engine.find(session.relation(p)))
    return next((parent.name for parent in absent), None)


def _compile(session: Session, node: Node) -> Compiled:
    if node.kind == "source":
        return Compiled(f"select * from {session.context(node).relation_of(node)}")
    if node.kind == "seed" or node.language == "python":
        if not (stored := session.engine.find(session.relation(node))):
            raise not_built(node.name)
        return Compiled(f"select * from {stored}")
    return session.compile(node)


def _stored(session: Session, name: str) -> Relation | None:
    """What is built under the name, unless its definition has been edited since."""
    engine = session.engine
    if not any(node.name == name for node in session.graph):
        return find_table(engine, name)
    node = session.node(name)
    if node.is_ephemeral or node.is_test or session.freshness.state(node) == "edited":
        return None
    return engine.find(session.relation(node))


def _preview(session: Session, title: str, note: str, rows: Rows, profiled: Relation) -> Preview:
    first = rows.page(PageRequest())
    profiles = profile(session.engine, profiled, session.engine.count(profiled))
    return Preview(title, note, first, rows, profiles)


def _up_to(sql: str, name: str) -> str:
    """The query's opening WITH as far as that CTE, then a select of it. No line moves."""
    names = []
    for token, end in _ctes(sql):
        if token.name == name.lower():
            return f"{sql[:end]}\nselect * from {token.text}"
        names.append(token.name)
    listed = f"Its CTEs are {', '.join(names)}." if names else "It does not start with WITH."
    raise Error(f"The query has no CTE named '{name}'.", hint=did_you_mean(name, names) or listed)


def _ctes(sql: str) -> Iterator[tuple[sqltext.Token, int]]:
    """Each CTE's name, and where its body ends."""
    tokens = sqltext.tokens(sql)
    if (first := next(tokens, None)) is None or first.name != "with":
        return
    name, depth, is_body, has_ended = None, 0, False, False
    for token in tokens:
        word = token.text.lower()
        if has_ended and word != ",":
            return
        if has_ended:
            name, is_body, has_ended = None, False, False
        elif name is None:
            name = None if word == "recursive" else token
        else:
            depth += (word == "(") - (word == ")")
            is_body = is_body or (word == "as" and depth == 0)
            if has_ended := is_body and word == ")" and depth == 0:
                yield name, token.end

"""A node's SQL as it goes to the database, and the way back from it to the user's text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nbtools.engines import sqltext
from nbtools.engines.base import DatabaseError
from nbtools.engines.relation import Relation, Rows
from nbtools.errors import Error, Origin
from nbtools.jinja.generic_tests import GenericTest
from nbtools.jinja.running import RunContext
from nbtools.jinja.template import Span
from nbtools.results.base import Finding

_WRITING_WORDS = frozenset({"insert", "update", "delete", "merge", "create", "drop", "alter"})
_BEFORE_A_TABLE = {"from", "join", ",", "pivot", "unpivot", "describe", "summarize", "using"}
_UNBRACED = re.compile(r"\A[^{]*?(?:\$?\{\s*)?\b(ref|source|var)\(['\"]")
_QUOTED = re.compile(r"""(?:with name |["'])([\w.]+)""")


class BrokenEphemeral(Error):
    """An ephemeral model does not compile. As in dbt, that skips its readers."""


@dataclass
class Compiled:
    sql: str
    find_spans: Callable[[], Sequence[Span]] = tuple  # only errors and traces need them
    written: str = ""  # the SQL before translation, if any; the spans are places in this
    frames: dict[str, Relation] = field(default_factory=dict)  # the notebook's, that it reads
    reads: set[str] = field(default_factory=set)
    queries: list[tuple[str, Rows]] = field(default_factory=list)  # sent while compiling
    findings: list[Finding] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)

    @cached_property
    def spans(self) -> Sequence[Span]:
        return self.find_spans()

    def source_of(self, offset: int) -> tuple[Origin, int] | None:
        """The user's text and line that made this character of the SQL."""
        if self.written:  # translation keeps lines, but not columns
            line = self.sql.count("\n", 0, offset)
            offset = len("\n".join(self.written.split("\n")[: line + 1]).rstrip()) - 1
        offset = min(offset, len((self.written or self.sql).rstrip()) - 1)
        for span in self.spans:
            if span.start <= offset < span.end:
                within = offset - span.start if span.is_literal else 0
                return span.origin, span.origin.line_at(span.source_start + within)
        return None

    def placed(self, error: Error, origin: Origin) -> Error:
        """The error at the user's own line, if the database's complaint is about this SQL."""
        error = self._placed(error, origin)
        line = error.origin.quote(error.line) if error.origin and error.line else ""
        is_sql = isinstance(error, DatabaseError) and origin.label.startswith(
            ("Model", "Query", "Test")
        )
        if is_sql and (call := _UNBRACED.search(line)):
            error.message = error.message.partition("\nDid you mean")[0]
            error.hint = f"In a dbt model, {call[1]}() goes inside {{{{ }}}}."
        return error

    def _placed(self, error: Error, origin: Origin) -> Error:
        if error.origin or not isinstance(error, DatabaseError):
            return error.at(origin)
        core = self.sql.strip()
        start = error.sql.find(core) if core else -1
        if error.offset is not None and (start >= 0 or error.sql in self.sql):
            shift = self.sql.find(core) - start if start >= 0 else self.sql.find(error.sql)
            if (offset := error.offset + shift) >= 0 and (found := self.source_of(offset)):
                return error.at(*found)
        lines = (origin.line_of(name) for name in _QUOTED.findall(error.message))
        return error.at(origin, next(filter(None, lines), None))


def compile_text(context: RunContext, origin: Origin, *, is_select: bool = True) -> Compiled:
    """Render a text in a node's context, with the ephemeral models that it reads spliced in."""
    context.ephemerals = {}
    compiled = _render(context, origin, is_select)
    ctes: dict[str, tuple[str, Compiled]] = {}
    _collect_ephemerals(context, ctes)
    if ctes and not is_select and _not_one_select(compiled.sql) is not None:
        compiled = Compiled(_with_subqueries(compiled.sql, list(ctes.values())))
    elif ctes:
        compiled = _with_ctes(compiled, list(ctes.values()))
    _expose_frames(context, compiled.sql)
    compiled.frames, compiled.reads = context.frames, context.reads
    compiled.queries, compiled.findings = list(context.queries), context.findings
    compiled.messages = context.messages
    try:
        translated = context.translate(compiled.sql)
    except Error as error:
        lines = compiled.sql.split("\n")[: error.line or 0]
        found = compiled.source_of(len("\n".join(lines).rstrip()) - 1) if lines else None
        error.origin, error.line = found or (origin, None)
        raise
    if translated != compiled.sql:
        compiled.written, compiled.sql = compiled.sql, translated
    return compiled


def _render(context: RunContext, origin: Origin, is_select: bool) -> Compiled:
    node = context.node
    if isinstance(node.body, GenericTest) and origin is node.origin:
        return Compiled(sqltext.without_final_semicolon(node.body.sql(context)))
    rendered = context.render(origin)
    sql = sqltext.without_final_semicolon(rendered.sql) if is_select else rendered.sql
    compiled = Compiled(sql, lambda: rendered.spans)
    if is_select and not sqltext.first_word(sql):
        raise Error(f"The {node.kind} gives no SQL, or only comments.", origin=origin)
    # Another dialect spells its strings in ways that only its own parser knows.
    if is_select and context.dialect == "duckdb" and (at := _not_one_select(sql)) is not None:
        raise Error(
            f"A {node.kind} is one select, and nothing else.",
            hint="Other statements go in a hook or %%query; %%migrate makes models of them.",
        ).at(*compiled.source_of(at) or (origin, None))
    return compiled


def _not_one_select(sql: str) -> int | None:
    """Where a second statement, or one that writes, begins."""
    for index, token in enumerate(sqltext.tokens(sql)):
        if token.text == ";" or (index == 0 and token.text.lower() in _WRITING_WORDS):
            return token.start
        if index == 0 and ";" not in sql:
            break
    return None


def _collect_ephemerals(reader: RunContext, ctes: dict[str, tuple[str, Compiled]]) -> None:
    """Adds each ephemeral ancestor once, after those that it reads."""
    waiting = [(reader, iter(list(reader.ephemerals.values())), Compiled(""))]
    while waiting:
        context, parents, compiled = waiting[-1]
        if (parent := next(parents, None)) is None:
            waiting.pop()
            if context is not reader:
                name = str(reader.relation_of(context.node))
                ctes[context.node.id] = name, compiled
        elif parent.id not in ctes:
            inner = reader.for_node(parent)
            try:
                compiled = _render(inner, parent.origin, is_select=True)
            except Error as error:
                raise BrokenEphemeral(
                    error.message, origin=error.origin, line=error.line, hint=error.hint
                ) from None
            waiting.append((inner, iter(list(inner.ephemerals.values())), compiled))


def _with_subqueries(script: str, ctes: list[tuple[str, Compiled]]) -> str:
    """A script has no one place for CTEs, so each use of one brings them along."""
    _, opening = sqltext.with_ctes("", [(name, cte.sql) for name, cte in ctes])
    names = "|".join(re.escape(name) for name, _ in ctes)
    return re.sub(
        rf"(?:{names})(?!\w)", lambda name: f"({opening} select * from {name[0]})", script
    )


def _with_ctes(body: Compiled, ctes: list[tuple[str, Compiled]]) -> Compiled:
    at, added = sqltext.with_ctes(body.sql, [(name, cte.sql) for name, cte in ctes])

    def find_spans() -> list[Span]:
        spans, position = [], 0
        for name, cte in ctes:
            position = added.index(f"{name} as (\n", position) + len(f"{name} as (\n")
            spans += [span.moved(at + position) for span in cte.spans]
            position += len(cte.sql)
        for span in body.spans:
            if span.start < at < span.end:
                cut = span.source_start + (at - span.start) * span.is_literal
                spans.append(span._replace(end=at))
                span = span._replace(start=at, source_start=cut)
            spans.append(span.moved(len(added)) if span.start >= at else span)
        return sorted(spans, key=lambda span: span.start)

    return Compiled(body.sql[:at] + added + body.sql[at:], find_spans)


def _expose_frames(context: RunContext, sql: str) -> None:
    """A bare name means the notebook's frame, unless the database has a table of that name."""
    runtime, engine = context.runtime, context.engine
    if not any(map(runtime.is_frame, set(re.findall(r"\w+", sql)))):
        return
    before = ""
    for token in sqltext.tokens(sql):
        name = token.text.strip('"')
        is_frame = before in _BEFORE_A_TABLE and name not in context.frames
        if is_frame and runtime.is_frame(name) and not engine.find(engine.relation(name)):
            context.frames[name] = runtime.expose(name)
        before = token.text.lower()

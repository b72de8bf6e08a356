"""Feeding a source to a model batch by batch, in temporary tables."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta

from nbtools.analysis import drift, scratch
from nbtools.analysis.diff import compare
from nbtools.analysis.drift.volatile import volatile_columns
from nbtools.analysis.subjects import expose, locate
from nbtools.engines import sqltext
from nbtools.engines.base import DatabaseError, Engine
from nbtools.engines.relation import Relation
from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import Node
from nbtools.results.base import Finding
from nbtools.results.replay import Replay, ReplayStep
from nbtools.run.freshness import is_built
from nbtools.run.session import Session
lazy from nbtools.run.sqlx_names import spells_out

MOST_STEPS = 1000
_BATCH = "_nbtools_batch"


def replay(session: Session, name: str, source: str, by: str) -> Replay:
    if not isinstance(source, str):
        raise Error(
            f"replay's source is a name, not a {type(source).__name__}.",
            hint="Give the name by which the model reads it, as in source='raw_orders'.",
        )
    if not isinstance(by, str):
        raise Error(f"replay's `by` is one column or expression, not {by!r}.")
    model = drift.stored_model(session, name)
    with contextlib.ExitStack() as cleanup:
        steps = list(_Replayer(session, model, source, cleanup).steps(by))
    return Replay(model.name, source, by, steps)


class _Replayer:
    def __init__(
        self, session: Session, model: Node, source: str, cleanup: contextlib.ExitStack
    ) -> None:
        self._session, self._engine, self._cleanup = session, session.engine, cleanup
        self._model, self._name = model, source
        graph = session.graph
        ancestors = graph.ancestors(model)
        graph.check([*ancestors, model], session.is_frame)
        self._source = _source_node(session, source, ancestors)
        if self._source:
            self._table = self._rows = session.relation(self._source)
        elif session.is_frame(source) and not self._engine.find(self._engine.relation(source)):
            self._table = self._engine.relation(source)  # the name is left free for the feed
            self._rows = expose(self._engine, session.namespace[source])
        else:
            self._table = self._rows = locate(session, source)
            if self._table == self._engine.temp_relation(self._table.identifier):
                raise Error(f"{source} is a temporary table, which cannot be replayed.")
        above = {self._source, *graph.ancestors(self._source)} if self._source else set()
        others = [node for node in (*ancestors, model) if node not in above]
        spelling = [node for node in others if self._spells_out_source(node)]
        readers = [node.id for node in (*spelling, self._source) if node]
        fed = {*readers, *graph.walk(readers, up=False)}
        if model.id not in fed or model is self._source:
            reads = ", ".join(node.name for node in ancestors)
            raise Error(
                f"{model.name} does not read {source}.", hint=f"It reads {reads}." * bool(reads)
            )
        due = session.freshness.needed_before(model)
        self._first = [node for node in due if node.id not in fed or node is self._source]
        self._chain = [node for node in others if node.id in fed and is_built(node)]
        # A temporary view hides a table of its name, which is how SQL without ref() is fed.
        self._feed = (
            self._engine.temp_relation(self._table.identifier)
            if spelling
            else self._engine.new_temp_relation()
        )

    def steps(self, by: str) -> Iterator[ReplayStep]:
        engine, model = self._engine, self._model
        session = self._with_places(self._session, self._first)
        self._build(session, self._first)
        rows, columns = self._numbered(session, by)
        batches = engine.rows(
            f"select {_BATCH}, cast(min({_BATCH}_value) as string), count(*) from {rows}"
            f" group by {_BATCH} order by {_BATCH}"
        )
        volatile = None
        session = self._with_places(session, self._chain)
        places = {**session.places, **({self._source.id: self._feed} if self._source else {})}
        settings = {field.name: getattr(session, field.name) for field in fields(session)}
        session = _Feeding(**{**settings, "places": places}, source=self._table, feed=self._feed)
        table, before = session.relation(model), self._temporary()
        if self._feed.identifier == self._table.identifier and engine.find(self._feed):
            raise Error(f"A temporary table hides {self._name}.", hint="Drop it first.")
        self._cleanup.callback(engine.drop, self._feed.as_a("view"))

        for number, text, count in batches:
            batch = "NULL" if text is None else text
            engine.create_view(
                self._feed, f"select {columns} from {rows} where {_BATCH} <= {number}"
            )
            now = session.scratch({}, event_time_end=_end_of(batch))
            try:
                findings = self._build(now, self._chain)
                volatile = volatile_columns(now, model) if volatile is None else volatile
                drifted = drift.measure(now, model, volatile)
            except Error as error:
                error.hint = f"{error.hint}\nThis was step {number}, {by} = {batch}.".strip()
                raise
            if number == 1:
                engine.create_table(before, f"select * from {table} where false")
            key = drift.usable_key(engine, model, table, {})
            diff = compare(engine, before, table, key, title=f"Step {number}", absent_is_null=True)
            total = engine.create_table(before, f"select * from {table}")
            yield ReplayStep(number, by, batch, count, total, diff, drifted, findings)

    def _spells_out_source(self, node: Node) -> bool:
        """Whether the node names the source's table itself, rather than by ref() or source()."""
        if node.kind != "model" or node.language == "python":
            return False
        if node.language == "sqlx" and spells_out(self._session, node, self._table):
            return True
        is_named = any(ref.may_be_frame and ref.name == self._name for ref in node.refs)
        is_frame = not self._source and is_named
        return is_frame or any(_mentions(node.origin.text, self._table, self._engine))

    def _with_places(self, session: Session, nodes: Sequence[Node]) -> Session:
        for node in nodes:
            place = scratch.place(session, node, self._feed)
            self._cleanup.callback(self._engine.drop, place)
            session = session.scratch({node.id: place})
        return session.scratch({})

    def _temporary(self) -> Relation:
        relation = self._engine.new_temp_relation("replay")
        self._cleanup.callback(self._engine.drop, relation)
        return relation

    def _build(self, session: Session, nodes: Sequence[Node]) -> tuple[Finding, ...]:
        """Returns the findings of the last node."""
        with self._engine.looking():
            results = [scratch.build(session, node) for node in nodes]
            for node in nodes:
                scratch.keep(session, node)
        return tuple(results[-1].findings) if results else ()

    def _numbered(self, session: Session, by: str) -> tuple[Relation, str]:
        """A copy of the source with each row's batch, and the list of the source's own columns."""
        engine, source = self._engine, self._source
        table = str(session.context(self._model).relation_of(source) if source else self._rows)
        select = (
            session.compile(source).sql
            if source and source.is_ephemeral
            else f"select * from {table}"
        )
        names = [column.name for column in engine.describe(select)]
        value = engine.quote(by) if by.lower() in map(str.lower, names) else f"({by})"
        try:
            valued = f"select *, {value} as {_BATCH}_value from (\n{select}\n) as source"
            engine.describe(valued)
        except DatabaseError as error:
            unfit = f"Batches cannot be made by '{by}': {error.message}"
            raise Error(
                f"{self._name} has no column '{by}'." if by.isidentifier() else unfit,
                hint=did_you_mean(by, names) or f"Its columns are {', '.join(names)}.",
            ) from None
        count = engine.value(
            f"select count(*) from (select distinct {_BATCH}_value from ({valued}) as v) as batches"
        )
        if not count:
            raise Error(f"{self._name} has no rows to replay.")
        if count > MOST_STEPS:
            raise Error(
                f"{by} has {count:,} values, and a replay has at most {MOST_STEPS:,} steps.",
                hint=f"--by also takes an expression, such as \"date_trunc('month', {by})\".",
            )
        rows = self._temporary()
        rank = f"dense_rank() over (order by {_BATCH}_value nulls last)"
        engine.create_table(rows, f"select *, {rank} as {_BATCH} from ({valued}) as v")
        return rows, ", ".join(map(engine.quote, names))


@dataclass(frozen=True, kw_only=True)
class _Feeding(Session):
    """Points SQL that spells out the source's schema at the feed, as bare names already are."""

    source: Relation
    feed: Relation

    def expose(self, name: str) -> Relation:
        return self.feed if name == self.feed.identifier else super().expose(name)

    def translate(self, sql: str, dialect: str | None) -> str:
        sql = super().translate(sql, dialect)
        if self.feed.identifier == self.source.identifier:
            for start, end in reversed(list(_mentions(sql, self.source, self.engine))):
                if "." in sql[start:end]:
                    sql = f"{sql[:start]}{self.feed}{sql[end:]}"
        return sql


def _mentions(sql: str, table: Relation, engine: Engine) -> Iterator[tuple[int, int]]:
    """Where the SQL names the table, in FROM or JOIN."""
    tokens = list(sqltext.tokens(sql))
    for index, token in enumerate(tokens[:-1]):
        if token.text.lower() in ("from", "join", ",") and tokens[index + 1].kind == "name":
            end = index + 1
            while end + 2 < len(tokens) and tokens[end + 1].text == ".":
                end += 2
            parts = [part.name for part in tokens[index + 1 : end + 1 : 2]]
            if engine.relation(*reversed(parts[-3:])).key == table.key:
                yield tokens[index + 1].start, tokens[end].end


def _source_node(session: Session, name: str, ancestors: Sequence[Node]) -> Node | None:
    """The node of that name; or else the ancestor whose table it names."""
    for node in (*reversed(ancestors), *session.graph):
        if node.name == name and (node.is_referable or node.kind == "source"):
            return node
    tables = [(node, session.relation(node)) for node in ancestors]
    found = [
        n for n, table in tables if name.lower() in (table.label.lower(), table.identifier.lower())
    ]
    if len(found) > 1:
        raise Error(f"'{name}' could be {' or '.join(node.name for node in found)}.")
    return found[0] if found else None


def _end_of(batch: str) -> str | None:
    """The moment at which a batch is complete, if it is named by a time: a microbatch's "now"."""
    with contextlib.suppress(ValueError, OverflowError):
        is_day = len(batch) == len(date.min.isoformat())
        span = timedelta(days=1) if is_day else timedelta(microseconds=1)
        return str(datetime.fromisoformat(batch) + span)
    return None

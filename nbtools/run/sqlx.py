"""Running a Dataform action: its BigQuery SQL is translated, statement by statement, as it runs."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from nbtools.dialects.mends.queries import VARIABLE_PREFIX
from nbtools.dialects.script import Script
from nbtools.engines import sqltext
from nbtools.engines.base import DatabaseError, Engine
from nbtools.errors import Error, scrub
from nbtools.jinja.template import Span
from nbtools.run import data_tests, materializations, sqlx_incremental
from nbtools.run.compiled import Compiled
from nbtools.run.sqlx_names import Names
from nbtools.sqlx.actions import Action, Sql
from nbtools.sqlx.unit import as_ref
lazy from nbtools.graph.nodes import Node
lazy from nbtools.jinja.running import RunContext
lazy from nbtools.run.job import Job

_CREATES = r"(?:(?<=CREATE )|(?<=REPLACE ))(?=(?:TABLE|VIEW)\s+(?:IF NOT EXISTS\s+)?"
_VARIABLE = re.compile(rf"getvariable\('{VARIABLE_PREFIX}\w+'\)", re.IGNORECASE)


class Program:
    """An action's SQL for this kind of run. Its parts share their variables, as in Dataform."""

    def __init__(self, context: RunContext, node: Node | None = None) -> None:
        self._context, self.node = context, node or context.node
        context.engine.use_utc()
        self.names = Names(context, self.node)
        self.action = self.names.action
        self.parts = (context.incremental and self.action.incremental) or self.action.full
        self.sent: list[str] = []
        self.script = self.new_script()

    def new_script(self) -> Script:
        names, dialect = self.names, self._context.engine.dialect
        return Script(self._send, "bigquery", dialect, columns=names.columns, rename=names.rename)

    @property
    def has_post_operations(self) -> bool:
        return any(sql.text.strip() for sql in self.parts.post_operations)

    @property
    def select(self) -> Sql:
        query = next(iter(self.parts.statements), None)
        if query is None or not sqltext.first_word(query.text):
            raise Error(f"This {self.action.type} has no query.", origin=self.node.origin)
        where = self.action.where
        if not (where and where.text.strip() and self._context.incremental):
            return query
        glue = ("select * from (", "\n) as subquery where ")
        opening, closing = (self.action.sql(text).stretches[0] for text in glue)
        return Sql.of(opening, *query.stretches, closing, *where.stretches)

    def query(self) -> Compiled:
        compiled = self.compiled(self.select)
        first, *others = map(sqltext.first_word, sqltext.statements(compiled.sql))
        if others or first not in ("select", "with", "from", "("):
            raise Error(
                f"The SQL of type '{self.action.type}' must be one query.",
                origin=self.node.origin,
                hint="Other statements go in pre_operations, post_operations or an operation.",
            )
        return compiled

    def compiled(self, sql: Sql) -> Compiled:
        with self.placing(sql):
            return self.as_compiled(sql, self._redirected(self.script.translate(sql.text)))

    def as_compiled(self, sql: Sql, translated: str) -> Compiled:
        context, origin = self._context, self.node.origin

        def spans() -> list[Span]:
            return [
                Span(at, at + len(each.text), origin, each.start, each.end, each.is_literal)
                for at, each in sql.placed()
            ]

        return Compiled(translated, spans, sql.text, context.frames, findings=context.findings)

    def run(self, statements: tuple[Sql, ...]) -> None:
        for sql in statements:
            with self.placing(sql):
                self.script.run(sql.text)

    @contextlib.contextmanager
    def placing(self, sql: Sql) -> Iterator[None]:
        """Points an error in this SQL at the user's line."""
        origin = self.node.origin
        try:
            yield
        except DatabaseError as error:
            raise self.as_compiled(sql, error.sql).placed(error, origin) from None
        except Error as error:
            if error.origin is None:
                upto = "\n".join(sql.text.split("\n")[: error.line or 0]).rstrip()
                error.line = origin.line_at(sql.source_of(len(upto) - 1)) if upto else None
            raise error.at(origin) from None

    def _send(self, sql: str) -> list[tuple[Any, ...]]:
        self.sent.append(sql)
        engine, runtime = self._context.engine, self._context.runtime
        if place := runtime.places.get(self.node.id):  # a stand-in for self() is temporary
            sql = re.sub(_CREATES + re.escape(str(place)) + ")", "TEMPORARY ", sql, count=1)
        return engine.fetch(self._redirected(sql), limit=1).rows

    def _redirected(self, sql: str) -> str:
        """In a replay, this points the source's name at the batches fed so far."""
        return self._context.runtime.translate(sql, None)


def compile(context: RunContext) -> Compiled:
    """The query in the engine's dialect. Of the pre-operations, only variables are looked at."""
    program = Program(context)
    if program.action.type == "operations":  # each statement is translated only when it runs
        return Compiled(_as_written(program.action), findings=context.findings)
    if program.action.type == "test":
        return _unit_test(context, program)
    if program.action.type == "declaration":
        raise Error(f"{context.node.name} is a declaration, which has no SQL.")
    if program.action.config.get("disabled"):  # it may be unfinished, or no longer translate
        return Compiled(_as_written(program.action), messages=["It is disabled."])
    for sql in program.parts.pre_operations:
        with program.placing(sql):
            program.script.rehearse(sql.text)
    compiled = program.query()
    compiled.sql = _VARIABLE.sub(lambda found: _literal(context.engine, found[0]), compiled.sql)
    return compiled


def _literal(engine: Engine, variable: str) -> str:
    """A variable's value now, so that the SQL stands alone and shows its watermark."""
    [(kind, text)] = engine.rows(f"select typeof({variable}), cast({variable} as string)")
    return "NULL" if kind == '"NULL"' else f"CAST({engine.literal(text)} AS {kind})"


def materialize(job: Job) -> None:
    kind = job.node.body.action.type
    if kind in ("assertion", "test"):
        _check(job)
        return
    program = Program(job.context)
    job.engine.create_schema(job.relation)
    _give_stand_in_a_shape(job, program)
    if kind == "operations":
        _operate(job, program)
        return
    try:
        _build(job, program)
    except DatabaseError as error:
        _explain_first_build(job, program, error)
        raise
    if program.has_post_operations:
        program.run(program.parts.post_operations)
        job.result.row_count = None
    program.script.close()


def _build(job: Job, program: Program) -> None:
    kind = program.action.type
    program.run(program.parts.pre_operations)
    job.compiled = program.query()
    job.result.sql = scrub(job.sql)
    if kind == "incremental":
        sqlx_incremental.materialize(job, program)
    elif kind == "table" or job.session.is_scratch:  # a stand-in for a view holds its rows
        job.create_table()
    elif _VARIABLE.search(job.sql):
        raise Error("A view cannot use a variable, which is gone when the script ends.")
    else:
        materializations.view(job)
    if not job.is_incremental:
        _refuse_repeated_names(job)


def _explain_first_build(job: Job, program: Program, error: DatabaseError) -> None:
    own, parts = program.action.target.sql, (*program.parts.pre_operations, program.select)
    sql = next((each for each in parts if own in each.text), None)
    if job.existing or not sql or f"name {job.relation.identifier} does not" not in error.message:
        return
    error.message = "The action uses its own table, which a first build does not have yet."
    error.hint = "Wrap that in ${when(incremental(), `...`)}"
    error.hint += "." if program.action.type == "incremental" else ', with type: "incremental".'
    if error.origin and error.line is None:  # DuckDB gives no place for the target of a DELETE
        error.line = error.origin.line_at(sql.source_of(sql.text.index(own)))


def _refuse_repeated_names(job: Job) -> None:
    """BigQuery refuses a second column `id`, which DuckDB has just stored as `id_1`."""
    stored = {column.name.lower() for column in job.engine.columns(job.relation)}
    if any(f"{name}_1" in stored for name in stored):
        names = Counter(row[0].lower() for row in job.engine.rows(f"describe {job.sql}"))
        if repeated := [name for name, count in names.items() if count > 1]:
            raise Error(
                f"The query has more than one column named {', '.join(repeated)}.",
                hint="Rename one with AS, or leave it out with * EXCEPT (...).",
            )


def _give_stand_in_a_shape(job: Job, program: Program) -> None:
    """Drift builds in a new place, but a full refresh's pre-operations would find a table."""
    engine, node, own = job.engine, job.node, program.action.target.sql
    if job.session.is_scratch and not job.existing:
        real = engine.relation(node.alias, node.schema)
        if any(own in sql.text for sql in program.parts.pre_operations) and engine.find(real):
            engine.create_table(job.relation, f"select * from {real} where false")


def _operate(job: Job, program: Program) -> None:
    job.result.sql = scrub(_as_written(program.action))
    for step in program.parts.statements:
        program.script = program.new_script()
        program.run((step,))
        program.script.close()
    if job.node.in_cell and "config {" not in job.node.origin.text:
        advice = 'To keep its rows, start it with config { type: "table" }.'
        job.result.messages += [f"With no config this is an operation. {advice}"] * any(
            sqltext.first_word(step.text) in ("select", "with") for step in program.parts.statements
        )


def _as_written(action: Action) -> str:
    return "\n---\n".join(sql.text.strip("\n") for sql in action.full.statements)


def _check(job: Job) -> None:
    """An assertion is a view that must be empty."""
    existing = job.config["store_failures_as"] and job.engine.find(job.relation)
    if existing and existing.kind == "table":
        raise Error(
            f"{job.relation.label} is a table, and this assertion's view would replace it.",
            hint="Give the assertion another name.",
        )
    data_tests.materialize(job)


def _unit_test(context: RunContext, test: Program) -> Compiled:
    """The rows by which the tested query, reading the test's inputs, misses the expected ones."""
    graph, ref = context.runtime.graph, as_ref(test.action.config["dataset"])
    node = graph.find(ref)
    if node is None or node.language != "sqlx" or node.materialized not in ("table", "view"):
        raise Error(f"A test's dataset must be a SQLX table or view, and {ref.name} is not.")
    tested = Program(context, node)
    text = tested.select.text
    for reference in tested.action.references:
        if reference.via == "ref":
            given = [
                sql
                for name, sql in test.action.inputs.items()
                if name.name == reference.to.name
                and reference.to.fits(name) | name.fits(reference.to)
            ]
            if not given:
                raise Error(f'The test needs an input "{reference.to.name}" block.')
            text = text.replace(reference.answer, f"({given[0].text}\n)")
    actual = test.compiled(test.action.sql(text)).sql
    expected = test.compiled(test.select).sql
    names = [context.engine.describe(select) for select in (actual, expected)]
    if len({frozenset(column.name.lower() for column in each) for each in names}) > 1:
        got, wanted = (", ".join(column.name for column in each) for each in names)
        raise Error(f"{node.name} gives the columns {got}, but the test expects {wanted}.")
    listed = ", ".join(context.engine.quote(column.name) for column in names[1])
    sides = {"unexpected": ("actual", "expected"), "missing": ("expected", "actual")}
    differences = " union all ".join(
        f"select '{problem}' as problem, * from"
        f" (select {listed} from _{one} except all select {listed} from _{other}) as {problem}"
        for problem, (one, other) in sides.items()
    )
    return Compiled(f"with _actual as ({actual}\n), _expected as ({expected}\n) {differences}")

"""A unit test: the model's SQL over made-up inputs, against the rows that it should give."""

from collections.abc import Sequence
from typing import Any

from nbtools.engines.base import Engine
from nbtools.engines.relation import Column, Relation
from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import Node
from nbtools.graph.unit_test import Fixture, UnitTest
from nbtools.run import data_tests
from nbtools.run.schema_change import only_in
lazy from nbtools.run.job import Job


def materialize(job: Job) -> None:
    engine, test = job.engine, job.node.body
    [model] = job.session.graph.parents(job.node)
    places = _inputs(job, model, test)
    actual = engine.temp_table(_model_select(job, model, test, places))
    columns = engine.columns(actual)
    if isinstance(test.expected, list) and test.expected:
        named = {name.lower() for row in test.expected for name in map(str, row)}
        _require_known(named, columns, f"the model {model.name}")
        columns = tuple(column for column in columns if column.name.lower() in named)
    expected = engine.temp_table(_select(engine, test.expected, columns))
    if lacking := only_in(columns, engine.columns(expected)):
        listed = ", ".join(column.name for column in lacking)
        raise Error(f"Expected rows in SQL need every column of the model, but lack {listed}.")
    names = ", ".join(engine.quote(column.name) for column in columns)
    wanted, given = (f"select {names} from {rows}" for rows in (expected, actual))
    differences = (
        f"select 'missing' as difference, * from ({wanted} except all {given}) as missing union all"
        f" select 'not expected', * from ({given} except all {wanted}) as surplus"
    )
    job.result.failures = engine.value(f"select count(*) from ({differences}) as differences")
    job.result.status = "pass"
    if job.result.failures:
        data_tests.fail(job, f"{differences} order by all", "!= 0")
    for scratch in (*places.values(), actual, expected):
        engine.drop(scratch)


def _inputs(job: Job, model: Node, test: UnitTest) -> dict[str, Relation]:
    session, places = job.session, {}
    entries = job.node.properties.get("given") or ()
    for (ref, given), entry in zip(test.inputs.items(), entries, strict=False):
        node = session.graph.find(ref, model) if ref else model
        if node is None:
            assert ref
            raise session.graph.missing(ref, job.node)
        keeps_its_rows = (
            node.kind == "seed" and entry.get("rows") is None and not entry.get("fixture")
        )
        fixture = f"select * from {session.relation(node)}" if keeps_its_rows else given
        columns = () if isinstance(fixture, str) else _columns_of(job, node)
        if isinstance(fixture, list):
            _require_known(
                {str(name).lower() for row in fixture for name in row}, columns, node.name
            )
        places[node.id] = job.engine.temp_table(_select(job.engine, fixture, columns))
    return places


def _columns_of(job: Job, node: Node) -> Sequence[Column]:
    session = job.session
    if node.is_ephemeral:
        return job.engine.describe(session.compile(node).sql)
    if node.kind == "source":
        return job.engine.describe(f"select * from {job.context.relation_of(node)}")
    if columns := job.engine.columns(session.relation(node)):
        return columns
    raise Error(
        f"{node.name} is not built, so the types of its columns are not known.",
        hint=f"Build it first; `run --empty -s {node.name}` will do.",
    )


def _model_select(job: Job, model: Node, test: UnitTest, places: dict[str, Relation]) -> str:
    session, overrides = job.session.scratch(places), test.overrides
    macros = overrides.get("macros") or {}
    if model.materialized == "incremental" and "is_incremental" not in macros:
        raise Error(f"{model.name} is incremental, so say `overrides: macros: is_incremental:`.")
    context = session.context(model, incremental=bool(macros.get("is_incremental")))
    context.overridden_macros = macros
    context.vars = overrides.get("vars") or {}
    context.env_vars = {
        name: str(value) for name, value in (overrides.get("env_vars") or {}).items()
    }
    compiled = session.compile(model, context)
    for node in (model, *session.graph.parents(model)):
        if node.id not in places and str(context.relation_of(node)) in compiled.sql:
            raise Error(f"{model.name} reads {node.name}, which is not among the given inputs.")
    job.result.sql = compiled.sql
    return compiled.sql


def _require_known(names: set[str], columns: Sequence[Column], owner: str) -> None:
    known = [column.name.lower() for column in columns]
    for name in sorted(names.difference(known)):
        hint = did_you_mean(name, known) or f"It has {', '.join(known)}."
        raise Error(f"'{name}' is not a column of {owner}.", hint=hint)


def _select(engine: Engine, fixture: Fixture, columns: Sequence[Column]) -> str:
    if isinstance(fixture, str):
        return fixture

    def select(row: dict[str, Any]) -> str:
        values = {str(name).lower(): value for name, value in row.items()}
        casts = (
            f"try_cast({_literal(engine, values.get(name.lower()))} as {kind})"
            f" as {engine.quote(name)}"
            for name, kind in columns
        )
        return f"select {', '.join(casts)}"

    return " union all ".join(map(select, fixture)) or f"{select({})} where false"


def _literal(engine: Engine, value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_literal(engine, item) for item in value)}]"
    if isinstance(value, dict):
        fields = (f"{engine.literal(str(key))}: {_literal(engine, v)}" for key, v in value.items())
        return f"{{{', '.join(fields)}}}"
    return engine.literal(value if isinstance(value, int | float | None) else str(value))

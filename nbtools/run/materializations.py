"""Which code builds a node; and the simplest of those: table, view, and a user's own macro."""

from collections.abc import Callable
from importlib import import_module

from nbtools.errors import Error, did_you_mean
from nbtools.graph.config import CHOICES
from nbtools.jinja.macros import Macro
from nbtools.run import contracts
from nbtools.run.freshness import FRAME
lazy from nbtools.run import steps
lazy from nbtools.run.job import Job

type Materialize = Callable[[Job], None]
UNRECORDED = frozenset({"view", "seed", "external", "table_function"})
_MODULES = {
    "incremental": "incremental",
    "seed": "seed",
    "snapshot": "snapshot",
    "external": "external",
    "test": "data_tests",
    "unit": "unit_tests",
}


def choose(job: Job) -> Materialize:
    node, name = job.node, job.node.materialized
    if node.language == "sqlx":
        return _from_module("sqlx")
    if node.kind == "operation":
        return lambda job: job.run_text(node.origin)
    if node.is_referable and _users_own(job):
        return custom
    if name in _MODULES:
        return _from_module(_MODULES[name])
    if name in _SIMPLE:
        return _SIMPLE[name]
    raise Error(
        f"There is no materialization '{name}'.",
        origin=node.origin,
        line=node.origin.line_of(name),
        hint=did_you_mean(name, CHOICES["materialized"])
        or f"The built-in ones are {', '.join(CHOICES['materialized'])}.",
    )


def _from_module(name: str) -> Materialize:
    materialize: Materialize = import_module(f"nbtools.run.{name}").materialize
    return materialize


def table(job: Job) -> None:
    job.create_table()


def view(job: Job) -> None:
    contracts.checked_select(job)
    engine, select = job.engine, job.sql
    if job.compiled.frames:
        # A stored view cannot reach a frame once the notebook is closed, so it reads a copy.
        copies = {name: engine.state_relation(f"frame_{name}") for name in job.compiled.frames}
        for name, copy in copies.items():
            engine.create_table(copy, f"select * from {job.compiled.frames[name]}")
        ctes = (f"{engine.quote(name)} as (select * from {copy})" for name, copy in copies.items())
        select = f"with {', '.join(ctes)} select * from (\n{select}\n) as model"
        job.context.reads.add(FRAME)
    engine.create_view(job.relation, select)


def table_function(job: Job) -> None:
    parameters = job.config.get("parameters") or []
    listed = ", ".join(parameters) if isinstance(parameters, list) else parameters
    job.engine.create_schema(job.relation)
    job.engine.execute(
        f"create or replace function {job.relation}({listed}) as table (\n{job.sql}\n)"
    )


_SIMPLE = {"table": table, "view": view, "table_function": table_function}


def custom(job: Job) -> None:
    macro = _users_own(job)
    assert macro
    _ = job.compiled
    job.engine.create_schema(job.relation)
    job.context.steps = steps.of(job)
    job.context.call(macro)


def _users_own(job: Job) -> Macro | None:
    """As in dbt, only the root project can replace a built-in materialization."""
    name, scope = job.node.materialized, job.session.scope
    is_builtin = name in (*_MODULES, *_SIMPLE)
    for adapter in (job.engine.dialect, "default"):
        full_name = f"materialization_{name}_{adapter}"
        job.context.reads.add(f"macro:{full_name}")
        found = sorted(scope.macros.written(full_name), key=lambda m: m.package != scope.root)
        if found and not (is_builtin and found[0].package != scope.root):
            return found[0]
    return None

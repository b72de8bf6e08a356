"""`migrate`: rewrite a script, and set up its comparison with the models."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import Any, Protocol

from nbtools import dialects
from nbtools.dialects.tokens import DIALECTS
from nbtools.engines import connect
from nbtools.engines.relation import Relation
from nbtools.errors import Error, Origin, did_you_mean
from nbtools.graph.nodes import REFERABLE_KINDS
from nbtools.load import cells
from nbtools.load.workspace import Workspace
from nbtools.migrate.checking.builder import Builder, upstream
from nbtools.migrate.checking.copies import MOST_ROWS, Copies
from nbtools.migrate.checking.samples import Sample
from nbtools.migrate.checking.verifier import Verifier
from nbtools.migrate.rewriting.flow import Table
from nbtools.migrate.rewriting.plan import Plan, rewrite, sources_yaml
from nbtools.migrate.tables import Catalog
from nbtools.results.migration import Migration, Outputs, Verdict
from nbtools.run.session import Session

LONGEST_SCRIPT = 2_000_000  # characters

type Check = str | Iterable[str] | Mapping[str, str] | None


class Host(Protocol):
    """As much of a project as a migration needs."""

    workspace: Workspace

    def work[T](self, task: Callable[[Session], T], /) -> T: ...


@dataclass(frozen=True)
class _Comparison:
    plan: Plan
    models: Mapping[Table, str]
    copies: Copies
    workspace: Workspace | None  # the user's, if the models are theirs
    timezone: str


def migrate(
    project: Host,
    script: str,
    dialect: str = "duckdb",
    *,
    soft_delete: bool = False,
    check: Check = None,
    vars: Mapping[str, Any] | None = None,
    label: str = "Script",
) -> Migration:
    """`check` names models of the user's, to compare with the script in place of ours."""
    origin, dialect = _checked(script, label), _known_dialect(dialect)

    def prepare(session: Session) -> _Comparison:
        engine = session.engine
        if engine.dialect != "duckdb":
            raise Error("migrate writes and checks its models on DuckDB; connect to a DuckDB.")
        nodes = [node for node in session.graph if node.kind in (*REFERABLE_KINDS, "source")]
        # A ref() is preferred to a source() for the same table, so those come last.
        nodes.sort(key=lambda node: node.kind != "source")
        catalog = Catalog(engine, {session.relation(node).key: node for node in nodes})
        try:
            plan = rewrite(origin.text, dialect, catalog, soft_delete=soft_delete, vars=vars or {})
        except Error as error:
            raise error.at(origin) from None
        copies, models = Copies(), _paired(plan, check) if check else plan.outputs
        for each in plan.inputs:
            if each.is_stored:
                copies.add(engine, each.relation, each.shape.stored)
        for node in upstream(project.workspace, models.values(), plan.inputs)[1] if check else ():
            relation = session.relation(node)
            if relation not in copies.selects and engine.find(relation):
                copies.add(engine, relation, catalog.shape(relation).columns)
        timezone = engine.value("select current_setting('TimeZone')")
        return _Comparison(plan, models, copies, project.workspace if check else None, timezone)

    comparison = project.work(prepare)
    plan = comparison.plan
    verify = cache(partial(_verify, comparison))
    if check:
        verify()  # now, before the user edits the models
    return Migration(
        plan.models,
        Outputs({table.key.lstrip("#@"): name for table, name in comparison.models.items()}),
        plan.sources,
        tuple(plan.conversions),
        () if check else tuple(plan.notes),
        verify,
        partial(_define, project.workspace, plan.models, plan.sources),
        tuple(comparison.models.values()) if check else (),
    )


def _checked(script: str, label: str) -> Origin:
    if not isinstance(script, str):
        raise Error(f"Expected the text of a script, not {script!r}.")
    if len(script) > LONGEST_SCRIPT:
        message = f"The script is longer than {LONGEST_SCRIPT:,} characters."
        raise Error(message, hint="Split it, and load any rows that it lists as seeds.")
    origin = Origin(label, script.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    for mark in "\0\1":  # the rewrite has its own uses for these
        if mark in script:
            line = origin.line_at(origin.text.index(mark))
            raise Error("This is not SQL: it holds a control character.", origin=origin, line=line)
    return origin


def _known_dialect(name: str) -> str:
    if (dialect := dialects.check(name)) not in DIALECTS:
        raise Error(f"Scripts are migrated from {', '.join(DIALECTS)}, and not from {name}.")
    return dialect


def _paired(plan: Plan, check: Check) -> dict[Table, str]:
    """Which of the script's tables each of the user's models stands for."""
    tables = {table.key: table for table in plan.outputs}
    if not isinstance(check, Mapping):
        words = [check] if isinstance(check, str) else list(check or ())
        only = next(iter(tables)) if len(tables) == len(words) == 1 else ""
        check = {
            table or only or model: model for table, _, model in (w.rpartition("=") for w in words)
        }
    keys = Outputs({key: key for key in tables})
    try:
        return {tables[keys[table]]: model for table, model in check.items()}
    except KeyError as missing:
        unconverted = [each for each in plan.conversions if each.status == "not converted"]
        hint = did_you_mean(missing.args[0], tables) or (
            f"It writes {', '.join(tables)}. Say which one a model stands for, as TABLE=MODEL."
        )
        if unconverted:
            hint = f"Line {unconverted[0].line} is not converted. {unconverted[0].note}"
        raise Error(f"The script writes no table {missing.args[0]}.", hint=hint) from None


def _define(workspace: Workspace, models: Mapping[str, str], sources: str) -> None:
    if sources:
        workspace.define(cells.definition("yaml", None, sources))
    dialect = "duckdb" if workspace.scope.setting("dialect") else None
    for name, sql in models.items():
        workspace.define(cells.definition("model", name, sql, dialect=dialect))


def _own_workspace(plan: Plan) -> Workspace:
    """Our models, with stand-ins for what they read and none of the project's settings."""
    workspace = Workspace({"name": "dev", "type": "duckdb", "database": "memory", "schema": "main"})
    read = [each for each in plan.inputs if each.reference.kind == "source"]
    stand_ins = {each.reference.name: "select 1" for each in plan.inputs if each not in read}
    _define(workspace, stand_ins | plan.models, sources_yaml(read, "memory"))
    return workspace


def _verify(comparison: _Comparison) -> Verdict:
    plan, copies = comparison.plan, comparison.copies
    if not comparison.models:
        return Verdict()
    workspace = comparison.workspace or _own_workspace(plan)
    own = None
    if copies.has_rows and all(each.is_stored for each in plan.inputs):
        label = f"the first {MOST_ROWS:,} rows of " * copies.is_cut_short + "your tables"
        rows = {each: copies.selects[each.relation] for each in plan.inputs}
        own = Sample(label, [rows], {}, datetime.now())
    with contextlib.closing(connect(":memory:")) as scratch:

        def compare() -> Verdict:
            scratch.execute(f"set TimeZone = {scratch.literal(comparison.timezone)}")
            builder = Builder(scratch, workspace, comparison.models.values(), plan.inputs)
            read: set[Relation] = {each.relation for each in plan.inputs}
            for relation in copies.selects.keys() - read:
                builder.provide(relation, copies.selects[relation])
            is_ours = comparison.workspace is None
            return Verifier(plan, builder, comparison.models, is_ours=is_ours).verify(own)

        verdict = scratch.work(compare)
    copies.remove()
    return verdict

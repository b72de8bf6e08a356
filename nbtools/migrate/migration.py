"""`migrate`: rewrite a script, and set up its comparison with the models."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

from nbtools import dialects
from nbtools.dialects.tokens import DIALECTS
from nbtools.engines import connect
from nbtools.engines.relation import Relation
from nbtools.errors import Error, Origin, did_you_mean
from nbtools.graph.nodes import Node
from nbtools.load import cells
from nbtools.load.definitions import Definition
from nbtools.load.workspace import Workspace
from nbtools.migrate.applying import Claim, define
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
    label: str | None = None,
    home: str | None = None,
    out: Path | None = None,
) -> Migration:
    """`check` names models of the user's, to compare with the script in place of ours.

    An edited script is known again by its `home`, such as its cell, or else by its `label`.
    The models will be written to `out`, so their names may be those of the files there.
    """
    origin, dialect = _checked(script, label or "Script"), _known_dialect(dialect)
    workspace = project.workspace
    claim = Claim(workspace, origin.text, home or label)

    def planned(catalog: Catalog) -> Plan:
        try:
            return rewrite(origin.text, dialect, catalog, soft_delete=soft_delete, vars=vars or {})
        except Error as error:
            raise error.at(origin) from None

    def prepare(session: Session) -> _Comparison:
        engine, others = session.engine, claim.others()
        if engine.dialect != "duckdb":
            raise Error("migrate writes and checks its models on DuckDB; connect to a DuckDB.")
        # First as if the project's models could be replaced, for they may be these very ones.
        data = {name for name, holder in others.items() if holder.kind in ("seed", "snapshot")}
        plan = planned(catalog := Catalog(session, claim, data))
        held = {name for name, holder in others.items() if not _is_file_in(holder, out)}
        wanted = [name for name in plan.models if name in held]
        if wanted and not check and not claim.is_defined_already(plan.models):
            plan = planned(catalog := Catalog(session, claim, held | data))
            plan.notes.extend(_left_alone(name, others[name]) for name in wanted)
        copies, models = Copies(), _paired(plan, check) if check else plan.outputs
        for each in plan.inputs:
            if each.is_stored:
                rows = catalog.readable(each.relation)
                copies.add(engine, each.relation, each.shape.stored, rows)
        if check:
            with _frames_as_models(workspace, plan):
                roots = upstream(workspace, models.values(), plan.inputs)[1]
            for relation in map(session.relation, roots):
                if relation not in copies.selects and engine.find(relation):
                    copies.add(engine, relation, catalog.shape(relation).columns, relation)
        timezone = engine.value("select current_setting('TimeZone')")
        return _Comparison(plan, models, copies, workspace if check else None, timezone)

    comparison = project.work(prepare)
    plan = comparison.plan
    verify = cache(partial(_verify, comparison))
    if check:
        with _frames_as_models(workspace, plan):
            verify()  # now, before the user edits the models
    return Migration(
        plan.models,
        Outputs({table.key.lstrip("#@"): name for table, name in comparison.models.items()}),
        plan.sources,
        tuple(plan.conversions),
        () if check else tuple(plan.notes),
        verify,
        partial(claim.apply, plan.models, plan.sources),
        tuple(comparison.models.values()) if check else (),
    )


def _is_file_in(holder: Definition | Node, folder: Path | None) -> bool:
    if not (folder and isinstance(holder, Definition) and holder.root) or holder.in_cell:
        return False
    return (holder.root / holder.path).resolve() == (folder / f"{holder.name}.sql").resolve()


def _left_alone(name: str, holder: Definition | Node) -> str:
    if not holder.script_marks:
        return f"The project has its own {name}, which is left as it is."
    return (
        f"{name} came from another script, and is left as it is."
        " Scripts with one label replace each other's models."
    )


@contextlib.contextmanager
def _frames_as_models(workspace: Workspace, plan: Plan) -> Iterator[None]:
    """The scratch database has tables for the frames, and a ref() reaches one through a node."""
    names = [each.reference.name for each in plan.inputs if each.is_frame]
    with contextlib.ExitStack() as cleanup:
        for name in names:
            key = workspace.define(cells.definition("model", name, "select 1"))
            cleanup.callback(workspace.forget, key)
        yield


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


def _own_workspace(plan: Plan) -> Workspace:
    """Our models, with stand-ins for what they read and none of the project's settings."""
    workspace = Workspace({"name": "dev", "type": "duckdb", "database": "memory", "schema": "main"})
    read = [each for each in plan.inputs if each.reference.kind == "source"]
    stand_ins = {each.reference.name: "select 1" for each in plan.inputs if each not in read}
    define(workspace, stand_ins | plan.models, sources_yaml(read, "memory"))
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

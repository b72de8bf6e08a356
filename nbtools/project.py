"""The Python interface. Each method is one command, whose work is done elsewhere."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

lazy import pandas as pd

from nbtools.errors import Error, did_you_mean, scrub
from nbtools.graph.config import KEYS as CONFIG_KEYS
from nbtools.graph.nodes import Node
from nbtools.graph.selection import INDIRECT_MODES
from nbtools.load.definitions import Definition, Key
from nbtools.results.run import RunFailed, RunResults
from nbtools.workbench import Vars, Workbench
lazy from nbtools.analysis.column_watch import ColumnWatch
lazy from nbtools.analysis.compare import compare
lazy from nbtools.analysis.diff import diff
lazy from nbtools.analysis.drift import drift
lazy from nbtools.analysis.keys import keys
lazy from nbtools.analysis.lineage.explorer import Explorer
lazy from nbtools.analysis.preview import preview
lazy from nbtools.analysis.replay import replay
lazy from nbtools.analysis.trace import trace
lazy from nbtools.export.export import export
lazy from nbtools.inputs.rows import ReadOptions
lazy from nbtools.load import cells, seeds
lazy from nbtools.migrate.migration import migrate
lazy from nbtools.results.base import Notice
lazy from nbtools.results.diff import Diff
lazy from nbtools.results.drift import Drift
lazy from nbtools.results.history import History
lazy from nbtools.results.keys import Keys
lazy from nbtools.results.migration import Migration
lazy from nbtools.results.preview import Preview
lazy from nbtools.results.replay import Replay
lazy from nbtools.results.trace import Trace
lazy from nbtools.run import queries, tasks
lazy from nbtools.run.history import history, last_diff, undo
lazy from nbtools.run.session import Session

type Selectors = str | Iterable[str] | None


class Project(Workbench):
    """Models, and the database that they are built in.

    `database` is ":memory:", a file's path, a DuckDB connection, or "sc://host:port" for Spark.
    """

    # Defining

    def define(
        self,
        definition: Definition,
        instead_of: Key | None = None,
        vars: Vars = None,
        to_run: bool = False,
    ) -> Key:
        self.parse("run", vars)
        return self.workspace.define(definition, instead_of, to_run=to_run)

    def model(self, name: str, sql: str, dialect: str | None = None) -> None:
        self.define(cells.definition("model", name, sql, dialect=dialect))

    def singular_test(self, name: str, sql: str) -> None:
        self.define(cells.definition("test", name, sql))

    def macros(self, text: str, label: str | None = None) -> None:
        self.define(cells.definition("macros", label, text))

    def yaml(self, text: str, label: str | None = None, project: bool = False) -> None:
        """Properties; or with `project`, what dbt_project.yml would hold."""
        self.define(cells.definition("yaml", label, text, project=project))

    def sqlx(self, name: str, text: str) -> None:
        self.define(cells.definition("sqlx", name, text))

    def includes(self, name: str, text: str) -> None:
        self.define(cells.definition("includes", name, text))

    def seed(
        self,
        path_or_frame: Any,
        name: str | None = None,
        replace: bool = False,
        vars: Vars = None,
        **config: Any,
    ) -> RunResults:
        """Define a seed and load it. `config` says how to read a file, where that is ambiguous."""
        _refuse_unknown_options(config)
        definition = seeds.definition(path_or_frame, name, config)
        before = self.workspace.definitions.get(definition.key)
        try:
            key = self.define(definition, vars=vars, to_run=True)
            return self.run_definition(key, vars, replace=replace)
        except BaseException:
            if before:
                self.workspace.define(before)
            else:
                self.workspace.forget(definition.key)
            raise

    def drop(self, name: str) -> str | None:
        """Forget a definition, and drop what nbtools built for it. Returns what was dropped.

        Of a cell that overrides a file, only the override ends: the table is the file's too.
        """
        workspace = self.workspace

        def named() -> Node | None:
            return next((node for node in workspace.graph if node.name == name), None)

        def task(session: Session) -> str | None:
            definitions, node = workspace.definitions, named()
            keys = [key for key, one in definitions.items() if one.name == name and one.in_cell]
            for key in keys:
                workspace.forget(key)
            # A file that does not parse gives no node, and may be the one that was overridden.
            if keys and self.folder and (named() or workspace.problems):
                return None
            dropped = tasks.drop(session, node, name)
            if not (keys or node or dropped):
                session.node(name)
            return dropped

        return self.work(task)

    # Building

    def run(
        self, select: Selectors = None, full_refresh: bool = False, vars: Vars = None, **flags: Any
    ) -> RunResults:
        """Build the selected models. Raises an Error, with `.results`, if any fails."""
        return self.execute("run", select, vars=vars, full_refresh=full_refresh, **flags)

    def build(
        self, select: Selectors = None, full_refresh: bool = False, vars: Vars = None, **flags: Any
    ) -> RunResults:
        """Seeds, models, snapshots and tests, in order."""
        return self.execute("build", select, vars=vars, full_refresh=full_refresh, **flags)

    def test(
        self, select: Selectors = None, full_refresh: bool = False, vars: Vars = None, **flags: Any
    ) -> RunResults:
        return self.execute("test", select, vars=vars, full_refresh=full_refresh, **flags)

    def snapshot(self, select: Selectors = None, vars: Vars = None, **flags: Any) -> RunResults:
        return self.execute("snapshot", select, vars=vars, **flags)

    def execute(
        self,
        command: str,
        select: Selectors = None,
        exclude: Selectors = None,
        vars: Vars = None,
        indirect_selection: str | None = None,
        kinds: Callable[[str], bool] = bool,
        **flags: Any,
    ) -> RunResults:
        """Any of dbt's run, build, test, seed and snapshot."""

        def task(session: Session) -> RunResults:
            self.check()
            session = _under_project_flags(session)
            nodes, remarks = selected(session, select, exclude, indirect_selection)
            nodes = [n for n in nodes if tasks.is_run_by(command, n) and kinds(n.kind)]
            if session.options.warn_error and not nodes:
                raise Error(
                    " ".join([*remarks, "There is nothing to do, and warnings are errors."])
                )
            return tasks.run_selected(session, nodes, remarks)

        return succeeded(self.work(task, command, vars, **flags))

    def run_definition(self, key: Key, vars: Vars = None, **flags: Any) -> RunResults:
        """Build what one cell defines, after any ancestor that is unbuilt or edited."""

        def task(session: Session) -> RunResults:
            nodes = [n for n in self.workspace.nodes_of(key) if n.is_enabled and n.kind != "source"]
            watch = ColumnWatch(session, nodes)
            results = tasks.run_cell(session, nodes) if nodes else RunResults()
            watch.report(results)
            return results

        return succeeded(self.work(task, "run", vars, **flags))

    def run_operation(self, macro: str, args: Vars = None, vars: Vars = None) -> RunResults:
        def task(session: Session) -> RunResults:
            self.check()
            return queries.run_operation(session, macro, args or {})

        return succeeded(self.work(task, "run-operation", vars))

    # Looking

    def ls(
        self,
        select: Selectors = None,
        exclude: Selectors = None,
        vars: Vars = None,
        indirect_selection: str | None = None,
    ) -> list[Node]:
        def task(session: Session) -> list[Node]:
            self.workspace.check()
            return selected(session, select, exclude, indirect_selection)[0]

        return self.work(task, "list", vars)

    def compile(self, name: str, full_refresh: bool = False, vars: Vars = None) -> str:
        """The SQL that a run would send now."""
        return self.work(
            lambda session: scrub(session.compile(session.node(name)).sql),
            "compile",
            vars,
            full_refresh=full_refresh,
        )

    def query(self, sql: str, vars: Vars = None) -> pd.DataFrame:
        """Run templated SQL of any kind."""
        return self.work(
            lambda session: queries.query(session, sql, session.engine.frame), vars=vars
        )

    def show(self, name: Any, cte: str | None = None) -> Preview:
        """A model's rows, or those of one of its CTEs, with a profile of each column."""
        return self.work(lambda session: preview(session, name, cte), "compile")

    def diff(self, a: Any, b: Any = None, key: str | Sequence[str] | None = None) -> Diff:
        """What a model's last run changed; or how relation or frame `b` differs from `a`."""
        if b is None and key:
            raise Error("--key is for comparing two relations; a run's diff uses its unique_key.")
        if b is None:
            return self.work(lambda session: last_diff(session, a), "compile")
        return self.work(lambda session: diff(session, a, b, key), "compile")

    def history(self, name: str, clear: bool = False) -> History:
        return self.work(lambda session: history(session, name, clear), "compile")

    def undo(self, name: str) -> Notice:
        """Take back the model's last run."""
        return self.work(lambda session: undo(session, name), "compile")

    def drift(self, name: str, vars: Vars = None) -> Drift:
        """The changes that would turn the model's table into its full refresh."""
        return self.work(lambda session: drift(session, name), "compile", vars)

    def replay(self, name: str, source: str, by: str, vars: Vars = None) -> Replay:
        """Feed `source` to the model in a scratch space, one value of `by` at a time."""
        return self.work(lambda session: replay(session, name, source, by), "compile", vars)

    def keys(
        self,
        name: Any,
        fields: str | Sequence[str] | None = None,
        vars: Vars = None,
        row: int | None = None,
    ) -> Keys:
        """How a model's surrogate keys are made and where they collide; or try `fields` as one."""
        return self.work(lambda session: keys(session, name, fields, row), "compile", vars)

    def trace(self, name: str, vars: Vars = None) -> Trace:
        """How a model's template became its SQL."""
        return self.work(lambda session: trace(session, name), "compile", vars)

    def compare(self, name: str, on: Any, rows: int = 10_000) -> Diff:
        """How the model's rows differ on another engine, given one sample of its inputs."""
        return self.work(lambda session: compare(session, name, on, rows), "compile")

    def migrate(self, script: str, dialect: str = "duckdb", **options: Any) -> Migration:
        """Models for a DML script or procedure. Options: soft_delete, check, vars and label."""
        return migrate(self, script, dialect, **options)

    def lineage(self, name: str | None = None, column: str | None = None) -> Any:
        """The graph, or the part that a name or selector chooses; or one column's lineage."""
        return Explorer(self).lineage(name, column)

    def export(self, folder: str | os.PathLike[str]) -> Notice:
        """Write the definitions as a dbt project."""
        return self.work(lambda session: export(session, self.workspace, Path(folder)), "compile")


_current: list[Project] = []


def current() -> Project:
    """The project that the magics use."""
    if not _current:
        _current.append(Project())
    return _current[0]


def close_current() -> None:
    while _current:
        _current.pop().close()


def selected(
    session: Session, select: Selectors, exclude: Selectors, indirect: str | None
) -> tuple[list[Node], list[str]]:
    """The chosen nodes, and remarks on the selectors."""
    indirect = indirect or session.scope.flag("indirect_selection") or "eager"
    if indirect not in INDIRECT_MODES:
        raise Error(f"indirect_selection is one of {', '.join(INDIRECT_MODES)}, not {indirect!r}.")
    return tasks.select(session, _words(select), _words(exclude), indirect)


def _refuse_unknown_options(config: Iterable[str]) -> None:
    """Taken for a config of the user's own, pandas' `sheet_name` would load the wrong sheet."""
    options = [field.name for field in fields(ReadOptions)]
    for key in config:
        if key not in options and key not in CONFIG_KEYS:
            hint = did_you_mean(key, options) or f"Its options are {', '.join(options)}."
            raise Error(f"seed has no option '{key}'.", hint=hint)


def _under_project_flags(session: Session) -> Session:
    on: dict[str, Any] = {
        key: True for key in ("warn_error", "fail_fast") if session.scope.flag(key)
    }
    return replace(session, options=replace(session.options, **on)) if on else session


def _words(selectors: Selectors) -> list[str]:
    if selectors is None:
        return []
    is_many = isinstance(selectors, Iterable) and not isinstance(selectors, str)
    return list(map(str, selectors)) if is_many else [str(selectors)]


def succeeded(results: RunResults) -> RunResults:
    if results.exit_code:
        raise RunFailed(results)
    return results

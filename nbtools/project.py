"""The Python interface. Each method is one command, whose work is done elsewhere."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from nbtools import engines
from nbtools.engines.base import Engine
from nbtools.errors import Error
from nbtools.graph.dag import Graph
from nbtools.graph.nodes import Node
from nbtools.jinja.scope import Invocation
from nbtools.load import cells, seeds
from nbtools.load.definitions import Definition, Key
from nbtools.load.workspace import Workspace
from nbtools.results.run import Progress, RunFailed, RunResults
from nbtools.run import queries, tasks
from nbtools.run.ledger import Ledger
from nbtools.run.session import Options, Session

if TYPE_CHECKING:
    import pandas as pd

    from nbtools.load.folder import Folder
    from nbtools.results.base import Notice
    from nbtools.results.diff import Diff
    from nbtools.results.drift import Drift
    from nbtools.results.history import History
    from nbtools.results.keys import Keys
    from nbtools.results.migration import Migration
    from nbtools.results.preview import Preview
    from nbtools.results.replay import Replay
    from nbtools.results.trace import Trace

T = TypeVar("T")
Selectors = str | Iterable[str] | None
Vars = Mapping[str, Any] | None
Watcher = Callable[[Progress], contextlib.AbstractContextManager[Callable[[], None] | None]]


class Project:
    """Models, and the database that they are built in.

    `database` is ":memory:", a file's path, a DuckDB connection, or "sc://host:port" for Spark.
    """

    def __init__(self, database: Any = ":memory:") -> None:
        self._prepare(database)
        self.connect(database)

    def _prepare(self, database: Any) -> None:
        self.workspace = Workspace({})
        self.folder: Folder | None = None  # the opened project, if any
        self.namespace: Mapping[str, Any] = vars(sys.modules["__main__"])  # where frames are found
        self.watcher: Watcher = lambda progress: contextlib.nullcontext()
        self._database = database
        self._link: tuple[Engine, Ledger] | None = None
        self._is_closed = False

    # The database

    @classmethod
    def open(cls, path: str | os.PathLike[str], database: Any = None, **profile: Any) -> Self:
        """A dbt project, a Dataform workspace or a notebook. `database` overrides its profile."""
        project = cls.__new__(cls)
        project._prepare(database)
        project.load(path, database, **profile)
        return project

    def load(self, path: str | os.PathLike[str], database: Any = None, **profile: Any) -> None:
        """Open a project's files here, beside any cells. It connects when first needed."""
        from nbtools.load.folder import open_folder

        folder = open_folder(Path(path), database, **profile)
        self.workspace.sync((), [k for k, d in self.workspace.definitions.items() if not d.in_cell])
        self.release()
        self.folder, self._database = folder, folder.database
        self.workspace.retarget(folder.target)
        folder.refresh(self.workspace)

    def connect(self, database: Any) -> None:
        """Build in another database from now on. The definitions stay."""
        engine = engines.connect(database)
        self.release()
        is_file = isinstance(database, str | os.PathLike) and os.path.isfile(database)  # noqa: PTH113
        self._database = Path(database).resolve() if is_file else database
        self._link, self._is_closed = (engine, Ledger(engine)), False
        target = {"name": "dev", "schema": engine.default_schema, "profile_name": "notebook"}
        if self.folder:
            target = self.folder.target
            self.folder.configure(engine)
        target = {"threads": 1, **target, "type": engine.dialect, "database": engine.database}
        self.workspace.retarget({"target_name": target["name"], **target})

    @property
    def engine(self) -> Engine:
        return self._linked()[0]

    @property
    def connection(self) -> Any:
        """The DuckDB connection, or the Spark session."""
        return self.engine.connection

    @property
    def is_connected(self) -> bool:
        return self._link is not None

    def release(self) -> None:
        """Let go of the database, for another process to use, until it is next needed."""
        link, self._link = self._link, None
        if link:
            link[0].close()

    def close(self) -> None:
        self.release()
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _linked(self) -> tuple[Engine, Ledger]:
        if self._is_closed:
            raise Error("This project is closed.", hint="Call connect() to use it again.")
        if self._link is None:
            self.connect(self._database)
        assert self._link
        return self._link

    # Commands

    def parse(self, which: str = "parse", vars: Vars = None, **flags: Any) -> Graph:
        """Start a command: take in edited files and its vars. Needs no database."""
        self.workspace.begin(
            Invocation(which, vars or {}, {k.upper(): v for k, v in flags.items()})
        )
        if self.folder:
            self.folder.refresh(self.workspace)
        return self.workspace.graph

    def work(
        self, task: Callable[[Session], T], which: str = "show", vars: Vars = None, **flags: Any
    ) -> T:
        """Run `task` as one command, which Stop can interrupt. The flags are those of `Options`."""
        engine, ledger = self._linked()
        session = Session(
            engine,
            self.parse(which, vars, **flags),
            self.workspace.scope,
            self.namespace,
            ledger=ledger,
            options=Options(**flags),
        )
        try:
            with self.watcher(session.progress) as tick:
                return engine.work(lambda: task(session), tick)
        except BaseException:
            ledger.forget()
            raise

    def check(self) -> None:
        """Raise whatever would stop dbt from starting: a parse error, a missing ref, a cycle."""
        from nbtools.inputs.frames import is_frame

        graph = self.workspace.graph
        self.workspace.check()
        graph.check(graph, lambda name: is_frame(self.namespace.get(name)))
        graph.in_order(graph)

    # Defining

    def define(
        self, definition: Definition, instead_of: Key | None = None, vars: Vars = None
    ) -> Key:
        self.parse("run", vars)
        return self.workspace.define(definition, instead_of)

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
        self, path_or_frame: Any, name: str | None = None, replace: bool = False, **config: Any
    ) -> RunResults:
        """Define a seed and load it. `config` says how to read a file, where that is ambiguous."""
        definition = seeds.definition(path_or_frame, name, config)
        before = self.workspace.definitions.get(definition.key)
        try:
            return self.run_definition(self.define(definition), replace=replace)
        except BaseException:
            self.workspace.define(before) if before else self.workspace.forget(definition.key)
            raise

    def drop(self, name: str) -> str | None:
        """Forget a definition, and drop what nbtools built for it. Returns what was dropped."""

        def task(session: Session) -> str | None:
            definitions = self.workspace.definitions
            keys = [key for key, one in definitions.items() if one.name == name and one.in_cell]
            nodes = [node for node in session.graph if node.name == name]
            dropped = tasks.drop(session, next(iter(nodes), None), name)
            if not (keys or nodes or dropped):
                session.node(name)
            for key in keys:
                self.workspace.forget(key)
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
        indirect_selection: str = "eager",
        **flags: Any,
    ) -> RunResults:
        """Any of dbt's run, build, test, seed and snapshot."""

        def task(session: Session) -> RunResults:
            self.check()
            nodes, remarks = tasks.select(
                session, _words(select), _words(exclude), indirect_selection
            )
            return tasks.run_selected(
                session, [n for n in nodes if tasks.is_run_by(command, n)], remarks
            )

        return _succeeded(self.work(task, command, vars, **flags))

    def run_definition(self, key: Key, vars: Vars = None, **flags: Any) -> RunResults:
        """Build what one cell defines, after any ancestor that is unbuilt or edited."""

        def task(session: Session) -> RunResults:
            nodes = [n for n in self.workspace.nodes_of(key) if n.is_enabled and n.kind != "source"]
            return tasks.run_cell(session, nodes) if nodes else RunResults()

        return _succeeded(self.work(task, "run", vars, **flags))

    def run_operation(self, macro: str, args: Vars = None, vars: Vars = None) -> RunResults:
        def task(session: Session) -> RunResults:
            self.check()
            return queries.run_operation(session, macro, args or {})

        return _succeeded(self.work(task, "run-operation", vars))

    # Looking

    def ls(
        self, select: Selectors = None, exclude: Selectors = None, vars: Vars = None
    ) -> list[Node]:
        def task(session: Session) -> list[Node]:
            self.workspace.check()
            return tasks.select(session, _words(select), _words(exclude))[0]

        return self.work(task, "list", vars)

    def compile(self, name: str, full_refresh: bool = False, vars: Vars = None) -> str:
        """The SQL that a run would send now."""
        return self.work(
            lambda session: session.compile(session.node(name)).sql,
            "compile",
            vars,
            full_refresh=full_refresh,
        )

    def query(self, sql: str, vars: Vars = None) -> pd.DataFrame:
        """Run templated SQL of any kind."""
        return self.work(
            lambda session: queries.query(session, sql, session.engine.frame), vars=vars
        )

    def show(self, name: str, cte: str | None = None) -> Preview:
        """A model's rows, or those of one of its CTEs, with a profile of each column."""
        return self._call("analysis.preview.preview", name, cte)

    def diff(self, a: Any, b: Any = None, key: str | Sequence[str] | None = None) -> Diff:
        """What a model's last run changed; or how relation or frame `b` differs from `a`."""
        if b is None:
            return self._call("run.history.last_diff", a)
        return self._call("analysis.diff.diff", a, b, key)

    def history(self, name: str, clear: bool = False) -> History:
        return self._call("run.history.history", name, clear)

    def undo(self, name: str) -> Any:
        """Take back the model's last run."""
        return self._call("run.history.undo", name)

    def drift(self, name: str) -> Drift:
        """The changes that would turn the model's table into its full refresh."""
        return self._call("analysis.drift.drift", name)

    def replay(self, name: str, source: str, by: str) -> Replay:
        """Feed `source` to the model in a scratch space, one value of `by` at a time."""
        return self._call("analysis.replay.replay", name, source, by)

    def keys(
        self,
        name: Any,
        fields: str | Sequence[str] | None = None,
        vars: Vars = None,
        row: int | None = None,
    ) -> Keys:
        """How a model's surrogate keys are made and where they collide; or try `fields` as one."""
        return self._call("analysis.keys.keys", name, fields, row, vars=vars)

    def trace(self, name: str, vars: Vars = None) -> Trace:
        """How a model's template became its SQL."""
        return self._call("analysis.trace.trace", name, vars=vars)

    def migrate(self, script: str, dialect: str = "duckdb", **options: Any) -> Migration:
        """Models for a DML script or procedure. The options are soft_delete, check and vars."""
        from nbtools.migrate.migration import migrate

        return migrate(self, script, dialect, **options)

    def lineage(self, name: str | None = None, column: str | None = None) -> Any:
        """The graph, or the part that a name or selector chooses; or one column's lineage."""
        from nbtools.analysis.lineage.explorer import Explorer

        return Explorer(self).lineage(name, column)

    def export(self, folder: str | os.PathLike[str]) -> Notice:
        """Write the definitions as a dbt project."""
        return self._call("export.export.export", self.workspace, Path(folder))

    def _call(self, function: str, /, *args: Any, vars: Vars = None, **kwargs: Any) -> Any:
        """Run a function of a session, importing its module only now."""
        module, _, name = function.rpartition(".")
        task = getattr(import_module(f"nbtools.{module}"), name)
        return self.work(lambda session: task(session, *args, **kwargs), "compile", vars)


_current: list[Project] = []


def current() -> Project:
    """The project that the magics use."""
    if not _current:
        _current.append(Project())
    return _current[0]


def close_current() -> None:
    while _current:
        _current.pop().close()


def _words(selectors: Selectors) -> list[str]:
    return [selectors] if isinstance(selectors, str) else list(selectors or ())


def _succeeded(results: RunResults) -> RunResults:
    if results.exit_code:
        raise RunFailed(results)
    return results

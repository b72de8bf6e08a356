"""A workspace joined to a database: the connection's life, and how a command runs on it."""

import contextlib
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from nbtools import engines
from nbtools.errors import Error
from nbtools.graph.dag import Graph, Undefined
from nbtools.inputs.frames import is_frame
from nbtools.jinja.scope import Invocation
from nbtools.load.workspace import Workspace
from nbtools.results.run import Progress
lazy from nbtools.engines.base import Engine
lazy from nbtools.load.folder import Folder, open_folder
lazy from nbtools.run.ledger import Ledger
lazy from nbtools.run.session import Options, Session

type Vars = Mapping[str, Any] | None
type Watcher = Callable[[Progress], contextlib.AbstractContextManager[Callable[[], None] | None]]


class Workbench:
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
        self._checked_shape: int | None = None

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
        folder = open_folder(Path(path), database, **profile)
        self.workspace.sync((), [k for k, d in self.workspace.definitions.items() if not d.in_cell])
        self.release()
        self.folder, self._database = folder, folder.database
        self._is_closed = False
        self.workspace.retarget(folder.target)
        folder.refresh(self.workspace)

    def connect(self, database: Any) -> None:
        """Build in another database from now on. The definitions stay."""
        engine = engines.connect(database)
        self.release()
        if self.folder:
            try:
                self.folder.configure(engine)
            except BaseException:  # or the next command would run without the profile's settings
                engine.close()
                raise
        is_file = isinstance(database, str | os.PathLike) and os.path.isfile(database)  # noqa: PTH113
        self._database = Path(database).resolve() if is_file else database
        self._link, self._is_closed = (engine, Ledger(engine)), False
        own = {"name": "dev", "schema": engine.default_schema, "profile_name": "notebook"}
        target: Mapping[str, Any] = self.folder.target if self.folder else own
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
        if not isinstance(vars, Mapping | None):
            raise Error(f"vars must be a dict, not {vars!r}.")
        self.workspace.begin(
            Invocation(which, vars or {}, {k.upper(): v for k, v in flags.items()})
        )
        if self.folder:
            self.folder.refresh(self.workspace)
        return self.workspace.graph

    def work[T](
        self, task: Callable[[Session], T], which: str = "show", vars: Vars = None, **flags: Any
    ) -> T:
        """Run `task` as one command, which Stop can interrupt. The flags are those of `Options`."""
        engine, ledger = self._linked()
        ledger.begin()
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
        except Undefined:
            self.workspace.check()  # the name may be that of something that does not parse
            raise
        except BaseException:
            ledger.forget()
            raise

    def check(self) -> None:
        """Raise whatever would stop dbt from starting: a parse error, a missing ref, a cycle."""
        workspace, frames = self.workspace, []
        workspace.check()
        if self._checked_shape == workspace.graph.shape:
            return

        def is_a_frame(name: str) -> bool:
            frames.append(name)
            return is_frame(self.namespace.get(name))

        graph = workspace.graph
        try:
            graph.check(graph, is_a_frame)
        except Undefined as error:
            if self.folder is None:
                error.hint += (
                    "\nAs in dbt, this stops every run. Mend that cell or delete it."
                    " %nb drop removes its model too, but also the model's table."
                )
            raise
        graph.in_order(graph)
        self._checked_shape = None if frames else graph.shape  # a frame may go at any time

"""An opened project: its profile, and its files kept in step with a workspace."""

from __future__ import annotations

import os
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nbtools.errors import Error, did_you_mean
from nbtools.load import packages
from nbtools.load.definitions import Definition
from nbtools.load.profile import Choice, Profile, read_profile, stand_in
from nbtools.load.project_files import PROJECT_FILE, File, Package, Stamp, read_origin, rendered
from nbtools.load.properties import named_list
from nbtools.load.yaml_text import read_mapping

if TYPE_CHECKING:
    from nbtools.engines.base import Engine
    from nbtools.load.workspace import Workspace

DATAFORM_FILES = ("workflow_settings.yaml", "dataform.json")
_SELECTORS_FILE = "selectors.yml"
_CLOCK_TICK_NS = 20_000_000  # a file's time moves in steps, so a new one may change unseen


class Folder(ABC):
    """What `Project.open` gives a project."""

    def __init__(self, root: Path, profile: Profile) -> None:
        self.root, self.profile = root, profile
        self.database, self.target = profile.database, profile.target
        if root != Path.cwd():  # external models write their files from here
            self.target = {**profile.target, "project_dir": str(root)}

    @abstractmethod
    def refresh(self, workspace: Workspace) -> None:
        """Take in what has changed on disk. Called before every command."""

    @property
    def target_folder(self) -> Path:
        return self.root / "target"

    def configure(self, engine: Engine) -> None:
        """Set up a new connection as the profile says, if it is of the profile's kind."""
        if engine.dialect != self.target["type"]:
            return
        # SQL names files from the project's folder, wherever the notebook is.
        engine.execute(f"set file_search_path = {engine.literal(str(self.root))}")
        for extension in self.profile.extensions:
            try:
                engine.execute(f"load {engine.quote(extension)}")
            except Error:
                self.profile.notes.append(
                    f"The extension {extension} is not installed, and nbtools downloads nothing."
                    f" If a model needs it, run `install {extension}` in DuckDB."
                )
        for statement in self.profile.setup:
            try:
                engine.execute(statement)
            except Error as error:
                raise Error(f"profiles.yml: {error.message}") from None


class DbtFolder(Folder):
    def __init__(self, root: Path, choice: Choice) -> None:
        self._vars = choice.vars
        self._project = Package(root, choice.vars, is_root=True)
        profile = str(self._project.setting("profile", self._project.name))
        super().__init__(root, read_profile(root, profile, choice))
        self._packages: list[Package] = []
        self._layout: list[Stamp | None] = []
        self._files: dict[tuple[str, str], File] = {}
        self._definitions: dict[tuple[str, str], Definition] = {}
        self._scanned_ns = 0

    @property
    def target_folder(self) -> Path:
        return self.root / str(self._project.setting("target-path", "target"))

    def refresh(self, workspace: Workspace) -> None:
        unsure_from, now = self._scanned_ns - _CLOCK_TICK_NS, time.time_ns()
        if not self._packages or self._layout_stamps() != self._layout or self._is_new(unsure_from):
            project = (
                self._project
                if not self._packages
                else Package(self.root, self._vars, is_root=True)
            )
            self._packages = [project, *packages.find_packages(project, self._vars)]
            workspace.scope.selectors = self._selectors()
            self._project, self._layout = project, self._layout_stamps()
        files = {(one.name, file.path): file for one in self._packages for file in one.files()}
        read = {
            place: file.definition()
            for place, file in files.items()
            if self._files.get(place) != file or file.stamp.modified_ns > unsure_from
        }
        old = self._definitions
        changed = [new for place, new in read.items() if old.get(place) != new]
        gone = [old.pop(place).key for place in old.keys() - files.keys()]
        gone += [old[p].key for p, new in read.items() if p in old and old[p].key != new.key]
        is_opening = not old and not self._scanned_ns
        old.update(read)
        self._files, self._scanned_ns = files, now
        # A renamed project gives its files new places but the same keys.
        workspace.sync(changed, set(gone) - {one.key for one in changed})
        if is_opening:
            self._meet_earlier_cells(workspace)

    def _meet_earlier_cells(self, workspace: Workspace) -> None:
        """After an export, for one, the files have the names of the notebook's own definitions."""
        on_disk = {(one.kind, one.name) for one in self._definitions.values() if not one.package}
        # Models last: defining one parses all that is waiting.
        for cell in sorted(workspace.definitions.values(), key=lambda one: one.kind == "model"):
            if cell.path or (cell.kind, cell.name) not in on_disk:
                continue
            if cell.kind == "model":
                workspace.define(cell, instead_of=cell.key)  # now as an override of the file
            elif cell.kind in ("seed", "test", "snapshots", "python"):
                workspace.forget(cell.key)
                self.profile.notes.append(f"The project's {cell.name} replaces the notebook's.")

    def _selectors(self) -> list[dict[str, Any]]:
        if not (self.root / _SELECTORS_FILE).is_file():
            return []
        origin = read_origin(self.root / _SELECTORS_FILE, _SELECTORS_FILE)
        listed = rendered(read_mapping(origin).get("selectors"), origin, self._vars, self.target)
        return named_list(listed, "selectors", origin)

    def _layout_stamps(self) -> list[Stamp | None]:
        """Of what says which packages and folders there are."""
        names = (PROJECT_FILE, ".dbtignore", _SELECTORS_FILE, *packages.LISTS)
        paths = [package.root / name for package in self._packages for name in names]
        return [stamp_if_any(path) for path in (*paths, packages.install_folder(self._project))]

    def _is_new(self, since_ns: int) -> bool:
        return any(stamp and stamp.modified_ns > since_ns for stamp in self._layout)


def stamp_if_any(path: Path) -> Stamp | None:
    try:
        return Stamp.of(path)
    except OSError:
        return None


def is_project(path: Path) -> bool:
    return any((path / name).is_file() for name in (PROJECT_FILE, *DATAFORM_FILES))


def open_folder(path: Path, database: Any = None, **profile: Any) -> Folder:
    """`profile` has any of `profiles_dir`, `profile`, `target` and `vars`, as dbt's flags."""
    if isinstance(database, str | os.PathLike) and ":" not in str(database):
        database = Path(database).expanduser().resolve()
    folder = _folder(path, Choice(database, **profile))
    if isinstance(folder.database, Path) and folder.database.parent == stand_in(folder.root).parent:
        try:
            folder.database.parent.mkdir(exist_ok=True)
        except OSError as error:
            hint = "Name a database elsewhere with --database."
            raise Error(f"There is nowhere to build: {error}.", hint=hint) from None
    return folder


def _folder(given: Path, choice: Choice) -> Folder:
    path = given.expanduser().resolve()
    if not path.exists():
        beside = (str(given.with_name(other.name)) for other in path.parent.glob("*"))
        raise Error(f"There is no project at {given}.", hint=did_you_mean(str(given), beside))
    if path.suffix.lower() == ".ipynb":
        from nbtools.load.notebook import NotebookFolder

        return NotebookFolder(path, choice, _folder)
    root = path.parent if path.name in (PROJECT_FILE, *DATAFORM_FILES) else path
    if (root / PROJECT_FILE).is_file():
        return DbtFolder(root, choice)
    if is_project(root):
        from nbtools.load.dataform_folder import DataformFolder

        return DataformFolder(root, choice)
    below = [str(given / inner.name) for inner in sorted(root.glob("*")) if is_project(inner)]
    raise Error(
        f"{given} is not a project: it has no {PROJECT_FILE} or {DATAFORM_FILES[0]}.",
        hint=f"Did you mean '{below[0]}'?" if below else "Name a project's folder, or an .ipynb.",
    )

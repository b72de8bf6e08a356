"""What every kind of opened project has, and which kind a path is."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from nbtools.errors import Error, did_you_mean
from nbtools.load.profile import Choice, Profile, stand_in
from nbtools.load.project_files import PROJECT_FILE
from nbtools.sqlx import SETTINGS_FILES
lazy from nbtools.engines.base import Engine
lazy from nbtools.load.dataform_folder import DataformFolder
lazy from nbtools.load.dbt_folder import DbtFolder
lazy from nbtools.load.notebook import NotebookFolder
lazy from nbtools.load.workspace import Workspace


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


def is_project(path: Path) -> bool:
    return any((path / name).is_file() for name in (PROJECT_FILE, *SETTINGS_FILES))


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
        return NotebookFolder(path, choice, _folder)
    root = path.parent if path.name in (PROJECT_FILE, *SETTINGS_FILES) else path
    if (root / PROJECT_FILE).is_file():
        return DbtFolder(root, choice)
    if is_project(root):
        return DataformFolder(root, choice)
    below = [str(given / inner.name) for inner in sorted(root.glob("*")) if is_project(inner)]
    raise Error(
        f"{given} is not a project: it has no {PROJECT_FILE} or {SETTINGS_FILES[0]}.",
        hint=f"Did you mean '{below[0]}'?" if below else "Name a project's folder, or an .ipynb.",
    )

"""An opened dbt project, whose files are kept in step with a workspace."""

import time
from pathlib import Path
from typing import Any

from nbtools.inputs.encoding import read_origin
from nbtools.inputs.stamps import CLOCK_TICK_NS, Stamp, stamp_if_any
from nbtools.inputs.yaml_text import read_mapping
from nbtools.load import packages
from nbtools.load.definitions import Definition
from nbtools.load.folder import Folder
from nbtools.load.profile import Choice, read_profile
from nbtools.load.project_files import PROJECT_FILE, File, Package, rendered
from nbtools.load.properties import named_list
lazy from nbtools.load.workspace import Workspace

_SELECTORS_FILE = "selectors.yml"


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
        unsure_from, now = self._scanned_ns - CLOCK_TICK_NS, time.time_ns()
        if not self._packages or self._layout_stamps() != self._layout or self._is_new(unsure_from):
            project = Package(self.root, self._vars, is_root=True)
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
        own = (one for one in self._definitions.values() if not one.package)
        on_disk = {(one.key.kind, one.name) for one in own}
        # Models last: defining one parses all that is waiting.
        for cell in sorted(workspace.definitions.values(), key=lambda one: one.key.kind == "model"):
            if cell.path or (cell.key.kind, cell.name) not in on_disk:
                continue
            if cell.key.kind == "model":
                workspace.define(cell, instead_of=cell.key)  # now as an override of the file
            elif cell.kind in ("seed", "test", "snapshots"):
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

"""A Dataform workspace's files and settings, read from its folder."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nbtools.errors import Error, Origin
from nbtools.inputs.encoding import read_origin
from nbtools.inputs.stamps import CLOCK_TICK_NS, Stamp
from nbtools.inputs.yaml_text import read_yaml
from nbtools.sqlx import SETTINGS_FILES
from nbtools.sqlx.modules import is_definition, is_global
from nbtools.sqlx.settings import Settings, read_settings

MAX_MEGABYTES = 64

_CODE = (".js", ".json")
_CONTENT = (*_CODE, ".sqlx", ".sql", ".md", ".yaml", ".yml")
_NOT_CODE = ("node_modules", "package-lock.json", "target", "venv")


class WorkspaceFiles(NamedTuple):
    settings: Settings
    files: Mapping[str, Origin]  # by path from the root, with forward slashes


class WorkspaceReader:
    """Gives the same WorkspaceFiles until a file changes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._last: tuple[dict[str, Stamp], int, WorkspaceFiles] | None = None

    def read(self) -> WorkspaceFiles:
        now = time.time_ns()
        try:
            stamps = {entry.path: Stamp.of(entry) for entry in _entries(self._folder)}
        except OSError as error:
            raise Error(f"Cannot read the workspace: {error}.") from None
        settled = max(stamps.values(), default=(0, 0))[0] + CLOCK_TICK_NS
        if self._last and self._last[0] == stamps and settled < self._last[1]:
            return self._last[2]
        if sum(size for _, size in stamps.values()) > MAX_MEGABYTES << 20:
            raise Error(f"The code of a workspace may be {MAX_MEGABYTES} MB at most.")
        workspace = self._parsed(list(self._readable(sorted(stamps))))
        if self._last and self._last[2] == workspace:
            workspace = self._last[2]
        self._last = stamps, now, workspace
        return workspace

    def _readable(self, paths: list[str]) -> Iterator[Origin]:
        """A file that may never be required, such as a sample of data, need not be text."""
        for path in paths:
            # relative_to() would take longer than reading the file.
            label = path.removeprefix(str(self._folder)).lstrip(os.sep).replace(os.sep, "/")
            try:
                yield read_origin(Path(path), label)
            except Error:
                if is_definition(label) or is_global(label) or label in SETTINGS_FILES:
                    raise

    def _parsed(self, origins: list[Origin]) -> WorkspaceFiles:
        files = {origin.label: origin for origin in origins}
        names = [name for name in SETTINGS_FILES if name in files]
        if len(names) != 1:
            raise Error(f"{self._folder} must have exactly one of {' and '.join(SETTINGS_FILES)}.")
        origin = files[names[0]]
        written = _parse_json(origin) if names[0].endswith(".json") else read_yaml(origin)
        return WorkspaceFiles(read_settings(names[0], written, origin), files)


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """All that JavaScript may require: it cannot ask for a file while it runs."""
    for entry in list(os.scandir(folder)):
        if entry.name in ("definitions", "includes") and entry.is_dir():
            yield from _files_under(entry.path, _CONTENT)
        elif entry.is_dir(follow_symlinks=False):
            if entry.name not in _NOT_CODE and not entry.name.startswith("."):
                yield from _files_under(entry.path, _CODE, skipped="node_modules")
        elif entry.name.endswith((*_CODE, *SETTINGS_FILES)) and entry.name not in _NOT_CODE:
            yield entry
    packages = [folder]
    for package in packages:
        for name in _dependencies(folder, package / "package.json"):
            installed = folder / "node_modules" / name
            is_inside = ".." not in name and not Path(name).is_absolute()
            if is_inside and installed not in packages and installed.is_dir():
                packages.append(installed)
                yield from _files_under(str(installed), _CODE)


def _files_under(
    folder: str, endings: tuple[str, ...], skipped: str = ""
) -> Iterator[os.DirEntry[str]]:
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            if entry.name != skipped:
                yield from _files_under(entry.path, endings, skipped)
        elif entry.name.endswith(endings) and entry.is_file():
            yield entry


def _dependencies(folder: Path, manifest: Path) -> list[str]:
    label = manifest.relative_to(folder).as_posix()
    content = _parse_json(read_origin(manifest, label)) if manifest.is_file() else {}
    names = content.get("dependencies") if isinstance(content, dict) else None
    if not isinstance(names, dict):
        return []
    return [name for name in names if not name.startswith("@dataform/")]


def _parse_json(origin: Origin) -> Any:
    try:
        return json.loads(origin.text)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", None)
        raise Error(f"This is not valid JSON: {error}.", origin=origin, line=line) from None

"""A Dataform workspace: its files, read from a folder, and what they compile to."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nbtools.errors import Error, Origin
from nbtools.sqlx.actions import Action
from nbtools.sqlx.modules import parse_data
from nbtools.sqlx.settings import SETTINGS_FILES, Settings, read_settings

MAX_MEGABYTES = 64

_CODE = (".js", ".json")
_CONTENT = (*_CODE, ".sqlx", ".sql", ".md", ".yaml", ".yml")


@dataclass(frozen=True, slots=True)
class Workspace:
    settings: Settings
    files: Mapping[str, Origin]  # by path from the root, with forward slashes

    def compile(self, vars: Mapping[str, Any] | None = None) -> list[Action]:
        """Every action, linked; or an error that lists what Dataform would refuse."""
        from nbtools.sqlx.compiler import compile_files
        from nbtools.sqlx.linker import link

        return link(compile_files(self.files, self.settings.with_vars(vars or {})))


def is_workspace(folder: Path) -> bool:
    return any((folder / name).is_file() for name in SETTINGS_FILES)


def read_workspace(folder: Path) -> Workspace:
    names = [name for name in SETTINGS_FILES if (folder / name).is_file()]
    if len(names) != 1:
        raise Error(f"{folder} must have exactly one of {' and '.join(SETTINGS_FILES)}.")
    paths = [path for path in _paths(folder) if path.is_file()]
    if sum(path.stat().st_size for path in paths) > MAX_MEGABYTES << 20:
        raise Error(f"The code of a workspace may be {MAX_MEGABYTES} MB at most.")
    origins = [_read(folder, path) for path in paths]
    origin = _read(folder, folder / names[0])
    written = _parse_json(origin) if names[0].endswith(".json") else parse_data(origin)
    files = {each.label: each for each in (*origins, origin)}
    return Workspace(read_settings(names[0], written, origin), files)


def _paths(folder: Path) -> Iterator[Path]:
    """All that JavaScript may require: it cannot ask for a file while it runs."""
    for child in sorted(folder.iterdir()):
        if child.name.startswith(".") or child.name in ("node_modules", "package-lock.json"):
            continue
        endings = _CONTENT if child.name in ("definitions", "includes") else _CODE
        yield from (path for path in (child, *child.rglob("*")) if path.suffix in endings)
    packages = [folder]
    for package in packages:
        for name in _dependencies(folder, package / "package.json"):
            installed = folder / "node_modules" / name
            if installed not in packages and ".." not in name and not Path(name).is_absolute():
                packages.append(installed)
                yield from (path for path in installed.rglob("*") if path.suffix in _CODE)


def _dependencies(folder: Path, manifest: Path) -> list[str]:
    content = _parse_json(_read(folder, manifest)) if manifest.is_file() else {}
    names = content.get("dependencies") if isinstance(content, dict) else None
    if not isinstance(names, dict):
        return []
    return [name for name in names if not name.startswith("@dataform/")]


def _read(folder: Path, path: Path) -> Origin:
    label = path.relative_to(folder).as_posix()
    try:
        return Origin(label, path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise Error(f"Cannot read {label}: {error}.") from None


def _parse_json(origin: Origin) -> Any:
    try:
        return json.loads(origin.text)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", None)
        raise Error(f"This is not valid JSON: {error}.", origin=origin, line=line) from None

"""The files of one dbt project or package, and the definition that each holds."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

lazy from pathspec import GitIgnoreSpec

from nbtools.errors import Error, Origin
from nbtools.inputs.encoding import read_origin
from nbtools.inputs.stamps import Stamp
from nbtools.inputs.yaml_text import read_mapping
from nbtools.jinja.scope import Invocation, Scope
from nbtools.load.definitions import Definition
lazy from nbtools.jinja.context import Context

PROJECT_FILE = "dbt_project.yml"
_DEFAULT_FOLDERS = {
    "model-paths": "models",
    "seed-paths": "seeds",
    "snapshot-paths": "snapshots",
    "analysis-paths": "analyses",
    "macro-paths": "macros",
    "test-paths": "tests",
}
_OLD_NAMES = {"model-paths": "source-paths", "seed-paths": "data-paths"}
_EVERYWHERE = {".yml": "yaml", ".yaml": "yaml", ".md": "docs"}
_KINDS = {
    "model-paths": {".sql": "model", ".py": "python", **_EVERYWHERE},
    "seed-paths": {".csv": "seed", **_EVERYWHERE},
    "snapshot-paths": {".sql": "snapshots", **_EVERYWHERE},
    "analysis-paths": {".sql": "analysis", **_EVERYWHERE},
    "macro-paths": {".sql": "macros", **_EVERYWHERE},
    "test-paths": {".sql": "test", **_EVERYWHERE},
    "docs-paths": {".md": "docs"},
}
_KINDS_IN_TEST_FOLDERS = {
    "generic": {".sql": "macros", **_EVERYWHERE},
    "fixtures": {".sql": "fixture", ".csv": "fixture"},
}


class File(NamedTuple):
    package: Package
    kind: str
    path: str  # from the package's folder
    folders: tuple[str, ...]  # those below models/, seeds/ and so on
    stamp: Stamp

    def definition(self) -> Definition:
        package, is_seed = self.package, self.kind == "seed"
        file, label = package.root / self.path, package.label(self.path)
        return Definition(
            self.kind,
            file.stem,
            Origin(label) if is_seed else read_origin(file, label),
            package=None if package.is_root else package.name,
            path=self.path,
            folders=self.folders,
            in_cell=False,
            body=file if is_seed else None,
            stamp=str(tuple(self.stamp)) if is_seed else "",
            root=package.root,
        )


class Package:
    """A folder with a dbt_project.yml: the project itself, or one that it uses."""

    def __init__(self, root: Path, vars: Mapping[str, Any] | None, *, is_root: bool) -> None:
        self.root, self.is_root, self._vars = root, is_root, vars
        label = PROJECT_FILE if is_root else f"{root.name}/{PROJECT_FILE}"
        self._origin = read_origin(root / PROJECT_FILE, label)
        self._settings = read_mapping(self._origin)
        self.name = str(self.setting("name", ""))
        if not self.name:
            raise Error(
                "The project needs a name.", origin=self._origin, hint="As in `name: shop`."
            )

    def setting(self, key: str, default: Any = None) -> Any:
        value = rendered(self._settings.get(key), self._origin, self._vars)
        return default if value is None else value

    def label(self, path: str) -> str:
        return path if self.is_root else f"{self.name}/{path}"

    def files(self) -> Iterator[File]:
        yield File(self, "project", PROJECT_FILE, (), Stamp.of(self.root / PROJECT_FILE))
        for key, folder in self._folders:
            yield from self._walk(key, folder, (), _KINDS[key])

    @cached_property
    def _folders(self) -> list[tuple[str, str]]:
        found = []
        for key in _KINDS:
            usual = [_DEFAULT_FOLDERS[key]] if key in _DEFAULT_FOLDERS else []
            listed = self.setting(key, self.setting(_OLD_NAMES.get(key, key), usual))
            if not isinstance(listed, list):
                origin = self._origin
                raise Error(f"{key} must be a list.", origin=origin, line=origin.line_of(key))
            found += [(key, Path(str(folder)).as_posix()) for folder in listed]
        return found

    @cached_property
    def _is_ignored(self) -> Callable[[str], bool] | None:
        if not (self.root / ".dbtignore").is_file():
            return None
        patterns = read_origin(self.root / ".dbtignore", self.label(".dbtignore")).text
        return GitIgnoreSpec.from_lines(patterns.splitlines()).match_file

    def _walk(
        self, key: str, folder: str, below: tuple[str, ...], kinds: Mapping[str, str]
    ) -> Iterator[File]:
        """This runs before every command, so it makes no Path and opens no file."""
        try:
            entries = sorted(os.scandir(f"{self.root}/{folder}"), key=lambda entry: entry.name)
        except FileNotFoundError, NotADirectoryError:
            return
        except OSError as error:
            raise Error(f"The folder cannot be read: {error}.") from None
        is_ignored = self._is_ignored
        for entry in entries:
            name = entry.name
            path = f"{folder}/{name}"
            if name[0] in ".#~" or (is_ignored and is_ignored(path)):
                continue
            if entry.is_dir(follow_symlinks=False):
                is_in_tests = key == "test-paths" and not below
                inner = _KINDS_IN_TEST_FOLDERS.get(name, kinds) if is_in_tests else kinds
                yield from self._walk(key, path, (*below, name), inner)
            elif (kind := kinds.get(name[name.rfind(".") :].lower())) and entry.is_file():
                yield File(self, kind, path, below, Stamp.of(entry))


def rendered(
    value: Any, origin: Origin, vars: Mapping[str, Any] | None, target: Mapping[str, Any] = {}
) -> Any:
    """YAML that is read before the project is: it sees the environment and --vars."""
    return Context(Scope(target, invocation=Invocation(vars=vars or {}))).value(value, origin)

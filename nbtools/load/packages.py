"""The packages that a dbt project uses: those installed, and those named by a local path."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nbtools.errors import Error, Origin
from nbtools.inputs.encoding import read_origin
from nbtools.inputs.yaml_text import read_mapping
from nbtools.load.project_files import PROJECT_FILE, Package, rendered

LISTS = ("packages.yml", "dependencies.yml")
BUILT_IN = "dbt_utils"
_SOURCES = ("package", "git", "private", "tarball")


def install_folder(project: Package) -> Path:
    return project.root / str(project.setting("packages-install-path", "dbt_packages"))


def find_packages(project: Package, vars: Mapping[str, Any] | None) -> list[Package]:
    found = {project.name: project}
    wanted: dict[str, tuple[str, Origin]] = {}  # by the name that each most likely has

    # A local package comes first, since its installed copy may be out of date.
    naming = [project]
    for owner in naming:
        for entry, origin in _entries(owner):
            if "local" in entry:
                folder = _local_folder(owner, str(rendered(entry["local"], origin, vars)), origin)
                package = Package(folder, vars, is_root=False)
                if found.setdefault(package.name, package) is package:
                    naming.append(package)
            elif source := next((str(entry[key]) for key in _SOURCES if key in entry), None):
                wanted[_likely_name(str(entry.get("name") or source))] = (source, origin)

    local = set(found)
    for file in sorted(install_folder(project).glob(f"*/{PROJECT_FILE}")):
        package = Package(file.parent, vars, is_root=False)
        found.setdefault(package.name, package)

    # A repository's name need not be its package's, so an unclaimed package may be the one.
    missing = sorted(wanted.keys() - found.keys() - {BUILT_IN})
    unclaimed = found.keys() - wanted.keys() - local - {BUILT_IN}
    missing = [name for name in missing if name.removeprefix("dbt_") not in unclaimed]
    unclaimed -= {name.removeprefix("dbt_") for name in wanted}
    if len(missing) > len(unclaimed):
        source, origin = wanted[missing[0]]
        installed = install_folder(project).name
        raise Error(
            f"The package {missing[0]} is not installed.",
            origin=origin,
            line=None if "://" in source else origin.line_of(source),  # a URL may hold a token
            hint=f"Run `dbt deps`, or put a copy of it in {installed}/{missing[0]}."
            f" Only {BUILT_IN} is built in.",
        )
    return list(found.values())[1:]


def listed_from(root: Path, elsewhere: Path) -> list[dict[str, Any]]:
    """A project's list of packages, as a project in another folder would have it."""
    return [
        {"local": os.path.relpath(root / entry["local"], elsewhere)} if "local" in entry else entry
        for entry, _ in _entries(Package(root, None, is_root=True))
    ]


def _entries(owner: Package) -> Iterator[tuple[dict[str, Any], Origin]]:
    for name in LISTS:
        if (owner.root / name).is_file():
            origin = read_origin(owner.root / name, owner.label(name))
            listed = read_mapping(origin).get("packages") or []
            if not (isinstance(listed, list) and all(isinstance(one, dict) for one in listed)):
                message = "packages must be a list of items such as `- package: owner/name`."
                raise Error(message, origin=origin, line=origin.line_of("packages"))
            yield from ((entry, origin) for entry in listed)


def _local_folder(owner: Package, path: str, origin: Origin) -> Path:
    folder = (owner.root / path).resolve()
    if not (folder / PROJECT_FILE).is_file():
        message = f"The local package {path} has no {PROJECT_FILE}."
        raise Error(message, origin=origin, line=origin.line_of(path))
    return folder


def _likely_name(source: str) -> str:
    last = source.rstrip("/").rpartition("/")[2].removesuffix(".git")
    return re.sub(r"\W", "_", last)

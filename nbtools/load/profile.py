"""profiles.yml: which database a project is built in. Only a local DuckDB is connected to."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbtools.errors import Error, Origin, did_you_mean
from nbtools.inputs.encoding import read_origin
from nbtools.inputs.yaml_text import read_mapping
from nbtools.load.flags import from_environment
from nbtools.load.project_files import rendered
lazy from nbtools.engines.relation import quote
lazy from nbtools.inputs.rows import literal

MEMORY = ":memory:"
_UNSUPPORTED = ("plugins", "filesystems", "remote", "module_paths", "use_credential_provider")
_SHOWN_TO_TEMPLATES = ("schema", "path", "threads", "external_root", "settings", "extensions")
_HOSTED = re.compile(r"(md|motherduck|ducklake):|\w+://", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    """What the user says about the profile, over what the project's files say."""

    database: Any = None
    profiles_dir: str | os.PathLike[str] | None = None
    profile: str | None = None
    target: str | None = None
    vars: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Profile:
    database: Any
    target: dict[str, Any]  # as templates see it
    setup: tuple[str, ...] = ()  # statements for each new connection
    extensions: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)


def without_profile(database: Any, name: str = "notebook", target: str = "dev") -> Profile:
    return Profile(database, _target(database, name, target, {}))


def stand_in(root: Path, name: str = "nbtools") -> Path:
    """The database of a project that names none. dbt's projects keep target/ out of git."""
    return root / "target" / f"{name}.duckdb"


def read_profile(root: Path, project_profile: str, choice: Choice) -> Profile:
    name = choice.profile or from_environment("profile") or project_profile
    wanted = choice.target or from_environment("target")
    origin, entry = _find(root, name, choice)
    if origin is None:
        if choice.database is not None:
            return without_profile(choice.database, name, wanted or "dev")
        return _standing_in(root, choice, name, wanted or "dev", f"No profile '{name}' was found")

    def render(value: Any) -> Any:
        return rendered(value, origin, choice.vars)

    outputs = entry.get("outputs") if isinstance(entry, dict) else None
    if not isinstance(outputs, dict):
        raise Error(f"The profile {name} has no outputs.", origin=origin, line=origin.line_of(name))
    target = str(wanted or render(entry.get("target", "default")))
    if not isinstance(outputs.get(target), dict):
        hint = did_you_mean(target, map(str, outputs)) or f"It has {', '.join(map(str, outputs))}."
        raise Error(f"The profile {name} has no target '{target}'.", origin=origin, hint=hint)

    # Nothing else of another warehouse's output is read, so its credentials need not be set.
    kind = render(outputs[target].get("type"))
    if kind != "duckdb":
        why = f"The target {target} is {kind}, which nbtools never connects to"
        return _standing_in(root, choice, name, target, why)
    output = outputs[target]
    output = render(output if choice.database is None else output | {"path": None})
    if _HOSTED.match(str(output.get("path"))):
        why = f"The target {target} is a hosted database, which nbtools never connects to"
        return _standing_in(root, choice, name, target, why)
    try:
        return _duckdb_profile(root, name, target, output, choice.database)
    except AttributeError, KeyError, TypeError:
        message = f"The settings, secrets or attach of target {target} are not as dbt has them."
        raise Error(message, origin=origin, line=origin.line_of(target)) from None
    except Error as error:
        raise error.at(origin) from None


def _find(root: Path, name: str, choice: Choice) -> tuple[Origin | None, Any]:
    given = choice.profiles_dir or from_environment("profiles_dir")
    if given and not Path(given, "profiles.yml").is_file():
        raise Error(f"There is no profiles.yml in {given}.")
    for folder in [Path(given)] if given else [root, Path.cwd(), Path.home() / ".dbt"]:
        if (folder / "profiles.yml").is_file():
            # With no text, an error cannot quote a line that holds a password.
            text = read_origin(folder / "profiles.yml", "profiles.yml")
            try:
                profiles = read_mapping(text)
            except Error as error:
                error.origin = Origin(text.label)
                raise
            if name in profiles:
                return Origin(text.label), profiles[name]
    return None, None


def _standing_in(root: Path, choice: Choice, name: str, target: str, why: str) -> Profile:
    database = stand_in(root) if choice.database is None else choice.database
    profile = without_profile(database, name, target)
    where = f", in {database.relative_to(root)}" if choice.database is None else ""
    profile.notes.append(f"{why}, so DuckDB is used{where}.")
    return profile


def _duckdb_profile(
    root: Path, name: str, target: str, output: dict[str, Any], database: Any
) -> Profile:
    if database is None:
        database = _located(root, output.get("path") or MEMORY)
        unsupported = [key for key in _UNSUPPORTED if output.get(key)]
        if output.get("database", _database_name(database)) != _database_name(database):
            unsupported.append("database")
        if unsupported:
            raise Error(
                f"The target {target} sets {unsupported[0]}, which nbtools does not support.",
                hint="Choose another with --target, or a DuckDB file with --database.",
            )
    shown = {key: output[key] for key in _SHOWN_TO_TEMPLATES if output.get(key) is not None}
    extensions = (e if isinstance(e, str) else e["name"] for e in output.get("extensions") or ())
    setup = tuple(_setup(root, output))
    return Profile(database, _target(database, name, target, shown), setup, tuple(extensions))


def _setup(root: Path, output: dict[str, Any]) -> Iterator[str]:
    for key in ("config_options", "settings"):
        for setting, value in (output.get(key) or {}).items():
            yield f"set {quote(setting)} = {literal(str(value))}"
    for number, secret in enumerate(output.get("secrets") or ()):
        options = {key: value for key, value in secret.items() if key not in ("name", "persistent")}
        name = quote(secret.get("name") or f"profile_secret_{number + 1}")
        yield f"create or replace temporary secret {name} {_options(options)}"
    for attached in output.get("attach") or ():
        named = {key: attached.get(key) for key in ("type", "secret", "read_only")}
        options = {**named, **(attached.get("options") or {})}
        is_file = options["type"] in (None, "duckdb", "sqlite")
        if not is_file or _HOSTED.match(attached["path"]):
            raise Error(
                f"The profile's attach names a {options['type'] or 'hosted'} database,"
                " and nbtools attaches only files."
            )
        alias = f" as {quote(attached['alias'])}" if attached.get("alias") else ""
        path = literal(str(_located(root, attached["path"])))
        yield f"attach if not exists {path}{alias} {_options(options)}"


def _options(options: Mapping[str, Any]) -> str:
    listed = [
        f"{quote(k)} {literal(str(value))}" for k, value in options.items() if value is not None
    ]
    return f"({', '.join(listed)})" if listed else ""


def _located(root: Path, path: str) -> str | Path:
    return path if str(path).startswith(MEMORY) else root / Path(str(path)).expanduser()


def _database_name(database: Any) -> str:
    is_file = isinstance(database, str | os.PathLike) and not str(database).startswith(MEMORY)
    return Path(database).stem if is_file else "memory"


def _target(database: Any, name: str, target: str, shown: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "schema": "main",
        "threads": 1,
        "external_root": ".",
        **shown,
        "name": target,
        "target_name": target,
        "profile_name": name,
        "type": "duckdb",
        "database": _database_name(database),
    }

"""What every template of a project can see: its settings, vars, macros and target."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from nbtools.errors import SECRET_PREFIX
from nbtools.jinja.macros import Library

NOT_SET: Any = sentinel("NOT_SET")
NOTEBOOK = "notebook"  # the project's name, until it is given one


def _new_id() -> str:
    digits = os.urandom(16).hex()
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


@dataclass(frozen=True)
class Invocation:
    """One command, as templates see it."""

    which: str = "run"
    vars: Mapping[str, Any] = field(default_factory=dict)
    flags: Mapping[str, Any] = field(default_factory=dict)  # FULL_REFRESH, EMPTY and so on
    id: str = field(default_factory=_new_id)
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass
class Scope:
    target: Mapping[str, Any]
    root: str = NOTEBOOK
    settings: dict[str, Mapping[str, Any]] = field(default_factory=dict)  # by package
    macros: Library = field(default_factory=Library)
    docs: dict[str, str] = field(default_factory=dict)
    selectors: list[dict[str, Any]] = field(default_factory=list)  # of selectors.yml
    invocation: Invocation = field(default_factory=Invocation)
    revision: int = 0  # rises when any of the above changes in a way that a node may have read
    last_parses: dict[str, Any] = field(default_factory=dict)  # see `ParseContext.learn`
    _digests: dict[tuple[Any, ...], str] = field(default_factory=dict)

    def setting(self, key: str, package: str | None = None) -> Any:
        return self.settings.get(package or self.root, {}).get(key)

    def flag(self, name: str) -> Any:
        """One of the `flags:` of dbt_project.yml."""
        return (self.setting("flags") or {}).get(name)

    def var(self, name: str, package: str) -> Any:
        """A var's value for a node of `package`, or NOT_SET."""
        layers: list[Any] = [self.invocation.vars]
        for owner in (self.root, package):
            declared = self.setting("vars", owner) or {}
            layers += [declared.get(package), declared]
        found = (layer[name] for layer in layers if isinstance(layer, Mapping) and name in layer)
        return next(found, NOT_SET)

    def search_order(self, namespace: str | None) -> list[str]:
        """The packages in which `adapter.dispatch` looks; none, if it takes a bare name."""
        for entry in self.setting("dispatch") or ():
            if entry.get("macro_namespace") == namespace:
                return list(entry.get("search_order") or ())
        if namespace and (namespace in self.settings or self.macros.has_package(namespace)):
            return list(dict.fromkeys([self.root, namespace]))
        return []

    def digest(self, reads: Iterable[str], package: str) -> str:
        """Changes whenever a macro, var or environment variable among `reads` does."""
        names = tuple(reads)
        asked = (self.revision, package, names)
        if asked not in self._digests:
            values = ((key, self._current(key, package)) for key in sorted(names))
            self._digests[asked] = digest([pair for pair in values if pair[1]])
        return self._digests[asked]

    def begin(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self._digests.clear()  # the environment may have changed

    def _current(self, key: str, package: str) -> object:
        kind, _, name = key.partition(":")
        if kind == "macro":
            return [macro.source for macro in self.macros.written(name)]
        if kind == "var":
            value = self.var(name, package)
            return None if value is NOT_SET else [value]
        if kind == "env" and not name.startswith(SECRET_PREFIX):
            return os.environ.get(name)
        return None


def digest(value: object) -> str:
    return md5(repr(value))[:16]


def md5(text: str) -> str:
    return hashlib.md5(text.encode("utf-8", "replace"), usedforsecurity=False).hexdigest()

"""The names that a template's author may write, for completion and help."""

from collections.abc import Iterator
from typing import Any

from nbtools.jinja.adapter import RunAdapter
from nbtools.jinja.functions import FUNCTIONS, Exceptions
from nbtools.jinja.running import RunConfig, RunContext
from nbtools.jinja.scope import Scope

_OBJECTS = {"adapter": RunAdapter, "config": RunConfig, "exceptions": Exceptions}


def functions() -> dict[str, Any]:
    """What Python provides, by name."""
    own = (name for name in dir(RunContext) if name.startswith("name_"))
    return {**FUNCTIONS, **{name.removeprefix("name_"): getattr(RunContext, name) for name in own}}


def names(scope: Scope, owner: str = "") -> Iterator[tuple[str, str]]:
    """The bare names, or those after `owner.`, each with its kind."""
    if not owner:
        yield from ((name, "macro") for one in ("dbt", scope.root) for name in _macros(scope, one))
        yield from ((name, "function") for name in functions())
        yield from ((name, "package") for name in scope.macros.packages if name != scope.root)
    elif owner == "target":
        yield from ((name, "property") for name in scope.target)
    elif owner in _OBJECTS:
        yield from ((name, "function") for name in dir(_OBJECTS[owner]) if name[0] != "_")
    else:
        yield from ((name, "macro") for name in _macros(scope, owner))


def qualified_macros(scope: Scope) -> Iterator[str]:
    """Each macro as it is usually written: with its package, unless it is the project's own."""
    for package in scope.macros.packages:
        prefix = "" if package == scope.root else f"{package}."
        yield from (prefix + name for name in _macros(scope, package))


def _macros(scope: Scope, package: str) -> Iterator[str]:
    """Those meant to be called: not tests, nor others' helpers or versions for one adapter."""
    for macro in scope.macros.of(package):
        is_inner = package != scope.root and (macro.name.startswith("_") or "__" in macro.name)
        if macro.block.kind == "macro" and not is_inner:
            yield macro.name

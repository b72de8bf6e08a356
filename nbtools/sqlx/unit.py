"""What a node of the graph keeps of its action, and of the files that it was compiled from."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from nbtools.errors import Origin
from nbtools.graph.nodes import Ref
from nbtools.sqlx.actions import Action, Target
from nbtools.sqlx.compiler import compile_files
from nbtools.sqlx.linker import link
from nbtools.sqlx.settings import Settings


@dataclass(frozen=True, slots=True)
class Unit:
    """Files that are compiled together: a workspace, or a cell and the includes that it sees."""

    files: tuple[tuple[str, Origin], ...]
    settings_json: str
    definitions: tuple[str, ...] | None  # None is all of them

    @property
    def settings(self) -> Settings:
        return Settings(json.loads(self.settings_json))

    def actions(self, answers: Mapping[Target, str] | None = None) -> list[Action]:
        return _compiled(self, tuple(sorted((answers or {}).items())))


@dataclass(frozen=True, slots=True)
class Body:
    """A SQLX node's body. A cell was compiled alone, so its references hold guesses."""

    action: Action
    unit: Unit

    def answered(self, answers: Mapping[Target, str]) -> Action:
        """The action, compiled again only if a reference must have other text."""
        own = self.action
        if all(each.answer in ("", answers.get(each.to, each.answer)) for each in own.references):
            return own
        same = (each for each in self.unit.actions(answers) if each.written == own.written)
        return next(same, own)


@lru_cache(maxsize=256)
def _compiled(unit: Unit, answers: tuple[tuple[Target, str], ...]) -> list[Action]:
    actions = compile_files(dict(unit.files), unit.settings, unit.definitions, dict(answers))
    return link(actions) if unit.definitions is None else actions


def as_ref(target: Target, *, with_tests: bool = False) -> Ref:
    project, schema = target.database or None, target.schema or None
    return Ref(target.name, "table", project, schema=schema, with_tests=with_tests)

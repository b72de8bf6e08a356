"""What a node of the graph keeps of its action, and of the files that it was compiled from."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from nbtools.errors import Origin
from nbtools.graph.nodes import Ref
from nbtools.sqlx.actions import Action, Target
from nbtools.sqlx.compiler import compile_files
from nbtools.sqlx.linker import link
from nbtools.sqlx.settings import Settings


@dataclass(frozen=True)
class Unit:
    """Files that are compiled together: a workspace, or a cell and the includes that it sees."""

    files: tuple[tuple[str, Origin], ...]
    settings_json: str
    definitions: tuple[str, ...] | None  # None is all of them

    @property
    def settings(self) -> Settings:
        return Settings(json.loads(self.settings_json))

    @cached_property
    def is_volatile(self) -> bool:
        """Whether its JavaScript may give other SQL each time."""
        return any(_reads_clock_or_chance(origin.text) for _, origin in self.files)

    def actions(self, command: str, answers: Mapping[Target, str] | None = None) -> list[Action]:
        """`command` is the id of the one that asks: a volatile unit is compiled anew for each."""
        return _compiled(self, tuple(sorted((answers or {}).items())), command * self.is_volatile)


class Body(NamedTuple):
    """A SQLX node's body. A cell was compiled alone, so its references hold guesses."""

    action: Action
    unit: Unit

    def answered(self, command: str, answers: Mapping[Target, str]) -> Action:
        """The action for this command, compiled again only if it might come out otherwise."""
        own = self.action
        if all(each.answer in ("", answers.get(each.to, each.answer)) for each in own.references):
            if not self.unit.is_volatile:
                return own
            if self.unit.definitions is None:  # so that one compilation serves the whole workspace
                answers = {}
        same = (each for each in self.unit.actions(command, answers) if each.written == own.written)
        return next(same, own)


@lru_cache(maxsize=4096)
def _reads_clock_or_chance(text: str) -> bool:
    return bool(re.search(r"\bnew\s+Date\b|\bDate\.now\b|\bMath\.random\b", text))


@lru_cache(maxsize=16)
def _compiled(unit: Unit, answers: tuple[tuple[Target, str], ...], _command: str) -> list[Action]:
    actions = compile_files(dict(unit.files), unit.settings, unit.definitions, dict(answers))
    return link(actions) if unit.definitions is None else actions


def as_ref(target: Target, *, with_tests: bool = False) -> Ref:
    project, schema = target.database or None, target.schema or None
    return Ref(target.name, "table", project, schema=schema, with_tests=with_tests)

"""Putting a script's models in the project, where they replace only its own earlier ones.

A script's models, and the records of their builds, carry its marks: digests of its text and of
where it is kept. One mark in common means the same script, so it may be edited or moved.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from nbtools.engines.relation import Relation
from nbtools.errors import Error
from nbtools.graph.nodes import Node
from nbtools.jinja.scope import digest
from nbtools.load import cells
from nbtools.load.definitions import Definition
from nbtools.load.workspace import Workspace
from nbtools.results.base import Notice
from nbtools.run import ownership
from nbtools.run.session import Session

_NAMED_KINDS = ("model", "python", "sqlx", "snapshots", "seed")


class Claim:
    """What in the project is one script's, and what is not."""

    def __init__(self, workspace: Workspace, script: str, home: str | None) -> None:
        self._workspace = workspace
        self._marks = tuple(digest(each.strip()) for each in (script, home) if each)

    def _is_own(self, marks: Iterable[str]) -> bool:
        return any(mark in self._marks for mark in marks)

    def has_node(self, node: Node) -> bool:
        return self._is_own(node.script_marks)

    def has_table(self, session: Session, table: Relation) -> bool:
        """Whether a model of the script built it, even before the kernel was restarted."""
        build = session.ledger.get(table)
        if build is None or not self._is_own(build.script_marks):
            return False
        return table.kind == "view" or ownership.is_ours(session, table)

    def own(self) -> list[Definition]:
        definitions = self._workspace.definitions.values()
        return [each for each in definitions if self._is_own(each.script_marks)]

    def others(self) -> dict[str, Definition | Node]:
        """What else holds each name, in lower case. It may be disabled, or fail to parse."""
        holders: dict[str, Definition | Node] = {
            name.lower(): node
            for node in self._workspace.graph
            if node.is_referable and not self.has_node(node)
            for name in (node.name, node.alias)
        }
        return holders | {
            each.name.lower(): each
            for each in self._workspace.definitions.values()
            if each.kind in _NAMED_KINDS and not self._is_own(each.script_marks)
        }

    def is_defined_already(self, models: Mapping[str, str]) -> bool:
        """Whether these very models are there, as when the user has put them in cells or files."""
        others = self.others()
        return all(
            name in others and others[name].origin.text.strip() == sql.strip()
            for name, sql in models.items()
        )

    def apply(self, models: Mapping[str, str], sources: str) -> Notice:
        if not models:
            return Notice("There is no model to define.")
        if self.is_defined_already(models):
            return Notice(f"Already defined, with the same SQL: {', '.join(models)}.")
        if taken := sorted(models.keys() & self.others()):
            raise Error(
                f"The project has its own {', '.join(taken)}, so nothing was defined.",
                hint="Migrate the script again, without --check or --out, to get other names.",
            )
        earlier = {each.name: each.key for each in self.own()}
        define(self._workspace, models, sources, self._marks)
        left_over = [name for name in earlier if name not in models]
        for name in left_over:
            self._workspace.forget(earlier[name])
        done = {
            "Defined {}.": [name for name in models if name not in earlier],
            "Replaced this script's earlier {}.": [name for name in models if name in earlier],
            "Forgot {}, which it no longer gives.": left_over,
        }
        said = [words.format(", ".join(names)) for words, names in done.items() if names]
        return Notice(" ".join(said))


def define(
    workspace: Workspace, models: Mapping[str, str], sources: str, marks: tuple[str, ...] = ()
) -> None:
    if sources:
        workspace.define(cells.definition("yaml", None, sources))
    dialect = "duckdb" if workspace.scope.setting("dialect") else None
    for name, sql in models.items():
        model = cells.definition("model", name, sql, dialect=dialect)
        workspace.define(replace(model, script_marks=marks))

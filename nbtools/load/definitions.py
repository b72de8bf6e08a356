"""A definition: one cell or file, as it was written. Nodes are derived from these."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nbtools.errors import Origin

_FOLDERS = {"python": "models", "yaml": "models", "analysis": "analyses", "macros": "macros"}
_ENDINGS = {"python": "py", "yaml": "yml", "seed": "csv", "sqlx": "sqlx", "includes": "js"}


class Key(NamedTuple):
    """What a definition is known by. Defining again under one key replaces."""

    package: str | None
    kind: str
    name: str


@dataclass(frozen=True)
class Definition:
    """`kind` is one of:

    model, python, test, analysis: one node, named `name`
    seed: likewise; `body` is its path or frame
    snapshots, macros, docs: a text of such blocks
    yaml: properties
    project: what dbt_project.yml holds
    fixture: rows for unit tests, named `name`
    sqlx, includes, dataform: Dataform's
    """

    kind: str
    name: str
    origin: Origin
    package: str | None = None  # None is the project itself, whatever it is called
    path: str = ""  # from its package's folder; nothing for a cell
    folders: tuple[str, ...] = ()  # those below models/ (or seeds/...), which configs select by
    in_cell: bool = True
    config: dict[str, Any] = field(default_factory=dict)  # from a magic's flags; beats all other
    body: Any = None
    stamp: str = ""  # changes when `body` does, such as a file's size and time
    root: Path | None = None  # its package's folder
    script_marks: tuple[str, ...] = ()  # of the script, if a migration defined it

    @property
    def key(self) -> Key:
        kind = "model" if self.kind == "python" else self.kind  # one may replace the other
        return Key(self.package, kind, self.path or self.name)

    @property
    def file(self) -> str:
        """Its path, or the one that it would have in a project folder."""
        folder = _FOLDERS.get(self.kind, f"{self.kind.removesuffix('s')}s")
        return self.path or f"{folder}/{self.name}.{_ENDINGS.get(self.kind, 'sql')}"

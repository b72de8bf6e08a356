"""A saved notebook as a project: what its nbtools cells define. No cell is run."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from nbtools.errors import Error, Origin
from nbtools.inputs.encoding import read_origin
from nbtools.load.definitions import Definition, Key
from nbtools.load.folder import Folder
from nbtools.load.profile import MEMORY, Choice, stand_in, without_profile
lazy from nbtools.inputs.files import is_data_file
lazy from nbtools.load import cells, flags, seeds
lazy from nbtools.load.workspace import Workspace

_CELL_MAGIC = re.compile(r"\s*%%(?:nb\s+)?(\w+)(.*)\n?")
_COMMAND = re.compile(r"^%nb[ \t]+(seed|connect|open|drop)[ \t]+(.*)", re.MULTILINE)
_DEFINING_MAGICS = ("model", "macros", "yaml", "test", "sqlx", "includes")


class NotebookFolder(Folder):
    def __init__(
        self, path: Path, choice: Choice, open_other: Callable[[Path, Choice], Folder]
    ) -> None:
        self._path = path
        self._text = ""
        self._defined: dict[Key, Definition] = {}
        contents = _Contents(path, read_origin(path, path.name))
        own = {**contents.profile, "database": contents.database}
        choice = replace(choice, **{key: own[key] for key in own if getattr(choice, key) is None})
        self._opened = open_other(contents.opened, choice) if contents.opened else None
        if self._opened:
            super().__init__(self._opened.root, self._opened.profile)
            return
        # A file, so that one command finds what the last one built.
        file = stand_in(path.parent, re.sub(r"\W", "_", f"notebook_{path.stem}"))
        database = file if choice.database is None else choice.database
        super().__init__(path.parent, without_profile(database, target=choice.target or "dev"))

    def refresh(self, workspace: Workspace) -> None:
        if self._opened:
            self._opened.refresh(workspace)
        origin = read_origin(self._path, self._path.name)
        if origin.text == self._text:
            return
        definitions = _Contents(self._path, origin).definitions
        for key, old in list(self._defined.items()):
            if definitions.get(old.key) != old:
                workspace.forget(key)
                del self._defined[key]
        kept = {definition.key for definition in self._defined.values()}
        # Settings and macros first, as a model is parsed with them.
        for new in sorted(
            definitions.values(), key=lambda one: one.kind not in ("project", "macros")
        ):
            if new.key not in kept:
                self._defined[workspace.define(new)] = new
        self._text = origin.text


class _Contents:
    """What is defined once every cell has run: a later cell replaces an earlier one."""

    def __init__(self, path: Path, origin: Origin) -> None:
        self._folder = path.parent
        self.definitions: dict[Key, Definition] = {}
        self.database: Any = None
        self.opened: Path | None = None
        self.profile: dict[str, Any] = {}  # the flags with which it is opened
        for number, source in _code_cells(origin):
            try:
                self._read(source)
            except flags.HelpWanted:
                continue
            except Error as error:
                error.hint = f"{error.hint}\nThis is cell {number} of {path.name}.".strip()
                raise

    def _read(self, source: str) -> None:
        if magic := _CELL_MAGIC.match(source):
            if magic[1] in _DEFINING_MAGICS:
                args = cells.flags_of(magic[1]).parse_args(flags.words(magic[2]))
                self._put(cells.definition_in(magic[1], args, source[magic.end() :]))
            return
        for name, line in _COMMAND.findall(source):
            words = flags.words(line)
            # A $variable has a value only in a running notebook.
            if words and not any(
                word.startswith("$") or word in ("-h", "--help") for word in words
            ):
                getattr(self, f"_{name}")(words)

    def _put(self, definition: Definition) -> None:
        self.definitions.pop(definition.key, None)
        self.definitions[definition.key] = definition

    def _seed(self, words: list[str]) -> None:
        parser = flags.Flags("%nb seed", None).with_flags((seeds.NAME_FLAG, *seeds.READING_FLAGS))
        args, others = parser.parse_known_args(words)
        config = flags.given(args, seeds.READING_FLAGS)
        for file in filter(is_data_file, others):  # the others are frames and selectors
            self._put(seeds.definition(self._file(file), args.name, config))

    def _connect(self, words: list[str]) -> None:
        # Only a file: not a variable, and not a cluster, which takes --database to reach.
        is_file = Path(words[0]).suffix and "://" not in words[0] and words[0] != MEMORY
        self.database = self._file(words[0]) if is_file else None

    def _open(self, words: list[str]) -> None:
        listed = (flags.flag("path", help=""), flags.DATABASE, *flags.PROFILE)
        args = flags.Flags("%nb open", None).with_flags(listed).parse_args(words)
        path = self._file(args.path)
        if path.suffix.lower() == ".ipynb":
            raise Error("A notebook that opens another notebook cannot be a project.")
        self.opened, self.database, self.profile = path, None, flags.given(args, flags.PROFILE)
        if args.profiles_dir:
            self.profile["profiles_dir"] = self._file(args.profiles_dir)
        if args.database:
            self._connect([args.database])

    def _drop(self, words: list[str]) -> None:
        self.definitions = {k: one for k, one in self.definitions.items() if one.name != words[0]}

    def _file(self, word: str) -> Path:
        return self._folder / Path(word).expanduser()


def _code_cells(origin: Origin) -> Iterator[tuple[int, str]]:
    """Each code cell with its number, but for those that are marked as failing on purpose."""
    try:
        for number, cell in enumerate(json.loads(origin.text)["cells"], 1):
            tags = cell.get("metadata", {}).get("tags", ())
            if cell["cell_type"] == "code" and "raises-exception" not in tags:
                yield number, "".join(cell["source"])
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        raise Error("This is not a Jupyter notebook.", origin=Origin(origin.label)) from None

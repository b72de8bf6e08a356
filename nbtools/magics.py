"""The IPython magics: a cell's words and text become calls on the current project."""

import keyword
import re
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell
from IPython.core.magic import no_var_expand
lazy import yaml

from nbtools import commands, completion
from nbtools.errors import Error, did_you_mean
from nbtools.inputs.frames import is_frame
from nbtools.load import cells, flags, remarks
from nbtools.load.definitions import Definition, Key
from nbtools.project import Project, close_current, current
from nbtools.results.base import Notice, Result
from nbtools.results.run import RunFailed, RunResults
from nbtools.run import queries
from nbtools.views import display, progress
from nbtools.workbench import Vars
lazy from nbtools.commands.migrate import migrate_cell

_VARIABLE = re.compile(r"\$[^\W\d]\w*")
_loaded: dict[InteractiveShell, Notebook] = {}


class Notebook:
    """Runs the magics of one shell, and knows which cell made which definition."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._cell: str | None = None
        self._cells_by_key: dict[Key, str] = {}
        self._left_over: list[Key] = []  # what this cell defined when it last ran

    @property
    def project(self) -> Project:
        project = current()
        project.namespace, project.watcher = self._shell.user_ns, progress.showing
        return project

    def before_cell(self, info: ExecutionInfo) -> None:
        self._cell = info.cell_id
        request = getattr(self._shell, "parent_header", {}).get("metadata", {})
        deleted = request.get("deletedCells") or ()
        self._left_over = []
        for key, cell in list(self._cells_by_key.items()):
            if cell in deleted:
                self._forget(key)
            elif cell == self._cell:
                self._left_over.append(key)

    def after_cell(self, _: object) -> None:
        self._cell, self._left_over = None, []

    def nb(self, line: str, cell: str | None = None) -> None:
        """Run an nbtools command: `%nb run -s orders+`. `%nb --help` lists them.

        As a cell magic, `%%nb model NAME` is `%%model NAME`, and so on.
        """
        if cell is None:
            self._show(lambda: self._command(self._words(line)))
            return
        magic, _, rest = line.strip().partition(" ")
        if magic not in cells.MAGICS:
            hint = did_you_mean(magic, cells.MAGICS) or f"A command goes on one line: %nb {line}"
            raise Error(f"%%nb is followed by one of {', '.join(cells.MAGICS)}.", hint=hint)
        self.cell(magic, rest, cell)

    def cell(self, magic: str, line: str, text: str = "") -> None:
        self._show(lambda: self._run_cell(magic, self._words(line), text))

    def _show(self, run: Callable[[], Result | None]) -> None:
        try:
            result = run()
        except flags.HelpWanted as wanted:
            print(wanted)
            return
        except RunFailed as failure:
            display.show(failure.results, self._cell)
            raise
        if result is not None:
            display.show(result, self._cell)

    def _words(self, line: str) -> list[str]:
        """A word that is all `$name` stands for that variable's value, and stays one word."""
        words, variables = flags.words(line), self._shell.user_ns
        for index, word in enumerate(words):
            if _VARIABLE.fullmatch(word):
                if (name := word[1:]) not in variables:
                    hint = did_you_mean(name, variables) or "Run the cell that sets it first."
                    raise Error(f"{word} names no Python variable.", hint=hint)
                words[index] = _as_word(name, variables[name])
        return words

    def _command(self, words: list[str]) -> Result:
        args = commands.parse(words)
        result: Result = args.action(self.project, args)
        return result

    def _run_cell(self, magic: str, words: list[str], text: str) -> Result | None:
        if magic == "migrate":
            return self._migrate(words, text)
        args = cells.flags_of(magic).parse_args(words)
        if magic == "query":
            return self._query(args, text)
        to_run = not getattr(args, "no_run", True)  # macros and YAML have nothing to run
        key = self._define(
            cells.definition_in(magic, args, text), getattr(args, "vars", None), to_run
        )
        if not to_run:
            return self._defined(key)
        options = {name: getattr(args, name, False) for name in ("full_refresh", "replace")}
        return self.project.run_definition(key, args.vars, **options) or self._defined(key)

    def _define(self, definition: Definition, vars: Vars, to_run: bool) -> Key:
        key = self.project.define(definition, next(iter(self._left_over), None), vars, to_run)
        for old in self._left_over:
            if old != key:
                self._forget(old)
        self._left_over = []
        self._cells_by_key.pop(key, None)
        if self._cell:
            self._cells_by_key[key] = self._cell
        return key

    def _migrate(self, words: list[str], script: str) -> Result:
        migration = migrate_cell(self.project, words, script, self._cell)
        if self._cell and migration.applied:
            for key, model in self.project.workspace.definitions.items():
                if model.script_marks and model.name in migration.models:
                    self._cells_by_key[key] = self._cell
            for key in set(self._left_over) - self.project.workspace.definitions.keys():
                del self._cells_by_key[key]  # the script no longer gives it
        return migration

    def _forget(self, key: Key) -> None:
        del self._cells_by_key[key]
        self.project.workspace.forget(key)

    def _defined(self, key: Key) -> RunResults:
        """Says what a cell defined, and which built models that leaves out of date."""
        project, results = self.project, RunResults()
        nodes = project.workspace.nodes_of(key)
        if key.kind in ("macros", "yaml", "project", "includes"):
            stale = project.work(lambda session: session.freshness.stale())
        else:
            enabled = [node for node in nodes if node.is_enabled]
            stale = project.work(lambda session: session.freshness.stale_after(enabled))
        results.messages += remarks.about(project.workspace, key)
        results.note_stale(stale)
        return results

    def _query(self, args: Namespace, sql: str) -> Result:
        if args.name is None:
            return self.project.work(
                lambda session: queries.query(session, sql, partial(queries.first_rows, session)),
                vars=args.vars,
            )
        if not args.name.isidentifier() or keyword.iskeyword(args.name):
            raise Error(f"'{args.name}' cannot be the name of a Python variable.")
        frame = self._shell.user_ns[args.name] = self.project.query(sql, args.vars)
        rows, columns = frame.shape
        return Notice(f"{args.name} is a DataFrame of {rows:,} × {columns:,}.")


def _as_word(name: str, value: Any) -> str:
    if isinstance(value, dict):
        try:
            return yaml.safe_dump(_plain(value))
        except yaml.YAMLError, RecursionError:
            raise Error(f"${name} may hold only text, numbers, dates, lists and dicts.") from None
    # Commands look a frame or a connection up by its name.
    return name if is_frame(value) or hasattr(value, "cursor") else str(value)


def _plain(value: Any) -> Any:
    """With Python's own types for those of NumPy and pandas, as `frame.day.max()` gives."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if hasattr(value, "to_pydatetime"):
        return value.to_pydatetime()
    return _plain(value.tolist()) if hasattr(value, "tolist") else value


def load(shell: InteractiveShell) -> None:
    notebook = _loaded[shell] = Notebook(shell)
    manager: Any = shell.magics_manager
    manager.register_function(no_var_expand(partial(notebook.nb)), "line_cell", "nb")
    manager.magics["line"]["nb"].__doc__ = Notebook.nb.__doc__
    taken = [name for name in cells.MAGICS if name in manager.magics["cell"]]
    for name in cells.MAGICS.keys() - taken:
        magic = no_var_expand(partial(notebook.cell, name))
        magic.__doc__ = cells.flags_of(name).format_help()
        manager.register_function(magic, "cell", name)
    for name in taken:
        print(f"%%{name} belongs to another extension. For nbtools' own, write %%nb {name}.")
    shell.events.register("pre_run_cell", notebook.before_cell)
    shell.events.register("post_run_cell", notebook.after_cell)
    completion.register(shell, lambda: notebook.project)


def unload(shell: InteractiveShell) -> None:
    notebook = _loaded.pop(shell)
    shell.events.unregister("pre_run_cell", notebook.before_cell)
    shell.events.unregister("post_run_cell", notebook.after_cell)
    manager: Any = shell.magics_manager
    for magics in manager.magics.values():
        for name, magic in list(magics.items()):
            if getattr(getattr(magic, "func", None), "__self__", None) is notebook:
                del magics[name]
    completion.unregister(shell)
    close_current()

"""Completion on a magic's line: commands, flags, paths and selectors."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from nbtools import commands
from nbtools.completion.candidates import Offer, columns_of, find, frames, nodes, of_kind
from nbtools.jinja import vocabulary
from nbtools.load import cells
from nbtools.load.flags import Flag
from nbtools.project import Project

_PATH = re.compile(r"""(?<= )(?:"[^"]*|[^ "]*)\Z""")
_COMMANDS_OF_PATHS = frozenset({"seed", "connect", "open", "export", "migrate", "compare"})


def on_cell_line(get_project: Callable[[], Project], words: list[str], is_nb: bool) -> Offer | None:
    magic, typed = words[0], words[-1]
    if len(words) == 1:
        return Offer(typed, of_kind(cells.MAGICS, "magic")) if is_nb else None
    if magic not in cells.MAGICS:
        return None
    if offer := _flags(cells.MAGICS[magic].flags, words):
        return offer
    return Offer(typed, nodes(get_project(), lambda node: node.kind == magic))


def on_command_line(project: Project, words: list[str]) -> Offer | None:
    command, typed = words[0], words[-1]
    if len(words) == 1:
        return Offer(typed, of_kind(commands.COMMANDS, "command"))
    if command not in commands.COMMANDS:
        return Offer(typed, ())
    is_at_flag = typed.startswith("-") or words[-2].startswith("-")  # else spare the import
    if is_at_flag and (offer := _flags(commands.find(command).flags, words)):
        return offer
    if command in ("help", "run-operation"):
        return Offer(typed, _topics(project, with_commands=command == "help"))
    if command in _COMMANDS_OF_PATHS and words[-2] not in ("-s", "--select", "--exclude"):
        typed = path[0] if (path := _PATH.search(" ".join(words))) else typed
        return Offer(typed, [*_paths(typed.lstrip('"')), *frames(project) * (command == "seed")])
    typed = re.split(r"""[+@,'"]""", typed)[-1]
    owner = find(project, typed.rpartition(".")[0])
    if command == "lineage" and owner:
        return Offer(typed, ((f"{owner.name}.{c}", "column") for c in columns_of(project, owner)))
    if words[-2] in ("--key", "--by"):
        named = filter(None, (find(project, word) for word in words))
        return Offer(typed, ((c, "column") for node in named for c in columns_of(project, node)))
    return Offer(typed, nodes(project, lambda node: node.kind != "test" or command == "test"))


def _paths(typed: str) -> Iterator[tuple[str, str]]:
    """IPython's own would escape a space with a backslash, which on our lines is a backslash."""
    folder = typed.removesuffix(os.path.split(typed)[1])
    with contextlib.suppress(OSError, RuntimeError, ValueError):  # no such folder, or home
        for entry in Path(folder).expanduser().iterdir():
            if not entry.name.startswith(".") or typed != folder:
                path, end = folder + entry.name, "/" if entry.is_dir() else ""
                if " " in path or "'" in path:
                    path, end = f'"{path}', end or '"'
                yield path + end, "path"


def _flags(flags: Iterable[Flag], words: list[str]) -> Offer | None:
    typed = words[-1]
    if typed.startswith("-"):
        names = [name for flag in flags for name in flag.names if name.startswith("--")]
        return Offer(typed, of_kind([*names, "--help"], "flag"))
    for flag in flags:
        if words[-2] in flag.names and "choices" in flag.options:
            return Offer(typed, of_kind(flag.options["choices"], "value"))
    return None


def _topics(project: Project, with_commands: bool) -> Iterator[tuple[str, str]]:
    scope = project.workspace.scope
    yield from of_kind(vocabulary.qualified_macros(scope), "macro")
    if with_commands:
        yield from of_kind(commands.COMMANDS, "command")
        yield from of_kind(cells.MAGICS, "magic")
        yield from of_kind(vocabulary.functions(), "function")

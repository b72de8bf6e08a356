"""The one table of commands behind `%nb` and the shell: words in, a result out."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from nbtools.errors import Error, did_you_mean
from nbtools.load.flags import Flag, Flags, HelpWanted
from nbtools.project import Project
from nbtools.results.base import Result

type Action = Callable[[Project, Namespace], Result]

# Each command is the function of its name in this module of the package.
COMMANDS = {
    **dict.fromkeys(("run", "build", "test", "seed", "snapshot", "run-operation"), "run"),
    **dict.fromkeys(("compile", "parse", "ls"), "reading"),
    "show": "show",
    **dict.fromkeys(("connect", "close", "drop"), "database"),
    **dict.fromkeys(("open", "edit", "export"), "folder"),
    **dict.fromkeys(("diff", "drift", "replay"), "diff"),
    **dict.fromkeys(("history", "undo"), "history"),
    **{name: name for name in ("keys", "trace", "lineage", "migrate", "compare", "help")},
}
_SYNONYMS = {"list": "ls"}


@dataclass(frozen=True)
class Command:
    action: Action
    flags: Sequence[Flag]

    @property
    def description(self) -> str:
        return (self.action.__doc__ or "").strip()


def command(*flags: Flag) -> Callable[[Action], Command]:
    """Makes a function a command, with these flags and its docstring as its help."""
    return lambda action: Command(action, flags)


def find(name: str) -> Command:
    name = _SYNONYMS.get(name, name)
    if name not in COMMANDS:
        hint = did_you_mean(name, COMMANDS) or f"The commands are {', '.join(COMMANDS)}."
        raise Error(f"'{name}' is not a command.", hint=hint)
    module = import_module(f"nbtools.commands.{COMMANDS[name]}")
    function = name.replace("-", "_")
    found: Command = getattr(module, function, None) or getattr(module, f"{function}_")
    return found


def parser(name: str, program: str = "%nb", extra: Sequence[Flag] = ()) -> Flags:
    found = find(name)
    flags = Flags(f"{program} {name}", found.description, conflict_handler="resolve")
    flags.set_defaults(command=name, action=found.action)
    return flags.with_flags((*extra, *found.flags))


_notebook_parser = cache(parser)


def parse(words: Sequence[str], program: str = "%nb", extra: Sequence[Flag] = ()) -> Namespace:
    """Call `.action(project, args)` on what this returns. Raises HelpWanted for --help."""
    if not words or words[0] in ("--help", "-h"):
        raise HelpWanted(overview(program))
    flags = parser(words[0], program, extra) if extra else _notebook_parser(words[0], program)
    return flags.parse_args(words[1:])


def overview(program: str) -> str:
    lines = [f"  {name:<15}{find(name).description.splitlines()[0]}" for name in COMMANDS]
    return "\n".join([f"usage: {program} COMMAND [--help] ...", "", *lines])

"""The words of a magic's line or a command, and the flags that several of them share."""

import argparse
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self

from nbtools.errors import Error, Origin, did_you_mean
from nbtools.inputs.yaml_text import read_mapping

_UNTYPABLE = re.compile(r"[\0\ud800-\udfff]")
# shlex would take a # inside a word for a comment too.
_BEFORE_COMMENT = re.compile(r"""(?:[^'"#]|(?<=\S)#|'[^']*'|"[^"]*")*+(?=#)""")
_HELP_WIDTH = 78  # a notebook has no terminal to ask, and asking would slow every start


class HelpWanted(Exception):
    """Raised with the text that --help asks for."""


class Flags(argparse.ArgumentParser):
    """Reports as nbtools does, and never exits."""

    def __init__(self, prog: str, description: str | None, **options: Any) -> None:
        formatter = partial(argparse.RawDescriptionHelpFormatter, width=_HELP_WIDTH)
        options = {"formatter_class": formatter, "allow_abbrev": False, **options}
        super().__init__(prog, description=description, **options)

    def with_flags(self, flags: Iterable[Flag]) -> Self:
        for one in flags:
            self.add_argument(*one.names, **one.options)
        return self

    def error(self, message: str) -> NoReturn:
        unknown = re.search(r"unrecognized arguments:.*?(--[\w-]+)", message)
        hint = did_you_mean(unknown[1], self._option_string_actions) if unknown else ""
        raise Error(f"{self.prog}: {message}", hint=hint or f"See {self.prog} --help.")

    def print_help(self, file: Any = None) -> NoReturn:
        raise HelpWanted(self.format_help().rstrip())


class Flag(NamedTuple):
    """The arguments of one `add_argument`."""

    names: tuple[str, ...]
    options: Mapping[str, Any]


def flag(*names: str, help: str, **options: Any) -> Flag:
    return Flag(names, {"help": help, **options})


def switch(*names: str, help: str) -> Flag:
    return flag(*names, help=help, action="store_true")


def yaml_mapping(what: str) -> Callable[[str], dict[str, Any]]:
    return lambda text: read_mapping(Origin(what, text))


def words(line: str) -> list[str]:
    """As a shell splits them, except that a backslash is itself, as in a Windows path."""
    if found := _UNTYPABLE.search(line):
        raise Error(f"The line holds the character {found[0]!a}, which no name or path can have.")
    before_comment = _BEFORE_COMMENT.match(line)
    lexer = shlex.shlex(before_comment[0] if before_comment else line, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        raise Error(f"A quote is never closed in: {line}") from None


def given(args: argparse.Namespace, flags: Iterable[Flag]) -> dict[str, Any]:
    """The values of those flags that were given, by their names in Python."""
    names = (one.names[0].removeprefix("--").replace("-", "_") for one in flags)
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def from_environment(name: str) -> str | None:
    """What dbt's environment variable for a flag says, under its new or its old prefix."""
    return os.environ.get(f"DBT_ENGINE_{name.upper()}") or os.environ.get(f"DBT_{name.upper()}")


VARS = flag("--vars", type=yaml_mapping("--vars"), metavar="YAML", help="vars for this run only")
FULL_REFRESH = switch("--full-refresh", "-f", help="rebuild incremental models from nothing")
REPLACE = switch("--replace", help="overwrite a table that nbtools did not build")
DATABASE = flag("--database", metavar="FILE_OR_URL", help="build here, whatever the profile says")
PROFILE = (
    flag("--profiles-dir", metavar="DIR", help="the folder of profiles.yml"),
    flag("--profile", metavar="NAME", help="the profile to use"),
    flag("--target", "-t", metavar="NAME", help="the profile's output to use"),
)

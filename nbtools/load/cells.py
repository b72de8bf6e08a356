"""The grammar of a cell: the words on its magic's line, and the definition that it holds."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, NoReturn

from nbtools.errors import Error, Origin, did_you_mean
from nbtools.jinja.macros import blocks
from nbtools.load import properties
from nbtools.load.definitions import Definition
from nbtools.load.yaml_text import read_mapping

_NAME = re.compile(r"[^\s./\\'\"`:+@,*\x00-\x1f-][^\s./\\'\"`:+@,*\x00-\x1f]{0,199}")
_PYTHON_MODEL = re.compile(r"^def model\(", re.MULTILINE)
_SNAPSHOT_BLOCK = re.compile(r"\{%-?\s*snapshot\s")


class HelpWanted(Exception):
    """Raised with the text that --help asks for."""


class Flags(argparse.ArgumentParser):
    """Reports as nbtools does, and never exits."""

    def __init__(self, prog: str, description: str | None, **options: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        options = {"formatter_class": formatter, "allow_abbrev": False, **options}
        super().__init__(prog, description=description, **options)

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


VARS = flag("--vars", type=yaml_mapping("--vars"), metavar="YAML", help="vars for this run only")
FULL_REFRESH = switch("--full-refresh", "-f", help="rebuild incremental models from nothing")
REPLACE = switch("--replace", help="overwrite a table that nbtools did not build")
_NO_RUN = switch("--no-run", help="only define it")
_NAMED = flag("name", metavar="NAME", help="the name by which ref() and commands know it")
_LABEL = flag("name", nargs="?", metavar="LABEL", help="another cell with this label replaces it")
_DIALECT = flag("--dialect", metavar="D", help="the SQL is bigquery, snowflake, postgres...")


class Magic(NamedTuple):
    summary: str
    flags: Sequence[Flag]
    example: str


MAGICS: Mapping[str, Magic] = {
    "model": Magic(
        "Define a dbt model and build it, after any ancestor that is unbuilt or edited.",
        (_NAMED, FULL_REFRESH, _NO_RUN, REPLACE, VARS, _DIALECT),
        "%%model paid\n{{ config(materialized='table') }}\n"
        "select * from {{ ref('orders') }} where status = 'paid'",
    ),
    "macros": Magic(
        "Define Jinja macros, incremental strategies, generic tests and materializations.",
        (_LABEL,),
        "%%macros\n{% macro dollars(cents) %}{{ cents }} / 100{% endmacro %}",
    ),
    "yaml": Magic(
        "Define dbt properties: sources, configs, tests, snapshots and unit tests.",
        (_LABEL, switch("--project", help="this is what dbt_project.yml would hold")),
        "%%yaml\nsources:\n  - {name: raw, schema: main, tables: [{name: orders}]}",
    ),
    "test": Magic(
        "Define a singular test and run it. It passes when its select gives no rows.",
        (_NAMED, _NO_RUN, VARS, _DIALECT),
        "%%test no_refunds\nselect * from {{ ref('orders') }} where total < 0",
    ),
    "query": Magic(
        "Run templated SQL of any kind, and show its rows or assign them as a DataFrame.",
        (flag("name", nargs="?", metavar="VARIABLE", help="the name to assign to"), VARS),
        "%%query totals\nselect status, count(*) from {{ ref('orders') }} group by 1",
    ),
    "sqlx": Magic(
        "Define a Dataform action and build it, after any ancestor that is unbuilt or edited.",
        (_NAMED, FULL_REFRESH, _NO_RUN, REPLACE, VARS),
        '%%sqlx paid\nconfig { type: "table" }\nselect * from ${ref("orders")}',
    ),
    "includes": Magic(
        "Define a Dataform JavaScript include, which SQLX reaches by its name.",
        (_NAMED,),
        "%%includes money\nmodule.exports = { dollars: (cents) => `${cents} / 100` };",
    ),
    "migrate": Magic(
        "Turn a DML script or stored procedure into models, and check them against it.",
        (
            flag(
                "--dialect",
                default="duckdb",
                metavar="D",
                help="or snowflake, bigquery, postgres, tsql",
            ),
            switch("--soft-delete", help="flag deleted rows as is_deleted, and keep them"),
            switch("--apply", help="define the models in the project"),
            flag(
                "--check",
                nargs="+",
                metavar="[TABLE=]MODEL",
                help="compare your own models with it",
            ),
            flag(
                "--vars",
                type=yaml_mapping("--vars"),
                metavar="YAML",
                help="values for its parameters",
            ),
        ),
        "%%migrate --dialect postgres\nupdate orders set status = 'late' where due < current_date;",
    ),
}


@cache
def flags_of(magic: str) -> Flags:
    summary, listed, example = MAGICS[magic]
    parser = Flags(f"%%{magic}", summary, epilog=f"example:\n{example}")
    for one in listed:
        parser.add_argument(*one.names, **one.options)
    return parser


def words(line: str) -> list[str]:
    """As a shell splits them, except that a backslash is itself, as in a Windows path."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        raise Error(f"A quote is never closed in: {line}") from None


def definition(
    magic: str, name: str | None, text: str, *, project: bool = False, dialect: str | None = None
) -> Definition:
    """What a `model`, `test`, `sqlx`, `includes`, `macros` or `yaml` cell defines."""
    if not isinstance(text, str):
        raise Error(f"Expected the text of the {magic}, not {text!r}.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if project:
        return Definition("project", name or "project", Origin("Project settings", text))
    if magic in ("macros", "yaml"):
        label = f"{'Macros' if magic == 'macros' else 'YAML'} {name or ''}".strip()
        unnamed = Definition(magic, name or "", Origin(label, text))
        return unnamed if name else Definition(magic, _name_by_content(unnamed), unnamed.origin)
    name = checked_name(name, magic)
    kind, label = magic, "SQLX" if magic == "sqlx" else magic.capitalize()
    if magic == "model" and _PYTHON_MODEL.search(text):
        kind = "python"
    elif magic == "model" and _SNAPSHOT_BLOCK.search(text):
        kind, label = "snapshots", "Snapshot"
    config = {"dialect": dialect} if dialect else {}
    return Definition(kind, name, Origin(f"{label} {name}", text), config=config)


def checked_name(name: object, what: str) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise Error(
            f"{name!r} cannot be the name of a {what}.",
            hint="Use letters, digits and underscores. A schema is set with config(schema=...).",
        )
    return name


def _name_by_content(cell: Definition) -> str:
    """With no label, a text is known by what it defines, so that running it again replaces it."""
    if cell.kind == "macros":
        names = [block.name for block in blocks(cell.origin)]
        if not names:
            raise Error("There is no {% macro %} block here.", origin=cell.origin)
    else:
        names = [entry.name for entry in properties.entries(cell)]
    return "__".join(sorted(set(names))) or "properties"

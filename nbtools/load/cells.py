"""The kinds of cell: the flags that each magic takes, and the definition that its text holds."""

import argparse
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from nbtools.errors import Error, Origin
from nbtools.inputs.encoding import with_plain_line_ends
from nbtools.jinja.macros import blocks
from nbtools.load import properties
from nbtools.load.definitions import Definition
from nbtools.load.flags import FULL_REFRESH, REPLACE, VARS, Flag, Flags, flag, switch, yaml_mapping

_NAME = re.compile(r"[^\s./\\'\"`:+@,*\x00-\x1f-][^\s./\\'\"`:+@,*\x00-\x1f]{0,199}")
_PYTHON_MODEL = re.compile(r"^def model\(", re.MULTILINE)
_SNAPSHOT_BLOCK = re.compile(r"\{%-?\s*snapshot\s")
_IN_PLACE_OF_A_DOT = {
    "model": "A schema is set with config(schema=...).",
    "sqlx": 'A schema is set with config { schema: "..." }.',
    "includes": "Leave out the .js.",
}

_NO_RUN = switch("--no-run", help="only define it")
_NAMED = flag("name", metavar="NAME", help="the name by which ref() and commands know it")
_LABEL = flag("name", nargs="?", metavar="LABEL", help="another cell with this label replaces it")
_DIALECT = flag("--dialect", metavar="D", help="the SQL is bigquery, snowflake, postgres...")
MIGRATE_FLAGS = (
    flag("--dialect", default="duckdb", metavar="D", help="or snowflake, bigquery, postgres, tsql"),
    switch("--soft-delete", help="flag deleted rows as is_deleted, and keep them"),
    switch("--apply", help="define the models in the project"),
    flag("--check", nargs="+", metavar="[TABLE=]MODEL", help="compare your own models with it"),
    flag("--vars", type=yaml_mapping("--vars"), metavar="YAML", help="values for its parameters"),
)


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
        (_LABEL, *MIGRATE_FLAGS),
        "%%migrate --dialect postgres\nupdate orders set status = 'late' where due < current_date;",
    ),
}


@cache
def flags_of(magic: str) -> Flags:
    summary, listed, example = MAGICS[magic]
    return Flags(f"%%{magic}", summary, epilog=f"example:\n{example}").with_flags(listed)


def definition_in(magic: str, args: argparse.Namespace, text: str) -> Definition:
    """What a cell defines, given the flags on its line."""
    options = {name: getattr(args, name) for name in ("project", "dialect") if name in args}
    return definition(magic, args.name, text, **options)


def definition(
    magic: str, name: str | None, text: str, *, project: bool = False, dialect: str | None = None
) -> Definition:
    """What a `model`, `test`, `sqlx`, `includes`, `macros` or `yaml` cell defines."""
    if not isinstance(text, str):
        raise Error(f"Expected the text of the {magic}, not {text!r}.")
    text = with_plain_line_ends(text.removeprefix("\ufeff"))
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
        hint = f"Use letters, digits and underscores. {_IN_PLACE_OF_A_DOT.get(what, '')}"
        raise Error(f"{name!r} cannot be a name.", hint=hint.strip())
    return name


def _name_by_content(cell: Definition) -> str:
    """With no label, a text is known by what it defines, so that running it again replaces it."""
    if cell.kind == "macros":
        names = [block.name for block in blocks(cell.origin)]
        if not names:
            raise Error("There is no {% macro %} block here.", origin=cell.origin)
    else:
        names = [key.name for key in properties.entries(cell)]
    return "__".join(sorted(set(names))) or "properties"

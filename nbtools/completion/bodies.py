"""Completion in a cell's text: refs, macros, configs, tables and columns."""

import contextlib
import re
from collections.abc import Iterator

from nbtools.completion.candidates import (
    Candidates,
    Offer,
    columns_of,
    find,
    frames,
    nodes,
    of_kind,
    stored_columns,
)
from nbtools.errors import Error
from nbtools.graph import config
from nbtools.inputs.frames import is_frame
from nbtools.jinja import vocabulary
from nbtools.project import Project

_OPEN_TAG = re.compile(r".*(?:\{[{%]|\$\{)((?:(?!\}\}|%\}).)*)", re.DOTALL)
_CLOSED_SQLX_TAG = re.compile(r".*\$\{[^{}]*\}[^{]*", re.DOTALL)
_STRING = re.compile(r"""'[^'\n]*'|"[^"\n]*\"""")
_FIRST_ARGUMENT = re.compile(
    r"""\b(ref|source|var)\(\s*(?:['"]([^'"]*)['"]\s*,\s*)?['"]([^'"]*)\Z"""
)
_CONFIG_VALUE = re.compile(r"""\b(\w+)\s*=\s*['"]([\w+]*)\Z""")
_DOTTED = re.compile(r"(?<!\w)(?:(\w+)\.)?(\w*)\Z")
_READ = re.compile(
    r"""\b(?:(ref|source)\(\s*['"]([^'"\n]+)['"](?:\s*,\s*['"]([^'"\n]+)['"])?\s*\)|this\b)"""
    r"""(?:\s*-?\}\}?\s*(?:as\s+)?(?=(\w+)))?""",
    re.IGNORECASE,
)
_PLAIN_READ = re.compile(r"\b(?:from|join)\s+((?:\w+\.)?\w+)(?:\s+(?:as\s+)?(?=(\w+)))?", re.I)
_AT_TABLE = re.compile(r"\b(?:from|join|into|update)\s+(?:\w+\.)?\w*\Z", re.I)
_AT_YAML_NAME = re.compile(r"\bname: +\w*\Z")
_MACROS_BY_CONFIG = {  # the user's own macros that add a choice to it
    "incremental_strategy": re.compile(r"get_incremental_(\w+)_sql"),
    "materialized": re.compile(r"materialization_(\w+)_[^_]+"),
}


def in_cell(project: Project, before: str, cell: str) -> Offer | None:
    dotted = _DOTTED.search(before)
    owner, typed = dotted.groups("") if dotted else ("", "")
    tag = _OPEN_TAG.fullmatch(before)
    if named := _FIRST_ARGUMENT.search(before):
        return Offer(named[3], _arguments(project, named[1], named[2]))
    if "\ndef model(" in cell:
        return None
    if not tag or _CLOSED_SQLX_TAG.fullmatch(before):
        return Offer(typed, _in_plain_text(project, before, cell, owner))
    bare = _STRING.sub("", tag[1])
    in_config = _innermost_call(bare) == "config"
    if in_config and (value := _CONFIG_VALUE.search(before)) and value[1] in config.CHOICES:
        return Offer(value[2], of_kind(_choices(project, value[1]), "value"))
    if "'" in bare or '"' in bare:
        return Offer(typed, _columns_read(project, cell, owner))
    if in_config and bare.removesuffix(typed).rstrip().endswith(("(", ",")):
        return Offer(typed, ((key, "config") for key in config.KEYS if key.isidentifier()))
    return Offer(typed, vocabulary.names(project.workspace.scope, owner))


def _in_plain_text(project: Project, before: str, cell: str, owner: str) -> Candidates:
    if _AT_YAML_NAME.search(before):
        return nodes(project, lambda node: node.is_referable)
    columns = _columns_read(project, cell, owner)
    if not project.is_connected or before.rpartition("\n")[2].count('"') % 2:
        return columns
    engine = project.engine
    names = [(name if name.isidentifier() else engine.quote(name), kind) for name, kind in columns]
    if not _AT_TABLE.search(before):
        return names
    schema = owner or engine.default_schema
    with contextlib.suppress(Error):  # as in a transaction of the user's that has failed
        names += [(one.identifier, "table") for one in engine.relations(schema=schema)]
    return [*names, *frames(project) * (not owner)]  # columns stay, for extract(day from COLUMN)


def _innermost_call(code: str) -> str:
    """The function whose brackets are open at the end of the code."""
    calls: list[str] = []
    for name, bracket in re.findall(r"(\w*+)\s*+([()]?)", code):
        if bracket == "(":
            calls.append(name)
        elif bracket and calls:
            calls.pop()
    return calls[-1] if calls else ""


def _arguments(project: Project, function: str, first: str | None) -> Candidates:
    scope = project.workspace.scope
    if function == "var":
        return of_kind(() if first else scope.setting("vars") or (), "var")
    if function == "source":
        names = (
            node.name.partition(".") for node in project.workspace.graph if node.kind == "source"
        )
        if first is None:
            return ((source, "source") for source, _, _ in names)
        return ((table, "table") for source, _, table in names if source == first)
    return [
        *frames(project) * (not first),
        *nodes(project, lambda n: n.is_referable and first in (None, n.package, n.schema)),
    ]


def _choices(project: Project, key: str) -> Iterator[str]:
    yield from config.CHOICES[key]
    if pattern := _MACROS_BY_CONFIG.get(key):
        scope = project.workspace.scope
        matches = (pattern.fullmatch(macro.name) for macro in scope.macros.of(scope.root))
        yield from (found[1] for found in matches if found)


def _columns_read(project: Project, cell: str, alias: str) -> Iterator[tuple[str, str]]:
    """The columns of what the cell refers to; after an alias, of that alone if it is known."""
    plain = [("", name, "", short) for name, short in _PLAIN_READ.findall(cell)]
    reads = [*_READ.findall(cell), *plain]
    own = re.match(r"\s*%%(?:nb +)?\w+ +(\w+)", cell)
    aliased = [read for read in reads if alias and read[3].lower() == alias.lower()]
    for function, first, second in dict.fromkeys(read[:3] for read in aliased or reads):
        name = f"{first}.{second}" if function == "source" else second or first
        name = name or (own[1] if own else "")
        if node := find(project, name):
            yield from of_kind(columns_of(project, node), "column")
        elif is_frame(frame := project.namespace.get(name)):
            names = getattr(frame, "column_names", None) or getattr(frame, "columns", ())
            yield from of_kind(map(str, names), "column")
        elif name and not function and project.is_connected:
            table = project.engine.relation(*reversed(name.split(".")))
            yield from of_kind(stored_columns(project, table), "column")

"""Tab completion in nbtools' cells and on its magics' lines."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher
from IPython.core.interactiveshell import InteractiveShell

from nbtools import commands
from nbtools.engines.relation import Relation
from nbtools.errors import Error
from nbtools.graph import config
from nbtools.graph.nodes import Node, Ref
from nbtools.inputs.frames import is_frame
from nbtools.jinja import vocabulary
from nbtools.load import cells
from nbtools.project import Project

Candidates = Iterable[tuple[str, str]]  # each a text and its kind

_IDENTIFIER = "nbtools.completion"
_LONGEST_TAG = 4000  # how far back an open tag is looked for
_CELL = re.compile(r"\s*%%(?:nb +)?(\w+)")
_NB_LINE = re.compile(r"\s*%nb +(.*)")
_CELL_LINE = re.compile(r"\s*%%(nb +)?(.*)")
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
_PATH = re.compile(r"""(?<= )(?:"[^"]*|[^ "]*)\Z""")
_STRATEGY = re.compile(r"get_incremental_(\w+)_sql")
_MATERIALIZATION = re.compile(r"materialization_(\w+)_[^_]+")
_COMMANDS_OF_PATHS = frozenset({"seed", "connect", "open", "export", "migrate", "compare"})


class Offer(NamedTuple):
    typed: str  # the text before the cursor that a candidate replaces
    candidates: Candidates


def register(shell: InteractiveShell, get_project: Callable[[], Project]) -> None:
    @context_matcher(priority=100, identifier=_IDENTIFIER)  # type: ignore[untyped-decorator]
    def matcher(context: CompletionContext) -> Any:
        lines = context.full_text.split("\n")[: context.cursor_line]
        before = "\n".join([*lines, context.text_until_cursor])
        offer = offer_for(get_project, before, context.full_text)
        if offer is None:
            return {"completions": []}
        found = [SimpleCompletion(text, type=kind) for text, kind in matching(offer)]
        completions = found[: context.limit] or _Nothing()
        return {
            "completions": completions,
            "matched_fragment": offer.typed,
            "ordered": True,
            "suppress": True,
        }

    completer: Any = shell.Completer
    completer.custom_matchers.append(matcher)


def unregister(shell: InteractiveShell) -> None:
    completer: Any = shell.Completer
    matchers = completer.custom_matchers
    matchers[:] = [one for one in matchers if getattr(one, "matcher_identifier", "") != _IDENTIFIER]


class _Nothing(list[SimpleCompletion]):
    """No completions. IPython would take a plain empty list as leave to offer Python's names."""

    def __len__(self) -> int:
        return 1


def matching(offer: Offer) -> list[tuple[str, str]]:
    typed = _bare(offer.typed)
    found = {text: kind for text, kind in offer.candidates if _bare(text).startswith(typed)}
    return sorted(found.items())


def _bare(text: str) -> str:
    """A name is found by its first letters, though it is put in with its quotes."""
    return text.lstrip('"`').lower()


def offer_for(get_project: Callable[[], Project], before: str, cell: str) -> Offer | None:
    """What may follow `before` in this cell, or None if that is for IPython to say."""
    line = before.rpartition("\n")[2]
    magic = _CELL.match(cell)
    if "\n" not in before.lstrip() and (found := _CELL_LINE.match(line)):
        return _on_cell_line(get_project, found[2].split(" "), is_nb=bool(found[1]))
    if magic and magic[1] in cells.MAGICS:
        return _in_cell(get_project(), before[-_LONGEST_TAG:], cell)
    if found := _NB_LINE.match(line):
        return _on_command_line(get_project(), found[1].split(" "))
    return None


# Magic lines


def _on_cell_line(
    get_project: Callable[[], Project], words: list[str], is_nb: bool
) -> Offer | None:
    magic, typed = words[0], words[-1]
    if len(words) == 1:
        return Offer(typed, _kind(cells.MAGICS, "magic")) if is_nb else None
    if magic not in cells.MAGICS:
        return None
    flags = commands.find(magic).flags if magic == "migrate" else cells.MAGICS[magic].flags
    if offer := _flags(flags, words):
        return offer
    return Offer(typed, _nodes(get_project(), lambda node: node.kind == magic))


def _on_command_line(project: Project, words: list[str]) -> Offer | None:
    command, typed = words[0], words[-1]
    if len(words) == 1:
        return Offer(typed, _kind(commands.COMMANDS, "command"))
    if command not in commands.COMMANDS:
        return Offer(typed, ())
    is_at_flag = typed.startswith("-") or words[-2].startswith("-")  # else spare the import
    if is_at_flag and (offer := _flags(commands.find(command).flags, words)):
        return offer
    if command in ("help", "run-operation"):
        return Offer(typed, _topics(project, with_commands=command == "help"))
    if command in _COMMANDS_OF_PATHS and words[-2] not in ("-s", "--select", "--exclude"):
        typed = path[0] if (path := _PATH.search(" ".join(words))) else typed
        return Offer(typed, [*_paths(typed.lstrip('"')), *_frames(project) * (command == "seed")])
    typed = re.split(r"""[+@,'"]""", typed)[-1]
    owner = _find(project, typed.rpartition(".")[0])
    if command == "lineage" and owner:
        return Offer(typed, ((f"{owner.name}.{c}", "column") for c in _columns(project, owner)))
    if words[-2] in ("--key", "--by"):
        named = filter(None, (_find(project, word) for word in words))
        return Offer(typed, ((c, "column") for node in named for c in _columns(project, node)))
    return Offer(typed, _nodes(project, lambda node: node.kind != "test" or command == "test"))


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


def _flags(flags: Iterable[cells.Flag], words: list[str]) -> Offer | None:
    typed = words[-1]
    if typed.startswith("-"):
        names = [name for flag in flags for name in flag.names if name.startswith("--")]
        return Offer(typed, _kind([*names, "--help"], "flag"))
    for flag in flags:
        if words[-2] in flag.names and "choices" in flag.options:
            return Offer(typed, _kind(flag.options["choices"], "value"))
    return None


def _topics(project: Project, with_commands: bool) -> Iterator[tuple[str, str]]:
    scope = project.workspace.scope
    yield from _kind(vocabulary.qualified_macros(scope), "macro")
    if with_commands:
        yield from _kind(commands.COMMANDS, "command")
        yield from _kind(cells.MAGICS, "magic")
        yield from _kind(vocabulary.functions(), "function")


# The text of a cell


def _in_cell(project: Project, before: str, cell: str) -> Offer | None:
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
        return Offer(value[2], _kind(_choices(project, value[1]), "value"))
    if "'" in bare or '"' in bare:
        return Offer(typed, _columns_read(project, cell, owner))
    if in_config and bare.removesuffix(typed).rstrip().endswith(("(", ",")):
        return Offer(typed, ((key, "config") for key in config.KEYS if key.isidentifier()))
    return Offer(typed, vocabulary.names(project.workspace.scope, owner))


def _in_plain_text(project: Project, before: str, cell: str, owner: str) -> Candidates:
    if _AT_YAML_NAME.search(before):
        return _nodes(project, lambda node: node.is_referable)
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
    return [*names, *_frames(project) * (not owner)]  # columns stay, for extract(day from COLUMN)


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
        return _kind(() if first else scope.setting("vars") or (), "var")
    if function == "source":
        names = (node.name.partition(".") for node in _graph(project) if node.kind == "source")
        if first is None:
            return ((source, "source") for source, _, _ in names)
        return ((table, "table") for source, _, table in names if source == first)
    return [
        *_frames(project) * (not first),
        *_nodes(project, lambda n: n.is_referable and first in (None, n.package, n.schema)),
    ]


def _choices(project: Project, key: str) -> Iterator[str]:
    yield from config.CHOICES[key]
    pattern = {"incremental_strategy": _STRATEGY, "materialized": _MATERIALIZATION}.get(key)
    scope = project.workspace.scope
    for macro in scope.macros.of(scope.root) if pattern else ():
        if pattern and (found := pattern.fullmatch(macro.name)):
            yield found[1]


def _columns_read(project: Project, cell: str, alias: str) -> Iterator[tuple[str, str]]:
    """The columns of what the cell refers to; after an alias, of that alone if it is known."""
    plain = [("", name, "", short) for name, short in _PLAIN_READ.findall(cell)]
    reads = [*_READ.findall(cell), *plain]
    own = re.match(r"\s*%%(?:nb +)?\w+ +(\w+)", cell)
    aliased = [read for read in reads if alias and read[3].lower() == alias.lower()]
    for function, first, second in dict.fromkeys(read[:3] for read in aliased or reads):
        name = f"{first}.{second}" if function == "source" else second or first
        name = name or (own[1] if own else "")
        if node := _find(project, name):
            yield from _kind(_columns(project, node), "column")
        elif is_frame(frame := project.namespace.get(name)):
            names = getattr(frame, "column_names", None) or getattr(frame, "columns", ())
            yield from _kind(map(str, names), "column")
        elif name and not function and project.is_connected:
            table = project.engine.relation(*reversed(name.split(".")))
            yield from _kind(_stored_columns(project, table), "column")


# The project


def _graph(project: Project) -> Iterable[Node]:
    return project.workspace.graph


def _nodes(project: Project, wanted: Callable[[Node], bool]) -> Candidates:
    return ((node.name, node.kind) for node in _graph(project) if wanted(node))


def _frames(project: Project) -> list[tuple[str, str]]:
    variables = project.namespace.items()
    return [(name, "frame") for name, value in variables if is_frame(value) and name[0] != "_"]


def _find(project: Project, name: str) -> Node | None:
    graph = project.workspace.graph
    return graph.find(Ref(name)) or graph.find(Ref(name, "source"))


def _columns(project: Project, node: Node) -> list[str]:
    """As built, or else as YAML describes them."""
    if project.is_connected:
        relation = project.engine.relation(node.alias, node.schema, node.database)
        if built := _stored_columns(project, relation):
            return built
    return [str(column["name"]) for column in node.properties.get("columns") or ()]


def _stored_columns(project: Project, relation: Relation) -> list[str]:
    with contextlib.suppress(Error):  # a view whose input is gone
        return [column.name for column in project.engine.columns(relation)]
    return []


def _kind(texts: Iterable[str], kind: str) -> Candidates:
    return ((text, kind) for text in texts)

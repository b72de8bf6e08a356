"""`help`: what a command, a magic or a macro takes, with an example."""

import inspect
import re
from argparse import Namespace
from copy import copy
from functools import cache
from pathlib import Path

lazy import yaml

from nbtools import commands
from nbtools.errors import Error, did_you_mean
from nbtools.jinja import vocabulary
from nbtools.jinja.macros import Macro
from nbtools.jinja.scope import Scope
from nbtools.load import cells
from nbtools.load.flags import Flags, flag
from nbtools.project import Project
from nbtools.results.help import Help, Topic

_PARAMETERS = re.compile(r"\((.*)\)", re.DOTALL)
_SIGNATURES = {  # of the functions whose Python form does not tell
    "ref": "ref(name) or ref(package, name, v=none)",
    "source": "source(source_name, table_name)",
    "config": "config(key=value, ...)",
    "var": "var(name, default)",
    "is_incremental": "is_incremental()",
}


@commands.command(flag("name", nargs="?", metavar="NAME", help="a command, magic or macro"))
def help_(project: Project, args: Namespace) -> Help:
    """Show what a command, a magic or a macro takes, with an example."""
    if args.name is None:
        magics = (f"  %%{name:<13}{magic.summary}" for name, magic in cells.MAGICS.items())
        return Help((Topic("\n".join([commands.overview("%nb"), "", *magics])),))
    name = args.name.removesuffix("()")
    project.parse()
    scope, topics = project.workspace.scope, []
    if name in commands.COMMANDS:
        example = _texts()["commands"].get(name, "")
        topics.append(Topic(_usage(commands.parser(name)), example=example))
    if name.lstrip("%") in cells.MAGICS:
        topics.append(Topic(_usage(cells.flags_of(name.lstrip("%")))))
    if found := _in_templates(scope, name):
        topics.append(found)
    if not topics:
        macros = list(vocabulary.qualified_macros(scope))
        known = [*commands.COMMANDS, *cells.MAGICS, *vocabulary.functions(), *macros]
        hint = did_you_mean(name, [*known, *(macro.rpartition(".")[2] for macro in macros)])
        raise Error(f"There is no command, magic or macro named '{name}'.", hint=hint)
    return Help(tuple(topics))


def examples() -> dict[str, tuple[str, str]]:
    """A sentence and an example for each built-in name that has them."""
    return {name: text.strip().partition("\n")[::2] for name, text in _texts()["names"].items()}


@cache
def _texts() -> dict[str, dict[str, str]]:
    return dict(yaml.safe_load(Path(__file__).with_name("examples.yml").read_text("utf-8")))


def _usage(flags: Flags) -> str:
    """Without the colours that a kernel asks argparse for: a view shows their codes as text."""
    plain = copy(flags)
    plain.color = False
    return plain.format_help()


def _in_templates(scope: Scope, name: str) -> Topic | None:
    package, _, bare = name.rpartition(".")
    functions = vocabulary.functions()
    if name in functions and not scope.macros.get(scope.root, name):
        return Topic(_function_signature(name, functions[name]), *examples().get(name, ("", "")))
    packages = [package] if package else [scope.root, "dbt_utils", *scope.macros.packages]
    found = (scope.macros.get(one, kind + bare) for one in packages for kind in ("", "test_"))
    macro = next(filter(None, found), None)
    return _macro(scope, macro) if macro else None


def _function_signature(name: str, function: object) -> str:
    if name in _SIGNATURES or not inspect.isfunction(function):
        return _SIGNATURES.get(name, name)
    parameters = inspect.signature(function).parameters.values()
    bare = (str(one.replace(annotation=one.empty)) for one in parameters if one.name != "self")
    return f"{name}({', '.join(bare)})"


def _macro(scope: Scope, macro: Macro) -> Topic:
    block = macro.block
    written = _PARAMETERS.search(block.origin.text, block.opener.start, block.opener.end)
    parameters = " ".join(written[1].split()) if written else ""
    name = block.name if macro.package == scope.root else f"{macro.package}.{block.name}"
    summary, example = examples().get(str(macro)) or (
        _comment(macro),
        _call(macro, name, parameters),
    )
    if block.kind in ("test", "data_test"):
        example = f"data_tests:\n  - {example}"
    source = "" if macro.is_builtin else macro.origin.text
    return Topic(f"{name}({parameters})", summary, example, source, block.origin.label)


def _comment(macro: Macro) -> str:
    """The Jinja comment just above the macro, or at the start of its body."""
    above = macro.block.origin.text[: macro.block.opener.start].rstrip(" \t").removesuffix("\n")
    body = macro.block.body.text.lstrip()
    if above.endswith("#}"):
        comment = above[above.rfind("{#") + 2 : -2]
    else:
        comment = body[2 : body.find("#}")] if body.startswith("{#") else ""
    return " ".join(comment.strip("-").split())


def _call(macro: Macro, name: str, parameters: str) -> str:
    """A call with the arguments that have no default."""
    required = re.findall(r"\w+", re.sub(r"\w+ ?=.*", "", parameters))
    if macro.block.kind == "macro":
        return f"{{{{ {name}({', '.join(required)}) }}}}"
    return f"{name}: {{{', '.join(f'{one}: ...' for one in required if one != 'model')}}}"

"""The commands that build."""

from argparse import Namespace
from dataclasses import fields
from functools import partial
from typing import Any, get_args

from nbtools.commands import command
from nbtools.errors import Error
from nbtools.graph import named_selectors
from nbtools.graph.nodes import Kind
from nbtools.graph.selection import INDIRECT_MODES
from nbtools.inputs.frames import is_frame
from nbtools.load.flags import FULL_REFRESH, REPLACE, VARS, flag, given, switch, yaml_mapping
from nbtools.load.seeds import NAME_FLAG, READING_FLAGS, definition
from nbtools.project import Project, succeeded
from nbtools.results.run import RunFailed, RunResults
lazy from nbtools.run.session import Options

_MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "SELECTOR"}
SELECTION = (
    flag("--select", "-s", "--models", "-m", help="the nodes to take; by default, all", **_MANY),
    flag(
        "--selector",
        dest="select",
        action="append",
        type=(named_selectors.PREFIX + "{}").format,
        metavar="NAME",
        help="a selector of selectors.yml",
    ),
    flag("--exclude", help="the nodes to leave out", **_MANY),
    flag(
        "--indirect-selection",
        choices=INDIRECT_MODES,
        help="which tests come with the selected nodes",
    ),
    VARS,
)
_KINDS: dict[str, Any] = {
    **_MANY,
    "metavar": "KIND",
    "type": str.lower,
    "choices": (*get_args(Kind.__value__), "function", "all", "default"),
}
KINDS = (
    flag("--resource-type", "--resource-types", help="only these kinds of node", **_KINDS),
    flag("--exclude-resource-type", "--exclude-resource-types", help="not these", **_KINDS),
)
_ANY_RUN = (
    *SELECTION,
    *KINDS,
    switch("--fail-fast", "-x", help="stop at the first failure"),
    switch("--warn-error", help="a warning is a failure"),
)
NAMES = flag("names", nargs="*", metavar="SELECTOR", help="the same as --select")
_EMPTY = switch("--empty", help="read no rows from refs and sources")
_MODELS = (
    FULL_REFRESH,
    REPLACE,
    _EMPTY,
    flag("--event-time-start", metavar="TIME", help="the first moment of a microbatch run"),
    flag("--event-time-end", metavar="TIME", help="the moment before which it ends"),
)
_STORE_FAILURES = switch("--store-failures", help="keep each test's failing rows in a table")


def is_wanted(args: Namespace, kind: str) -> bool:
    only = set(args.resource_type) - {"all", "default"}
    return kind not in args.exclude_resource_type and (kind in only or not only)


def _execute(project: Project, args: Namespace) -> RunResults:
    flags = {f.name: getattr(args, f.name) for f in fields(Options) if hasattr(args, f.name)}
    select = [*getattr(args, "names", ()), *args.select]
    return project.execute(
        args.command,
        select,
        args.exclude,
        args.vars,
        args.indirect_selection,
        partial(is_wanted, args),
        **flags,
    )


@command(NAMES, *_ANY_RUN, *_MODELS)
def run(project: Project, args: Namespace) -> RunResults:
    """Build models."""
    return _execute(project, args)


@command(NAMES, *_ANY_RUN, *_MODELS, _STORE_FAILURES)
def build(project: Project, args: Namespace) -> RunResults:
    """Load seeds, build models and snapshots, and test each before its children."""
    return _execute(project, args)


@command(NAMES, *_ANY_RUN, _STORE_FAILURES)
def test(project: Project, args: Namespace) -> RunResults:
    """Run data tests and unit tests."""
    return _execute(project, args)


@command(NAMES, *_ANY_RUN, _EMPTY)
def snapshot(project: Project, args: Namespace) -> RunResults:
    """Take snapshots."""
    return _execute(project, args)


@command(
    flag("data", nargs="*", metavar="FILE", help="a file, or the name of a frame, to load"),
    NAME_FLAG,
    *READING_FLAGS,
    *_ANY_RUN,
    FULL_REFRESH,
    REPLACE,
)
def seed(project: Project, args: Namespace) -> RunResults:
    """Load CSV, TSV, Parquet, JSON or Excel files, or frames; with none, the project's seeds."""
    if not args.data:
        if unused := given(args, (NAME_FLAG, *READING_FLAGS)):
            raise Error(f"--{next(iter(unused)).replace('_', '-')} needs a file to load.")
        return _execute(project, args)
    if args.select or args.exclude or args.resource_type or args.exclude_resource_type:
        hint = "Name files to load them, or select among the project's seeds."
        raise Error("seed takes files or selectors, not both.", hint=hint)
    if args.name and len(args.data) > 1:
        hint = "A path with a space in it needs quotes."
        raise Error(f"--name is for one file, not {len(args.data)}.", hint=hint)
    config, runs = given(args, READING_FLAGS), []
    for name, data in _by_seed_name(project, args.data, args.name).items():
        try:
            runs.append(project.seed(data, name, args.replace, args.vars, **config))
        except RunFailed as failure:
            runs.append(failure.results)
            if args.fail_fast:
                break
    return succeeded(runs[0] if len(runs) == 1 else _together(project, runs))


def _by_seed_name(project: Project, words: list[str], name: str | None) -> dict[str, Any]:
    """The files and frames that the words stand for, all checked before any is loaded."""
    found: dict[str, Any] = {}
    for word in words:
        frame = project.namespace.get(word)
        data = frame if is_frame(frame) else word
        own = definition(data, name or (word if data is frame else None), {}).name
        if own.lower() in map(str.lower, found):
            hint = "Load it on a line of its own, with --name."
            raise Error(f"{word} would replace the seed {own} that this line loads.", hint=hint)
        found[own] = data
    return found


def _together(project: Project, runs: list[RunResults]) -> RunResults:
    results = RunResults(one for run in runs for one in run)
    results.messages = [message for run in runs for message in run.messages]
    graph, stale = project.workspace.graph, {name for run in runs for name in run.stale}
    results.note_stale(graph.in_order(n for n in graph if n.is_referable and n.name in stale))
    return results


@command(
    flag("macro", metavar="MACRO", help="the macro to call"),
    flag("--args", type=yaml_mapping("--args"), metavar="YAML", help="its arguments, by name"),
    VARS,
)
def run_operation(project: Project, args: Namespace) -> RunResults:
    """Call a macro. Only the SQL that it runs, as with run_query, takes effect."""
    return project.run_operation(args.macro, args.args, args.vars)

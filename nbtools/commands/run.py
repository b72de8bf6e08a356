"""The commands that build."""

from argparse import Namespace
from dataclasses import fields
from functools import partial
from typing import Any

from nbtools.commands import command
from nbtools.errors import Error
from nbtools.graph import named_selectors
from nbtools.graph.selection import INDIRECT_MODES
from nbtools.inputs.frames import is_frame
from nbtools.load.flags import FULL_REFRESH, REPLACE, VARS, flag, given, switch, yaml_mapping
from nbtools.load.seeds import NAME_FLAG, READING_FLAGS
from nbtools.project import Project
from nbtools.results.run import RunResults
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
_KINDS: dict[str, Any] = {**_MANY, "metavar": "KIND"}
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
        return _execute(project, args)
    if args.name and len(args.data) > 1:
        raise Error("--name is for one file at a time.")
    config = given(args, READING_FLAGS)
    runs = []
    for word in args.data:
        frame = project.namespace.get(word)
        data, name = (frame, args.name or word) if is_frame(frame) else (word, args.name)
        runs.append(project.seed(data, name, args.replace, **config))
    return runs[0] if len(runs) == 1 else RunResults(one for run in runs for one in run)


@command(
    flag("macro", metavar="MACRO", help="the macro to call"),
    flag("--args", type=yaml_mapping("--args"), metavar="YAML", help="its arguments, by name"),
    VARS,
)
def run_operation(project: Project, args: Namespace) -> RunResults:
    """Call a macro. Only the SQL that it runs, as with run_query, takes effect."""
    return project.run_operation(args.macro, args.args, args.vars)

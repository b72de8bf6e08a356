"""The `nbtools` command: the commands of `%nb`, with dbt's flags, exit codes and files."""

import gc
import os
import sys
import time
from argparse import SUPPRESS, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from pathlib import Path
lazy from importlib.metadata import version

from nbtools.errors import Error, scrub
from nbtools.load.flags import (
    DATABASE,
    PROFILE,
    VARS,
    HelpWanted,
    flag,
    from_environment,
    given,
    switch,
)
lazy from nbtools import commands
lazy from nbtools.load import artifacts
lazy from nbtools.load.folder import is_project
lazy from nbtools.project import Project
lazy from nbtools.results.base import Notice, Result
lazy from nbtools.results.compiled import Compilation
lazy from nbtools.results.run import RunFailed, RunResults
lazy from nbtools.views import progress, text

COULD_NOT_RUN = 2  # as in dbt; 1 says that it ran, and that a node failed
_NOTEBOOK_ONLY = ("connect", "close", "open")
_LEFT_TO_DBT = ("deps", "docs", "clean", "clone", "debug", "init", "retry", "source")
_ALSO_IN_ENVIRONMENT = ("full_refresh", "fail_fast", "warn_error", "store_failures", "empty")
_YES = ("1", "true", "t", "yes", "y", "on")
_NEED_NO_PROJECT = ("help", "migrate", "compare")
_NEED_ONLY_A_DATABASE = ("diff", "show", "history", "undo")
_IDLE_SWITCHES = """use-colors use-colors-file partial-parse version-check static-parser debug
    send-anonymous-usage-stats populate-cache cache-selected-only print introspect"""
_IDLE_VALUES = "threads log-level log-level-file log-format log-format-file log-path printer-width"
_FLAGS = (
    flag("--project-dir", metavar="PATH", help="a dbt project, a Dataform workspace or an .ipynb"),
    DATABASE,
    *PROFILE,
    flag("--target-path", metavar="DIR", help="where run_results.json and compiled SQL go"),
    flag("--write-json", action=BooleanOptionalAction, default=True, help="write run_results.json"),
    switch("--quiet", "-q", help="of a run, print only the failures"),
    # dbt's flags that change no result are accepted, so that its scripts run as they are.
    *(flag(f"--{n}", action=BooleanOptionalAction, help=SUPPRESS) for n in _IDLE_SWITCHES.split()),
    *(flag(f"--{name}", help=SUPPRESS) for name in _IDLE_VALUES.split()),
    *(switch(name, help=SUPPRESS) for name in ("--warn-error", "--fail-fast", "-d")),
)


def main() -> int:
    # What is imported and parsed lives until the process ends, so collecting it is wasted.
    gc.set_threshold(500_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    gc.freeze()
    return code


def run(words: Sequence[str]) -> int:
    """Run one command, and give its exit code."""
    try:
        return _run(list(words))
    except HelpWanted as wanted:
        print(wanted)
        return 0
    except Error as error:
        print(error, file=sys.stderr)
    except KeyboardInterrupt:
        print("Stopped. What was being built is as it was before.", file=sys.stderr)
    except BrokenPipeError:  # as after `nbtools ls | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return COULD_NOT_RUN


def _run(words: list[str]) -> int:
    if words[:1] in (["--version"], ["-V"]):
        print(f"nbtools {version('nbtools-sql')}")
        return 0
    words = _command_first(words)
    if words and words[0] in _LEFT_TO_DBT:
        raise Error(f"nbtools has no `{words[0]}`.", hint=f"Use `dbt {words[0]}` for that.")
    args = commands.parse(words, "nbtools", _FLAGS)
    for name in _ALSO_IN_ENVIRONMENT:
        if name in args and str(from_environment(name)).lower() in _YES:
            setattr(args, name, True)
    if args.command in _NOTEBOOK_ONLY:
        hint = "In the shell, every command takes --project-dir and --database."
        raise Error(f"`{args.command}` is for a notebook.", hint=hint)
    started, failure = time.perf_counter(), None
    with _open(args) as project:
        project.watcher = lambda run: progress.showing(run)  # loads no view until there is one
        try:
            result: Result = args.action(project, args)
        except RunFailed as failed:
            result, failure = failed.results, failed
        finally:
            for note in project.folder.profile.notes if project.folder else ():
                print(scrub(note), file=sys.stderr)
        _write_artifacts(project, args, result, time.perf_counter() - started)
        if isinstance(result, Notice) and getattr(args, "json", False):  # for a program to read
            print(scrub(result.text), flush=True)
        elif failure or not (args.quiet and isinstance(result, RunResults)):
            print(text(result), flush=True)
    if failure:
        print(f"\n{failure}", file=sys.stderr)
    return result.exit_code


def _command_first(words: list[str]) -> list[str]:
    """dbt takes its general flags before the command too: `dbt --quiet run`."""
    takes_value = {name for one in _FLAGS if "action" not in one.options for name in one.names}
    for index, word in enumerate(words):
        if not word.startswith("-") and (index == 0 or words[index - 1] not in takes_value):
            return [word, *words[index + 1 :], *words[:index]]
    return words


def _open(args: Namespace) -> Project:
    here = Path.cwd()
    nearest = next(filter(is_project, (here, *here.parents)), None)
    path = args.project_dir or from_environment("project_dir") or nearest
    names_its_input = args.command in _NEED_ONLY_A_DATABASE or getattr(args, "data", None)
    if not path and (args.command in _NEED_NO_PROJECT or (names_its_input and args.database)):
        return Project(args.database or ":memory:")
    return Project.open(path or here, args.database, **given(args, (*PROFILE, VARS)))


def _write_artifacts(project: Project, args: Namespace, result: Result, seconds: float) -> None:
    if not (project.folder and isinstance(result, RunResults | Compilation)):
        return
    nodes = list(result) if isinstance(result, RunResults) else list(result.nodes)
    chosen = args.target_path or from_environment("target_path")
    folder = project.folder.root / chosen if chosen else project.folder.target_folder
    try:
        artifacts.write_compiled(folder, project.workspace, nodes)
        if args.write_json:
            artifacts.write_run_results(folder, project.workspace, nodes, seconds)
    except OSError as error:
        print(f"The results could not be saved in {folder}: {error}", file=sys.stderr)

"""Every other command through each interface, at a usual size and ten times that."""

import contextlib
import io
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

import nbtools
from benchmarks.projects import NBTOOLS, dbt_project, small_models, timed_process
from benchmarks.timing import Comparison, Timing, timed
from nbtools import views

USUAL = 30, 20_000  # models, and rows of the incremental one
EVENTS = """
{{ config(materialized='incremental', unique_key='event_key', incremental_strategy='merge') }}
select {{ dbt_utils.generate_surrogate_key(['id', 'kind']) }} as event_key, * from {{ ref('raw') }}
{% if is_incremental() %} where day >= (select max(day) from {{ this }}) {% endif %}
"""
PROPERTIES = """
models: [{name: events, columns: [{name: event_key, data_tests: [unique, not_null]}]}]
snapshots:
  - {name: past, relation: "ref('raw')", config: {unique_key: id, strategy: check, check_cols: all}}
"""
COMMANDS: dict[str, Callable[[nbtools.Project], object]] = {
    "seed": lambda project: project.execute("seed"),
    "run -s events": lambda project: project.run("events"),
    "test": lambda project: project.test(),
    "snapshot": lambda project: project.snapshot(),
    "ls": lambda project: project.ls(),
    "compile -s events": lambda project: project.compile("events"),
    "show events": lambda project: project.show("events"),
    "diff events": lambda project: project.diff("events"),
    "history events": lambda project: project.history("events"),
    "undo events": lambda project: project.undo("events"),
    "drift events": lambda project: project.drift("events"),
    "replay events --source raw --by day": lambda project: project.replay("events", "raw", "day"),
    "keys events": lambda project: project.keys("events"),
    "trace events": lambda project: project.trace("events"),
    "lineage": lambda project: project.lineage(),
    "lineage events.event_key": lambda project: project.lineage("events", "event_key"),
}


def timings(folder: Path, models: int, rows: int) -> dict[tuple[str, str], Timing]:
    lines = (f"{n},kind {n % 7},2024-01-{n * 10 // rows + 1:02}\n" for n in range(rows))
    files = {f"models/{name}.sql": sql for name, sql in small_models(models).items()}
    files |= {"models/events.sql": EVENTS, "models/properties.yml": PROPERTIES}
    dbt_project(folder, files | {"seeds/raw.csv": "id,kind,day\n" + "".join(lines)})
    shell = InteractiveShell.instance()
    shell.run_line_magic("reload_ext", "nbtools")
    project = nbtools.current()
    project.load(folder)
    project.build()

    def in_python(line: str) -> None:
        result = COMMANDS[line](project)
        if hasattr(result, "exit_code"):
            views.html(result)

    def prepare(line: str, *, release: bool = False) -> None:
        if line.startswith("undo"):
            project.run("events")
        if release:
            project.release()

    found = {}
    for line in COMMANDS:
        before = partial(prepare, line)
        found[line, "magic"] = timed(
            partial(shell.run_line_magic, "nb", line), before=before, repeat=1
        )
        found[line, "Python"] = timed(partial(in_python, line), before=before, repeat=1)
        process = [NBTOOLS, *shlex.split(line)]
        found[line, "shell"] = timed_process(
            process, folder, before=partial(before, release=True), repeat=1
        )
    return found


def compare(folder: Path) -> Iterator[Comparison]:
    with contextlib.redirect_stdout(io.StringIO()):
        usual = timings(folder / "usual", *USUAL)
        large = timings(folder / "large", *(10 * size for size in USUAL))
    for (line, interface), timing in large.items():
        label = f"{line.split(' --')[0]} ({interface}), ten times the size"
        yield Comparison(label, timing, "ours, usual size", usual[line, interface], within=12)

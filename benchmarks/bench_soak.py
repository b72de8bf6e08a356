"""Two thousand re-runs of one cell: its time, the memory and the database file must stay flat."""

import gc
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import psutil
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import nbtools
from benchmarks.timing import Comparison, Timing, timed

RUNS = 1_000
MERGE = "materialized='incremental', incremental_strategy='merge', unique_key='id'"
CONFIGS = {"table": "materialized='table'", "merge": MERGE}
edits = itertools.count()


def select() -> str:
    return f"select range as id, {next(edits)} as n from range(100)"


def rerun(
    run: Callable[[], object], connection: duckdb.DuckDBPyConnection, file: Path
) -> tuple[Timing, float, float]:
    """The time of the last runs, then the megabytes of the process and of the file."""
    for _ in range(RUNS - 50):
        run()
    timing = timed(run, repeat=49)
    connection.execute("checkpoint")
    gc.collect()
    return timing, psutil.Process().memory_info().rss / 1e6, file.stat().st_size / 1e6


def soak(
    name: str, run: Callable[[], object], connection: duckdb.DuckDBPyConnection, file: Path
) -> Comparison:
    rounds = [rerun(run, connection, file) for _ in range(2)]
    (first, second), memory, size = zip(*rounds, strict=True)
    label = "{}: memory {:.0f} → {:.0f} MB, file {:.1f} → {:.1f} MB".format(name, *memory, *size)
    return Comparison(label, second, "run 1,000", first, within=1.25)


def cell(name: str, file: Path) -> Comparison:
    def run() -> None:
        with capture_output():
            shell.run_cell_magic("model", "one", f"{{{{ config({CONFIGS[name]}) }}}} {select()}")

    shell = InteractiveShell.instance()
    shell.run_line_magic("reload_ext", "nbtools")
    nbtools.current().connect(file)
    return soak(f"{name} cell", run, nbtools.current().connection, file)


def bare_merge(file: Path) -> Comparison:
    """DuckDB keeps a little of each hash join, so its own growth is the floor."""
    with duckdb.connect(file) as connection:
        connection.execute(f"create table one as {select()}")
        merge = "merge into one using ({}) using (id) when matched then update"
        return soak(
            "bare MERGE", lambda: connection.execute(merge.format(select())), connection, file
        )


def compare(folder: Path) -> Iterator[Comparison]:
    yield from (cell(name, folder / f"{name}.duckdb") for name in CONFIGS)
    yield bare_merge(folder / "bare.duckdb")

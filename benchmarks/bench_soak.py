"""Two thousand re-runs of one cell: its time, the memory and the database file must stay flat."""

import gc
import itertools
from collections.abc import Iterator
from pathlib import Path

import psutil
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import nbtools
from benchmarks.timing import Comparison, Timing, timed

RUNS = 1_000
MERGE = "materialized='incremental', incremental_strategy='merge', unique_key='id'"
CONFIGS = {"table": "materialized='table'", "merge": MERGE}
edits = itertools.count()


def rerun(config: str, file: Path) -> tuple[Timing, float, float]:
    """The time of the last runs, then the megabytes of the process and of the file."""

    def run() -> None:
        cell = f"{{{{ config({config}) }}}} select range as id, {next(edits)} as n from range(100)"
        with capture_output():
            InteractiveShell.instance().run_cell_magic("model", "one", cell)

    for _ in range(RUNS - 50):
        run()
    timing = timed(run, repeat=49)
    nbtools.current().connection.execute("checkpoint")
    gc.collect()
    return timing, psutil.Process().memory_info().rss / 1e6, file.stat().st_size / 1e6


def compare(folder: Path) -> Iterator[Comparison]:
    for kind, config in CONFIGS.items():
        file = folder / f"{kind}.duckdb"
        InteractiveShell.instance().run_line_magic("reload_ext", "nbtools")
        nbtools.current().connect(file)
        (first, second), memory, size = zip(rerun(config, file), rerun(config, file), strict=True)
        label = "{} cell: memory {:.0f} → {:.0f} MB, file {:.1f} → {:.1f} MB"
        yield Comparison(
            label.format(kind, *memory, *size), second, "run 1,000", first, within=1.25
        )

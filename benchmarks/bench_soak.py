"""A thousand re-runs of one cell: time, memory and the database file must stay flat."""

from __future__ import annotations

import contextlib
import gc
import os
import resource
import sys
from collections.abc import Iterator
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

import nbtools
from benchmarks.timing import Comparison, timed

CELLS = {
    "table": "{{ config(materialized='table') }}",
    "merge": "{{ config(materialized='incremental', unique_key='id',"
    " incremental_strategy='merge') }}",
}


def compare(folder: Path) -> Iterator[Comparison]:
    shell = InteractiveShell.instance()
    for kind, config in CELLS.items():
        file, edits = folder / f"{kind}.duckdb", iter(range(10**6))
        shell.run_line_magic("reload_ext", "nbtools")
        nbtools.current().connect(file)

        def rerun() -> None:
            select = f"select range as id, {next(edits)} as edit from range(100)"  # noqa: B023
            shell.run_cell_magic("model", "one", config + select)  # noqa: B023

        marks = []
        for _ in range(2):
            with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):  # noqa: PTH123
                for _ in range(480):
                    rerun()
                timing = timed(rerun, repeat=19)
            nbtools.current().connection.execute("checkpoint")
            gc.collect()
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            marks.append(timing)
            size = file.stat().st_size / 2**20
            print(
                f"{kind}, {500 * len(marks)} runs: peak {memory:.0f} MB, file {size:.1f} MB",
                file=sys.stderr,
            )
        yield Comparison(
            f"1,000th re-run of a {kind} cell", marks[1], "the 500th", marks[0], within=1.25
        )

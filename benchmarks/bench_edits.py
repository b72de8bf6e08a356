"""Other cells than the smallest: a merge, and edits to a table that has no key."""

import contextlib
import io
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

from benchmarks.peers import WarmDbt
from benchmarks.projects import dbt_project, write_files
from benchmarks.timing import Comparison, Timing, fastest, timed

MERGE = "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }}"
TABLE = (
    "{{ config(materialized='table') }} select range as id, 'shop ' || range % 20 as shop,"
    " md5(range::text) as code, range % 977 * 1.5 as amount, VALUE as edited from range(ROWS)"
)
EDITS = {"a few rows": "if(range % 5000 = 7, EDIT, 0)", "every row": "EDIT"}
CELLS = {
    "merge 100 rows": MERGE + " select range as id, EDIT as n from range(100)",
    **{
        f"change {edit} of {rows:,}": TABLE.replace("VALUE", value).replace("ROWS", str(rows))
        for rows in (20_000, 200_000)
        for edit, value in EDITS.items()
    },
}
edits = map(str, itertools.count(1000))


def in_a_cell(edited: Callable[[], str]) -> Timing:
    shell = InteractiveShell.instance()
    shell.run_line_magic("reload_ext", "nbtools")
    with contextlib.redirect_stdout(io.StringIO()):
        return timed(lambda: shell.run_cell_magic("model", "one", edited()), repeat=15)


def in_dbt(folder: Path, edited: Callable[[], str]) -> Timing:
    with WarmDbt(dbt_project(folder, {})) as dbt:
        return fastest(
            lambda: dbt.invoke("run"),
            before=lambda: write_files(folder, {"models/one.sql": edited()}),
        )


def compare(folder: Path) -> Iterator[Comparison]:
    for number, (label, cell) in enumerate(CELLS.items()):

        def edited(cell: str = cell) -> str:
            return cell.replace("EDIT", next(edits))

        theirs = in_dbt(folder / str(number), edited)
        yield Comparison(f"{label} in a cell", in_a_cell(edited), "dbt warm", theirs)

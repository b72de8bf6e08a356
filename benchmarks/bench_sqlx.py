"""Compiling a workspace beside `dataform compile`, and a `%%sqlx` cell beside a `%%model` cell."""

import itertools
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import nbtools
from benchmarks import peers
from benchmarks.projects import NBTOOLS, timed_process, write_files
from benchmarks.timing import Comparison, Timing, timed

SETTINGS = "defaultProject: shop\ndefaultLocation: EU\ndefaultDataset: core\n"
INCLUDE = "exports.plus = (column, n) => `${column} + ${n}`;"
FIRST = (
    'config { type: "table" }\nselect id, id * 2 as amount from unnest(generate_array(1, 100)) id'
)
LATER = """config { type: "incremental", uniqueKey: ["id"], tags: ["daily"] }
select id, ${sums.plus("amount", %d)} as amount from ${ref("m%d")}
${when(incremental(), `where id > (select max(id) from ${self()})`)}
"""
SQLX_CELL = 'config { type: "table" }\nselect id, amount + %d as amount from ${ref("m0")}'
MODEL_CELL = (
    "{{ config(materialized='table') }}\nselect id, amount + %d as amount from {{ ref('m0') }}"
)
# Dataform compiles in a child that it never waits for, so that child's CPU time would be lost.
# This adopts such orphans (PR_SET_CHILD_SUBREAPER, on Linux) and waits for them.
REAPER = """
import contextlib, ctypes, os, sys
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
code = os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:])
with contextlib.suppress(ChildProcessError):
    while os.wait():
        pass
sys.exit(code)
"""


def definitions(count: int) -> dict[str, str]:
    return {"m0": FIRST} | {f"m{n}": LATER % (n, n // 2) for n in range(1, count)}


def compare(folder: Path) -> Iterator[Comparison]:
    for count in (200, 2000):
        yield _compile(folder / str(count), count)
    for count in (1, 1000):
        yield from _cells(count)


def _compile(folder: Path, count: int) -> Comparison:
    files = {f"definitions/{name}.sqlx": text for name, text in definitions(count).items()}
    files |= {"workflow_settings.yaml": SETTINGS, "includes/sums.js": INCLUDE, "package.json": "{}"}
    write_files(folder, files)
    dataform = peers.program("dataform")
    core = "node_modules/@dataform/core"
    shutil.copytree(peers.HOME / "dataform" / core, folder / core)
    ours, theirs = (
        timed_process([sys.executable, "-c", REAPER, program, "compile", "--json", *flags], folder)
        for program, *flags in ([NBTOOLS], [dataform, "--timeout=5m"])
    )
    return Comparison(
        f"compile {count:,} actions, whole process",
        ours,
        "dataform",
        theirs,
        faster=5 if count == 200 else 2,
    )


def _cells(count: int) -> Iterator[Comparison]:
    shell = InteractiveShell.instance()
    shell.run_line_magic("load_ext", "nbtools")

    def cell(magic: str, text: str, number: Callable[[], int]) -> Timing:
        with capture_output():
            return timed(
                lambda: shell.run_cell_magic(magic, f"by_{magic}", text % number()), repeat=30
            )

    with capture_output():
        shell.run_cell_magic("includes", "sums", INCLUDE)
    for name, text in definitions(count).items():
        nbtools.current().sqlx(name, text)
    for what, number in (("unchanged", lambda: 0), ("edited", itertools.count(1).__next__)):
        yield Comparison(
            f"%%sqlx cell, {what}, among {count:,}",
            cell("sqlx", SQLX_CELL, number),
            "%%model cell",
            cell("model", MODEL_CELL, number),
            within=2,
        )
    shell.run_line_magic("unload_ext", "nbtools")

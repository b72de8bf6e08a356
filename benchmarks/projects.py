"""Project folders to measure on, and whole processes run in them."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benchmarks import peers
from benchmarks.timing import Timing, fastest

NBTOOLS = Path(sys.executable).with_name("nbtools")
DBT_FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\n",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: warehouse.duckdb}}}\n",
}


def write_files(folder: Path, files: Mapping[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, newline="")
    return folder


def dbt_project(folder: Path, files: Mapping[str, str]) -> Path:
    """A dbt project of these files, whose database is `warehouse.duckdb`."""
    return write_files(folder, {**DBT_FILES, **files})


def small_models(count: int) -> dict[str, str]:
    """`m0`, `m1` and so on: tables of 100 rows, each built from the one at half its number."""
    head = "{{ config(materialized='table') }}\n"
    models = {"m0": head + "select range as id, range * 2 as amount from range(100)"}
    for n in range(1, count):
        models[f"m{n}"] = (
            head + f"select id, amount + {n} as amount from {{{{ ref('m{n // 2}') }}}}"
        )
    return models


def timed_process(
    command: Sequence[str | Path],
    folder: Path,
    *,
    before: Callable[[], object] | None = None,
    repeat: int = 2,
) -> Timing:
    """Time a command from start to exit."""

    def children_cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def measure() -> Timing:
        wall, cpu = time.perf_counter(), children_cpu()
        done = subprocess.run(
            command, cwd=folder, env=peers.environment(), capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return Timing(time.perf_counter() - wall, children_cpu() - cpu)

    return fastest(measure, before, repeat)

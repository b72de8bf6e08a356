"""100,000 rows merged into 10 million, on file: ours with its diff and undo, dbt's without."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import nbtools
from benchmarks.peers import WarmDbt
from benchmarks.projects import dbt_project
from benchmarks.timing import Comparison, fastest, timed

STORED, BATCH = 10_000_000, 100_000
MODEL = """
{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }}
select * from arrivals
"""
# The ids of the n-th batch. Half of a recent one are new; a scattered one reaches every row group.
KEYS = {
    "recent": f"{STORED} + (n - 1) * {BATCH // 2} + range",
    "scattered": f"range * {STORED // BATCH + 1} + n",
}


def arrivals(kind: str, ids: str, count: int, n: int) -> str:
    return f"""
        create or replace {kind} arrivals as
        select {ids} as id, range % 5000 as customer_id, (range + n) % 977 / 10 as amount,
            ['open', 'paid', 'sent'][1 + (range + n) % 3] as status,
            timestamp '2024-01-01' + to_seconds(range + n) as updated_at
        from range({count}), (select {n} as n)
    """


def feeder(execute: Callable[[str], object], ids: str) -> Callable[[], object]:
    """Each call puts the next batch in place, and leaves no earlier write to be paid for."""
    numbers = itertools.count()
    return lambda: execute(f"{arrivals('table', ids, BATCH, next(numbers))}; checkpoint")


def compare(folder: Path) -> Iterator[Comparison]:
    dbt_project(folder / "dbt", {"models/orders.sql": MODEL})
    project = nbtools.Project(str(folder / "ours.duckdb"))
    project.model("orders", MODEL)

    def merge() -> None:
        [result] = project.run("orders")
        assert result.diff and result.diff.total == BATCH

    with WarmDbt(folder / "dbt") as dbt:
        stored = "create table orders as from arrivals; drop view arrivals"
        for execute in (project.connection.execute, dbt.sql):
            execute(f"{arrivals('view', 'range', STORED, -1)}; {stored}")
        for label, ids in KEYS.items():
            ours = timed(merge, before=feeder(project.connection.execute, ids), repeat=4)
            theirs = fastest(lambda: dbt.invoke("run"), feeder(dbt.sql, ids), repeat=4)
            yield Comparison(f"merge, {label} keys", ours, "dbt warm", theirs, faster=2)
    project.close()

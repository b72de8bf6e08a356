"""A merge of 100,000 rows into ten million on Spark, beside sending statements by hand."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import psutil

import nbtools
from benchmarks import spark_cluster
from benchmarks.timing import Comparison, Timing, once

ROWS, BATCH, ROUNDS = 10_000_000, 100_000, 5
COLUMNS = "id, md5(cast(id as string)) as token, id % 1000 as shop, id * 0.01D as fare, {n} as run"
EVERYTHING = f"select {COLUMNS.format(n=0)} from range({ROWS})"
SCATTERED = (
    f"select {COLUMNS} from (select id + {{n}} as id from range(0, {ROWS}, {ROWS // BATCH}))"
)
MODEL = f"""
{{{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge') }}}}
{{% if is_incremental() %}} {{{{ var('batch') }}}} {{% else %}} {EVERYTHING} {{% endif %}}
"""
# The steps of a run, as a person would write them who knew the table.
SAME_STEPS = """
create table batch using parquet as {batch};
select count(*), count(id), count(distinct id) from batch;
create table removed using parquet as select * from {t} semi join batch using (id);
create table kept_{t}{n} using parquet as select * from {t} anti join batch using (id);
create table added_{t}{n} using parquet as select * from batch;
create table changes_{t}{n} using parquet as
    select o.id is null as is_new, struct(o.*) as old, struct(a.*) as new
    from removed as o full join added_{t}{n} as a on o.id = a.id
    where struct(o.*) is distinct from struct(a.*);
select is_new, count(*) from changes_{t}{n} group by is_new;
alter view {t} as select * from kept_{t}{n} union all select * from added_{t}{n};
insert into log select {n}, count(*) from {t};
drop table kept_{t}{previous}; drop table if exists added_{t}{previous};
drop table removed; drop table batch;
select * from {t} limit 10
"""
ROWS_ONLY = """
create table batch using parquet as {batch};
create table kept_{t}{n} using parquet as
    select * from {t} anti join batch using (id) union all select * from batch;
alter view {t} as select * from kept_{t}{n};
drop table kept_{t}{previous}; drop table batch
"""


def by_hand(spark: Any, table: str, script: str) -> Callable[[int], None]:
    spark.sql(f"create table kept_{table}0 using parquet as {EVERYTHING}")
    spark.sql(f"create view {table} as select * from kept_{table}0")

    def run(n: int) -> None:
        filled = script.format(t=table, n=n, previous=n - 1, batch=SCATTERED.format(n=n))
        for statement in filled.split(";"):
            spark.sql(statement).collect()

    return run


def in_turns(*runs: Callable[[int], object]) -> list[Timing]:
    """The best time of each. The cluster speeds up for minutes, so none may have the last turns."""
    rounds = [[once(partial(run, n)) for run in runs] for n in range(1, ROUNDS + 1)]
    return [min(timings) for timings in zip(*rounds, strict=True)]


def compare(folder: Path) -> Iterator[Comparison]:
    with spark_cluster.cluster(folder) as cluster, nbtools.Project(cluster.url) as project:
        spark = project.connection
        spark.sql("create table log (run int, row_count bigint) using parquet")
        project.model("rides", MODEL)
        project.run("rides")
        before = psutil.Process().memory_info().rss
        ours, same, bare = in_turns(
            lambda n: project.run("rides", vars={"batch": SCATTERED.format(n=n)}),
            by_hand(spark, "same", SAME_STEPS),
            by_hand(spark, "bare", ROWS_ONLY),
        )
        grown = (psutil.Process().memory_info().rss - before) / 1e6
        assert project.diff("rides").counts == {"inserted": 0, "updated": BATCH, "deleted": 0}
        label = f"merge into 10,000,000 rows on Spark; memory {grown:+.0f} MB"
        yield Comparison(label, ours, "its steps by hand", same, within=1.3)
        yield Comparison(label, ours, "no checks or diff", bare)

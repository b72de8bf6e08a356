"""An incremental merge of 100,000 rows into ten million on Spark, beside doing it by hand."""

from __future__ import annotations

import resource
import sys
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import nbtools
from benchmarks import spark_cluster
from benchmarks.timing import Comparison, timed

ROWS, BATCH = 10_000_000, 100_000
COLUMNS = "id, md5(cast(id as string)) as token, id % 1000 as shop, id * 0.01D as fare, {} as run"
EVERYTHING = f"select {COLUMNS.format(0)} from range({ROWS})"
SCATTERED = (
    f"select {COLUMNS} from range(0, {ROWS}, {ROWS // BATCH}) t(n), lateral (select n + {{}} as id)"
)
MODEL = f"""
{{{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge') }}}}
{{% if is_incremental() %}} {{{{ var('batch') }}}} {{% else %}} {EVERYTHING} {{% endif %}}
"""


def compare(folder: Path) -> Iterator[Comparison]:
    with spark_cluster.cluster(folder) as cluster, nbtools.Project(cluster.url) as project:
        spark = project.connection
        project.model("rides", MODEL)
        project.run("rides")
        spark.sql(f"create table by_hand_0 using parquet as {EVERYTHING}")
        spark.sql("create view by_hand as select * from by_hand_0")
        ours, theirs = count(1), count(1)

        def run_model() -> None:
            run = next(ours)
            project.run("rides", vars={"batch": SCATTERED.format(run, run)})

        def run_by_hand() -> None:
            run = next(theirs)
            spark.sql(f"create table batch using parquet as {SCATTERED.format(run, run)}")
            spark.sql(
                f"create table by_hand_{run} using parquet as select * from by_hand"
                " anti join batch using (id) union all select * from batch"
            )
            spark.sql(f"alter view by_hand as select * from by_hand_{run}")
            spark.sql(f"drop table by_hand_{run - 1}")
            spark.sql("drop table batch")

        before = _peak_megabytes()
        model, by_hand = timed(run_model, repeat=2), timed(run_by_hand, repeat=2)
        assert project.diff("rides").counts == {"inserted": 0, "updated": BATCH, "deleted": 0}
        label = f"merge into 10M rows on Spark (peak memory +{_peak_megabytes() - before:.0f} MB)"
        yield Comparison(label, model, "by hand", by_hand, within=1.3)


def _peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)

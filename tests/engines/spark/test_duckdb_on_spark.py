"""DuckDB itself says what each query of duckdb_queries.txt should give."""

from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

import nbtools
from nbtools.dialects import translate
from nbtools.engines import connect

LINES = (Path(__file__).parent / "duckdb_queries.txt").read_text().splitlines()[1:]
ROWS = """
select * from (values
  (1, 2.5::double, 2.5::decimal(5, 2), 'banana', date '2024-01-31',
    timestamp '2024-02-29 23:59:01.5'),
  (2, 3.5, -1.25, '1.5', date '2024-02-04', timestamp '2024-01-01'),
  (3, -0.5, 10, null, null, null)
) as v(i, f, n, s, d, ts)
"""


@pytest.fixture(scope="module")
def both(cluster):
    local, spark = connect(":memory:"), connect(cluster.url)
    local.execute(f"create table t as {ROWS}")
    spark.expose("t", local.arrow("from t"))
    yield local, spark
    spark.close()


def values(result):
    def plain(value):
        return float(f"{value:.14g}") if type(value) in (int, float, Decimal) else value

    return sorted(repr([plain(value) for value in row]) for row in result.rows)


@pytest.mark.parametrize("line", LINES, ids=lambda line: line[:40])
def test_spark_gives_duckdbs_rows_and_names(both, line):
    local, spark = both
    query = line if line.startswith(("select", "with")) else f"select {line} from t"
    types = dict(spark.describe("select * from t"))
    expected = local.fetch(query)
    found = spark.fetch(translate(query, "duckdb", "spark", columns=lambda _: types))
    assert values(found) == values(expected)
    assert [name for name, _ in found.columns] == [name for name, _ in expected.columns]


def test_compare_shows_what_differs_as_written(cluster):
    with nbtools.Project() as local:
        local.seed(duckdb.sql("select 1 as id, 2.5 as x union select 2, 3.25").df(), name="raw")
        local.model(
            "m",
            "{{ config(unique_key='id') }} select id, cast(x + 0.2 as int) as whole,"
            " {{ dbt_utils.generate_surrogate_key(['id', \"date '2024-01-02'\", 'id > 1']) }} as k"
            " from {{ ref('raw') }}",
        )
        diff = local.compare("m", on=cluster.url)
        assert diff.updated[["id", "whole_old", "whole"]].values.tolist() == [[1, 3, 2]]
        assert (diff.total, diff.unchanged) == (1, 1)

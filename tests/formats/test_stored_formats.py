"""A database written by each released format opens whole. The files here are never rewritten."""

import gzip
from pathlib import Path

import pytest

import nbtools
from nbtools.run import history, small_tables

MERGE = "{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge') }}"
MODELS = {
    "orders": MERGE + " select * from raw",
    "totals": "{{ config(materialized='table') }}"
    " select sum(total) as total from {{ ref('orders') }}",
    "tagged": "{{ config(materialized='table') }}"
    " select id, [total] as tags from {{ ref('orders') }}",
}


def define(project):
    for name, sql in MODELS.items():
        project.model(name, sql)


@pytest.fixture(
    params=sorted(Path(__file__).parent.glob("format_*.gz")), ids=lambda path: path.name
)
def stored(request, tmp_path):
    """Two runs: with `raw` as (1, 10), (2, 20), and then as (2, 25), (3, 30)."""
    path = tmp_path / "renamed.duckdb"
    path.write_bytes(gzip.decompress(request.param.read_bytes()))
    with nbtools.Project(path) as project:
        define(project)
        yield project


def rows(project, name):
    return project.connection.execute(f"from {name} order by all").fetchall()


def test_its_history_can_be_read(stored):
    assert [run.number for run in stored.history("orders").runs] == [1, 2]
    assert stored.diff("orders").counts == {"inserted": 1, "updated": 1, "deleted": 0}
    assert stored.diff("totals").inserted.total.tolist() == [65]
    assert stored.diff("tagged").deleted.id.tolist() == [2]


def test_its_runs_can_be_undone(stored):
    for name in MODELS:
        stored.undo(name)
    assert rows(stored, "orders") == [(1, 10), (2, 20)]
    assert rows(stored, "totals") == [(30,)]
    assert rows(stored, "tagged") == [(1, [10]), (2, [20])]


def test_its_tables_are_known_as_ours_and_unedited(stored):
    assert stored.ls("state:modified") == []
    assert [result.findings for result in stored.run()] == [[], [], []]
    assert stored.history("orders").runs[-1].number == 3


def test_checksums_are_those_that_histories_hold(engine):
    """Undo refuses a table whose checksum differs from the stored one."""
    row = "1 as i, 1.5 as d, 0::double as f, 'é' as s, date '2024-01-01' as day, [1] as l"
    engine.execute(f"create table t as select {row}, null::int as n")
    assert history.checksum(engine, engine.relation("t"), 9) == (1, "5448718134755238217")
    assert small_tables.checksum([("1", None), ("é", "")]) == "f10e539c4535c828ea6d961f8a108f69"

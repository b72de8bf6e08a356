"""What stands in for transactions."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import nbtools
from nbtools.engines import connect
from nbtools.engines.spark import versions
from nbtools.engines.spark.store import MOST_PARTS

APPEND = """{{ config(materialized='incremental') }}
select id, cast(null as string) as note from range(4) where {{ not is_incremental() }}
{% if is_incremental() %} union all {{ var('batch') }} {% endif %}
"""


@pytest.fixture
def other(cluster):
    other = connect(cluster.url)
    yield other
    other.close()


def ids(engine, name="m"):
    return [id for (id,) in engine.rows(f"select id from {name} order by id")]


def parts(engine):
    return [row[1] for row in engine.rows("show tables in _nbtools like 'part_*|temp_*'")]


def run_slowly(project, cluster, seconds, meanwhile):
    """Append ids 4 and 5 in two slow tasks, calling `meanwhile` once an executor has begun one."""

    def watch():
        while not any(cluster.warehouse.glob("_nbtools.db/*/_temporary/*/_temporary/attempt_*")):
            time.sleep(0.05)
        meanwhile()

    project.model("m", APPEND)
    project.run("m")
    threading.Thread(target=watch, daemon=True).start()
    sleep = f"reflect('java.lang.Thread', 'sleep', {seconds}000L)"
    project.run("m", vars={"batch": f"select id, {sleep} from range(4, 6, 1, 2)"})


def test_a_run_survives_the_death_of_an_executor(project, cluster, other):
    run_slowly(project, cluster, 4, lambda: os.kill(cluster.executors()[0], signal.SIGKILL))
    assert "ExecutorLostFailure" in (cluster.warehouse.parent / "spark.log").read_text()
    assert ids(other) == [0, 1, 2, 3, 4, 5]
    assert project.diff("m").counts == {"inserted": 2, "updated": 0, "deleted": 0}


def test_a_cancelled_run_leaves_the_old_table(project, cluster, other):
    with pytest.raises(KeyboardInterrupt):
        run_slowly(project, cluster, 3600, lambda: os.kill(os.getpid(), signal.SIGINT))
    assert ids(other) == [0, 1, 2, 3]
    project.run("m", vars={"batch": "select 9, 'after'"})
    assert ids(other) == [0, 1, 2, 3, 9]


def test_readers_always_find_a_whole_version_and_old_ones_go(engine, other):
    table, done = engine.relation("m"), threading.Event()
    engine.create_table(table, "select id from range(3)")

    def read():
        counts = set()
        while not done.is_set():
            counts.add(other.count(table))
        return counts

    with ThreadPoolExecutor() as pool:
        counts = pool.submit(read)
        try:
            for start in (3, 6, 9):
                with engine.transaction():
                    engine.execute("delete from m")
                    engine.execute(f"insert into m select id from range({start}, {start + 3})")
        finally:
            done.set()
    assert counts.result() == {3}
    assert len(parts(engine)) == 4  # two for this version, and two for the one before
    engine.changes.forget_versions(table)
    assert (len(parts(engine)), ids(other)) == (2, [9, 10, 11])
    engine.drop(table)
    assert parts(engine) == []


def test_many_appends_are_gathered_into_few_parts(engine):
    engine.create_table(engine.relation("m"), "select 0 as id")
    with engine.transaction():
        for id in range(1, MOST_PARTS + 1):
            engine.execute(f"insert into m values ({id})")
    assert ids(engine) == list(range(MOST_PARTS + 1))
    assert len(parts(engine)) == 3


def test_insert_overwrite_is_a_new_version_and_a_string_is_only_text(engine):
    engine.create_table(engine.relation("m"), "select 'old' as id")
    engine.run_script(
        "insert overwrite table m select 'it\\'s; new'; insert into m values ('insert overwrite')"
    )
    assert ids(engine) == ["insert overwrite", "it's; new"]


def test_the_slower_of_two_writers_fails(engine, other):
    engine.create_table(engine.relation("m"), "select 0 as id")
    with (
        pytest.raises(nbtools.Error, match="Another writer changed"),
        engine.transaction(),
    ):
        engine.execute("insert into m values (1)")
        other.execute("insert into m values (2)")
    assert ids(engine) == [0, 2]


def test_two_runs_may_both_add_to_the_records(engine, other):
    records = engine.state_relation("runs")
    engine.create_table(records, "select 0 as id")
    with engine.transaction():
        engine.execute(f"insert into {records} values (1)")
        other.execute(f"insert into {records} values (2)")
    assert ids(engine, records) == [0, 1, 2]


def test_the_lock_of_a_dead_writer_is_broken(engine, monkeypatch):
    monkeypatch.setattr(versions, "LOCK_SECONDS", 0.5)
    engine.run_script("create schema _nbtools; create view _nbtools.commit_lock as select 1 as a")
    engine.create_table(engine.relation("m"), "select 0 as id")
    assert ids(engine) == [0]


def test_what_parquet_cannot_do_is_refused_by_name(project, engine):
    engine.run_script("create table theirs using parquet as select 1 as id")
    config = "materialized='incremental', unique_key='id'"
    project.model("theirs", f"{{{{ config({config}) }}}} select 1 as id")
    with pytest.raises(nbtools.Error, match="DELETE"):
        project.run("theirs")
    assert ids(engine, "theirs") == [1]
    hook = "alter table {{ this }} add column x int"
    project.model("m", f"{{{{ config(materialized='table', post_hook='{hook}') }}}} select 1 as id")
    with pytest.raises(nbtools.Error, match="ALTER TABLE"):
        project.run("m")
    assert engine.find(engine.relation("m")) is None


@pytest.mark.parametrize("ending", ["/;token=s3cr3t", "/;token=s3cr3t;broken", "/x;token=s3cr3t"])
def test_a_token_is_not_shown_when_connecting_fails(ending, capfd):
    with socket.socket() as ours:  # bound, and never listening
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(nbtools.Error, match="Cannot connect to Spark") as failure:
            nbtools.Project(f"sc://127.0.0.1:{ours.getsockname()[1]}{ending}")
    assert "s3cr3t" not in f"{failure.value} {failure.value!r} {capfd.readouterr()}"


def test_a_program_with_no_file_can_connect(cluster):
    code = f"import nbtools; print(nbtools.Project({cluster.url!r}).query('select 7 as n').n[0])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "7\n"

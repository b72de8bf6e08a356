"""Whatever interrupts a run, the database is left as it was."""

import os
import signal
import subprocess
import sys
import threading

import duckdb
import pytest

import nbtools

TABLE = "{{ config(materialized='table') }}"
ENDLESS = {
    "a join": TABLE + "select count(*) as n from range(9000000) a, range(9000000) b"
    " where a.range % 7 < b.range % 5",
    "a template": TABLE + "{% if execute %}{% for _ in range(99999) %}"
    "{% do run_query('select 1') %}{% endfor %}{% endif %}",
    "Python": "def model(dbt, session):\n    while True: pass",
}


@pytest.mark.parametrize("text", ENDLESS.values(), ids=ENDLESS)
def test_stop_ends_a_run_and_keeps_the_table(project, text):
    project.model("slow", TABLE + "select 1 as n")
    project.run()
    project.model("slow", text)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        project.run()
    assert project.query("from slow").n.tolist() == [1]


@pytest.mark.parametrize("database", [duckdb.connect, lambda: ":memory:"], ids=["theirs", "ours"])
def test_a_users_open_transaction_is_neither_ended_nor_joined(database):
    project = nbtools.Project(database())
    connection = project.connection
    project.model("a", "select 1")
    connection.execute("begin; create table theirs as select 1")
    with pytest.raises(nbtools.Error, match="transaction open"):
        project.run()
    connection.execute("commit")
    assert connection.execute("show tables").fetchall() == [("theirs",)]


def test_a_transaction_begun_in_a_query_is_the_users_too(project):
    project.model("a", "select 1")
    project.query("begin; create table theirs as select 1 as n")
    with pytest.raises(nbtools.Error, match="transaction open"):
        project.run()
    assert project.query("commit; from theirs").n.tolist() == [1]


def test_a_commit_in_a_hook_does_not_end_the_transaction(project):
    project.query("create table log (n int)")
    project.model("a", "{{ config(pre_hook='insert into log values (1); commit') }} select nope")
    with pytest.raises(nbtools.Error):
        project.run()
    assert project.query("from log").empty


def test_compile_never_writes(project, tmp_path):
    project.query("create table x as select 1 as n")
    file = tmp_path / "out.csv"
    project.model(
        "a", f"{{% do run_query(\"delete from x; commit; copy x to '{file}'\") %}} select 1"
    )
    project.compile("a")
    assert len(project.query("from x")) == 1
    assert not file.exists()


def test_a_locked_file_names_its_holder(tmp_path):
    code = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", code, tmp_path / "shop.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(nbtools.Error, match=rf"(?s)PID {holder.pid}.*%nb close"):
            nbtools.Project(tmp_path / "shop.duckdb")
        holder.communicate(b"\n")


def test_a_read_only_database_can_be_looked_at(tmp_path):
    with nbtools.Project(tmp_path / "shop.duckdb") as project:
        project.model("a", TABLE + "select 1 as n")
        project.run()
    with duckdb.connect(tmp_path / "shop.duckdb", read_only=True) as connection:
        project = nbtools.Project(connection)
        project.model("a", TABLE + "select 2 as n")
        with pytest.raises(nbtools.Error, match="read-only"):
            project.run()
        assert project.query("from {{ ref('a') }}").n.tolist() == [1]


def test_two_projects_on_one_database_share_its_records():
    connection = duckdb.connect()
    one, other = nbtools.Project(connection), nbtools.Project(connection)
    for n, project in enumerate([one, one, other, one]):
        project.model("a", TABLE + f"select {n} as n")
        project.run()
    assert project.diff("a").counts == {"inserted": 1, "updated": 0, "deleted": 1}
    assert [run.number for run in other.history("a").runs] == [1, 2, 3, 4]


def test_a_later_format_is_refused(project):
    project.model("a", "select 1")
    project.run()
    project.query("update _nbtools.format set version = 99")
    later = nbtools.Project(project.connection)
    later.model("a", "select 1")
    with pytest.raises(nbtools.Error, match="format 99"):
        later.run()

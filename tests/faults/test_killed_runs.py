"""After a kill or a full disk, a table and its history are both old or both new.

NBTOOLS_KILLS sets the number of kills for each materialization.
"""

import multiprocessing
import os
import random
import time

import pytest
import victims

KILLS = int(os.environ.get("NBTOOLS_KILLS", "2"))
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["nbtools", "duckdb", "pandas"])


def assert_whole(path, kind, size):
    with victims.project_for(path, kind, size) as project:
        n = victims.last_noted(project)
        newest = f"select max(n), count(*) filter (n = {n}) from built"
        assert project.connection.execute(newest).fetchone() == (n, size)
        if kind != "view":
            assert max(run.number for run in project.history("built").runs) == n
            counts = project.diff("built").counts
            assert counts["inserted"] + counts["updated"] >= size


@pytest.mark.parametrize("kind", victims.CONFIGS)
def test_a_killed_run_is_all_or_nothing(kind, tmp_path):
    chance = random.Random(kind)
    for kill in range(KILLS):
        size = (50, 5_000)[kill % 2]  # small and large tables are recorded in different ways
        path, started = tmp_path / f"shop{size}.duckdb", processes.Event()
        victim = processes.Process(target=victims.build_for_ever, args=(path, kind, size, started))
        victim.start()
        assert started.wait(120)
        time.sleep(chance.uniform(0, 0.15))
        victim.kill()
        victim.join()
        assert_whole(path, kind, size)


def test_a_full_disk_fails_the_run_and_keeps_the_table(tmp_path):
    path, said = tmp_path / "shop.duckdb", processes.Queue()
    with victims.project_for(path, "table", 50) as project:
        project.run(vars={"n": 1})
    victim = processes.Process(target=victims.build_on_a_full_disk, args=(path, said))
    victim.start()
    assert "File too large" in said.get(timeout=120)
    victim.join()
    assert_whole(path, "table", 50)

"""Whatever SQL writes the table, old rows out and new rows in is exactly what happened."""

from collections import Counter

import pytest

from nbtools.engines import duckdb_changes
from nbtools.engines.changes import Changes

UPSERT = """merge into {t} d using b__dbt_tmp s on s.id = d.id
when matched then update set id = s.id, v = s.v, l = s.l
when not matched then insert (id, v, l) values (s.id, s.v, s.l)"""
# The script, how many rows it wrote that stayed, and whether it takes a copy of the table.
SCRIPTS = {
    "insert": ("insert into {t} (id) values (9), (9)", 2, False),
    "delete using": ("delete from {t} using b__dbt_tmp b where b.id = {t}.id", 0, False),
    "update": ("update {t} set v = 'z' where id = 1", 2, False),
    "update to the same": ("update {t} o set v = o.v where o.id = 2", 1, False),
    "update a list": ("update {t} set l = [] where id = 2", 1, False),
    "update from": ("update {t} set v = b.v from b__dbt_tmp b where b.id = {t}.id", 3, False),
    "update by chance": ("update {t} set v = random() where random() < 2", 4, False),
    "short name": ("insert into t values (7, 'x', null); delete from t where id = 2", 1, False),
    "with": ("with n as (select 8 as id) insert into {t} (id) from n", 1, False),
    "truncate": ("truncate {t}", 0, False),
    "upsert": (UPSERT, 4, False),
    "upsert twice": (f"{UPSERT}; {UPSERT}", 4, False),
    "merge by source": (f"{UPSERT} when not matched by source then delete", 4, False),
    "in and out": ("insert into {t} (id) values (9); delete from {t} where id = 9", 0, False),
    "returning": ("delete from {t} where id = 2 returning id", 0, True),
    "nested": ("with d as (delete from {t} returning *) select count(*) from d", 0, True),
    "replaced midway": (
        "delete from {t} where id = 2; insert into {t} (id) values (1);"
        " create or replace table {t} as select * from {t} where id > 0",
        None,
        True,
    ),
}


@pytest.fixture
def table(engine):
    engine.execute(
        """create table t (id int, v text, l int[]);
        insert into t values (1, 'a', []), (1, 'a', []), (2, 'b', [null]), (null, null, null);
        create temp table b__dbt_tmp as from t limit 0;
        insert into b__dbt_tmp values (1, 'A', null), (2, 'b', [null]), (3, 'c', [1])"""
    )
    return engine.relation("t")


def bag(engine, kept):
    relation = getattr(kept, "relation", kept)
    return Counter(engine.rows(f"select id, v, l::text from {relation}") if kept else [])


@pytest.mark.parametrize("fewest", [0, 1000], ids=["rewritten", "as written"])
@pytest.mark.parametrize(("script", "written", "whole"), SCRIPTS.values(), ids=SCRIPTS)
def test_watch_accounts_for_every_row(engine, table, monkeypatch, script, written, whole, fewest):
    monkeypatch.setattr(duckdb_changes, "FEWEST_ROWS_REWRITTEN", fewest)
    before = bag(engine, table)
    with engine.looking():
        engine.run_script(script.format(t=table))
        unwatched = bag(engine, table)
    watch = engine.changes.watch(table, engine.columns(table), None)
    with engine.transaction(), watch.watching():
        engine.run_script(script.format(t=table))
    seen, after = watch.seen, bag(engine, table)
    assert after == unwatched or "random" in script
    assert (seen.whole, seen.written) == (whole, written)
    if whole:
        assert bag(engine, seen.old) == before
    else:
        assert before + bag(engine, seen.new) == after + bag(engine, seen.old)


def test_a_watched_write_still_returns_its_count(engine, table):
    with engine.changes.watch(table, engine.columns(table), None).watching():
        assert engine.rows(f"delete from {table} where id = 1") == [(2,)]


@pytest.mark.parametrize("portable", [True, False])
def test_exchange_removes_one_exact_copy_of_each_row(engine, portable):
    engine.execute(
        """create table f (x double, s text collate nocase, extra int);
        insert into f values (0, 'a', 1), (0, 'a', 1), (0, 'A', 1), ('-0.0', 'a', 1)"""
    )
    table, changes = engine.relation("f"), Changes(engine) if portable else engine.changes
    remove = "select 0::double as x, 'a' as s union all select 5, 'absent'"
    removed = changes.exchange(table, engine.columns(table)[:2], remove, "select 1 x, 'n' s")
    assert removed == 1
    assert sorted(engine.sample(table, 9).rows) == [
        ("-0.0", "a"),
        ("0.0", "A"),
        ("0.0", "a"),
        ("1.0", "n"),
    ]


def test_no_result_is_left_unfinished(engine):
    with engine.transaction():
        engine.execute("select 1")
        assert engine.arrow("select 1").num_rows == 1
        assert engine.fetch("from range(1000000)", 2).rows == [(0,), (1,)]
        assert engine.connection.sql("select 2").fetchall() == [(2,)]


def test_a_kept_table_outlives_a_looking_block_and_nothing_else_does(engine, table):
    with engine.looking():
        engine.execute(f"delete from {table} where id = 1")
        kept = engine.temp_table(f"select id from {table} where id is not null")
        engine.keep(kept)
    assert (engine.rows(f"from {kept}"), engine.count(table)) == ([(2,)], 4)

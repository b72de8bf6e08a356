"""Each kind of statement, run natively on DuckDB and through its models."""

import pytest

TABLES = """
create table orders (id int, status varchar default 'new', total decimal(8, 2), "Order By" int);
insert into orders values (1, 'paid', 10, 1), (2, null, -5, 2), (2, 'new', null, 3),
    (null, 'paid', 7.5, null), (1, 'paid', 10, 1);
create table feed (id int, status varchar, total double);
insert into feed values (1, 'gone', 1.25), (3, 'new', 30), (null, null, null);
create table stock (id int primary key, status varchar, total decimal(8, 2) default 0);
insert into stock values (1, 'kept', 1), (2, 'kept', 2);
"""
MERGE = "merge into orders o using feed f on o.id = f.id "
SCRIPTS = {
    "order, casts and defaults": """
        create table t (total int, note varchar default 'n/a', id bigint,
            day date default '2024-01-01');
        insert into t (id, total) select id, total from orders;
        insert into t values (1.6, 2, '3', default), (null, default, 4, '2024-02-29');
        insert into t default values""",
    "insert by name": "insert into orders by name select total, id from feed",
    "insert of a grouped select": "insert into orders (total, id)"
    " select count(*), id from feed group by 2",
    "insert of a union": "insert into orders (id) select total from feed union select 1.2",
    "insert of distinct rows": "insert into orders (id) select distinct total / 100 from feed",
    "swap of two columns": 'update orders set id = "Order By", "Order By" = id where total > 0',
    "row assignment": "update orders set (status, total) = ('x', default) where id = 2",
    "update from several equal matches": "update stock set status = o.status from orders o"
    " where o.id = stock.id and o.status = 'paid'",
    "delete under nulls": "delete from orders where total > 8 or status = 'new'",
    "delete not in": "delete from orders where id not in (select id from feed)",
    "delete using two tables": "delete from orders using feed, stock"
    " where feed.id = orders.id and stock.id = feed.id",
    "delete of duplicates": "delete from orders"
    " where rowid not in (select min(rowid) from orders group by id, status, total)",
    "truncate and reload": "truncate orders; insert into orders (id) select id from feed",
    "state read between changes": """
        update orders set total = 0 where id = 1;
        create table before as select * from orders;
        delete from orders where total = 0""",
    "temporary tables": """
        create temp table big as select id from orders where total > 8;
        insert into big values (2); delete from stock where id in (from big); drop table big""",
    "temporary table that hides another": """
        create temp table feed as select id + 1 as id from feed;
        delete from stock where id in (from feed)""",
    "ctes": """
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 3),
        feed as (select i, id from n, feed)
        insert into orders (id, total) select i, id from feed""",
    "view over a table that changes later": """
        create view paid as select * from orders where status = 'paid';
        create table early as from paid; update orders set status = 'paid'""",
    "altered columns": """
        alter table orders add column fee int default 2; alter table orders drop column status;
        alter table orders rename column total to net; alter table orders alter id type varchar;
        update orders set net = net - fee""",
    "build and swap": "create table next as from orders where id > 1; drop table orders;"
    " alter table next rename to orders",
    "generated column": "create table t (a int, b int as (a * 2));"
    " insert into t select id from feed; update t set a = 5 where b = 2",
    "variables": """
        set variable least = 8; set variable top = (select max(total) from orders);
        update orders set total = getvariable('top') where total < getvariable('least')""",
    "text that looks like jinja": "-- {{ oops }} {# \n"
    "update orders set status = '{{ 1 }} {% x\n  y'",
    "merge by position": "merge into stock using (from feed where id > 0) f using (id)"
    " when matched then update when not matched then insert",
    "merge by name": "merge into orders o using feed f on o.id = f.id"
    " when matched then update by name when not matched then insert by name",
    "upsert of another type": "insert into stock select id, status, total + 0.001 from feed"
    " where id > 0 on conflict do update set status = excluded.total",
    "insert or replace": "insert or replace into stock (id, status) values (1, 'a'), (5, 'b')",
    "insert or ignore": "insert or ignore into stock values (1, 'a', 0), (5, 'b', 1), (5, 'c', 2)",
}
INCREMENTAL = {  # the script, and something that its model's config must say
    "partial update": (
        MERGE + "when matched then update set total = f.total"
        " when not matched then insert (id, total) values (f.id, coalesce(f.total, 0))",
        "unique_key='id'",
    ),
    "declared key": (
        "merge into stock s using (from feed where id > 0) f on s.id = f.id"
        " when matched and f.total > 1 then update set total = s.total + f.total"
        " when not matched then insert *",
        "merge_update_columns=['total']",
    ),
    "delete on match": (
        MERGE + "when matched and f.status = 'gone' then delete"
        " when not matched then insert (id) values (f.id)",
        "merge_clauses",
    ),
    "not matched by source": (
        MERGE + "when not matched by source and o.total < 0 then delete"
        " when not matched by source then update set status = o.status || '!'",
        "merge_clauses",
    ),
    "upsert": (
        "insert into stock from feed where id > 0"
        " on conflict (id) do update set total = total + excluded.total where excluded.total > 1",
        "incremental_strategy='merge'",
    ),
    "delete keys, then insert": (
        "delete from orders where id in (select id from feed);"
        " insert into orders (id, total) select id, total from feed",
        "incremental_strategy='delete+insert'",
    ),
    "delete a range, then insert": (
        "delete from orders where id >= (select max(id) from feed) or status = 'it''s \"x\"';"
        " insert into orders (id) select id from feed where id > 1",
        "pre_hook",
    ),
    "watermark": (
        "insert into orders (id) select id from feed where id > (select max(id) from orders)",
        "incremental_strategy='append'",
    ),
    "watermark in a temporary table": (
        "create or replace temp table fresh as from feed where id > (select max(id) from stock);"
        " insert into stock from fresh",
        "incremental_strategy='append'",
    ),
    "table that the first run creates": (
        "create table if not exists t (id int, n int); merge into t using feed f on t.id = f.id"
        " when matched then update set n = n + 1 when not matched then insert values (f.id, 1)",
        "unique_key='id'",
    ),
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_models_give_the_scripts_rows(twins, script):
    twins.execute(TABLES)
    twins.migrate(script)
    twins.run_both(script)


@pytest.mark.parametrize(("script", "config"), INCREMENTAL.values(), ids=INCREMENTAL)
def test_incremental_model_is_right_run_after_run(twins, script, config):
    twins.execute(TABLES)
    migration = twins.migrate(script)
    [model] = migration.models.values()
    assert "materialized='incremental'" in model
    assert config in model
    for batch in (
        "(3, 'gone', 2), (4, 'new', 4), (2, null, 9)",
        "(4, 'x', 5), (9, 'y', null)",
        None,
    ):
        twins.run_both(script)
        twins.execute("delete from feed" + (f"; insert into feed values {batch}" if batch else ""))
    twins.run_both(script)


@pytest.mark.parametrize(
    "script",
    [
        *map(SCRIPTS.get, ["build and swap", "view over a table that changes later", "variables"]),
        *(INCREMENTAL[name][0] for name in ("partial update", "delete a range, then insert")),
    ],
)
def test_the_verifier_agrees(twins, script):
    twins.execute(TABLES)
    migration = twins.migrate(script)
    assert migration.verified, repr(migration)
    assert migration.verdict.trials[0].outcome == "equal"


def test_chain_reads_as_a_reviewer_would_want(twins):
    twins.execute(TABLES)
    migration = twins.migrate("""
        -- Refunds are not revenue.
        CREATE TEMP TABLE tmp_sales AS SELECT id, total FROM orders WHERE total > 0;
        CREATE TABLE revenue AS SELECT id, SUM(total) AS total FROM tmp_sales GROUP BY id;
        DELETE FROM revenue WHERE total < 8;  -- too small to report
    """)
    assert migration.outputs == {"revenue": "revenue"}
    assert migration.models["stg_sales"].startswith(
        "{{ config(materialized='table') }}\n\n-- Refunds are not revenue.\nselect\n    id,\n"
    )
    assert migration.models["revenue"] == (
        "{{ config(materialized='table') }}\n\nwith\n\nrevenue_created as (\n"
        "    select\n        id,\n        sum(total) as total\n"
        "    from {{ ref('stg_sales') }}\n    group by id\n)\n\n"
        "-- too small to report\nselect *\nfrom revenue_created\nwhere (total < 8) is not true\n"
    )


def test_wide_table_uses_star_and_keeps_its_order(twins):
    columns = ", ".join(f"{number} as c{number}" for number in range(30))
    twins.execute(f"create table wide as select {columns}")
    script = "update wide set c3 = 0 where c4 > 0; update wide set c20 = c3"
    assert "dbt_utils.star(" in twins.migrate(script).models["wide_final"]
    twins.run_both(script)


def test_soft_delete_keeps_and_flags_the_rows(twins):
    twins.execute(TABLES)
    script = """delete from orders where total > 8; update orders set id = 0;
        delete from orders where total < 0"""
    migration = twins.migrate(script, soft_delete=True)
    twins.project.run()
    flags = twins.project.connection.execute("select id, is_deleted from orders_final order by all")
    assert flags.fetchall() == [(0, False), (0, False), (0, True), (1, True), (1, True)]
    assert migration.verified


def test_output_grows_in_line_with_the_script(project):
    project.connection.execute(TABLES)

    def size(count):
        statements = [
            "update orders set total = total + id where total > 1",
            "delete from orders where id < 0",
        ]
        return sum(map(len, project.migrate(";".join(statements * count)).models.values()))

    assert size(60) < 2.2 * size(30)


def test_seeds_models_and_sources_keep_their_names(project, tmp_path):
    (tmp_path / "rates.csv").write_text("id,rate\n1,2\n")
    project.seed(tmp_path / "rates.csv")
    project.connection.execute(
        "create schema raw; create table raw.sales as select 1 as id, 3 as n"
    )
    project.yaml("sources: [{name: shop, schema: raw, tables: [{name: sales}]}]")
    migration = project.migrate(
        "update raw.sales set n = n * rate from rates where rates.id = sales.id"
    )
    model = migration.models[migration.outputs["raw.sales"]]
    assert "source('shop', 'sales')" in model
    assert "ref('rates')" in model
    assert (migration.sources, migration.verified) == ("", True)


def test_migrating_again_after_apply_gives_the_same_models(twins):
    twins.execute(TABLES)
    script = "create table t as from orders; delete from stock where id in (select id from t)"
    first = twins.migrate(script)
    twins.run_both(script)
    assert twins.migrate(script).models == first.models
    twins.project.run()

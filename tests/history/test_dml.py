import pytest

from nbtools.engines.dml import When, Write, plain
from nbtools.engines.relation import Relation

ORDERS = Relation("shop", "main", "orders")
WRITES = {
    'insert into "shop"."main"."orders" (id) select 1': ("insert", True),
    "INSERT OR REPLACE INTO Orders values (1)": ("insert", False),
    "-- note\ndelete from shop.main.orders o where o.id = 1": ("delete", True),
    "with late as (select 1) update main.orders set id = 2": ("update", False),
    "merge into shop . main . orders using b on true when matched then delete": ("merge", True),
    "truncate table orders": ("truncate", False),
    "create or replace table shop.main.orders as select 1": ("create", True),
    "drop table if exists orders cascade": ("drop", False),
}
OTHERS = [
    "select * from orders",
    "with o as (select * from orders) select 'delete from orders'",
    "insert into audit select * from orders",
    "create index by_id on orders (id)",
    "copy (select * from orders) to 'orders.csv'",
    "copy orders (id) to 'orders.csv'",
    "/* delete from orders */",
    "delete",
]


@pytest.mark.parametrize(("sql", "expected"), WRITES.items())
def test_a_write_names_its_table(sql, expected):
    write = Write.of(sql)
    assert write.may_write(ORDERS)
    assert (write.verb, write.surely_writes(ORDERS)) == expected


@pytest.mark.parametrize("sql", OTHERS)
def test_other_statements_write_nothing_of_the_table(sql):
    write = Write.of(sql)
    assert write is None or not write.may_write(ORDERS)


def test_a_merge_is_cut_at_its_own_keywords_only():
    merge = Write.of(
        """merge into orders as d using (select * from a join b on true) s
        on case when d.id = 1 then true end -- when
        when matched and s."then" = 'when' and true then update set n = 1
        when not matched by target then insert by name"""
    ).merge
    assert merge.source_alias == "s"
    assert plain(merge.condition) == "case when d . id = 1 then true end"
    assert [When(*map(plain, when)) for when in merge.whens] == [
        ("matched", "s . then = 'when' and true", "update set n = 1"),
        ("not matched", "", "insert by name"),
    ]


def test_merge_using_columns_becomes_a_condition():
    merge = Write.of("merge into orders using b using (x, y) when matched then delete").merge
    assert merge.condition == "b.x = orders.x and b.y = orders.y"


def test_is_distinct_from_opens_no_clause():
    write = Write.of("update orders set n = a is distinct from b from s where s.id = orders.id")
    assert (write.alias, write.clause("from", until="where").strip()) == ("orders", "s")

import pytest

from nbtools.errors import Error

START = [(1, "a"), (2, "b"), (None, "c")]
SOURCE = "(select * from (values (2, 'x'), (3, 'y')) as v(id, name)) as s"
WRITES = {
    "insert by columns": ("insert into {t} (name) values ('d')", [*START, (None, "d")]),
    "delete": ("delete from {t} where id not in (1)", [(1, "a"), (None, "c")]),
    "update": (
        "update {t} set name = name || '=,', id = 0 where name in ('a', 'c')",
        [(0, "a=,"), (2, "b"), (0, "c=,")],
    ),
    "update from": (
        f"update {{t}} as d set name = s.name from {SOURCE} where s.id = d.id",
        [(1, "a"), (2, "x"), (None, "c")],
    ),
    "merge": (
        f"merge into {{t}} as d using {SOURCE} on s.id = d.id"
        " when matched and s.name = 'z' then delete when matched then update set name = s.name"
        " when not matched then insert (id, name) values (s.id * 10, s.name)"
        " when not matched by source and d.id is null then delete",
        [(1, "a"), (2, "x"), (30, "y")],
    ),
}


@pytest.fixture
def table(engine):
    table = engine.relation("t")
    select = "select * from (values (1, 'a'), (2, 'b'), (null, 'c')) as v(id, name)"
    assert engine.create_table(table, select) == 3
    return table


def rows(engine, table):
    return engine.rows(f"select * from {table} order by name")


@pytest.mark.parametrize(("statement", "expected"), WRITES.values(), ids=WRITES)
def test_a_write_leaves_these_rows(engine, table, statement, expected):
    engine.execute(statement.format(t=table))
    assert rows(engine, table) == sorted(expected, key=lambda row: row[1])


def test_a_transaction_sees_its_writes_and_takes_them_back(engine, table):
    new = engine.relation("u")
    with pytest.raises(Error, match="missing"), engine.transaction():
        engine.execute(f"delete from {table} where id = 1")
        assert (
            engine.create_table(new, "select t.id from t join t other on other.name = t.name") == 2
        )
        engine.execute("select missing from u")
    assert rows(engine, table) == START
    assert engine.find(new) is None


def test_looking_changes_nothing(engine, table):
    with engine.looking():
        engine.run_script(f"delete from {table}; create table made (id int); drop table {table}")
        kept, lost = engine.temp_table("select 1 as a"), engine.temp_table("select 2 as a")
        engine.keep(kept)
    assert rows(engine, table) == START
    assert engine.rows(f"select a from {kept}") == [(1,)]
    assert [engine.find(lost), engine.find(engine.relation("made"))] == [None, None]


def test_a_view_follows_its_table_and_either_replaces_the_other(engine, table):
    view = engine.relation("v")
    engine.create_view(view, f"select * from {table}")
    engine.create_table(table, f"select name, 7 as extra from {table} where id = 1")
    assert engine.rows(f"select * from {view}") == [("a", 7)]
    engine.create_table(view, "select 1 as one")
    engine.create_view(table, "select 2 as two")
    assert {r.identifier: r.kind for r in engine.relations(schema=view.schema)} == {
        "t": "view",
        "v": "table",
    }


def test_text_stays_text(engine):
    text = 'it\'s \\ "${env:HOME}"; -- é\n`'
    select = f"select {engine.literal(text)} as {engine.quote(text[:9])}"
    columns, sampled = engine.sample(engine.temp_table(select), 1)
    assert ([column.name for column in columns], sampled) == ([text[:9]], [(text,)])

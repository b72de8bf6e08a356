"""diff, keys and show read a name, and a key, in one way."""

import pandas as pd
import pytest

import nbtools

TABLES = """
create table a as from (values (1, 1, 'x'), (2, 1, 'y')) as t(id, day, note);
create table b as from (values (3, 1, 'x'), (2, 1, 'z')) as t(id, day, note);
create temp table scratch as from a;
create table "my.table" as from a;
create schema s;
create table s."Two Words" as from a;
attach ':memory:' as other;
create table other.far as from a;
create view twin as from a;
"""


@pytest.fixture
def tables(project):
    project.connection.execute(TABLES)
    project.namespace = {"twin": pd.DataFrame({"of_the_frame": [1]})}
    return project


@pytest.mark.parametrize(
    "name", ["scratch", "my.table", '"my.table"', 's."Two Words"', "other.far", "twin"]
)
def test_every_command_finds_the_same_table(tables, name):
    assert tables.diff("a", name).unchanged == 2
    assert tables.keys(name).keys[0].counts.rows == 2
    assert tables.show(name).first.total == 2


@pytest.mark.parametrize("key", ["id,day", ["id, day"], "abs(id), day", ["id", "ID", "day"]])
def test_every_part_of_a_key_counts(tables, key):
    assert tables.diff("a", "b", key=key).counts == {"inserted": 1, "updated": 1, "deleted": 1}


def test_a_diff_says_what_it_paired_rows_by(tables):
    text = repr(tables.diff("a", "b", key="day, abs(id)"))
    assert text.startswith("a → b  by day, abs(id)\n")
    assert "--key" not in repr(tables.diff("a", "b", key="abs(id)"))


@pytest.mark.parametrize("name", ["a,b", "price (usd", "x-y", "order", "two words"])
def test_a_columns_name_is_not_read_as_sql(project, name):
    project.connection.execute(f'create table odd as select 1 as "{name}", 2 as x, 3 as y')
    assert project.diff("odd", "odd", key=name).key == (name,)
    [key] = project.keys("odd", name).keys
    assert [field.name for field in key.fields] == [name] and f'"{name}"' in key.call


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.diff("a", "b", key=[1]), "names or expressions"),
        (lambda p: p.diff("a", "b", key="abs(id"), "never closed"),
        (lambda p: p.keys("a", row="1"), "no row '1'"),
        (lambda p: p.replay("a", source="a", by=["id"]), "one column or expression"),
        (lambda p: p.lineage("a", 3), "name of a node"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(tables, call, message):
    with pytest.raises(nbtools.Error, match=message):
        call(tables)

import pandas as pd
import pytest

import nbtools
from nbtools import commands

OLD = pd.DataFrame({"city": ["a", "a", "b"], "id": [1, 2, 1], "tip": [1.0, None, 3.0]})
NEW = pd.DataFrame({"city": ["a", "a", "c"], "id": [1, 2, 1], "tip": [1.0, 2.0, 3.0]})
EACH_ONCE = {"inserted": 1, "updated": 1, "deleted": 1}


def nb(project, *words):
    args = commands.parse(words)
    return args.action(project, args)


@pytest.fixture
def sides(project):
    project.namespace = {"old": OLD, "new": NEW}
    project.seed(OLD, "seeded")
    project.query('create schema s; create table s."New Rows" as from new')
    project.query("create temp table scratch as from new")
    project.model("viewed", "from new")
    project.model("inlined", "{{ config(materialized='ephemeral') }} from new")
    project.run()
    return project


@pytest.mark.parametrize("new", [NEW, "new", "viewed", "inlined", 's."New Rows"', "scratch"])
def test_a_side_is_a_frame_or_any_name(sides, new):
    for old in (OLD, "old", "seeded"):
        diff = sides.diff(old, new, key=["city", "id"])
        assert diff.counts == EACH_ONCE
        assert diff.updated["tip"].tolist() == [2.0]


@pytest.mark.parametrize(
    "key", [["city,id"], ["city", "id"], ["city", "--key", "id"], ["concat(city, id)"]]
)
def test_ways_to_write_a_key(sides, key):
    assert nb(sides, "diff", "old", "new", "--key", *key).counts == EACH_ONCE


def test_a_diff_keeps_its_rows_when_the_tables_change(sides):
    diff = sides.diff("seeded", "scratch")
    sides.query("drop table scratch; delete from seeded")
    assert diff.inserted["city"].tolist() == ["a", "c"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["old", "seded"], "Did you mean 'seeded'"),
        (["old", "a.b.c.d; drop table seeded"], "no model, table or frame"),
        (["seeded", "--key", "id"], "two relations"),
    ],
)
def test_refusals(sides, words, message):
    with pytest.raises(nbtools.Error, match=message):
        nb(sides, "diff", *words)


def test_sides_with_no_column_in_common_are_not_called_the_same(project):
    project.connection.execute("create table a as select 1 id; create table b as select 1 other")
    with pytest.raises(nbtools.Error, match="no column in common"):
        project.diff("a", "b")

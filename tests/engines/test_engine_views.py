"""Every view and widget reads its rows through the engine, so each is drawn on both."""

import pandas as pd
import pytest

from nbtools import views
from nbtools.results.paging import PageRequest, Rows
from nbtools.views.kit.screen import Screen

ORDERS = """{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge') }}
with arrived as (select * from {{ ref('raw') }})
select *, {{ dbt_utils.generate_surrogate_key(['shop', 'code']) }} as k from arrived
"""
COLUMNS = ["id", "shop", "code", "amount"]


def drawn(result):
    """The static forms, then the widget's first screen."""
    screen = Screen(views.panel(result))
    assert '<div role="alert"></div>' in screen.html
    return views.text(result), views.html(result), screen.html


def test_each_view_shows_the_rows(project):
    project.seed(pd.DataFrame([(1, "x-", "y", 1.5), (2, "a", "b", 2.5)], columns=COLUMNS), "raw")
    project.model("orders", ORDERS)
    project.run("orders")
    project.seed(pd.DataFrame([(2, "a", "b", 7.25), (3, "x", "-y", 3.5)], columns=COLUMNS), "raw")
    assert "7.25" in views.text(project.run("orders"))

    diff = project.diff("orders")
    assert all("7.25" in form for form in drawn(diff))
    assert diff.changes_per_column == {"amount": 1}
    assert [row.values[0] for row in diff.page(sort="amount", descending=True).rows] == ["2", "3"]
    assert diff.page(search="-Y").total == 1
    assert all("x-" in form for form in drawn(project.drift("orders")))
    assert all("7.25" in form for form in drawn(project.show("orders")))
    assert all("3.5" in form for form in drawn(project.show("orders", cte="arrived")))
    assert all("generate_surrogate_key" in form for form in drawn(project.trace("orders")))
    assert all("orders" in form for form in drawn(project.lineage()))
    assert "merge" in views.text(project.history("orders"))

    keys = project.keys("orders", ["shop", "code"])
    assert sorted(keys.collisions.shop) == ["x", "x-"]
    assert all("x--y" in form for form in drawn(keys))
    assert views.text(keys).count("dispatch chose") == 1  # an engine's own macros go unmentioned


def test_a_key_over_a_float_is_named(project):
    project.seed(pd.DataFrame({"id": [1], "weight": [1e20]}), "raw")
    text = views.text(project.keys("raw", ["id", "weight"]))
    assert "weight" in text
    assert "engine" in text


@pytest.mark.parametrize(("offset", "ids"), [(0, ["9", "8", "7"]), (9, ["0"])])
def test_rows_are_sorted_and_paged(engine, offset, ids):
    rows = Rows(engine, "select * from range(10) as t(id)")
    page = rows.page(PageRequest(sort="id", descending=True, offset=offset, limit=3))
    assert [row[0] for row in page.rows] == ids

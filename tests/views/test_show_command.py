import json

import pandas as pd
import pytest

from nbtools import Error, views
from nbtools.analysis import preview, profile
from nbtools.results.paging import PageRequest
from nbtools.views.kit.screen import Screen

STEPS = """-- with decoy as (select 1)
with recursive paid as (select * from {{ ref('rides') }} where tip > 0 and city <> ')'),
"Per City" (place, n) as materialized (select city, count(*) from paid group by 1),
counted(n) as (select 1 union all select n + 1 from counted where n < 4),
broken as (select nothing from paid)
select * from broken"""


def profile_of(project, values):
    project.model("m", f"select unnest({values}) as v")
    return project.show("m").profiles[0]


def test_show_gives_rows_and_a_profile(nb):
    shown = nb("show", "rides")
    tip, payment = shown.profiles[7:9]
    assert shown.first.total == 8
    assert (tip.nulls, tip.distinct, tip.extent) == (2, 6, ("0.0", "12.0"))
    assert payment.bars == (("card", 4), ("cash", 2), ("wallet", 2))
    assert "card (4), cash (2), wallet (2)" in views.text(shown)
    assert "Histogram of tip" in Screen(views.panel(shown)).html


COLUMNS = {  # the values; how many are NULL, distinct and in the histogram
    "whole numbers": ("range(100)", 0, 100, 100),
    "huge numbers": ("[-170141183460469231731687303715884105727, 2::hugeint]", 0, 2, 2),
    "wide floats": ("[-1.7e308, 1.7e308]", 0, 2, 2),
    "NaN and infinity": ("[1.5, 2.5, 'nan'::double, '-inf'::double, null]", 1, 4, 2),
    "decimals": ("[1.10, 2.25, 9.99]", 0, 3, 3),
    "dates": ("[date '2024-01-01', date '2024-03-01', date 'infinity']", 0, 3, 2),
    "endless zoned times": ("[timestamptz '2024-01-01', timestamptz 'infinity']", 0, 2, 1),
    "ancient dates": ("[date '0044-03-15 (BC)', date '2024-01-01', date '2024-01-01']", 0, 2, 3),
    "zoned times": ("[timestamptz '2024-01-01 00:00+02', timestamptz '2024-07-01']", 0, 2, 2),
    "one value": ("[7, 7]", 0, 1, 2),
    "only NULL": ("[null::int, null]", 2, 0, 0),
    "untyped NULL": ("[null]", 1, 0, 0),
    "no rows": ("[]::int[]", 0, 0, 0),
    "lists": ("[[1], [1], [], null]", 1, 2, 3),
    "structs": ("[{a: 1}, {a: 1}]", 0, 1, 2),
    "intervals": ("[interval 1 day, interval 1 day]", 0, 1, 2),
}


@pytest.mark.parametrize(("values", "nulls", "distinct", "charted"), COLUMNS.values(), ids=COLUMNS)
def test_a_profile_accounts_for_every_value(project, values, nulls, distinct, charted):
    found = profile_of(project, values)
    assert (found.nulls, found.distinct) == (nulls, distinct)
    assert sum(bar.rows for bar in found.bars) == charted


def test_a_histogram_has_equal_ranges(project):
    assert [bar.rows for bar in profile_of(project, "range(120)").bars] == [10] * 12


def test_an_estimated_count_is_marked(taxi, monkeypatch):
    monkeypatch.setattr(profile, "MOST_VALUES_COUNTED_EXACTLY", 10)
    assert "≈3" in views.text(taxi.show("rides"))


@pytest.mark.parametrize(("cte", "total"), [("paid", 5), ("per city", 3), ("COUNTED", 4)])
def test_a_cte_is_shown_even_if_a_later_one_is_broken(taxi, nb, cte, total):
    taxi.model("steps", STEPS)
    assert nb("show", "steps", "--cte", cte).first.total == total


@pytest.mark.parametrize(
    ("cte", "message"),
    [("payd", "Did you mean 'paid'"), ("decoy", "Its CTEs are paid,"), ("broken", "line 5")],
)
def test_a_bad_cte_is_explained(taxi, nb, cte, message):
    taxi.model("steps", STEPS)
    with pytest.raises(Error, match=message):
        nb("show", "steps", "--cte", cte)


def test_an_unbuilt_parent_is_named(project):
    project.model("a", "select 1 as n")
    project.model("b", "select * from {{ ref('a') }}")
    with pytest.raises(Error, match="a has not been built"):
        project.show("b")


def test_show_reads_the_table_until_the_model_is_edited(taxi):
    taxi.model("m", "{{ config(materialized='table') }} select 1 as a")
    taxi.run("m")
    taxi.connection.execute("update m set a = 5")
    assert taxi.show("m").first.rows == (("5",),)
    taxi.model("m", "{{ config(materialized='table') }} select 2 as a")
    assert taxi.show("m").first.rows == (("2",),)


def test_show_writes_nothing_and_its_pages_outlive_it(taxi):
    taxi.model("m", "{% do run_query('delete from cities') %} select random() from range(30)")
    shown = taxi.show("m")
    assert shown.rows.page(PageRequest()) == shown.first
    assert taxi.connection.sql("select count(*) from cities").fetchall() == [(3,)]
    assert taxi.engine.find(taxi.engine.relation("m")) is None


def test_pages_follow_the_querys_own_order(project):
    project.model("m", "select range as n from range(400000) order by n desc")
    rows = project.show("m").rows
    pages = [rows.page(PageRequest(offset=at, limit=1)).rows for at in range(0, 400000, 100000)]
    assert pages == [((str(n),),) for n in range(399999, 0, -100000)]


def test_a_query_too_large_to_copy_is_paged_whole(taxi, monkeypatch):
    monkeypatch.setattr(preview, "MOST_ROWS_COPIED", 20)
    taxi.model("m", "select range as n from range(50)")
    shown = taxi.show("m")
    assert shown.rows.page(PageRequest(sort="n", descending=True, limit=1)).rows == (("49",),)
    assert "profiled from the first 20 rows" in views.text(shown)


def test_frames_sources_ephemerals_and_plain_tables_are_shown(taxi, shell):
    shell.user_ns["frame"] = pd.DataFrame({"a": [1, 2]})
    taxi.connection.execute("create schema raw; create table raw.log as from range(4)")
    taxi.yaml("sources: [{name: app, schema: raw, tables: [{name: log}]}]")
    taxi.model("brief", "{{ config(materialized='ephemeral') }} from {{ ref('frame') }} limit 1")
    shown = [taxi.show(name) for name in ("frame", "app.log", "raw.log", "brief")]
    assert [one.rows.page(PageRequest()).total for one in shown] == [2, 4, 4, 1]


def test_dbts_flags_preview_the_first_rows(taxi, nb):
    taxi.model("m", "select range as n from range(8)")
    counts = [
        len(nb("show", *words).tables[0].rows)
        for words in (["-s", "m"], ["m", "--limit", "2"], ["-s", "m", "--limit", "-1"])
    ]
    assert counts == [5, 2, 8]
    inline = nb("show", "--inline", "select count(*) n from {{ ref('rides') }}", "--output", "json")
    assert json.loads(views.text(inline))["show"] == [{"n": 8}]


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "one of NAME"), (["ride"], "Did you mean 'rides'"), (["-s", "nope"], "selects nothing")],
)
def test_show_says_what_it_lacks(nb, words, message):
    with pytest.raises(Error, match=message):
        nb("show", *words)


def test_python_shows_a_frame_as_it_was(project):
    frame = pd.DataFrame({"n": [1, 2, None]})
    shown = project.show(frame)
    frame["n"] = 0
    assert shown.rows.page(PageRequest(sort="n", descending=True)).rows[0] == ("2",)
    assert shown.profiles[0].nulls == 1
    with pytest.raises(Error, match="not int"):
        project.show(1)
    with pytest.raises(Error, match="name of a CTE, not 1"):
        project.show("m", cte=1)


def test_a_profile_has_no_room_for_histograms_that_there_are_not(project):
    shown = project.show(pd.DataFrame({"name": ["a", "b"]}))
    assert "all different" in repr(shown) and "histogram" not in repr(shown)
    assert "<svg" not in Screen(views.panel(shown)).html

import re

import pytest

from nbtools.errors import Error
from nbtools.results.paging import PageRequest, Rows
from nbtools.views.base import paged
from nbtools.views.kit.controls import Button, Panel
from nbtools.views.kit.screen import Screen

SELECT = """select range as id, nullif(range % 4, 0) as "order by", 'n''' || range || '%' as c0
from range(47) -- a closing comment"""


@pytest.fixture
def rows(engine):
    return Rows(engine, SELECT)


@pytest.mark.parametrize("descending", [False, True])
def test_sorted_pages_hold_every_row_once_with_nulls_last(rows, descending):
    pages = [rows.page(PageRequest("", "order by", descending, at)) for at in range(0, 60, 10)]
    sign = -1 if descending else 1
    expected = sorted(range(47), key=lambda n: (n % 4 == 0, sign * (n % 4), n))
    assert [int(row[0]) for page in pages for row in page.rows] == expected


def test_numbers_sort_as_numbers(rows):
    assert rows.page(PageRequest(sort="id", descending=True, limit=1)).rows[0][0] == "46"


@pytest.mark.parametrize(("search", "total"), [("N'4", 8), ("6%", 5), ("_", 0), ("') or ('1", 0)])
def test_a_search_is_plain_text_in_any_case(rows, search, total):
    assert rows.page(PageRequest(search)).total == total


def test_a_sort_must_name_a_column(rows):
    with pytest.raises(Error, match="no column 'id; select 1'"):
        rows.page(PageRequest(sort="id; select 1"))


class Holder(Panel):
    def __init__(self, *blocks):
        self.blocks = blocks

    def view(self):
        return self.blocks


def first_id(html):
    return int(re.search(r"<tbody><tr><td[^>]*>(\d+)", html)[1])


def test_the_table_turns_pages_and_stops_at_the_ends(rows):
    screen = Screen(Holder(paged(rows.page)))
    turns = ["previous", "next", "last", "next", "previous", "first"]
    assert [first_id(screen.act("Rows", turn)) for turn in turns] == [0, 10, 40, 40, 30, 0]


def test_a_heading_sorts_up_then_down_then_not_at_all(rows):
    screen = Screen(Holder(paged(rows.page)))
    assert [first_id(screen.act("Rows", "1")) for _ in range(3)] == [1, 3, 0]


def test_a_search_or_a_new_page_size_starts_from_the_first_page(rows):
    screen = Screen(Holder(paged(rows.page)))
    screen.act("Rows", "last")
    assert "1–25 of 47 rows" in screen.act("Rows per page", "1")
    screen.act("Rows", "last")
    assert "1–8 of 8 rows" in screen.act("Search rows", "n'4")
    assert "No rows match" in screen.act("Search rows", "nothing")


def test_a_failure_is_shown_above_the_last_page_and_then_clears(engine):
    engine.execute("create table t as from range(30)")
    screen = Screen(Holder(paged(Rows(engine, engine.relation("t")).page)))
    engine.execute("alter table t rename to gone")
    html = screen.act("Rows", "next")
    assert "✗ Error" in html and "1–10 of 30" in html
    engine.execute("alter table gone rename to t")
    assert "✗ Error" not in screen.act("Rows", "next")


def test_only_controls_that_are_on_offer_act(rows):
    pressed = []
    screen = Screen(Holder(paged(rows.page), Button("Go", lambda: pressed.append(1), False)))
    screen.act("Go")
    screen.act("No such control")
    assert pressed == []
    assert "no longer on offer" in screen.act("Rows", "99")

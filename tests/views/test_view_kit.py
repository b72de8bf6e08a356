import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbtools.results.text import width
from nbtools.views import kit


def every_block(text):
    return [
        text,
        kit.Heading(text, text, "good", text),
        kit.Line((kit.strong(text), kit.code(text), kit.badge(text))),
        kit.Items([text]),
        kit.Facts({text: text}),
        kit.Table([text], [[text], [kit.Change(text, text + "!")], [kit.marked(text)]], [text]),
        kit.Table([text], [[text]]),
        kit.Code(text),
        kit.Code(text, [kit.Mark(1, 5)], first_line=1),
        kit.Fold(text, text),
        kit.Callout(text, text, text, text),
        kit.SideBySide({text: text}),
        kit.Raw(f'<svg aria-label="{kit.escape(text)}"></svg>', text),
    ]


def markup(html):
    """The names of the tags and attributes."""
    names = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: names.update([tag, *dict(attributes)])
    parser.feed(html)
    return names


PIECES = [
    "<img src=x>",
    "</pre>",
    '" onclick="',
    "'",
    "&",
    "\n",
    "\x1b[2J",
    "\u202e",
    "\ud800",
    "東",
]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_stays_text(text):
    html, plain = kit.to_html(every_block(text)), kit.to_text(every_block(text))
    assert markup(html) <= markup(kit.to_html(every_block("harmless" * 20)))
    assert not re.search("[\x1b\u202e\ud800]", html + plain)


@pytest.mark.parametrize("padding", [0, 40, 55, 995])
@pytest.mark.parametrize("render", [kit.to_text, kit.to_html])
def test_no_part_of_a_secret_survives_escaping_or_cutting(monkeypatch, render, padding):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "Hunter<2>\nand more of it")
    shown = render(every_block("x" * padding + "Hunter<2>\nand more of it"))
    assert "hun" not in shown.lower()
    assert "*****" in shown


def test_a_table_tells_lookalike_values_apart():
    rows = [["1", None], ["20", "NULL"], ["3", ""], ["4", "a "], ["5", "a\nb"]]
    assert kit.to_text(kit.Table(["id", "note"], rows, ["INT", "VARCHAR"], total=1200)) == (
        " id  note\n"
        "int  varchar\n"
        "---  -------\n"
        "  1  NULL\n"
        " 20  'NULL'\n"
        "  3  ''\n"
        "  4  'a '\n"
        "  5  a\\nb\n"
        "(5 of 1,200 rows)"
    )


def test_columns_line_up_past_wide_and_combining_characters():
    table = kit.Table(["city", "n"], [["東京", 1], ["Malmo\u0308", 2], ["Oslo", 3]])
    assert {width(line) for line in kit.to_text(table).split("\n")} == {8}


def test_an_empty_table_keeps_its_columns():
    table = kit.Table(["id"], [], ["INT"], total=0)
    assert kit.to_text(table) == " id\nint\n---\n(No rows)"
    assert "No rows" in kit.to_html(table)


def test_a_wide_table_fits_a_terminal_and_keeps_its_changed_cell():
    row = [*map(str, range(199)), kit.Change("before", "after")]
    table = kit.Table([f"column_{n}" for n in range(200)], [row], ["INT"] * 200)
    text = kit.to_text(table)
    assert max(map(len, text.split("\n"))) <= 120
    assert "before → after" in text
    assert "more columns: column_" in text
    assert kit.to_html(table).count("<td") == 200


@pytest.mark.parametrize("render", [kit.to_text, kit.to_html])
def test_a_change_at_the_end_of_a_long_value_is_in_sight(render):
    start = "x" * 100_000
    shown = render(kit.Table(["a"], [[kit.Change(start + "old", start + "new")]], ["TEXT"]))
    assert "xold" in shown and "xnew" in shown
    assert len(shown) < 10_000


def test_marks_nest_and_span_lines():
    code = kit.Code("ab cd\n  ef gh", [kit.Mark(3, 10, "warn"), kit.Mark(4, 5, "bad")], 9)
    assert kit.to_text(code) == " 9 | ab cd\n        ^^\n10 |   ef gh\n       ^^"
    marks = re.findall(r'<mark class="(\w+)"[^>]*>(\w+)', kit.to_html(code))
    assert marks == [("warn", "c"), ("bad", "d"), ("warn", "ef")]


def test_changes_are_told_by_tags_and_signs_not_by_colour():
    table = kit.Table(["a"], [[kit.Change("1", "2")], ["3"]], ["INT"], 2, ["updated", "deleted"])
    bare = re.sub(r"<style>.*</style>| (class|title)=\".*?\"", "", kit.to_html(table))
    assert "<td>~</td><td><del>1</del> → <ins>2</ins></td>" in bare
    assert "<td>-</td><td>3</td>" in bare


def test_lines_stay_apart_without_styles():
    assert "<p>one<br>two</p>" in kit.to_html("one\ntwo")


def test_a_fold_is_whole_in_html_and_may_be_brief_in_text():
    fold = kit.Fold("SQL", kit.Code("select 1"), brief="1 line")
    assert kit.to_text(fold) == "SQL: 1 line"
    assert "<details><summary>SQL</summary><pre>select 1</pre></details>" in kit.to_html(fold)


def test_static_views_import_nothing_heavy():
    script = "import sys, nbtools.views.run, nbtools.views.diff, nbtools.views.progress\n"
    script += "print({'pandas', 'ipywidgets', 'IPython', 'sqlglot'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_wide_characters_are_cut_to_the_room_that_narrow_ones_get():
    change = kit.Change("長" * 30 + "前", "長" * 30 + "後")
    table = kit.Table(["a"], [["x" * 99], ["長" * 40]], ["varchar"])
    assert max(map(width, kit.to_text(table).split("\n"))) == 48
    assert f'title="{"長" * 40}"' in kit.to_html(table)
    assert {"前", "後"} <= set(kit.to_text(kit.Table(["a"], [[change]], ["varchar"])))

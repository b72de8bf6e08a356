import gc
import hashlib
from collections import defaultdict
from itertools import combinations

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import nbtools
from nbtools import views
from nbtools.analysis.key_explorer import EMPTY, MARKER, OTHER, SEPARATOR
from nbtools.analysis.unique_sets import find_unique_sets
from nbtools.results.keys import NULLS_AS_EMPTY
from nbtools.views.kit.screen import Screen

NULL = "_dbt_utils_surrogate_key_null_"
MODEL = "select {{ dbt_utils.generate_surrogate_key(['a', 'b']) }} as k, n from t"
quick = settings(
    max_examples=25, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck]
)


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def load(project, pairs):
    project.connection.execute("create or replace table t (a text, b text, n int)")
    for n, pair in enumerate(pairs):
        project.connection.execute("insert into t values (?, ?, ?)", [*pair, n])
    project.model("m", MODEL)


CAUSES = {
    "separator": ([("x-", "y"), ("x", "-y")], False, {SEPARATOR: 1}),
    "marker": ([("x", None), ("x", NULL)], False, {MARKER: 1}),
    "empty": ([("x", None), ("x", "")], True, {EMPTY: 1}),
    "empty is not null": ([("x", None), ("x", "")], False, {}),
    "two causes": ([("-", None), ("-", ""), ("", "-")], True, {SEPARATOR: 1, EMPTY: 1}),
    "duplicates only": ([("x", None), ("x", None)], False, {}),
    "no rows": ([], False, {}),
}


@pytest.mark.parametrize(("pairs", "as_empty", "causes"), CAUSES.values(), ids=CAUSES)
def test_each_collision_has_its_cause(project, pairs, as_empty, causes):
    load(project, pairs)
    found = project.keys("m", vars={NULLS_AS_EMPTY: as_empty})
    assert found.keys[0].causes == causes
    assert len(found.collisions) == (len(pairs) if causes else 0)
    assert all(cause in repr(found) for cause in causes)


texts = st.sampled_from([None, "", "-", "a", "a-", "-a", NULL])


@quick
@given(st.lists(st.tuples(texts, texts), max_size=14), st.booleans())
def test_counts_agree_with_hashing_in_python_and_the_safe_key_is_safe(project, pairs, as_empty):
    load(project, pairs)
    inputs = defaultdict(set)
    for pair in pairs:
        inputs["-".join(("" if as_empty else NULL) if v is None else v for v in pair)].add(pair)
    colliding = {md5(text) for text, group in inputs.items() if len(group) > 1}
    found = project.keys("m", vars={NULLS_AS_EMPTY: as_empty})
    [key] = found.keys
    assert key.counts == (len(pairs), len(inputs), len(pairs) - len(set(pairs)), len(colliding))
    assert set(found.collisions["key"]) == colliding
    if colliding:
        safe = f"select distinct {key.safe_call} from t"
        assert len(project.query(safe, vars={NULLS_AS_EMPTY: as_empty})) == len(set(pairs))


def test_steps_lead_from_the_fields_to_the_hash(project):
    load(project, [("it's", None)])
    steps = project.keys("m").keys[0].row(1)
    assert [(step.text, step.piece) for step in steps.fields] == [("it's", "it's"), (None, NULL)]
    assert (steps.joined, steps.key) == (f"it's-{NULL}", md5(f"it's-{NULL}"))


def test_an_override_is_named_and_used(project):
    load(project, [("ab", "c"), ("a", "bc")])
    project.macros(
        "{% macro default__generate_surrogate_key(fields) %}concat({{ fields | join(', ') }})"
        " -- plain\n{% endmacro %}"
    )
    [key] = project.keys("m").keys
    assert key.dispatches[0].chosen == "notebook.default__generate_surrogate_key"
    assert key.dispatches[0].hidden == ("dbt_utils.default__generate_surrogate_key",)
    assert (key.causes, key.row(1).key) == ({OTHER: 1}, "abc")


def test_fragile_inputs_are_named_and_the_safe_key_ignores_the_time_zone(project):
    project.connection.execute(
        "create table t as select timestamptz '2024-01-01 00:00Z' as seen, 0.1::double as size,"
        " [1] as items, interval 1 day as span, 'a'::blob as bytes, 1 as id"
    )
    [key] = project.keys("t", "seen, size, items, span, bytes, id").keys
    assert [field.field for field in key.fragile] == ["seen", "size", "items", "span", "bytes"]

    def hashes(call):
        zones = ("UTC", "Asia/Tokyo")
        return {
            project.query(f"set timezone = '{z}'; select {call} from t").iat[0, 0] for z in zones
        }

    assert (len(hashes(key.call)), len(hashes(key.safe_call))) == (2, 1)


def test_a_frame_gets_suggestions_and_outlives_its_command(project):
    frame = pd.DataFrame({"order": [1, 1, 2], "Line No": [1, 2, 1], "key": ["a", "a", "a"]})
    found = project.keys(frame)
    assert found.suggestions.sets == (("order", "Line No"),)
    [key] = found.keys
    assert key.call.count('"') == 4
    assert key.explorer.examine(["key"]).counts.duplicates == 2
    assert key.row(3).joined == "2-1"


@quick
@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, None])] * 5), min_size=2, max_size=12))
def test_suggestions_are_the_smallest_unique_sets(engine, rows):
    def is_unique(columns):
        return len({tuple(row["abcde".index(c)] for c in columns) for row in rows}) == len(rows)

    levels = ({s for s in combinations("abcde", size) if is_unique(s)} for size in range(1, 6))
    smallest = next(filter(None, levels), set())
    values = ", ".join(map(str, rows)).replace("None", "null")
    found = find_unique_sets(engine, f"select * from (values {values}) v(a, b, c, d, e)", "abcde")
    assert set(found.sets) <= smallest
    assert len(found.sets) == min(len(smallest), 5)
    assert found.has_identical_rows == (not smallest)


def test_a_set_that_only_a_sample_finds_unique_is_not_suggested(project):
    project.connection.execute(
        "create table t as select i % 15000 as a, i // 15000 as b from range(20000) r(i)"
    )
    assert project.keys("t").suggestions.sets == (("a", "b"),)


def test_keys_leaves_nothing_behind(project):
    load(project, [("x-", "y"), ("x", "-y")])
    project.model("m", "{% do run_query('delete from t') %}" + MODEL)
    assert len(project.keys("m").collisions) == 2
    gc.collect()
    assert list(project.query("select table_name from duckdb_tables()")["table_name"]) == ["t"]


MISTAKES = {
    "unknown name": (("tt",), "no model, table or frame named 'tt'"),
    "unknown field": (("t", "c"), '"c"'),
    "open bracket": (("t", "lower(a"), "never closed"),
    "two statements": (("t", "a; drop table t"), "semicolon"),
    "not a table": ((7,), "not int"),
    "unbuilt parent": (("child",), "Build m first"),
}


@pytest.mark.parametrize(("arguments", "words"), MISTAKES.values(), ids=MISTAKES)
def test_mistakes_are_explained(project, arguments, words):
    load(project, [])
    project.model(
        "child", "select {{ dbt_utils.generate_surrogate_key(['k']) }} from {{ ref('m') }}"
    )
    with pytest.raises(nbtools.Error, match=words):
        project.keys(*arguments)


def test_the_command_takes_fields_and_a_row(shell, capsys):
    shell.user_ns["pairs"] = pd.DataFrame({"a": ["p", "<b>"], "b": ["q", "r"]})
    shell.run_line_magic("nb", "keys pairs --key b,a --row 2")
    assert md5("r-<b>") in capsys.readouterr().out
    with pytest.raises(nbtools.Error, match="no row 3"):
        shell.run_line_magic("nb", "keys pairs --row 3")


def test_the_widget_recomputes_with_the_real_macro(project):
    load(project, [("<i>", None), ("<i>", "")])
    screen = Screen(views.panel(project.keys("m")))
    assert "0 collisions" in screen.html
    assert "&lt;i&gt;" in screen.html
    assert EMPTY in screen.act(NULLS_AS_EMPTY)
    assert "0 collisions" in screen.act("Fields", "tick 2")
    assert "['a', 'n', 'b']" in screen.act("Fields", "earlier 2")
    assert md5("<i>-1-") in screen.act("Row to explain", "2")
    assert md5("<i>-1-z") in screen.act("Value of b", "z")
    assert md5("-1-z") in screen.act("a is NULL")
    assert "Could not convert" in screen.act("Value of n", "one")
    assert "Smallest unique sets" in screen.act("Suggest fields")
    assert "['n']" in screen.act("n")
    assert "at least one field" in screen.act("Fields", "tick 2")
    assert "['a', 'b']" in screen.act("Reset")


def test_a_model_with_no_surrogate_key_has_its_unique_key_examined(project):
    rows = "select * from (values (1, 'a'), (2, 'b'), (2, 'c')) as t(id, note)"
    project.model("m", "{{ config(materialized='incremental', unique_key='ID') }}" + rows)
    project.run()
    found = project.keys("m")
    assert list(found.duplicates["id"]) == [2]
    assert "Smallest unique sets of columns: note" in views.text(found)
    assert "1–1 of 1 row" in Screen(views.panel(found)).html  # it opens on the duplicates


def test_the_widget_of_an_empty_table_explains_a_null(project):
    project.query("create table nothing_yet (id integer)")
    html = Screen(views.panel(project.keys("nothing_yet", "id"))).html
    assert md5(NULL) in html


def test_the_widget_forgets_a_sort_by_a_field_that_is_taken_out(project):
    screen = Screen(views.panel(project.keys(pd.DataFrame({"a": [1], "b": [2]}), ["a", "b"])))
    assert 'aria-sort="ascending"' in screen.act("Rows", "0")
    html = screen.act("Fields", "tick 0")
    assert md5("2") in html and "Error" not in html


def test_fields_are_names_in_any_collection(project):
    frame = pd.DataFrame({"a": [1, 1], "b": [1, 2]})
    assert project.keys(frame, frame.columns).keys[0].is_unique
    with pytest.raises(nbtools.Error, match="names or expressions, not 1"):
        project.keys(frame, 1)


def test_the_steps_show_a_line_break_that_is_hashed(project):
    project.connection.execute("create table t as select 'a' || chr(10) || 'b' as note")
    assert "joined  'a\\nb'" in repr(project.keys("t", "note"))


def test_a_collation_does_not_hide_a_unique_column(project):
    project.connection.execute("create table t (code varchar collate nocase, n int)")
    project.connection.execute("insert into t values ('a', 1), ('A', 1)")
    assert project.keys("t").suggestions.sets == (("code",),)

"""Where the built-in dbt_utils gives the documented result, and how it refuses bad arguments."""

import re
from decimal import Decimal
from fractions import Fraction
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import nbtools
from nbtools.jinja.macros import builtin_macros

quick = settings(
    max_examples=40, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck]
)


def rows(project, sql):
    project.model("m", sql)
    project.run("m")
    return project.connection.execute("from m order by all").fetchall()


def value(project, call):
    return rows(project, f"select {{{{ {call} }}}} as v")[0][0]


VALUES = {
    "width_bucket(-12, 0, 20, 4)": 0,
    "width_bucket(-5, 0, 20, 4)": 0,
    "width_bucket(25, 0, 20, 4)": 5,
    "width_bucket(6, 1, 21, 4)": 2,
    "width_bucket(5, 1, 21, 4)": 1,
    "width_bucket('0.075::double', 0, '0.1::double', 4)": 4,
    "width_bucket('1 + 2', '0 + 1', '10 - 1', '2 + 2')": 2,
    "width_bucket(19, 20, 0, 4)": 1,
    "width_bucket('null', 0, 20, 4)": None,
    "width_bucket(-1, 0, 20, 'null')": None,
    "get_url_path(\"'https://example.net'\")": "",
    "get_url_path(\"'example.net?next=/a/b'\")": "",
    "get_url_path(\"'example.net/a/b?next=/c'\")": "a/b",
    "get_url_parameter(\"'example.net?uid=7'\", 'id')": None,
    "get_url_parameter(\"'example.net?a=1#x&id=2'\", 'id')": None,
    "get_url_parameter(\"'example.net?to=/a?id=1&id=2'\", 'id')": "2",
    "get_url_parameter(\"'example.net?axb=1&a.b=2'\", 'a.b')": "2",
    "get_url_parameter(\"'example.net?it''s=1'\", \"it's\")": "1",
    "generate_surrogate_key([1] | map('string'))": "c4ca4238a0b923820dcc509a6f75849b",
}


@pytest.mark.parametrize(("call", "expected"), VALUES.items())
def test_documented_value(project, call, expected):
    assert value(project, f"dbt_utils.{call}") == expected


@quick
@given(st.integers(-300, 300), st.integers(-100, 100), st.integers(1, 100), st.integers(1, 12))
def test_width_bucket_agrees_with_exact_arithmetic(project, number, low, width, buckets):
    expected = min(max(Fraction(number - low, width) * buckets // 1 + 1, 0), buckets + 1)
    tenths = [f"'{Decimal(n) / 10}::double'" for n in (number, low, low + width)]
    assert value(project, f"dbt_utils.width_bucket({', '.join(tenths)}, {buckets})") == expected


@quick
@given(st.lists(st.sampled_from(["id=1", "uid=2", "id2=3", "x=id", "id=4"])), st.booleans())
def test_url_parameter_agrees_with_urllib(project, pairs, has_fragment):
    url = "https://example.net/id=9?" + "&".join(pairs) + "#a&id=5" * has_fragment
    expected = parse_qs(urlsplit(url).query).get("id", [None])[0]
    assert value(project, f"dbt_utils.get_url_parameter(\"'{url}'\", 'id')") == expected


def test_deduplicate_keeps_rows_with_nulls_and_null_partitions(project):
    project.connection.execute(
        "create table t as from (values (null, 1, 'a'), (null, 2, null)) v(k, n, x)"
    )
    assert rows(project, "{{ dbt_utils.deduplicate('t', 'k', 'n desc') }}") == [(None, 2, None)]


def test_date_spine_takes_plain_strings(project):
    spine = rows(project, "{{ dbt_utils.date_spine('day', \"'2024-02-28'\", \"'2024-03-01'\") }}")
    assert [str(day.date()) for (day,) in spine] == ["2024-02-28", "2024-02-29"]


def test_patterns_take_quotes_and_escapes_and_never_match_our_own_tables(project):
    project.connection.execute(
        """create table a_b (n int); create table axb (n int); create table "o'k" (n int)"""
    )
    project.model("kept", "{{ config(materialized='table') }} select 1 as n")
    project.run()

    def names(pattern):
        found = f"dbt_utils.get_relations_by_pattern('%', \"{pattern}\") | map(attribute='name')"
        project.model("m", f"{{{{ {found} | join(' ') }}}}")
        return project.compile("m").split()

    assert names("%") == ["a_b", "axb", "kept", "o'k"]
    assert names(r"a\\_b") == ["a_b"]
    assert names("o'%") == ["o'k"]


def union(project, first, second, arguments=""):
    project.model("first", f"select {first} as v, 1 as n")
    project.model("second", f"select {second} as v, 2 as n")
    project.run()
    both = "[ref('first'), ref('second')]"
    call = f"dbt_utils.union_relations({both}, source_column_name=none{arguments})"
    return [row[0] for row in rows(project, f"select v::text from ({{{{ {call} }}}}) where n = 2")]


CHANGED = [
    ("1", "2.5"),
    ("1", "3000000000"),
    ("1.5", "2.25"),
    ("1", "'007'"),
    ("1", "'two'"),
    ("1", "'2.5'"),
    ("true", "2"),
    ("date '2024-01-01'", "timestamp '2024-01-02 10:00'"),
    ("date '2024-01-01'", "'2024-01-02 10:00'"),
    ("[1]", "[1.5]"),
]
KEPT = [
    ("1", "2.0", "2"),
    ("1", "2::bigint", "2"),
    ("1", "'2'", "2"),
    ("1", "null", None),
    ("1.5::double", "'2.50'", "2.5"),
    ("'a'", "2.5", "2.5"),
    ("date '2024-01-01'", "timestamp '2024-01-02'", "2024-01-02"),
    ("timestamp '2024-01-01'", "'2024-01-02'", "2024-01-02 00:00:00"),
]


@pytest.mark.parametrize(("first", "second"), CHANGED)
def test_union_refuses_to_change_a_value(project, first, second):
    with pytest.raises(nbtools.Error, match=r"column 'v'.*column_override"):
        union(project, first, second)


@pytest.mark.parametrize(("first", "second", "expected"), KEPT)
def test_union_keeps_the_first_type_where_no_value_changes(project, first, second, expected):
    assert union(project, first, second) == [expected]


def test_union_casts_as_it_is_told_and_judges_only_the_rows_it_takes(project):
    assert union(project, "1", "2.75", ", column_override={'v': 'integer'}") == ["3"]
    assert union(project, "1", "2.75", ", where='n = 1'") == []


REFUSED = {
    "generate_surrogate_key('order_id')": "generate_surrogate_key(['order_id'])",
    "generate_surrogate_key([order_id])": "in quotes",
    "generate_surrogate_key([])": "at least one field",
    "surrogate_key('a', 'b')": "generate_surrogate_key(['a', 'b'])",
    "safe_add('a, b')": "safe_add(['a', 'b'])",
    "pivot('a', none)": "default=[]",
    "union_relations([])": "no relations",
    "unpivot()": "needs a relation",
    "date_spine('day', \"'2024-01-02'\", \"'2024-01-01'\")": "after its start_date",
}


@pytest.mark.parametrize(("call", "words"), REFUSED.items())
def test_bad_arguments_are_refused_at_the_users_line(project, call, words):
    with pytest.raises(nbtools.Error, match=re.escape(words)) as raised:
        rows(project, f"select\n{{{{ dbt_utils.{call} }}}}")
    assert "line 2" in str(raised.value)


def test_every_public_macro_can_be_overridden():
    macros = builtin_macros("dbt_utils")
    public = [name for name in macros if "__" not in name and not name.startswith("_")]
    assert len(public) > 45
    for name in public:
        assert f"adapter.dispatch('{name}', 'dbt_utils')" in macros[name].source
        assert f"default__{name}" in macros or f"duckdb__{name}" in macros

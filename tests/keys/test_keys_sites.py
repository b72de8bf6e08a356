"""A key is found and examined wherever it stands."""

import pytest

KEY = "{{ dbt_utils.generate_surrogate_key(['a', 'b']) }}"
PLACES = {
    "select list": "select KEY as k from t",
    "no as": "select KEY k, n from t",
    "trailing comma and comment": "select KEY as k, -- the key\nfrom t; -- end",
    "from first": "from t select KEY as k",
    "cte": "with c as (select KEY as k from t) select count(*) from c",
    "later cte": "with c(a, b) as materialized (from t), d as (select KEY k from c) from d",
    "cte named like its table": "with t as (select KEY as k from t) select * from t",
    "nested with": "with c as (from t), d as (with e as (from c) select KEY as k from e) from d",
    "recursive": "with recursive c as (select KEY as k, 1 as i from t union all"
    " select k, i + 1 from c where i < 2) from c",
    "subquery": "select k from (select KEY as k from t) where k <> '' limit 1",
    "second branch": "select 'none' as k union all select KEY from t order by k limit 1",
    "first branch": "select KEY as k from t except select 'none' order by 1",
    "both branches": "select KEY as k from t where n < 2 union all select KEY from t where n > 1",
    "wrapped": "select upper(KEY) as k from t",
    "cast": "select cast(KEY as uuid) as k from t",
    "replace": "select * replace (KEY as a) from t",
    "aggregate": "select count(distinct KEY) as n from t",
    "grouped by the key": "select KEY as k, count(*) as n from t group by 1",
    "filter": "select n from t where KEY is distinct from 'x' order by n",
    "join": "select n from t left join (select 'x' as k) d on d.k = KEY",
    "correlated": "select n from t where not exists (from (select 'x' as k) where k = KEY)",
    "scalar subquery": "select (select KEY) as k from t",
    "lateral alias": "select x as a, y as b, KEY as k from (select a as x, b as y from t)",
    "one row a key": "select KEY as k from t qualify row_number() over (partition by k) = 1",
    "distinct on": "select distinct on (k) KEY as k from t order by k",
    "comment too": "-- KEY\nselect KEY as k, 'from' as \"where\" from t",
    "indented": "{% filter indent(4) %}select KEY as k from t{% endfilter %}",
    "in a macro": "select {{ wrap('a', 'b') }} as k from t",
    "in an ephemeral": "select * from {{ ref('inlined') }}",
    "lazy list": "select {{ dbt_utils.generate_surrogate_key('AB' | map('lower')) }} as k from t",
    "by keyword": "select {{ dbt_utils.generate_surrogate_key(field_list=['t.a', 'b']) }} from t",
}


@pytest.fixture
def shop(project):
    project.connection.execute(
        "create table t as from (values"
        " ('x-', 'y', 1), ('x', '-y', 2), ('p', 'q', 3), ('p', 'q', 4)) v(a, b, n)"
    )
    project.macros(
        "{% macro wrap() %}lower({{ dbt_utils.generate_surrogate_key(varargs) }}){% endmacro %}"
    )
    project.model("inlined", f"{{{{ config(materialized='ephemeral') }}}} select {KEY} k from t")
    return project


@pytest.mark.parametrize("sql", PLACES.values(), ids=PLACES)
def test_the_key_is_examined_over_the_rows_that_reach_it(shop, sql):
    shop.model("m", sql.replace("KEY", KEY))
    shop.run("m")
    found = shop.keys("m")
    [key] = found.keys
    assert key.counts == (4, 2, 1, 1)
    assert found.collisions[["a", "b"]].to_numpy().tolist() == [["x", "-y"], ["x-", "y"]]


ROWS = {
    "where": ("select KEY as k from t where n > 1", 3),
    "group by": ("select KEY as k, sum(n) from t group by a, b", 3),
    "group by all": ("select a, b, KEY as k, sum(n) from t group by all having sum(n) < 5", 2),
    "distinct": ("select distinct KEY as k from t", 3),
    "qualify": ("select KEY as k from t qualify row_number() over (partition by a, b) = 1", 3),
    "limit": ("select KEY as k from t order by n desc limit 1", 1),
}


@pytest.mark.parametrize(("sql", "rows"), ROWS.values(), ids=ROWS)
def test_the_selects_own_clauses_choose_the_rows(shop, sql, rows):
    shop.model("m", sql.replace("KEY", KEY))
    assert shop.keys("m").keys[0].counts.rows == rows


def test_expressions_and_windows_are_fields(shop):
    fields = """["replace(a, '-', '')", 'row_number() over (order by n)', 7]"""
    shop.model("m", f"select {{{{ dbt_utils.generate_surrogate_key({fields}) }}}} as k from t")
    shop.run("m")
    [key] = shop.keys("m").keys
    assert key.is_unique
    assert key.fields[0].name == "replace(a, '-', '')"
    assert {key.row(n).key for n in range(1, 5)} == set(shop.query("from m")["k"])


def test_branches_of_a_union_may_differ_in_their_fields_types(shop):
    other = "{{ dbt_utils.generate_surrogate_key(['a', '-n']) }}"
    shop.model(
        "m", f"select {other} as k from t union all select {KEY} from (select 'x-' a, '2' b)"
    )
    assert [finding.code for finding in shop.run("m")[0].findings] == ["key-collision"]
    assert shop.keys("m").collisions.iloc[:, :2].to_numpy().tolist() == [["x", "-2"], ["x-", "2"]]


def test_several_keys_are_told_apart(shop):
    outer = "{{ dbt_utils.generate_surrogate_key(['k', 'n']) }}"
    shop.model("m", f"with c as (select {KEY} as k, n from t) select {outer} as line from c")
    found = shop.keys("m")
    assert {key.name: key.is_unique for key in found.keys} == {"m.k in c": False, "m.line": True}
    assert set(found.collisions["key_name"]) == {"m.k in c"}


def test_a_key_that_cannot_be_read_is_reported_beside_the_rest(shop):
    inner = "{{ dbt_utils.generate_surrogate_key(['item']) }}"
    shop.model("m", f"select {KEY} as k, list_transform([a], lambda item: {inner}) from t")
    found = shop.keys("m")
    assert len(found.keys) == 1
    assert "item" in found.unreadable[0]


def test_an_incremental_model_is_examined_over_all_its_source(shop):
    shop.model(
        "m",
        f"{{{{ config(materialized='incremental') }}}} select {KEY} as k, n from t"
        " {% if is_incremental() %} where n > (select max(n) from {{ this }}) {% endif %}",
    )
    shop.run("m")
    assert shop.keys("m").keys[0].counts.rows == 4


def test_a_model_in_another_dialect(shop):
    shop.model("m", f"select {KEY} as k from `t`", dialect="bigquery")
    assert len(shop.keys("m").collisions) == 2

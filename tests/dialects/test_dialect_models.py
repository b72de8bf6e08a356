"""A warehouse's dbt model, with refs, hooks and built-in macros, built on DuckDB."""

import datetime
import hashlib
import sys

import pandas as pd
import pytest

from nbtools import Error

DIALECTS = ["bigquery", "snowflake", "postgres"]
MACROS = {
    "dbt_utils.generate_surrogate_key(['1', 'null'])": hashlib.md5(
        b"1-_dbt_utils_surrogate_key_null_"
    ).hexdigest(),
    "dbt.cast(dbt.dateadd('month', 1, \"'2024-01-31'\"), 'date')": datetime.date(2024, 2, 29),
    "dbt.cast(dbt.date_trunc('month', dbt.date(2024, 2, 9)), 'date')": datetime.date(2024, 2, 1),
    "dbt.datediff(\"'2023-12-31'\", \"'2024-01-01'\", 'year')": 1,
    "dbt.datediff(\"'2024-01-01 23:59:00'\", \"'2024-01-02 00:01:00'\", 'hour')": 1,
    "dbt.datediff(\"'2024-01-15'\", \"'2024-01-01'\", 'week')": -2,
    "dbt.last_day(dbt.date(2024, 2, 3), 'month')": datetime.date(2024, 2, 29),
    "dbt.split_part(\"'a.b'\", \"'.'\", -1)": "b",
    "dbt.position(\"'b'\", \"'ab'\")": 2,
    "dbt.listagg('x', \"'-'\", 'order by x desc')": "b-a",
    "dbt.listagg('x', \"'-'\", 'order by x desc', 1)": "b",
    "dbt.bool_or(\"x = 'a'\")": True,
    "dbt.array_append(dbt.array_concat(dbt.array_construct([1]), dbt.array_construct([2])), 3)": [
        1,
        2,
        3,
    ],
    "dbt.safe_cast(\"'7'\", dbt.type_int())": 7,
    "dbt.cast(\"'0.1'\", dbt.type_float())": 0.1,
    'dbt.string_literal(dbt.escape_single_quotes("it\'s"))': "it's",
    "dbt_utils.get_url_parameter(\"'http://a.b/c?id=7&x=1'\", 'id')": "7",
    "dbt_utils.get_url_path(\"'http://a.b/c/d?id=7'\")": "c/d",
    "dbt_utils.safe_divide(1, 0)": None,
    "dbt_utils.width_bucket(5, 0, 10, 2)": 2,
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_built_in_macros_give_their_documented_results(project, dialect):
    calls = ", ".join(f"{{{{ {call} }}}} as c{index}" for index, call in enumerate(MACROS))
    project.model("calls", f"select {calls} from (select 'a' as x union all select 'b') t", dialect)
    spine = "dbt_utils.date_spine('day', dbt.date(2024, 1, 1), dbt.date(2024, 1, 4))"
    project.model("days", f"{{{{ {spine} }}}}", dialect)
    project.run()
    assert dict(zip(MACROS, project.engine.rows("from calls")[0], strict=True)) == MACROS
    assert len(project.query("from days")) == 3


@pytest.mark.parametrize(("dialect", "half"), [("bigquery", 1.5), ("postgres", 1), ("tsql", 1)])
def test_one_setting_makes_a_whole_project_a_warehouses(project, dialect, half):
    project.yaml(f"dialect: {dialect}", project=True)
    project.seed(pd.DataFrame({"id": [1, 3]}), name="raw")
    project.model(
        "staged", "{{ config(materialized='ephemeral') }} select id from {{ ref('raw') }}"
    )
    project.model(
        "halves",
        "{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge',"
        " partition_by={'field': 'id'}, cluster_by=['id'],"
        " post_hook='delete from {{ this }} where id = 1') }}"
        " select id, id / 2 as half from {{ ref('staged') }}"
        " {% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}",
    )
    project.yaml("models: [{name: halves, columns: [{name: id, data_tests: [unique, not_null]}]}]")
    project.run()
    project.build()
    assert project.engine.rows("from halves") == [(3, half)]


def test_incremental_predicates_are_translated_too(project):
    recent = "DBT_INTERNAL_DEST.d >= date_trunc(date(2024, 1, 9), week)"
    project.model(
        "m",
        "{{ config(materialized='incremental', unique_key='d', incremental_strategy='merge',"
        f" incremental_predicates=['{recent}']) }}}} select date(2024, 1, 7) as d",
        "bigquery",
    )
    project.run()
    project.run()
    assert len(project.query("from m")) == 1


def test_fingerprint_without_its_library_says_what_to_install(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "farmhash", None)
    project.model("m", "select 1 as id,\nfarm_fingerprint('unhashed') as f", "bigquery")
    with pytest.raises(Error, match=r"(?s)line 2: FARM_FINGERPRINT needs.*pip install pyfarmhash"):
        project.run()


@pytest.mark.farmhash
def test_bigquery_days_end_in_utc_and_its_fingerprint_is_there(project):
    project.connection.execute("set TimeZone = 'America/Los_Angeles'")
    select = "select date(timestamp '2024-01-02 03:00:00+00') as d, farm_fingerprint('3true') as f"
    project.model("m", select, "bigquery")
    project.run()
    assert project.engine.rows("from m") == [(datetime.date(2024, 1, 2), -4880158226897771312)]


@pytest.mark.farmhash
@pytest.mark.parametrize("is_rolled_back", [False, True])
def test_the_fingerprint_is_there_in_the_middle_of_a_transaction(project, is_rolled_back):
    action = 'config { type: "table" } pre_operations { select abs(1) } select %s as f'
    if is_rolled_back:
        project.sqlx("m", action % "farm_fingerprint(nope)")
        with pytest.raises(Error, match="nope"):
            project.run()
    project.sqlx("m", action % "farm_fingerprint('3true')")
    project.run()
    assert project.engine.rows("from m") == [(-4880158226897771312,)]


def test_a_hint_of_tsql_is_passed_over(project):
    count = "with n as (select 1 as i union all select i + 1 from n where i < 3)"
    project.model("m", f"{count} select max(i) as i from n option (maxrecursion 0)", "tsql")
    project.run()
    assert project.engine.rows("from m") == [(3,)]


LATEST = "array_agg(t order by v desc limit 1)[offset(0)]"
SPREAD = {
    f"select {LATEST}.* from t group by id": {"id": 1, "v": 6, "s": {"a": 3}},
    f"select as value {LATEST} from t group by id": {"id": 1, "v": 6, "s": {"a": 3}},
    f"select v from (select as value {LATEST} from t group by id)": {"v": 6},
    f"select id, {LATEST}.* except (id, s) from t group by id": {"id": 1, "v": 6},
    "select (select as struct min(v) as lo, max(v) as hi from t).*": {"lo": 5, "hi": 6},
    "select t.s.* replace (a + v as a) from t where v = 6": {"a": 9},
}


@pytest.mark.parametrize("select", SPREAD)
def test_a_struct_is_spread_into_columns(project, select):
    project.query("create table t as from (values (1, 5, {a: 2}), (1, 6, {a: 3})) t(id, v, s)")
    project.model("m", select, "bigquery")
    project.run()
    assert project.query("from m").to_dict("records") == [SPREAD[select]]


@pytest.mark.parametrize("fault", ["format('%t', id)", "idd", "no_such_function(id)", "id id id"])
def test_a_fault_is_shown_on_the_users_line(project, fault):
    project.seed(pd.DataFrame({"id": [1]}), name="raw")
    start = "{% set n = 2 %}\n{# a\nnote #}\nselect\n  id / {{ n }} as half,\n"
    project.model("m", start + fault + " as x\nfrom {{ ref('raw') }}", "bigquery")
    with pytest.raises(Error, match="line 6"):
        project.run("m")

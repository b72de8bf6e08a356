import datetime
import hashlib

import pandas as pd
import pytest

from nbtools import Error

MERGE = """{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge') }}
select *, {{ dbt_utils.generate_surrogate_key(['id', 'status']) }} as k
from {{ source('shop', 'raw') }}
"""
MACROS = {
    "dbt.dateadd('month', 1, \"'2024-01-31'\")": datetime.datetime(2024, 2, 29),
    "dbt.datediff(\"'2023-12-31'\", \"'2024-01-01'\", 'year')": 1,
    "dbt.datediff(\"'2024-01-01 23:59:00'\", \"'2024-01-02 00:01:00'\", 'day')": 1,
    "dbt.datediff(\"'2024-01-06'\", \"'2024-01-07'\", 'week')": 1,
    "dbt.last_day(\"date '2024-02-03'\", 'month')": datetime.date(2024, 2, 29),
    "dbt.split_part(\"'a.b'\", \"'.'\", 2)": "b",
    "dbt.split_part(\"'a.b'\", \"'.'\", 3)": None,
    "dbt.listagg('x', \"'-'\", 'order by x desc')": "b-a",
    "dbt.listagg('x', \"'-'\", 'order by x desc', 1)": "b",
    "dbt.array_concat(dbt.array_construct([1]), dbt.array_construct([2]))": [1, 2],
    "dbt.safe_cast(\"'x'\", dbt.type_int())": None,
    'dbt.string_literal(dbt.escape_single_quotes("it\'s"))': "it's",
    "dbt_utils.get_url_parameter(\"'http://a.b/c?id=7&x=1'\", 'id')": "7",
    "dbt_utils.safe_divide(1, 0)": None,
}


def load(engine, name, rows):
    """A source that changes behind the project's back."""
    values = ", ".join(f"({id}, '{status}')" for id, status in rows)
    engine.create_table(engine.relation(name), f"select * from (values {values}) as v(id, status)")


@pytest.fixture
def sourced(project):
    schema = project.engine.default_schema
    project.yaml(f"sources: [{{name: shop, schema: {schema}, tables: [{{name: raw}}]}}]")
    load(project.engine, "raw", [(1, "open"), (2, "open")])
    return project


def test_a_merge_with_its_diff_drift_keys_and_undo(sourced, engine):
    sourced.model("orders", MERGE)
    sourced.run("orders")
    load(engine, "raw", [(2, "paid"), (3, "open")])
    sourced.run("orders")
    diff = sourced.diff("orders")
    assert diff.counts == {"inserted": 1, "updated": 1, "deleted": 0}
    assert diff.updated[["status_old", "status"]].values.tolist() == [["open", "paid"]]
    assert diff.inserted.k.tolist() == [hashlib.md5(b"3-open").hexdigest()]
    assert sourced.drift("orders").deleted.id.tolist() == [1]
    assert sourced.keys("orders").collisions.empty
    sourced.undo("orders")
    assert engine.rows("select id, status from orders order by id") == [(1, "open"), (2, "open")]


def test_a_seed_an_ephemeral_a_view_introspection_and_tests(project):
    ids = pd.array([1, 1, None], dtype="Int64")
    project.seed(pd.DataFrame({"id": ids, "status": ["open", "paid", "open"]}), name="raw")
    project.model("known", "{{ config(materialized='ephemeral') }} select * from {{ ref('raw') }}")
    project.model(
        "counts",
        "select id, {{ dbt_utils.pivot('status', dbt_utils.get_column_values(ref('raw'), 'status'))"
        " }} from {{ ref('known') }} group by id",
    )
    project.yaml("models: [{name: counts, columns: [{name: id, data_tests: [unique, not_null]}]}]")
    with pytest.raises(Error) as failure:
        project.build("counts")
    assert sorted(r.status for r in failure.value.results) == ["fail", "pass", "success"]
    assert project.query("select open, paid from counts where id = 1").values.tolist() == [[1, 1]]


def test_a_bad_column_is_shown_on_its_line(sourced):
    sourced.model("bad", "select\n  id,\n  stats\nfrom {{ source('shop', 'raw') }}")
    with pytest.raises(Error, match=r"3 \|   stats"):
        sourced.run("bad")


def test_built_in_macros_agree(project, engine):
    calls = ", ".join(f"{{{{ {call} }}}} as c{index}" for index, call in enumerate(MACROS))
    project.model("calls", f"select {calls} from (values ('a'), ('b')) as v(x)")
    project.model("days", "{{ dbt_utils.date_spine('day', \"'2024-01-01'\", \"'2024-01-04'\") }}")
    assert dict(zip(MACROS, engine.rows(project.compile("calls"))[0], strict=True)) == MACROS
    assert len(engine.rows(project.compile("days"))) == 3


def test_compare_finds_nothing_in_a_model_that_is_translated(sourced):
    select = "select id, cast(id / 4 as int) as n, random() as r from {{ source('shop', 'raw') }}"
    sourced.model("halves", select, dialect="duckdb")
    same = sourced.compare("halves", on=":memory:")
    assert (same.total, same.unchanged) == (0, 2)
    assert sourced.engine.find(sourced.engine.relation("halves")) is None


def test_two_tables_are_compared_with_a_key_and_without(sourced, engine):
    load(engine, "later", [(1, "open"), (1, "open"), (2, "paid")])
    keyless = sourced.diff("raw", "later")
    assert keyless.counts == {"inserted": 2, "updated": 0, "deleted": 1}
    assert sourced.diff("raw", "later", key=["id"]).updated.status.tolist() == ["paid"]


def test_replay_finds_the_late_row(sourced, engine):
    load(engine, "raw", [(2, "early"), (1, "late")])
    sourced.model(
        "orders",
        "{{ config(materialized='incremental') }} select id from {{ source('shop', 'raw') }}"
        " {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}",
    )
    steps = sourced.replay("orders", source="shop.raw", by="status")
    assert [step.drift.inserted.id.tolist() for step in steps] == [[], [1]]
    assert sourced.lineage("orders", "id").sources == {"shop.raw.id"}


def test_a_python_model_works_on_the_engines_own_frames(sourced, engine):
    code = "def model(dbt, session):\n    return dbt.source('shop', 'raw').filter('id > 1')"
    sourced.model("later", code)
    sourced.run("later")
    assert engine.rows("select id from later") == [(2,)]


def test_a_contract_is_enforced(sourced):
    sourced.yaml(
        "models: [{name: ids, config: {materialized: table, contract: {enforced: true}},"
        " columns: [{name: id, data_type: int}]}]"
    )
    sourced.model("ids", "select id from {{ source('shop', 'raw') }}")
    assert sourced.run("ids")[0].row_count == 2
    sourced.model("ids", "select status as id from {{ source('shop', 'raw') }}")
    with pytest.raises(Error, match="contract"):
        sourced.run("ids")


def test_sqlx_loads_by_its_key(sourced, engine):
    sourced.sqlx(
        "orders",
        'config { type: "incremental", uniqueKey: ["id"] } select * from ${resolve("raw")}',
    )
    sourced.run("orders")
    load(engine, "raw", [(2, "paid"), (3, "open")])
    assert sourced.run("orders")[0].diff.counts == {"inserted": 1, "updated": 1, "deleted": 0}


def test_undo_notices_values_that_changed_places(project, engine):
    table = "{{ config(materialized='table', unique_key='a') }}"
    project.model("pair", f"{table} select 1 as a, cast(null as int) as b")
    project.run("pair")
    engine.execute("update pair set a = null, b = 1")
    with pytest.raises(Error, match="changed from outside"):
        project.undo("pair")


def test_a_table_that_a_view_replaced_comes_back(project):
    for kind, n in (("incremental", 1), ("incremental", 2), ("view", 3)):
        project.model("kept", f"{{{{ config(materialized='{kind}') }}}} select {n} as n")
        project.run("kept")
    project.undo("kept")
    assert sorted(project.query("select n from {{ ref('kept') }}").n) == [1, 2]

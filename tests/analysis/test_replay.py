import pandas as pd
import pytest

import nbtools

RAW = pd.DataFrame({"id": [1, 2, 3, 1], "ts": [10, 20, 15, 30], "day": [1, 2, 3, 4]})


def incremental(source, config="unique_key='id'"):
    return (
        f"{{{{ config(materialized='incremental', {config}) }}}}\nselect * from {source}\n"
        "{% if is_incremental() %} where ts > (select max(ts) from {{ this }}) {% endif %}\n"
        "qualify row_number() over (partition by id order by ts desc) = 1"
    )


def check(replay):
    assert [tuple(step.diff.counts.values()) for step in replay] == [
        (1, 0, 0),
        (1, 0, 0),
        (0, 0, 0),
        (0, 1, 0),
    ]
    assert [step.drift.total for step in replay] == [0, 0, 1, 1]
    assert replay[2].drift.inserted["id"].tolist() == [3]
    assert "mark is now 20" in replay[2].drift.reasons[0].message
    assert "first goes wrong on the batch day = 3" in repr(replay)


def contents(project):
    tables = (
        "select database_name, schema_name, table_name from duckdb_tables() where not temporary"
    )
    views = "select view_name from duckdb_views() where not internal order by 1"
    names = project.connection.sql(f"{tables} order by all").fetchall()
    rows = [project.connection.sql("from " + ".".join(name)).fetchall() for name in names]
    return names, rows, project.connection.sql(views).fetchall()


@pytest.mark.parametrize(
    ("between", "is_built"),
    [("view", True), ("table", False), ("ephemeral", True), ("incremental", True)],
)
def test_through_a_model_in_between(project, between, is_built):
    project.seed(RAW, "raw")
    project.query("create table log(n int)")
    config = f"materialized='{between}', unique_key='day', post_hook='insert into log values (1)'"
    project.model("staged", f"{{{{ config({config}) }}}} from {{{{ ref('raw') }}}}")
    project.model("m", incremental("{{ ref('staged') }}"))
    if is_built:
        project.run()
    before = contents(project)
    check(project.replay("m", source="raw", by="day"))
    check(project.replay("m", source="staged", by="day"))
    assert contents(project) == before


SPELLINGS = [
    ("raw", "raw"),
    ("main.raw as r", "raw"),
    ("landing.raw", "landing.raw"),
    ("{{ source('shop', 'raw') }}", "shop.raw"),
    ("{{ source('shop', 'raw') }}", "landing.raw"),
    ("frame", "frame"),
]


@pytest.mark.parametrize(("spelling", "source"), SPELLINGS)
def test_any_way_of_naming_the_source(project, spelling, source):
    project.namespace = {"frame": RAW}
    project.query("create table raw as from frame")
    project.query("create schema landing; create table landing.raw as from raw")
    project.yaml("sources: [{name: shop, schema: landing, tables: [{name: raw}]}]")
    project.model("m", incremental(spelling))
    check(project.replay("m", source=source, by="day"))
    assert len(project.query("from raw")) == 4


def test_batches_may_be_an_expression_and_null_comes_last(project):
    project.seed(RAW, "raw")
    project.model("m", incremental("{{ ref('raw') }}"))
    replay = project.replay("m", source="raw", by="nullif(day // 2, 0)")
    assert [(step.batch, step.source_rows) for step in replay] == [("1", 2), ("2", 1), ("NULL", 1)]


def test_a_microbatch_model_lives_through_the_days_of_its_batches(project):
    project.query(
        "create table raw as select id, date '2024-01-01' + happened as day,"
        " date '2024-01-01' + loaded as loaded from (values (1, 0, 0), (2, 0, 1), (3, 0, 3))"
        " t(id, happened, loaded)"
    )
    project.model("events", "{{ config(event_time='day') }} from raw")
    project.model(
        "m",
        "{{ config(materialized='incremental', incremental_strategy='microbatch',"
        " event_time='day', batch_size='day', begin='2024-01-01') }} from {{ ref('events') }}",
    )
    replay = project.replay("m", source="raw", by="loaded")
    assert [step.drift.total for step in replay] == [0, 0, 1]
    assert replay[2].drift.reasons[0].code == "below-watermark"


REFUSALS = {
    ("other", "day"): "m does not read other",
    ("m", "day"): "m does not read m",
    ("rwa", "day"): "no model, table or frame named 'rwa'",
    ("raw", "dayy"): "Did you mean 'day'",
    ("raw", "id"): "at most 1,000 steps",
    ("raw", "day"): "This was step 2, day = 1",
}


@pytest.mark.parametrize(("words", "message"), REFUSALS.items())
def test_refusals(project, words, message):
    project.query("create table raw as select range id, range % 2 as day from range(2000)")
    project.query("create table other as from raw")
    project.model(
        "m", "{{ config(materialized='table') }} from raw where if(day = 1, error('no'), true)"
    )
    before = contents(project)
    with pytest.raises(nbtools.Error, match=message):
        project.replay("m", *words)
    assert contents(project) == before


def test_a_strategy_with_a_table_of_its_own(project):
    project.seed(RAW, "raw")
    project.macros("""{% macro get_incremental_keys_sql(args) %}
        {% set table, batch = args.target_relation, args.temp_relation %}
        {% set keys = table.incorporate(path={'identifier': 'keys'}) %}
        create or replace table {{ keys }} as select id from {{ batch }};
        delete from {{ table }} where id in (from {{ keys }});
        insert into {{ table }} from {{ batch }}
    {% endmacro %}""")
    config = "unique_key='id', incremental_strategy='keys'"
    project.model("m", incremental("{{ ref('raw') }}", config))
    before = contents(project)
    check(project.replay("m", source="raw", by="day"))
    assert contents(project) == before


def test_a_predicate_that_spells_out_the_models_name(project):
    project.seed(RAW, "raw")
    config = "unique_key='id', incremental_predicates=['m.ts > 0']"
    project.model("m", incremental("{{ ref('raw') }}", config))
    project.run()
    check(project.replay("m", source="raw", by="day"))
    assert len(project.query("from m")) == 3


def test_a_model_named_like_its_source(project):
    project.namespace = {"frame": RAW}
    project.query("create schema landing; create table landing.m as from frame")
    project.model("m", incremental("landing.m"))
    check(project.replay("m", source="landing.m", by="day"))


def test_a_table_with_a_unique_index(project):
    project.seed(RAW, "raw")
    config = "unique_key='id', indexes=[{'columns': ['ts'], 'unique': true}]"
    project.model("m", incremental("{{ ref('raw') }}", config))
    check(project.replay("m", source="raw", by="day"))


def test_a_frame_is_given_by_its_name(project):
    project.model("m", "select 1 as day")
    with pytest.raises(nbtools.Error, match="is a name, not a DataFrame"):
        project.replay("m", source=project.query("select 1 as day"), by="day")

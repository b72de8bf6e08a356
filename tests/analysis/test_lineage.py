import random
import re
from itertools import pairwise

import pandas as pd
import perturbation
import pytest

import nbtools
from nbtools import views
from nbtools.analysis.lineage import catalog
from nbtools.load import cells
from nbtools.views.kit.screen import Screen
from nbtools.views.lineage_layout import arrange

RIDES = pd.DataFrame({"id": [1, 2], "city": ["a", "b"], "fare": [5, 6], "tip": [1, 0]})
CITIES = pd.DataFrame({"city": ["a", "b"], "fee": [1, 2], "state": ["x", "y"]})
MODELS = {
    "paid": "{{ config(materialized='ephemeral') }}"
    " select *, {{ cents('fare + tip') }} as cents from {{ ref('rides') }} where id > 0",
    "priced": "{{ config(materialized='table') }} with joined as (select p.*, fee from"
    " {{ ref('paid') }} p join {{ ref('cities') }} using (city))"
    " select id, city, cents + fee as total from joined",
    "copied": "from {{ ref('priced') }}",
    "totals": "select city, sum(total) as revenue, count(*) from {{ ref('copied') }} group by city",
}


def define(project):
    project.seed(RIDES, "rides")
    project.seed(CITIES, "cities")
    project.macros("{% macro cents(x) %}({{ x }}) * 100{% endmacro %}")
    for name, sql in MODELS.items():
        project.model(name, sql)


@pytest.fixture
def shop(project):
    define(project)
    project.run()
    return project


@pytest.mark.parametrize("is_built", [False, True])
def test_a_column_is_followed_to_its_roots(project, is_built):
    define(project)
    if is_built:
        project.run()
    lineage = project.lineage("totals", "REVENUE")
    assert lineage.sources == {"rides.fare", "rides.tip", "cities.fee"}
    assert lineage.conditions == {
        "rides.id": {"filter"},
        "rides.city": {"join", "group"},
        "cities.city": {"join"},
    }
    assert lineage.upstream["paid.cents"].steps[0].expression == "(fare + tip) * 100"
    assert "SUM(total) AS revenue" in repr(lineage)
    assert not lineage.unknown


def test_a_column_is_followed_to_its_users(shop):
    tip = shop.lineage("rides.tip")
    assert tip.sources == {"rides.tip"}
    assert tip.users == {"paid.tip", "paid.cents", "priced.total", "copied.total", "totals.revenue"}
    assert shop.lineage("cities", "city").downstream.conditions == {"priced": {"join"}}
    assert shop.lineage("cities", "state").users == set()


def test_unnamed_columns_go_by_the_databases_names(shop):
    assert shop.lineage("totals", "count_star()").sources == set()


def test_sources_files_frames_and_bare_tables_are_roots(project, tmp_path):
    (tmp_path / "f.csv").write_text("c\n1\n")
    project.namespace = {"frame": RIDES}
    project.query(
        "create schema raw; create table raw.t as select 1 A; create table u as select 1 b"
    )
    project.yaml(
        "sources: [{name: raw, tables: [{name: t},"
        f" {{name: f, meta: {{external_location: '{tmp_path}/f.csv'}}}}]}}]"
    )
    project.model("listed", "select 1 as d")
    project.model(
        "m",
        "select a + b + c + d + tip as x from {{ source('raw', 't') }}, u,"
        " {{ source('raw', 'f') }} as f, {{ ref('listed') }}, frame",
    )
    assert project.lineage("m", "x").sources == {
        "raw.t.A",
        "u.b",
        "raw.f.c",
        "listed.d",
        "frame.tip",
    }
    assert project.lineage("raw.t.a").users == {"m.x"}


def test_an_incremental_model_is_read_in_both_its_forms(shop):
    shop.model(
        "m",
        "{{ config(materialized='incremental') }} select id, fare from {{ ref('rides') }}"
        " {% if is_incremental() %} where tip > (select max(fare) from {{ this }}) {% endif %}",
    )
    shop.run("m")
    assert set(shop.lineage("m", "id").conditions) == {"rides.tip", "rides.fare"}


def test_what_cannot_be_read_is_unknown_and_the_rest_is_kept(shop):
    shop.model(
        "wide", "{{ config(materialized='table') }} pivot {{ ref('rides') }} on city using sum(tip)"
    )
    shop.model("m", "select w.a + c.fee as x from {{ ref('wide') }} w, {{ ref('cities') }} c")
    shop.run("wide m")
    lineage = shop.lineage("m", "x")
    assert (lineage.sources, list(lineage.unknown)) == ({"cities.fee"}, ["wide.a"])
    assert "unknown: the columns of its PIVOT" in repr(lineage)
    assert list(shop.lineage("rides", "tip").downstream.unknown) == ["wide"]


def test_sql_is_parsed_once_and_again_after_an_edit(shop, monkeypatch):
    parsed, parse = [], catalog.parse_quietly
    monkeypatch.setattr(
        catalog, "parse_quietly", lambda sql, dialect: parsed.append(sql) or parse(sql, dialect)
    )
    shop.lineage("totals", "revenue")
    assert sum("memory" in sql for sql in parsed) == len(MODELS)
    shop.lineage("totals", "city")
    assert sum("memory" in sql for sql in parsed) == len(MODELS)
    shop.macros("{% macro cents(x) %}fare{% endmacro %}")
    assert shop.lineage("totals", "revenue").sources == {"rides.fare", "cities.fee"}


def test_a_chain_longer_than_pythons_stack(project):
    project.seed(RIDES, "m0")
    for number in range(1, 300):
        project.model(f"m{number}", f"from {{{{ ref('m{number - 1}') }}}}")
    assert project.lineage("m299", "tip").sources == {"m0.tip"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("totals.revenu", "Did you mean 'revenue'"),
        ("total", "Did you mean 'totals'"),
        ("tag:x", "nothing"),
    ],
)
def test_wrong_names(shop, words, message):
    with pytest.raises(nbtools.Error, match=message):
        shop.lineage(words)


def edit(project, name, sql):
    results = project.run_definition(project.define(cells.definition("model", name, sql)))
    return {finding.code: finding for finding in results.focus.findings}


def test_an_edit_names_the_users_of_a_removed_column(shop):
    [finding] = edit(shop, "priced", MODELS["priced"].replace("as total", "as price")).values()
    assert (finding.code, finding.rows.rows) == ("column-removed", (("totals", "revenue"),))
    assert "total is gone" in finding.message


def test_an_edit_names_the_users_of_a_retyped_column(shop):
    found = edit(shop, "priced", MODELS["priced"].replace("id, city,", "id, 1 as city,"))
    assert found["column-retyped"].rows.rows == (("totals", "city, its group"),)


def test_a_column_that_nothing_names_may_go(shop):
    assert edit(shop, "priced", MODELS["priced"].replace("select id,", "select")) == {}


def names(lineage):
    return [card.name for card in lineage.nodes]


def test_the_graph_shows_each_nodes_state(shop):
    shop.yaml("models: [{name: priced, columns: [{name: id, data_tests: [unique]}]}]")
    shop.test()
    shop.model("copied", "select * from {{ ref('priced') }}")
    graph = shop.lineage()
    cards = {card.name: card for card in graph.nodes}
    assert graph.stale == ["copied", "totals"]
    assert (cards["priced"].rows, cards["priced"].status) == (2, "success")
    assert cards["unique_priced_id"].status == "pass"
    assert re.search(r"priced +table · 2 rows +paid, cities", repr(graph))
    assert graph._repr_html_() == shop.lineage()._repr_html_()
    assert graph._repr_html_().count("<rect") == 7


def test_a_name_or_selectors_narrow_the_graph(shop):
    assert names(shop.lineage("cities")) == ["cities", "priced", "copied", "totals"]
    assert names(shop.lineage("1+copied")) == ["priced", "copied"]


def test_names_stay_text_in_the_picture(project):
    project.yaml("sources: [{name: raw, tables: [{name: '<b x=\"'}]}]")
    for html in (project.lineage()._repr_html_(), Screen(views.panel(project.lineage())).html):
        assert "<b x" not in html and "&lt;b x" in html


@pytest.mark.parametrize("count", [1, 30, 600])
def test_nodes_never_overlap_and_parents_stand_left(count):
    chance = random.Random(count)
    edges = sorted({(chance.randrange(n), n) for n in range(1, count) for _ in range(n % 3)})
    places = arrange(count, tuple(edges)).places
    assert all(places[parent][0] < places[child][0] for parent, child in edges)
    ordered = sorted(places)
    assert all(a[0] < b[0] or b[1] - a[1] > 0.99 for a, b in pairwise(ordered))


def test_the_widget_leads_from_a_node_to_all_about_it(shop):
    screen = Screen(views.panel(shop.lineage()))
    assert "bigint" in screen.act("Graph", "model.notebook.priced")
    assert "(fare + tip) * 100" in screen.act("Follow a column", "3")
    for tab, text in enumerate(["with __dbt__cte__paid", "602", "inserted", "priced", "priced"], 1):
        html = screen.act("About the node", str(tab))
        assert text in html.partition('aria-label="About the node"')[2], tab


def test_the_widget_narrows_and_rebuilds(shop):
    shop.model("copied", "select * replace (total * 2 as total) from {{ ref('priced') }}")
    screen = Screen(views.panel(shop.lineage()))
    selector = "Select, as +orders"
    assert screen.act(selector, "copied+").count("<rect") == 2
    assert "Nothing matches" in screen.act(selector, "cop")
    assert "2 stale" in screen.html and "2 stale" not in screen.act("Rebuild stale")
    assert shop.query("select max(revenue) from totals").iloc[0, 0] == 1204


def test_changing_a_root_changes_only_what_lineage_foresees(shop):
    tally, missed = perturbation.check(shop)
    assert (missed, tally["sources that changed nothing"]) == ([], 0)
    assert tally["sources"] > 10 and tally["conditions"] > 10


def test_a_table_that_is_no_node_is_not_called_undefined(project):
    project.query("create table loose as select 1 as n")
    with pytest.raises(nbtools.Error, match="loose is not a model, seed or source"):
        project.lineage("loose.n")

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nbtools
from nbtools import views
from nbtools.views.kit.screen import Screen
from nbtools.views.sql_difference import marked_pair

PIVOT = """select
{% set statuses = dbt_utils.get_column_values(ref('orders'), 'status', default=['z']) %}
{{ dbt_utils.pivot('status', statuses) }}
from {{ ref('orders') }}"""


@pytest.fixture
def shop(project):
    project.connection.execute("create table raw as from (values ('new'), ('paid')) v(status)")
    project.model("orders", "select * from raw")
    project.model("m", PIVOT)
    return project


def test_a_default_that_stands_in_is_a_skipped_query_and_a_finding(shop):
    trace = shop.trace("m")
    [query] = trace.queries
    assert (query.used_default, query.line, query.default) == (True, 2, "['z']")
    assert "orders" in query.sql
    assert [finding.code for finding in trace.findings] == ["used-default"]
    assert "used-default" in repr(trace)


def test_a_query_has_its_line_rows_and_cost(shop):
    shop.run()
    [query] = shop.trace("m").queries
    assert (query.used_default, query.line, query.macro) == (False, 2, "get_column_values")
    assert query.rows.rows == (("new",), ("paid",))
    assert query.seconds > 0


def test_a_changed_answer_is_shown_until_the_model_is_rebuilt(shop):
    shop.run()
    shop.connection.execute("insert into raw values ('paid')")
    assert not shop.trace("m").changed
    shop.connection.execute("update raw set status = 'void' where status = 'new'")
    trace = shop.trace("m")
    assert trace.changed[0].change == (("void",), ("new",), "")
    assert "void" in repr(trace).partition("Queries")[0]
    shop.run("m")
    assert not shop.trace("m").changed


def test_answers_outlive_the_kernel(tmp_path):
    def define(project):
        project.model("orders", "select * from raw")
        project.model("m", "select {{ dbt_utils.star(ref('orders')) }} from {{ ref('orders') }}")

    with nbtools.Project(str(tmp_path / "shop.duckdb")) as project:
        project.connection.execute("create table raw (id int)")
        define(project)
        project.run()
        project.connection.execute("alter table raw add column tip int")
    with nbtools.Project(str(tmp_path / "shop.duckdb")) as project:
        define(project)
        project.run("orders")
        assert project.trace("m").changed[0].change.added == ("tip INTEGER",)


def test_a_model_built_from_the_default_is_out_of_date_once_its_parent_exists(shop):
    shop.model(
        "m", "select {{ dbt_utils.get_column_values(ref('orders'), 'status', default=[1]) }}"
    )
    assert [finding.code for finding in shop.run("m")[0].findings] == ["used-default"]
    shop.run("orders")
    assert shop.trace("m").changed[0].change.built_with_default == "[1]"


@pytest.mark.parametrize("look", ["compile", "trace"])
def test_looking_never_writes(shop, look):
    shop.model(
        "m", "{{ config(materialized='incremental') }}{% do run_query('delete from raw') %}select 1"
    )
    getattr(shop, look)("m")
    assert len(shop.query("from raw")) == 2
    assert len(shop.query("from duckdb_tables()")) == 1


def test_calls_form_a_tree_with_their_dispatch_choices(project):
    project.macros(
        "{% macro keyed(name) %}{{ dbt_utils.generate_surrogate_key([name]) }}{% endmacro %}"
        "{% macro duckdb__hash(text) %}sha1({{ text }}){% endmacro %}"
    )
    project.model("m", "select\n{{ keyed(name='a') }}")
    [call] = project.trace("m").calls
    assert (call.name, call.arguments, call.line) == ("keyed", "name='a'", 2)
    [key] = call.calls
    assert key.dispatch.chosen == "dbt_utils.default__generate_surrogate_key"
    assert key.calls[-1].dispatch.chosen == "notebook.duckdb__hash"
    assert key.calls[-1].dispatch.hidden == ("dbt.default__hash",)
    assert key.result.startswith("sha1(")


def test_each_phase_and_kind_of_run_is_rendered(project):
    project.model(
        "m",
        "{{ config(materialized='incremental') }}select {{ execute }} as e"
        "{% if is_incremental() %} where false{% endif %}",
    )
    for upcoming in ("first build", "incremental run"):
        trace = project.trace("m")
        assert trace.run.title == upcoming
        sql = [rendering.sql for rendering in (trace.parse, *trace.builds)]
        assert sql == ["select False as e", "select True as e", "select True as e where false"]
        project.run()


def test_an_incremental_query_of_an_unbuilt_table_does_not_stop_the_trace(project):
    project.model(
        "m",
        "{{ config(materialized='incremental') }} select 1 as n {% if is_incremental() %} where n >"
        " {{ dbt_utils.get_single_value('select max(n) from ' ~ this) }} {% endif %}",
    )
    assert "not built yet" in project.trace("m").other.error
    project.run()
    trace = project.trace("m")
    assert (len(trace.queries), trace.changed) == (1, [])


def test_pieces_know_the_sql_that_they_made(project):
    project.model("e", "{{ config(materialized='ephemeral') }} select 0")
    project.model("m", "select {% for n in [1, 2] %}{{ n }}, {% endfor %}3 from {{ ref('e') }}")
    trace = project.trace("m")
    made = {
        trace.template[piece.start : piece.end]: "".join(trace.sql[a:b] for a, b in piece.made)
        for piece in trace.run.pieces
    }
    assert made["{{ n }}"] == "12"
    assert made["{% for n in [1, 2] %}"] == "1, 2, "
    assert made["{{ ref('e') }}"] == "__dbt__cte__e"


TWO_PHASES = {
    "unguarded": ("select\n{{ run_query('select 1').columns[0][0] }}", "{% if execute %}"),
    "hidden ref": ("{% if execute %}\nfrom {{ ref('orders') }}{% endif %}", "-- depends_on:"),
}


@pytest.mark.parametrize(("sql", "fix"), TWO_PHASES.values(), ids=TWO_PHASES)
def test_a_mistake_about_the_phases_is_explained(shop, sql, fix):
    with pytest.raises(nbtools.Error) as raised:
        shop.model("m", sql)
        shop.trace("m")
    assert all(words in str(raised.value) for words in ("line 2", "twice", fix))


def test_secrets_stay_out_of_traces_and_stored_answers(project, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_X", "hunter2" * 40)
    project.model(
        "m",
        "select length('{{ dbt_utils.get_single_value('select ' ~"
        " dbt.string_literal(env_var('DBT_ENV_SECRET_X'))) }}') as n",
    )
    project.run()
    trace = project.trace("m")
    screen = Screen(views.panel(trace))
    pages = [screen.act("Show", str(tab)) for tab in range(4)]
    stored = project.query("from _nbtools.builds").to_csv()
    assert "hunter2" not in "".join([repr(trace), trace._repr_html_(), *pages, stored])


def test_a_long_loop_lists_only_its_first_calls(project):
    project.model("m", "{% for n in range(1500) %}{{ dbt.string_literal(n) }}{% endfor %}")
    trace = project.trace("m")
    assert trace.run.unlisted_calls
    assert "more calls" in repr(trace)


def test_choosing_a_piece_lights_up_its_sql_and_shows_its_queries(shop):
    shop.connection.execute("insert into raw values ('<b>')")
    shop.run()
    screen = Screen(views.panel(shop.trace("m")))
    assert "chosen" not in screen.html
    assert (
        '<span class="chosen" data-value="3">sum(case when status = &#x27;&lt;b&gt;'
        in screen.act("Template", "3")
    )
    html = screen.act("Template", "1")
    assert all(words in html for words in ("makes no SQL", "3 rows in", " ms"))
    assert "as &quot;z&quot;" in screen.act("Pass", "0")


words = st.lists(st.sampled_from(["a", "b", "(", " ", " ", "\n"]), max_size=30).map("".join)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(words, words)
def test_what_is_left_unmarked_is_the_same_on_both_sides(left, right):
    def unmarked(code):
        marked = {index for mark in code.marks for index in range(mark.start, mark.end)}
        return "".join(c for i, c in enumerate(code.text) if i not in marked and not c.isspace())

    before, after = marked_pair(left, right)
    assert unmarked(before) == unmarked(after)
    assert not any(code.marks for code in marked_pair(left, left))


def test_a_difference_in_long_sql_is_not_lost_among_equal_lines():
    columns = [f"  column_{n}," for n in range(200)]
    left = "\n".join(["select", *columns, "from t"])
    right = "\n".join(["select", *columns[:99], "  extra,", *columns[99:], "from t", "where new"])
    before, after = marked_pair(left, right)
    assert [after.text[mark.start : mark.end] for mark in after.marks] == ["extra,", "where new"]
    assert not before.marks and after.text.count("\n") < 20
    assert "⋮ 94 lines" in before.text and "column_98,\n  extra,\n  column_99," in after.text
    assert marked_pair(left, left)[1].text == left

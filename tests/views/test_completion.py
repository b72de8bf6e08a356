import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from IPython.core.completer import provisionalcompleter

from nbtools import completion

MODEL = "%%model m\n"
JOIN = " from {{ ref('rides') }} as r join {{ ref('cities') }} c using (city)"


@pytest.fixture
def complete(shell, taxi):
    """The completions at the | in a cell."""
    taxi.yaml("sources: [{name: raw, schema: main, tables: [{name: rides}, {name: log}]}]")
    taxi.yaml("vars: {least_fare: 3}", project=True)
    taxi.yaml("models: [{name: unbuilt, columns: [{name: described}]}]")
    taxi.model("unbuilt", "select 1 as described")
    taxi.macros(
        "{% macro usd(c) %}{% endmacro %}{% macro get_incremental_mine_sql(a) %}{% endmacro %}"
    )
    taxi.query('create schema crm; create table crm.people (age int, "Post Code" text)')
    shell.user_ns["riders"] = pd.DataFrame({"nickname": []})

    def run(cell):
        with provisionalcompleter():
            found = shell.Completer.completions(cell.replace("|", ""), cell.index("|"))
            return [one.text for one in found]

    return run


CASES = {
    MODEL + "from {{ ref('rid|": ["riders", "rides"],
    MODEL + 'from {{ ref("|") }}': ["cities", "riders", "rides", "unbuilt"],
    MODEL + "from {{ ref('nothing|": [],
    MODEL + "from {{ source('|": ["raw"],
    MODEL + "from {{ source('raw', '|') }}": ["log", "rides"],
    MODEL + "{{ var('l|": ["least_fare"],
    MODEL + "{{ us|": ["usd"],
    MODEL + "{% if is_inc|": ["is_incremental"],
    MODEL + "{{ dbt_utils.generate_su|": ["generate_surrogate_key"],
    MODEL + "{{ dbt_utils.default|": [],
    MODEL + "{{ adapter.get_col|": ["get_column_schema_from_query", "get_columns_in_relation"],
    MODEL + "{{ config(mat|": ["materialized"],
    MODEL + "{{ config(\n  alias=var('a('),\n  uniq|\n) }}": ["unique_key"],
    MODEL + "{{ config(materialized='i|": ["incremental"],
    MODEL + "{{ config(incremental_strategy='delete+|": ["delete+insert"],
    MODEL + "{{ config(incremental_strategy='mi|": ["microbatch", "mine"],
    MODEL + "{{ config(unique_key=['ride_|']) }} select *" + JOIN: ["ride_id"],
    MODEL + "select PICK|" + JOIN: ["pickup_zip"],
    MODEL + "select r.st|" + JOIN: ["started_at"],
    MODEL + "select c.st|" + JOIN: ["state"],
    MODEL + "select *" + JOIN + " where fa|": ["fare"],
    MODEL + "select fa| from {{ source('raw', 'rides') }}": ["fare"],
    MODEL + "select | from {{ ref('unbuilt') }}": ["described"],
    MODEL + "select | from {{ ref('riders') }}": ["nickname"],
    MODEL + "from rid|": ["riders", "rides"],
    MODEL + "from crm.p|": ["people"],
    MODEL + "select | from crm.people": ['"Post Code"', "age"],
    MODEL + "select p.po| from crm.people p join cities c on true": ['"Post Code"'],
    MODEL + 'select "po| from crm.people': ["Post Code"],
    MODEL + "select sta| from cities": ["state"],
    "%%yaml\nmodels:\n  - name: un|": ["unbuilt"],
    "%%nb query\nfrom {{ ref('c|": ["cities"],
    '%%sqlx s\nselect * from ${ref("c|': ["cities"],
    '%%sqlx s\nselect * from ${ref("cities")} where st|': ["state"],
    "%%model m --full|": ["--full-refresh"],
    "%%nb mo|": ["model"],
    "%nb dr|": ["drift", "drop"],
    "x = 1\n%nb run --fu|": ["--full-refresh"],
    "%nb run -s +unb|": ["unbuilt"],
    "%nb ls --output j|": ["json"],
    "%nb lineage rides.ti|": ["rides.tip"],
    "%nb replay unbuilt --source rides --by lo|": ["loaded_at"],
    "%nb help dbt_utils.sta|": ["dbt_utils.star"],
}


def test_what_tab_offers(complete):
    assert {cell: complete(cell) for cell in CASES} == CASES


def test_python_is_left_to_ipython(complete, shell, monkeypatch):
    monkeypatch.setattr(shell.Completer, "use_jedi", False)
    assert "riders" in complete("x = ride|")


def test_a_completed_path_can_be_run(complete, shell, taxi, tmp_path):
    (tmp_path / "my files").mkdir()
    for path in ("fares.csv", "my files/May fares.csv"):
        (tmp_path / path).write_text("n\n1\n")
    assert complete("%nb seed f|") == ["fares.csv"]
    assert complete("%nb seed rid|") == ["riders"]
    assert complete("%nb seed nowhere/|") == []
    assert complete("%nb seed fares.csv my|") == ['"my files/']
    [path] = complete('%nb seed "my files/M|')
    shell.run_line_magic("nb", f"seed {path}")
    assert taxi.query("from May_fares").n.tolist() == [1]


def test_completing_does_not_reopen_a_released_database(complete, taxi):
    taxi.release()
    assert complete(MODEL + "select fa|" + JOIN) == []
    assert not taxi.is_connected


PIECES = [
    "{{",
    "}}",
    "${",
    "ref('",
    "source(",
    "config(",
    "'",
    ")",
    ".",
    ",",
    " ",
    "\n",
    "rides",
    "-",
]


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from([MODEL, "%nb ", "%nb lineage ", "%%nb "]), st.lists(st.sampled_from(PIECES)))
def test_a_completion_only_replaces_text_before_the_cursor(taxi, start, pieces):
    cell = start + "".join(pieces)
    if offer := completion.offer_for(lambda: taxi, cell, cell):
        assert cell.endswith(offer.typed)
        assert all(text.startswith(offer.typed) for text, _ in completion.matching(offer))

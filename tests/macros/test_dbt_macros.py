"""What dbt's own macros and objects do that a recorded case cannot show."""

import pytest

import nbtools

KEYED = """
models:
  - name: teams
    config: {materialized: table, contract: {enforced: true}}
    columns: [{name: id, data_type: int, constraints: [{type: primary_key}]}]
  - name: players
    config: {materialized: table, contract: {enforced: true}}
    columns:
      - name: id
        data_type: int
        constraints: [{type: foreign_key, to: ref('teams'), to_columns: [id]}]
"""


def test_a_failed_rebuild_leaves_the_foreign_keys_that_refer_to_it(project):
    project.yaml(KEYED)
    project.model("teams", "select 1 as id")
    project.model("players", "select id from {{ ref('teams') }}")
    project.run()
    project.model("teams", "select 2 as id union all select 2")
    with pytest.raises(nbtools.Error, match="teams"):
        project.run()
    with pytest.raises(Exception, match="foreign key"):
        project.connection.execute("insert into players values (9)")

    project.model("teams", "select 2 as id")
    project.run()
    assert project.diff("players").counts == {"inserted": 1, "updated": 0, "deleted": 1}


def test_an_unknown_merge_clause_is_a_slip(project):
    clauses = {
        "when_matched": [{"action": "do_nothing"}],
        "when_not_matched_by_source": [{"action": "delete"}],
    }
    settings = f"incremental_strategy='merge', unique_key='id', merge_clauses={clauses}"
    project.model("m", f"{{{{ config(materialized='incremental', {settings}) }}}} select 1 as id")
    project.run()
    with pytest.raises(nbtools.Error, match="but has when_not_matched_by_source"):
        project.run()


@pytest.mark.parametrize(
    ("method", "printed"),
    [("print_csv", 'a,b\n1.5,"x,y"'), ("print_json", '[{"a": 1.5, "b": "x,y"}]')],
)
def test_a_result_prints_itself(project, method, printed):
    query = "run_query(\"select 1.5 as a, 'x,y' as b\")"
    project.model("m", f"{{% do {query}.{method}() if execute %}} select 1 as n")
    assert project.run()[0].messages == [printed]

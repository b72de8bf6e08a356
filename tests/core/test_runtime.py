"""The parts of dbt's runtime that the recorded cases do not reach."""

import pandas as pd
import pytest

import nbtools

TABLE = "{{ config(materialized='table') }}"
SNAPSHOT = "snapshots: [{name: history, relation: \"ref('users')\", config: {unique_key: id, %s}}]"


def users(project, *rows):
    frame = pd.DataFrame(rows, columns=["id", "plan", "day"])
    project.seed(frame.assign(day=pd.to_datetime(frame.day)), name="users")


def test_a_snapshots_run_has_a_diff_and_can_be_undone(project):
    users(project, (1, "free", "2024-01-01"))
    project.yaml(SNAPSHOT % "strategy: timestamp, updated_at: day")
    project.snapshot()
    before = project.query("from history")
    users(project, (1, "pro", "2024-01-02"))
    project.snapshot()
    assert project.diff("history").counts == {"inserted": 1, "updated": 1, "deleted": 0}
    project.undo("history")
    assert project.query("from history").equals(before)


def test_a_snapshot_will_not_pick_an_end_at_random(project):
    users(project, (47, "free", "2024-01-01"))
    project.yaml(SNAPSHOT % "strategy: timestamp, updated_at: day")
    project.snapshot()
    users(project, (47, "pro", "2024-01-02"), (47, "team", "2024-01-03"))
    with pytest.raises(nbtools.Error, match="one id: 47"):
        project.snapshot()
    assert len(project.query("from history")) == 1


def test_a_custom_snapshot_strategy(project):
    project.macros(
        "{% macro snapshot_longer_strategy(node, old, new, config, exists) %}"
        "{{ return({'unique_key': 'id', 'updated_at': 'day',"
        " 'scd_id': snapshot_hash_arguments(['id', 'day']),"
        " 'row_changed': 'length(' ~ new ~ '.plan) > length(' ~ old ~ '.plan)'}) }}{% endmacro %}"
    )
    project.yaml(SNAPSHOT % "strategy: longer")
    for day, plan in enumerate(["free", "pro", "premium"], start=1):
        users(project, (1, plan, f"2024-01-0{day}"))
        project.snapshot()
    assert project.query("from history order by day").plan.tolist() == ["free", "premium"]


@pytest.mark.parametrize(
    "config",
    [
        "",
        "location='out.csv', delimiter='|'",
        "format='json'",
        "location='out.csv.gz'",
        "options={'partition_by': 'id'}",
    ],
)
@pytest.mark.parametrize("count", [0, 2])
def test_an_external_model_is_a_view_of_its_file(project, tmp_path, monkeypatch, config, count):
    monkeypatch.chdir(tmp_path)
    select = f"select range as id, 'a,b' as tag from range({count})"
    project.model("out", f"{{{{ config(materialized='external', {config}) }}}} {select}")
    project.run()
    assert project.query("select tag from out").tag.tolist() == ["a,b"] * count
    assert len(list(tmp_path.glob("out*"))) == 1


def test_external_sources_and_upstream_models_need_no_table(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pets.csv").write_text("n\n4\n")
    project.yaml(
        "sources: [{name: raw, meta: {external_location: '{name}.csv'}, tables: [{name: pets}]}]"
    )
    project.yaml("on-run-start: '{{ register_upstream_external_models() }}'", project=True)
    project.model("kept", "{{ config(materialized='external') }} from {{ source('raw', 'pets') }}")
    project.model("reader", "from {{ ref('kept') }}")
    project.run("kept")
    project.connect(":memory:")
    project.run("reader")
    assert project.query("from reader").n.tolist() == [4]


def test_a_table_function(project):
    project.model(
        "upto", "{{ config(materialized='table_function', parameters='n') }} from range(n)"
    )
    project.model("three", TABLE + "from {{ ref('upto') }}(3)")
    assert project.run()[1].row_count == 3


def test_versions_of_a_model(project):
    project.yaml("models: [{name: people, latest_version: 1, versions: [{v: 1}, {v: 2}]}]")
    project.model("people_v1", "select 1 as n")
    project.model("people_v2", "select 2 as n")
    project.model("both", "from {{ ref('people') }} union all from {{ ref('people', v=2) }}")
    assert [result.id for result in project.run("people")] == [
        "model.notebook.people.v1",
        "model.notebook.people.v2",
    ]
    project.run("both")
    assert project.query('from "both" order by n').n.tolist() == [1, 2]


def test_a_failing_test_shows_its_rows(project):
    project.model("codes", "select unnest(['a', 'a', 'b']) as code")
    project.yaml("models: [{name: codes, columns: [{name: code, data_tests: [unique]}]}]")
    with pytest.raises(nbtools.Error, match="unique_codes_code") as raised:
        project.build()
    assert raised.value.results[1].preview.rows == (("a", "2"),)


def test_a_failing_unit_test_shows_the_difference_and_skips_its_model(project):
    project.model("raw", "select 1 as n")
    project.model("doubled", "select n + 2 as n from {{ ref('raw') }}")
    project.yaml(
        "unit_tests: [{name: doubles, model: doubled, expect: {rows: [{n: 6}]},"
        " given: [{input: \"ref('raw')\", rows: [{n: 3}]}]}]"
    )
    with pytest.raises(nbtools.Error) as raised:
        project.build()
    _, test, model = raised.value.results
    assert test.preview.rows == (("missing", "6"), ("not expected", "5"))
    assert model.status == "skipped"


def test_a_macro_defined_after_its_user_configures_it(project):
    project.model("late", "{{ stored() }} select 1")
    project.macros("{% macro stored() %}" + TABLE + "{% endmacro %}")
    assert project.run()[0].materialized == "table"


def test_a_model_may_change_language(project):
    project.model("either", "select 1 as n")
    project.model("either", "def model(dbt, session):\n    return session.sql('select 2 as n')")
    project.run()
    assert project.query("from either").n.tolist() == [2]


@pytest.mark.parametrize(
    ("mode", "tests"), [("eager", 2), ("buildable", 2), ("cautious", 1), ("empty", 0)]
)
def test_indirect_selection(project, mode, tests):
    project.model("a", "select 1 as id")
    project.model("b", "select * from {{ ref('a') }}")
    project.singular_test("own", "from {{ ref('b') }} where false")
    project.singular_test("shared", "from {{ ref('a') }} except from {{ ref('b') }}")
    project.run()
    assert len(project.test("b", indirect_selection=mode)) == tests


def test_a_large_runs_tables_have_a_history_from_their_second_build(project):
    for n in range(51):
        project.model(f"m{n}", TABLE + "select {{ var('n') }} as n")
    project.run(vars={"n": 1})
    assert len(project.history("m0")) == 0
    project.run(vars={"n": 2})
    assert project.diff("m0").deleted.n.tolist() == [1]
    project.undo("m0")
    assert project.query("from m0").n.tolist() == [1]


def test_sums_of_integers_reach_a_frame_as_integers(project):
    frame = project.query(
        "select sum(n) as small, sum(n * 9007199254740993) as large, sum(nullif(n, 1)) as gaps"
        " from (values (1), (2)) as t(n) group by n order by n"
    )
    assert frame.small.dtype == "int64"
    assert frame.large.tolist() == [9007199254740993, 2 * 9007199254740993]
    assert frame.gaps.astype(str).fillna("").tolist() == ["", "2"]


def test_a_test_that_refers_to_nothing_runs_after_the_other_roots(shell):
    shell.run_cell_magic("test", "a_check --no-run", "select * from main.z where n <> 1")
    project = nbtools.current()
    project.model("z", "select 1 as n")
    assert [result.name for result in project.build()] == ["z", "a_check"]


FOREIGN_KEY = """
models:
- name: z_parent
  config: {materialized: table, contract: {enforced: true}}
  columns: [{name: id, data_type: int, constraints: [type: primary_key]}]
- name: child
  config: {materialized: table, contract: {enforced: true}}
  columns:
  - name: id
    data_type: int
    constraints: [{type: foreign_key, to: "ref('z_parent')", to_columns: [id]}]
"""


def test_a_foreign_key_makes_its_table_a_parent(project):
    project.yaml(FOREIGN_KEY)
    for name in ("child", "z_parent"):
        project.model(name, "select 1 as id")
    assert [result.name for result in project.run()] == ["z_parent", "child"]

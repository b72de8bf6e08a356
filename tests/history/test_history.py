from unittest import mock

import pytest

import nbtools
from nbtools.run import ledger, small_tables
from nbtools.run.pairing import Pairing

MERGE = "materialized='incremental', incremental_strategy='merge', unique_key='id'"
TABLE = "materialized='table'"
pytestmark = pytest.mark.usefixtures("either_record")


def run(project, values, config=MERGE, columns="id, status", **options):
    project.model("m", f"{{{{ config({config}) }}}} from (values {values}) t({columns})")
    return project.run("m", **options)[0]


def rows(project):
    return project.connection.execute("from m order by all").fetchall()


def state_tables(project):
    return len(project.query("from duckdb_tables() where schema_name = '_nbtools' or temporary"))


@pytest.mark.parametrize("strategy", ["merge", "delete+insert"])
def test_a_run_tells_inserts_updates_and_rewrites_apart(project, strategy):
    config = MERGE.replace("merge", strategy)
    run(project, "(1, 'open'), (2, 'open'), (9, 'open')", config)
    diff = run(project, "(1, 'paid'), (2, 'open'), (3, 'open')", config).diff
    assert (diff.counts, diff.unchanged) == ({"inserted": 1, "updated": 1, "deleted": 0}, 1)
    assert diff.updated.to_dict("records") == [{"id": 1, "status": "paid", "status_old": "open"}]
    assert diff.statements[0].startswith(strategy.partition("+")[0])


def test_an_expression_key_pairs_rows(project):
    config = "materialized='incremental', unique_key='lower(status)'"
    run(project, "(1, 'open')", config)
    assert run(project, "(2, 'OPEN')", config).diff.counts["updated"] == 1


def test_an_added_column_is_reported_and_undone(project):
    config = f"{MERGE}, on_schema_change='append_new_columns'"
    run(project, "(1, 'open'), (2, 'open')", config)
    diff = run(project, "(1, 'open', 'red')", config, "id, status, colour").diff
    assert [(column.name, column.added) for column in diff.column_changes] == [("colour", True)]
    assert diff.counts == {"inserted": 0, "updated": 1, "deleted": 0}
    project.undo("m")
    assert rows(project) == [(1, "open"), (2, "open")]


def test_a_diff_stays_bound_to_its_run(project):
    first = run(project, "(1, 'open')").diff
    second = run(project, "(2, 'open')").diff
    project.undo("m")
    run(project, "(3, 'open')")
    assert (list(first.inserted.id), list(second.inserted.id)) == ([1], [2])
    assert [(run.number, run.undone) for run in project.history("m").runs] == [
        (1, False),
        (2, True),
        (3, False),
    ]


def test_undo_goes_back_through_a_full_refresh_to_no_table(project):
    run(project, "(1, 'open')")
    run(project, "(2, 'open')", full_refresh=True)
    project.undo("m")
    assert rows(project) == [(1, "open")]
    project.undo("m")
    assert project.query("show tables").empty
    with pytest.raises(nbtools.Error, match="no recorded run"):
        project.undo("m")


OUTSIDE = [
    "update m set status = 'x' where id = 2",
    "update m set status = 'x' where id = 1",
    "insert into m values (7, 'x')",
    "delete from m where id = 1",
    "alter table m add column note text",
]


@pytest.mark.parametrize("config", [MERGE, TABLE])
@pytest.mark.parametrize("change", OUTSIDE)
def test_undo_refuses_after_a_change_from_outside(project, change, config):
    run(project, "(1, 'open')", config)
    run(project, "(2, 'open')" if config == MERGE else "(1, 'open'), (2, 'open')", config)
    project.connection.execute(change)
    before = rows(project)
    with pytest.raises(nbtools.Error, match="changed from outside"):
        project.undo("m")
    assert rows(project) == before


def test_in_a_large_table_undo_minds_the_rows_that_it_would_remove(project):
    config = f"{MERGE}, diff_max_rows=1"
    run(project, "(1, 'open')", config)
    run(project, "(2, 'open'), (3, 'open')", config)
    project.connection.execute("update m set status = 'x' where id < 3")
    with pytest.raises(nbtools.Error, match="changed from outside"):
        project.undo("m")
    project.connection.execute("update m set status = 'open' where id = 2")
    project.undo("m")
    assert rows(project) == [(1, "x")]


def test_undo_keeps_the_constraints_of_a_table_made_by_hand(project):
    project.connection.execute(
        "create table m (id int primary key, status text, loud text as (upper(status)));"
        "insert into m values (1, 'open')"
    )
    run(project, "(1, 'paid'), (2, 'open')")
    project.undo("m")
    assert rows(project) == [(1, "open", "OPEN")]
    assert project.query("describe m").key[0] == "PRI"


def test_a_large_rebuild_says_that_it_keeps_no_diff(project):
    result = run(project, "(1, 'a'), (2, 'b')", f"{TABLE}, diff_max_rows=1")
    assert result.diff is None
    assert "No diff was kept" in repr(result)
    for command in (project.diff, project.undo):
        with pytest.raises(nbtools.Error, match="too large"):
            command("m")


def test_a_small_table_that_grew_from_outside_is_still_compared(project):
    run(project, "(1, 'a')", TABLE)
    project.connection.execute("insert into m select range, 'b' from range(9000)")
    assert run(project, "(1, 'a')", TABLE).diff.counts["deleted"] == 9000
    project.undo("m")
    assert len(rows(project)) == 9001


def test_a_failed_run_leaves_no_record(project):
    run(project, "(1, 'open')")
    tables = state_tables(project)
    with pytest.raises(nbtools.Error):
        run(project, "(2, 'open')", f"{MERGE}, post_hook='select nope'")
    assert (len(project.history("m").runs), state_tables(project)) == (1, tables)


def test_history_is_bounded_and_can_be_cleared(project, monkeypatch):
    monkeypatch.setattr(small_tables, "MOST_VALUES", -1)
    config = f"{MERGE}, history_runs=2"
    run(project, "(0, 'a')", config)
    tables = state_tables(project) - 1  # less the one that holds this run's rows
    diffs = [run(project, f"(0, '{number}')", config).diff for number in range(4)]
    assert [past.number for past in project.history("m").runs] == [4, 5]
    assert state_tables(project) == tables + 2
    with pytest.raises(nbtools.Error, match="no longer in the history"):
        diffs[0].page()
    project.history("m", clear=True)
    assert (project.history("m").runs, state_tables(project)) == ((), tables)
    assert rows(project) == [(0, "3")]


AWKWARD = """select 0.1::double + 0.2 as a, '-0.0'::float as b, 'it''s' || chr(0) || '\\' as c,
    '\\xff'::blob as d, 'infinity'::date as e, '2024-01-01 00:00:00.000000001'::timestamp_ns as f,
    'x'::enum('x', 'y') as g, '{"a":  1}'::json as h, 1.50 as i, null::int as j, 'NULL' as k"""


@pytest.mark.parametrize("edit", ["select * from {} where false", "select 1 as other"])
def test_a_small_table_comes_back_exactly_from_its_text(project, edit):
    head = f"{{{{ config({TABLE}) }}}}"
    project.model("m", f"{head} {AWKWARD}")
    project.run("m")
    before = project.engine.sample(project.engine.relation("m"), 2)
    project.model("m", f"{head} {edit.format(f'({AWKWARD})')}")
    diff = project.run("m")[0].diff
    assert diff.sample == diff.page().rows
    project.undo("m")
    assert project.engine.sample(project.engine.relation("m"), 2) == before


def test_history_survives_a_restart(tmp_path):
    project = nbtools.Project(str(tmp_path / "shop.duckdb"))
    run(project, "(1, 'open')")
    run(project, "(1, 'paid')")
    project.close()
    project = nbtools.Project(str(tmp_path / "shop.duckdb"))
    assert project.diff("m").counts["updated"] == 1
    project.undo("m")
    assert rows(project) == [(1, "open")]
    project.close()


def test_secrets_stay_out_of_the_record(project, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_SALT", "pepper")
    run(project, "(1, md5('{{ env_var('DBT_ENV_SECRET_SALT') }}'))", TABLE)
    record = project.query("select detail from _nbtools.runs").detail[0]
    assert "md5('*****')" in record


def test_the_commands(shell):
    for value in (1, 2):
        shell.run_cell_magic("model", "m", f"{{{{ config({TABLE}) }}}} select {value} as id")
    shell.run_line_magic("nb", "undo m")
    assert rows(nbtools.current()) == [(1,)]
    shell.run_line_magic("nb", "history m --clear")
    assert nbtools.current().history("m").runs == ()


def test_a_large_diff_is_read_and_undone_from_a_renamed_file(tmp_path):
    project = nbtools.Project(str(tmp_path / "a.duckdb"))
    for start in (0, 3000):
        select = f"select range as id, {start} as n from range({start}, {start} + 8000)"
        project.model("m", f"{{{{ config({MERGE}) }}}} {select}")
        project.run("m")
    project.close()
    project = nbtools.Project(str((tmp_path / "a.duckdb").rename(tmp_path / "b.duckdb")))
    diff = project.diff("m")
    assert (len(diff.inserted), len(diff.updated), diff.counts["updated"]) == (3000, 5000, 5000)
    project.undo("m")
    assert project.connection.execute("select count(*), max(n) from m").fetchall() == [(8000, 0)]
    project.close()


MACROS = {
    "outer": "{% macro outer() %}{{ adapter.dispatch('inner')() }}{% endmacro %}",
    "inner": "{% macro default__inner() %} 1 {% endmacro %}",
    "hook": "{% macro hook() %} select 1 {% endmacro %}",
    "since": "{% macro since() %} 1 {% endmacro %}",
}


@pytest.mark.parametrize(
    ("edited", "codes"), [("inner", ["sql-changed"]), ("hook", []), ("since", [])]
)
def test_only_a_macro_that_computes_rows_changes_the_sql(project, edited, codes):
    for label, text in MACROS.items():
        project.macros(text, label)
    project.model(
        "m",
        "{{ config(materialized='incremental', post_hook='{{ hook() }}') }}"
        " select {{ outer() }} as n {% if is_incremental() %} where {{ since() }} > 0 {% endif %}",
    )
    project.run("m")
    project.macros(MACROS[edited].replace("1", "2"), edited)
    assert [finding.code for finding in project.run("m")[0].findings] == codes


def test_the_record_of_builds_survives_being_written_anew(project, monkeypatch):
    monkeypatch.setattr(ledger, "_FEWEST_UPDATES_BETWEEN_REWRITES", 2)
    for number in range(8):
        run(project, f"({number}, 'open')", TABLE)
    with nbtools.Project(project.connection) as other:
        other.model("m", f"{{{{ config({TABLE}) }}}} from (values (7, 'open')) t(id, status)")
        assert other.ls("state:modified") == []


def test_many_models_each_go_on_with_their_own_history(tmp_path):
    for value in (1, 2):
        with nbtools.Project(tmp_path / "many.duckdb") as project:
            for n in range(21):
                project.model(f"m{n}", f"{{{{ config({TABLE}) }}}} select {value * n} as v")
            project.run("m3")
            runs = {result.name: result.diff.run for result in project.run()}
    assert runs == {f"m{n}": 4 if n == 3 else 2 for n in range(21)}


LARGE_EDITS = {  # the select, the rows that come and go, and whether most keep their places
    "the same": ("select id, v from raw", 0, 0, True),
    "a value": ("select id, if(id = 9000, 'x', v) as v from raw", 1, 1, True),
    "rows at the end": ("from raw union all values (null, null), (null, null)", 2, 0, True),
    "a late row gone": ("from raw where id <> 15000", 0, 1, True),
    "another order": ("from raw order by id desc", 0, 0, False),
    "every row": ("select id, 'w' as v from raw", 20000, 20000, False),
    "a new column": ("select *, 1 as n from raw", 0, 0, True),
}


@pytest.mark.parametrize(
    ("select", "come", "gone", "in_place"), LARGE_EDITS.values(), ids=LARGE_EDITS
)
def test_a_large_rebuild_is_compared_and_undone(project, monkeypatch, select, come, gone, in_place):
    short_cut = mock.create_autospec(Pairing.side_of, side_effect=Pairing.side_of)
    monkeypatch.setattr(Pairing, "side_of", short_cut)
    project.connection.execute("create table raw as select range id, 'v' v from range(20000)")
    for sql in ("from raw", select):
        project.model("m", f"{{{{ config({TABLE}) }}}} {sql}")
        diff = project.run("m")[0].diff
    assert diff.counts == {"inserted": come, "updated": 0, "deleted": gone}
    assert (diff.unchanged, short_cut.called) == (20000 - gone, in_place)
    project.undo("m")
    assert rows(project) == [(id, "v") for id in range(20000)]


@pytest.mark.parametrize("is_mended_first", [False, True])
def test_a_table_that_a_view_replaced_comes_back(project, is_mended_first):
    run(project, "(1, 'open')")
    run(project, "(2, 'paid')")
    for _ in range(2):
        said = run(project, "(3, 'new')", "materialized='view'").messages
    assert said == []
    assert project.diff("m").deleted.id.tolist() == [1, 2]
    if is_mended_first:
        run(project, "(3, 'new')")
        assert "Undo again" in str(project.undo("m"))
    assert "is back" in str(project.undo("m"))
    assert rows(project) == [(1, "open"), (2, "paid")]
    assert run(project, "(3, 'new')").diff.counts["inserted"] == 1
    project.undo("m")
    project.undo("m")
    assert rows(project) == [(1, "open")]


@pytest.mark.parametrize(("most", "said"), [(5, "%nb undo m brings"), (1, "cannot be undone")])
def test_a_view_says_that_it_replaced_a_table(project, most, said):
    run(project, "(1, 'open'), (2, 'paid')")
    [message] = run(project, "(3, 'new')", f"materialized='view', diff_max_rows={most}").messages
    assert said in message
    assert "view" in str(project.history("m"))


def test_a_full_refresh_that_the_config_forbids_says_so(project):
    for _ in range(2):
        result = run(project, "(1, 'open')", f"{MERGE}, full_refresh=false", full_refresh=True)
    assert result.messages == ["It was not rebuilt, since its config has full_refresh=false."]

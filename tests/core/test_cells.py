"""The magics, as a user runs them: re-run, renamed, deleted and out of order."""

import subprocess
import sys

import pandas as pd
import pytest

import nbtools
from nbtools import commands
from nbtools.load.cells import MAGICS

TABLE = "{{ config(materialized='table') }}\n"
APPENDS = "{{ config(materialized='incremental') }}\n"


@pytest.fixture
def run(shell, capsys):
    def run(code, cell_id=None):
        capsys.readouterr()
        shell.run_cell(code, cell_id=cell_id).raise_error()
        return capsys.readouterr().out

    return run


def rows(name):
    return nbtools.current().connection.execute(f"from {name} order by all").fetchall()


def defined():
    return [node.name for node in nbtools.current().ls()]


def test_a_cell_shows_what_it_built(run):
    shown = run(f"%%model pair\n{TABLE}select 1 as id, 'a' as tag")
    assert all(word in shown for word in ("pair", "table", "1 row", "integer", "varchar"))


def test_a_cell_first_builds_unbuilt_and_edited_ancestors_only(run):
    run(f"%%model top --no-run\n{APPENDS}select 1 as n")
    run(f"%%model middle --no-run\n{TABLE}select * from {{{{ ref('top') }}}}")
    bottom = f"%%model bottom\n{TABLE}select * from {{{{ ref('middle') }}}}"
    run(bottom)
    run(bottom)
    assert rows("bottom") == [(1,)]
    run(f"%%model top --no-run\n{APPENDS}select 2 as n")
    run(bottom)
    assert rows("bottom") == [(1,), (2,)]


def test_full_refresh_is_not_for_a_cells_ancestors(run):
    run(f"%%model log\n{APPENDS}select 1 as n")
    run(f"%%model log --no-run\n{APPENDS}select 2 as n")
    run("%%model reader --full-refresh\nselect * from {{ ref('log') }}")
    assert rows("log") == [(1,), (2,)]


def test_an_ancestor_dropped_from_outside_is_built_again(run):
    run(f"%%model base\n{TABLE}select 1 as n")
    run("%%model between\nselect * from {{ ref('base') }}")
    nbtools.current().connection.execute("drop table base")
    run(f"%%model last\n{TABLE}select * from {{{{ ref('between') }}}}")
    assert rows("last") == [(1,)]


def test_editing_a_macro_makes_its_users_stale(run):
    run("%%macros\n{% macro n() %}1{% endmacro %}")
    run(f"%%model user\n{TABLE}select {{% if execute %}}{{{{ n() }}}}{{% endif %}} as n")
    run(f"%%model below\n{TABLE}select * from {{{{ ref('user') }}}}")
    run(f"%%model bystander\n{APPENDS}select 1 as n")
    shown = run("%%macros\n{% macro n() %}2{% endmacro %}")
    assert "user, below" in shown
    assert "bystander" not in shown
    run("%nb run -s state:modified+")
    assert (rows("below"), rows("bystander")) == ([(2,)], [(1,)])


def test_a_changed_var_or_seed_makes_its_readers_stale(run, shell):
    shell.user_ns["frame"] = pd.DataFrame({"n": [1]})
    run("%nb seed frame --name raw")
    run("%%yaml --project\nvars: {step: 1}")
    run(f"%%model added\n{TABLE}select n + {{{{ var('step') }}}} as n from {{{{ ref('raw') }}}}")
    assert "added" not in run("%nb seed frame --name raw")
    shell.user_ns["frame"] = pd.DataFrame({"n": [5]})
    assert "added" in run("%nb seed frame --name raw")
    run("%nb run -s state:modified")
    assert "added" in run("%%yaml --project\nvars: {step: 2}")


def test_renaming_a_model_leaves_no_ghost_and_keeps_the_table(run):
    run(f"%%model old\n{TABLE}select 1 as n", cell_id="a")
    run(f"%%model new\n{TABLE}select 1 as n", cell_id="a")
    assert defined() == ["new"]
    assert rows("old") == [(1,)]


def test_a_name_taken_over_by_another_cell_survives_a_rename(run):
    run("%%model shared\nselect 1", cell_id="a")
    run("%%model shared\nselect 2", cell_id="b")
    run("%%model other\nselect 3", cell_id="a")
    assert defined() == ["other", "shared"]


def test_one_cell_may_define_many_models(run):
    loop = "for n in 'ab': get_ipython().run_cell_magic('model', n, 'select 1')"
    run(loop, cell_id="a")
    run(loop, cell_id="a")
    assert defined() == ["a", "b"]


def test_a_deleted_cell_is_forgotten(run, shell, monkeypatch):
    run("%%model gone\nselect 1", cell_id="a")
    header = {"metadata": {"deletedCells": ["a"]}}
    monkeypatch.setattr(shell, "parent_header", header, raising=False)
    run("pass", cell_id="b")
    assert defined() == []


@pytest.mark.parametrize("name", ["kept", "renamed"])
def test_a_cell_that_does_not_parse_keeps_its_old_definition(run, name):
    run("%%model kept\nselect 1 as n", cell_id="a")
    with pytest.raises(nbtools.Error, match="never closed"):
        run(f"%%model {name}\nselect {{{{ 2", cell_id="a")
    assert nbtools.current().compile("kept") == "select 1 as n"


def test_vars_last_one_run(run):
    body = "{{ config(materialized=var('kind', 'view')) }} select {{ var('n', 1) }} as n"
    run(f"%%model tuned --vars '{{n: 2, kind: table}}'\n{body}")
    assert rows("tuned") == [(2,)]
    assert nbtools.current().run()[0].materialized == "view"
    assert rows("tuned") == [(1,)]


def test_a_table_that_we_did_not_build_is_spared(run):
    nbtools.current().connection.execute("create table precious as select 7 as n")
    for body in (TABLE, ""):
        with pytest.raises(nbtools.Error, match="--replace"):
            run(f"%%model precious\n{body}select 1 as n")
    run(f"%%model precious\n{APPENDS}select 1 as n")
    with pytest.raises(nbtools.Error, match="--replace"):
        run(f"%%model precious --full-refresh\n{APPENDS}select 1 as n")
    run("%nb drop precious")
    assert rows("precious") == [(1,), (7,)]
    run(f"%%model precious --replace\n{TABLE}select 2 as n")
    assert rows("precious") == [(2,)]


def test_a_table_that_took_the_place_of_ours_is_spared(run):
    run(f"%%model mine\n{TABLE}select 1 as n")
    nbtools.current().connection.execute("create or replace table mine as select 'x' as theirs")
    with pytest.raises(nbtools.Error, match="did not build"):
        run(f"%%model mine\n{TABLE}select 1 as n")


def test_drop_removes_the_model_and_its_table(run):
    run(f"%%model brief\n{TABLE}select 1 as n")
    run("%nb drop brief")
    assert defined() == []
    assert nbtools.current().query("show tables").empty


@pytest.mark.parametrize("named", ["{{ ref('people') }}", "people"])
@pytest.mark.parametrize("kind", [TABLE, ""])
def test_a_frame_is_read_afresh_on_each_run(run, shell, named, kind):
    for ages, texts in ([3, None], [("3",), (None,)]), ([4], [("4",)]):
        shell.user_ns["people"] = pd.DataFrame({"age": ages})
        run(f"%%model ages\n{kind}select age::text as age from {named}")
        assert rows("ages") == texts


def test_a_view_over_a_frame_survives_reopening(run, shell):
    shell.user_ns["people"] = pd.DataFrame({"age": [3]})
    run("%nb connect shop.duckdb")
    run("%%model ages\nselect * from people")
    del shell.user_ns["people"]
    run("%nb close")
    assert rows("ages") == [(3,)]


def test_a_table_wins_over_a_frame_of_its_name(run, shell):
    shell.user_ns["people"] = pd.DataFrame({"age": [3]})
    run("%%query\ncreate table people as select 9 as age")
    run("%%query found\nselect * from people")
    assert shell.user_ns["found"].age.tolist() == [9]


def test_a_query_keeps_the_users_own_transaction(run):
    run("%%query\ncreate table t as select 1 as n; begin; delete from t; rollback")
    assert rows("t") == [(1,)]


def test_a_dollar_word_is_one_argument_and_backslashes_stay(run, shell, tmp_path):
    (tmp_path / "a b\\c.csv").write_text("n\n1\n")
    shell.user_ns["path"] = "a b\\c.csv"
    run("%nb seed $path --name one")
    run("%nb seed 'a b\\c.csv' --name two")
    assert rows("one") == rows("two") == [(1,)]


def test_a_word_that_starts_with_a_hash_ends_the_line(run, tmp_path):
    (tmp_path / "a#b #c.csv").write_text("n\n1\n")
    run("%nb seed a#b' #c.csv' --name one  # it's the first batch")
    assert rows("one") == [(1,)]


def test_a_seeded_file_is_given_the_lines_vars(run, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    run("%%yaml --project\nseeds: {+alias: \"{{ var('alias', 'plain') }}\"}")
    run("%nb seed a.csv --vars '{alias: chosen}'")
    assert rows("chosen") == [(1,)]


def test_editing_a_cells_own_model_does_not_advise_dropping_it(run):
    run("%%model a\nselect 1")
    assert run("%nb edit a").strip() == "The source of a is in the next cell."


def test_an_external_location_in_the_wrong_place_is_refused(project):
    with pytest.raises(nbtools.Error, match=r"(?s)line 3.*meta:"):
        project.yaml("sources:\n- name: erp\n  tables: [{name: x, external_location: e.jsonl}]")


LINE_SLIPS = {
    "%nb export $folder": "names no Python variable",
    "%nb seed --name rides": "--name needs a file",
    "%nb seed a.csv -s b": "files or selectors, not both",
    "%nb seed a.csv a.tsv": "a.tsv would replace the seed a",
    "%nb seed a.csv b.csv": "There is no file b.csv",
    "%nb ls --resource-type models": "invalid choice",
    "%%query class\nselect 1": "cannot be the name",
    "import nbtools; nbtools.current().seed('a.csv', sheet_name='x')": "no option 'sheet_name'",
    "import nbtools; nbtools.current().diff('a', key='n')": "for comparing two relations",
}


@pytest.mark.parametrize(("code", "message"), LINE_SLIPS.items())
def test_a_slip_on_the_line_does_nothing(run, tmp_path, code, message):
    for name in ("a.csv", "a.tsv"):
        (tmp_path / name).write_text("n\n1\n")
    with pytest.raises(nbtools.Error, match=message):
        run(code)
    assert defined() == []


def test_several_files_are_one_run(run, tmp_path):
    for name, text in {"a": "n\n1\n", "b": "m\n1\n", "bad": "x,y\n1,2\n3\n"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    with pytest.raises(nbtools.Error, match="line 3") as failure:
        run("%nb seed a.csv bad.csv b.csv")
    assert [one.status for one in failure.value.results] == ["success", "error", "success"]
    run(f"%%model copied\n{TABLE}select * from {{{{ ref('a') }}}}")
    (tmp_path / "a.csv").write_text("n\n22\n")
    assert "Now out of date: copied" in run("%nb seed a.csv b.csv")


def test_repeated_selections_add_up(run):
    for name in ("one", "two"):
        run(f"%%model {name}\nselect 1 as n")
    assert "2 nodes" in run("%nb lineage -s one -s two")


def test_magics_that_are_taken_are_left_alone(run, shell, monkeypatch):
    run("%unload_ext nbtools")
    monkeypatch.setitem(shell.magics_manager.magics["cell"], "model", lambda *_: print("theirs"))
    assert "%%nb model" in run("%load_ext nbtools")
    assert run("%%model a\nselect 1") == "theirs\n"
    run("%%nb model a\nselect 1")
    assert rows("a") == [(1,)]


@pytest.mark.parametrize(
    "line",
    [*(f"%nb {name} --help" for name in commands.COMMANDS), *(f"%%{m} -h\n." for m in MAGICS)],
)
def test_everything_has_help(run, line):
    assert run(line).startswith("usage: %")


def test_loading_and_building_import_nothing_heavy():
    code = (
        "import sys; from IPython import InteractiveShell; shell = InteractiveShell.instance();"
        "shell.run_line_magic('load_ext', 'nbtools');"
        f"shell.run_cell_magic('model', 'a', {TABLE + 'select 1'!r});"
        "print({'pandas', 'sqlglot', 'ipywidgets', 'quickjs'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("set()\n")


def test_a_cell_that_would_take_anothers_table_is_refused(run):
    run("%%model totals\nselect 1")
    with pytest.raises(nbtools.Error, match="both be built"):
        run("%%model Totals\nselect 2")
    assert defined() == ["totals"]


def test_a_script_can_read_an_ephemeral_model(run):
    run("%%model five\n{{ config(materialized='ephemeral') }} select 5 as n")
    run("%%query\ncreate table kept as select f.n from {{ ref('five') }} as f; from kept")
    assert rows("kept") == [(5,)]


def test_properties_of_a_misspelt_model_are_pointed_out(run):
    run("%%model orders\nselect 1")
    shown = run("%%yaml\nmodels: [{name: order, data_tests: [notnull]}]")
    assert "Did you mean 'orders'?" in shown
    assert "Did you mean 'not_null'?" in shown


def test_a_data_file_is_not_taken_for_a_database(run, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    with pytest.raises(nbtools.Error, match="%nb seed"):
        run("%nb connect a.csv")


def test_our_schema_may_be_dropped_by_hand(run):
    run("%%model a\nselect 1")
    run("%%query\ndrop schema _nbtools cascade")
    run("%%model a\nselect 2")
    assert rows("a") == [(2,)]


def test_a_run_says_when_its_input_is_out_of_date(run):
    run(f"%%model top\n{TABLE}select 1 as n")
    run(f"%%model middle\n{TABLE}from {{{{ ref('top') }}}}")
    assert "out of date" not in run(f"%%model bottom\n{TABLE}from {{{{ ref('middle') }}}}")
    run(f"%%model top\n{TABLE}select 2 as n")
    assert "out of date: middle" in run("%nb run bottom")


def test_undo_names_the_tables_that_it_leaves_behind(run):
    for n in (1, 2):
        run(f"%%model top\n{TABLE}select {n} as n")
    run(f"%%model copy\n{TABLE}from {{{{ ref('top') }}}}")
    assert "not changed: copy" in run("%nb undo top")


def test_drop_spares_a_table_that_another_model_has(run):
    run(f"%%model owner\n{TABLE}select 1 as n")
    run("%%model rival --no-run\n{{ config(alias='owner') }} select 2 as n")
    run("%nb drop rival")
    assert rows("owner") == [(1,)]


def test_vars_may_hold_what_a_frame_gives(run, shell):
    frame = pd.DataFrame({"n": [7], "at": pd.to_datetime(["2024-01-31"])})
    shell.user_ns["given"] = {"n": frame.n.max(), "at": frame["at"].max()}
    run("%%model latest --vars $given\nselect {{ var('n') + var('at').day }} as n")
    assert rows("latest") == [(38,)]
    shell.user_ns["given"] = {"n": object()}
    with pytest.raises(nbtools.Error, match="may hold only"):
        run("%nb run --vars $given")

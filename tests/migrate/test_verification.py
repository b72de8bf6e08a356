"""The verifier must catch wrong models, excuse only what it should, and touch nothing."""

import pytest

from nbtools import commands
from nbtools.errors import Error
from nbtools.migrate.rewriting import sql
from nbtools.views import migration as view
from nbtools.views.kit.screen import Screen

TABLES = """
create table t (id int, x int); insert into t values (1, 1), (2, 5);
create table batch (id int, x int); insert into batch values (2, 6), (3, 7);
"""
SOURCES = "sources: [{name: raw, schema: main, tables: [{name: t}, {name: batch}]}]"
DELETE = "delete from t where x > 1"


@pytest.fixture
def shop(project):
    project.connection.execute(TABLES)
    return project


def run(project, *words):
    args = commands.parse(["migrate", *map(str, words)])
    return args.action(project, args)


def test_a_wrong_rewrite_of_delete_is_caught_with_one_row(shop, monkeypatch):
    monkeypatch.setattr(sql, "not_true", lambda condition: condition.not_())
    migration = shop.migrate(DELETE)
    assert "where not x > 1" in migration.models["t_final"]
    assert not migration.verified
    example = migration.verdict.counter_example
    [given] = example.inputs
    assert [x for _, x in given.rows] == [None]
    assert (example.only_script.rows, example.only_model) == (given.rows, None)
    assert "Counter-example" in migration._repr_html_()


HAND_WRITTEN = {
    "right": ("select x, id from {{ ref('stg') }} where x <= 1 or x is null", True),
    "loses nulls": ("select * from {{ ref('stg') }} where not (x > 1)", False),
    "off by one": ("select * from {{ ref('stg') }} where (x >= 1) is not true", False),
    "loses duplicates": (
        "select distinct * from {{ ref('stg') }} where (x > 1) is not true",
        False,
    ),
    "loses a column": ("select id from {{ ref('stg') }} where (x > 1) is not true", False),
    "fails": ("select nothing from {{ ref('stg') }}", False),
}


@pytest.mark.parametrize(("model", "is_right"), HAND_WRITTEN.values(), ids=HAND_WRITTEN)
def test_checking_a_model_written_by_hand(shop, model, is_right):
    shop.yaml(SOURCES)
    shop.model("stg", "select * from {{ source('raw', 't') }}")
    shop.model("mine", model)
    assert shop.migrate(DELETE, check="mine").verified is is_right


@pytest.mark.parametrize(
    ("config", "is_right"), [(", merge_update_columns=['x']", True), ("", False)]
)
def test_a_merge_that_updates_every_column_is_caught_on_a_later_run(project, config, is_right):
    project.connection.execute("create table batch (id int primary key, x int, y int)")
    project.yaml(SOURCES)
    project.model(
        "t",
        "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id'"
        + config
        + ") }} select * from {{ source('raw', 'batch') }}",
    )
    script = """create table if not exists t (id int, x int, y int);
        merge into t using batch b on t.id = b.id
        when matched then update set x = b.x when not matched then insert *"""
    migration = project.migrate(script, check="t")
    assert migration.verified is is_right
    assert is_right or "on run 2" in migration.verdict.counter_example.message


def test_generated_rows_meet_on_a_key_of_several_columns(project):
    project.connection.execute(
        "create table t (a int, b text, c date, x int); create table u as from t"
    )
    project.yaml("sources: [{name: raw, schema: main, tables: [{name: t}]}]")
    project.model("deletes_nothing", "from {{ source('raw', 't') }}")
    script = "delete from t using u where t.a = u.a and t.b = u.b and t.c = u.c"
    [first] = project.migrate(script, check="deletes_nothing").verdict.trials
    assert first.outcome == "different"


def test_a_random_pick_is_reported_and_does_not_count(shop):
    shop.connection.execute("insert into batch values (2, 9)")
    migration = shop.migrate("update t set x = b.x from batch b where b.id = t.id")
    own = migration.verdict.trials[0]
    assert (own.inputs, own.outcome, migration.verified) == ("your tables", "random", True)
    assert "picks at random" in repr(migration)


def test_inputs_on_which_the_script_fails_do_not_count(shop):
    migration = shop.migrate("create table u (id int not null); insert into u select id from t")
    assert "script failed" in {trial.outcome for trial in migration.verdict.trials}
    assert migration.verified


@pytest.mark.parametrize(
    "script", ["update t set x = random() * 1e6", "insert into t values ('a', 1)"]
)
def test_a_script_with_no_one_result_is_not_verified(shop, script):
    assert not shop.migrate(script).verified


def test_generated_rows_on_which_the_script_never_ends_do_not_count(shop):
    migration = shop.migrate(
        """create table steps as with recursive up(n) as (
        select id from t union all select n from up where n < 0) from up"""
    )
    assert migration.verified
    assert any("had not ended" in trial.detail for trial in migration.verdict.set_aside)


def test_ddl_is_enough_and_nothing_is_touched(shop):
    def state():
        tables = "select database_name, table_name from duckdb_tables() order by all"
        return shop.connection.execute(tables).fetchall(), shop.connection.execute(
            "from t"
        ).fetchall()

    before = state()
    script = "create table gone (id int); delete from t where id in (from gone); drop table batch"
    assert shop.migrate(script).verified
    assert state() == before
    assert not shop.ls()


@pytest.mark.parametrize(
    ("script", "options", "message"),
    [
        ("-- nothing", {}, "no statement"),
        (DELETE, {"dialect": "spark"}, "not from spark"),
        ("delete\n\0", {}, "line 2"),
        (None, {}, "text of a script"),
        (DELETE, {"check": "u=mine"}, "writes no table u"),
        (DELETE, {"check": "mine"}, "mine"),
    ],
)
def test_bad_input_is_an_error(shop, script, options, message):
    with pytest.raises(Error, match=message):
        shop.migrate(script, **options)


def test_command_writes_files_and_spares_edited_ones(shop, tmp_path):
    script, out = tmp_path / "nightly.sql", tmp_path / "models"
    script.write_text(DELETE)
    assert run(shop, script, "--out", out).exit_code == 0
    assert sorted(path.name for path in out.iterdir()) == ["_nightly__sources.yml", "t_final.sql"]
    (out / "t_final.sql").write_text("edited")
    with pytest.raises(Error, match="--overwrite"):
        run(shop, script, "--out", out)
    assert (out / "t_final.sql").read_text() == "edited"
    script.write_text(f"{DELETE}; rollback")
    assert run(shop, script).exit_code == 1


def test_cells_define_what_the_magic_checked(shell, capsys):
    import nbtools

    nbtools.current().connection.execute(TABLES)
    shell.run_cell_magic("migrate", "--dialect postgres", DELETE)
    assert "equal on these inputs" in capsys.readouterr().out
    for cell in nbtools.current().migrate(DELETE).cells:
        shell.run_cell(cell).raise_error()
    assert nbtools.current().connection.execute("from t_final").fetchall() == [(1, 1)]


def test_widget_pages_through_statements_and_keeps_text_as_text(shop):
    script = ";\n".join(f"update t set x = {n} where '<img>' > 'n{n}'" for n in range(14))
    screen = Screen(view.panel(shop.migrate(script)))
    assert "n11" in screen.html
    assert "n12" not in screen.html
    assert "<img>" not in screen.html
    assert "n12" in screen.act("From line", "1")
    assert "%%model t_final" in screen.act("Show", "1").replace("</span>", "")
    assert "your tables" in screen.act("Show", "2")

import subprocess
from pathlib import Path

import duckdb
import pandas as pd
import pytest
import yaml

import nbtools
from benchmarks import peers
from benchmarks.projects import write_files

RIDES = Path(__file__).parents[2] / "data/rides.csv"
AWKWARD_TEXT = [
    "",
    "null",
    "NULL",
    "<text>x",
    " a ",
    "'b'",
    "#c",
    'd"',
    "e\\",
    "f,\ng",
    "007",
    None,
]
CELLS = [
    "%%yaml --project\nname: taxis\nvars: {least: 10}\nmodels: {+materialized: table}",
    f"%nb seed '{RIDES}'",
    "%%macros old\n{% macro twice(x) %}0{% endmacro %}{% macro one() %}1{% endmacro %}",
    "%%macros new\n{% macro twice(x) %}2 * {{ x }}{% endmacro %}",
    "%%query\ncreate schema raw; create table raw.zones as"
    " select '01' as zone, '' as note, [1, null] as stops, {'a': 'x, y'} as shape",
    "%%yaml\nsources:\n- {name: raw, tables: [{name: zones}]}\n"
    "- {name: seeded, schema: main, tables: [{name: rides}]}",
    "%%model fares\n{{ config(materialized='incremental', unique_key=['city', 'ride_id']) }}\n"
    "select city, ride_id, pickup_zip, {{ twice('fare') }} as fare from {{ ref('rides') }}\n"
    "where fare > {{ var('least') }}",
    "%%model a_by_source\nselect count(*) as n from {{ source('seeded', 'rides') }}",
    "%%model a_by_name\nselect count(*) + {{ one() }} as n from fares; -- done",
    "%%model zones\nselect * from {{ source('raw', 'zones') }}",
    "%%model noted\nselect notes.* from notes, {{ ref('ids') }} where id is null",
    "%%model from_file\nselect list_transform([code], x -> x) as codes from 'lookup.csv'",
    "%%yaml first\nmodels: [{name: fares, description: Replaced.}]",
    "%%yaml second\nmodels: [{name: fares, columns: [{name: city, data_tests: [not_null]}]}]",
    "%%yaml\nsnapshots:\n- name: fares_history\n  relation: ref('fares')\n"
    "  config: {strategy: check, check_cols: all, unique_key: [city, ride_id]}",
    "%%test no_refunds\nselect * from {{ ref('fares') }} {% if true %} where fare < 0; {% endif %}",
    "%nb build",
]


def contents(connection):
    """Every table's types and rows, but for the columns that hold the time of a snapshot."""
    listed = connection.sql("select schema_name, table_name from duckdb_tables()").fetchall()
    tables = {
        f"{schema}.{name}": connection.sql(
            f"select columns(lambda c: c not like 'dbt%') from {schema}.{name} order by all"
        )
        for schema, name in listed
        if schema != "_nbtools" and not name.startswith("_nbtools")
    }
    return {name: (str(table.types), table.fetchall()) for name, table in tables.items()}


def test_real_dbt_builds_an_export_to_the_same_tables(shell, tmp_path):
    (tmp_path / "lookup.csv").write_text("code\nx\n")
    shell.user_ns["notes"] = pd.DataFrame({"note": AWKWARD_TEXT, "share": 0.1 + 0.2})
    shell.user_ns["ids"] = pd.DataFrame({"id": [3, None]})
    for cell in [*CELLS, "%nb export out"]:
        shell.run_cell(cell).raise_error()

    dbt = [peers.program("dbt"), "build", "--no-version-check"]
    done = subprocess.run(dbt, cwd="out", env=peers.environment(), capture_output=True, text=True)

    assert done.returncode == 0, done.stdout
    assert "PASS not_null_fares_city" in done.stdout
    assert "PASS no_refunds" in done.stdout
    with duckdb.connect("out/taxis.duckdb") as connection:
        built = contents(connection)
    assert built.pop("main.ids") == ("[BIGINT]", [(3,), (None,)])
    assert built.pop("main.notes") == built["main.noted"]
    assert built == contents(nbtools.current().connection)
    assert "from {{ ref('notes') }}," in Path("out/models/noted.sql").read_text()


@pytest.fixture
def exported(project, tmp_path):
    project.model("first", "select 1 as n")
    project.export(tmp_path)
    return tmp_path


def test_a_notebook_can_open_its_own_export(shell):
    cells = [f"%nb seed '{RIDES}'", "%%model n\nselect count(*) from {{ ref('rides') }}"]
    for cell in [*cells, "%%test t\nselect 1 limit 0", "%nb export out", "%nb open out", cells[1]]:
        shell.run_cell(cell).raise_error()
    assert [result.name for result in nbtools.current().build()] == ["rides", "t", "n"]


def test_packages_are_listed_only_when_used(project, exported):
    assert not (exported / "packages.yml").exists()
    project.model("keyed", "select {{ dbt_utils.generate_surrogate_key(['1']) }} as k")
    project.export(exported)
    [package] = yaml.safe_load((exported / "packages.yml").read_text())["packages"]
    assert package["package"] == "dbt-labs/dbt_utils"


def test_exporting_again_updates_and_removes_its_own_files(project, exported):
    project.drop("first")
    project.model("second", "select 2 as n")
    project.export(exported)
    assert [file.name for file in (exported / "models").iterdir()] == ["second.sql"]


@pytest.mark.parametrize("name", ["models/first.sql", "models/second.sql"])
def test_a_file_that_is_somebodys_work_stops_the_whole_export(project, exported, name):
    write_files(exported, {name: "select 'mine'"})
    for model in ("first", "second", "third"):
        project.model(model, "select 2 as n")
    with pytest.raises(nbtools.Error, match=name):
        project.export(exported)
    assert (exported / name).read_text() == "select 'mine'"
    assert not (exported / "models/third.sql").exists()


def test_an_edited_profile_and_an_edited_leftover_are_kept(project, exported):
    mine = {"profiles.yml": "mine: {}", "models/first.sql": "select 'mine'"}
    write_files(exported, mine)
    project.drop("first")
    project.model("second", "select 2 as n")
    for _ in range(2):
        project.export(exported)
    assert {name: (exported / name).read_text() for name in mine} == mine


def test_nothing_is_written_through_a_link(project, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "out").mkdir()
    (tmp_path / "out/models").symlink_to(tmp_path / "elsewhere")
    project.model("first", "select 1 as n")
    with pytest.raises(nbtools.Error, match="Nothing was exported"):
        project.export(tmp_path / "out")
    assert not list((tmp_path / "elsewhere").iterdir())


def test_tables_with_names_alike_get_a_file_each(project, tmp_path):
    project.connection.execute('create table "a b" as select 1 n; create table a_b as select 2 n')
    project.model("both_", 'from "a b" union all from a_b')
    project.export(tmp_path / "out")
    with nbtools.Project.open(tmp_path / "out") as copy:
        copy.build()
        assert copy.query("from both_ order by n").n.tolist() == [1, 2]


def test_no_secret_is_exported(project, tmp_path, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hunter2")
    project.seed(pd.DataFrame({"key": ["hunter2"]}), name="keys")
    project.export(tmp_path)
    assert (tmp_path / "seeds/keys.csv").read_text() == "key\n*****\n"


def test_an_opened_project_leaves_with_its_overrides(shop, tmp_path):
    files = {"sql/a/b.sql": "select 1 as n", "seeds/s.csv": "id\n1\n"}
    files["dbt_project.yml"] = "name: shop\nmodel-paths: [sql]"
    with nbtools.Project.open(shop(files)) as project:
        project.model("b", "select id + 1 as n from {{ ref('s') }}")
        project.connection.execute("create table outside as select 3 as n")
        project.model("c", "from {{ ref('b') }} union from outside")
        project.export(tmp_path / "out")
    with nbtools.Project.open(tmp_path / "out") as copy:
        copy.build()
        assert copy.query("from c order by n").n.tolist() == [2, 3]

import json
import subprocess
import sys

import pytest

from nbtools import cli

FILES = {
    "models/marts/a.sql": "select {{ var('n', 1) }} as n",
    "models/p.yml": "models: [{name: a, columns: [{name: n, data_tests: [not_null]}]}]",
    "seeds/zips.csv": "zip\n01234\n",
}


@pytest.fixture
def folder(shop, monkeypatch):
    monkeypatch.chdir(shop(FILES))
    return shop()


def statuses(folder):
    results = json.loads((folder / "target/run_results.json").read_text())["results"]
    return {result["unique_id"]: result["status"] for result in results}


def test_a_build_leaves_dbts_results_and_compiled_sql(folder, capsys):
    assert cli.run(["--no-use-colors", "--log-level", "info", "build", "--threads", "4"]) == 0
    assert statuses(folder) == {
        "model.shop.a": "success",
        "seed.shop.zips": "success",
        "test.shop.not_null_a_n.e84c7d3aa0": "pass",
    }
    compiled = folder / "target/compiled/shop/models"
    assert (compiled / "marts/a.sql").read_text() == "select 1 as n"
    assert "is null" in (compiled / "p.yml/not_null_a_n.sql").read_text()
    assert "leading-zeros" in capsys.readouterr().out


EXITS = {
    "a test fails": (["build", "--vars", "{n: 'null::int'}"], 1, "not_null_a_n"),
    "a model fails": (["run", "--vars", "{n: oops}"], 1, "models/marts/a.sql, line 1"),
    "nothing is selected": (["run", "-s", "nothing"], 0, "selects nothing"),
    "unknown flag": (["run", "--ful-refresh"], 2, "Did you mean '--full-refresh'?"),
    "unknown command": (["biuld"], 2, "Did you mean 'build'?"),
    "unknown target": (["run", "--target", "prod"], 2, "no target 'prod'"),
    "no project": (["run", "--project-dir", ".."], 2, "Did you mean '../shop'?"),
    "for a notebook": (["close"], 2, "--database"),
    "for dbt": (["deps"], 2, "Use `dbt deps`"),
    "help": (["run", "--help"], 0, "--project-dir"),
    "version": (["--version"], 0, "nbtools 0."),
}


@pytest.mark.parametrize(("words", "code", "said"), EXITS.values(), ids=EXITS)
def test_the_exit_codes_are_dbts(folder, capsys, words, code, said):
    assert cli.run(words) == code
    assert said in "".join(capsys.readouterr())


def test_the_project_is_found_from_below_and_database_overrides_it(folder, monkeypatch):
    monkeypatch.chdir(folder / "models")
    assert cli.run(["run", "--database", "other.duckdb"]) == 0
    assert [file.name for file in folder.rglob("*.duckdb")] == ["other.duckdb"]


def test_a_notebook_is_checked_for_drift_by_a_later_command(folder):
    model = "%%model m\n{{ config(materialized='incremental') }} select {{ is_incremental() }} as b"
    (folder / "n.ipynb").write_text(json.dumps({"cells": [{"cell_type": "code", "source": model}]}))
    commands = [["run"], ["drift", "m"], ["run"], ["drift", "m"]]
    assert [cli.run([*words, "--project-dir", "n.ipynb"]) for words in commands] == [0, 0, 0, 1]


@pytest.mark.parametrize("prefix", ["DBT", "DBT_ENGINE"])
def test_dbts_environment_variables_are_flags(folder, monkeypatch, capsys, prefix):
    assert cli.run(["seed"]) == 0
    (folder / "seeds/zips.csv").write_text("zip,city\n1,a\n")
    assert cli.run(["seed"]) == 1
    monkeypatch.setenv(f"{prefix}_FULL_REFRESH", "true")
    assert cli.run(["seed"]) == 0
    monkeypatch.setenv(f"{prefix}_TARGET", "prod")
    assert cli.run(["seed"]) == 2
    assert "no target 'prod'" in capsys.readouterr().err


FAIL_FAST = {
    "not asked for": ([], "", "success"),
    "by its flag": (["--fail-fast"], "", "skipped"),
    "by the project": ([], "\nflags: {fail_fast: true}", "skipped"),
}


@pytest.mark.parametrize(("words", "settings", "status"), FAIL_FAST.values(), ids=FAIL_FAST)
def test_fail_fast_stops_at_the_first_failure(folder, shop, words, settings, status):
    project = (folder / "dbt_project.yml").read_text() + settings
    shop({"models/z.sql": "select 1", "dbt_project.yml": project})
    assert cli.run(["run", "--vars", "{n: oops}", *words]) == 1
    assert statuses(folder) == {"model.shop.a": "error", "model.shop.z": status}


HEAVY = {"pandas", "numpy", "sqlglot", "IPython", "chardet"}
NOT_NEEDED = {
    "build": HEAVY,
    "parse": HEAVY | {"duckdb"},
    "compile --json --project-dir sqlx": HEAVY | {"duckdb", "jinja2", "nbtools.views.kit"},
}


@pytest.mark.parametrize(("command", "unwanted"), NOT_NEEDED.items(), ids=NOT_NEEDED)
def test_a_command_imports_only_what_it_needs(folder, shop, command, unwanted):
    shop({"sqlx/workflow_settings.yaml": "defaultProject: p", "sqlx/definitions/a.sqlx": "-- a"})
    code = "import sys; from nbtools import cli; assert cli.main() == 0; print(*sys.modules)"
    words = [sys.executable, "-c", code, *command.split()]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert not unwanted.intersection(done.stdout.splitlines()[-1].split())


SELECTORS = """
selectors:
- {name: usual, default: "{{ target.name == 'dev' }}", definition: {resource_type: seed}}
- name: untested
  definition:
    union:
    - {method: selector, value: usual}
    - {method: fqn, value: a, children: true}
    - exclude: ["test_name:not_null"]
"""


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ([], ["zips"]),
        (["--selector", "untested"], ["a", "zips"]),
        (["-s", "a"], ["a", "not_null_a_n"]),
    ],
)
def test_a_named_selector_applies_when_asked_for_or_the_default(folder, capsys, flags, names):
    (folder / "selectors.yml").write_text(SELECTORS)
    assert cli.run(["ls", "--output", "name", *flags]) == 0
    assert capsys.readouterr().out.split() == names

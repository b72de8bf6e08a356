"""The value of a DBT_ENV_SECRET_ variable is in nothing that is shown or written."""

import pytest

import nbtools
from nbtools import cli

SECRET = "{{ env_var('DBT_ENV_SECRET_KEY') }}"
MODEL = (
    "{{ config(materialized='incremental', meta={'key': env_var('DBT_ENV_SECRET_KEY')}) }}"
    "{{ print(target) }}{{ exceptions.warn([env_var('DBT_ENV_SECRET_KEY')]) }}"
    "select length('{{ dbt.escape_single_quotes(env_var('DBT_ENV_SECRET_KEY')) }}') as n"
)
COMMANDS = [
    *(["build"], ["build"], ["compile"], ["ls", "--output", "json"], ["export", "out"]),
    *([command, "a"] for command in ("history", "diff", "trace", "drift", "show")),
    ["show", "--inline", f"select $${SECRET}$$ as key", "--output", "json"],
    ["show", "--inline", f"select $${SECRET}$$::int"],
]


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hunter2'é\"\\x")


def profile(output):
    return {"profiles.yml": f"shop: {{target: dev, outputs: {{dev: {{type: duckdb, {output}}}}}}}"}


def test_no_output_artifact_or_export_holds_a_secret(shop, capsys):
    output = f'path: w.duckdb, external_root: "{SECRET}"'
    folder = shop({**profile(output), "models/a.sql": MODEL})
    codes = [cli.run([*words, "--project-dir", "shop"]) for words in COMMANDS]
    assert codes[:2] == [0, 0]
    shown = "".join(capsys.readouterr())
    assert "*****" in shown and "hunter2" not in shown
    written = [file for file in folder.parent.rglob("*") if file.is_file()]
    assert [file.name for file in written if b"hunter2" in file.read_bytes()] == []
    with nbtools.Project.open(folder) as project:
        assert "hunter2" not in project.compile("a")


@pytest.mark.parametrize(
    "output",
    [
        f'path: "no/such/{SECRET}.duckdb"',
        f'settings: {{memory_limit: "{SECRET}"}}',
        f'settings: {{default_order: "{SECRET}"}}',
        f'attach: [{{path: "no/such/{SECRET}.duckdb"}}]',
        "threads: \"{{ env_var('DBT_ENV_SECRET_KEY') | as_number }}\"",
    ],
)
def test_a_profile_that_fails_does_not_show_its_secret(shop, output):
    with pytest.raises(nbtools.Error) as refusal:
        nbtools.Project.open(shop(profile(output))).run()
    assert "hunter2" not in f"{refusal.value} {refusal.value!r}".lower()

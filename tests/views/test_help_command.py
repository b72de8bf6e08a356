import textwrap

import pytest

from nbtools import Error, commands, views
from nbtools.commands.help import examples
from nbtools.load.flags import words


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("model", "--full-refresh"),
        ("%%yaml", "example:"),
        ("replay", "--source"),
        ("generate_surrogate_key", "dbt_utils.generate_surrogate_key(field_list)"),
        ("dbt.dateadd", "dbt.dateadd('day', -3, 'started_at')"),
        ("dbt.get_drop_sql", "{{ dbt.get_drop_sql(relation) }}"),
        ("run_query", "run_query(sql)"),
        ("unique", "data_tests:"),
    ],
)
def test_help_gives_a_signature_and_an_example(nb, name, expected):
    assert expected in views.text(nb("help", name))


@pytest.mark.parametrize("name", ["run", "model"])
def test_help_has_no_colour_codes_in_a_kernel(nb, monkeypatch, name):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as ipykernel does
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert nb("help", name).topics[0].usage.startswith("usage: %")


def test_help_on_a_users_macro_quotes_its_comment(taxi, nb):
    taxi.macros("{# Cents as dollars. #}\n{% macro usd(cents, digits=2) %}1{% endmacro %}")
    topic = nb("help", "usd").topics[0]
    assert (topic.usage, topic.summary) == ("usd(cents, digits=2)", "Cents as dollars.")
    assert topic.example == "{{ usd(cents) }}"


def test_help_suggests_the_nearest_name(nb):
    with pytest.raises(Error, match="Did you mean 'star'"):
        nb("help", "starr")


def test_every_example_of_a_command_parses(nb):
    shown = {name: nb("help", name).topics[0].example for name in commands.COMMANDS}
    for name, example in shown.items():
        assert not example or commands.parse(words(example)[1:]).command == name


def test_every_example_runs(taxi, nb):
    taxi.yaml("sources: [{name: raw, schema: main, tables: [{name: rides}]}]")
    tests = []
    for name in examples():
        example = nb("help", name.replace(".test_", ".")).topics[0].example
        if example.startswith("data_tests:"):
            tests.append(textwrap.indent(example.partition("\n")[2], "    "))
        else:
            taxi.model(f"example_{name.replace('.', '_')}", example)
    taxi.yaml("seeds:\n  - name: rides\n    data_tests:\n" + "\n".join(tests))
    ran = taxi.build(["resource_type:model", "resource_type:test"])
    assert [node.status in ("success", "pass") for node in ran] == [True] * len(examples())

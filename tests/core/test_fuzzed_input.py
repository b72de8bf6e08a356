"""Seeded noise, through the whole product: it works or raises nbtools.Error, and nothing else."""

import contextlib
import random

import yaml

import nbtools
from nbtools import commands

WORDS = ["a", "a.id", "id", "1", "-1", '""', "'", "{", '"{a: 1}"', "$x", "a+", "@", "é", "\0", "--"]
MISFITS = [None, 1, True, "x", [], {}, ["x"], [1], [None], [{}], {"x": 1}]
PROPERTIES = """
models:
- name: a
  config: {materialized: table, contract: {enforced: true}, indexes: [{columns: [id]}]}
  constraints: [{type: unique, columns: [id]}]
  versions: [{v: 1, defined_in: a, columns: [{include: [id], exclude: [x]}]}]
  columns:
  - name: id
    data_type: int
    data_tests: [{accepted_values: {name: t, arguments: {values: [1]}, config: {severity: warn}}}]
unit_tests:
- {name: u, model: b, given: [{input: ref('a')}], expect: {rows: []}, overrides: {vars: {a: 1}}}
"""


def test_any_command_line(shell):
    chance, project = random.Random(1), nbtools.current()
    project.model("a", "{{ config(materialized='table') }} select 1 as id")
    project.run()
    local = sorted(commands.COMMANDS.keys() - {"compare", "connect", "open"})
    accepted = 0
    for name in chance.choices(local, k=250):
        flags = [flag for one in commands.find(name).flags for flag in one.names]
        line = " ".join([name, *chance.choices(WORDS + flags, k=chance.randint(0, 3))])
        with contextlib.suppress(nbtools.Error):
            shell.run_line_magic("nb", line)
            accepted += 1
    assert 25 < accepted < 225


def places(value):
    """Each container in a document, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        yield value, key
        yield from places(value[key])


def test_properties_with_any_value_of_the_wrong_shape(project):
    chance, built = random.Random(2), 0
    project.model("a", "select 1 as id")
    project.model("b", "from {{ ref('a') }}")
    for _ in range(100):
        document = yaml.safe_load(PROPERTIES)
        holder, key = chance.choice(list(places(document)))
        holder[key] = chance.choice(MISFITS)
        with contextlib.suppress(nbtools.Error):
            project.yaml(yaml.safe_dump(document), label="fuzzed")
            built += bool(project.build())
    assert built


def test_a_versioned_model_may_be_named_by_a_number(project):
    project.model("a", "select 1 as id")
    project.yaml("models: [{name: 2024, versions: [{v: 1, defined_in: a}]}]")
    project.model("b", "from {{ ref('2024') }}")
    project.run()
    assert project.query("from b").id.tolist() == [1]

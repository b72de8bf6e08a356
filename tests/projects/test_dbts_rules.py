"""Projects that dbt refuses or takes, for a small reason each. dbt-core 1.11 ends alike on all."""

import pytest

from benchmarks.projects import DBT_FILES
from nbtools import cli

ONE = "select 1 as id"
GROUP = "groups: [{name: money, owner: {name: finance}}]"
PRIVATE = {
    "models/groups.yml": GROUP,
    "models/a.sql": "{{ config(access='private', group='money') }}" + ONE,
}
WARNING = {"models/a.sql": "{% if execute %}{{ exceptions.warn('look') }}{% endif %}" + ONE}
FAILING_TEST = {"models/a.sql": ONE, "tests/t.sql": "from {{ ref('a') }}"}
NAMESAKES = """
unit_tests:
- {name: is_one, model: a, given: [], expect: {rows: [{id: 1}]}}
- {name: is_one, model: b, given: [], expect: {rows: [{id: 1}]}}
"""
VERSIONS = "models: [{name: a, versions: [{v: 1.5}, {v: 2}]}]"


def flags(text):
    return {"dbt_project.yml": f"{DBT_FILES['dbt_project.yml']}\nflags: {{{text}}}"}


def unit_testing(versions):
    """A unit test that only the first of a model's versions passes."""
    test = f"{{name: t, model: a, given: [], expect: {{rows: [{{id: 1}}]}}, {versions}}}"
    model = "{name: a, latest_version: 1, versions: [{v: 1}, {v: 2}]}"
    files = {f"models/a_v{n}.sql": f"select {n} as id" for n in (1, 2)}
    return files | {"models/a.yml": f"models: [{model}]\nunit_tests: [{test}]"}


def package(name, files):
    """An installed package."""
    files = {"dbt_project.yml": f"name: {name}", **files}
    return {f"dbt_packages/{name}/{path}": text for path, text in files.items()}


def reading_a_namesake(column):
    """A package's model reads `a`, which both the package and the project have."""
    reader = f"select {column} from {{{{ ref('a') }}}}"
    theirs = "{{ config(alias='other') }} select 1 as theirs"
    files = package("p", {"models/a.sql": theirs, "models/b.sql": reader})
    return files | {"models/a.sql": "select 1 as ours"}


def requiring(condition):
    """A model that builds only if the condition holds."""
    rows = "run_query('from (values (2, 7), (null, 7), (1, 8)) t(a, b)')"
    check = f"{{% set rows = {rows} %}}{{{{ 'select 1 as id' if {condition} else 'no' }}}}"
    return {"models/a.sql": f"{{% if execute %}}{check}{{% endif %}}"}


CASES = {  # the files, the command, and words of the failure if it fails
    "a private model, from outside its group": (
        PRIVATE | {"models/b.sql": "from {{ ref('a') }}"},
        "run",
        "a is private to the group money",
    ),
    "a private model, from its group": (
        PRIVATE | {"models/b.sql": "{{ config(group='money') }} from {{ ref('a') }}"},
        "run",
        None,
    ),
    "one macro in two files": (
        {f"macros/{name}.sql": "{% macro m() %}1{% endmacro %}" for name in "xy"},
        "run",
        "The macro m is also defined in macros/x.sql",
    ),
    "one model described in two files": (
        {"models/a.sql": ONE} | {f"models/{name}.yml": "models: [{name: a}]" for name in "xy"},
        "run",
        "is also defined in models/x.yml",
    ),
    "one model described twice in a file": (
        {"models/a.sql": ONE, "models/x.yml": "models: [{name: a}, {name: a}]"},
        "run",
        "a is under models twice",
    ),
    "unit tests of two models with one name": (
        {"models/a.sql": "select 2 as id", "models/b.sql": ONE, "models/u.yml": NAMESAKES},
        "build",
        "2 unit tests",
    ),
    "a package's ref finds the project's model first": (reading_a_namesake("ours"), "run", None),
    "a package's ref finds its own, under a flag": (
        reading_a_namesake("theirs") | flags("require_ref_searches_node_package_before_root: true"),
        "run",
        None,
    ),
    "a ref that two packages answer": (
        package("p", {"models/a.sql": ONE})
        | package("q", {"models/a.sql": "{{ config(alias='other') }}" + ONE})
        | {"models/b.sql": "from {{ ref('a') }}"},
        "run",
        "could mean ref('p', 'a') or ref('q', 'a')",
    ),
    "a warning": (WARNING, "run", None),
    "a warning under --warn-error": (WARNING, "run --warn-error", "look"),
    "a warning under the flag warn_error": (WARNING | flags("warn_error: true"), "run", "look"),
    "no node under --warn-error": (WARNING, "run -s tag:none --warn-error", "nothing to do"),
    "a test that comes with its model": (FAILING_TEST, "build -s a", "1 failing row"),
    "the flag indirect_selection": (
        FAILING_TEST | flags("indirect_selection: empty"),
        "build -s a",
        None,
    ),
    "a version with a point": (
        {
            "models/a.yml": VERSIONS,
            "models/a_v1.5.sql": ONE,
            "models/a_v2.sql": "select 2 as second",
            "models/b.sql": "select second from {{ ref('a') }}, a_v1_5 -- {{ ref('a', v=1.5) }}",
        },
        "run",
        None,
    ),
    "an old version in the file of the model's name": (
        {
            "models/a.yml": "models: [{name: a, versions: [{v: 1, defined_in: a}, {v: 2}]}]",
            "models/a.sql": ONE,
            "models/a_v2.sql": "select 2 as second",
            "models/b.sql": "select id, second from {{ ref('a') }}, {{ ref('a', v=1) }}",
        },
        "run",
        None,
    ),
    "a unit test of every version": (unit_testing(""), "build", "t_v2"),
    "a unit test of one version": (unit_testing("versions: {include: [1]}"), "build", None),
    "a unit test of other versions": (unit_testing("versions: {exclude: [1]}"), "build", "t_v2"),
    "a unit test of no version": (unit_testing("versions: {include: [3]}"), "build", "no version"),
    "a unit test chosen with its package": (unit_testing(""), "test -s unit_test:shop.t", "t_v2"),
    "a test of an excluded model": (FAILING_TEST, "test --exclude a", None),
    "a test of a model excluded alone": (
        FAILING_TEST,
        "test --exclude a --indirect-selection empty",
        "tests/t.sql",
    ),
    "a model chosen by its YAML file": (
        {"models/a.sql": "no", "models/a.yml": "models: [{name: a}]"},
        "run -s path:models/a.yml",
        "syntax error",
    ),
    "Jinja in a source's name": (
        {
            "models/s.yml": "sources: [{name: \"{{ 'r' ~ 'aw' }}\", tables: [{name: t}]}]",
            "models/a.sql": ONE + " -- {{ source('raw', 't') }}",
        },
        "run",
        None,
    ),
    "dispatch with packages": (
        {"models/a.sql": "{{ adapter.dispatch('hash', packages=['dbt'])('1') }}"},
        "run",
        "macro_namespace",
    ),
    "try_or_compiler_error": (
        {"models/a.sql": "{{ try_or_compiler_error('no day', modules.datetime.date, 1, 13, 1) }}"},
        "run",
        "no day",
    ),
    "order_by": (requiring("rows.order_by('a').columns.a | list == [1, 2, none]"), "run", None),
    "distinct": (requiring("rows.distinct('b').columns.a | list == [2, 1]"), "run", None),
    "exclude": (requiring("rows.exclude('a').column_names == ('b',)"), "run", None),
    "unset parts of model": (requiring("model.config.unique_key is undefined"), "run", None),
    "adapter.config": (requiring("adapter.config.project_name == project_name"), "run", None),
}


@pytest.mark.parametrize(("files", "command", "failure"), CASES.values(), ids=CASES)
def test_it_ends_as_in_dbt(shop, capsys, files, command, failure):
    status = cli.run([*command.split(), "--project-dir", str(shop(files))])
    printed = "".join(capsys.readouterr())
    assert bool(status) == bool(failure), printed
    assert (failure or "") in printed

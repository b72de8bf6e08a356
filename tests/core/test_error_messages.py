"""An error names the model, quotes the user's own line, and suggests the nearest name."""

import pytest

import nbtools

MISTAKES = {  # the model's text; the line that is quoted; what else is said
    "bad column": (
        "{{ config(\nmaterialized='table') }}\nselect id,\n amont\nfrom {{ ref('orders') }}",
        4,
        "'amount'",
    ),
    "bad column after a loop": (
        "select\n{% for n in range(9) %}\n{{ n }},\n{% endfor %}\nnope from {{ ref('orders') }}",
        5,
        "nope",
    ),
    "bad column from a macro": (
        "select 1,\n{{ dbt.hash('amont') }}\nfrom {{ ref('orders') }}",
        2,
        "amont",
    ),
    "bad column past an ephemeral": (
        "with a as (from {{ ref('inlined') }})\nselect\nnope from a",
        3,
        "nope",
    ),
    "bad column on a long line": (
        "select 1,\n" + "1, " * 200 + "nope" + ", 1" * 200 + "\n, 2",
        2,
        "nope",
    ),
    "bad SQL": ("select 'é'\nfrom from", 2, "syntax error"),
    "bad value": ("{{ config(materialized='table') }}\nselect\n'many'::int", 3, "many"),
    "two statements": ("select 1)\n; drop view orders; select (1", 2, "one select"),
    "DML": ("-- a note\ndelete from orders", 2, "%%migrate"),
    "no braces": ("select 1\nfrom ref('orders')", 2, "inside {{ }}"),
    "SQLX's braces": ("select 1\nfrom ${ref('orders')}", 2, "inside {{ }}"),
    "this too early": ("select 1\nfrom {{ this }}", 2, "only inside"),
    "missing ref": ("select 1\nfrom {{ ref('order') }}", 2, "Did you mean 'orders'?"),
    "ref without quotes": ("select 1\nfrom {{ ref(orders) }}", 2, "in quotes"),
    "itself": ("select 1\nfrom {{ ref('broken') }}", 2, "{{ this }}"),
    "undefined name": ("select 1\nfrom {{ ths }}", 2, "Did you mean 'this'?"),
    "undefined macro": ("select\n\n{{ dolars(1) }}", 3, "Did you mean 'dollars'?"),
    "macro not run yet": ("select\n{{ zzyzx(1) }}", 2, "run that cell first"),
    "column that needs quotes": ('select\nmy_name from (select 1 "my name")', 2, 'mean "my name"?'),
    "column of two lines": ('select\nzzz from (select 1 as "a\nb")', 2, 'are "a\nb".'),
    "undefined in a package": ("select\n{{ dbt_utils.starr(this) }}", 2, "Did you mean 'star'?"),
    "package left out": ("select\n{{ generate_surrogate_key(['a']) }}", 2, "dbt_utils.generate"),
    "config key": ("\n{{ config(uniqe_key='id') }} select 1", 2, "Did you mean 'unique_key'?"),
    "config value": ("\n{{ config(materialized='tabel') }} select 1", 2, "Did you mean 'table'?"),
    "no brackets": (
        "select 1\n{% if is_incremental %} where false {% endif %}",
        2,
        "is_incremental()",
    ),
    "Jinja syntax": ("select 1\n\n{% if 1 + %}{% endif %}", 3, "Jinja"),
    "missing var": ("select\n{{ var('day') }}", 2, "--vars"),
    "in a macro": ("select\n{{ fails() }}", 2, "3 | {{ 1 / 0 }}"),
    "in a hook": ("{{ config(\npost_hook='select nope') }} select 1", 2, "post-hook"),
    "unguarded query": ("{% set t = run_query('select 1') %}\n{{ t.columns[0] }}", 2, "if execute"),
    "sandbox": ("\n{{ ref.__globals__.keys() }} {{ ''.__class__.__mro__ }}", 2, "sandboxed"),
    "endless recursion": ("\n{{ again() }}", 2, "64 deep"),
    "endless loop": (
        "{% set xs = [1] %}\n{% for x in xs %}{% do xs.append(x) %}{% endfor %}",
        2,
        "steps",
    ),
    "endless iterator": ("\n{{ modules.itertools.count() | list }}", 2, "steps"),
    "huge text": ("\n{{ 'a' * 10**10 }}", 2, "limit"),
    "huge number": ("\n{{ 9 ** (9 ** 9) }}", 2, "limit"),
    "piles of output": ("\n{% for _ in range(999) %}{{ 'a' * 10**7 }}{% endfor %}", 2, "steps"),
    "endless search": ("\n{{ modules.re.sub('(a+)+$', '', 'a' * 99 ~ 'b') }}", 2, "0.2 seconds"),
    "endless compiled search": (
        "\n{{ execute and modules.re.compile('a*' * 20 ~ '$').match('a' * 99 ~ 'b') }}",
        2,
        "0.2 seconds",
    ),
    "doubling by a filter": (
        "{% set n = namespace(s='a') %}\n"
        "{% for _ in range(99) %}{% set n.s = [n.s, n.s] | join %}{% endfor %}",
        2,
        "limit",
    ),
    "doubling text": (
        "{% set n = namespace(s='a') %}\n"
        "{% for _ in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        2,
        "limit",
    ),
}


@pytest.fixture
def shop(project, monkeypatch):
    monkeypatch.setattr("nbtools.jinja.sandbox.MOST_STEPS", 5_000)
    monkeypatch.setattr("nbtools.jinja.patterns.SECONDS", 0.2)
    project.model("orders", "select 1 as id, 2 as amount")
    project.model("inlined", "{{ config(materialized='ephemeral') }}\n\n\nselect 1 as id")
    project.macros(
        "{% macro dollars(n) %}{% endmacro %}\n{% macro fails() %}\n{{ 1 / 0 }}{% endmacro %}"
        "{% macro again() %}{{ again() }}{% endmacro %}"
    )
    return project


@pytest.mark.parametrize(("text", "line", "said"), MISTAKES.values(), ids=MISTAKES)
def test_an_error_points_at_the_users_line(shop, text, line, said):
    with pytest.raises(nbtools.Error) as raised:
        shop.model("broken", text)
        shop.run()
    message = str(raised.value)
    assert message.startswith("Model broken")
    assert f"    {line} | {text.splitlines()[line - 1][:100]}" in message
    assert said in message
    assert "LINE" not in message


def test_an_error_in_an_ephemeral_model_is_shown_there(shop):
    shop.model("inlined", "{{ config(materialized='ephemeral') }}\nselect 1,\nnope")
    shop.model("reader", "select * from {{ ref('inlined') }}")
    with pytest.raises(nbtools.Error, match=r"(?s)Model inlined, line 3.*model reader"):
        shop.run()


def test_a_model_of_only_comments_is_told_so(shop):
    shop.model("blank", "-- to do")
    with pytest.raises(nbtools.Error, match="only comments"):
        shop.run()


@pytest.mark.parametrize("call", ["diff", "drift", "trace", "compile", "undo", "history"])
def test_a_name_that_is_not_text_is_refused(shop, call):
    with pytest.raises(nbtools.Error, match="Expected a name"):
        getattr(shop, call)(None)


def test_a_python_models_error_is_at_its_line(shop):
    shop.model("frame", "def model(dbt, session):\n    return 1 / 0")
    with pytest.raises(nbtools.Error, match="line 2: ZeroDivisionError"):
        shop.run()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: [", "line 2"),
        ("models:\n  - name: {{ x }}", "quotes"),
        ("modles: []", "Did you mean 'models'?"),
        ("vars: {a: 1}", "--project"),
        ("models:\n  - name: a\n    config: {materialised: table}", "'materialized'"),
        ("a: " + "[" * 50_000, "nest"),
        ("sources:\n  - name: raw\n    quoting: 1", "line 3: quoting must be a mapping"),
        ("models: [{name: a, colums: []}]", "Did you mean 'columns'?"),
        ("models:\n\t- name: a", "has a tab"),
        ("models:\n- name: a\n  constraints: [not_null]", "line 3: constraints must be a list"),
        ("models: [{name: a, tests: [{unique: {arguments: id}}]}]", "arguments must be a mapping"),
        ("models: [{name: a, versions: [{v: 1, columns: [id]}]}]", "each a mapping"),
        ("a: &a [*a]", "aliases"),
    ],
)
def test_bad_yaml_is_explained(project, text, said):
    with pytest.raises(nbtools.Error) as raised:
        project.yaml(text)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    "text", ["x" * 5_000_001, "{{ " + "(" * 2_000 + ")" * 2_000 + " }}"], ids=len
)
def test_a_huge_template_is_refused(project, text):
    with pytest.raises(nbtools.Error, match=r"limit|deeply"):
        project.model("huge", text)


def test_a_secret_is_in_no_output_or_record(shell, monkeypatch, capsys):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hunter2")
    secret = "{{ env_var('DBT_ENV_SECRET_KEY') }}"
    for _ in range(2):
        shell.run_cell_magic(
            "model",
            "uses",
            "{{ config(materialized='incremental') }}{{ print(env_var('DBT_ENV_SECRET_KEY')) }}"
            f"select length('{secret}') as n",
        )
    shell.run_line_magic("nb", "compile uses")
    with pytest.raises(nbtools.Error) as raised:
        shell.run_cell_magic("query", "", f"select '{secret}'::int")
    stored = nbtools.current().connection.execute("from _nbtools.runs, _nbtools.builds").fetchall()
    assert "hunter2" not in f"{capsys.readouterr().out}{raised.value}{stored}"


def test_a_search_that_is_tried_first_gives_its_result(shop):
    shop.model("found", "{{ modules.re.sub('(a+)+', 'x', 'bAa', flags=modules.re.I) }}")
    assert shop.compile("found") == "bx"

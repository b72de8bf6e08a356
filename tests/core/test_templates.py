"""Lifting the SQL and strings out of a template must never change what it renders."""

import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nbtools
from nbtools.engines import sqltext
from nbtools.errors import Origin
from nbtools.graph import selection
from nbtools.graph.slips import slips
from nbtools.jinja.context import Context
from nbtools.jinja.scope import Scope
from nbtools.load import cells, flags
from nbtools.load.workspace import Workspace

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
STOCK = jinja2.Environment(extensions=["jinja2.ext.do"])
SQL = st.text(alphabet=" \n\ta}%#-'\"é", max_size=5)
EXPRESSIONS = st.sampled_from(
    [
        *("'a'", "['}}', \"%}\"]", "{'a': {'b': 'c'}}", "['x' 'y', 'z']", "('\\n', 'it\\'s')"),
        *("'(' ~ ',' ~ ')'", "\"a, 'b', c\".split(', ')", "'a' == 'a'", "dict(a='', b=\"\")"),
        *("['a','b']|join(',')", "[\n'a',\n'b'\n]", "7 % 4", "{'k': 'v'}['k']"),
    ]
)
TRIM = st.sampled_from(["", "-"])


def tag(opener, inside, closer):
    return st.tuples(TRIM, inside, TRIM).map(lambda t: f"{opener}{t[0]} {t[1]} {t[2]}{closer}")


def block(start, end, inside):
    edges = (tag("{%", st.just(word), "%}") for word in (start, end))
    return st.tuples(next(edges), inside, next(edges)).map("".join)


TEMPLATES = st.recursive(
    SQL | tag("{{", EXPRESSIONS, "}}") | tag("{#", st.just("{{ ' "), "#}"),
    lambda inner: (
        st.lists(inner, max_size=4).map("".join)
        | block("if true", "endif", inner)
        | block("for i in ['a', 'b']", "endfor", inner)
        | block("filter upper", "endfilter", inner)
        | block("raw", "endraw", st.just(" {{ x }} {% "))
    ),
    max_leaves=10,
)


def render(text):
    return Context(Scope({})).render(Origin("Model m", text))


@seeded
@given(TEMPLATES)
def test_a_template_renders_as_in_stock_jinja(text):
    rendered = render(text)
    assert rendered.sql == STOCK.from_string(text).render()
    for span in rendered.spans:
        source = text[span.source_start : span.source_end]
        assert (
            source == rendered.sql[span.start : span.end] if span.is_literal else source[0] == "{"
        )


@seeded
@given(st.lists(st.sampled_from([*"{}%#-'\" \n(,", "{{", "}}", "{%", "%}", "raw", "if", "1"])))
def test_any_text_renders_or_gets_a_clear_error(parts):
    text = "".join(parts)
    try:
        expected = STOCK.from_string(text).render()
    except Exception:
        with pytest.raises(nbtools.Error, match="Model m"):
            render(text)
    else:
        assert render(text).sql == expected or "{#" in text


@seeded
@given(st.text(alphabet="ab+@:,*./ 12-[", max_size=9))
def test_any_selector_selects_or_gets_a_clear_error(text):
    workspace = Workspace({"type": "duckdb", "database": "memory", "schema": "main"})
    workspace.define(cells.definition("model", "a", "select 1"))
    try:
        chosen = selection.Selector(workspace.graph).select([text])
    except nbtools.Error as error:
        assert "select" in str(error)
    else:
        assert {node.name for node in chosen} <= {"a"}


@seeded
@given(st.lists(st.sampled_from([*"'\"\\ a{}:$=-", "--vars", "--no-run", "--dialect", "-f"])))
def test_any_magic_line_parses_or_gets_a_clear_error(parts):
    try:
        args = cells.flags_of("model").parse_args(flags.words("".join(parts)))
    except nbtools.Error as error:
        assert "Traceback" not in str(error)
    else:
        assert isinstance(args.vars, dict | None)


LITERALS = st.sampled_from(["';'", "'it''s;'", "$$;$$", "$a$;$$;$a$", "e'\\';'", '1 as ";"', "1"])
COMMENTS = st.sampled_from(["", "-- ;'\n", "/* ; */", "/* /* ; */ ' */"])


@seeded
@given(st.lists(st.tuples(COMMENTS, LITERALS, COMMENTS), max_size=4), COMMENTS)
def test_a_script_splits_where_duckdb_splits_it(parts, last):
    import duckdb

    written = [f"{before}select {value} {after}" for before, value, after in parts]
    script = ";".join([*written, last])
    assert list(sqltext.statements(script)) == written
    assert len(duckdb.extract_statements(script)) == len(written)


@pytest.mark.parametrize(
    ("config", "meant"),
    [
        ({"unique_keys": 1}, ["unique_key"]),
        ({"uniqeu_key": 1}, ["unique_key"]),
        ({"Materialized": 1}, ["materialized"]),
        ({"tag": 1}, ["tags"]),
        ({"on_schema_change": "append_new_column"}, ["append_new_columns"]),
        ({"batch_label": 1, "severity": "WARN", "dist": "a", "sort": "b", "stamp": 1}, []),
    ],
)
def test_only_near_misses_are_slips(config, meant):
    assert [slip[2] for slip in slips(config)] == meant


SQL_THAT_THE_PARSE_SEES = {
    "a block": "{% set name %}@{% endset %}{{ config(alias=name) }} select 1",
    "a string": "{{ config(alias='@') }} select 1",
    "its own text": "{{ config(alias=model.raw_code[-3:]) }} select 1 as @",
    "its text by config": "{{ config(alias=config.model.raw_code[-3:]) }} select 1 as @",
}


@pytest.mark.parametrize("text", SQL_THAT_THE_PARSE_SEES.values(), ids=SQL_THAT_THE_PARSE_SEES)
def test_an_edit_that_the_tags_can_see_is_parsed_again(project, text):
    for name in ("one", "two"):
        project.model("m", text.replace("@", name))
        assert project.run("m")[0].relation == f"main.{name}"


def test_a_cell_that_reads_the_clock_is_parsed_again(project):
    built = set()
    for _ in range(2):
        project.model("m", "{{ config(alias=invocation_id) }} select 1")
        built.add(project.run("m")[0].relation)
    assert len(built) == 2


def test_an_edit_to_the_sql_alone_keeps_what_the_cell_reads(project):
    project.macros("{% macro name() %}one{% endmacro %}")
    project.model("a", "select 1 as n")
    for n in (1, 2):
        project.model("m", f"{{{{ config(alias=name()) }}}} select {n} from {{{{ ref('a') }}}}")
    project.macros("{% macro name() %}two{% endmacro %}")
    assert [result.relation for result in project.run("+m")] == ["main.a", "main.two"]

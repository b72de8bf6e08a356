import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbtools.dialects.tokens import DIALECTS
from nbtools.errors import Error
from nbtools.migrate.reading.script import split

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)

STATEMENTS = [
    "insert into t select 'a;b' union all select 'it''s -- not a comment'",
    "insert into t (a) values (1), (2)",
    "update t set a = case when b then 1 else 2 end where c in (select c from u)",
    "delete from t /* ; */ where a = 'end'",
    "with c as (select 1 as a) insert into t select a from c",
    "create table u (a int, b int references t (a) on delete set null)",
    "drop table if exists u",
    "alter table t drop column a",
    "truncate table t",
]
BLOCKS = {
    "duckdb": "begin; {} commit;",
    "postgres": "create procedure p() language plpgsql as $x$ begin {} end $x$;",
    "snowflake": "create procedure p() returns int execute as caller as $$ begin {} end; $$;",
    "bigquery": "create procedure d.p() begin {} end;",
    "tsql": "create proc dbo.p as begin {} end\ngo",
}
SOUP = """begin end if then else elsif while loop for do case when exception declare create
procedure function as try catch return call exec set go with select insert update into merge
x @x 1 ( ) [ ] , . ; = := : << ' " ` $$ -- /* */ \\"""


@quick
@given(st.sampled_from(DIALECTS), st.lists(st.sampled_from(STATEMENTS), max_size=6), st.data())
def test_joined_statements_come_back_on_their_lines(dialect, statements, data):
    gaps = [";\n", "; -- it's; here\n", ";\n/* end;\n' */\n", ";;\n\n"]
    gaps += ["\n", "\n\n-- select\n"] if dialect == "tsql" else []
    body = "".join(each + data.draw(st.sampled_from(gaps)) for each in statements)
    script = data.draw(st.sampled_from(["{}", BLOCKS[dialect]])).format("\n" + body)
    found = [each for each in split(script, dialect) if not each.ignored]
    assert [each.sql for each in found] == statements
    assert all(script.split("\n")[each.line - 1].startswith(each.sql) for each in found)


@settings(quick, max_examples=400)
@given(st.sampled_from(DIALECTS), st.lists(st.sampled_from([*SOUP.split(), "\n"]), max_size=25))
def test_no_soup_of_words_crashes_or_hides_a_statement(dialect, words):
    is_quoted = not {"'", '"', "`", "$$", "/*", "["}.isdisjoint(words)
    found = split(" ".join(words) + "\n;\ndelete from needle;", dialect)
    assert is_quoted or any("needle" in each.text for each in found)


REFUSED = {
    "tsql loop": ("tsql", "delete t\nwhile @i < 3\nbegin\n delete u\nend\ndelete v", 2, "loop"),
    "tsql cursor": (
        "tsql",
        "delete t\ndeclare c cursor for select a from t\ndelete v",
        2,
        "cursor",
    ),
    "tsql dynamic": ("tsql", "delete t\nexec sp_executesql @sql\ndelete v", 2, "Dynamic"),
    "tsql catch": (
        "tsql",
        "begin try delete t end try\nbegin catch\n delete u\nend catch\ndelete v",
        2,
        "exception",
    ),
    "plpgsql loop": (
        "postgres",
        "do $$ begin delete from t;\nfor r in select 1 loop if a then delete from u; end if;"
        " end loop;\ndelete from v; end $$",
        2,
        "loop",
    ),
    "plpgsql handler": (
        "postgres",
        "do $$ begin delete from t;\n\nexception when others then delete from u; end $$;"
        " delete from v",
        3,
        "exception",
    ),
    "bigquery loop": (
        "bigquery",
        "delete t where true;\nrepeat set x = x + 1; until x > 3 end repeat; delete v where true",
        2,
        "loop",
    ),
    "snowflake dynamic": (
        "snowflake",
        "delete from t;\nexecute immediate :s; delete from v",
        2,
        "Dynamic",
    ),
    "javascript": (
        "snowflake",
        "delete from t;\ncreate procedure p() returns int language javascript as $$ a; $$;"
        " delete from v",
        2,
        "body in SQL",
    ),
    "no semicolon": (
        "duckdb",
        "delete from t;\ncommit\ndelete from v",
        2,
        "semicolon",
    ),
    "early return": ("tsql", "delete t\nif @a = 1 return\ndelete v", 2, "return early"),
}


@pytest.mark.parametrize(("dialect", "script", "line", "why"), REFUSED.values(), ids=REFUSED)
def test_procedural_code_is_refused_whole_and_the_rest_is_kept(dialect, script, line, why):
    found = split(script, dialect)
    [refused] = [each for each in found if each.refused]
    assert (refused.line, why in refused.refused) == (line, True)
    assert len([each for each in found if each.sql]) == 2


def test_deep_nesting_is_refused():
    with pytest.raises(Error, match="nested more than 50"):
        split("begin " * 5000, "tsql")

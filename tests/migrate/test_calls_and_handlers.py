"""Procedures that call each other, and what they do when a statement fails."""

import pytest

from nbtools import Error

TABLES = "create table t (id int); insert into t values (1), (2), (3), (4)"
DROP = "create proc drop_one @n int = 4 as delete t where id = @n\ngo\n"
CALLS = {  # a dialect, a script in it, and the ids that it leaves
    "twice, and with a default": ("tsql", f"{DROP}exec drop_one 1; exec drop_one default", [2, 3]),
    "the caller's variable is its own": (
        "tsql",
        f"{DROP}declare @n int = 2; exec drop_one; delete t where id = @n",
        [1, 3],
    ),
    "only the outermost runs unasked": (
        "tsql",
        f"{DROP}create proc main as if (select count(*) from t) > 9 exec drop_one 1"
        " else exec dbo.drop_one @n = 2",
        [1, 3, 4],
    ),
    "an IF inside, on calls that do and do not run": (
        "postgres",
        """create procedure p(k int) language plpgsql as $$ begin
        if k = 1 then delete from t where id = 1; else delete from t where id = k; end if; end $$;
        do $$ begin call p(2); if false then call p(3); end if; call p(k => 1); end $$""",
        [3, 4],
    ),
    "output": (
        "tsql",
        "create proc p @n int output as set @n += 1\ngo\n"
        "declare @m int = 1; exec p @m output; exec p @m; delete t where id = @m",
        [1, 3, 4],
    ),
    "out": (
        "bigquery",
        """create procedure d.size(out n int64) begin set n = (select count(*) from t); end;
        declare n int64 default 1; call d.size(n); delete t where id = n""",
        [1, 2, 3],
    ),
    "each has its own $1": (
        "postgres",
        """create function f(a int) returns void language sql as $$ delete from t where id = $1 $$;
        create function g(b int) returns void language sql as $$ delete from t where id = $1 $$;
        select f(1); select g(3)""",
        [2, 4],
    ),
    "a later definition replaces an earlier": (
        "postgres",
        """create procedure p() language sql as $$ delete from t $$;
        create or replace procedure p() language sql as $$ delete from t where id > 1 $$""",
        [1],
    ),
    "a RETURN leaves only its own procedure": (
        "tsql",
        f"{DROP}create proc p as if 1 = 1 return\ngo\nexec p; exec drop_one",
        [1, 2, 3],
    ),
}


@pytest.mark.parametrize(("dialect", "script", "left"), CALLS.values(), ids=CALLS)
def test_a_body_runs_at_each_call(project, dialect, script, left):
    project.connection.execute(TABLES)
    migration = project.migrate(script, dialect)
    assert migration.verified, repr(migration)
    migration.apply()
    project.run()
    assert project.query("from t_final order by id")["id"].tolist() == left


NOT_FOLLOWED = {
    "another schema": "create proc a.p as delete t\ngo\nexec b.p",
    "too many arguments": f"{DROP}exec drop_one 1, 2",
    "recursion": "create proc p as begin delete t; exec p end",
}


@pytest.mark.parametrize("script", NOT_FOLLOWED.values(), ids=NOT_FOLLOWED)
def test_a_call_that_cannot_be_followed_is_reported(project, script):
    project.connection.execute(TABLES)
    [left_out] = project.migrate(script, "tsql").not_converted
    assert left_out.text.startswith("exec")


def test_calls_that_multiply_meet_the_limit_on_statements(project):
    chain = (f"create proc p{n} as begin exec p{n + 1}; exec p{n + 1} end" for n in range(30))
    with pytest.raises(Error, match="more than 5,000 statements"):
        project.migrate("\ngo\n".join(chain), "tsql")


GUARDED = {
    "tsql": "begin try delete t where id > 1 end try\nbegin catch {} end catch",
    "postgres": "do $$ declare m text; begin delete from t where id > 1;\nexception {}; end $$",
    "snowflake": "begin delete from t where id > 1; return 'done';\nexception {}; end;",
    "bigquery": "begin delete t where id > 1;\nexception when error then {}; end;",
}
HANDLERS = [  # and whether it only reports the failure
    ("tsql", "if @@trancount > 0 rollback; throw", True),
    ("tsql", "print 'failed'", True),
    ("tsql", "declare @m varchar(99) = error_message(); insert errors values (@m)", True),
    ("tsql", "exec log_failure; raiserror('failed', 16, 1)", True),
    ("tsql", "", False),
    ("tsql", "print error_message(); delete t", False),
    ("tsql", "if error_number() <> 2627 throw", False),
    ("postgres", "when others then get stacked diagnostics m = message_text; call log(m)", True),
    ("postgres", "when unique_violation then raise notice 'skipped'", False),
    ("postgres", "when division_by_zero then null; when others then raise", False),
    ("snowflake", "when statement_error then raise; when other then return sqlerrm", True),
    ("bigquery", "select @@error.message; rollback transaction", True),
    ("bigquery", "insert t values (0)", False),
]


@pytest.mark.parametrize(("dialect", "handler", "only_reports"), HANDLERS)
def test_only_a_handler_that_recovers_is_in_the_way(project, dialect, handler, only_reports):
    project.connection.execute(TABLES)
    migration = project.migrate(GUARDED[dialect].format(handler), dialect)
    last = migration.statements[-1]
    assert (last.line, last.status) == (2, "no effect" if only_reports else "not converted")
    assert len(migration.not_converted) == (not only_reports)


def test_a_variable_that_a_handler_sets_before_going_on_is_unknown(project):
    project.connection.execute(TABLES)
    script = GUARDED["tsql"].format("print 'failed'; set @n = 0")
    migration = project.migrate(f"declare @n int = 1; {script}\ndelete t where id = @n", "tsql")
    assert [each.line for each in migration.not_converted] == [3]

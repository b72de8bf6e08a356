"""Meaning that the verifier cannot check, since its run of the script shares our reading of it."""

import pytest

TABLES = """
create table t (id int, v int default 7); insert into t values (1, 1), (2, null);
create table feed (id int, v int); insert into feed values (2, 5), (3, 9);
"""
# A dialect, a script in it, and what the script means, in DuckDB's.
IN_MART = "create schema mart; create table mart.o as from feed"
PIVOT = "create table o as pivot feed on id in (2, 3) using max(v) -- wide"
MEANINGS = {
    "a body runs where it is called": (
        "postgres",
        """create procedure p(k int) language sql as $$ delete from t where id = k $$;
        create procedure unused() language sql as $$ delete from t $$;
        update t set id = id + 1; call p(2);""",
        "update t set id = id + 1; delete from t where id = 2",
    ),
    "a body ends with its batch": (
        "tsql",
        "create proc p @k int as delete t where id = @k\ngo\nupdate t set id += 1\nexec p @k = 2",
        "update t set id = id + 1; delete from t where id = 2",
    ),
    "a function is called with select, and its parameter is named as a column": (
        "postgres",
        """create function f(id int) returns void as $$ declare n int; begin
        insert into t (id) values (id); get diagnostics n = row_count; end $$ language plpgsql;
        update t set v = 0; select f(4);""",
        "update t set v = 0; insert into t (id) values (4)",
    ),
    "variables set together see their old values": (
        "tsql",
        """declare @mark int = 4, @n int
        select @mark = max(v), @n = count(*) from feed where v > @mark
        update t set id = @n, v = @mark
        set @n = @@rowcount""",
        "update t set id = 2, v = 9",
    ),
    "tuples of variables": (
        "bigquery",
        """declare a, b int64; set (a, b) = (1, 2); set (a, b) = (b, a); insert t values (a, b);
        set (a, b) = (select as struct min(v), max(v) from feed); insert t values (a, b)""",
        "insert into t values (2, 1), (5, 9)",
    ),
    "fields of a variable": (
        "bigquery",
        """declare r default (select as struct min(v) as lo, max(v) as hi from feed);
        declare k struct<id int64, note string> default (4, "it's");
        insert t values (r.lo, r.hi), (k.id, length(k.note))""",
        "insert into t values (5, 9), (4, 4)",
    ),
    "set to its default": ("postgres", "update t set v = default", "update t set v = 7"),
    "a conflict on a named constraint": (
        "postgres",
        """create table k (id int primary key, v int); insert into k values (3, 0);
        insert into k select * from feed where id = 3
        on conflict on constraint k_pkey do update set v = excluded.v""",
        "create table k as select 3 as id, 9 as v",
    ),
    "created in another schema": ("duckdb", IN_MART, IN_MART),
    "a bare pivot": ("duckdb", PIVOT, PIVOT),
    "cross apply": (
        "tsql",
        "update t set v = x.v from t cross apply (select top 1 v from feed f where f.id = t.id) x",
        "update t set v = feed.v from feed where feed.id = t.id",
    ),
    "string_split": (
        "tsql",
        """declare @ids varchar(9) = '2,4'
        insert t select value, v from feed cross apply string_split(@ids, ',') where id = 3
        delete t where v is null and id in (select cast(value as int)
        from string_split(@ids, ','))""",
        "delete from t where id = 2; insert into t values (2, 9), (4, 9)",
    ),
    "an alias hides a variable": (
        "bigquery",
        """declare m, id int64 default 3; insert t (id) select id from unnest([8]) as id;
        create table o as select feed.id, max(v) as m from feed group by 1 having m > 8""",
        "insert into t (id) values (8); create table o as select 3 as id, 9 as m",
    ),
    "too few values fill the first columns": (
        "postgres",
        "insert into t values (8)",
        "insert into t values (8, 7)",
    ),
    "an identity is left out": (
        "tsql",
        "create table d (k int identity, v int)\ninsert d values (5)",
        "create table d as select 1 as k, 5 as v",
    ),
    "namesakes in two databases": (
        "tsql",
        """use dw
        create table landing.dbo.t (id int, v int)
        insert landing.dbo.t values (9, 9)
        insert dw.dbo.t select * from landing.dbo.t
        delete t where id = 1""",
        """create schema landing; create table landing.t as select 9 as id, 9 as v;
        insert into t values (9, 9); delete from t where id = 1""",
    ),
    "a table without DDL": (
        "duckdb",
        "insert into big (n, size) select id, v from feed where v > 5",
        "create table big as select id as n, v as size from feed where v > 5",
    ),
    "variables that only feed a message": (
        "tsql",
        """drop procedure if exists p
        declare @name sysname = object_name(@@procid), @k int = 2, @n int, @say varchar(99)
        delete t where id = @k
        select @n = @n + @@rowcount, @k = @k - 1
        set @say = concat(@name, @n)
        if @n > 0 raiserror(@say, 0, 1) with nowait
        update t set v = 0 where id = @k
        if @@trancount > 0 commit""",
        "delete from t where id = 2; update t set v = 0",
    ),
    "timings, and a return with nothing after it": (
        "postgres",
        """do $$ declare t0 timestamptz := clock_timestamp(); r record; begin
        delete from only t where id = 2;
        if not found then raise notice 'none'; return; end if;
        raise notice 'took %', clock_timestamp() - t0; end $$""",
        "delete from t where id = 2",
    ),
    "a temporary table inside an if": (
        "tsql",
        """if exists (select 1 from feed) begin
        select id, v into #new from feed where id = 3
        insert t select * from #new
        drop table #new end""",
        "insert into t values (3, 9)",
    ),
    "create it or empty it": (
        "tsql",
        """if object_id('dbo.t', 'U') is null create table dbo.t (id int, v int)
        else truncate table dbo.t
        insert t select * from feed""",
        "delete from t; insert into t from feed",
    ),
    "a default as SQL Server scripts it": (
        "tsql",
        """create table d (a int, b int)
        alter table [dbo].[d] add constraint [df_b] default ((4)) for [b]
        insert d (a) values (1)""",
        "create table d as select 1 as a, 4 as b",
    ),
    "a delete from a subquery": (
        "tsql",
        "delete x from (select *, row_number() over (order by id) n from t) x where n > 1",
        "delete from t where id = 2",
    ),
    "a swap": (
        "snowflake",
        "create table n like t; insert into n select * from feed;"
        " alter table t swap with n; drop table n",
        "delete from t; insert into t from feed",
    ),
    "a sequence in a select": (
        "postgres",
        "insert into t select nextval('s'), * from (select v from feed where id = 3) as f",
        "insert into t values (3, 9)",
    ),
    "a sequence in each branch of a union": (
        "postgres",
        "insert into t select distinct nextval('s'), 0 from feed union select nextval('s'), 0",
        "insert into t values (3, 0), (4, 0), (5, 0)",
    ),
    "a sequence in a merge": (
        "snowflake",
        """create sequence s start = 10; merge into t using (select 9 as v) f on t.v = f.v
        when not matched then insert (id, v) values (s.nextval, f.v)""",
        "insert into t values (10, 9)",
    ),
    "the clock in an upsert": (
        "postgres",
        """insert into t select 1, 0 on conflict (id)
        do update set v = case when current_timestamp > '2000-01-01' then 5 end""",
        "update t set v = 5 where id = 1",
    ),
    "a CTE that reads itself hides a table of its name": (
        "tsql",
        """with feed as (select 5 as id union all select id + 1 from feed where id < 6)
        insert t (id) select id from feed""",
        "insert into t (id) values (5), (6)",
    ),
    "T-SQL's housekeeping": (
        "tsql",
        """if not exists (select 1 from sys.schemas where name = 'x') exec('create schema x')
        set language us_english; dbcc checkident ('t', reseed, 0); delete t where id = 1""",
        "delete from t where id = 1",
    ),
    "a look at the catalog": ("snowflake", "show tables; delete from t", "delete from t"),
    "columns by position": (
        "snowflake",
        "insert into t select $2, $1 from feed",
        "insert into t select v, id from feed",
    ),
    "a variable as the whole condition": (
        "postgres",
        """do $$ declare is_big boolean := (select max(v) > 8 from feed); is_on boolean := false;
        begin delete from t where is_on; update t set v = 0 where is_big; end $$""",
        "update t set v = 0",
    ),
    "a file": (
        "duckdb",
        "create table r as select count(*) as n from 'data/rides.csv'",
        "create table r as select count(*) as n from 'data/rides.csv'",
    ),
    "blank lines in place of semicolons": (
        "snowflake",
        "create table every\n\ninsert into every select * from t\n\n"
        "insert into every\n\nselect * from feed",
        "create table every as from t union all from feed",
    ),
}


@pytest.mark.parametrize(("dialect", "script", "meaning"), MEANINGS.values(), ids=MEANINGS)
def test_models_give_what_the_script_means(twins, dialect, script, meaning):
    twins.execute(TABLES)
    assert twins.migrate(script, dialect=dialect).verified
    twins.run_both(meaning)


PARENT = (
    "create table p (id int primary key, v int);"
    " create table c (id int references p (id) on delete cascade on update set null);"
    " update p set v = 1;"
)
REFUSED = {
    "on delete": ("postgres", f"{PARENT} delete from p where v = 1", "ON DELETE"),
    "on update": ("postgres", f"{PARENT} update p set id = 2", "ON UPDATE"),
    "truncate cascade": ("postgres", f"{PARENT} truncate p cascade", "also empties"),
    "on commit": ("postgres", "create temp table x (a int) on commit delete rows", "COMMIT"),
    "inherits": ("postgres", "create table x (a int) inherits (t)", "parent"),
    "null keys": ("postgres", "create table x (a int, unique nulls not distinct (a))", "NULLS"),
    "unclosed body": ("tsql", "create proc p as begin\ngo\ncreate proc q as delete t", "END"),
    "setting in a list": ("tsql", "set nocount, ansi_nulls off", "settings"),
    "joined SQL": (
        "snowflake",
        "execute immediate $$delete from t$$ || ' where id = 1'",
        "Dynamic",
    ),
    "function in a return": ("postgres", "do $$ begin return purge(); end $$", "not defined"),
    "function in a notice": (
        "postgres",
        "do $$ begin raise notice '%', purge(); end $$",
        "not defined",
    ),
    "namesake after USE": ("snowflake", "use a; delete from t; use b; delete from t", "a.t"),
    "namesake in a variable": (
        "tsql",
        "declare @n int = (select count(*) from old.dbo.t); delete t where id = @n",
        "line 1",
    ),
    "setting": ("bigquery", "set @@time_zone = 'Asia/Tokyo'", "settings"),
    "field": (
        "bigquery",
        "create table s (v int64, o struct<v int64>); update s set o.v = 1 where true",
        "struct",
    ),
    "hidden variable": (
        "postgres",
        "do $$ declare x int := 1; begin declare x int := 2; begin null; end; end $$",
        "hides",
    ),
    "row count that is read": (
        "tsql",
        "declare @n int = 0\nset @n = @@rowcount\nupdate t set v = @n",
        "reads n",
    ),
    "a test of something other than the table": (
        "tsql",
        "if exists (select 1 from sys.tables where name = 'other') drop table t",
        "Inside an IF",
    ),
    "a function that may write": (
        "postgres",
        "do $$ declare n int; begin n := purge_all(); end $$",
        "purge_all",
    ),
    "a sequence inside an expression": (
        "postgres",
        "insert into t values (nextval('s') * 2, 1)",
        "sequence",
    ),
    "inferred type that would round": (
        "duckdb",
        "insert into o select 1 as a; insert into o select 1.5",
        "CREATE TABLE",
    ),
}


@pytest.mark.parametrize(("dialect", "script", "why"), REFUSED.values(), ids=REFUSED)
def test_what_would_be_misread_is_refused(project, dialect, script, why):
    project.connection.execute(TABLES)
    *_, left_out = project.migrate(script, dialect).not_converted
    assert why in left_out.note


AROUND = {  # a script, and the lines that are reported; the rest deletes id 2
    "a logging call and a handler": (
        "postgres",
        """do $$ declare n int; begin
        delete from t where id = 2; get diagnostics n = row_count;
        call log_it('t', n);
        exception when others then call log_it('failed', 0); end $$""",
        [3, 4],
    ),
    "a missing semicolon": (
        "snowflake",
        "update feed set v = 0\ndelete from t where id = 2;",
        [1],
    ),
    "a missing semicolon before the end of a block": (
        "bigquery",
        "if true then\nupdate feed set v = 0 where true\nend if;\ndelete t where id = 2",
        [2],
    ),
    "a variable that a loop changes": (
        "tsql",
        "declare @i int = 1\nwhile @i < 2 set @i += 1\nupdate t set v = @i\ndelete t where id = 2",
        [2, 3],
    ),
    "a variable that a cursor fills": (
        "tsql",
        "declare @i int\nfetch next from c into @i\nupdate t set v = @i\ndelete t where id = 2",
        [2, 3],
    ),
    "a value that a procedure gives back is a var": (
        "tsql",
        "declare @batch int\nexec start_batch @batch output\ndelete t where id = @batch",
        [2],
    ),
}


@pytest.mark.parametrize(("dialect", "script", "lines"), AROUND.values(), ids=AROUND)
def test_the_rest_is_converted_around_what_is_reported(project, dialect, script, lines):
    project.connection.execute(TABLES)
    migration = project.migrate(script, dialect)
    assert [each.line for each in migration.not_converted] == lines
    assert not migration.verified
    migration.apply()
    project.run(vars={"batch": 2})
    assert project.connection.execute("from t_final").fetchall() == [(1, 1)]


def test_text_that_is_read_as_a_date_is_generated_in_its_pattern(project):
    script = """create table raw (day text);
        create table days as select to_date(day, 'DD.MM.YYYY') as day from raw"""
    trials = project.migrate(script, "postgres").verdict.trials
    assert {trial.outcome for trial in trials} == {"equal"}


def test_null_tests_are_written_as_people_write_them(project):
    project.connection.execute(TABLES)
    assert (
        "where v is not null" in project.migrate("delete from t where v is null").models["t_final"]
    )

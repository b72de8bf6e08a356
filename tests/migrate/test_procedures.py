"""Procedures in each dialect, against rows worked out from that dialect's rules."""

import pytest

TABLES = """
create table rides (id int, fare int, tip int);
insert into rides values (1, 7, null), (2, 20, 2), (3, 31, 3);
create table tips (id int, tip int);
insert into tips values (1, 5), (4, 6);
"""
PROCEDURES = {  # each halves the fares above :floor_at, takes the new tips, and counts the rides
    "tsql": """
        CREATE OR ALTER PROCEDURE dbo.settle @floor_at INT = 10 AS
        BEGIN
            SET NOCOUNT ON
            IF OBJECT_ID('tempdb..#new') IS NOT NULL DROP TABLE #new
            SELECT id, tip INTO #new FROM dbo.tips WITH (NOLOCK)
            UPDATE dbo.rides SET fare /= 2 WHERE fare > @floor_at
            UPDATE r SET r.tip = ISNULL(n.tip, tip_before) FROM dbo.rides r
                LEFT JOIN #new n ON n.id = r.id
                CROSS JOIN (SELECT 0 AS tip_before) z WHERE n.id IS NOT NULL
            DECLARE @n INT
            SELECT @n = COUNT(*) FROM rides
            IF @n > 5 DELETE rides ELSE INSERT rides (id, fare) VALUES (0, @n)
        END
        GO""",
    "postgres": """
        create or replace procedure settle(floor_at int default 10) language plpgsql as $$
        declare n int;
        begin
            create temp table new_tips on commit drop as select * from public.tips;
            update rides set fare = fare / 2 where fare > floor_at;
            update rides r set tip = t.tip from new_tips t where t.id = r.id;
            select count(*) into n from rides;
            raise notice 'rides: %', n;
            if n > 5 then delete from rides; else insert into rides values (0, n, null); end if;
        end $$;
        call settle();""",
    "snowflake": """
        create or replace procedure settle(floor_at number default 10) returns varchar
        language sql as $$ declare n integer; begin
            update db.public.RIDES set FARE = floor(fare / 2) where fare > :floor_at;
            merge into rides r using tips t on r.id = t.id
                when matched then update set r.tip = t.tip;
            select count(*) into :n from rides;
            insert into rides (id, fare) values (0, :n);
            return 'done';
        end; $$;""",
    "bigquery": """
        DECLARE floor_at INT64 DEFAULT 10; DECLARE n INT64;
        UPDATE `proj.shop.rides` SET fare = DIV(fare, 2) WHERE fare > floor_at;  # halve
        UPDATE `proj.shop.rides` r SET tip = t.tip FROM shop.tips t WHERE t.id = r.id;
        SET n = (SELECT COUNT(*) FROM shop.rides);
        INSERT shop.rides (id, fare) VALUES (0, n);""",
}


def rows(project, model):
    return project.connection.execute(f"from {model} order by all").fetchall()


@pytest.mark.parametrize("dialect", PROCEDURES)
def test_procedure_becomes_a_chain_with_a_var(project, dialect):
    project.connection.execute(TABLES)
    migration = project.migrate(PROCEDURES[dialect], dialect=dialect)
    assert migration.verified, repr(migration)
    migration.apply()
    project.run()
    model = migration.outputs["dbo.Rides"]
    assert rows(project, model) == [(0, 3, None), (1, 7, 5), (2, 10, 2), (3, 15, 3)]
    project.run(full_refresh=True, vars={"floor_at": 25})
    assert rows(project, model) == [(0, 3, None), (1, 7, 5), (2, 20, 2), (3, 15, 3)]


def test_tsql_deletes_duplicates_through_a_cte(project):
    project.connection.execute(TABLES + "insert into tips values (1, 5), (4, 9)")
    script = """with ranked as (
        select *, row_number() over (partition by id order by tip) n from tips)
        delete from ranked where n > 1"""
    migration = project.migrate(script, "tsql")
    migration.apply()
    project.run()
    assert (rows(project, "tips_final"), migration.verified) == ([(1, 5), (4, 6)], True)


def test_tsql_truncates_what_it_assigns_to_an_int(project):
    project.connection.execute(TABLES)
    script = """declare @n int = (select max(tip) * 1.3 from tips)
        update tips set tip = tip * 1.3 + @n"""
    project.migrate(script, "tsql").apply()
    project.run()
    assert rows(project, "tips_final") == [(1, 13), (4, 14)]


def test_a_text_var_stays_text(project):
    project.connection.execute("create table t (a varchar); insert into t values ('o''k'), ('b')")
    migration = project.migrate("create proc p @a varchar(9) as delete t where a = @a", "tsql")
    migration.apply()
    project.run(vars={"a": "o'k"})
    assert rows(project, "t_final") == [("b",)]


def test_identity_and_clock_do_not_spoil_the_comparison(project):
    migration = project.migrate(
        """
        create table src (code varchar(9))
        create table dim (k int identity(10, 5) primary key, code varchar(9),
            at datetime default getdate())
        merge dim d using (select distinct code from src) s on d.code = s.code
        when not matched by target then insert (code) values (s.code);
        """,
        "tsql",
    )
    assert migration.verified, repr(migration)
    project.connection.execute("create table src as select 'a' as code")
    migration.apply()
    project.run()
    project.connection.execute("insert into src values ('b')")
    project.run()
    assert [row[:2] for row in rows(project, "dim")] == [(10, "a"), (15, "b")]


NOT_CONVERTED = {
    "unknown table": ("duckdb", "delete from ride", "Did you mean 'rides'"),
    "unknown column": ("duckdb", "update rides set fare = 1 where fair > 0", "fair"),
    "nonsense": ("duckdb", "update set from", "could not be parsed"),
    "rollback": ("duckdb", "rollback", "take back"),
    "copy": ("duckdb", "copy rides to 'out.csv'", "Files"),
    "top": ("tsql", "delete top (1) from rides", ""),
    "loop": ("tsql", "while 1 = 1 delete rides", "loop"),
    "row count": ("tsql", "update rides set tip = @@rowcount", "no counterpart"),
    "output into": ("tsql", "update rides set tip = 1 output inserted.id into tips", "OUTPUT"),
    "writing cte": ("postgres", "with d as (delete from rides returning id) select 1", "CTE"),
    "function call": ("postgres", "select settle_all()", "settle_all"),
    "dynamic name": ("snowflake", "delete from identifier($name)", "Dynamic"),
}


@pytest.mark.parametrize(("dialect", "statement", "why"), NOT_CONVERTED.values(), ids=NOT_CONVERTED)
def test_what_is_not_converted_is_reported_by_line(project, dialect, statement, why):
    project.connection.execute(TABLES)
    migration = project.migrate(f"delete from tips where id = 1;\n{statement};", dialect)
    [left_out] = migration.not_converted
    assert (left_out.line, migration.verified) == (2, False)
    assert why in left_out.note
    assert migration.models["tips_final"].startswith("-- INCOMPLETE")


def test_a_strict_function_is_not_taken_to_run_on_null(project):
    script = """create table t (a int);
        create function f(x int) returns void language plpgsql strict as
        $$ begin insert into t values (x); end $$;
        select f(null);"""
    migration = project.migrate(script, dialect="postgres")
    assert not migration.verified
    assert "STRICT" in str(migration)

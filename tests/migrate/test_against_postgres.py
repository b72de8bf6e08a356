"""Our run of a Postgres script shares our translation's faults, so a real server is the judge."""

import csv

import pytest

pytestmark = pytest.mark.postgres

TABLES = """
create table accounts (
    id int primary key, owner varchar(20), balance decimal(10, 2) default 0, opened date
);
insert into accounts values
    (1, 'ann', 10.50, '2024-01-31'), (2, null, null, null), (3, 'Bo', -7, '2023-02-28');
create table moves (id int, amount int, kind varchar(10));
insert into moves values
    (1, 7, 'in'), (1, 7, 'in'), (2, -7, 'out'), (4, null, null), (null, 3, 'in');
"""
NEXT_BATCH = (
    "delete from moves; insert into moves values (4, 9, 'in'), (3, 1, 'close'), (5, 5, 'out');"
)
TOTALS = "(select id, sum(amount) as amount, max(kind) as kind from moves where id > 0 group by id)"
SCRIPTS = {
    "integer division": "update moves set amount = amount / 2 + amount % 2",
    "rounding on assignment": "update moves set amount = a.balance from accounts a"
    " where a.id = moves.id",
    "nulls in a delete": "delete from accounts where not (balance > 0 and owner like 'a%')",
    "delete using": "delete from accounts a using moves m where m.id = a.id and m.kind = 'in'",
    "self join": "update accounts set balance = b.balance from accounts b"
    " where b.id = accounts.id + 1",
    "row from a subquery": "update accounts a set (owner, balance) ="
    " (select max(kind), sum(amount) from moves m where m.id = a.id)",
    "nulls sort first when descending": "create table last as"
    " select id from moves order by amount desc limit 1",
    "text and dates": "update accounts set owner = concat(upper(owner), '-', id) || '!',"
    " opened = opened + interval '1 month'",
    "distinct on": "create table firsts as select distinct on (kind) kind, amount from moves"
    " order by kind, amount",
    "upsert": f"insert into accounts as a (id, balance) select id, amount from {TOTALS} t"
    " on conflict (id) do update set balance = coalesce(a.balance, 0) + excluded.balance / 4",
    "do nothing": "insert into accounts (id) select id from moves where id > 0"
    " on conflict do nothing",
    "merge": f"""merge into accounts a using {TOTALS} t on a.id = t.id
        when matched and t.kind = 'close' then delete
        when matched then update set balance = balance + t.amount
        when not matched and t.amount is not null then insert (id, owner) values (t.id, t.kind)""",
    "procedure": """
        create or replace procedure fees(fee numeric(4, 2), who text) language plpgsql as $$
        declare n int := 0;
        begin
            select count(*) / 2 into n from moves;
            if n > 3 then
                truncate moves;
            elsif exists (select 1 from accounts where owner = who) then
                update accounts set balance = balance - fee * n where owner is distinct from who;
            end if;
        end $$;
        call fees(1.25, who => 'ann')""",
    "nested calls": """
        create or replace procedure charge(n int, inout total int) language plpgsql as $$
        begin
            if n > 1 then
                update accounts set balance = balance - n where id = n;
            end if;
            total := total + n;
        exception when others then raise notice 'failed: %', sqlerrm;
        end $$;
        do $$ declare n int := 0; begin
            call charge(2, n);
            if n > 5 then call charge(3, n); else call charge(total => n, n => 1); end if;
            update moves set amount = n;
        end $$""",
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_models_give_the_rows_that_postgres_gives(project, psql, script, request):
    psql(f"drop schema public cascade; create schema public; {TABLES}")
    project.connection.execute(TABLES)
    migration = project.migrate(script, dialect="postgres")
    migration.apply()
    is_incremental = any("'incremental'" in sql for sql in migration.models.values())
    for _ in range(3 if is_incremental else 1):
        psql(script)
        project.run()
        for table, model in migration.outputs.items():
            ours = project.connection.execute(
                f"select coalesce(columns(*)::text, 'NULL') from {model}"
            )
            theirs = csv.reader(psql(f"select * from {table}").splitlines())
            assert sorted(map(list, ours.fetchall())) == sorted(theirs)
        psql(NEXT_BATCH)
        project.connection.execute(NEXT_BATCH)
    if is_incremental or "subquery" in request.node.name:  # our own run must agree with it too
        assert migration.verified, repr(migration)

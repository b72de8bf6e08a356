import duckdb
import pytest

from nbtools.dialects import check, quote, translate
from nbtools.errors import Error

START = [(1, 10), (2, 20)]
WRITES = [
    ("bigquery", "delete t where id = 1", [(2, 20)]),
    ("bigquery", "update t a set a.v = s.v from s where a.id = s.id", [(1, 10), (2, 7)]),
    ("bigquery", "insert t (id, v) values (3, div(7, 2))", [*START, (3, 3)]),
    (
        "bigquery",
        "merge t using (select id, v from s) s on t.id = s.id"
        " when matched then update set t.v = s.v"
        " when not matched then insert row when not matched by source then delete",
        [(2, 7), (3, 9)],
    ),
    (
        "bigquery",
        "create or replace table t (id int64 options (description = 'x'), v int64,"
        " primary key (id) not enforced) partition by id cluster by v options (labels = []);"
        " insert t values (1, 1), (1, 1)",
        [(1, 1), (1, 1)],
    ),
    (
        "snowflake",
        "merge into t using s on t.id = s.id when matched then update all by name"
        " when not matched then insert all by name",
        [(1, 10), (2, 7), (3, 9)],
    ),
    ("postgres", "update t set v = t.v / s.v from s where s.id = t.id", [(1, 10), (2, 2)]),
    ("postgres", "delete from t using s where s.id = t.id and s.v / 2 = 3", [(1, 10)]),
    ("tsql", "update a set v = a.v / s.v from t a join s on a.id = s.id", [(1, 10), (2, 2)]),
    ("tsql", "update t set v = v * 0.19; insert t select 3, 2.7", [(1, 1), (2, 3), (3, 2)]),
    ("tsql", "insert t (v, id) values (2.7, 3)", [*START, (3, 2)]),
    (
        "tsql",
        "merge t using s on t.id = s.id when matched then update set v = s.v * 0.5"
        " when not matched then insert (id, v) values (s.id, s.v * 0.5);",
        [(1, 10), (2, 3), (3, 4)],
    ),
    ("postgres", "update t set v = v / 4.0", [(1, 3), (2, 5)]),
    ("tsql", "delete a from t a join s on a.id = s.id", [(1, 10)]),
    ("tsql", "update t set v = s.v from t left join s on t.id = s.id", [(1, None), (2, 7)]),
    ("mysql", "delete a from t a join s using (id)", [(1, 10)]),
]
NAMES = [
    ("bigquery", "select 1, id, v + 1, struct(1 as a).a from t", ["f0_", "id", "f1_", "a"]),
    ("postgres", "select count(*), max(v)::text, 1 from t", ["count", "max", "?column?"]),
    ("postgres", "select * from (select v::text from t) x", ["v"]),
    ("snowflake", "select sum(v) from t union all select 1", ["SUM(V)"]),
]
REFUSED = [
    ("bigquery", "select 1,\n  2\nfrom t for system_time as of x", "earlier time", 3),
    ("bigquery", "select 1,\n  format('%t', v) from t", "FORMAT", 2),
    ("bigquery", "select 1\nfrom t where (", "cannot be read as bigquery", 2),
    ("bigquery", "select 1,\n\n'open", "never closed", 3),
    ("bigquery", "select 1;\ncall p()", "call p()", 2),
    ("bigquery", "update t\nset s.a = 1 where true", "field of a struct", 2),
    ("bigquery", "select " + "(" * 5000 + "1" + ")" * 5000, "nest", 1),
    ("bigquery", "select " + "ln(" * 40 + "v" + ")" * 40, "nests too deeply", 1),
    ("snowflake", "select 1,\n  soundex(a)", "SOUNDEX", 2),
    ("tsql", "update q set v = 1 from (select * from t) q", "through a query", 1),
]


@pytest.fixture
def run(database):
    database.rows("create table t as from (values (1, 10), (2, 20)) t(id, v)")
    database.rows("create table s as from (values (7, 2), (9, 3)) t(v, id)")

    def run(sql, dialect, **options):
        translated = translate(sql, dialect, columns=database.columns, **options)
        return database.connection.execute(translated)

    return run


@pytest.mark.parametrize(("dialect", "sql", "expected"), WRITES)
def test_statement_leaves_the_rows_it_would_there(run, database, dialect, sql, expected):
    run(sql, dialect)
    assert database.rows("from t order by all") == expected


@pytest.mark.parametrize(
    "sql",
    [
        "merge t using s on t.id < s.id when matched then update set v = s.v",
        "update t set v = s.v from s where t.id < s.id",
    ],
)
def test_two_matches_for_one_row_fail(run, database, sql):
    with pytest.raises(duckdb.Error, match="at most one source row"):
        run(sql, "bigquery")
    assert database.rows("from t order by all") == START


@pytest.mark.parametrize(("dialect", "sql", "expected"), NAMES)
def test_outputs_keep_their_names(run, dialect, sql, expected):
    assert [column[0] for column in run(sql, dialect).description] == expected


@pytest.mark.parametrize(("dialect", "sql", "cause", "line"), REFUSED, ids=lambda v: str(v)[:30])
def test_refusal_names_the_construct_and_its_line(dialect, sql, cause, line):
    with pytest.raises(Error) as failure:
        translate(sql, dialect)
    assert cause in failure.value.message
    assert failure.value.line == line


def test_literal_columns_are_int64(run):
    select = "select 1 as a, null as b, if(v > 1, -1, null) as c, case when true then 1.5 end as d"
    types = [str(column[1]) for column in run(f"{select} from t", "bigquery").description]
    assert types == ["BIGINT", "BIGINT", "BIGINT", "DOUBLE"]


def test_names_stay_on_their_lines(run):
    with pytest.raises(duckdb.Error, match="LINE 4"):
        run("select -- the key\n  id,\n  v / 2 as half,\n  t.missing\nfrom t", "bigquery")


def test_tables_are_renamed_and_ctes_are_not(run):
    sql = "with old as (select old.id from `my-p.d.old`) select max(id) from old"
    assert run(sql, "bigquery", rename={("my-p", "d", "old"): ("main", "s")}.get).fetchall() == [
        (3,)
    ]


def test_a_changed_column_type_is_translated_anew(run, database):
    assert run("select max(v) / 3 from t", "snowflake").description[0][1] == "DECIMAL(38,6)"
    database.rows("alter table t alter v type double")
    assert run("select max(v) / 3 from t", "snowflake").fetchall() == [(20 / 3,)]


def test_a_long_chain_of_terms_is_not_nesting(run):
    assert run("select " + " + ".join(["v"] * 400) + " from t", "bigquery").fetchone() == (4000,)


def test_dialect_names():
    assert [check("BigQuery"), check("sqlserver"), check("mysql")] == ["bigquery", "tsql", "mysql"]
    with pytest.raises(Error, match="Did you mean 'snowflake'"):
        check("snowflak")


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "postgres", "tsql", "spark", "mysql"])
def test_a_quoted_name_survives(run, dialect):
    name = "a\"b`c'd\\e"
    assert run(f"select 1 as {quote(name, dialect)}", dialect).description[0][0] == name

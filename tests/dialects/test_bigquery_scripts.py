import pytest

from nbtools.dialects.script import Script
from nbtools.errors import Error

SCRIPTS = {  # the script, then a select list over t, which holds id 1 and 2
    "watermark": ("declare w default (select max(id) from t)", "countif(id < w)", 1),
    "typed and unset": ("declare a, b int64", "max(coalesce(a, b, 5))", 5),
    "set": (
        "declare d date default '2024-01-31'; set d = date_add(d, interval 1 day)",
        "cast(d as string)",
        "2024-02-01",
    ),
    "set several": ("declare a, b int64; set (a, b) = (select as struct 1, 2)", "a * 10 + b", 12),
    "swap": ("declare a default 1; declare b default 2; set (a, b) = (b, a)", "a", 2),
    "array": ("declare ids array<int64> default [2, 3]", "countif(id in unnest(ids))", 1),
    "field": ("declare s default struct(1 as a, 7 as b)", "max(id + s.b)", 9),
    "field's type": (
        "declare S struct<a struct<d date>> default struct(struct(date '2024-01-31'))",
        "cast(date_add(s.a.d, interval 1 day) as string)",
        "2024-02-01",
    ),
    "fields in statements": (
        "declare s default (select as struct max(id) as hi from t); declare n default s.hi;"
        " if s.hi = n then delete t where id = s.hi; end if",
        "max(id)",
        1,
    ),
    "all fields": ("declare s default struct(7 as b)", "(select b from (select s.*))", 7),
    "fields by position": (
        "declare s, z struct<lo int64, hi int64> default (select as struct 3, 4);"
        " set s = (select as struct min(id) as hi, max(id) as lo from t)",
        "z.hi * 100 + s.lo * 10 + s.hi",
        412,
    ),
    "keys and indexes": (
        "alter table `p.d.t` add primary key (id) not enforced; insert t values (2);"
        " alter table t drop primary key if exists; create search index i on t(all columns)",
        "count(*)",
        3,
    ),
    "table wins": ("declare t default struct(9 as id)", "max(t.id)", 2),
    "alias elsewhere": (
        "declare s default struct(9 as id)",
        "s.id + (select max(s.id) from t as s)",
        11,
    ),
    "column wins": ("declare id default 9", "max(id)", 2),
    "case of names": ("DECLARE Top DEFAULT 3; SET TOP = top + 1;", "tOp", 4),
    "if": ("if (select count(*) from t) = 2 then delete t where id = 2; end if;", "max(id)", 1),
    "else": (
        "declare x default 0; if x = 1 then set x = 10; elseif case when x = 2 then true end then"
        " set x = 20; else if x = 0 then set x = 30; end if; end if",
        "x",
        30,
    ),
    "branch not taken": ("if false then select * from missing; end if", "max(id)", 2),
    "block": ("begin begin transaction; delete t where id = 2; commit; end;", "max(id)", 1),
    "return": ("return; delete t where true", "max(id)", 2),
    "strings": ("declare s default 'a;\\'end if'; # it's; fine\n/* ; */", "s", "a;'end if"),
    "only a comment": ("-- nothing", "max(id)", 2),
    "function": ("create temp function half(x int64) as (x / 2)", "max(half(id + 1))", 1.5),
    "execute": ("execute immediate 'delete t where id = ' || '2'", "max(id)", 1),
    "options": ("alter table t set options (description = 'x')", "max(id)", 2),
    "in _SESSION": ("create temp table _SESSION.u as select 7 as n", "(select n from u)", 7),
    "temp table": ("create temp table u as select 7 as n", "(select n from u)", 7),
}
FAULTS = {
    "select 1;\nwhile true do select 1; end while": ("WHILE", 2),
    "\nif true then select 1;": ("no END", 2),
    "select 1;\nend if": ("no open IF", 2),
    "\n\nset x = 1": ("no DECLARE", 3),
    "\nassert false as 'too few'": ("too few", 2),
    "if true then\nraise using message = 'stop'; end if": ("stop", 2),
    "begin select 1;\nexception when error then select 2; end": ("EXCEPTION", 2),
    "declare x\ndefault format('%t', 1)": ("FORMAT", 2),
}


@pytest.fixture
def script(database):
    database.rows("create table t as from (values (1), (2)) t(id)")
    return Script(database.rows, columns=database.columns)


@pytest.mark.parametrize(("text", "selected", "expected"), SCRIPTS.values(), ids=SCRIPTS)
def test_the_query_sees_what_the_script_did(script, database, text, selected, expected):
    script.run(text)
    assert database.rows(script.translate(f"select {selected} from t"))[0] == (expected,)


@pytest.mark.parametrize("text", FAULTS)
def test_a_fault_is_named_at_its_line(script, text):
    cause, line = FAULTS[text]
    with pytest.raises(Error, match=cause) as failure:
        script.run(text)
    assert failure.value.line == line


def test_a_rehearsal_learns_variables_and_writes_nothing(script, database):
    script.rehearse(
        "declare a default (select max(id) from t); declare b default (select max(d) from absent);"
        " declare c int64; set c = (select 1 from absent); delete t where true; set a = a + 1"
    )
    query = script.translate("select a, b, c, count(*) from t")
    assert database.rows(query) == [(3, None, None, 2)]


def test_a_variable_names_its_column_and_temp_tables_end(script, database):
    script.run("declare cutoff default 1; create temp table u as select cutoff")
    assert list(database.columns(("u",))) == ["cutoff"]
    script.close()
    assert database.columns(("u",)) == {}

from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nbtools.analysis.diff import compare
from nbtools.engines import connect
from nbtools.errors import Error
from nbtools.run import short_cuts

VALUES = {  # within a type, no two of these are the same value
    "int": ["1", "2", "3"],
    "double": ["0.0", "'-0.0'", "'nan'", "1.5"],
    "varchar collate nocase": ["'a'", "'A'", "''", "'NULL'"],
    "interval": ["'1 month'", "'30 days'", "'720 hours'"],
    "int[]": ["[]", "[null]", "[1]", "[1, null]"],
    "double[]": ["[0.0]", "['-0.0'::double]", "['nan'::double]"],
    "struct(a int, b varchar)": ["{a: null, b: null}", "{a: 1, b: 'x'}", "{a: 1, b: 'X'}"],
    "map(varchar, int)": ["map {}", "map {'a': 1}", "map {'a': null}"],
    "json": ["'null'", "'1'", "'{}'"],
}


def diff_of(engine, old, new, key=(), **options):
    return compare(engine, engine.temp_table(old), engine.temp_table(new), key, **options)


def counts(inserted=0, updated=0, deleted=0):
    return {"inserted": inserted, "updated": updated, "deleted": deleted}


@pytest.fixture(scope="module")
def shared_engine():
    engine = connect(":memory:")
    yield engine
    engine.close()


@st.composite
def tables(draw):
    types = draw(st.lists(st.sampled_from(sorted(VALUES)), min_size=1, max_size=3))
    row = st.tuples(*(st.sampled_from([*VALUES[name], "null"]) for name in types))
    old, new = (draw(st.lists(row, max_size=7, unique=draw(st.booleans()))) for _ in range(2))
    return types, old, new, draw(st.integers(0, len(types)))


@pytest.fixture(params=["as small tables", "by position first", "by hash first"])
def every_way(request, monkeypatch):
    if request.param != "as small tables":
        monkeypatch.setattr(short_cuts, "FEWEST_ROWS", 0)
        monkeypatch.setattr(short_cuts, "_mostly_in_place", lambda *_: "position" in request.param)


@settings(
    max_examples=80,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(case=tables())
def test_the_diff_is_the_least_that_turns_old_into_new(shared_engine, every_way, case):
    engine = shared_engine
    types, old_rows, new_rows, key_width = case
    bags = []
    for name, rows in (("old", old_rows), ("new", new_rows)):
        columns = ", ".join(f"c{index} {kind}" for index, kind in enumerate(types))
        engine.execute(f"create or replace table {name} ({columns})")
        if rows:
            listed = ", ".join(f"({', '.join(row)})" for row in rows)
            engine.execute(f"insert into {name} values {listed}")
        bags.append(Counter(engine.sample(engine.relation(name), 100).rows))
    key = [f"c{i}" for i in range(key_width)]
    diff = compare(engine, engine.relation("old"), engine.relation("new"), key)

    rows = diff.page(limit=100).rows
    gone, come = bags[0] - bags[1], bags[1] - bags[0]
    assert Counter(row.old for row in rows if row.old) == gone
    assert Counter(row.new for row in rows if row.new) == come
    assert diff.unchanged == (bags[0] & bags[1]).total()
    gone_keys, come_keys = (Counter(r[:key_width] for r in bag.elements()) for bag in (gone, come))
    assert diff.counts["updated"] == ((gone_keys & come_keys).total() if key else 0)
    for row in rows:
        if row.kind == "updated":
            assert row.changed == tuple(a != b for a, b in zip(row.old, row.new, strict=True))
            assert not any(row.changed[:key_width])


ACROSS_TYPES = {
    "wider integer": ("1::int", "1::bigint", True),
    "integer and float": ("3", "3.0::double", True),
    "decimal scales": ("1.5::decimal(4,1)", "1.50::decimal(10,2)", True),
    "decimal and float": ("0.1::decimal(4,1)", "0.1::double", True),
    "a digit lost in a float": ("9007199254740993::bigint", "9007199254740992::double", False),
    "too big for bigint": ("(2::hugeint << 100)", "null::int", False),
    "rounding": ("2", "1.6::decimal(4,1)", False),
    "date and midnight": ("date '2024-01-01'", "timestamp '2024-01-01'", True),
    "date and noon": ("date '2024-01-01'", "timestamp '2024-01-01 12:00:00'", False),
    "number and its text": ("7", "'7'", True),
    "leading zero": ("7", "'07'", False),
    "text that is no number": ("7", "'seven'", False),
    "untyped null": ("null", "null::date", True),
    "lists": ("[1]::int[]", "[1]::bigint[]", True),
    "union members": (
        "union_value(a := 1)::union(a int, b int)",
        "union_value(b := 1)::union(a int, b int)",
        False,
    ),
    "variants": ("1::variant", "'1'::variant", False),
}


@pytest.mark.parametrize(("old", "new", "same"), ACROSS_TYPES.values(), ids=ACROSS_TYPES)
def test_values_are_compared_across_types(engine, every_way, old, new, same):
    old, new = f"select 1 as id, {old} as v", f"select 1 as id, {new} as v"
    keyed, keyless = diff_of(engine, old, new, ["id"]), diff_of(engine, old, new)
    assert keyed.counts == counts(updated=int(not same))
    assert keyless.counts == counts(inserted=int(not same), deleted=int(not same))
    assert len(keyed.sample) == keyed.total
    assert len(keyless.page(sort="v").rows) == keyless.total


def test_a_second_copy_of_a_row_is_an_insert(engine):
    assert diff_of(engine, "select 1 a", "select 1 a union all select 1").counts == counts(1)


def test_columns_of_one_side_are_reported_but_not_compared(engine):
    diff = diff_of(engine, "select 1 id, 'x' gone, 5 v", "select 5 V, 1 ID, 'y' come", ["Id"])
    assert diff.counts == counts()
    changes = [(column.name, column.added, column.removed) for column in diff.column_changes]
    assert changes == [("come", True, False), ("gone", False, True)]


def test_an_added_column_can_count_as_null_before(engine):
    new = "from (values (1, 'red'), (2, null)) t(id, colour)"
    diff = diff_of(engine, "from (values (1), (2)) t(id)", new, ["id"], absent_is_null=True)
    assert (diff.counts, diff.changes_per_column) == (counts(updated=1), {"colour": 1})


def test_the_users_names_never_meet_ours(engine):
    row = """select 1 as kind, {} as old_0, 2 as "a ""b", 3 as r, 4 as surplus, 5 as old_0_old"""
    diff = diff_of(engine, row.format(1), f"{row.format(2)} from range(2)", ["kind"])
    assert diff.counts == counts(inserted=1, updated=1)
    assert diff.updated.loc[0, ["old_0", "old_0_old", "old_0_old_"]].tolist() == [2, 5, 1]


def test_one_key_shared_by_many_rows_is_not_joined_with_itself(engine):
    rows = "select 1 as day, range + {} as id from range(50000)"
    assert diff_of(engine, rows.format(0), rows.format(1), ["day"]).counts == counts(updated=1)


@pytest.mark.parametrize(
    ("key", "message"), [("idd", "Did you mean 'id'"), ("extra", "only in the second")]
)
def test_a_key_must_be_on_both_sides(engine, key, message):
    with pytest.raises(Error, match=message):
        diff_of(engine, "select 1 id", "select 1 id, 2 extra", [key])


class TestReading:
    @pytest.fixture(params=[0, 100], ids=["long", "short"])
    def diff(self, engine, request, monkeypatch):
        monkeypatch.setattr("nbtools.results.diff._MOST_ROWS_READ_WHOLE", request.param)
        old = "select range id, 'it''s ' || range as note, 0 n from range(30)"
        new = "select range id, 'it''s ' || range as note, range % 2 n from range(10, 45)"
        return diff_of(engine, old, new, ["id"])

    def test_frames(self, diff):
        assert diff.counts == counts(15, 10, 10)
        assert diff.inserted["id"].tolist() == list(range(30, 45))
        assert diff.deleted["id"].tolist() == list(range(10))
        assert diff.updated.iloc[0].to_dict() == {
            **{"id": 11, "note": "it's 11", "n": 1},
            **{"note_old": "it's 11", "n_old": 0},
        }

    def test_the_sample_has_every_kind(self, diff):
        assert [row.values[0] for row in diff.sample] == ["30", "31", "11", "13", "0", "1"]

    def test_changes_per_column(self, diff):
        assert diff.changes_per_column == {"n": 10}

    @pytest.mark.parametrize("descending", [False, True])
    def test_pages_hold_each_row_once_and_in_order(self, diff, descending):
        pages = [
            diff.page(sort="n", descending=descending, offset=at, limit=4) for at in range(0, 40, 4)
        ]
        rows = tuple(row for page in pages for row in page.rows)
        assert rows == diff.page(sort="n", descending=descending, limit=99).rows
        values = [row.values[2] for row in rows]
        assert len(rows) == 35 and values == sorted(values, reverse=descending)

    def test_filters(self, diff):
        assert diff.page(kinds=["deleted"]).total == 10
        assert diff.page(kinds="deleted").total == 10
        with pytest.raises(Error, match="kinds of change"):
            diff.page(kinds=["delete"])
        assert diff.page(search="IT'S 4").total == 6
        assert diff.page(search="%").total == 0
        assert (diff.page(column="n").total, diff.page(column="note").total) == (10, 0)


def test_the_changes_go_when_the_diff_does(engine):
    stored = "select count(*) from duckdb_tables() where table_name like '_nbtools_diff%'"
    diff = diff_of(engine, "select 1 a", "select 2 a")
    assert engine.value(stored) == 1
    del diff
    assert engine.work(lambda: engine.value(stored)) == 0


@pytest.mark.parametrize("copies", [1, 2])
def test_a_key_may_be_an_expression(engine, copies):
    old, new = (f"select '{email}' as email from range({copies})" for email in ("A@x", "a@X"))
    assert diff_of(engine, old, new, ["lower(email)"]).counts == counts(updated=copies)

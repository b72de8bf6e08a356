"""The comparison by position gives what the join gives, or stands aside."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbtools.analysis import lockstep
from nbtools.analysis.diff import compare
from nbtools.engines import connect
from nbtools.run.pairing import Pairing

VALUES = ["0.0", "'-0.0'", "'nan'", "null"]
SERIAL = "select range as id, range % 7 as v from range(300000)"


@pytest.fixture(scope="module")
def engine():
    engine = connect(":memory:")
    yield engine
    engine.close()


def changes_of(engine, old, new):
    """The rows of the change table made in lockstep, or None; and those made the general way."""
    old, new = engine.temp_table(old), engine.temp_table(new)
    pairing = Pairing(engine, engine.columns(old), engine.columns(new), ["id"])

    def create(select):
        return str(engine.temp_table(select))

    def read(relation, counts, unchanged):
        rows = engine.rows(f"select columns(*)::varchar from {relation} order by all")
        return rows, counts, unchanged

    stored = lockstep.store(engine, pairing, old, new, create)
    return stored and read(*stored), read(*pairing.store(str(old), str(new), create))


@st.composite
def serial_table(draw, start):
    skipped = draw(st.sets(st.integers(0, 39), max_size=3))
    ids = [start + n for n in range(draw(st.integers(0, 4)), draw(st.integers(36, 40)))]
    edits = draw(st.dictionaries(st.sampled_from(ids), st.sampled_from(VALUES), max_size=20))
    rows = (
        f"('{id}'::bigint, {edits.get(id, 1)}::double)" for id in ids if id - start not in skipped
    )
    return f"from (values {', '.join(rows)}) as t(id, v)"


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([0, -20, -(2**63), 2**63 - 40]), st.integers(1, 4))
def test_serial_tables_give_the_changes_that_the_join_gives(engine, data, start, threads):
    engine.execute(f"set threads = {threads}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lockstep, "FEWEST_IDS", 5)
        patch.setattr(lockstep, "_MOST_MISSING", 0.2)
        found, wanted = changes_of(engine, *(data.draw(serial_table(start)) for _ in range(2)))
    assert found == wanted


NOT_SERIAL = {
    "shuffled": f"{SERIAL} order by hash(id)",
    "one row moved": f"{SERIAL} order by id = 5, id",
    "an id twice": f"from ({SERIAL} union all select 5, 0) order by id",
    "a null id first": f"select null::bigint as id, 0 as v union all {SERIAL}",
    "a null id last": f"{SERIAL} union all select null, 0",
    "every other id": "select range * 2 as id, 0 as v from range(300000)",
    "one long gap": "select range as id, 0 as v from range(600000) where id = 0 or id > 99999",
    "other ids": "select range as id, 0 as v from range(300000, 600000)",
    "text ids": f"select id::text as id, v from ({SERIAL})",
    "no rows": f"{SERIAL} limit 0",
}


@pytest.mark.parametrize("other", NOT_SERIAL.values(), ids=NOT_SERIAL)
def test_other_tables_are_left_to_the_join(engine, other):
    for sides in ((SERIAL, other), (other, SERIAL)):
        old, new = map(engine.temp_table, sides)
        pairing = Pairing(engine, engine.columns(old), engine.columns(new), ["id"])
        assert lockstep.store(engine, pairing, old, new, pytest.fail) is None


def test_a_large_diff_is_made_in_lockstep(engine, monkeypatch):
    monkeypatch.delattr(Pairing, "store")
    new = f"select id + 10 as id, (id + 10) % 7 + (id = 8)::int as v from ({SERIAL}) where id <> 99"
    diff = compare(engine, engine.temp_table(SERIAL), engine.temp_table(new), ["id"])
    assert diff.counts == {"inserted": 10, "updated": 1, "deleted": 11}
    assert diff.unchanged == 299_988


def test_rows_that_fall_out_of_step_are_left_to_the_join(engine, monkeypatch):
    by_position = Pairing.changes_by_position
    monkeypatch.setattr(
        Pairing,
        "changes_by_position",
        lambda self, old, new: by_position(self, old, f"(from {new} order by id = 5, id)"),
    )
    diff = compare(engine, engine.temp_table(SERIAL), engine.temp_table(SERIAL), ["id"])
    assert (diff.total, diff.unchanged) == (0, 300_000)

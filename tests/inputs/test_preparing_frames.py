from decimal import Decimal
from uuid import uuid4

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nbtools.errors import Error
from nbtools.inputs.frames import is_frame, prepare

IDS = {"id": [3, None]}
FRAMES = {
    "pandas": pd.DataFrame(IDS),
    "pandas category": pd.DataFrame(IDS, dtype="category"),
    "polars": pl.DataFrame(IDS),
    "polars lazy": pl.LazyFrame(IDS),
    "arrow table": pa.table(IDS),
    "arrow batch": pa.record_batch(IDS),
}


def as_text(engine, frame):
    return engine.sample(f"from {engine.expose('frame', prepare(frame))}", 5000)


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_null_leaves_integers_whole(engine, frame):
    assert is_frame(frame)
    assert as_text(engine, frame).rows == [("3",), (None,)]


def test_polars_columns_with_only_nulls_are_read(engine):
    grid = pl.Series([[[None], [None]]], dtype=pl.Array(pl.Null, (2, 1)))
    columns = {"*": [None], "^a$": [[None]], "part": [{"n": 1, "m": None}], "grid": grid, "n": [2]}
    assert as_text(engine, pl.DataFrame(columns)).rows == [
        (None, "[NULL]", "{'n': 1, 'm': NULL}", "[[NULL], [NULL]]", "2")
    ]


def test_python_objects_in_polars_are_not_read_as_addresses():
    with pytest.raises(Error, match="Column id of the frame holds Python objects"):
        prepare(pl.DataFrame({"id": [uuid4()]}))


def test_floats_stay_floats_and_the_frame_is_untouched(engine):
    frame = pd.DataFrame({"whole": [1.0, 2.0], "part": [1.5, None], "id": [3, None]})
    assert as_text(engine, frame).rows[0] == ("1.0", "1.5", "3")
    assert frame["id"].dtype == "float64"


def test_a_late_fraction_among_objects_is_not_rounded(engine):
    frame = pd.DataFrame({"n": pd.Series([1] * 4001 + [2.6, 1], dtype=object)})
    assert as_text(engine, frame).rows[-2] == ("2.6",)


def test_a_groupby_keeps_its_keys(engine):
    frame = pd.DataFrame({"city": ["a"], "fare": [1]}).groupby("city").agg({"fare": ["sum"]})
    assert [column.name for column in as_text(engine, frame).columns] == ["city", "fare_sum"]


@pytest.mark.parametrize(
    ("index", "names"),
    [(pd.to_datetime(["2024-01-31"]), ["index", "n"]), (["max"], ["index", "n"]), ([7], ["n"])],
)
def test_an_unnamed_index_is_kept_unless_it_numbers_the_rows(engine, index, names):
    frame = pd.DataFrame({"n": [1]}, index=index)
    assert [column.name for column in as_text(engine, frame).columns] == names


def test_other_values_are_not_frames():
    assert not is_frame(IDS)
    with pytest.raises(Error, match="not dict"):
        prepare(IDS)


def test_a_rare_value_is_not_rounded_to_the_type_of_the_others(project):
    usual = [Decimal("1.5")] * 5001
    project.seed(pd.DataFrame({"v": [*usual, Decimal("1.2345"), *usual]}), "f")
    assert project.connection.execute("select min(v) from f").fetchall() == [(Decimal("1.2345"),)]

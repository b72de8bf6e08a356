import pytest

from nbtools.errors import Error
from nbtools.inputs import dbt_seed

COLUMNS = {  # the cells, and the type and values that dbt gives them
    "zeros": (["007"], "INTEGER", ["7"]),
    "whole fractions": (["1.0", "2.0"], "INTEGER", ["1", "2"]),
    "a real fraction": (["1", "2.5"], "DOUBLE", ["1.0", "2.5"]),
    "booleans": (["TRUE", "false"], "BOOLEAN", ["true", "false"]),
    "yes and no": (["yes", "no"], "VARCHAR", ["yes", "no"]),
    "all empty": (["", '""', "null"], "INTEGER", [None, None, None]),
    "odd null": (["a", "nUll"], "VARCHAR", ["a", "nUll"]),
    "single quotes": (["''", "a"], "VARCHAR", [None, "a"]),
    "hash": (["a", "#b"], "VARCHAR", None),
    "spaces": ([" a "], "VARCHAR", [" a "]),
    "offset": (["2024-01-01T10:00:00+02:00"], "TIMESTAMP", ["2024-01-01 10:00:00"]),
    "day": (["2024-01-31"], "DATE", ["2024-01-31"]),
    "day and moment": (["2024-01-31", "2024-01-31 10:00:00"], "VARCHAR", None),
    "written day": (["01/02/2024"], "VARCHAR", None),
}


@pytest.fixture
def read(tmp_path):
    def read(cells, **options):
        path = tmp_path / "codes.csv"
        path.write_text("id,v\n" + "".join(f"1,{cell}\n" for cell in cells))
        return dbt_seed.read(path, **options)

    return read


@pytest.mark.parametrize(("cells", "kind", "values"), COLUMNS.values(), ids=COLUMNS)
def test_a_column_has_dbts_type(engine, read, cells, kind, values):
    columns, rows = engine.sample(read(cells).sql, 10)
    assert (columns[1].type, [row[1] for row in rows]) == (kind, values or cells)


def test_lost_zeros_are_remarked_on_unless_the_type_is_declared(read):
    assert [remark.code for remark in read(["01234"]).remarks] == ["leading-zeros"]
    assert not read(["01234"], column_types={"v": "varchar"}).remarks


def test_a_large_integer_fails_as_in_dbt_with_the_cure(read):
    with pytest.raises(Error, match=r"column_types: \{v: bigint\}"):
        read(["3000000000"])


def test_a_fraction_is_not_rounded_into_an_existing_integer_column(engine, read):
    rows = read(["2.6"], existing=[("id", "INTEGER"), ("v", "INTEGER")])
    with pytest.raises(Error, match=r"cannot hold 2\.6"):
        engine.rows(rows.sql)


def test_a_ragged_row_is_named(read):
    with pytest.raises(Error, match=r"codes\.csv, line 3"):
        read(["a", "b,c"])

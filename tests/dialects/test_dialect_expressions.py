"""Each line of the .txt files is an expression and the result that its database documents."""

import csv
from fractions import Fraction
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbtools.dialects import translate
from nbtools.errors import Error

CASES = [
    (path.stem, *line.rsplit(" => ", 1))
    for path in sorted(Path(__file__).parent.glob("*.txt"))
    for line in path.read_text(encoding="utf-8").splitlines()
    if not line.startswith("#")
]
VALUES = [case for case in CASES if not case[2].startswith("! ")]
FAILURES = [case for case in CASES if case[2].startswith("! ")]


def printed(database, dialect, expression):
    sql = translate(f"select {expression}", dialect)
    return database.rows(f"select coalesce(v::varchar, 'NULL') from ({sql}) t(v)")[0][0]


def marked(case):
    return pytest.param(*case, marks=[pytest.mark.farmhash] * ("farm_fingerprint" in case[1]))


@pytest.mark.parametrize(("dialect", "expression", "expected"), [*map(marked, VALUES)])
def test_expression_gives_its_documented_value(empty_database, dialect, expression, expected):
    assert printed(empty_database, dialect, expression) == expected


@pytest.mark.parametrize(("dialect", "expression", "expected"), FAILURES)
def test_expression_fails_by_name(empty_database, dialect, expression, expected):
    with pytest.raises((Error, duckdb.Error)) as failure:
        printed(empty_database, dialect, expression)
    assert expected[2:].lower() in str(failure.value).split("\n")[0].lower()


@pytest.mark.postgres
def test_postgres_itself_gives_those_values(psql):
    cases = [case[1:] for case in VALUES if case[0] == "postgres"]
    script = "".join(f"select ({expression})::text;\n" for expression, _ in cases)
    found = [value for [value] in csv.reader(psql(script).splitlines())]
    assert found == [expected.removesuffix(".0") for _, expected in cases]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(-(10**17), 10**17), st.integers(-(10**9), 10**9).filter(bool))
def test_numeric_division_is_exact_to_nine_digits(empty_database, a, b):
    billionths = int(abs(Fraction(a, b)) * 10**9 + Fraction(1, 2))
    expected = Fraction(billionths if a * b > 0 else -billionths, 10**9)
    assert Fraction(printed(empty_database, "bigquery", f"numeric '{a}' / ({b})")) == expected


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.dates().filter(lambda day: day.year > 1000))
def test_weeks_start_on_sunday(empty_database, day):
    parts = f"[extract(week from date '{day}'), date_diff('{day}', date_trunc('{day}', week), day)]"
    expected = [int(day.strftime("%U")), int(day.strftime("%w"))]
    assert printed(empty_database, "bigquery", parts) == str(expected)

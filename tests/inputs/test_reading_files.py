import csv
import gzip
import io
import json
from datetime import UTC, date, datetime

import duckdb
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbtools.errors import Error
from nbtools.inputs import files, stopping
from nbtools.inputs.rows import ReadOptions

CLEAN = "city,zip,day,fare\nZürich,01234,2024-01-31,1234.5\nSão Paulo,99999,2024-02-01,\n"
COLUMNS = ["city VARCHAR", "zip VARCHAR", "day DATE", "fare DOUBLE"]
ROWS = [
    ("Zürich", "01234", date(2024, 1, 31), 1234.5),
    ("São Paulo", "99999", date(2024, 2, 1), None),
]
database = duckdb.connect()


def load(path, **options):
    rows = files.read(path, ReadOptions(**options))
    result = database.sql(rows.sql)
    columns = [f"{name} {kind}" for name, kind in zip(result.columns, result.types, strict=True)]
    return columns, result.fetchall()


@pytest.fixture
def write(tmp_path):
    def write(content, name="rides.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


SAVED_OTHERWISE = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "decimal commas": CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "spaced thousands": CLEAN.replace(",", ";").replace("1234.5", "1\u00a0234,5"),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "title": "Rides\n\n" + CLEAN,
    "title with a comma": "Rides, January\n" + CLEAN,
    "padded title": "Rides,,,\nExported,today,,\n,,,\n" + CLEAN,
    "excel's delimiter line": "sep=|\n" + CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
    "month first": CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
    "month names": CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", "1 Feb 2024"),
    "quoted decimal commas": CLEAN.replace("1234.5", '"1.234,5"'),
    "full-width digits": CLEAN.replace("1234.5", "\uff11\uff12\uff13\uff14\uff0e\uff15"),
    "iso among written dates": CLEAN.replace("2024-01-31", "31.01.2024"),
    "short years": CLEAN.replace("2024-01-31", "31-Jan-24").replace("2024-02-01", "1-FEB-24"),
    "not available": CLEAN.replace("01,\n", "01,N/A\n"),
}


@pytest.mark.parametrize("content", SAVED_OTHERWISE.values(), ids=SAVED_OTHERWISE)
def test_a_file_saved_otherwise_gives_the_clean_table(write, content):
    assert load(write(content)) == (COLUMNS, ROWS)


COLUMN_CASES = {  # the values, the type, and the last value as loaded
    "late fraction": (["1"] * 3000 + ["2.6"], "DOUBLE", 2.6),
    "late leading zero": (["1"] * 3000 + ["00123"], "VARCHAR", "00123"),
    "late first value": ([""] * 3000 + ["2024-01-31"], "DATE", date(2024, 1, 31)),
    "country codes": (["NO", "NA"], "VARCHAR", "NA"),
    "starts with a hash": (["a", "#b"], "VARCHAR", "#b"),
    "too long for a number": (["12345678901234567890123"], "VARCHAR", "12345678901234567890123"),
    "large id": (["9007199254740993"], "BIGINT", 9007199254740993),
    "phone number": (["+4915112345"], "VARCHAR", "+4915112345"),
    "product code": (["12E3"], "VARCHAR", "12E3"),
    "list of numbers": (['"1,2"'], "VARCHAR", "1,2"),
    "no such day": (["2024-02-30"], "VARCHAR", "2024-02-30"),
    "whole thousands": (["3", '"1,200"'], "BIGINT", 1200),
    "late fraction after thousands": (['"1,200"'] * 3000 + ["2.6"], "DOUBLE", 2.6),
    "minus sign": (["1.5", "\N{MINUS SIGN}0.75"], "DOUBLE", -0.75),
    "late brackets": (["1"] * 3000 + ['"(1,200)"'], "BIGINT", -1200),
    "trailing minus": (["1.5", "0.75-"], "DOUBLE", -0.75),
    "labels in brackets": (["(1)", "(2)"], "VARCHAR", "(2)"),
    "two signs": (["1", "(-2)"], "VARCHAR", "(-2)"),
    "full-width code": (["\uff11", "\uff10\uff17"], "VARCHAR", "\uff10\uff17"),
    "booleans": (["TRUE", "false"], "BOOLEAN", False),
    "afternoon": (["1/31/2024 1:05 PM"], "TIMESTAMP", datetime(2024, 1, 31, 13, 5)),
    "same either way": (["01/01/2024"], "DATE", date(2024, 1, 1)),
    "very long text": (["x" * 3_000_000], "VARCHAR", "x" * 3_000_000),
}


@pytest.mark.parametrize(("values", "kind", "last"), COLUMN_CASES.values(), ids=COLUMN_CASES)
def test_a_type_is_chosen_only_if_it_keeps_every_value(write, values, kind, last):
    columns, rows = load(write("id,v\n" + "".join(f"1,{value}\n" for value in values)))
    assert (columns[1], len(rows), rows[-1][1]) == (f"v {kind}", len(values), last)


HEADERS = {
    "years": ("name,2023,2024\nx,1,2\n", ["name", "2023", "2024"]),
    "pandas index": (",a\n0,x\n", ["column1", "a"]),
    "repeated": ("a,A,a\n1,2,3\n", ["a", "A_2", "a_3"]),
    "one column": ("name\nAl\nBo\n", ["name"]),
    "no rows": ("a,b\n", ["a", "b"]),
    "quotes": ('"it\'s","""x"""\n1,2\n', ["it's", '"x"']),
}


@pytest.mark.parametrize(("content", "names"), HEADERS.values(), ids=HEADERS)
def test_the_header_is_found(write, content, names):
    columns, rows = load(write(content))
    assert [column.split()[0] for column in columns] == names
    assert len(rows) == content.count("\n") - 1


REFUSED = {
    "extra field": ("a,b\n1,2\n3,4\n5,6,7\n", "rides.csv, line 4: This row has 3 fields"),
    "every row too long": ("a,b\n1,2,3,4,5\n6,7,8,9,10\n", "line 2"),
    "missing field": ('a,b\n"x\ny",2\n3\n', "line 4: This row has 1 field,"),
    "late ragged row": ("a,b\n" + "1,2\n" * 9000 + "3\n", "line 9002"),
    "open quote": ('a,b\n1,2\n3,"x\n', "line 3: A quote"),
    "day or month": ("id,due\n1,01/02/2024\n", "Column due is ambiguous: '01/02/2024'"),
    "two-digit year": ("id,due\n1,24/01/30\n", "--dates dmy or --dates ymd"),
    "thousands or decimals": ("id;price\n1;1.234\n", "Column price is ambiguous"),
    "empty": ("", "empty"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_file_is_refused_with_the_cause(write, content, message):
    with pytest.raises(Error) as refusal:
        load(write(content))
    assert message in str(refusal.value)


def test_options_settle_what_the_file_cannot(write):
    path = write("note;x\nid;due;price;city\n1;01/02/2024;1.234;Łódź\n".encode("cp1250"))
    options = {"skip": 1, "dates": "dmy", "decimal": ",", "encoding": "cp1250"}
    columns, rows = load(path, column_types={"id": "varchar", "price": "decimal(6,2)"}, **options)
    assert columns == ["id VARCHAR", "due DATE", "price DECIMAL(6,2)", "city VARCHAR"]
    assert rows == [("1", date(2024, 2, 1), 1234, "Łódź")]


def test_a_spreadsheets_day_numbers_are_dates_when_declared(write):
    assert load(write("day\n45322\n"), column_types={"day": "date"})[1] == [(date(2024, 1, 31),)]


@pytest.mark.parametrize("text", ["20240131", "45322.5", "2024-01-31 12:00"])
def test_a_declared_date_takes_other_spellings(write, text):
    assert load(write(f"v\n{text}\n"), column_types={"v": "date"})[1] == [(date(2024, 1, 31),)]


@pytest.mark.parametrize("text", ["T10:00:00Z", " 10:00:00 UTC", " 02:00:00.000 -0800"])
def test_a_warehouses_time_zone_is_read(write, text):
    assert load(write(f"v\n2024-01-31{text}\n"))[1] == [(datetime(2024, 1, 31, 10, tzinfo=UTC),)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("wrap", ["\n", "\r\n", " \r"])
def test_a_wrapped_name_loses_no_rows(write, wrap, end):
    content = f'id,"Credit{wrap}Limit"{end}1,2{end}3,4{end}'
    assert load(write(content)) == (["id BIGINT", "Credit Limit BIGINT"], [(1, 2), (3, 4)])


def test_a_key_that_was_saved_with_a_point_is_whole(write):
    columns, _ = load(write("rider_id,paid,version_id\n3.0,3.0,1.0\n,4.0,1.5\n"))
    assert columns == ["rider_id BIGINT", "paid DOUBLE", "version_id DOUBLE"]
    assert load(write('{"rider_id": 3.0, "paid": 3.0, "version_id": 1.5}', "a.json"))[0] == columns


@pytest.mark.parametrize(
    ("content", "names"), [(CLEAN, "city zip day fare"), ("name\nLee, Al\n", "name")]
)
def test_a_tsv_without_tabs_is_split_as_its_header_is(write, content, names):
    assert [column.split()[0] for column in load(write(content, "a.tsv"))[0]] == names.split()


def test_one_column_settles_another(write):
    _, rows = load(write("start;end;a;b\n01/02/2024;13/02/2024;1.234;0,5\n"))
    assert rows == [(date(2024, 2, 1), date(2024, 2, 13), 1234, 0.5)]


def test_a_declared_integer_does_not_round(write):
    with pytest.raises(duckdb.Error, match=r"cannot hold 2\.6"):
        load(write("n\n2.6\n"), column_types={"n": "int"})


@pytest.mark.parametrize(
    ("content", "codes"),
    [
        (CLEAN, []),
        ("Rides\n\n" + CLEAN, ["skipped-title"]),
        (CLEAN.encode("cp1252"), ["guessed-encoding"]),
        ('id,fare\n1,"12,25"\n', ["decimal-commas"]),
        ("1,Bern,2024-01-31\n2,Graz,2024-02-01\n", ["no-header"]),
        ("name,2023,2024\nx,1,2\n", []),
        ("id,n\n1,1\n2,#DIV/0!\n3,3\n", ["stray-value"]),
        ("id,due_date\n1,45322\n", ["serial-dates"]),
        ("id,n\n1,1\n2,2\n3,3\nTotal,6\n", ["total-row", "stray-value"]),
    ],
)
def test_what_was_assumed_is_said(write, content, codes):
    assert [remark.code for remark in files.read(write(content)).remarks] == codes


def test_a_gzipped_file_is_read_as_what_it_holds(write):
    assert load(write(gzip.compress(CLEAN.encode()), "rides.csv.gz")) == (COLUMNS, ROWS)


def test_stop_reaches_a_long_scan():
    def stop():
        raise KeyboardInterrupt

    with stopping.stoppable(stop), pytest.raises(KeyboardInterrupt):
        stopping.scan("select max(hash(range)) from range(1e12::bigint)")


def test_a_wide_file_is_read(write):
    names = [f"c{number}" for number in range(300)]
    assert load(write(",".join(names) + "\n" + ",".join("1" * 300)))[1] == [(1,) * 300]


def test_a_path_is_not_a_pattern(write):
    write("n\n2\n", "it's 1.csv")
    assert load(write("n\n1\n", "it's [1].csv"))[1] == [(1,)]


def test_a_missing_file_suggests_its_neighbour(write, project):
    with pytest.raises(Error, match=r"Did you mean '.*rides\.csv'"):
        project.seed(write(CLEAN).with_name("ride.csv"))


def test_a_workbook_is_read_from_its_first_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Cover"])
    sheet = book.create_sheet("rides")
    for row in [["Rides"], [], ["city", "zip", "day", "fare"], *ROWS]:
        sheet.append(row)
    book.save(path := tmp_path / "rides.xlsx")
    assert load(path) == (COLUMNS, ROWS)
    with pytest.raises(Error, match="only Sheet, rides"):
        load(path, sheet="trips")


TYPED_IN = {  # a column's cells, and what they load as
    "decimal commas": (["1.500,50", "800,00", 1.234], [1500.5, 800, 1.234]),
    "a list": (["1,2", "3,4"], ["1,2", "3,4"]),
    "both marks": (["800,00", "1.5"], ["800,00", "1.5"]),
    "dates": ([date(2024, 1, 5), "13.07.2022"], [date(2024, 1, 5), date(2022, 7, 13)]),
}


@pytest.mark.parametrize(("cells", "values"), TYPED_IN.values(), ids=TYPED_IN)
def test_a_sheets_text_cells_are_read_beside_its_true_values(tmp_path, cells, values):
    book = openpyxl.Workbook()
    for row in [("Typed\nin", "true"), *((cell, 1.234) for cell in cells)]:
        book.active.append(row)
    book.save(path := tmp_path / "typed.xlsx")
    assert load(path)[1] == [(value, 1.234) for value in values]


def test_parquet_keeps_its_types(tmp_path):
    (tmp_path / "day=1").mkdir()
    database.sql("select 1::tinyint as n, [1] as ns").to_parquet(f"{tmp_path}/day=1/x.parquet")
    assert load(tmp_path / "day=1/x.parquet") == (["n TINYINT", "ns INTEGER[]"], [(1, [1])])


RECORD = {"zip": "01234", "at": "2024-01-31T10:00:00.000", "due": "01-02-24"}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([RECORD]),
        json.dumps(RECORD),
        json.dumps({"rides": [RECORD]}).encode("utf-16"),
        json.dumps({"meta": {"page": 1}, "data": [RECORD]}, indent=2),
    ],
)
def test_json_rows_are_found(write, content):
    assert load(write(content, "rides.json"))[1] == [
        ("01234", datetime(2024, 1, 31, 10), "01-02-24")
    ]


UUID = "123E4567-E89B-12D3-A456-426614174000"
JSON_COLUMNS = {  # the values, the type, and the last value as loaded
    "written dates": (["01/02/2024", "", "13/02/2024"], "DATE", date(2024, 2, 13)),
    "numbers in quotes": (["1", " 2"], "VARCHAR", " 2"),
    "the word null": (["a", "null"], "VARCHAR", "null"),
    "both signs": ([1, -1], "BIGINT", -1),
    "past bigint": ([-1, 2**63], "HUGEINT", 2**63),
    "some numbers in quotes": ([1, "n/a", "2.5"], "DOUBLE", 2.5),
    "a mixture": ([1, [2]], "JSON", "[2]"),
    "uuid": ([UUID], "VARCHAR", UUID),
    "inner uuid": ([{"UUID": UUID}], "STRUCT(UUID VARCHAR)", {"UUID": UUID}),
    "a name like a type": ([{"id (UUID)": 1}], 'STRUCT("id (UUID)" BIGINT)', {"id (UUID)": 1}),
    "nothing yet": ([None], "VARCHAR", None),
}


@pytest.mark.parametrize(("values", "kind", "last"), JSON_COLUMNS.values(), ids=JSON_COLUMNS)
def test_json_keeps_every_value(write, values, kind, last):
    content = "\n".join(json.dumps({"id": 1, "v": value}) for value in values)
    columns, rows = load(write(content, "a.jsonl"))
    assert (columns[1], len(rows), rows[-1][1]) == (f"v {kind}", len(values), last)


def test_json_keys_that_differ_in_case_are_both_kept(write):
    assert load(write('[{"a": 1}, {"A": 2}]', "a.json"))[1] == [(1, None), (None, 2)]


def test_options_settle_what_json_cannot(write):
    path = write('{"due": "01/02/2024", "n": "7", "ns": [1], "at": 20240131}', "a.json")
    with pytest.raises(Error, match="Column due is ambiguous"):
        load(path)
    types = {"n": "int", "ns": "varchar[]", "at": "date"}
    _, rows = load(path, dates="mdy", column_types=types)
    assert rows == [(date(2024, 1, 2), 7, ["1"], date(2024, 1, 31))]


@pytest.mark.parametrize(
    ("value", "codes"),
    [({"id": 1, "items": [RECORD]}, ["nested-rows"]), ([{"id": 1, "data": [RECORD]}], [])],
)
def test_a_record_with_a_list_stays_one_row(write, value, codes):
    path = write(json.dumps(value), "a.json")
    assert [row[0] for row in load(path)[1]] == [1]
    assert [remark.code for remark in files.read(path).remarks] == codes


@pytest.mark.parametrize(
    "value", [[], {"rides": []}, {"data": [], "next": None}, {"errors": [RECORD], "data": []}]
)
def test_json_with_no_rows_needs_its_columns_named(write, value):
    path = write(json.dumps(value), "a.json")
    with pytest.raises(Error, match="no rows"):
        load(path)
    assert load(path, column_types={"id": "int", "at": "date"}) == (["id INTEGER", "at DATE"], [])


@pytest.mark.parametrize(
    "value", [{"id": 1, "tags": []}, [{"data": []}], {"data": [], "rows": [{"id": 1}]}]
)
def test_an_empty_list_within_a_row_is_a_value(write, value):
    assert len(load(write(json.dumps(value), "a.json"))[1]) == 1


TEXT = st.text(' ,;"\n\t#é|x', max_size=6).map("a{}".format)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    rows=st.lists(
        st.tuples(st.integers(-(2**63), 2**63 - 1), TEXT, st.dates(date(1000, 1, 1))), min_size=1
    ),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_is_written_is_read(tmp_path_factory, rows, delimiter, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("n", "text", "day"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert load(path)[1] == rows


def test_a_comma_that_is_asked_for_is_the_delimiter(project, tmp_path):
    (tmp_path / "tags.csv").write_text("tags\na;b\nc;d\n")
    project.seed(tmp_path / "tags.csv", delimiter=",")
    assert project.query("from tags").tags.tolist() == ["a;b", "c;d"]


@pytest.mark.parametrize("rows", ["", "2,,x\n"], ids=["no rows", "no days"])
def test_a_column_with_no_values_keeps_the_type_that_it_had(project, tmp_path, rows):
    for text in ("1,2024-03-01,5\n", rows):
        (tmp_path / "batch.csv").write_text(f"id,day,code\n{text}")
        project.seed(tmp_path / "batch.csv")
    types = project.query("describe batch").column_type.tolist()
    assert types == ["BIGINT", "DATE", "VARCHAR" if rows else "BIGINT"]

import pytest

LATER = "{% if is_incremental() %} where t > (select max(t) from {{ this }}) {% endif %}"
MERGE = "incremental_strategy='merge'"
REPLACE = "incremental_strategy='delete+insert'"
pytestmark = pytest.mark.usefixtures("either_record")


def load(project, config, *batches, select="select * from raw"):
    """Run once for each batch of (a, b, t) rows; returns the findings of each run."""
    project.model("m", f"{{{{ config(materialized='incremental', {config}) }}}}\n{select}")
    found = []
    for batch in batches:
        project.connection.execute("create or replace table raw (a int, b text, t date)")
        for a, b, day in batch:
            project.connection.execute(
                "insert into raw values (?, ?, ?)", [a, b, day and f"2024-03-0{day}"]
            )
        found.append(project.run("m")[0].findings)
    return found


ONE, TWO = [(1, "x", 1)], [(1, "x", 1), (1, "y", 1)]
LINES = [(1, "x", 1), (1, "y", 1), (2, "x", 1), (2, "y", 1)]
CASES = {
    "null in a composite key": ("unique_key=['a','b']", [[(1, None, 1)]] * 2, ["null-key"] * 2),
    "null key under merge": (f"{MERGE}, unique_key='a'", [ONE, [(None, "x", 2)]], ["", "null-key"]),
    "null in an expression": (
        "unique_key='lower(b)'",
        [ONE, [(1, None, 2)]],
        ["", "null-key"],
    ),
    "coalesced key": ("unique_key=\"coalesce(b, '?')\"", [[(1, None, 1)]] * 2, ["", ""]),
    "duplicates at first": ("unique_key='a'", [TWO, [(2, "x", 2)]], ["duplicate-key", ""]),
    "duplicates later": (f"{REPLACE}, unique_key='a'", [ONE, TWO], ["", "duplicate-key"]),
    "duplicates of a new key": (f"{MERGE}, unique_key='a'", [[], TWO], ["", "duplicate-key"]),
    "the same row twice": (f"{MERGE}, unique_key='a'", [ONE, ONE * 2], ["", ""]),
    "append with a key": (
        "incremental_strategy='append', unique_key='a'",
        [ONE, ONE],
        ["", "duplicate-key"],
    ),
    "by day": (f"{REPLACE}, unique_key='t'", [TWO, TWO], ["", ""]),
    "by day, by default": ("unique_key='t'", [TWO, TWO], ["", ""]),
    "by order": (f"{REPLACE}, unique_key='a'", [LINES, LINES], ["", ""]),
    "no key": ("on_schema_change='fail'", [TWO, TWO], ["", ""]),
    "merge outside": (
        f"{MERGE}, unique_key='a', incremental_predicates=[\"DBT_INTERNAL_DEST.b = 'y'\"]",
        [ONE, [(2, "x", 2)], [(1, "y", 3)]],
        ["", "", "key-outside-predicate"],
    ),
    "delete outside": (
        "unique_key=['a','t'], incremental_predicates=[\"b = 'y'\"]",
        [[(1, None, 1)], ONE],
        ["", "key-outside-predicate"],
    ),
    "inside": ("unique_key='a', incremental_predicates=[\"b = 'x'\"]", [ONE, ONE], ["", ""]),
}


@pytest.mark.parametrize(("config", "batches", "expected"), CASES.values(), ids=CASES)
def test_findings_appear_on_the_run_that_causes_them(project, config, batches, expected):
    runs = load(project, config, *batches)
    assert [" ".join(finding.code for finding in run) for run in runs] == expected
    assert all(finding.rows.rows and finding.cure for run in runs for finding in run)


def test_a_null_key_is_stored_again_as_in_dbt(project):
    load(project, "unique_key=['a','b']", [(1, None, 1)], [(1, None, 1)])
    assert len(project.query("from m")) == 2


def test_duplicate_key_shows_only_the_rows_that_share_a_key(project):
    [[finding]] = load(project, "unique_key='a'", [(2, "z", 1), *TWO])
    assert [row[:2] for row in finding.rows.rows] == [("1", "x"), ("1", "y")]


GUARDED = LATER.replace("max(t)", "coalesce(max(t), '1900-01-01')")
WATERMARKS = {
    "empty table": (LATER, [], ["null-watermark"]),
    "only nulls": (LATER, [(1, "x", None)], ["null-watermark"]),
    "nothing new": (LATER, [(1, "x", 2)], []),
    "with a default": (GUARDED, [], []),
}


@pytest.mark.parametrize(("where", "first", "codes"), WATERMARKS.values(), ids=WATERMARKS)
def test_null_watermark(project, where, first, codes):
    _, second = load(project, "tags=[]", first, ONE, select=f"select * from raw {where}")
    assert [finding.code for finding in second] == codes


def test_a_key_that_is_no_column_is_pointed_out_on_the_first_build(project):
    [[finding]] = load(project, "unique_key='aa'", ONE, select="select a as aaa from raw")
    assert (finding.code, finding.cure) == ("slip", "Did you mean 'aaa'?")


def test_dropped_column(project):
    load(project, "unique_key='a'", ONE, select="select a, b from raw")
    [[finding]] = load(project, "unique_key='a'", ONE, select="select * from raw")
    assert (finding.code, "selects t," in finding.message) == ("dropped-column", True)


EDITS = {
    "a value": ("select a, upper(b) as b, t from raw", ["sql-changed"]),
    "comments and spacing": ("-- all\nSELECT *\nfrom raw {# of it #}", []),
    "the filter": (f"select * from raw {LATER}", []),
}


@pytest.mark.parametrize(("select", "codes"), EDITS.values(), ids=EDITS)
def test_sql_changed_is_said_once_and_only_of_logic(project, select, codes):
    load(project, "unique_key='a'", ONE)
    first, second = load(project, f"{MERGE}, unique_key='a'", [(2, "y", 2)], [], select=select)
    assert ([finding.code for finding in first], second) == (codes, [])

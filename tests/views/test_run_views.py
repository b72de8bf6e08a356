import io
import re

import pandas as pd
import pytest

from nbtools import Error, views
from nbtools.results.run import Progress
from nbtools.views import progress
from nbtools.views.kit.screen import Screen

MERGE = """{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge') }}
select * from {{ ref('raw') }}
{% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}"""


def load(project, *rows):
    project.seed(pd.DataFrame(rows, columns=["id", "day", "status"]), name="raw")
    return project.run("orders")


@pytest.fixture
def shop(project):
    project.model("orders", MERGE)
    load(project, (1, 1, "open"), (2, 1, "open"))
    return project


def row_count(html):
    return len(re.findall(r"<tr", html.partition("<tbody>")[2]))


def test_an_incremental_run_shows_counts_changed_cells_and_folded_sql(shop):
    run = load(shop, (1, 2, "paid"), (3, 2, "open"))
    text, html = views.text(run), views.html(run)
    assert text.startswith("orders  ✓ success  incremental run (merge) · 3 rows\n1 inserted  1 upd")
    assert "open → paid" in text
    assert "<del>open</del> → <ins>paid</ins>" in html
    assert "<details><summary>Compiled SQL</summary>" in html


def test_a_first_build_shows_its_rows_and_a_rebuild_its_changes(project):
    texts = []
    for value in (1, 2):
        project.model("t", f"{{{{ config(materialized='table') }}}} select {value} as n")
        texts.append(views.text(project.run("t")))
    assert "inserted" not in texts[0]
    assert "Since the last run:  1 inserted  0 updated  1 deleted" in texts[1]


def test_a_build_summary_shows_the_rows_of_a_failing_test(shop):
    shop.yaml("models: [{name: orders, columns: [{name: status, data_tests: [unique]}]}]")
    with pytest.raises(Error) as raised:
        shop.build()
    text = views.text(raised.value.results)
    assert text.startswith("1 seed, 1 model, 1 test  ✗ failed  2 success · 1 fail")
    assert re.search(r"unique_orders_status: 1 failing row\n(.*\n){3}  open +2", text)


def test_a_finding_comes_with_its_rows_and_cure(shop):
    run = load(shop, (None, 2, "keyless"))
    text = views.text(run).partition("! null-key")[2]
    assert "keyless" in text and run[0].findings[0].cure in text


def test_the_diff_widget_filters_by_kind_and_column_and_reaches_past_runs(shop):
    load(shop, (1, 2, "paid"), (2, 2, "open"), (3, 2, "open"))
    screen = Screen(views.panel(shop.diff("orders")))
    assert row_count(screen.html) == 3
    assert row_count(screen.act("Changed column", "2")) == 1
    assert row_count(screen.act("Kind of change", "3")) == 0
    first_run = screen.act("Run", "1")
    assert "full build" in first_run and row_count(first_run) == 2


def test_a_diff_of_other_columns_says_which(project):
    old, new = pd.DataFrame({"id": [1], "a": ["x"]}), pd.DataFrame({"id": [2], "b": ["y"]})
    text = views.text(project.diff(old, new, key=["id"]))
    assert "a removed" in text and "b added" in text


def test_history_lists_runs_and_marks_the_undone(shop):
    load(shop, (3, 2, "open"))
    shop.undo("orders")
    assert re.search(r"2  merge, undone +1 +0 +0 +3", views.text(shop.history("orders")))


def test_drift_gives_each_reason_with_its_rows(shop):
    assert "✓ no drift" in views.text(shop.drift("orders"))
    load(shop, (1, 1, "open"), (3, 1, "late"))
    drift = shop.drift("orders")
    assert all(reason.message in views.text(drift) for reason in drift.reasons)
    screen = Screen(views.panel(drift))
    assert [row_count(screen.html), row_count(screen.act("Reason", "1"))] == [2, 1]


def test_the_replay_widget_opens_on_the_first_drift(shop):
    rows = pd.DataFrame({"id": [1, 2, 3], "day": [1, 3, 2], "batch": ["a", "b", "c"]})
    shop.seed(rows, name="raw")
    replay = shop.replay("orders", source="raw", by="batch")
    assert "✗ 1 row" in views.text(replay) and "✗ drifted" in views.text(replay[2])
    screen = Screen(views.panel(replay))
    assert "<b>Step 3: batch = c</b>" in screen.html
    assert "<b>Step 2: batch = b</b>" in screen.act("Previous")
    assert "<b>Step 1: batch = a</b>" in screen.act("Chart", "0")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "seconds", "written"),
    [
        (Terminal, 0.5, ""),
        (Terminal, 2, "\rRunning orders · 0 of 3 done · 2 s\x1b[K\r\x1b[K"),
        (io.StringIO, 2, ""),
        (io.StringIO, 20, "Running orders · 0 of 3 done · 20 s\n"),
    ],
)
def test_progress_is_shown_only_for_long_runs(monkeypatch, stream, seconds, written):
    monkeypatch.setattr("sys.stderr", stderr := stream())
    monkeypatch.setattr(progress, "monotonic", iter([0, seconds]).__next__)
    with progress.showing(Progress(3, "orders")) as tick:
        tick()
    assert stderr.getvalue() == written


def test_a_wide_diff_starts_with_its_key_and_what_changed(project):
    old = pd.DataFrame({f"c{n}": [n] for n in range(200)})
    diff = project.diff(old, old.assign(c150=-1, c170=-1), key=["c9"])
    screen = Screen(views.panel(diff))
    pages = views.html(diff), screen.html, screen.act("Changed column", "2")
    assert [re.findall(r">(c\d+)<br>", page)[:4] for page in pages] == [
        ["c9", "c150", "c170", "c0"],
        ["c9", "c150", "c170", "c0"],
        ["c9", "c170", "c150", "c0"],
    ]


def test_a_diff_without_a_key_says_how_to_see_updates(project):
    old, new = pd.DataFrame({"id": [1], "n": [1]}), pd.DataFrame({"id": [1], "n": [2]})
    assert "With --key, a changed row" in views.text(project.diff(old, new))
    assert "--key" not in views.text(project.diff(old, new, key=["id"]))


def test_a_build_shows_failures_first_and_folds_how_files_were_read(shop, tmp_path):
    (tmp_path / "titled.csv").write_text("A title\n\nid,n\n1,1\n2,1\n")
    assert "in seeds" not in views.text(shop.seed(tmp_path / "titled.csv"))
    shop.seed(pd.DataFrame({"id": [None], "day": [2], "status": ["open"]}), name="raw")
    shop.yaml("models: [{name: orders, columns: [{name: status, data_tests: [unique]}]}]")
    with pytest.raises(Error) as raised:
        shop.build()
    html = views.html(raised.value.results)
    assert re.search("✗ unique_orders.*null-key.*<summary>.*1 finding in seeds.*A title", html)


def test_assertions_are_shown_after_the_table_that_they_check(shell, capsys):
    sqlx = 'config {type: "table", assertions: {nonNull: ["id"]}} select 1 as id'
    shell.run_cell_magic("sqlx", "checked", sqlx)
    assert re.match(r"(?s)checked  ✓ success.*\n\w+  ✓ pass ", capsys.readouterr().out)


def test_the_hint_for_a_stale_snapshot_is_a_command_that_takes_snapshots(shop):
    config = "{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    shop.model("past", "{% snapshot past %}" + config + "from {{ ref('orders') }}{% endsnapshot %}")
    shop.build()
    shop.model("orders", MERGE + " -- edited")
    assert "%nb build -s state:modified+" in views.text(shop.run("orders"))


def test_a_stale_incremental_model_is_said_to_keep_its_older_rows(project):
    project.model("cents", "select round(1.5) as n")
    project.model("kept", "{{ config(materialized='incremental') }} from {{ ref('cents') }}")
    project.run()
    project.model("cents", "select floor(1.5) as n")
    assert "leaves older rows of kept as they are" in views.text(project.run("cents"))


def test_a_failed_ancestor_is_shown_like_the_model_that_it_stops(shell, capsys):
    shell.run_cell_magic("model", "staged --no-run", "select nonsense")
    capsys.readouterr()
    with pytest.raises(Error):
        shell.run_cell_magic("model", "child", "from {{ ref('staged') }}")
    assert capsys.readouterr().out.startswith("staged  ✗ error  view\nchild  skipped")


def test_a_failed_run_does_not_promise_that_running_again_will_do(shop):
    shop.model("orders", MERGE + " and nonsense")
    with pytest.raises(Error) as raised:
        shop.build()
    assert "runs them, once the failure is mended" in views.text(raised.value.results)


def test_a_replay_cuts_long_batch_values_short(shop):
    rows = pd.DataFrame({"id": [1, 2], "day": [2, 1], "batch": ["a" * 5000, "b" * 5000]})
    shop.seed(rows, name="raw")
    replay = shop.replay("orders", source="raw", by="batch")
    assert "a" * 100 not in Screen(views.panel(replay)).html
    assert "b" * 100 not in views.text(replay)


def test_a_column_of_many_sources_names_a_few_in_its_heading(project):
    names = [f"c{n:02}" for n in range(50)]
    project.seed(pd.DataFrame([range(50)], columns=names), name="raw")
    project.model("sums", f"select {' + '.join(names)} as total from {{{{ ref('raw') }}}}")
    heading, _, tree = views.text(project.lineage("sums", "total")).partition("\n")
    assert heading.endswith("raw.c11 and 38 more") and "raw.c49" in tree


def test_half_a_secret_is_not_left_by_cutting_an_expression_short(project, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hunter2" * 10)
    project.model("m", f"select '{'x' * 380}{'hunter2' * 10}' as padded")
    assert "hunter" not in views.text(project.lineage("m", "padded"))

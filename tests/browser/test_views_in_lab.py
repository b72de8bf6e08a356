import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

RIDE_DETAILS = """%%model ride_details
{{ config(materialized='incremental', unique_key=['city', 'ride_id'],
          incremental_strategy='merge') }}
select city, ride_id, started_at, fare, tip, payment, loaded_at from {{ ref('rides') }}
{% if is_incremental() %} where COLUMN > (select max(COLUMN) from {{ this }}) {% endif %}"""
BOTH_DAYS = """import pandas as pd, nbtools
days = pd.concat(map(pd.read_csv, ["data/rides.csv", "data/rides_later.csv"]))
nbtools.current().seed(days, name="rides");"""


@pytest.fixture
def rides(notebook):
    notebook.run("%load_ext nbtools\n%nb seed data/rides.csv")
    return notebook


def column(widget, index=0):
    return widget.locator(f"tbody td:nth-child({index + 1})")


def test_the_diff_widget(rides):
    rides.run(RIDE_DETAILS.replace("COLUMN", "loaded_at"))
    rides.run("%nb seed data/rides_later.csv --name rides")
    rides.screenshot(rides.run("%nb run -s ride_details"), "run")
    cell = rides.run("%nb diff ride_details")
    widget, cities = cell.locator(".nbt.live"), column(cell.locator(".nbt.live"), 1)
    expect(cities).to_have_text(["Boston", "Chicago", "Denver"])
    expect(widget.locator("ins").first).to_have_text("2.75")
    expect(cell.locator(".nbt:not(.live)")).to_be_hidden()
    assert "2 inserted" in rides.outputs[0]["data"]["text/plain"]
    rides.screenshot(widget, "diff")

    widget.get_by_role("button", name="2 inserted").click()
    expect(cities).to_have_text(["Boston", "Denver"])
    widget.get_by_role("button", name="All 3").press("Enter")
    widget.get_by_role("button", name="tip (1)").press("Space")
    expect(cities).to_have_text(["Chicago"])
    expect(widget.get_by_role("button", name="tip (1)")).to_be_focused()
    widget.get_by_text("Statements that ran").click()
    expect(widget.locator("details")).to_contain_text("merge into", ignore_case=True)
    widget.get_by_label("Run", exact=True).select_option(index=1)
    expect(cities).to_have_count(8)
    widget.get_by_role("searchbox").press_sequentially("denv")
    expect(cities).to_have_text(["Denver", "Denver"])


def test_the_replay_and_drift_widgets(rides):
    rides.run(BOTH_DAYS)
    rides.run(RIDE_DETAILS.replace("COLUMN", "started_at"))
    widget = rides.widget("%nb replay ride_details --source rides --by loaded_at")
    expect(widget).to_contain_text("Step 5: loaded_at = 2024-03-05 08:00:00")
    expect(column(widget, 1)).to_have_text(["Chicago", "Denver"])
    rides.screenshot(widget, "replay")

    widget.get_by_role("slider").press("ArrowLeft")
    expect(widget).to_contain_text("It equals a full refresh")
    widget.locator("svg [data-value='0']").click()
    expect(widget.get_by_role("slider")).to_have_value("0")
    widget.get_by_role("button", name="Changes").click()
    expect(column(widget, 1)).to_have_text(["Boston", "Chicago"])

    rides.run("%nb seed data/rides_later.csv --name rides")
    drift = rides.widget("%nb drift ride_details")
    rides.screenshot(drift, "drift")
    drift.get_by_role("button", name="deleted-upstream").click()
    expect(drift.locator("tbody tr.deleted")).to_have_count(7)


def test_the_table_pages_sorts_keeps_values_as_text_and_closes_with_its_cell(rides):
    rides.screenshot(rides.widget("%nb show rides"), "show")
    rides.run("%%model big\nselect range as n, '<i>$x$ ' || n || '</i>' as s from range(100000)")
    widget = rides.widget("%nb show big")
    numbers = column(widget)
    widget.get_by_label("Next page").click()
    expect(numbers.first).to_have_text("10")
    expect(column(widget, 1).first).to_have_text("<i>$x$ 10</i>")
    widget.locator("th button").first.dblclick()
    expect(numbers.first).to_have_text("99999")
    widget.get_by_role("searchbox").fill("$ 4242<")
    expect(numbers).to_have_text(["4242"])

    rides.run("import ipywidgets.widgets.widget as w; before = len(w._instances)")
    rides.run("%nb show big", index=3)
    rides.run("assert len(w._instances) == before")
    rides.run("%nb close")
    widget.get_by_label("Next page").click()
    expect(widget.get_by_role("alert")).to_contain_text("Error")


def test_tab_completes_in_a_model(rides):
    rides.run("%nb seed data/cities.csv")
    offered, keyboard = rides.page.locator(".jp-Completer-match"), rides.page.keyboard
    cell = rides.type("%%model m\nselect * from {{ ref('")
    keyboard.press("Tab")
    expect(offered).to_have_text(["cities", "rides"])
    offered.last.click()
    expect(cell.locator(".cm-content")).to_contain_text("ref('rides")

    rides.type("%%model m\nselect * from {{ ref('rides') }} where p")
    keyboard.press("Tab")
    expect(offered).to_have_text(["payment", "pickup_zip"])
    keyboard.press("Escape")


def test_progress_is_shown_and_leaves_nothing(rides, lab_folder):
    cell = rides.type(
        "%%model slow\nimport os, time\ndef model(dbt, session):\n"
        "    while not os.path.exists('progress_was_seen'): time.sleep(0.05)\n"
        "    return session.sql('select 1 as n')"
    )
    rides.page.keyboard.press("ControlOrMeta+Enter")
    expect(cell.locator(".jp-OutputArea")).to_contain_text("Running slow")
    (lab_folder / "progress_was_seen").touch()
    expect(cell.locator(".jp-OutputArea")).to_contain_text("success")
    expect(cell.locator("progress")).to_have_count(0)
    expect(cell.locator(".jp-OutputArea-child")).to_have_count(1)


def test_a_widget_whose_kernel_is_gone_says_so_and_reopens_as_its_static_form(rides):
    cell = rides.run("%nb show rides")
    heading = cell.locator(".nbt.live th button").first
    expect(heading).to_be_visible()
    rides.restart()
    heading.click()
    expect(cell.get_by_role("alert")).to_contain_text("Run the cell again")
    rides.reopen()
    expect(cell.get_by_text("Profile")).to_be_visible()
    expect(cell.get_by_text("model not found")).to_have_count(1)
    expect(cell.get_by_text("model not found")).to_be_hidden()

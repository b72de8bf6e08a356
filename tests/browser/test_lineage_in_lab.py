import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

PROJECT = """
%load_ext nbtools
import nbtools
project = nbtools.current()
project.seed("data/rides.csv")
project.seed("data/cities.csv")
table = "{{ config(materialized='table') }} "
project.model("paid_rides", "select *, fare + coalesce(tip, 0) as paid from {{ ref('rides') }}")
project.model("ride_details", table + '''select r.*, paid + booking_fee as total
from {{ ref('paid_rides') }} r join {{ ref('cities') }} using (city)''')
totals = table + "select city, sum(total) as revenue from {{ ref('ride_details') }} group by city"
project.model("city_totals", totals)
project.model("tips", "select city, tip from {{ ref('rides') }}")
project.yaml("models: [{name: city_totals, columns: [{name: city, data_tests: [unique]}]}]")
project.build()
project.model("city_totals", totals + " order by city")
"""


def view_box(svg):
    return [float(number) for number in svg.get_attribute("viewBox").split()]


def test_the_graph(notebook):
    notebook.run(PROJECT)
    widget = notebook.widget("%nb lineage")
    svg, nodes, page = widget.locator("svg.nbt-graph"), widget.locator("svg g"), notebook.page
    expect(nodes).to_have_count(7)
    expect(widget.locator("g.stale")).to_contain_text("city_totals")

    widget.locator("g[data-value$='.ride_details']").click()
    expect(widget.locator("path.lit")).to_have_count(5)
    widget.get_by_label("Follow a column").select_option(label="total")
    expect(widget).to_contain_text("from cities.booking_fee, rides.fare, rides.tip")
    notebook.screenshot(widget, "lineage")
    widget.get_by_role("button", name="Rows", exact=True).click()
    expect(widget).to_contain_text("of 8 rows")

    left, _, width, _ = view_box(svg)
    widget.get_by_label("Zoom in").click()
    assert view_box(svg)[2] < width
    widget.get_by_role("button", name="Fit").click()
    box = svg.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, box["y"] + 5, steps=3)
    page.mouse.up()
    assert view_box(svg)[0] < left - 50

    widget.get_by_label("Find a node").fill("tips")
    expect(widget.locator("g.missed")).to_have_count(6)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(widget.locator("g.chosen")).to_contain_text("tips")

    widget.get_by_role("button", name="Rebuild stale").click()
    expect(widget.locator("g.stale")).to_have_count(0)
    widget.get_by_label("Select, as").fill("+paid_rides")
    expect(nodes).to_have_count(2)


def test_a_graph_of_two_thousand_models(notebook):
    notebook.run(
        "%load_ext nbtools\nimport nbtools\nnbtools.current().model('m0', 'select 1 as id')\n"
        "for n in range(1, 2000):\n"
        "    nbtools.current().model(f'm{n}', \"from {{ ref('m%d') }}\" % (n // 2))"
    )
    widget = notebook.widget("%nb lineage")
    widget.get_by_label("Find a node").fill("m1234")
    node = widget.locator("g[data-value$='.m1234']")
    expect(node).to_be_in_viewport()
    node.click()
    expect(widget.get_by_label("Follow a column")).to_contain_text("id")
    notebook.screenshot(widget, "lineage-large")


def test_a_long_name_stays_inside_its_box(notebook):
    notebook.run("%load_ext nbtools")
    for name in (
        "accepted_values_orders_status__open__paid__shipped",
        "注文の明細と顧客ごとの合計",
    ):
        notebook.run(f"%%model {name} --no-run\nselect 1 as n")
    nodes = notebook.widget("%nb lineage").locator(".nbt-graph [data-value]")
    expect(nodes).to_have_count(2)
    for node in nodes.all():
        box, name = (node.locator(tag).first.bounding_box() for tag in ("rect", "text"))
        assert name["x"] + name["width"] < box["x"] + box["width"]

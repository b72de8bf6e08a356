import hashlib

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

ORDERS = """%%model orders
select * from (values
    ('EU-1', '7', 'new', 12.5::double), ('EU', '1-7', 'paid', 8), ('US', null, 'paid', 3),
    ('US', '', 'new', 4), ('JP', '2', 'paid', 9), ('JP', '2', 'paid', 9.5)
) as t(shop, code, status, amount)"""
KEYED = """%%model keyed
select {{ dbt_utils.generate_surrogate_key(['shop', 'code']) }} as order_key, status, amount
from {{ ref('orders') }}"""
PIVOT = """%%model by_shop
{{ config(materialized='incremental') }}
{% set statuses = dbt_utils.get_column_values(ref('orders'), 'status') %}
select
  shop,
  {{ dbt_utils.pivot('status', statuses) }}
from {{ ref('orders') }}
{% if is_incremental() %}
where shop not in (select shop from {{ this }})
{% endif %}
group by shop"""


def test_a_key_is_taken_apart(notebook):
    for cell in ("%load_ext nbtools", ORDERS, KEYED):
        notebook.run(cell)
    widget = notebook.widget("%nb keys keyed")
    expect(widget).to_contain_text("1 collision")
    notebook.screenshot(widget, "keys")

    widget.get_by_role("button", name="surrogate_key_treat_nulls").click()
    expect(widget).to_contain_text("NULL against empty text")
    widget.get_by_role("button", name="Move code earlier").click()
    expect(widget).to_contain_text("['code', 'shop']")
    widget.get_by_label("Value of shop").fill("<b>")
    expect(widget).to_contain_text(hashlib.md5(b"1-7-<b>").hexdigest())
    widget.get_by_role("button", name="amount", exact=True).press("Enter")
    expect(widget).to_contain_text("6 keys")
    expect(widget).to_contain_text("Fragile inputs")
    notebook.screenshot(widget, "keys-changed")


def test_a_piece_of_a_template_lights_up_its_sql(notebook):
    for cell in ("%load_ext nbtools", ORDERS, PIVOT, ORDERS.replace("'new', 4", "'void', 4")):
        notebook.run(cell)
    widget = notebook.widget("%nb trace by_shop")
    expect(widget).to_contain_text("Answer changed")
    lit = widget.get_by_role("group", name="SQL").locator(".chosen")

    widget.get_by_role("button", name="{% if is_incremental() %}").press("Enter")
    expect(lit.first).to_contain_text("where shop not in")
    widget.get_by_role("button", name="dbt_utils.pivot").click()
    expect(lit.first).to_contain_text('as "void"')
    notebook.screenshot(widget, "trace")

    widget.get_by_role("button", name="First and incremental").click()
    expect(widget.locator("mark").first).to_contain_text("where shop")
    widget.get_by_role("button", name="Parse and run").click()
    expect(widget).to_contain_text("Parse phase")
    notebook.screenshot(widget, "trace-phases")
    widget.get_by_role("button", name="Queries").click()
    expect(widget).to_contain_text("3 rows in")
    notebook.screenshot(widget, "trace-queries")

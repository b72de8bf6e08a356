import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

PROJECT = """%load_ext nbtools
import nbtools, pandas as pd
project, name = nbtools.current(), "a_long_name_" * 12
rows = pd.DataFrame({"id": [1], name: ["長い 文 " * 900], **{f"c{n}": [n] for n in range(200)}})
project.seed(rows, name="raw")
project.model("注文", '''{{ config(materialized='table', unique_key='id') }}
select {{ dbt_utils.star(ref('raw')) }},
{{ dbt_utils.generate_surrogate_key(['a_long_name_' * 12]) }} as k from {{ ref('raw') }}''')
project.run()
project.seed(rows.assign(**{name: "مرحبا" * 900}), name="raw")
project.run();"""


def test_widgets_keep_within_a_screen_and_show_what_is_chosen(notebook):
    notebook.run(PROJECT)
    for command in ("diff", "keys", "trace", "lineage"):
        widget = notebook.widget(f"%nb {command} 注文")
        assert widget.evaluate("box => box.scrollWidth <= box.clientWidth"), command
        assert widget.bounding_box()["height"] < 1100, command

    widget.get_by_role("button", name="Trace", exact=True).click()
    widget.get_by_role("button", name="generate_surrogate_key").click()
    lit = widget.get_by_role("group", name="SQL").locator(".chosen").first
    expect(lit).to_be_in_viewport()
    expect(lit).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")

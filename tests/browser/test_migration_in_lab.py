import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

SCRIPT = """%%migrate
-- Cash rides are settled elsewhere.
delete from rides where payment = 'cash';
update rides set tip = 0 where tip is null;
"""


def test_migration_shows_its_statements_and_makes_cells(notebook):
    notebook.run("%load_ext nbtools")
    notebook.run("%nb seed data/rides.csv")
    widget = notebook.widget(SCRIPT)
    expect(widget).to_contain_text("equal on these inputs")
    expect(widget).to_contain_text("is not true")
    notebook.screenshot(widget, "migration")

    widget.get_by_role("button", name="Inputs tried").click()
    expect(widget).to_contain_text("boundary values")

    widget.get_by_role("button", name="Put the models in new cells").click()
    expect(widget).to_contain_text("The cells are below")
    added = notebook.page.evaluate(
        "jupyterapp.shell.currentWidget.content.model.sharedModel.getCell(3).getSource()"
    )
    assert added.startswith("%%model rides_final\n{{ config(")
    expect(notebook.run(added, index=3)).to_contain_text("6 rows")

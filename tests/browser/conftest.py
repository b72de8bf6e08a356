"""One real JupyterLab and one Chromium for the session; each test gets a notebook and a kernel.

Set NBTOOLS_SCREENSHOTS to a folder to keep the pictures that the tests take.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 120
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "completer-extension/manager": {"providerTimeout": PATIENCE_SECONDS * 1000},
    "notebook-extension/tracker": {"windowingMode": "none"},
}

RUN_CELL = """async ({index, code, run}) => {
    const notebook = jupyterapp.shell.currentWidget.content;
    const cells = notebook.model.sharedModel;
    if (index === cells.cells.length) cells.addCell({cell_type: "code", metadata: {trusted: true}});
    cells.getCell(index).setSource(code);
    notebook.activeCellIndex = index;
    if (run) await jupyterapp.commands.execute("notebook:run-cell");
    return cells.getCell(index).getOutputs();
}"""

OPEN_NOTEBOOK = """async (path) => {
    const panel = await jupyterapp.commands.execute("docmanager:open", {path});
    await panel.context.ready;
    await panel.sessionContext.ready;
    await panel.sessionContext.session.kernel.info;
}"""

CLOSE_NOTEBOOK = """async () => {
    const panel = jupyterapp.shell.currentWidget;
    await panel.sessionContext.shutdown();
    panel.dispose();
}"""


class Notebook:
    """An open notebook. Its kernel starts in a folder that holds a copy of `data/`."""

    def __init__(self, page):
        self.page = page
        self.outputs = []  # those of the cell that ran last, as they would be saved
        self._cells = 0

    def run(self, code, index=None, fails=False):
        """Run the code in a new cell, or in cell `index`, and return that cell's locator."""
        cell = self._put(code, index, run=True)
        errors = [output for output in self.outputs if output["output_type"] == "error"]
        assert bool(errors) == fails, "\n".join(errors[0]["traceback"]) if errors else "no error"
        return cell

    def widget(self, code):
        """Run the code and return the locator of the widget that it shows."""
        widget = self.run(code).locator(".nbt.live")
        expect(widget).to_be_visible()
        return widget

    def type(self, code):
        """Leave the keyboard at the end of a new cell that holds the code."""
        cell = self._put(code, None, run=False)
        cell.locator(".cm-content").click()
        self.page.keyboard.press("ControlOrMeta+End")
        expect(cell.locator(".jp-mod-completer-enabled")).to_have_count(1)
        return cell

    def restart(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")

    def reopen(self):
        """Save the notebook, close it, and open it with a new kernel."""
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        path = self.page.evaluate("jupyterapp.shell.currentWidget.context.path")
        self.page.evaluate(CLOSE_NOTEBOOK)
        self.page.evaluate(OPEN_NOTEBOOK, path)

    def theme(self, name):
        """Switch to the "light" or the "dark" theme."""
        theme = f"JupyterLab {name.title()}"
        self.page.evaluate(
            "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})", theme
        )
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def screenshot(self, locator, name):
        """Save NAME-dark.png and NAME-light.png, if pictures are being kept."""
        if folder := os.environ.get("NBTOOLS_SCREENSHOTS"):
            self.page.mouse.move(0, 0)
            for theme in ("dark", "light"):
                self.theme(theme)
                locator.screenshot(path=Path(folder, f"{name}-{theme}.png"))

    def _put(self, code, index, run):
        if index is None:
            index, self._cells = self._cells, self._cells + 1
        self.outputs = self.page.evaluate(RUN_CELL, {"index": index, "code": code, "run": run})
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index)


@pytest.fixture(scope="session")
def lab_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    shutil.copytree(ROOT / "data", folder / "data")
    return folder


@pytest.fixture(scope="session")
def lab_url(lab_folder, tmp_path_factory):
    home = tmp_path_factory.mktemp("jupyter")
    for name, settings in SETTINGS.items():
        path = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    token = secrets.token_hex()
    environment = os.environ | {
        "IPYTHONDIR": str(home / "ipython"),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
        "JUPYTER_TOKEN": token,
        "NBTOOLS_WIDGETS": "1",
    }
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *("--port=0", "--expose-app-in-browser", "--LabApp.extension_manager=readonly"),
    ]
    log = home / "server.log"
    with log.open("w") as sink:
        server = subprocess.Popen(command, cwd=lab_folder, env=environment, stderr=sink)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        port = json.loads(next(home.glob("jpserver-*.json")).read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab?token={token}"
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="session")
def lab_page(lab_url):
    expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 4)
    with sync_playwright() as playwright:
        own = Path(playwright.chromium.executable_path).exists()
        system = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=None if own else system)
        page = browser.new_page(viewport={"width": 1100, "height": 1400}, device_scale_factor=1.5)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(lab_url)
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        yield page
        browser.close()


@pytest.fixture
def notebook(lab_page, lab_folder, lab_url):
    """A new notebook. The test fails if the page asks any other server for anything."""
    name = f"notebook_{len(list(lab_folder.glob('*.ipynb')))}.ipynb"
    kernel = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(nbformat.v4.new_notebook(metadata={"kernelspec": kernel}), lab_folder / name)
    addresses = []

    def note(request):
        addresses.append(request.url)

    lab_page.on("request", note)
    lab_page.evaluate(OPEN_NOTEBOOK, name)
    yield Notebook(lab_page)
    lab_page.evaluate(CLOSE_NOTEBOOK)
    lab_page.remove_listener("request", note)
    local = (lab_url.partition("/lab?")[0], "blob:", "data:")
    assert [address for address in addresses if not address.startswith(local)] == []

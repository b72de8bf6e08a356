"""What a cell leaves behind, in a real kernel that is asked as JupyterLab asks it."""

import os

import pytest
from jupyter_client.manager import start_new_kernel

RERUNS = 25
SETUP = """%load_ext nbtools
import time, nbtools
from ipywidgets.widgets.widget import _instances as open_widgets
from nbtools.views import progress

progress._QUIET_SECONDS = 0.2
project = nbtools.current()
project.model("orders", "{{ config(materialized='table') }} select 1 as id")
project.run("orders")
project.model("slow", '''import time
def model(dbt, session):
    time.sleep(0.5)
    return session.sql("select 1 as n")''')"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs code as the cell of that id, and returns the texts of the outputs that it leaves."""
    home = tmp_path_factory.mktemp("kernel")
    environment = os.environ | {"IPYTHONDIR": str(home), "NBTOOLS_WIDGETS": "1"}
    manager, client = start_new_kernel(cwd=home, env=environment)

    def run(code, cell="other", deleted=()):
        metadata = {"cellId": cell, "deletedCells": deleted}
        content = {"code": code, "silent": False}
        client.shell_channel.send(client.session.msg("execute_request", content, metadata=metadata))
        outputs, has_started = {}, False
        while True:
            message = client.get_iopub_msg(timeout=60)
            kind, content = message["msg_type"], message["content"]
            assert kind != "error", content
            has_started |= kind == "execute_input"
            if has_started and content.get("execution_state") == "idle":
                return list(outputs.values())
            if kind in ("display_data", "update_display_data", "execute_result", "stream"):
                place = content.get("transient", {}).get("display_id", message["msg_id"])
                outputs[place] = content.get("text") or content["data"].get("text/plain", "")

    try:
        run(SETUP)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


WIDGETS = {  # each of ours has a second one for its layout
    "%%model again\n{{ config(materialized='table') }} select random() as n": 0,
    "%nb diff orders": 2,
    "%nb show orders": 2,
    "project.show('orders')": 2,
    "%nb show orders\n%nb lineage": 4,
}


@pytest.mark.parametrize(("code", "count"), WIDGETS.items())
def test_a_cell_keeps_only_the_widgets_of_its_last_run(run, code, count):
    for _ in range(RERUNS):
        run(code, cell="repeated")
        assert run("len(open_widgets)") == [str(count)]
    assert run("len(open_widgets)", deleted=["repeated"]) == ["0"]


SLOW_CELLS = {
    "%nb run -s slow": ["slow"],
    "project.run('slow')\nproject.run('slow')": ["slow"],
    "project.run('slow')\nprint('first')\nproject.run('orders')": ["", "firs", "orde"],
}


@pytest.mark.parametrize(("code", "starts"), SLOW_CELLS.items())
def test_a_result_takes_the_place_of_the_progress_bar_unless_output_came_between(run, code, starts):
    assert [text[:4] for text in run(code)] == starts

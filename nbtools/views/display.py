"""Puts a result in a cell's output: the static record first, then any widget."""

import os
import sys
from typing import Any

from nbtools import views
lazy from nbtools.views.kit.widget import Widget

# Widgets hold their results and are never collected unless closed.
_MOST_OPEN = 100
_open: list[tuple[str | None, Widget]] = []
# A kernel can blank an output but not remove it, so the next output takes a blank one's place.
# Each is noted under the count of messages sent, and is of no use once another has followed it.
_blank: dict[int, str] = {}


def show(result: object, cell_id: str | None = None) -> None:
    """Display the result, or print its text where there is no notebook."""
    text = views.text(result)
    if not in_notebook():
        if text:
            print(text)
        return
    if text:
        publish({"text/plain": text, "text/html": views.html(result)})
    widget = views.widget(result) if widgets_enabled() else None
    if widget is not None:
        _shell().display_pub.publish(*widget._repr_mimebundle_() or ({}, {}))
        _keep(widget, cell_id)


def publish(bundle: dict[str, str], new_id: str = "") -> str:
    """Add an output to the cell. Returns the id by which to redraw it, if `new_id` offers one."""
    if _blank and (vacant := _blank.pop(_messages_sent(), "")):
        redraw(vacant, bundle)
        return vacant
    _blank.clear()
    _shell().display_pub.publish(bundle, transient={"display_id": new_id} if new_id else None)
    return new_id


def redraw(output_id: str, bundle: dict[str, str]) -> None:
    _shell().display_pub.publish(bundle, transient={"display_id": output_id}, update=True)


def erase(output_id: str) -> None:
    redraw(output_id, {})
    _blank[_messages_sent()] = output_id


def in_notebook() -> bool:
    return hasattr(_shell(), "kernel")


def widgets_enabled() -> bool:
    return os.environ.get("NBTOOLS_WIDGETS") != "0"


def _keep(widget: Widget, cell_id: str | None) -> None:
    shell = _shell()
    if _before_cell not in shell.events.callbacks["pre_run_cell"]:
        shell.events.register("pre_run_cell", _before_cell)
    _open.append((cell_id or _request().get("cellId"), widget))
    if len(_open) > _MOST_OPEN:
        _open.pop(0)[1].close()


def _before_cell(_info: object) -> None:
    """Close the widgets of the cell that is about to run again, and of those that are gone."""
    request = _request()
    cells = {request.get("cellId"), *request.get("deletedCells", ())} - {None}
    for entry in [entry for entry in _open if entry[0] in cells]:
        _open.remove(entry)
        entry[1].close()


def _messages_sent() -> int:
    sys.stdout.flush()
    sys.stderr.flush()
    shell = _shell()
    # The message for a cell's last value is made, and counted, before that value is shown.
    unsent = bool(getattr(shell.displayhook, "msg", None))
    return int(shell.display_pub.session.message_count) - unsent


def _request() -> dict[str, Any]:
    """What the front end said of the cell that is running."""
    return dict(getattr(_shell(), "parent_header", {}).get("metadata", {}))


def _shell() -> Any:
    """The running IPython, if any. The command line shows results too, and does not import it."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()

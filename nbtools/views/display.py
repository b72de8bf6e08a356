"""Puts a result in a cell's output: the static record first, then any widget."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from nbtools import views

if TYPE_CHECKING:
    from nbtools.views.kit.widget import Widget

# Widgets hold their results and are never collected unless closed.
_MOST_OPEN = 100
_open: list[tuple[str | None, Widget]] = []


def show(result: object, cell_id: str | None = None) -> None:
    """Display the result, or print its text where there is no notebook."""
    text = views.text(result)
    if not in_notebook():
        if text:
            print(text)
        return
    if text:
        _shell().display_pub.publish({"text/plain": text, "text/html": views.html(result)})
    widget = views.widget(result) if widgets_enabled() else None
    if widget is not None:
        _shell().display_pub.publish(*widget._repr_mimebundle_() or ({}, {}))
        _keep(widget, cell_id)


def close_widgets(*cell_ids: str) -> None:
    """Close the widgets of cells that are about to run again, or are gone."""
    for entry in [entry for entry in _open if entry[0] in cell_ids]:
        _open.remove(entry)
        entry[1].close()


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
    request = _request()
    close_widgets(*filter(None, [request.get("cellId"), *request.get("deletedCells", ())]))


def _request() -> dict[str, Any]:
    """What the front end said of the cell that is running."""
    return dict(getattr(_shell(), "parent_header", {}).get("metadata", {}))


def _shell() -> Any:
    """The running IPython, if any. The command line shows results too, and does not import it."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()

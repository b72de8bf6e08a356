"""The one Jupyter widget: it shows a panel's HTML and reports what the user touches."""

from pathlib import Path

import anywidget
import traitlets

from nbtools.views.kit.as_html import ROOT_CLASSES, asset
from nbtools.views.kit.controls import Panel
from nbtools.views.kit.screen import Screen

_MODULE = Path(__file__).with_name("widget.js").read_text(encoding="utf-8")


class Widget(anywidget.AnyWidget):
    _esm = traitlets.Unicode().tag(sync=True)
    style = traitlets.Unicode().tag(sync=True)
    classes = traitlets.Unicode().tag(sync=True)
    html = traitlets.Unicode().tag(sync=True)

    def __init__(self, panel: Panel) -> None:
        self.screen = Screen(panel)
        super().__init__(
            _esm=f"{_MODULE}\n{panel.script}",
            style=asset("static.css") + asset("widget.css") + panel.style,
            classes=f"{ROOT_CLASSES} live{' replaces-static' * panel.replaces_static}",
            html=self.screen.html,
        )
        self.on_msg(self._answer)

    def _answer(self, _widget: object, message: dict[str, object], _buffers: object) -> None:
        self.html = self.screen.act(str(message.get("control")), str(message.get("value")))
        self.send("done")

    def close(self) -> None:
        self.layout.close()  # a widget of its own, which would otherwise never be collected
        super().close()

    def __repr__(self) -> str:
        return "(An interactive view appears here when the cell is run in Jupyter.)"

"""A panel as HTML that follows the user's actions. It needs no browser, so tests drive it too."""

from nbtools.errors import Error
from nbtools.views.kit.blocks import Callout
from nbtools.views.kit.controls import Control, LiveRenderer, Panel


class Screen:
    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._controls: dict[str, Control] = {}
        self._content = self._problem = ""
        self.act()

    @property
    def html(self) -> str:
        return f'<div role="alert">{self._problem}</div><div>{self._content}</div>'

    def act(self, control: str = "", value: str = "") -> str:
        """Pass the value to the control of that label and redraw, or say why that failed."""
        renderer = LiveRenderer()
        try:
            if control in self._controls:
                self._controls[control].receive(value)
            self._content = renderer.view(self._panel.view())
            self._controls, self._problem = renderer.controls, ""
        except (Exception, KeyboardInterrupt) as error:  # no cell is running that could show it
            message = str(error) if isinstance(error, Error) else repr(error)
            self._problem = renderer.view(Callout("Error", message, tone="bad"))
        return self.html

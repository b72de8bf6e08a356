"""A result as text, static HTML and a widget.

The results in `results/NAME.py` are shown by `views/NAME.py`, which has `view(result) -> View`
and may have `panel(result) -> Panel | None`.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from nbtools.views.kit import View, to_text
lazy from nbtools.views.kit import to_html
lazy from nbtools.views.kit.controls import Panel
lazy from nbtools.views.kit.widget import Widget


def view(result: object) -> View:
    """The result's blocks, which another view may hold."""
    blocks: View = _module_for(type(result).__mro__).view(result)
    return blocks


def text(result: object) -> str:
    return to_text(view(result))


def html(result: object) -> str:
    return to_html(view(result))


def panel(result: object) -> Panel | None:
    """The result's interactive form, if it has one, which another panel may hold."""
    make = getattr(_module_for(type(result).__mro__), "panel", None)
    return make(result) if make else None


def widget(result: object) -> Widget | None:
    content = panel(result)
    if content is None:
        return None
    return Widget(content)


@cache
def _module_for(ancestry: tuple[type, ...]) -> ModuleType:
    for ancestor in ancestry:
        package, _, name = ancestor.__module__.rpartition(".")
        if package == "nbtools.results" and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
    raise TypeError(f"{ancestry[0].__name__} has no view")

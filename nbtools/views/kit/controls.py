"""Interactive blocks. Their state lives in the kernel; the browser only names what was touched."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from nbtools.errors import Error
from nbtools.views.kit import blocks as b
from nbtools.views.kit.as_html import HtmlRenderer

_LONGEST_SEARCH = 1000


class Control(b.Block, ABC):
    """A block that answers the user. Its label names it, to screen readers and in its panel."""

    def __init__(self, label: str) -> None:
        self.label = label

    @abstractmethod
    def draw(self, renderer: LiveRenderer) -> str: ...

    @abstractmethod
    def receive(self, value: str) -> None: ...


class Panel(ABC):
    """What a widget shows. Keep controls as attributes: `view` is called after each action."""

    # JavaScript that defines `enhance(root, send)`, which is called after each redraw.
    script = ""
    style = ""
    # Whether the static output just above says nothing more, and so is hidden while this is live.
    replaces_static = True

    @abstractmethod
    def view(self) -> b.View: ...


@dataclass(frozen=True, slots=True)
class Toolbar(b.Block):
    """Controls in a row. Those at the `end` are set against its far side."""

    start: b.View
    end: b.View = None


class Choice(Control):
    """One of a few options, all in sight: filters or tabs. `value` is the chosen option's key."""

    def __init__(self, label: str, options: Mapping[str, b.Text], value: str | None = None) -> None:
        super().__init__(label)
        self.options = options
        self.value = next(iter(options), "") if value is None else value

    def draw(self, renderer: LiveRenderer) -> str:
        buttons = "".join(
            f"<button {renderer.target(self, str(index))} "
            f'aria-pressed="{flag(key == self.value)}">{renderer.inline(text)}</button>'
            for index, (key, text) in enumerate(self.options.items())
        )
        label = renderer.escape(self.label)
        return f'<div class="choice" role="group" aria-label="{label}">{buttons}</div>'

    def receive(self, value: str) -> None:
        self.value = list(self.options)[position(value, len(self.options))]


class Select(Choice):
    """One of many options, in a drop-down list."""

    def draw(self, renderer: LiveRenderer) -> str:
        options = "".join(
            f'<option value="{index}"{" selected" * (key == self.value)}>'
            f"{renderer.inline(text)}</option>"
            for index, (key, text) in enumerate(self.options.items())
        )
        return f"<select {renderer.field(self)}>{options}</select>"


class Slider(Control):
    """One of a series of steps. `value` is the step's index."""

    def __init__(self, label: str, steps: Sequence[str], value: int = 0) -> None:
        super().__init__(label)
        self.steps, self.value = steps, value

    def draw(self, renderer: LiveRenderer) -> str:
        return (
            f'<input type="range" {renderer.field(self)} min="0" max="{len(self.steps) - 1}" '
            f'value="{self.value}" aria-valuetext="{renderer.escape(self.steps[self.value])}">'
        )

    def receive(self, value: str) -> None:
        self.value = position(value, len(self.steps))


class Search(Control):
    """A line of text, sent whenever the typing pauses."""

    def __init__(self, label: str, value: str = "") -> None:
        super().__init__(label)
        self.value = value

    def draw(self, renderer: LiveRenderer) -> str:
        return (
            f'<input type="search" {renderer.field(self)} value="{renderer.escape(self.value)}" '
            f'placeholder="{renderer.escape(self.label)}" maxlength="{_LONGEST_SEARCH}" '
            'spellcheck="false">'
        )

    def receive(self, value: str) -> None:
        self.value = value[:_LONGEST_SEARCH]


class Button(Control):
    def __init__(self, label: str, action: Callable[[], object], enabled: bool = True) -> None:
        super().__init__(label)
        self._action, self._enabled = action, enabled

    def draw(self, renderer: LiveRenderer) -> str:
        state = f'aria-disabled="{flag(not self._enabled)}"'
        return f"<button {renderer.target(self)} {state}>{renderer.inline(self.label)}</button>"

    def receive(self, value: str) -> None:
        if self._enabled:
            self._action()


class Picture(Control):
    """Markup whose parts can be chosen: those with a `data-value`, and `tabindex` for the keyboard.

    A part with a `data-keep` attribute is not redrawn until that attribute changes.
    """

    def __init__(self, label: str, markup: str, choose: Callable[[str], object]) -> None:
        super().__init__(label)
        self._markup, self._choose = markup, choose

    def draw(self, renderer: LiveRenderer) -> str:
        return f'<div role="group" {renderer.field(self)}>{renderer.scrub(self._markup)}</div>'

    def receive(self, value: str) -> None:
        self._choose(value)


class LiveRenderer(HtmlRenderer):
    """Draws controls as well, and remembers them: only what is on show can be acted on."""

    def __init__(self) -> None:
        super().__init__()
        self.controls: dict[str, Control] = {}
        self._names: dict[Control, str] = {}

    def block(self, block: b.Block) -> str:
        if isinstance(block, Control):
            return block.draw(self)
        if isinstance(block, Toolbar):
            end = self.view(block.end)
            return (
                f'<div class="toolbar">{self.view(block.start)}<div class="end">{end}</div></div>'
            )
        return super().block(block)

    def target(self, control: Control, value: str = "") -> str:
        """The attributes of an element that sends `value` to the control when it is pressed."""
        return f'data-control="{self._name(control)}" data-value="{self.escape(value)}"'

    def field(self, control: Control) -> str:
        """The attributes of an element that sends its own value to the control."""
        return f'data-control="{self._name(control)}" aria-label="{self.escape(control.label)}"'

    def _name(self, control: Control) -> str:
        if control not in self._names:
            name = self.prose(control.label)
            while name in self.controls:
                name += "+"
            self._names[control], self.controls[name] = name, control
        return self.escape(self._names[control])


def position(value: str, count: int) -> int:
    """An index that the browser sent."""
    if not (value.isdecimal() and int(value) < count):
        raise Error("That choice is no longer on offer.")
    return int(value)


def flag(value: bool) -> str:
    return "true" if value else "false"

"""What a view is made of. Blocks hold the user's text as it is; the renderers make it safe."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

type Tone = Literal["plain", "muted", "good", "warn", "bad", "info"]
type Style = Literal["normal", "strong", "code", "badge", "marked"]


@dataclass(frozen=True, slots=True)
class Span:
    """A few words with a look of their own. Its words must carry the meaning without its tone."""

    text: str
    tone: Tone = "plain"
    style: Style = "normal"


@dataclass(frozen=True, slots=True)
class Change:
    """A table cell's value before and after."""

    old: str | None
    new: str | None


type Text = str | Span | tuple[Text, ...]
type Cell = Text | Change | int | None


class Block:
    """A part of a view that starts on a new line."""

    __slots__ = ()


# Blocks nest freely in lists and generators; a string is a line and None is nothing.
type View = Block | str | Iterable[View] | None


@dataclass(frozen=True, slots=True)
class Heading(Block):
    title: str
    status: str = ""
    tone: Tone = "plain"
    detail: Text = ""


@dataclass(frozen=True, slots=True)
class Line(Block):
    text: Text
    tone: Tone = "plain"


@dataclass(frozen=True, slots=True)
class Items(Block):
    items: Sequence[Text]


@dataclass(frozen=True, slots=True)
class Facts(Block):
    facts: Mapping[str, Text]


@dataclass(frozen=True, slots=True)
class Table(Block):
    """Rows of data if it has `types`, when long values are cut short; else a table of remarks."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    types: Sequence[str] = ()
    total: int | None = None  # how many rows there are, if these are only some
    changes: Sequence[str] = ()  # for each row: "inserted", "updated", "deleted" or ""

    @classmethod
    def of_remarks(cls, columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Table:
        """A table without the columns in which nothing is said."""
        used = [index for index in range(len(columns)) if any(row[index] != "" for row in rows)]
        return cls([columns[i] for i in used], [[row[i] for i in used] for row in rows])


@dataclass(frozen=True, slots=True)
class Mark:
    """The characters `start:end` of some code."""

    start: int
    end: int
    tone: Tone = "info"


@dataclass(frozen=True, slots=True)
class Code(Block):
    text: str
    marks: Sequence[Mark] = ()
    first_line: int | None = None  # lines are numbered if this is given


@dataclass(frozen=True, slots=True)
class Fold(Block):
    """A section that opens on a click. Plain text shows its body, or `brief` if there is one."""

    title: Text
    body: View
    open: bool = False
    brief: str = ""


@dataclass(frozen=True, slots=True)
class Callout(Block):
    """Something to act on, such as a finding: a label, what is wrong, the evidence, the cure."""

    label: str
    message: Text
    body: View = None
    cure: Text = ""
    tone: Tone = "warn"


@dataclass(frozen=True, slots=True)
class SideBySide(Block):
    """Titled panes in a row, or one under another where there is no room."""

    panes: Mapping[str, View]


@dataclass(frozen=True, slots=True)
class Raw(Block):
    """SVG or HTML that its maker has escaped with `escape`, and what plain text shows instead."""

    markup: str
    text: View = None


def strong(text: str, tone: Tone = "plain") -> Span:
    return Span(text, tone, "strong")


def code(text: str) -> Span:
    return Span(text, style="code")


def muted(text: str) -> Span:
    return Span(text, "muted")


def badge(text: str, tone: Tone = "plain") -> Span:
    return Span(text, tone, "badge")


def marked(text: str) -> Span:
    """A table cell to draw the eye to."""
    return Span(text, "warn", "marked")


def joined(parts: Iterable[Text], separator: str = " · ") -> Text:
    """The parts that are not empty, with a separator between them."""
    return tuple(piece for part in parts if part for piece in (separator, part))[1:]


def words(text: Text) -> str:
    """The text without its looks."""
    if isinstance(text, tuple):
        return "".join(map(words, text))
    return text if isinstance(text, str) else text.text

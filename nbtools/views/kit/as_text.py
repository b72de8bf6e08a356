"""Blocks as plain text, for terminals and for a notebook's `text/plain`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nbtools.errors import plural
from nbtools.results.text import width
from nbtools.views.kit import blocks as b
from nbtools.views.kit.values import (
    LONGEST_TYPE,
    SIGNS,
    TONE_SIGNS,
    Cleaner,
    footnote,
    right_aligned,
)

_WIDTH = 120  # fixed, so that an output is the same on every screen
_LONGEST_VALUE = 48
_MOST_BANDS = 3  # a wide table of data is continued below itself, up to this many times over
_GAP = "  "


def to_text(view: b.View) -> str:
    return "\n".join(line.rstrip() for line in _Renderer().lines(view))


@dataclass(slots=True)
class _Column:
    name: str
    lines: list[str]  # all as wide as each other
    width: int
    has_marks: bool


class _Renderer(Cleaner):
    def lines(self, view: b.View) -> Iterator[str]:
        match view:
            case None:
                pass
            case str():
                yield from self.prose(view).split("\n")
            case b.Heading(title, status, tone, detail):
                parts = (title, status and TONE_SIGNS.get(tone, "") + status, detail)
                yield self.inline(b.joined(parts, _GAP))
            case b.Line(text):
                yield from self.inline(text).split("\n")
            case b.Items(items):
                for item in items:
                    yield from _hang("- ", self.inline(item))
            case b.Facts(facts):
                room = max(map(width, facts), default=0)
                for label, fact in facts.items():
                    yield from _hang(_pad(self.prose(label), room) + _GAP, self.inline(fact))
            case b.Table():
                yield from self.table(view)
            case b.Code():
                yield from self.code(view)
            case b.Fold(title, body, brief=brief):
                yield from self.inline((title, ": ", brief)).split("\n")
                yield from _indent(self.lines(None if brief else body))
            case b.Callout(label, message, body, cure, tone):
                head = self.inline((TONE_SIGNS.get(tone, ""), label, ": ", message)).split("\n")
                yield head[0]
                yield from _indent([*head[1:], *self.lines([body, b.Line(cure) if cure else None])])
            case b.SideBySide(panes):
                yield from self.lines(b.Fold(title, pane) for title, pane in panes.items())
            case b.Raw(text=text_form):
                yield from self.lines(text_form)
            case b.Block():
                pass  # a widget's control
            case _:
                for part in view:
                    yield from self.lines(part)

    def inline(self, text: b.Text) -> str:
        return self.prose(b.words(text))

    def cell(self, cell: b.Cell, is_data: bool) -> str:
        match cell:
            case str() if is_data:
                return self.value(cell, _LONGEST_VALUE)
            case None:
                return "NULL"
            case int():
                return f"{cell:,}"
            case b.Change():
                change = self.change(cell, _LONGEST_VALUE)
                return f"{self.cell(change.old, True)} → {self.cell(change.new, True)}"
            case b.Span(text, style="marked"):
                return f"[{self.value(text, _LONGEST_VALUE)}]"
        return self.inline(cell).replace("\n", " ")

    def table(self, table: b.Table) -> Iterator[str]:
        columns = [self.column(table, *pair) for pair in enumerate(right_aligned(table))]
        bands, left_out = _bands(columns) if table.types else ([columns], [])
        gutter = [""] * (3 if table.types else 2) + [SIGNS.get(kind, "") for kind in table.changes]
        for number, band in enumerate(bands):
            if number:
                yield ""
            for index, cells in enumerate(zip(*(column.lines for column in band), strict=True)):
                yield (f"{gutter[index]:2}" if table.changes else "") + _GAP.join(cells)
        if left_out:
            names = self.value(", ".join(column.name for column in left_out), _WIDTH - 30)
            yield f"({plural(len(left_out), 'more column')}: {names})"
        if note := footnote(table):
            yield f"({note})"

    def column(self, table: b.Table, index: int, right: bool) -> _Column:
        cells = [row[index] for row in table.rows]
        name = table.columns[index]
        head = [name and self.value(name, _LONGEST_VALUE)]
        if table.types:
            head.append(self.value(table.types[index], LONGEST_TYPE).lower())
        body = [self.cell(cell, bool(table.types)) for cell in cells]
        room = max(map(width, head + body))
        lines = [_pad(text, room, right) for text in (*head, "-" * room, *body)]
        return _Column(name, lines, room, any(isinstance(c, b.Change | b.Span) for c in cells))

    def code(self, code: b.Code) -> Iterator[str]:
        first = code.first_line
        digits = len(str((first or 0) + code.text.rstrip().count("\n")))
        for number, pieces in enumerate(self.code_lines(code), first or 0):
            margin = "" if first is None else f"{number:>{digits}} | "
            yield margin + "".join(piece for piece, _ in pieces)
            if any(mark and piece.strip() for piece, mark in pieces):
                carets = (_underline(piece, bool(mark)) for piece, mark in pieces)
                yield " " * len(margin) + "".join(carets)


def _bands(columns: list[_Column]) -> tuple[list[list[_Column]], list[_Column]]:
    """Split columns into screenfuls, and those with no room; columns with marks get room first."""
    room, kept = _WIDTH * _MOST_BANDS, set()
    for index in sorted(range(len(columns)), key=lambda i: i > 0 and not columns[i].has_marks):
        room -= columns[index].width + len(_GAP)
        if room >= 0:
            kept.add(index)
    bands: list[list[_Column]] = []
    room = 0
    for column in (columns[index] for index in sorted(kept)):
        if not bands or column.width > room:
            bands.append([])
            room = _WIDTH
        bands[-1].append(column)
        room -= column.width + len(_GAP)
    return bands, [column for index, column in enumerate(columns) if index not in kept]


def _pad(text: str, room: int, right: bool = False) -> str:
    fill = " " * (room - width(text))
    return fill + text if right else text + fill


def _underline(piece: str, is_marked: bool) -> str:
    fill = "^" if is_marked else " "
    return "\t".join(fill * width(part) for part in piece.split("\t"))


def _indent(lines: Iterable[str]) -> Iterator[str]:
    return (_GAP + line for line in lines)


def _hang(label: str, text: str) -> Iterator[str]:
    for index, line in enumerate(text.split("\n")):
        yield (" " * width(label) if index else label) + line

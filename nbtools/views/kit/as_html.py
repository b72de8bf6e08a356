"""Blocks as HTML. The tags alone carry the meaning, since GitHub strips styles and classes."""

import html
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from nbtools.errors import scrub
from nbtools.results.text import fits
from nbtools.views.kit import blocks as b
from nbtools.views.kit.values import (
    CHANGE_TONES,
    LONGEST_TYPE,
    SIGNS,
    TONE_SIGNS,
    Cleaner,
    footnote,
    reveal,
    right_aligned,
)

# Jupyter would otherwise typeset whatever stands between two dollar signs.
ROOT_CLASSES = "nbt tex2jax_ignore mathjax_ignore"

_LONGEST_VALUE = 60
_LONGEST_TOOLTIP = 1000
_LONGEST_UNWRAPPED = 40
_TAGS = {"normal": "span", "strong": "b", "code": "code", "badge": "b", "marked": "mark"}


def to_html(view: b.View) -> str:
    body = HtmlRenderer().view(view)
    return body and f'<div class="{ROOT_CLASSES}"><style>{asset("static.css")}</style>{body}</div>'


def escape(text: str) -> str:
    """The user's text, fit for an element or a quoted attribute of a `Raw` block."""
    return html.escape(reveal(scrub(text)))


@cache
def asset(name: str) -> str:
    """A stylesheet of the kit, on one line."""
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return "".join(line.strip() for line in lines if not line.startswith("/*"))


class HtmlRenderer(Cleaner):
    def escape(self, text: str) -> str:
        return html.escape(self.prose(text))

    def view(self, view: b.View) -> str:
        match view:
            case None:
                return ""
            case str():
                return self.block(b.Line(view))
            case b.Block():
                return self.block(view)
        return "".join(map(self.view, view))

    def block(self, block: b.Block) -> str:
        match block:
            case b.Heading(title, status, tone, detail):
                state = status and b.badge(TONE_SIGNS.get(tone, "") + status, tone)
                head = self.inline(b.joined([title and b.strong(title), state], " "))
                return f'<p class="head">{head} <span>{self.inline(detail)}</span></p>'
            case b.Line(text, tone):
                return f"<p{_classes(tone)}>{self.inline(text)}</p>".replace("\n", "<br>")
            case b.Items(items):
                return f"<ul>{''.join(f'<li>{self.inline(item)}</li>' for item in items)}</ul>"
            case b.Facts(facts):
                pairs = (
                    f"<dt>{self.inline(label)}</dt><dd>{self.inline(fact)}</dd>"
                    for label, fact in facts.items()
                )
                return f"<dl>{''.join(pairs)}</dl>"
            case b.Table():
                note = footnote(block)
                return self.table(block) + (note and f'<p class="muted note">{note}</p>')
            case b.Code():
                return self.code(block)
            case b.Fold(title, body, is_open):
                summary = f"<summary>{self.inline(title)}</summary>"
                return f"<details{' open' * is_open}>{summary}{self.view(body)}</details>"
            case b.Callout(label, message, body, cure, tone):
                first = b.Line((b.strong(TONE_SIGNS.get(tone, "") + label, tone), ": ", message))
                inner = self.view([first, body, b.Line(cure) if cure else None])
                return f'<div class="callout is-{tone}">{inner}</div>'
            case b.SideBySide(panes):
                parts = (self.view([b.Line(b.strong(name)), pane]) for name, pane in panes.items())
                return f'<div class="panes">{"".join(f"<div>{part}</div>" for part in parts)}</div>'
            case b.Raw(markup):
                return f'<div class="raw">{self.scrub(markup)}</div>'
        return ""  # a widget's control

    def inline(self, text: b.Text) -> str:
        if isinstance(text, str):
            return html.escape(self.prose(text), quote=False)
        if isinstance(text, tuple):
            return "".join(map(self.inline, text))
        tag, classes = _TAGS[text.style], _classes(text.tone, "badge" * (text.style == "badge"))
        return f"<{tag}{classes}>{self.inline(text.text)}</{tag}>"

    def datum(self, value: str | None, longest: int = _LONGEST_VALUE) -> str:
        if value is None:
            return "<i>NULL</i>"
        shown = html.escape(self.value(value, longest), quote=False)
        if fits(value, longest):
            return shown
        return f'<span title="{html.escape(self.value(value, _LONGEST_TOOLTIP))}">{shown}</span>'

    def cell(self, cell: b.Cell, is_data: bool) -> str:
        match cell:
            case str() if is_data:
                return self.datum(cell)
            case None:
                return self.datum(None)
            case int():
                return f"{cell:,}"
            case b.Change():
                change = self.change(cell, _LONGEST_VALUE)
                return f"<del>{self.datum(change.old)}</del> → <ins>{self.datum(change.new)}</ins>"
        return self.inline(cell)

    def column_title(self, table: b.Table, index: int) -> str:
        name = table.columns[index] and self.datum(table.columns[index])
        if not table.types:
            return name
        return f"{name}<br><small>{self.datum(table.types[index], LONGEST_TYPE).lower()}</small>"

    def table(self, table: b.Table, titles: Sequence[tuple[str, str]] = ()) -> str:
        """A table. `titles` replaces each heading cell's attributes and markup."""
        aligned = [
            ' class="num"' if right else ' class="long"' * _wraps(table, index)
            for index, right in enumerate(right_aligned(table))
        ]
        titles = titles or [("", self.column_title(table, i)) for i in range(len(aligned))]
        head = "<th></th>" * bool(table.changes) + "".join(
            f"<th{align}{attributes}>{title}</th>"
            for align, (attributes, title) in zip(aligned, titles, strict=True)
        )
        is_data, rows = bool(table.types), []
        for index, row in enumerate(table.rows):
            cells = "".join(
                f"<td{align}>{self.cell(cell, is_data)}</td>"
                for align, cell in zip(aligned, row, strict=True)
            )
            rows.append(
                f"{_row_start(table.changes[index]) if table.changes else '<tr>'}{cells}</tr>"
            )
        return (
            f'<div class="{"rows data" if is_data else "rows"}"><table>'
            f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
        )

    def code(self, code: b.Code) -> str:
        first = code.first_line
        if first is None and not code.marks:
            text = code.text.replace("\r\n", "\n").rstrip().lstrip("\n")
            return f"<pre>{self.inline(text)}</pre>"
        digits = len(str((first or 0) + code.text.rstrip().count("\n")))
        lines = []
        for number, pieces in enumerate(self.code_lines(code), first or 0):
            margin = "" if first is None else f'<span class="line">{number:>{digits}}  </span>'
            lines.append(margin + "".join(self.piece(*piece) for piece in pieces))
        return "<pre>" + "\n".join(lines) + "</pre>"

    def piece(self, text: str, mark: b.Mark | None) -> str:
        escaped = html.escape(text, quote=False)
        if mark is None or not text:
            return escaped
        return f"<mark{_classes(mark.tone)}>{escaped}</mark>"


def _classes(tone: b.Tone, other: str = "") -> str:
    names = f"{other} {'' if tone == 'plain' else tone}".strip()
    return names and f' class="{names}"'


def _wraps(table: b.Table, index: int) -> bool:
    """Only long remarks wrap, or they would squeeze the short ones beside them."""
    cells = () if table.types else (row[index] for row in table.rows)
    texts = (b.words(cell) for cell in cells if isinstance(cell, str | b.Span | tuple))
    return not all(fits(text, _LONGEST_UNWRAPPED) for text in texts)


def _row_start(change: str) -> str:
    if change not in SIGNS:
        return "<tr><td></td>"
    sign = f'<td class="sign {CHANGE_TONES[change]}" title="{change}">{SIGNS[change]}</td>'
    return f'<tr class="{change}">{sign}'

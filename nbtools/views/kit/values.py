"""How values read, alike in plain text and HTML: no secrets, no hidden characters, not too long."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from nbtools.errors import SECRET_PREFIX, plural, scrub
from nbtools.results.text import fits, shortened
from nbtools.views.kit.blocks import Change, Code, Mark, Table, Tone

LONGEST_TYPE = 32
SIGNS = {"inserted": "+", "updated": "~", "deleted": "-"}
CHANGE_TONES: dict[str, Tone] = {"inserted": "good", "updated": "info", "deleted": "bad"}
TONE_SIGNS = {"good": "✓ ", "warn": "! ", "bad": "✗ "}

# Control characters drive terminals, direction overrides reorder what follows them, and
# surrogates cannot be saved.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_NUMBER = re.compile(
    r"(U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|REAL|(DECIMAL|NUMERIC)(\([\d, ]+\))?)", re.I
)
_CONTEXT = 12  # characters kept before the first difference between two long values


class Cleaner:
    """Makes text fit to show. One serves a whole view, as looking for secrets is not free."""

    def __init__(self) -> None:
        self._has_secrets = any(name.startswith(SECRET_PREFIX) for name in os.environ)

    def scrub(self, text: str) -> str:
        return scrub(text) if self._has_secrets else text

    def prose(self, text: str) -> str:
        return reveal(self.scrub(text))

    def value(self, text: str, longest: int) -> str:
        """A value on one line, quoted if it could be taken for another."""
        text = self.scrub(text)
        if not fits(text, longest):
            text = shortened(text, longest)
        text = one_line(text)
        return f"'{text}'" if text in ("", "NULL") or text != text.strip() else text

    def change(self, change: Change, longest: int) -> Change:
        """Drop the shared start of two long values, so that the difference is in sight."""
        if change.old is None or change.new is None:
            return change
        old, new = self.scrub(change.old), self.scrub(change.new)
        skip = sum(takewhile(bool, map(str.__eq__, old, new, strict=False))) - _CONTEXT
        if skip > 0 and not (fits(old, longest) and fits(new, longest)):
            return Change("…" + old[skip:], "…" + new[skip:])
        return change

    def code_lines(self, code: Code) -> Iterator[list[tuple[str, Mark | None]]]:
        """Each line of the code as pieces, with the innermost mark over each."""
        text = self.scrub(code.text)
        marks = code.marks if text == code.text else ()  # hiding a secret moves the offsets
        line: list[tuple[str, Mark | None]] = []
        for piece, mark in _pieces(text.rstrip(), marks):
            first, *others = reveal(piece.replace("\r\n", "\n")).split("\n")
            line.append((first, mark))
            for other in others:
                yield line
                words = other.lstrip()  # a mark that runs on from above skips the indentation
                line = [(other.removesuffix(words), None), (words, mark)]
        yield line


def listed(names: Sequence[str], most: int) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def right_aligned(table: Table) -> list[bool]:
    if table.types:
        return [bool(_NUMBER.fullmatch(name)) for name in table.types]
    return [
        any(isinstance(row[index], int) for row in table.rows)
        for index in range(len(table.columns))
    ]


def footnote(table: Table) -> str:
    if table.total is not None and table.total > len(table.rows):
        return f"{len(table.rows):,} of {plural(table.total, 'row')}"
    return "" if table.rows else "No rows"


def reveal(text: str) -> str:
    return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return text if text.isprintable() else reveal(text).replace("\n", "\\n").replace("\t", "\\t")


def _pieces(text: str, marks: Sequence[Mark]) -> Iterator[tuple[str, Mark | None]]:
    edges = {0, len(text), *(edge for mark in marks for edge in (mark.start, mark.end))}
    waiting = sorted(marks, key=lambda mark: (-mark.start, mark.end))
    entered: list[Mark] = []
    for start, end in pairwise(sorted(edge for edge in edges if 0 <= edge <= len(text))):
        while waiting and waiting[-1].start <= start:
            entered.append(waiting.pop())
        while entered and entered[-1].end <= start:
            entered.pop()
        yield text[start:end], entered[-1] if entered else None

"""Two versions of some SQL side by side, with the words that differ marked."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from nbtools.views.kit import Code, Mark

BLANK_LINES = re.compile(r"^[ \t\r]*(?:\n|\Z)", re.MULTILINE)
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_WORD = re.compile(r"\w+|\S")
# Matching takes time in proportion to the product of two lengths; past this, all is marked.
_MOST_PAIRS = 250_000

Parts = Sequence[re.Match[str]]


def marked_pair(left: str, right: str) -> tuple[Code, Code]:
    """The blank lines that Jinja's tags leave behind are dropped."""
    left, right = BLANK_LINES.sub("", left), BLANK_LINES.sub("", right)
    marks: tuple[list[Mark], list[Mark]] = [], []
    for old, new in _unequal(list(_LINE.finditer(left)), list(_LINE.finditer(right))):
        for gone, come in _unequal(_words(old), _words(new)):
            marks[0].extend(Mark(p[0].start(), p[-1].end(), "warn") for p in [gone] if p)
            marks[1].extend(Mark(p[0].start(), p[-1].end(), "good") for p in [come] if p)
    return Code(left, marks[0]), Code(right, marks[1])


def _words(lines: Parts) -> Parts:
    return [word for line in lines for word in _WORD.finditer(line.string, *line.span())]


def _unequal(old: Parts, new: Parts) -> Iterator[tuple[Parts, Parts]]:
    start, end, shorter = 0, 0, min(len(old), len(new))
    while start < shorter and old[start][0] == new[start][0]:
        start += 1
    while start + end < shorter and old[-1 - end][0] == new[-1 - end][0]:
        end += 1
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) * len(new) > _MOST_PAIRS:
        yield old, new
        return
    matcher = SequenceMatcher(None, [part[0] for part in old], [part[0] for part in new])
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield old[old_start:old_end], new[new_start:new_end]

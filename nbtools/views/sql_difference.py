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
_MOST_LINES_WHOLE = 24  # as many as its box shows without scrolling
_CONTEXT = 3  # lines

type Parts = Sequence[re.Match[str]]


def marked_pair(left: str, right: str) -> tuple[Code, Code]:
    """The blank lines that Jinja's tags leave behind are dropped."""
    left, right = _abridged(BLANK_LINES.sub("", left), BLANK_LINES.sub("", right))
    lines = list(_LINE.finditer(left)), list(_LINE.finditer(right))
    marks: tuple[list[Mark], list[Mark]] = [], []
    for old, new in _unequal_parts(*lines):
        for gone, come in _unequal_parts(_words(old), _words(new)):
            marks[0].extend([Mark(gone[0].start(), gone[-1].end(), "warn")] if gone else [])
            marks[1].extend([Mark(come[0].start(), come[-1].end(), "good")] if come else [])
    return Code(left, marks[0]), Code(right, marks[1])


def _abridged(left: str, right: str) -> tuple[str, str]:
    """Long SQL without the stretches that both sides share, which would hide what differs."""
    old, new = left.rstrip().split("\n"), right.rstrip().split("\n")
    changes = list(_unequal([*map(str.strip, old)], [*map(str.strip, new)]))
    if not changes or max(len(old), len(new)) <= _MOST_LINES_WHOLE:
        return left, right
    starts = [(0, 0), *((gone.stop, come.stop) for gone, come in changes)]
    ends = [*(gone.start for gone, _ in changes), len(old)]
    for (old_start, new_start), old_end in reversed(list(zip(starts, ends, strict=True))):
        if (hidden := old_end - old_start - 2 * _CONTEXT) > _CONTEXT:
            for lines, start in ((old, old_start + _CONTEXT), (new, new_start + _CONTEXT)):
                lines[start : start + hidden] = [f"  ⋮ {hidden:,} lines, the same on both sides"]
    return "\n".join(old), "\n".join(new)


def _words(lines: Parts) -> Parts:
    return [word for line in lines for word in _WORD.finditer(line.string, *line.span())]


def _unequal_parts(old: Parts, new: Parts) -> Iterator[tuple[Parts, Parts]]:
    for gone, come in _unequal([part[0] for part in old], [part[0] for part in new]):
        yield old[gone], new[come]


def _unequal(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    start, end, shorter = 0, 0, min(len(old), len(new))
    while start < shorter and old[start] == new[start]:
        start += 1
    while start + end < shorter and old[-1 - end] == new[-1 - end]:
        end += 1
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) * len(new) > _MOST_PAIRS:
        yield slice(start, start + len(old)), slice(start, start + len(new))
        return
    for kind, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield slice(start + a, start + b), slice(start + c, start + d)

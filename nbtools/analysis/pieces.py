"""Which stretches of SQL each piece of a template made."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from nbtools.errors import Origin
from nbtools.jinja.scan import Tag, tags
from nbtools.jinja.template import Span
from nbtools.results.trace import Piece

_BLOCK_EDGE = re.compile(r"\{%[-+]?\s*(?:(if|for)|(elif|else)|(endif|endfor))\b")


def pieces_of(origin: Origin, spans: Sequence[Span]) -> tuple[Piece, ...]:
    """The whole template, in order. An `if` or a `for` is credited with all that its body made."""
    found = list(tags(origin))
    reach = _ends_of_bodies(origin.text, found)
    is_tag = {tag.start for tag in found}
    spans = sorted((s for s in spans if s.origin == origin), key=lambda span: span.source_start)
    starts = [span.source_start for span in spans]
    edges = sorted({0, len(origin.text), *is_tag, *(tag.end for tag in found)})
    pieces = []
    for start, end in pairwise(edges):
        inside = spans[bisect_left(starts, start) : bisect_left(starts, reach.get(start, end))]
        made = tuple(sorted((span.start, span.end) for span in inside))
        pieces.append(Piece(start, end, start in is_tag, made))
    return tuple(pieces)


def _ends_of_bodies(text: str, found: list[Tag]) -> dict[int, int]:
    ends: dict[int, int] = {}
    opened: list[int] = []
    for tag in found:
        if edge := _BLOCK_EDGE.match(text, tag.start):
            if not edge[1] and opened:
                ends[opened.pop()] = tag.start
            if not edge[3]:
                opened.append(tag.start)
    return ends

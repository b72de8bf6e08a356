"""A model's text, taken apart so that editing its SQL costs no compiling.

Jinja spends far longer compiling a template than rendering it. So the SQL between the tags, and
the plain strings inside them, are lifted out and passed in as data. What is left, the skeleton,
is the same from edit to edit and among similar models, and is compiled once. The lifted pieces
know their place, which maps the output back to the user's text for nothing.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from nbtools.errors import Origin
from nbtools.jinja.scan import Tag, tags

# The first branch is a whole argument or list item. The others step over any other string.
_STRING = re.compile(
    r"""([(\[,=] *)(?:'([^'\\\n]*)'|"([^"\\\n]*)")(?= *[,)\]])"""
    r"""|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""",
    re.DOTALL,
)


_CAPTURE_END = re.compile(r"\bend(set|call|filter|macro|block)\b")


class Span(NamedTuple):
    """A stretch of SQL, and the stretch of the user's text that made it."""

    start: int
    end: int
    origin: Origin
    source_start: int
    source_end: int
    is_literal: bool  # copied as it stands, not the output of a tag

    def moved(self, by: int) -> Span:
        return self._replace(start=self.start + by, end=self.end + by)


class Piece(str):
    """The SQL before a tag."""

    start: int
    tag: Tag | None

    def __str__(self) -> str:
        return self


class Template:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.lifted: list[str] = []
        self._tags: list[Tag] = []
        self._parts: list[str] = []
        text, position, trim = origin.text.removesuffix("\n"), 0, False
        for tag in tags(origin):
            self._lift_sql(position, tag.start, tag, trim, text[tag.start + 2] == "-")
            if tag.kind != "#":
                self._tags.append(tag)
                self._parts.append(_STRING.sub(self._lift_string, text[tag.start : tag.end]))
            position, trim = tag.end, text[tag.end - 3] == "-"
        self._lift_sql(position, len(text), None, trim, False)
        self.skeleton = "".join(self._parts)

    @property
    def jinja(self) -> tuple[str, ...]:
        """All that the tags can depend on: not the SQL between them, unless one takes it in."""
        sees_sql = _CAPTURE_END.search(self.skeleton)
        return self.skeleton, *(t for t in self.lifted if sees_sql or not isinstance(t, Piece))

    def line(self, skeleton_line: int) -> int:
        """The user's line for a line of the skeleton."""
        line, found = 1, self.origin.first_line
        remaining = iter(self._tags)
        for part in self._parts:
            if not part.startswith("{{_lifted[") and line <= skeleton_line:
                found = self.origin.line_at(next(remaining).start) + skeleton_line - line
            line += part.count("\n")
        return found

    def _lift_sql(self, start: int, end: int, tag: Tag | None, left: bool, right: bool) -> None:
        sql = self.origin.text[start:end]
        sql = sql.rstrip() if right else sql
        piece = Piece(sql.lstrip() if left else sql)
        piece.start, piece.tag = start + len(sql) - len(piece), tag
        self._parts.append(f"{{{{_lifted[{len(self.lifted)}]\n}}}}")
        self.lifted.append(piece)

    def _lift_string(self, found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        self.lifted.append(found[2] or found[3] or "")
        return f"{found[1]}_lifted[{len(self.lifted) - 1}]"


class Rendered:
    def __init__(self, origin: Origin, chunks: Iterable[str], sql: str) -> None:
        self.origin, self._chunks, self.sql = origin, chunks, sql

    @cached_property
    def spans(self) -> list[Span]:
        spans: list[Span] = []
        position, tag = 0, None
        for chunk in self._chunks:
            end = position + len(chunk)
            if isinstance(chunk, Piece):
                source, tag = (chunk.start, chunk.start + len(chunk), True), chunk.tag
            else:
                source = (tag.start, tag.end, False) if tag else (0, 0, False)
            if chunk:
                spans.append(Span(position, end, self.origin, *source))
            position = end
        return spans

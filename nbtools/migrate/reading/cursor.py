"""A place among a script's tokens, and the text, lines and comments around it."""

import re
from bisect import bisect_left
from textwrap import dedent

from nbtools.dialects.tokens import comment_lines, find, opening_words, tokenize

_WIDEST_MARGIN = 80


class Cursor:
    def __init__(self, text: str, dialect: str, first_line: int) -> None:
        everything = list(tokenize(text, dialect))
        self.text, self.dialect, self.at = text, dialect, 0
        self.tokens = [token for token in everything if token.kind != "comment"]
        self._comments = [token for token in reversed(everything) if token.kind == "comment"]
        self._newlines = [found.start() for found in re.finditer("\n", text)]
        self._first_line = first_line

    def word(self, ahead: int = 0) -> str:
        """Empty at the end, and `?` for a string or a quoted name."""
        at = self.at + ahead
        return (self.tokens[at].word or "?") if at < len(self.tokens) else ""

    def words(self) -> str:
        return opening_words(self.tokens[self.at : self.at + 6])

    def line(self, at: int) -> int:
        return self._first_line + bisect_left(self._newlines, self.tokens[at].start)

    def starts_line(self, at: int) -> bool:
        return at == 0 or "\n" in self.text[self.tokens[at - 1].end : self.tokens[at].start]

    def move_to(self, *words: str) -> None:
        """To the next of these outside brackets, or else to the end of the statement."""
        self.at = find(self.tokens, (*words, ";"), self.at)

    def take(self, start: int) -> tuple[int, str, list[str]]:
        """The line and text of the tokens from `start` up to here, and the comments so far."""
        self.at = min(self.at, len(self.tokens))
        first, last = self.tokens[start], self.tokens[max(start, self.at - 1)]
        before = self.text[max(0, first.start - _WIDEST_MARGIN) : first.start]
        margin = " " * len(before.rpartition("\n")[2])
        text = dedent(margin + self.text[first.start : last.end]).lstrip()
        end, following = last.end, self.at + (self.word() == ";")
        if following >= len(self.tokens) or self.starts_line(following):
            end = line_end if (line_end := self.text.find("\n", end)) >= 0 else len(self.text)
        return self.line(start), text, self.take_comments(end)

    def take_comments(self, end: int) -> list[str]:
        lines = []
        while self._comments and self._comments[-1].start < end:
            lines += comment_lines(self._comments.pop())
        return lines

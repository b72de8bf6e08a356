"""Which table a statement writes, and the clauses that say which of its rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from nbtools.engines.relation import Relation
from nbtools.engines.sqltext import Token, tokens

ROW_VERBS = frozenset({"insert", "delete", "update", "merge", "truncate", "copy"})
_TABLE_VERBS = frozenset({"create", "alter", "drop"})
# What may stand between a verb and the name of its table.
_LEAD_IN = re.compile(
    r"( or (replace|ignore))?( temp| temporary)?( into| from| table)?( if( not)? exists)?"
)
_AFTER_TARGET = frozenset({"using", "where", "set", "returning"})


class When(NamedTuple):
    """A clause of a MERGE."""

    case: str  # matched, not matched, not matched by source
    condition: str
    action: str  # all that follows THEN

    @property
    def verb(self) -> str:
        return next(tokens(self.action)).name


class Merge(NamedTuple):
    source: str  # as written after USING, with its alias
    source_alias: str
    condition: str
    whens: tuple[When, ...]


@dataclass(frozen=True)
class Write:
    """A statement that writes a table. Clauses are cut out of its text, not understood."""

    sql: str
    verb: str
    name: tuple[Token, ...]
    start: int  # of the verb, which a WITH clause may precede

    @classmethod
    def of(cls, sql: str) -> Write | None:
        outline = _outline(sql)
        verb = next(outline, None)
        if verb and _word(verb) == "with":
            verb = next((token for token in outline if _word(token) in ROW_VERBS), None)
        if verb is None or _word(verb) not in ROW_VERBS | _TABLE_VERBS:
            return None
        head = list(islice(takewhile(lambda token: token.text != "(", outline), 14))
        lead_in = _LEAD_IN.match("".join(f" {_word(token)}" for token in head))
        skipped = lead_in[0].split() if lead_in else []
        if _word(verb) in _TABLE_VERBS and "table" not in skipped:
            return None
        name = _dotted(head[len(skipped) :])
        write = cls(sql, _word(verb), name, verb.start) if name else None
        return None if write and write.verb == "copy" and "to" in write.words else write

    def may_write(self, relation: Relation) -> bool:
        return _unquoted(self.name[-1]) == relation.identifier.lower()

    def surely_writes(self, relation: Relation) -> bool:
        """A shorter name depends on the search path, and on what is temporary."""
        return [*map(_unquoted, self.name)] == [part.lower() for part in relation.parts]

    @cached_property
    def _rest(self) -> list[Token]:
        return [token for token in _outline(self.sql) if token.start >= self.name[-1].end]

    @property
    def words(self) -> list[str]:
        """The words after the table's name that no bracket encloses."""
        return [_word(token) for token in self._rest]

    @property
    def preamble(self) -> str:
        return self.sql[: self.start]

    @property
    def alias(self) -> str:
        """What the statement's own clauses call the table."""
        token = next((token for token in self._rest if _word(token) != "as"), None)
        is_alias = token and token.kind == "name" and _word(token) not in _AFTER_TARGET
        return token.text if token and is_alias else self.name[-1].text

    @property
    def target(self) -> str:
        """The table with its alias, ready for a FROM clause."""
        name = ".".join(part.text for part in self.name)
        return name if self.alias == self.name[-1].text else f"{name} as {self.alias}"

    def clause(self, word: str, until: str = "") -> str:
        """The text after a keyword, or nothing. `is distinct from` opens no clause."""
        words = self.words
        starts = [i for i, w in enumerate(words) if w == word and words[i - 1] != "distinct"]
        if not starts:
            return ""
        is_closed = until in words[starts[0] :]
        return self._between(starts[0], words.index(until, starts[0]) if is_closed else len(words))

    @cached_property
    def merge(self) -> Merge | None:
        words = self.words
        if self.verb != "merge" or "using" not in words or "when" not in words:
            return None
        end = words.index("returning") if "returning" in words else len(words)
        whens = [index for index, word in enumerate(words[:end]) if word == "when"]
        using = words.index("using")
        joins = [i for i in range(using + 1, whens[0]) if words[i] in ("on", "using")]
        if len(joins) != 1 or words.count("then") != len(whens):
            return None
        alias, condition = self._rest[joins[0] - 1], self._between(joins[0], whens[0])
        if alias.kind != "name":
            return None
        if words[joins[0]] == "using":
            columns = [token.text for token in tokens(condition) if token.kind == "name"]
            condition = " and ".join(f"{alias.text}.{c} = {self.alias}.{c}" for c in columns)
        clauses = tuple(map(self._when, whens, [*whens[1:], end], strict=False))
        return Merge(self._between(using, joins[0]), alias.text, condition, clauses)

    def _when(self, start: int, end: int) -> When:
        words = self.words
        then = words.index("then", start)
        guard = words.index("and", start) if "and" in words[start:then] else then
        case = " ".join(words[start + 1 : guard]).removesuffix(" by target")
        condition = self._between(guard, then) if guard < then else ""
        return When(case, condition, self._between(then, end))

    def _between(self, first: int, last: int) -> str:
        """It ends in a line break, which closes any comment."""
        end = self._rest[last].start if last < len(self._rest) else len(self.sql)
        return self.sql[self._rest[first].end : end] + "\n"


def plain(sql: str) -> str:
    """SQL in one spelling: no comments, quotes, capitals or needless spaces."""
    return " ".join(_unquoted(t) if t.kind == "name" else t.text for t in tokens(sql))


def _outline(sql: str) -> Iterator[Token]:
    """The tokens outside all brackets and CASE expressions, and the token that opens each."""
    closers: list[str] = []
    for token in tokens(sql):
        word = _word(token)
        if not closers:
            yield token
        if closer := {"(": ")", "[": "]", "{": "}", "case": "end"}.get(word):
            closers.append(closer)
        elif closers and word == closers[-1]:
            closers.pop()


def _dotted(following: list[Token]) -> tuple[Token, ...]:
    name = following[:1]
    for dot, part in zip(following[1::2], following[2::2], strict=False):
        if dot.text != ".":
            break
        name.append(part)
    return tuple(name) if name and name[0].kind == "name" else ()


def _word(token: Token) -> str:
    """Quotes are kept, so a quoted name is never taken for a keyword."""
    return token.text.lower() if token.kind != "string" else "'"


def _unquoted(token: Token) -> str:
    text = token.text.lower()
    return text[1:-1].replace(text[0] * 2, text[0]) if text[0] in '"`' else text

"""The one exception that users see, and the place in their own text that it points at."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self
lazy from difflib import get_close_matches

SECRET_PREFIX = "DBT_ENV_SECRET_"
_LONGEST_QUOTE = 200
_URL_SECRET = re.compile(r"""(;(?:token|authorization|x-[\w-]*(?:key|token))=)[^;\s'"]+""", re.I)


@dataclass(frozen=True)
class Origin:
    """A piece of the user's text: a cell's body, a file, or a block of either."""

    label: str  # "Model rides", "macros/keys.sql"
    text: str = ""
    first_line: int = 1  # the line of the cell or file on which `text` starts
    whole: Origin | None = None  # the text that this is a string in, whose lines are quoted

    def line_at(self, offset: int) -> int:
        return self.first_line + self.text.count("\n", 0, offset)

    def line_of(self, word: str) -> int | None:
        """The first line on which `word` stands whole."""
        found = re.search(rf"(?<!\w){re.escape(word)}(?!\w)", self.text)
        return self.line_at(found.start()) if found else None

    def part(self, text: str) -> Origin:
        """A string that stands somewhere in this text, such as a hook or a value in YAML."""
        start = self.text.find(text.strip().partition("\n")[0])
        if start < 0:
            return Origin(self.label, text)
        return Origin(self.label, text, self.line_at(start), self)

    def quote(self, line: int) -> str:
        """That line as an error shows it, or nothing if it is blank."""
        if self.whole:
            return self.whole.quote(line)
        index = line - self.first_line
        lines = self.text.split("\n")
        text = scrub(lines[index]).rstrip() if 0 <= index < len(lines) else ""
        if len(text) > _LONGEST_QUOTE:
            text = text[:_LONGEST_QUOTE] + "…"
        return text and f"    {line} | {text}"


class Error(Exception):
    """A failure that the user can act on: where, what, their own line, and what to do next."""

    def __init__(
        self,
        message: str,
        *,
        origin: Origin | None = None,
        line: int | None = None,
        hint: str = "",
    ) -> None:
        super().__init__(scrub(message))
        self.message, self.origin, self.line, self.hint = message, origin, line, hint

    def at(self, origin: Origin, line: int | None = None) -> Self:
        """Place the error, unless code closer to the cause already has."""
        if self.origin is None:
            self.origin, self.line = origin, line or self.line
        return self

    def __str__(self) -> str:
        where = [self.origin.label] if self.origin else []
        if self.line:
            where.append(f"line {self.line}")
        head = f"{', '.join(where)}: {self.message}" if where else self.message
        quote = self.origin.quote(self.line) if self.origin and self.line else ""
        return scrub("\n".join(part for part in (head, quote, self.hint) if part))

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a Python traceback."""
        return str(self).split("\n")


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    by_lower = {candidate.lower(): candidate for candidate in candidates if candidate != name}
    close = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.7)
    close = close or [one for one in by_lower if sorted(one) == sorted(name.lower())]  # rnu
    return by_lower[close[0]] if close else None


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A hint that names the nearest candidate, or nothing if none is near."""
    close = nearest(name, candidates)
    return f"Did you mean '{close}'?" if close else ""


def scrub(text: str) -> str:
    """Hide the values of dbt's secret environment variables, and tokens in Spark URLs."""
    if "sc://" in text:
        text = _URL_SECRET.sub(r"\1*****", text)
    # os.environ decodes each name that it lists, which costs more than the rest of a small run.
    for secret in _secrets(tuple(getattr(os.environ, "_data", os.environ).items())):
        text = text.replace(secret, "*****")
    return text


@lru_cache(maxsize=1)
def _secrets(_environment: object) -> list[str]:
    secrets = (os.environ[name] for name in os.environ if name.startswith(SECRET_PREFIX))
    spellings = {one for secret in filter(str.strip, secrets) for one in _spellings(secret)}
    return sorted(spellings, key=len, reverse=True)


def _spellings(text: str) -> tuple[str, ...]:
    """As it is, as DuckDB shows a path, and between the quotes of SQL, CSV, JSON and Python."""
    in_sql = (text.replace(mark, mark * 2) for mark in "'\"")
    return text, text.replace("\\", "/"), *in_sql, json.dumps(text)[1:-1], repr(text)[1:-1]

"""DuckDB's exceptions, reworded as ours."""

import re

import duckdb

from nbtools.engines.base import DatabaseError
from nbtools.engines.relation import quote
from nbtools.errors import Error, nearest

_POSITION = re.compile(r"\n+(LINE (\d+): )(.*)\n( *)\^+\s*\Z")
_CANDIDATES = re.compile(r"\s*Candidate bindings: ?:? ?(.*)", re.DOTALL)
_CANDIDATE = re.compile(r'"(.*?)"(?=, "|\s*\Z)', re.DOTALL)
_MISSING_COLUMN = re.compile(r'(?:Referenced column|a column named) "(.*?)"')
_SYSTEM_GUESS = re.compile(r'\nDid you mean "(?:pg_|information_schema|duckdb_|sqlite_|_nbtools).*')
_LOCK_HOLDER = re.compile(r"lock is held in (.*?\(PID \d+\))")
_KIND = re.compile(r"\A(?:Binder|Catalog|Parser|Invalid Input) Error: ")


def refusal(error: duckdb.Error, sql: str) -> DatabaseError:
    """The message without its excerpt of compiled SQL, which gives way to the user's own line."""
    message, offset, hint = _KIND.sub("", str(error)), None, ""
    if isinstance(error, duckdb.ConnectionException):
        hint = "Ask again for a result that is older than %nb close, or use %nb connect."
        return DatabaseError("The database is closed.", sql, hint=hint)
    if position := _POSITION.search(message):
        message, offset = message[: position.start()], _offset(position, sql)
    message = _SYSTEM_GUESS.sub("", message)
    missing, candidates = _MISSING_COLUMN.search(message), _CANDIDATES.search(message)
    if missing and candidates:
        hint = _column_hint(missing[1], _CANDIDATE.findall(candidates[1]))
        message = _CANDIDATES.sub("", message)
    return DatabaseError(message.strip(), sql, offset, hint)


def _column_hint(missing: str, candidates: list[str]) -> str:
    """A name is spelled as SQL needs it: pasted in single quotes, it would be a constant."""
    if near := nearest(missing, (name.rpartition(".")[2] for name in candidates)):
        return f"Did you mean {repr(near) if near.isidentifier() else quote(near)}?"
    names = (".".join(map(_spelled, name.split(".", 1))) for name in candidates)
    return f"The nearest columns are {', '.join(names)}."


def _spelled(name: str) -> str:
    return name if name.isidentifier() else quote(name)


def _offset(position: re.Match[str], sql: str) -> int | None:
    """DuckDB gives a line number, a clipped copy of that line, and a caret under the copy."""
    prefix, number, excerpt, indent = position.groups()
    lines = sql.split("\n")
    if int(number) > len(lines):
        return None
    line, caret = lines[int(number) - 1], len(indent) - len(prefix)
    if excerpt.startswith("..."):
        caret += max(line.find(excerpt.strip(".")), 0) - 3
    return sum(len(before) + 1 for before in lines[: int(number) - 1]) + min(caret, len(line))


def cannot_open(error: duckdb.Error, path: str) -> Error:
    if holder := _LOCK_HOLDER.search(str(error)):
        return Error(
            f"{path} is in use by {holder[1]}, and DuckDB allows one process at a time.",
            hint="If that is another notebook, run %nb close there.",
        )
    return Error(f"Cannot open {path}: {error}")

"""Reads the changes of a past run, which may since have left the history."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from nbtools.engines.base import DatabaseError, Engine
from nbtools.errors import Error

if TYPE_CHECKING:
    import pandas as pd

    from nbtools.run.runlog import Entry

T = TypeVar("T")
_MOST_ROWS_PAIRED_FOR_EACH_PAGE = 10_000


class KeptRows:
    def __init__(self, engine: Engine, changes: str, entry: Entry, title: str) -> None:
        self._engine, self._changes, self._entry, self._title = engine, changes, entry, title
        is_slow = " join " in changes and entry.kept_rows > _MOST_ROWS_PAIRED_FOR_EACH_PAGE
        self._paired = None if is_slow else changes

    def work(self, job: Callable[[], T], /) -> T:
        return self._engine.work(job)

    def rows(self, sql: str, /) -> Sequence[tuple[Any, ...]]:
        return self._read(self._engine.rows, sql)

    def frame(self, sql: str, /) -> pd.DataFrame:
        return self._read(self._engine.frame, sql)

    def literal(self, text: str, /) -> str:
        return self._engine.literal(text)

    def _read(self, read: Callable[[str], T], sql: str) -> T:
        try:
            if self._paired is None:
                paired = self._engine.temp_table(f"select * from {self._changes} as c", "changes")
                self._engine.drop_with(self, paired)
                self._paired = str(paired)
            return read(sql.replace(self._changes, self._paired))
        except DatabaseError as error:
            if not any(name in error.message for name in self._entry.tables.split()):
                raise
            raise Error(
                f"{self._title} is no longer in the history, so its rows cannot be read.",
                hint="The config history_runs sets how many runs are kept.",
            ) from None

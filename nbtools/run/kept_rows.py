"""Reads the changes of a past run, which may since have left the history."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

lazy import pandas as pd

from nbtools.engines.base import DatabaseError
from nbtools.errors import Error
lazy from nbtools.run.runlog import Detail, Entry, RunLog


class KeptRows:
    """A `Diff`'s reader. A change table that is only a select is stored when first read."""

    def __init__(self, log: RunLog, entry: Entry, detail: Detail, title: str) -> None:
        self._log, self._entry, self._detail, self._title = log, entry, detail, title
        self._engine = log.engine
        # Rows kept as text are spelled out in SQL only if they are read.
        self.relation = "_nbtools_kept_texts" if detail.texts else log.changes(detail)

    @cached_property
    def table(self) -> str:
        changes = self._log.changes(self._detail)
        if not changes.startswith("("):
            return changes
        paired = self._engine.temp_table(f"select * from {changes} as c", "changes")
        self._engine.drop_with(self, paired)
        return str(paired)

    def work[T](self, job: Callable[[], T], /) -> T:
        return self._engine.work(job)

    def rows(self, sql: str, /) -> Sequence[tuple[Any, ...]]:
        return self._read(self._engine.rows, sql)

    def frame(self, sql: str, /) -> pd.DataFrame:
        return self._read(self._engine.frame, sql)

    def literal(self, text: str, /) -> str:
        return self._engine.literal(text)

    def _read[T](self, read: Callable[[str], T], sql: str) -> T:
        try:
            return read(sql.replace(f"from {self.relation}", f"from {self.table}"))
        except DatabaseError as error:
            if not any(name in error.message for name in self._entry.tables.split()):
                raise
            raise Error(
                f"{self._title} is no longer in the history, so its rows cannot be read.",
                hint="The config history_runs sets how many runs are kept.",
            ) from None

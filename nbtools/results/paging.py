"""Paging, sorting and searching in SQL, so that only the page on show reaches Python."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PageRequest:
    search: str = ""  # text that some value of the row must hold, in any case
    sort: str | None = None  # a column's name
    descending: bool = False
    offset: int = 0
    limit: int = 10

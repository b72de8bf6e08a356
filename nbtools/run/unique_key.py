"""A model's `unique_key`, which is raw SQL, related to the columns that the model has."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nbtools.engines.relation import Column

_NAME = re.compile(r'\s*(?:(\w+)|"((?:[^"]|"")+)"|`([^`]+)`)\s*')
_TEMPORAL_TYPE = re.compile(r"date|timestamp", re.IGNORECASE)
_TEMPORAL_NAME = re.compile(r"(\b|_)(date|day|dt|ds|hour|week|month|year|period)(\b|_)", re.I)


@dataclass(frozen=True, slots=True)
class UniqueKey:
    parts: tuple[str, ...]  # as written
    columns: tuple[Column | None, ...]  # for each part, the column that it names

    @classmethod
    def of(cls, config: Mapping[str, Any], columns: Sequence[Column]) -> UniqueKey:
        key = config.get("unique_key") or []
        if config.get("incremental_strategy") == "merge":
            key = config.get("merge_on_using_columns") or key
        parts = [key] if isinstance(key, str) else [str(part) for part in key]
        by_name = {column.name.lower(): column for column in columns}
        return cls(tuple(parts), tuple(by_name.get(_name(part).lower()) for part in parts))

    def __str__(self) -> str:
        return ", ".join(self.parts)

    @property
    def is_plain(self) -> bool:
        """Whether there is a key, and it is all columns. No other is sure to be valid SQL."""
        return bool(self.parts) and all(self.columns)

    @property
    def missing(self) -> list[str]:
        """The parts that are mere names, but not of a column."""
        pairs = zip(self.parts, self.columns, strict=True)
        return [_name(part) for part, column in pairs if not column and _NAME.fullmatch(part)]

    @property
    def names(self) -> tuple[str, ...]:
        """Each part as a column's own name or, failing that, as an expression in brackets."""
        pairs = zip(self.parts, self.columns, strict=True)
        return tuple(column.name if column else f"({part})" for part, column in pairs)

    @property
    def is_period(self) -> bool:
        """Whether it names a span of time, which is meant to hold many rows."""
        return all(
            _TEMPORAL_NAME.search(part) or (column and _TEMPORAL_TYPE.match(column.type))
            for part, column in zip(self.parts, self.columns, strict=True)
        )


def _name(part: str) -> str:
    found = _NAME.fullmatch(part)
    return found[found.lastindex or 0].replace('""', '"') if found else part

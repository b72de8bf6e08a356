"""What is legal in an incremental load, but usually a mistake."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from nbtools.engines import sqltext
from nbtools.engines.dml import Write
from nbtools.engines.relation import Column, Relation
from nbtools.errors import plural
from nbtools.results.base import Finding, Table
from nbtools.run.unique_key import UniqueKey
lazy from nbtools.engines.base import Engine

SAMPLE_ROWS = 5
_NULL_GUARDS = frozenset({"coalesce", "ifnull", "nvl", "greatest", "null"})


class KeyCheck:
    """The keys of the rows that a run loads: its batch, or on a full build the table."""

    def __init__(
        self, engine: Engine, config: Mapping[str, Any], strategy: str, rows: Relation
    ) -> None:
        self.engine, self.config, self.strategy, self.rows = engine, config, strategy, rows
        self.key = UniqueKey.of(config, engine.columns(rows))
        pairs = zip(self.key.names, self.key.columns, strict=True)
        self._parts = [engine.quote(name) if column else name for name, column in pairs]
        self._listed = ", ".join(self._parts)
        self._has_null = " or ".join(f"{part} is null" for part in self._parts)

    @cached_property
    def _census(self) -> tuple[int, int, int]:
        """Rows, rows with a NULL key, and distinct keys; a hash collision costs a closer look."""
        key = self.engine.hashed(self._parts)
        [(rows, nulls, keys)] = self.engine.rows(
            f"select count(*), count(case when {self._has_null} then 1 end), count(distinct case"
            f" when not ({self._has_null}) then {key} end) from {self.rows}"
        )
        return rows, nulls, keys

    @property
    def is_unique(self) -> bool:
        rows, nulls, keys = self._census
        return keys == rows - nulls

    def null_key(self) -> Iterator[Finding]:
        nulls = self._census[1]
        if nulls and self.strategy != "append":
            yield Finding(
                "null-key",
                f"unique_key ({self.key}) is NULL in {plural(nulls, 'row')}. NULL matches nothing,"
                " so such a row is inserted again by every run that selects it.",
                "Filter those rows out, coalesce the column, or key on"
                " dbt_utils.generate_surrogate_key([...]), which is never NULL.",
                self._sample(f"select * from {self.rows} where {self._has_null}", nulls),
            )

    def duplicate_key(self, table: Relation) -> Iterator[Finding]:
        """Asked after the load, since a strategy may have removed the duplicates, or added some."""
        appends = self.strategy == "append" and table != self.rows
        if self.is_unique and not appends:
            return
        if self.key.is_period and self.strategy != "merge":
            return
        repeated = (
            f"select {self._aliased}, count(*) as _nbtools_copies from {table}"
            f" where not ({self._has_null}) and {self._in(self.rows)} group by all"
            " having count(*) > 1"
        )
        [(keys, copies)] = self.engine.rows(
            f"select count(*), sum(_nbtools_copies) from ({repeated}) as repeated"
        )
        if not keys or self._replaces_groups(keys):
            return
        yield Finding(
            "duplicate-key",
            f"unique_key ({self.key}) is not unique: {plural(copies, 'row')} share"
            f" {plural(keys, 'key')}, and all of them were kept.",
            "The append strategy ignores unique_key: use merge or delete+insert."
            if appends
            else "Add the missing column to unique_key, or keep one row for each key with: qualify"
            f" row_number() over (partition by {self.key} order by UPDATED_AT desc) = 1",
            self._sample(
                f"select _nbtools_t.* from {table} as _nbtools_t"
                f" semi join ({repeated}) as _nbtools_r on {self._matches}",
                copies,
            ),
        )

    def outside_predicates(self, script: str, predicates: Sequence[str]) -> Iterator[Finding]:
        """Asked before the load, which changes the rows that the predicates judge."""
        writes = filter(None, map(Write.of, sqltext.statements(script)))
        write = next((one for one in writes if one.merge or one.verb == "delete"), None)
        if write is None:
            return
        rows = f"{write.target} where {self._in(self.rows)}"
        if merge := write.merge:
            same = (f"{merge.source_alias}.{part} = {write.alias}.{part}" for part in self._parts)
            rows = f"{write.target} join {merge.source} on {' and '.join(same)} where true"
        inside = "\n) and (".join(predicates)
        select = f"select {write.alias}.* from {rows} and not coalesce(({inside}\n), false)"
        if total := self.engine.value(f"select count(*) from ({select}) as missed"):
            yield Finding(
                "key-outside-predicate",
                f"incremental_predicates hid {plural(total, 'row')} whose key ({self.key}) came"
                " again, so the new row is stored beside the old one instead of replacing it.",
                "Widen the predicates to cover every row that can still change, then remove the"
                " stale rows with --full-refresh.",
                self._sample(select, total),
            )

    def _replaces_groups(self, repeated_keys: int) -> bool:
        """Whether a strategy chosen by name is fed many rows a key, like an order's lines."""
        is_chosen = self.config.get("incremental_strategy") not in (None, "merge", "append")
        return is_chosen and repeated_keys > max(1, self._census[2] // 2)

    @property
    def _aliased(self) -> str:
        return ", ".join(f"{part} as _nbtools_{index}" for index, part in enumerate(self._parts))

    @property
    def _matches(self) -> str:
        return " and ".join(f"{part} = _nbtools_{index}" for index, part in enumerate(self._parts))

    def _in(self, rows: Relation) -> str:
        keys = f"(select {self._aliased} from {rows}) as _nbtools_k"
        return f"exists (select 1 from {keys} where {self._matches})"

    def _sample(self, select: str, total: int) -> Table:
        ordered = (
            f"select * from ({select}) as _nbtools_f order by {self._listed}, {self._all(select)}"
        )
        return Table.of(*self.engine.sample(f"{ordered} limit {SAMPLE_ROWS}", SAMPLE_ROWS), total)

    def _all(self, select: str) -> str:
        return self.engine.changes.names(self.engine.describe(select))


def dropped_column(engine: Engine, batch: Relation, dropped: Sequence[Column]) -> Iterator[Finding]:
    if dropped:
        names, count = ", ".join(column.name for column in dropped), engine.count(batch)
        yield Finding(
            "dropped-column",
            f"The model selects {names}, which its table lacks. With on_schema_change='ignore'"
            " those values are thrown away.",
            "Set on_schema_change='append_new_columns', or rebuild with --full-refresh.",
            Table.of(*engine.sample(batch, SAMPLE_ROWS), count) if count else None,
        )


def null_watermark(engine: Engine, sql: str, table: Relation, batch: Relation) -> Iterator[Finding]:
    """Asked before the load: an empty batch, from a filter on the highest of no values."""
    marks = list(_watermarks(sql, table))
    if not marks or engine.rows(f"select 1 from {batch} limit 1"):
        return
    names = {column.name.lower(): column.name for column in engine.columns(table)}
    for text, argument in marks:
        value = engine.quote(names[argument]) if argument in names else "1"
        if not engine.rows(f"select 1 from {table} where {value} is not null limit 1"):
            yield Finding(
                "null-watermark",
                f"{text} of the stored rows is NULL, and a comparison with NULL is never true:"
                " this run selected nothing, and so will every later one.",
                f"Give it a starting value, as in coalesce({text}, '1900-01-01'), or rebuild with"
                " --full-refresh once the source has rows.",
                Table.of([text], [[None]]),
            )
            return


def _watermarks(sql: str, table: Relation) -> Iterator[tuple[str, str]]:
    """Each `max(...)` selected straight from the table with no default, and its last name."""
    for found in re.finditer(rf"\bfrom\s+{re.escape(str(table))}", sql, re.IGNORECASE):
        before = list(sqltext.tokens(sql[: found.end()]))
        if not before or before[-1].end != found.end():  # it stands in a comment
            continue
        words = [token.text.lower() for token in before]
        select = max((i for i, word in enumerate(words) if word == "select"), default=0)
        if _NULL_GUARDS & {*words[max(select - 3, 0) :]} or "max" not in words[select:]:
            continue
        start = end = words.index("max", select)
        depth = 0
        for end in range(start + 1, len(words)):
            depth += (words[end] == "(") - (words[end] == ")")
            if not depth:
                break
        yield sql[before[start].start : before[end].end], before[end - 1].name


def sql_changed(model: str, older: int, total: int, rows: Table | None) -> Finding:
    return Finding(
        "sql-changed",
        "The model's SQL was edited, but rows that the earlier SQL built remain:"
        f" {older:,} of {total:,}.",
        f"See whether they differ with %nb drift {model}, and rebuild them with --full-refresh.",
        rows,
    )

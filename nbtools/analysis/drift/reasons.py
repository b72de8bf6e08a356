"""Why each row of a drift differs. A reason is given only where the rows themselves show it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from nbtools.analysis.drift.filters import IncrementalForm
from nbtools.engines.base import DatabaseError, Engine
from nbtools.engines.identity import family
from nbtools.engines.relation import Relation
from nbtools.results.diff import Diff
from nbtools.run import microbatch
from nbtools.run.pairing import Pairing
from nbtools.run.unique_key import UniqueKey

ROW = "_nbtools_row"  # numbers the rows of the change table
_REBUILD = "A run with --full-refresh mends the table."
_ROUNDING = 1e-9


class Cause(NamedTuple):
    code: str
    condition: str  # on a row of the change table
    message: str
    cure: str


@dataclass(frozen=True)
class Evidence:
    engine: Engine
    config: Mapping[str, Any]
    table: Relation
    diff: Diff
    key: tuple[str, ...]  # the model's own, as SQL over its columns
    volatile: tuple[str, ...]
    next_batch: Relation | None  # what the next run would select
    form: IncrementalForm
    moving_filter: str  # words for a filter of the full SQL that depends on the clock or on chance
    until: str | None  # a microbatch model's "now", if it is not the clock's
    is_edited: bool  # some rows were built by other SQL
    is_tampered: bool  # something else has written the table since its last run

    def causes(self) -> Iterator[Cause]:
        """A row's reason is the first that fits it; the last fits every row."""
        yield from self._columns()
        yield from self._keys()
        if self.is_tampered:
            yield Cause(
                "unexplained",
                "true",
                "The table has been changed from outside since its last run, so the cause of"
                " these rows cannot be told.",
                _REBUILD,
            )
            return
        yield from self._pending()
        if self.is_edited:
            is_paired = self.key or not self.diff.counts["deleted"]
            yield Cause(
                "sql-changed",
                "kind <> 'inserted'" if is_paired and self.form.filters else "true",
                "The model's SQL was edited after some of its rows were built.",
                _REBUILD,
            )
        yield from self._filtered()
        yield Cause(
            "deleted-upstream",
            "kind = 'deleted'",
            "The model no longer selects these rows: they were deleted upstream"
            f"{'' if self.key else ', or changed there'}{self._or_moving_filter}."
            " An incremental run leaves them in place.",
            f"Mark deletions in the source and remove them in a post-hook. {_REBUILD}"
            if self._is_incremental
            else "Run the model.",
        )
        yield Cause("unexplained", "true", "No known cause fits these rows.", "")

    @property
    def _is_incremental(self) -> bool:
        return self.config.get("materialized") == "incremental"

    @property
    def _or_moving_filter(self) -> str:
        return self.moving_filter and f"; or else the cause is {self.moving_filter}"

    @property
    def _strategy(self) -> str:
        return str(self.config.get("incremental_strategy") or "delete+insert")

    def _columns(self) -> Iterator[Cause]:
        columns = self.diff.columns
        if added := [column.name for column in columns if column.added]:
            yield Cause(
                "dropped-column",
                self._only_changed({name.lower() for name in added}),
                f"The model selects {', '.join(added)}, which its table lacks.",
                f"Set on_schema_change='append_new_columns'. {_REBUILD}",
            )
        floats = {
            index: column.name.lower()
            for index, column in enumerate(columns)
            if family(column.old_type or "") == family(column.new_type or "") == "float"
        }
        if floats:
            near = (
                f"(substr(changed, {i + 1}, 1) = '0'"
                f" or abs(old_{i} - new_{i}) < {_ROUNDING} * abs(new_{i}))"
                for i in floats
            )
            yield Cause(
                "rounding",
                " and ".join([self._only_changed(set(floats.values())), *near]),
                "Only the last digits of floats differ, as when a sum is taken in another order.",
                "Round the column, or cast its inputs to DECIMAL.",
            )

    def _keys(self) -> Iterator[Cause]:
        if not self._is_incremental:
            return
        if not self.key:
            yield Cause(
                "duplicate-row",
                self._surplus(self._compared_columns()),
                "These rows were loaded more than once: without a unique_key, a run appends"
                " whatever it selects.",
                f"Set a unique_key, or filter with > so that no row is selected twice. {_REBUILD}",
            )
            return
        key, surplus = ", ".join(self.key), self._surplus(self.key)
        has_null = " or ".join(f"{part} is null" for part in self.key)
        if self._strategy != "append":
            yield Cause(
                "null-key",
                f"{surplus} and {self._among('old', has_null)}",
                "Their unique_key is NULL, which matches nothing, so each run that selects such a"
                " row inserts it again.",
                f"Filter those rows out, or coalesce the key. {_REBUILD}",
            )
            yield from self._predicates(surplus)
        yield Cause(
            "duplicate-key",
            surplus,
            "The table holds their unique_key more often than a full refresh does.",
            "The append strategy ignores unique_key: use merge or delete+insert."
            if self._strategy == "append"
            else f"Keep one row for each key in every batch. {_REBUILD}",
        )
        is_period = UniqueKey.of(self.config, self.engine.columns(self.table)).is_period
        if self._strategy != "append" and (self._strategy == "merge" or not is_period):
            stored = f"({key}) in (select ({key}) from {self.table})"
            yield Cause(
                "duplicate-key",
                f"kind = 'inserted' and {self._among('new', f'not ({has_null}) and {stored}')}",
                "A full refresh keeps several rows for their unique_key, while in incremental"
                " runs one replaces the others.",
                "Add the missing column to unique_key, or keep one row for each key with: qualify"
                f" row_number() over (partition by {key} order by UPDATED_AT desc) = 1",
            )

    def _predicates(self, surplus: str) -> Iterator[Cause]:
        given = self.config.get("predicates") or self.config.get("incremental_predicates") or ()
        predicates = " and ".join(f"({p})" for p in ([given] if isinstance(given, str) else given))
        aliases = ("DBT_INTERNAL_DEST", "DBT_INCREMENTAL_TARGET", self.table.identifier)
        for alias in aliases if predicates else ():
            outside = self._among("old", f"not coalesce({predicates}, false)", alias)
            try:
                self.engine.describe(f"select {outside} from {self.diff.relation} as c")
            except DatabaseError:  # they name the table otherwise, or read the batch too
                continue
            yield Cause(
                "key-outside-predicate",
                f"{surplus} and {outside}",
                f"They lie outside incremental_predicates {predicates}, so the newer row of their"
                " key was stored beside them.",
                f"Widen the predicates to cover every row that can still change. {_REBUILD}",
            )
            return

    def _pending(self) -> Iterator[Cause]:
        if not self._is_incremental:
            message = f"Its inputs have changed since the table was built{self._or_moving_filter}."
            if not self.is_edited:
                yield Cause("not-yet-run", "true", message, "Run the model.")
            return
        if self._strategy == "merge" and (frozen := self._never_updated()):
            yield Cause(
                "column-not-updated",
                self._only_changed(frozen),
                "They differ only in columns that the merge is told not to update.",
                "If that is not meant, change merge_update_columns or merge_exclude_columns.",
            )
        selected = self._in_next_batch()
        if selected is None:
            return
        updates = self._strategy == "microbatch" or (
            self.key and self._strategy in ("merge", "delete+insert")
        )
        yield Cause(
            "not-yet-run",
            selected if updates else f"kind = 'inserted' and {selected}",
            "The next run selects these rows; they have only not been loaded yet."
            + " The model's SQL was edited after some rows were built." * self.is_edited,
            "Run the model.",
        )

    def _filtered(self) -> Iterator[Cause]:
        selected = self._in_next_batch()
        if selected is None:
            return
        kinds = "kind <> 'deleted'" if self.form.computes_alike else "kind = 'inserted'"
        if self._strategy == "microbatch":
            yield Cause(
                "below-watermark",
                f"kind <> 'deleted' and not {selected}",
                f"Their {self.config['event_time']} is before {self._lookback_start()}, where the"
                " lookback starts, so no later run loads them.",
                "Raise lookback, or run their period with --event-time-start and --event-time-end.",
            )
        elif filters := self.form.filters:
            listed = "; ".join(
                text if mark is None else f"{text}, whose high-water mark is now {mark}"
                for text, mark in filters
            )
            yield from self._partial(listed)
            is_bound = any(mark is not None for _, mark in filters)
            yield Cause(
                "below-watermark" if is_bound else "filtered-out",
                f"{kinds} and not {selected}",
                f"Incremental runs do not select these rows, because of the filter {listed}.",
                "Filter on when a row was loaded or changed, or look back further"
                f"{'' if self.key else ' and set a unique_key'}. {_REBUILD}",
            )

    def _partial(self, filters: str) -> Iterator[Cause]:
        partial = {
            index: column.name
            for index, column in enumerate(self.diff.columns)
            if column.name.lower() in self.form.partial
        }
        if partial:
            differs = " or ".join(f"substr(changed, {index + 1}, 1) <> '0'" for index in partial)
            yield Cause(
                "partial-aggregate",
                f"kind = 'updated' and ({differs})" if self.key else self._twins(partial.values()),
                f"Incremental runs compute {', '.join(partial.values())} over only the rows that"
                f" pass the filter {filters}.",
                "Read every row of each group that has a new one, as in: where GROUP_KEY in"
                f" (select GROUP_KEY from SOURCE where FILTER). {_REBUILD}",
            )

    def _twins(self, differing: Collection[str]) -> str:
        """With no key, a changed row is a deleted and an inserted one, alike in the others."""
        others = [c for c in self._compared_columns() if c not in map(self.engine.quote, differing)]
        same = " and ".join(f"twin.{c} is not distinct from r.{c}" for c in others) or "false"
        return " or ".join(
            self._among(side, f"exists (select 1 from ({self._side(other)}) as twin where {same})")
            for side, other in (("old", "new"), ("new", "old"))
        )

    def _in_next_batch(self) -> str | None:
        engine = self.engine
        if self._strategy == "microbatch":
            since = f"{self.config['event_time']} >= timestamp '{self._lookback_start()}'"
            return (
                f"({self._among('new', since)} or kind = 'deleted' and {self._among('old', since)})"
            )
        if self.next_batch is None:
            return None
        wanted = engine.describe(self._side("new"))
        pairing = Pairing(engine, engine.columns(self.next_batch), wanted, ignore=self.volatile)
        same = pairing.same_row("b", "r")
        return self._among("new", f"exists (select 1 from {self.next_batch} as b where {same})")

    def _lookback_start(self) -> str:
        [first, *_] = microbatch.periods(self.config, is_incremental=True, end=self.until)
        return f"{first.event_time_start:%Y-%m-%d %H:%M:%S}"

    def _never_updated(self) -> set[str]:
        updated, excluded = (
            {name.strip('"').lower() for name in self.config.get(setting) or ()}
            for setting in ("merge_update_columns", "merge_exclude_columns")
        )
        return {c.name.lower() for c in self.diff.columns} - updated if updated else excluded

    def _compared_columns(self) -> tuple[str, ...]:
        stored = (c.name for c in self.diff.columns if not c.added and c.name not in self.volatile)
        return tuple(map(self.engine.quote, stored)) or ("true",)

    def _only_changed(self, names: set[str]) -> str:
        mask = "".join("_" if c.name.lower() in names else "0" for c in self.diff.columns)
        return f"changed like '{mask}'"

    def _surplus(self, key: tuple[str, ...]) -> str:
        """The deleted rows of whose key the table holds a row that stays."""
        names = [f"part_{index}" for index in range(len(key))]
        parts = ", ".join(f"{sql} as {name}" for sql, name in zip(key, names, strict=True))
        gone = f"select {ROW}, {parts} from ({self._side('old', 'deleted')}) as r"
        staying = (
            f"select {parts} from {self.table} as r"
            f" except all select {', '.join(names)} from ({gone}) as gone"
        )
        same = " and ".join(f"gone.{name} is not distinct from staying.{name}" for name in names)
        rows = f"select {ROW} from ({gone}) as gone semi join ({staying}) as staying on {same}"
        return f"{ROW} in ({rows})"

    def _among(self, side: str, condition: str, alias: str = "r") -> str:
        """The rows whose old or new values meet a condition on the model's columns."""
        rows = f"({self._side(side)}) as {self.engine.quote(alias)}"
        return f"{ROW} in (select {ROW} from {rows} where {condition})"

    def _side(self, side: str, kind: str = "") -> str:
        fields = (
            f"{field} as {self.engine.quote(name)}"
            for field, name in self.diff.fields(side).items()
        )
        absent = "inserted" if side == "old" else "deleted"
        kinds = f"c.kind = '{kind}'" if kind else f"c.kind <> '{absent}'"
        return f"select {ROW}, {', '.join(fields)} from {self.diff.relation} as c where {kinds}"

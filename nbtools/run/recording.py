"""Records what a run does to its table: the diff that is shown, and all that undo needs."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from nbtools.errors import Error, scrub
from nbtools.results.base import Finding, Table
from nbtools.run.history import checksum, diff_of
from nbtools.run.pairing import Pairing
from nbtools.run.runlog import RUNS_KEPT, Detail, Entry, RunLog, logic_of
from nbtools.run.schema_change import only_in
from nbtools.run.unique_key import UniqueKey

if TYPE_CHECKING:
    from nbtools.engines.changes import Watch
    from nbtools.engines.relation import Column
    from nbtools.run.job import Job

DIFF_MAX_ROWS = 1_000_000


@contextlib.contextmanager
def recording(job: Job) -> Iterator[Watch]:
    """Surrounds everything that may write the job's table, its hooks too."""
    engine, replaced = job.engine, job.existing.kind if job.existing else None
    columns = engine.columns(job.relation) if replaced == "table" else ()
    most_rows = _setting(job, "diff_max_rows", DIFF_MAX_ROWS)
    watch = engine.changes.watch(job.relation, columns, None if job.is_incremental else most_rows)
    with watch.watching():
        yield watch
    with engine.transaction():
        built = engine.find(job.relation)
        if built and built.kind == "table":
            _Record(job, watch, replaced or "", most_rows).write()
        watch.release()


class _Record:
    def __init__(self, job: Job, watch: Watch, replaced: str, most_rows: int) -> None:
        self.job, self.engine, self.seen = job, job.engine, watch.seen
        self.log = RunLog(job.engine, job.relation)
        self.entry = Entry(self.log.next_number, False, logic_of(job.node), False, 0, "", "")
        columns = job.engine.columns(job.relation)
        row_count, digest = checksum(job.engine, job.relation, most_rows, job.result.row_count)
        self.detail = Detail(
            mode="full" if watch.seen.whole and not job.is_incremental else "incremental",
            strategy=job.result.strategy,
            replaced=replaced,
            row_count=row_count,
            checksum=digest,
            old_columns=watch.columns,
            new_columns=columns,
            statements=tuple(map(scrub, watch.seen.statements)),
            earlier_build=job.session.ledger.get(job.relation) if replaced else None,
        )
        self.most_rows = most_rows

    def write(self) -> None:
        job, detail = self.job, self.detail
        job.result.row_count = detail.row_count
        is_rebuild = detail.mode == "full"
        if self.seen.too_large or (is_rebuild and detail.row_count > self.most_rows):
            job.result.messages.append(
                f"No diff was kept and this run cannot be undone: the table has more than"
                f" {self.most_rows:,} rows (diff_max_rows)."
            )
        else:
            self._keep_changes()
        if job.is_incremental:
            self._notice_edits()
        self.log.add(self.entry, self.detail)
        self.log.trim(_setting(job, "history_runs", RUNS_KEPT))
        job.result.diff = diff_of(self.log, job.node.name, self.entry, self.detail)

    def _keep_changes(self) -> None:
        seen, before, after = self.seen, self.detail.old_columns, self.detail.new_columns
        table = self.job.relation
        nothing = f"(select * from {table} where false)"
        old = str(seen.old.relation) if seen.old else nothing
        new = str(table) if seen.whole else str(seen.new.relation) if seen.new else nothing
        old_rows = seen.old.count if seen.old else 0
        new_rows = self.detail.row_count if seen.whole else seen.new.count if seen.new else 0
        # Rows taken one by one already have the added columns, which undo simply drops.
        shape = before if seen.whole and before else after
        pairing = Pairing(
            self.engine,
            shape,
            after,
            self._key(shape),
            absent_is_null=self.job.is_incremental,
            ignore=[column.name for column in only_in(shape, after)],
        )
        name = f"changes_{secrets.token_hex(8)}"

        def create(select: str) -> str:
            self.engine.create_table(self.log.state_table(name), select)
            return str(self.log.state_table(name))

        _, counts, unchanged = pairing.store(old, new, create, (old_rows, new_rows))
        if seen.written is not None:
            unchanged = max(seen.written - counts["inserted"] - counts["updated"], 0)
        added = {column.name for column in only_in(after, before or after)}
        self.entry = self.entry._replace(changes=name, kept_rows=sum(counts.values()))
        self.detail = replace(
            self.detail,
            diff_columns=tuple(
                replace(column, old_type=None) if column.name in added else column
                for column in pairing.columns
            ),
            key=pairing.key,
            counts=counts,
            unchanged=unchanged,
        )
        if shape != after:
            copy = name.replace("changes", "copy")
            self.engine.create_table(self.log.state_table(copy), f"select * from {old}")
            self.entry = self.entry._replace(copy=copy, kept_rows=self.entry.kept_rows + old_rows)

    def _key(self, before: Sequence[Column]) -> tuple[str, ...]:
        job, after = self.job, self.detail.new_columns
        config = job.config
        if job.node.kind == "snapshot":
            names = config.get("snapshot_meta_column_names") or {}
            config = {"unique_key": names.get("dbt_scd_id") or "dbt_scd_id"}
        key = UniqueKey.of(config, after)
        if key.is_plain and UniqueKey.of(config, before).is_plain:
            return key.names
        # An expression is known to be valid only once the strategy has used it.
        was_used = job.is_incremental and job.result.strategy == "delete+insert"
        return key.names if was_used and not self.seen.whole else ()

    def _notice_edits(self) -> None:
        latest, counts = self.log.latest, self.detail.counts or {}
        rebuilt = counts.get("inserted", 0) + counts.get("updated", 0) + self.detail.unchanged
        older = self.detail.row_count - rebuilt
        if latest is None or older <= 0:
            return
        is_edited = latest.logic != self.entry.logic
        self.entry = self.entry._replace(mixed=latest.mixed or is_edited)
        if is_edited:
            self.job.result.findings.append(
                Finding(
                    "sql-changed",
                    f"The model's SQL was edited, but {older:,} of its {self.detail.row_count:,}"
                    " rows remain as the earlier SQL built them.",
                    f"See whether they differ with `drift {self.job.node.name}`, and rebuild"
                    " them with --full-refresh.",
                    self._older_rows(),
                )
            )

    def _older_rows(self) -> Table | None:
        if self.seen.whole:
            return None
        changes, table, columns = self.engine.changes, self.job.relation, self.detail.new_columns
        select = f"select * from {table} as s"
        if self.seen.new:
            stored, new = (", ".join(changes.terms(columns, alias)) for alias in "sn")
            select += f" anti join {self.seen.new.relation} as n on hash({stored}) = hash({new})"
        return Table.of(*self.engine.sample(select, 5))


def _setting(job: Job, name: str, default: int) -> int:
    value = job.config.get(name, default)
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise Error(f"The config {name} must be a whole number, not {value!r}.")
    return value

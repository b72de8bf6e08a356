"""Records what a run does to its table: the diff that is shown, and all that undo needs."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from nbtools.errors import Error, scrub
from nbtools.results.base import Finding, Table
from nbtools.run import versions
from nbtools.run.history import checksum, diff_of
from nbtools.run.pairing import Pairing
from nbtools.run.runlog import RUNS_KEPT, Detail, Entry, RunLog, logic_of
from nbtools.run.schema_change import only_in
from nbtools.run.unique_key import UniqueKey

if TYPE_CHECKING:
    from nbtools.engines.changes import Watch
    from nbtools.engines.relation import Column
    from nbtools.results.diff import ChangedRow
    from nbtools.run.job import Job

DIFF_MAX_ROWS = 1_000_000


@contextlib.contextmanager
def recording(job: Job) -> Iterator[Watch]:
    """Surrounds everything that may write the job's table, its hooks too."""
    record = _Record(job)
    with record.watch.watching():
        yield record.watch
    with job.engine.transaction():
        built = job.engine.find(job.relation)
        if built and built.kind == "table":
            record.write()
        record.watch.release()


class _Record:
    detail: Detail

    def __init__(self, job: Job) -> None:
        self.job, self.engine, self.log = job, job.engine, RunLog(job.engine, job.relation)
        self.entry = Entry(self.log.next_number, logic_of(job.node))
        self.most_rows = _setting(job, "diff_max_rows", DIFF_MAX_ROWS)
        self.replaced = (job.existing and job.existing.kind) or ""
        self.token = secrets.token_hex(8)  # so that a Diff can never read another run's rows
        self.sample: tuple[ChangedRow, ...] | None = None
        columns = job.engine.columns(job.relation) if self.replaced == "table" else ()
        self.watch = job.engine.changes.watch(
            job.relation, columns, None if job.is_incremental else self.most_rows
        )
        latest, is_keyed = self.log.latest, job.config.get("unique_key")
        is_small = latest is not None and versions.suits(columns, latest.row_count)
        if is_small and not is_keyed and job.node.materialized == "table":
            self.watch.small_copy = self.log.state_table(f"versions_{self.token}")

    def write(self) -> None:
        job, seen = self.job, self.watch.seen
        is_rebuild = seen.whole and not job.is_incremental
        self.detail = Detail(
            mode="full" if is_rebuild else "incremental",
            strategy=job.result.strategy,
            replaced=self.replaced,
            old_columns=self.watch.columns,
            new_columns=self.engine.columns(job.relation),
            statements=tuple(map(scrub, seen.statements)),
            earlier_build=job.session.ledger.get(job.relation) if self.replaced else None,
        )
        if not self._keep_versions():
            count, digest = checksum(
                self.engine, job.relation, self.most_rows, job.result.row_count
            )
            self.entry = self.entry._replace(row_count=count)
            self.detail = replace(self.detail, checksum=digest)
            if seen.too_large or (is_rebuild and count > self.most_rows):
                job.result.messages.append(
                    "No diff was kept and this run cannot be undone: the table has more than"
                    f" {self.most_rows:,} rows (diff_max_rows)."
                )
            else:
                self._keep_changes()
        if job.is_incremental:
            self._notice_edits()
        self.log.add(self.entry, self.detail)
        self.log.trim(_setting(job, "history_runs", RUNS_KEPT))
        job.result.row_count = self.entry.row_count
        job.result.diff = diff_of(self.log, job.node.name, self.entry, self.detail)
        if job.result.diff and self.sample is not None:
            vars(job.result.diff)["sample"] = self.sample

    def _keep_versions(self) -> bool:
        """Take the short way, if this is the rebuild of a table that was and is small."""
        old, count, columns = self.watch.seen.old, self.job.result.row_count, self.watch.columns
        if (
            not old
            or old.count > self.most_rows
            or old.relation != self.watch.small_copy
            or self.detail.new_columns != columns
        ):
            return False
        if (
            count is None
            or count > self.most_rows
            or not versions.suits(columns, count + old.count)
        ):
            return False
        counts, self.sample = versions.complete(
            self.engine, old.relation, self.job.relation, columns
        )
        self.watch.seen = replace(self.watch.seen, old=None)
        self.entry = self.entry._replace(
            row_count=count, kept_rows=count + old.count, changes=old.relation.identifier
        )
        self.detail = replace(
            self.detail,
            diff_columns=Pairing(self.engine, columns, columns).columns,
            counts=counts,
            unchanged=count - counts["inserted"],
            has_versions=True,
        )
        return True

    def _keep_changes(self) -> None:
        seen, before, after = self.watch.seen, self.detail.old_columns, self.detail.new_columns
        table, stored = self.job.relation, self.log.state_table(f"changes_{self.token}")
        nothing = f"(select * from {table} where false)"
        old = str(seen.old.relation) if seen.old else nothing
        new = str(table) if seen.whole else str(seen.new.relation) if seen.new else nothing
        old_rows = seen.old.count if seen.old else 0
        new_rows = self.entry.row_count if seen.whole else seen.new.count if seen.new else 0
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

        def create(select: str) -> str:
            self.engine.create_table(stored, select)
            return str(stored)

        _, counts, unchanged = pairing.store(old, new, create, (old_rows, new_rows))
        if seen.written is not None:
            unchanged = max(seen.written - counts["inserted"] - counts["updated"], 0)
        added = {column.name for column in only_in(after, before or after)}
        self.entry = self.entry._replace(changes=stored.identifier, kept_rows=sum(counts.values()))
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
            copy, names = f"copy_{self.token}", self.engine.changes.names(before)
            self.engine.create_table(self.log.state_table(copy), f"select {names} from {old}")
            self.entry = self.entry._replace(copy=copy, kept_rows=self.entry.kept_rows + old_rows)

    def _key(self, before: Sequence[Column]) -> tuple[str, ...]:
        job, config = self.job, self.job.config
        if job.node.kind == "snapshot":
            names = config.get("snapshot_meta_column_names") or {}
            config = {"unique_key": names.get("dbt_scd_id") or "dbt_scd_id"}
        key = UniqueKey.of(config, self.detail.new_columns)
        if key.is_plain and UniqueKey.of(config, before).is_plain:
            return key.names
        # An expression is known to be valid only once the strategy has used it.
        was_used = job.is_incremental and job.result.strategy == "delete+insert"
        return key.names if was_used and not self.watch.seen.whole else ()

    def _notice_edits(self) -> None:
        latest, counts, total = self.log.latest, self.detail.counts or {}, self.entry.row_count
        older = total - counts.get("inserted", 0) - counts.get("updated", 0) - self.detail.unchanged
        if latest is None or older <= 0:
            return
        is_edited = latest.logic != self.entry.logic
        self.entry = self.entry._replace(mixed=latest.mixed or is_edited)
        if is_edited:
            self.job.result.findings.append(
                Finding(
                    "sql-changed",
                    "The model's SQL was edited, but rows that the earlier SQL built remain:"
                    f" {older:,} of {total:,}.",
                    f"See whether they differ with %nb drift {self.job.node.name}, and rebuild"
                    " them with --full-refresh.",
                    self._older_rows(older),
                )
            )

    def _older_rows(self, total: int) -> Table | None:
        seen, select = self.watch.seen, f"select * from {self.job.relation} as s"
        if seen.whole:
            return None
        if seen.new:
            terms = (self.engine.changes.terms(self.detail.new_columns, alias) for alias in "sn")
            stored, written = map(", ".join, terms)
            select += f" anti join {seen.new.relation} as n on hash({stored}) = hash({written})"
        return Table.of(*self.engine.sample(select, 5), total)


def _setting(job: Job, name: str, default: int) -> int:
    value = job.config.get(name, default)
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise Error(f"The config {name} must be a whole number, not {value!r}.")
    return value

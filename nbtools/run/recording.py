"""Records what a run does to its table: the diff that is shown, and all that undo needs."""

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nbtools.engines.changes import Kept, Seen
from nbtools.errors import Error, plural, scrub
from nbtools.results.base import Table
from nbtools.run import short_cuts, small_tables
from nbtools.run.history import checksum, diff_of
from nbtools.run.load_findings import SAMPLE_ROWS, sql_changed
from nbtools.run.logic import logic_of
from nbtools.run.pairing import Pairing
from nbtools.run.runlog import RUNS_KEPT, VIEW, Detail, Entry, RunLog
from nbtools.run.runner import PREVIEW_ROWS
from nbtools.run.schema_change import only_in
from nbtools.run.text_diff import TextChanges
from nbtools.run.unique_key import UniqueKey
lazy from nbtools.engines.relation import Column, Relation
lazy from nbtools.run.job import Job

DIFF_MAX_ROWS = 1_000_000
FEWEST_ROWS_LEFT_UNPAIRED = 10_000


@contextlib.contextmanager
def recording(job: Job) -> Iterator[None]:
    """Surrounds everything that may write the job's table, its hooks too."""
    record = job.record = Record(job)
    try:
        with record.watch.watching():
            yield
    finally:
        job.record = None
    with job.engine.transaction():
        built = job.engine.find(job.relation)
        if built and built.kind == "table":
            record.write()
        elif built and record.replaced == "table":
            record.write_loss_to_a_view()
        record.watch.release(record.held)


class Record:
    detail: Detail

    def __init__(self, job: Job) -> None:
        self.job, self.engine = job, job.engine
        self.earlier_build = job.session.ledger.get(job.relation)
        is_new = self.earlier_build is None and job.existing is None
        self.log = RunLog.of(job.session, job.relation, is_empty=is_new)
        self.entry = Entry(self.log.next_number, logic_of(job.node, job.session.scope.macros))
        self.most_rows = _setting(job, "diff_max_rows", DIFF_MAX_ROWS)
        self.replaced = (job.existing and job.existing.kind) or ""
        self.token = secrets.token_hex(8)  # so that a Diff can never read another run's rows
        self.held: list[Relation] = []
        columns = job.engine.columns(job.relation) if self.replaced == "table" else ()
        self.watch = job.engine.changes.watch(
            job.relation, columns, None if job.is_incremental else self.most_rows
        )
        if job.config.get("incremental_strategy") != "microbatch":  # it commits as it goes
            self.watch.places = {
                side: self.log.state_table(f"{side}_{self.token}") for side in ("old", "new")
            }
        self.texts: small_tables.Comparison | None = None
        if not columns:
            self.texts, self.watch.seen = self._comparison(), Seen(whole=True)
        elif job.node.materialized == "table":
            self._start_as_text()

    def expect_only(self, batch: Relation) -> None:
        """Be told that a built-in strategy is about to load this batch, and nothing follows it."""
        seen, key = self.watch.seen, UniqueKey.of(self.job.config, self.watch.columns)
        if not (seen.whole or seen.statements) and (key.is_plain or not key.parts):
            self._start_as_text(batch, key.names)

    def write(self) -> None:
        job, seen = self.job, self.watch.seen
        is_rebuild = seen.whole and not job.is_incremental
        self.detail = Detail(
            mode="full" if is_rebuild else "incremental",
            strategy=job.result.strategy,
            replaced=self.replaced,
            schema=self.log.schema,
            old_columns=self.watch.columns,
            new_columns=self.engine.columns(job.relation),
            statements=tuple(map(scrub, seen.statements)),
            earlier_build=self.earlier_build if self.replaced else None,
        )
        if not (self.texts and self._keep_texts(self.texts)):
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
        self._log()
        job.result.row_count = self.entry.row_count
        job.result.diff = diff_of(self.log, job.node.name, self.entry, self.detail)

    def write_loss_to_a_view(self) -> None:
        """Keep the table that a view has replaced: a lost config line is all that it takes."""
        job, old, columns = self.job, self.watch.seen.old, self.watch.columns
        self.detail = Detail(VIEW, "", self.replaced, columns, (), (), self.earlier_build)
        if old is None:
            said = f"more than {self.most_rows:,} rows (diff_max_rows), which cannot be undone."
        else:
            said = f"{plural(old.count, 'row')}. %nb undo {job.node.name} brings it back."
            pairing, copy = Pairing(self.engine, columns, columns), self._copy(str(old.relation))
            self.detail = replace(
                self.detail,
                schema=self.log.schema,
                changes=f"({pairing.unpaired('old', str(copy))})",
                copy=copy.identifier,
                diff_columns=pairing.columns,
                counts={"inserted": 0, "updated": 0, "deleted": old.count},
            )
        job.result.messages.append(f"This view replaced a table of {said}")
        self._log()

    def _log(self) -> None:
        self.log.add(self.entry, self.detail)
        self.log.trim(_setting(self.job, "history_runs", RUNS_KEPT))

    def _copy(self, old: str) -> Relation:
        """Keep the whole table as it was."""
        copy = self.log.state_table(f"copy_{self.token}")
        names = self.engine.changes.names(self.watch.columns)
        self._hold(copy, self.engine.create_table(copy, f"select {names} from {old}"))
        return copy

    def _start_as_text(self, batch: Relation | None = None, key: Sequence[str] = ()) -> None:
        """If the table is small, read it now, and so spare the watch from keeping any rows."""
        texts, latest = self._comparison(), self.log.latest
        may_fit = texts.fits(latest.row_count if latest else 0)
        if may_fit and (batch is None or texts.read_batch(batch, key)) and texts.read_old():
            self.texts, self.watch.seen = texts, replace(self.watch.seen, whole=True)

    def _comparison(self) -> small_tables.Comparison:
        return small_tables.Comparison(self.engine, self.job.relation, self.most_rows)

    def _keep_texts(self, texts: small_tables.Comparison) -> bool:
        """Take the short way, if the table is still small and has the columns that it had."""
        job, before, columns = self.job, self.watch.columns, self.detail.new_columns
        may_fit = before in ((), columns) and texts.fits(job.result.row_count or 0)
        if not (may_fit and texts.read_new()):
            if before:
                rows = self.engine.temp_table(small_tables.select(self.engine, before, texts.old))
                self.watch.seen = replace(self.watch.seen, old=Kept(rows, len(texts.old)))
            return False
        new, come, gone = texts.new, texts.come, texts.gone
        pairing = Pairing(self.engine, columns, columns, self._key(columns))
        written = min(self.watch.seen.written or 0, len(new)) if job.is_incremental else len(new)
        self.entry = self.entry._replace(row_count=len(new))
        self.detail = replace(
            self.detail,
            checksum=small_tables.checksum(new),
            texts=(come, gone),
            diff_columns=pairing.columns,
            key=pairing.key,
            counts=TextChanges(come, gone, pairing.columns, pairing.key).counts,
            unchanged=max(written - len(come), 0),
        )
        if not job.config.get("post-hook"):
            job.texts = new
            job.result.preview = Table.of(columns, new[:PREVIEW_ROWS], len(new))
        return True

    def _keep_changes(self) -> None:
        seen, before, after = self.watch.seen, self.detail.old_columns, self.detail.new_columns
        table = self.job.relation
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

        changes, counts, unchanged = self._store(pairing, old, new, (old_rows, new_rows))
        if seen.written is not None:
            unchanged = max(seen.written - counts["inserted"] - counts["updated"], 0)
        added = {column.name for column in only_in(after, before or after)}
        self.detail = replace(
            self.detail,
            diff_columns=tuple(
                replace(column, old_type=None) if column.name in added else column
                for column in pairing.columns
            ),
            changes=changes,
            key=pairing.key,
            counts=counts,
            unchanged=unchanged,
        )
        if shape != after:
            self.detail = replace(self.detail, copy=self._copy(old).identifier)

    def _store(
        self, pairing: Pairing, old: str, new: str, rows: tuple[int, int]
    ) -> tuple[str, dict[str, int], int]:
        """Store the change table, unless the old and new rows as they are take no more room."""
        seen, stored = self.watch.seen, self.log.state_table(f"changes_{self.token}")

        def create(select: str) -> str:
            self.engine.create_table(stored, select)
            return str(stored)

        is_large = sum(rows) >= FEWEST_ROWS_LEFT_UNPAIRED
        if seen.old and seen.new and self.watch.places and is_large:
            changes, counts, unchanged = pairing.store(old, new, "({})".format, rows)
            if sum(counts.values()) * 2 >= max(rows):
                for kept in (seen.old, seen.new):
                    self._hold(kept.relation, kept.count)
                return changes, counts, unchanged
            create(f"select * from {changes} as c")
        else:
            _, counts, unchanged = short_cuts.store(self.engine, pairing, old, new, create, rows)
        self._hold(stored, sum(counts.values()))
        return str(stored), counts, unchanged

    def _hold(self, table: Relation, row_count: int) -> None:
        """Keep a table for as long as the run is in the history."""
        self.held.append(table)
        self.entry = self.entry._replace(
            tables=" ".join(held.identifier for held in self.held),
            kept_rows=self.entry.kept_rows + row_count,
        )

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
            finding = sql_changed(self.job.node.name, older, total, self._older_rows(older))
            self.job.result.findings.append(finding)

    def _older_rows(self, total: int) -> Table | None:
        seen, select = self.watch.seen, f"select * from {self.job.relation} as s"
        if self.texts and self.detail.texts:
            return Table.of(self.detail.new_columns, self.texts.untouched[:SAMPLE_ROWS], total)
        if seen.whole:
            return None
        if seen.new:
            terms = (self.engine.changes.terms(self.detail.new_columns, alias) for alias in "sn")
            stored, written = map(self.engine.hashed, terms)
            select += f" anti join {seen.new.relation} as n on {stored} = {written}"
        return Table.of(*self.engine.sample(select, SAMPLE_ROWS), total)


def _setting(job: Job, name: str, default: int) -> int:
    value = job.config.get(name, default)
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise Error(f"The config {name} must be a whole number, not {value!r}.")
    return value

"""A snapshot: each change to a row closes its current version and opens a new one."""

from nbtools.engines.relation import Relation
from nbtools.errors import Error
from nbtools.run import contracts, guards, schema_change
from nbtools.run.snapshot_strategy import SOURCE, STORED, Strategy, strategy_of
lazy from nbtools.run.job import Job


def materialize(job: Job) -> None:
    if job.existing and job.existing.kind != "table":
        raise Error(f"{job.relation.label} is a view, and a snapshot needs a table.")
    strategy = strategy_of(job)
    job.result.strategy = job.config["strategy"]
    if job.existing:
        job.result.mode = "incremental"
        _Update(job, strategy).apply()
    else:
        meta = _meta_values(job, strategy, strategy.version_id, strategy.updated_at)
        select = f"select *, {meta} from (\n{job.sql}\n) as {SOURCE}"
        job.result.row_count = job.engine.create_table(job.relation, select)
        contracts.create_indexes(job)


def _meta_values(
    job: Job, strategy: Strategy, id: str, since: str, is_deleted: bool = False
) -> str:
    """dbt's columns, for a version that is open."""
    no_end = job.config.get("dbt_valid_to_current") or "null"
    values = {
        "dbt_scd_id": id,
        "dbt_updated_at": since,
        "dbt_valid_from": since,
        "dbt_valid_to": f"case when false then {since} else {no_end} end",  # for its type
    }
    if strategy.hard_deletes == "new_record":
        values["dbt_is_deleted"] = f"'{is_deleted}'"
    return ", ".join(f"{value} as {strategy.meta[column]}" for column, value in values.items())


class _Update:
    def __init__(self, job: Job, strategy: Strategy) -> None:
        self._job, self._engine, self._strategy = job, job.engine, strategy
        self._id, self._end = strategy.meta["dbt_scd_id"], strategy.meta["dbt_valid_to"]
        self._now = job.call("snapshot_get_time")
        self._names = [column.name for column in job.engine.describe(job.sql)]
        self._keys = [f"_nbtools_key_{index}" for index in range(len(strategy.key))]
        self._was_deleted = "false"
        if strategy.hard_deletes == "new_record":
            self._was_deleted = f"{STORED}.{strategy.meta['dbt_is_deleted']} = 'True'"

    def apply(self) -> None:
        engine, table = self._engine, self._job.relation
        self._require_meta_columns()
        source = engine.temp_table(self._source())
        closed = engine.temp_table(self._closed(source))
        opened = engine.temp_table(self._opened(source))
        self._refuse_two_ends(closed)
        schema_change.reconcile(engine, table, opened, "append_new_columns")
        own = [column for column in engine.columns(table) if column.name in self._names]
        guards.refuse_lossy_casts(
            engine, opened, own, "Cast it in the snapshot, or alter the table."
        )
        names = ", ".join(engine.quote(column.name) for column in engine.columns(opened))
        engine.run_script(
            f"merge into {table} as {STORED} using {closed} as closed"
            f" on {STORED}.{self._id} = closed.id and {self._is_open(f'{STORED}.')}"
            f" when matched then update set {self._end} = closed.ended;"
            f" insert into {table} ({names}) select {names} from {opened}"
        )
        for scratch in (source, closed, opened):
            engine.drop(scratch)

    def _source(self) -> str:
        """The select, with dbt's two times if it has none, since a strategy may compare them."""
        strategy, own = self._strategy, {name.lower() for name in self._names}
        times = [strategy.meta["dbt_updated_at"], strategy.meta["dbt_valid_from"]]
        added = ["_nbtools_updated_at", *(name for name in times if name.lower() not in own)]
        values = ", ".join(f"{strategy.updated_at} as {name}" for name in added)
        return (
            f"select *, {self._key_values()}, {values}, {strategy.version_id} as _nbtools_id"
            f" from (\n{self._job.sql}\n) as {SOURCE}"
        )

    def _closed(self, source: Relation) -> str:
        """The versions that end, and when."""
        select = (
            f"select distinct {STORED}.{self._id} as id, _nbtools_updated_at as ended"
            f" from {self._current()} join {source} as {SOURCE} on {self._same_key()}"
            f" where {self._is_new_version()}"
        )
        if self._strategy.hard_deletes == "ignore":
            return select
        return f"{select} union select {self._id}, {self._now} {self._vanished(source)}"

    def _opened(self, source: Relation) -> str:
        """The versions that begin."""
        job, quote = self._job, self._engine.quote
        values = ", ".join(f"{SOURCE}.{quote(name)}" for name in self._names)
        meta = _meta_values(job, self._strategy, "_nbtools_id", "_nbtools_updated_at")
        select = (
            f"select {values}, {meta}"
            f" from {source} as {SOURCE} left join {self._current()} on {self._same_key()}"
            f" where {STORED}.{self._keys[0]} is null or {self._is_new_version()}"
        )
        if self._strategy.hard_deletes != "new_record":
            return select
        stored = {column.name for column in self._engine.columns(job.relation)}
        last_values = ", ".join(quote(name) if name in stored else "null" for name in self._names)
        id = job.call("snapshot_hash_arguments", [self._id, self._now])
        meta = _meta_values(job, self._strategy, id, self._now, is_deleted=True)
        return f"{select} union all select {last_values}, {meta} {self._vanished(source)}"

    def _vanished(self, source: Relation) -> str:
        return (
            f"from {self._current()} where not ({self._was_deleted})"
            f" and not exists (select 1 from {source} as {SOURCE} where {self._same_key()})"
        )

    def _current(self) -> str:
        select = f"select *, {self._key_values()} from {self._job.relation} where {self._is_open()}"
        return f"({select}) as {STORED}"

    def _is_open(self, prefix: str = "") -> str:
        no_end, end = self._job.config.get("dbt_valid_to_current"), prefix + self._end
        return f"({end} is null or {end} = {no_end})" if no_end else f"{end} is null"

    def _is_new_version(self) -> str:
        return f"(({self._strategy.has_changed}) or {self._was_deleted})"

    def _key_values(self) -> str:
        pairs = zip(self._strategy.key, self._keys, strict=True)
        return ", ".join(f"{part} as {name}" for part, name in pairs)

    def _same_key(self) -> str:
        sides = [(f"{STORED}.{key}", f"{SOURCE}.{key}") for key in self._keys]
        if not self._strategy.is_key_listed:
            return " = ".join(sides[0])
        return " and ".join(self._job.call("equals", *pair) for pair in sides)

    def _require_meta_columns(self) -> None:
        meta, table = self._strategy.meta, self._job.relation
        needed = [self._id, meta["dbt_valid_from"], self._end]
        needed += [meta["dbt_is_deleted"]] * (self._strategy.hard_deletes == "new_record")
        present = {column.name.lower() for column in self._engine.columns(table)}
        if missing := [name for name in needed if name.lower() not in present]:
            raise Error(
                f"{table.label} is not this snapshot's table: it lacks {', '.join(missing)}.",
                hint="Add those columns, or give the snapshot another name.",
            )

    def _refuse_two_ends(self, closed: Relation) -> None:
        """dbt would let any one of the source's rows say when the version ended."""
        key = ", ".join(self._strategy.key)
        rows = self._engine.sample(
            f"select distinct {key} from {self._job.relation} where {self._id} in"
            f" (select id from {closed} group by id having count(*) > 1) order by all",
            5,
        ).rows
        if rows:
            raise Error(
                f"The source has rows of different times for one {key}:"
                f" {'; '.join(', '.join(map(str, row)) for row in rows)}.",
                hint="Keep only the latest row of each key in the snapshot's select.",
            )

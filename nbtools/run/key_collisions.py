"""The finding `key-collision`: a run gave different inputs one surrogate key.

It is sought after the run's transaction, which a select that does not bind would abort.
"""

import contextlib
from collections.abc import Iterator, Sequence
from operator import itemgetter

from nbtools.errors import Error, scrub
from nbtools.jinja.running import RunContext
from nbtools.results.base import Finding, Table
from nbtools.run.compiled import Compiled
from nbtools.run.kept_rows import KeptRows
from nbtools.run.key_sites import KeyCall, KeySite, field_labels, find_sites
lazy from nbtools.results.diff import Diff
lazy from nbtools.run.job import Job

MACRO = "generate_surrogate_key"
# Where nothing else points to a repeated key, a run looks no further than this.
_ROWS_CHECKED = 100_000
_SAMPLE_ROWS = 6
_LONGEST_VALUE = 60


def sites_in(compiled: Compiled, context: RunContext) -> list[KeySite]:
    """The keys in SQL that was compiled in this context. Inner calls were noted first."""
    fields: dict[str, tuple[str, ...]] = {}
    calls: dict[str, KeyCall] = {}
    for macro, arguments, sql in context.key_calls:
        sql = str(sql).strip()
        if len(arguments) == 1 and isinstance(arguments[0], list | tuple | dict):
            fields.setdefault(sql, tuple(map(str, arguments[0])))
        if macro.name == MACRO and sql in fields:
            calls.setdefault(sql, KeyCall(fields[sql], sql, str(macro)))
    return find_sites(compiled.written or compiled.sql, calls.values())


def key_sql(context: RunContext, macro: str, fields: Sequence[str]) -> str:
    """What that macro writes for these fields, in the engine's own dialect."""
    found = context.macro(macro)
    if found is None:
        raise Error(f"There is no macro named {macro}.")
    context.dialect = context.engine.dialect
    with context.engine.looking():
        return f"({context.call(found, list(fields))}\n)"


def check(job: Job, failure: Error | None = None) -> None:
    """Add the finding to the run's result, and to the failure that the collision caused."""
    if failure and "several different rows" not in failure.message:
        return
    with contextlib.suppress(Error):  # the run stands, whether or not its keys can be examined
        for finding in _Check(job, is_repeated=failure is not None).findings():
            job.result.findings.append(finding)
            if failure:
                failure.hint = f"{finding.code}: {finding.message}\n{finding.cure}"


class _Check:
    def __init__(self, job: Job, *, is_repeated: bool) -> None:
        self._job, self._engine = job, job.engine
        codes = (finding.code for finding in job.result.findings)
        self._is_repeated = is_repeated or "duplicate-key" in codes
        self._unique_key = {part.strip('"`').lower() for part in job.node.unique_key}

    def findings(self) -> Iterator[Finding]:
        job = self._job
        sites = sites_in(job.compiled, job.context)
        is_renamed = not any(site.alias.lower() in self._unique_key for site in sites)
        for site in sites:
            is_unique_key = site.alias.lower() in self._unique_key or is_renamed
            if rows := self._collisions(site, is_unique_key=is_unique_key):
                yield self._finding(site, rows)

    def _collisions(self, site: KeySite, *, is_unique_key: bool) -> Table | None:
        job = self._job
        if is_unique_key and self._is_repeated:
            return self._among_stored(site) or self._among_inputs(site, limit=None)
        if not job.is_incremental:
            # An incremental model's unique key has been checked for repeats already.
            is_unchecked = (
                site.alias.lower() in self._unique_key and job.node.materialized == "table"
            )
            limit = None if is_unchecked else _ROWS_CHECKED
            return self._among_inputs(site, limit) if self._has_repeats(site.alias, limit) else None
        return self._after_load(site, is_unique_key=is_unique_key)

    def _after_load(self, site: KeySite, *, is_unique_key: bool) -> Table | None:
        """Only a small table is read whole: a large one's run must cost what its batch does."""
        diff = self._job.result.diff
        if diff is None:
            return None
        is_small = (self._job.result.row_count or 0) <= _ROWS_CHECKED
        places = {column.name.lower(): index for index, column in enumerate(diff.columns)}
        names = [name.lower() for name in (*field_labels(site.call.fields), site.alias)]
        is_stored = all(name in places for name in names)
        may_have_replaced = is_unique_key and diff.counts["updated"] > 0
        if may_have_replaced and is_stored:
            replaced = self._among_replaced(site, diff, [places[name] for name in names])
            if replaced:
                return replaced
        if not is_small:
            return None
        has_repeats = diff.counts["inserted"] > 0 and self._has_repeats(site.alias, None)
        if is_stored:
            return self._among_stored(site) if has_repeats else None
        is_suspect = may_have_replaced or (has_repeats and is_unique_key)
        return self._among_inputs(site, _ROWS_CHECKED) if is_suspect else None

    def _has_repeats(self, alias: str, limit: int | None) -> bool:
        job, key = self._job, self._engine.quote(alias)
        if job.node.materialized == "view" and not job.node.in_cell:
            return False  # a cell shows a view's rows; nothing else pays to read them
        names = [column.name.lower() for column in self._engine.columns(job.relation)]
        if alias.lower() not in names:
            return False
        if job.texts is not None:
            return len(set(map(itemgetter(names.index(alias.lower())), job.texts))) < len(job.texts)
        rows = str(job.relation)
        if limit and (job.result.row_count is None or job.result.row_count > limit):
            rows = f"(select {key} from {rows} limit {limit}) as r"
        return bool(
            self._engine.rows(f"select 1 from {rows} group by {key} having count(*) > 1 limit 1")
        )

    def _among_inputs(self, site: KeySite, limit: int | None) -> Table | None:
        """An incremental filter now selects nothing, so the first build's rows are read."""
        job, context = self._job, self._job.context
        if job.is_incremental:
            context = job.session.context(job.node, incremental=False)
            sites = sites_in(job.session.compile(job.node, context), context)
            site = next((s for s in sites if (s.call, s.alias) == (site.call, site.alias)), site)
        rows = site.inputs(self._engine, context.translate).sql
        return self._sharing(site, f"{rows} limit {limit}" if limit else rows)

    def _among_stored(self, site: KeySite) -> Table | None:
        """Rows of different batches meet only in the table."""
        job = self._job
        stored = {column.name.lower() for column in self._engine.columns(job.relation)}
        names = [*field_labels(site.call.fields), site.alias]
        if not job.is_incremental or not all(name.lower() in stored for name in names):
            return None
        return self._sharing(site, f"select * from {job.relation}", is_stored=True)

    def _among_replaced(self, site: KeySite, diff: Diff, places: list[int]) -> Table | None:
        """An update that changes a key's inputs, but not the key, has replaced another row."""
        if not any(diff.columns[place].name in diff.changes_per_column for place in places[:-1]):
            return None
        assert isinstance(diff.reader, KeptRows)
        names = [*map(self._engine.quote, (*field_labels(site.call.fields), site.alias))]
        differs = " or ".join(f"old_{n} is distinct from new_{n}" for n in places[:-1])
        suspects = f"from {diff.reader.table} as c where kind = 'updated' and ({differs})"
        sides = (
            ", ".join(f"{side}_{n} as {name}" for n, name in zip(places, names, strict=True))
            for side in ("old", "new")
        )
        both = " union all ".join(f"select {side} {suspects}" for side in sides)
        return self._sharing(site, both, is_stored=True)

    def _sharing(self, site: KeySite, rows: str, *, is_stored: bool = False) -> Table | None:
        """A stored column counts as an input only where it really gives the stored key."""
        job, engine = self._job, self._engine
        fields = [engine.quote(name) for name in field_labels(site.call.fields)]
        listed, alias = ", ".join(fields), engine.quote(site.alias or "key")
        key = key_sql(job.session.context(job.node), site.call.macro, fields)
        where = f"where {key} = {alias}" if is_stored else ""
        inputs = f"select distinct {listed}, {key} as _nbtools_key from ({rows}) as r {where}"
        sharers = "count(*) over (partition by _nbtools_key)"
        counted = f"select *, {sharers} as _nbtools_n from ({inputs}) as i"
        found = engine.sample(
            f"select {listed}, _nbtools_key as {alias} from ({counted}) as c where _nbtools_n > 1"
            f" order by _nbtools_key, {listed} limit {_SAMPLE_ROWS}",
            _SAMPLE_ROWS,
        )
        return Table.of(*found) if found.rows else None

    def _finding(self, site: KeySite, rows: Table) -> Finding:
        one, other = (", ".join(map(_literal, row[:-1])) for row in rows.rows[:2])
        return Finding(
            "key-collision",
            f"Different inputs get the same {site.alias or 'surrogate key'}, such as ({one}) and"
            f" ({other}), so a join or a merge on it takes them for one row.",
            f"%nb keys {self._job.node.name} gives the cause and a safe way to write the key. Hash"
            " each text field first, as in 'md5(name)', and no value can be mistaken for the -"
            " separator or for NULL.",
            rows,
        )


def _literal(value: str | None) -> str:
    if value is None:
        return "NULL"
    text = scrub(value)
    return f"'{text}'" if len(text) <= _LONGEST_VALUE else f"'{text[:_LONGEST_VALUE]}…'"

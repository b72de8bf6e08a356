"""Change capture on DuckDB: each write to the table is run in a form that keeps its rows.

| statement | how its rows are found |
| INSERT, DELETE | RETURNING |
| a large, plain upsert | it is run as DELETE and INSERT, which is also faster |
| other writes of rows | the rows that it could touch are compared by rowid, before and after |
| anything else | a copy of the whole table |

Triggers would not do: a table that has one refuses MERGE, and they report a row twice when
UPDATE ... FROM matches it twice.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from nbtools.engines import sqltext
from nbtools.engines.changes import BATCH_SUFFIX, Changes, Kept, Seen, Watch
from nbtools.engines.dml import ROW_VERBS, Merge, Write, plain
from nbtools.engines.identity import family
from nbtools.engines.relation import Column, Relation

FEWEST_ROWS_REWRITTEN = 5_000  # a smaller MERGE runs as it is, and rows keep their places
STEP = "_nbtools_step"  # a column of kept rows: the number of the write
_SIDES: tuple[Literal["old", "new"], ...] = ("old", "new")
_MOST_STATEMENTS = 50
_NESTED_WRITE = re.compile(r"\(\s*(insert|update|delete)\s|\bdrop\s+schema\b", re.IGNORECASE)
_UNREPEATABLE = re.compile(
    r"\b(random|uuid\w*|gen_random_uuid|nextval|(table)?sample|limit|over|distinct\s+on"
    r"|any_value|first|last|arg_?m(in|ax))\b",
    re.IGNORECASE,
)


class DuckDBChanges(Changes):
    def watch(
        self, relation: Relation, columns: tuple[Column, ...], most_rows: int | None
    ) -> Watch:
        return StatementWatch(self.engine, relation, columns, most_rows, Seen(written=0))

    def exchange(
        self, relation: Relation, columns: Sequence[Column], remove: str, insert: str
    ) -> int:
        engine = self.engine
        if _hides_rowid(columns):
            return super().exchange(relation, columns, remove, insert)
        self.alter(relation, (), [c for c in engine.columns(relation) if c not in columns], ())
        marked = self._marked(f"select rowid, * from {relation}", columns, remove, "inner")
        removed = engine.value(
            f"delete from {relation} where rowid in"
            f" (select rowid from ({marked}) where _nbtools_nth <= _nbtools_copies)"
        )
        names = self.names(self._stored_columns(relation))
        engine.execute(f"insert into {relation} ({names}) select {names} from ({insert})")
        return int(removed)

    def alter(
        self,
        relation: Relation,
        added: Sequence[Column],
        removed: Sequence[Column],
        retyped: Sequence[Column],
    ) -> None:
        engine, quote = self.engine, self.engine.quote
        # DuckDB drops and retypes no column of a table that has an index.
        indexes = self._indexes(relation) if removed or retyped else []
        for name, _, _ in indexes:
            engine.execute(f"drop index {replace(relation, identifier=name)}")
        if indexes and not self._has_constraints(relation):
            super().alter(relation, added, removed, retyped)  # a dropped index binds until COMMIT
        else:
            for action in (
                *(f"add column {quote(name)} {kind}" for name, kind in added),
                *(f"drop column {quote(name)}" for name, _ in removed),
                *(f"alter column {quote(name)} type {kind}" for name, kind in retyped),
            ):
                engine.execute(f"alter table {relation} {action}")
        for _, expressions, definition in indexes:
            if not {name.lower() for name, _ in removed} & {*plain(expressions).split()}:
                engine.execute(definition)

    def survives_as_text(self, kind: str) -> bool:
        return family(kind) is not None and not kind.endswith("TIME ZONE")

    def append(self, relation: Relation, select: str) -> None:
        self.engine.execute(f"insert into {relation} {select}")

    def delete(self, relation: Relation, condition: str) -> None:
        self.engine.execute(f"delete from {relation} where {condition}")

    def _stored_columns(self, relation: Relation) -> list[Column]:
        select = "select column_name, data_type from duckdb_columns() where not is_generated"
        return [Column(*row) for row in self.engine.rows(f"{select} and {self._is(relation)}")]

    def _indexes(self, relation: Relation) -> list[tuple[str, ...]]:
        select = "select index_name, expressions::varchar, sql from duckdb_indexes()"
        return self.engine.rows(f"{select} where {self._is(relation)}")

    def _has_constraints(self, relation: Relation) -> bool:
        described = self.engine.rows(f"describe {relation}")
        return any(null == "NO" or key or default for _, _, null, key, default, _ in described)

    def _is(self, relation: Relation) -> str:
        name = ", ".join(self.engine.literal(part.lower()) for part in relation.parts)
        return f"(lower(database_name), lower(schema_name), lower(table_name)) = ({name})"


@dataclass
class StatementWatch(Watch):
    """Sees every statement sent to the engine, so also those of hooks and macros."""

    _is_busy: bool = False
    _step: int = 0
    _rewrites_own_rows: bool = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        if not self.columns or _hides_rowid(self.columns):
            self._keep_whole()
        outer, self.engine.interceptor = self.engine.interceptor, self._intercept
        try:
            yield
        finally:
            self.engine.interceptor = outer
        self._discount_own_rows()

    def _intercept(self, sql: str) -> str:
        """The SQL that is left for the engine to run."""
        name = self.relation.identifier.lower().replace('"', '""')
        if self._is_busy or name not in sql.lower():
            return sql
        self._is_busy = True
        try:
            statements = list(sqltext.statements(sql)) if ";" in sql else [sql]
            *earlier, last = statements or [sql]
            for statement in earlier:
                self.engine.execute(self._observe(statement))
            return self._observe(last)
        finally:
            self._is_busy = False

    def _observe(self, sql: str) -> str:
        write = Write.of(sql)
        if _NESTED_WRITE.search(sql):
            self._go_whole()
        if write is None or not write.may_write(self.relation):
            return sql
        if len(self.seen.statements) < _MOST_STATEMENTS:
            self.seen = replace(self.seen, statements=(*self.seen.statements, sql.strip()))
        if write.verb in ROW_VERBS and "returning" not in write.words:
            return f'select {self._run(write)}::bigint as "Count"'
        if self.seen.old or self.seen.new or not _only_adds_a_column(write):
            self._go_whole()
        if write.verb == "create":
            self.seen = replace(self.seen, written=None)
        return sql

    def _go_whole(self) -> None:
        """Work out the table as it was from the changes so far, and follow no more of them."""
        if self.seen.whole:
            return
        changes, old, new = self.engine.changes, self.seen.old, self.seen.new
        names = changes.names(self.columns)
        select = f"select {names} from {self.relation}"
        if old:
            select += f" union all select {names} from {old.relation}"
        if new:
            select = changes.without(f"({select})", self.columns, f"from {new.relation}")
        self._keep_whole(f"({select})")

    def _run(self, write: Write) -> int:
        """Run a write of rows; returns the count that DuckDB gives for it."""
        self._step += 1
        is_ours = write.surely_writes(self.relation)
        upserts = {"conflict"} & {*write.words} or plain(write.sql).startswith("insert or ")
        if self.seen.whole:
            count = int(self.engine.value(write.sql))
            written = count if write.verb in ("insert", "update", "merge") else 0
        elif is_ours and write.verb == "delete":
            count, written = self._keep("old", "from _nbtools_written", write.sql), 0
        elif is_ours and write.verb == "insert" and not upserts:
            count = written = self._keep("new", "from _nbtools_written", write.sql)
        elif is_ours and write.merge and self._is_large_upsert(write, write.merge):
            count = written = self._upsert(write, write.merge)
        else:
            count, written = self._compare(write, _reach(write) if is_ours else "")
        if self.seen.written is not None:
            self.seen = replace(self.seen, written=self.seen.written + written)
        return count

    def _keep(self, side: Literal["old", "new"], rows: str, write: str = "") -> int:
        """Add rows to one side. `rows` may read those of a `write`, as `_nbtools_written`."""
        ctes = f"with _nbtools_written as ({write}\nreturning *) " if write else ""
        select = f"select *, {self._step} as {STEP} from ({rows})"
        kept = getattr(self.seen, side)
        if kept is None:
            kept = self._set_aside(ctes + select, side)
            count = kept.count
        else:
            count = self.engine.value(f"{ctes}insert into {kept.relation} {select}")
            kept = Kept(kept.relation, kept.count + count)
        if side == "old" and count and self.seen.new:
            self._rewrites_own_rows = True
        self.seen = replace(self.seen, old=kept) if side == "old" else replace(self.seen, new=kept)
        return int(count)

    def _compare(self, write: Write, reach: str) -> tuple[int, int]:
        """Run any write of rows. An update keeps a row's id or gives it a new, highest one."""
        engine, table = self.engine, self.relation
        reached = f"{write.preamble}select rowid, * from {write.target} where {reach}"
        before = self._set_aside(reached if reach else f"select rowid, * from {table}")
        highest = engine.value(f"select coalesce(max(rowid), -1) from {table}")
        count = int(engine.value(write.sql))
        after = self._set_aside(
            f"select rowid, * from {table} where rowid > {highest}"
            f" union all select rowid, * from {table}"
            f" where rowid in (select rowid from {before.relation})"
        )
        columns = engine.columns(table)
        pairs = zip(*(engine.changes.terms(columns, alias) for alias in "ab"), strict=True)
        same = " and ".join(f"({one}) is not distinct from ({other})" for one, other in pairs)
        for side, own, other in zip(_SIDES, (before, after), (after, before), strict=True):
            rows = f"select a.* exclude (rowid) from {own.relation} a anti join {other.relation} b"
            self._keep(side, f"{rows} on a.rowid = b.rowid and {same}")
        deletes = write.verb in ("delete", "truncate") or (
            write.merge and any(when.verb == "delete" for when in write.merge.whens)
        )
        written = min(count, after.count)
        if deletes:  # rows are updated either all in place, or all by removing and appending
            stayed = engine.value(f"select count(*) from {after.relation} where rowid <= {highest}")
            written = max(after.count - stayed, count - (before.count - stayed))
        engine.drop(before.relation)
        engine.drop(after.relation)
        return count, written

    def _is_large_upsert(self, write: Write, merge: Merge) -> bool:
        """Whether every matched row is replaced by its match, and every other row inserted."""
        source, condition = plain(merge.source).split(), plain(merge.condition).split()
        reads_only_a_batch = len(source) <= 7 and any(w.endswith(BATCH_SUFFIX) for w in source)
        is_aliased = write.target.endswith(f" as {write.alias}") and not plain(write.preamble)
        if not (reads_only_a_batch and is_aliased) or {"select", "from"} & {*condition}:
            return False
        names = [column.name.lower() for column in self.engine.columns(self.relation)]
        if not _replaces_whole_rows(merge, names) or _UNREPEATABLE.search(merge.condition):
            return False
        if self.engine.value(f"select count(*) from {merge.source}") < FEWEST_ROWS_REWRITTEN:
            return False
        # Foreign keys and triggers would notice that a row was deleted, not updated.
        has_keys = any(key for _, _, _, key, *_ in self.engine.rows(f"describe {self.relation}"))
        return not has_keys and not self.engine.value("select count(*) from duckdb_triggers()")

    def _upsert(self, write: Write, merge: Merge) -> int:
        engine, alias, source, on = self.engine, write.alias, merge.source, merge.condition
        is_first = not (self.seen.old or self.seen.new)
        matched = self._set_aside(
            f"with _nbtools_written as (delete from {write.target}"
            f" where exists (select 1 from {source} where {on}) returning *)"
            f" select *, {self._step} as {STEP} from _nbtools_written",
            "old" if is_first else "",
        )
        columns = engine.columns(self.relation)
        values = ", ".join(f"{merge.source_alias}.{engine.quote(name)}" for name, _ in columns)
        joined = f"from {source} left join {matched.relation} as {alias} on {on}"
        # A stored row that several source rows match is written once.
        pairs = engine.value(f"select count({alias}.{STEP}) {joined}")
        once = (
            f"qualify {alias}.rowid is null or row_number() over (partition by {alias}.rowid) = 1"
        )
        rows = f"select {values} {joined} {once if pairs > matched.count else ''}"
        if is_first:
            self.seen = replace(self.seen, old=matched)
        else:
            self._keep("old", f"select * exclude ({STEP}) from {matched.relation}")
        written = self._keep("new", "from _nbtools_written", f"insert into {self.relation} {rows}")
        if not is_first:
            engine.drop(matched.relation)
        return written

    def _discount_own_rows(self) -> None:
        """A row that one statement wrote and a later one replaced was never really there."""
        seen = self.seen
        if self._rewrites_own_rows and seen.old and seen.new and seen.written:
            columns = self.engine.columns(self.relation)
            old, new = (", ".join(self.engine.changes.terms(columns, alias)) for alias in "on")
            passing = self.engine.value(
                f"select count(*) from {seen.old.relation} o semi join {seen.new.relation} n"
                f" on hash({old}) = hash({new}) and n.{STEP} < o.{STEP}"
            )
            self.seen = replace(seen, written=max(seen.written - passing, 0))


def _reach(write: Write) -> str:
    """A condition that holds for every stored row that the statement could change, if any."""
    sources = condition = ""
    if write.verb == "update":
        sources, condition = write.clause("from", until="where"), write.clause("where") or "true"
    elif write.merge and all(when.case != "not matched by source" for when in write.merge.whens):
        sources, condition = write.merge.source, write.merge.condition
    if _UNREPEATABLE.search(write.preamble + sources + condition):
        return ""
    return f"exists (select 1 from {sources} where {condition})" if sources else condition


def _replaces_whole_rows(merge: Merge, names: list[str]) -> bool:
    if [(when.case, when.condition) for when in merge.whens] != [
        ("matched", ""),
        ("not matched", ""),
    ]:
        return False
    alias = plain(merge.source_alias)
    update, insert = (plain(when.action) for when in merge.whens)
    assigned = update.removeprefix("update set ").split(" , ")
    listed = insert.removeprefix("insert ( ").partition(" ) values ")[0].split(" , ")
    values = " , ".join(f"{alias} . {name}" for name in listed)
    return (
        sorted(assigned) == sorted(f"{name} = {alias} . {name}" for name in names)
        and sorted(listed) == sorted(names)
        and insert.endswith(f" ) values ( {values} )")
    )


def _only_adds_a_column(write: Write) -> bool:
    """One that is NULL in every stored row."""
    if write.verb != "alter" or write.words[:2] != ["add", "column"]:
        return False
    return not {"default", "generated", "as", ","} & {*write.words}


def _hides_rowid(columns: Sequence[Column]) -> bool:
    return any(column.name.lower() == "rowid" for column in columns)

"""Change capture on Spark. Parts never change, so the old rows need no copy."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from nbtools.engines.changes import Changes, Kept, Seen, Watch
from nbtools.engines.identity import family
from nbtools.engines.relation import Column, Relation
from nbtools.engines.spark.edits import refuse
from nbtools.engines.spark.store import Part
from nbtools.engines.spark.versions import Version
lazy from nbtools.engines.spark.engine import Spark

_MOST_STATEMENTS = 50


class SparkChanges(Changes):
    engine: Spark

    def watch(
        self, relation: Relation, columns: tuple[Column, ...], most_rows: int | None
    ) -> Watch:
        if not self.engine.store.version(relation).parts:
            return super().watch(relation, columns, most_rows)
        return PartsWatch(self.engine, relation, columns, most_rows, Seen(written=0))

    def exchange(
        self, relation: Relation, columns: Sequence[Column], remove: str, insert: str
    ) -> int:
        self._refuse_foreign(relation, "undo")
        return super().exchange(relation, columns, remove, insert)

    def alter(
        self,
        relation: Relation,
        added: Sequence[Column],
        removed: Sequence[Column],
        retyped: Sequence[Column],
    ) -> None:
        self._refuse_foreign(relation, "on_schema_change")
        super().alter(relation, added, removed, retyped)

    def append(self, relation: Relation, select: str) -> None:
        self.engine.execute(f"insert into {relation} {select}")

    def delete(self, relation: Relation, condition: str) -> None:
        self.engine.execute(f"delete from {relation} where {condition}")

    def survives_as_text(self, kind: str) -> bool:
        return family(kind) is not None and kind not in ("timestamp", "binary")

    def forget_versions(self, relation: Relation) -> None:
        store = self.engine.store
        current = store.version(relation)
        if current.parts:
            earlier = store.versions.outdated({relation: current.number + 1})
            store.versions.discard(name for name in earlier if name not in current.parts)

    def _refuse_foreign(self, relation: Relation, what: str) -> None:
        """Rewriting it would turn somebody's own table into a view of ours."""
        if self.engine.store.version(relation).is_foreign:
            refuse(what, f"{relation.label}, which nbtools did not build")


@dataclass
class PartsWatch(Watch):
    engine: Spark
    _start: tuple[str, ...] = ()
    _removed: tuple[Part, ...] = ()
    _added: tuple[Part, ...] = ()
    _pinned: tuple[str, ...] = ()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        store, is_known = self.engine.store, self.seen.whole
        self.places = {}  # the rows are in parts, which the history cannot hold on to
        self._start = store.version(self.relation).parts
        self._pin(*self._start)
        store.observers[self.relation.key] = self
        try:
            yield
            if not is_known:
                self._sum_up()
        finally:
            del store.observers[self.relation.key]

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        before = self.seen, self._removed, self._added
        try:
            yield
        except BaseException:
            self.seen, self._removed, self._added = before
            raise

    def ran(self, statement: str) -> None:
        statements = (*self.seen.statements, statement.strip())
        self.seen = replace(self.seen, statements=statements[:_MOST_STATEMENTS])

    def replaced(self) -> None:
        self.seen = replace(self.seen, whole=True, written=None)

    def edited(self, removed: Part | None, added: Part | None, rewritten: list[str]) -> None:
        if any(part.name in rewritten for part in self._added):
            self.seen = replace(self.seen, whole=True)  # it may remove rows that it added itself
        if removed:
            self._removed += (removed,)
            self._pin(removed.name)
        if added:
            self._added += (added,)
            self._pin(added.name)
            if self.seen.written is not None:
                self.seen = replace(self.seen, written=self.seen.written + added.rows)

    def release(self, but: Sequence[Relation] = ()) -> None:
        super().release(but)
        self.engine.store.unpin(self._pinned)

    def _pin(self, *names: str) -> None:
        self._pinned += names
        self.engine.store.pinned.update(names)

    def _sum_up(self) -> None:
        if not self.seen.whole:
            old, new = self._kept(self._removed, " except (_nbtools_part)"), self._kept(self._added)
            self.seen = replace(self.seen, old=old, new=new)
            return
        start = self._view(self.engine.store.versions.select(self._start))
        count = self.engine.count(start)
        if self.most_rows is not None and count > self.most_rows:
            self.engine.drop(start)
            self.seen = replace(self.seen, too_large=True)
        else:
            self.seen = replace(self.seen, old=Kept(start, count))

    def _kept(self, parts: Sequence[Part], left_out: str = "") -> Kept | None:
        rows = sum(part.rows for part in parts)
        select = self.engine.store.versions.select(part.name for part in parts)
        return Kept(self._view(f"select *{left_out} from ({select})"), rows) if rows else None

    def _view(self, select: str) -> Relation:
        view = self.engine.new_temp_relation("kept")
        self.engine.store.put(view, Version("view", view=select))
        return view

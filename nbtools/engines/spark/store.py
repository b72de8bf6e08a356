"""Transactions over versions: writes are staged, and all switch at the end or none does."""

import contextlib
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from nbtools.engines.base import DatabaseError
from nbtools.engines.relation import STATE_SCHEMA, Relation
from nbtools.engines.spark import reading
from nbtools.engines.spark.edits import Edit
from nbtools.engines.spark.link import Link
from nbtools.engines.spark.versions import Version, Versions
from nbtools.errors import Error

MOST_PARTS = 8  # beyond that, all but the first are rewritten as one


class Part(NamedTuple):
    name: str
    rows: int


class Observer(Protocol):
    """Is told of each write to a table."""

    def replaced(self) -> None: ...
    def edited(self, removed: Part | None, added: Part | None, rewritten: list[str]) -> None: ...


@dataclass
class _Staged:
    relation: Relation
    base: Version  # what it was when first looked at
    version: Version
    edits: list[Edit] | None = field(default_factory=list)  # None once it was replaced whole


class Store:
    """A relation without a schema is temporary: a temporary view, which switches at once."""

    def __init__(self, link: Link, catalog: str, schema: str) -> None:
        self._link, self._catalog, self._schema = link, catalog, schema
        self.versions = Versions(link, catalog)
        self.observers: dict[str, Observer] = {}
        self.pinned: set[str] = set()  # parts that an observer still reads
        self.temporary: dict[str, tuple[Relation, Version]] = {}
        self.fresh_temporary: dict[str, Relation] = {}  # made in this transaction
        self.in_transaction = self.is_looking = False
        self._seen: dict[str, Version] = {}
        self._staged: dict[str, _Staged] = {}
        self._written: list[str] = []  # parts made in this transaction

    def relation(self, name: tuple[str, ...]) -> Relation:
        """What a name means in SQL."""
        bare = Relation(None, None, name[-1], quote_mark="`")
        if len(name) == 1 and bare.key in self.temporary:
            return bare
        defaults = (self._catalog, self._schema)[: max(3 - len(name), 0)]
        catalog, schema, identifier = defaults + name[-3:]
        return Relation(catalog, schema, identifier, quote_mark="`")

    def version(self, relation: Relation) -> Version:
        key = relation.key
        if not relation.schema:
            return self.temporary[key][1] if key in self.temporary else Version()
        if key in self._staged:
            return self._staged[key].version
        if key not in self._seen:
            self._seen[key] = self.versions.read(relation)
        return self._seen[key]

    def forget(self, *, keep_versions: bool = False) -> None:
        """Look at the catalog afresh. A run must remember the versions that it builds on."""
        self._seen = {key: seen for key, seen in self._seen.items() if keep_versions and seen.parts}

    @contextlib.contextmanager
    def reading(self, sql: str) -> Iterator[str]:
        """The SQL to send, so that it sees this transaction's writes."""
        changes = list(reading.splices(sql, self._stand_in)) if self._staged else []
        try:
            yield reading.spliced(sql, changes)
        except DatabaseError as error:
            error.sql = sql
            error.offset = error.offset and reading.original_offset(error.offset, changes)
            raise

    def _stand_in(self, name: tuple[str, ...]) -> str | None:
        staged = self._staged.get(self.relation(name).key)
        if staged is None:
            return None
        if staged.version.view:
            with self.reading(staged.version.view) as select:
                return select
        dropped = f"select * from {self.versions.part(f'dropped {name[-1]}')}"
        return self.versions.select(staged.version.parts) or dropped

    # Writing

    def replace(self, relation: Relation, select: str) -> int:
        with self.transaction():
            part = self._write(relation, select)
            self.put(relation, Version("table", self._next_number(relation), (part.name,)))
        return part.rows

    def put(self, relation: Relation, version: Version) -> None:
        with self.transaction():
            if observer := self.observers.get(relation.key):
                observer.replaced()
            self._stage(relation, version, None)

    def edit(self, relation: Relation, edit: Edit) -> None:
        if relation.schema == STATE_SCHEMA and relation.key not in self._staged:
            self._seen.pop(relation.key, None)  # other models' runs write here too
        with self.transaction():
            parts, observer = list(self.version(relation).parts), self.observers.get(relation.key)
            if edit.removes and not observer:
                parts = [self._write(relation, self._after(edit, parts)).name]
            else:
                parts = self._edit_parts(relation, parts, edit, observer)
            self._stage(relation, Version("table", self._next_number(relation), tuple(parts)), edit)

    def _after(self, edit: Edit, parts: list[str]) -> str:
        """A select of the whole table as the edit leaves it."""
        stored = self.versions.select(parts)
        select = edit.preamble + edit.rows_of(stored, removed=False)
        removed = f"({edit.rows_of(stored, removed=True)})"
        return f"{select} union all {edit.adds(removed)}" if edit.adds else select

    def _edit_parts(
        self, relation: Relation, parts: list[str], edit: Edit, observer: Observer | None
    ) -> list[str]:
        """Only the parts that hold a removed row are rewritten."""
        removed, rewritten = self._set_aside(parts, edit) if edit.removes else (None, [])
        if len(parts) >= MOST_PARTS:
            rewritten = [name for name in parts if name in rewritten or name != parts[0]]
        kept = [name for name in parts if name not in rewritten]
        if rewritten:
            rest = edit.preamble + edit.rows_of(self.versions.select(rewritten), removed=False)
            kept.insert(parts.index(rewritten[0]), self._write(relation, rest).name)
        added = None
        if edit.adds:
            set_aside = removed and self.versions.part(removed.name)
            old = f"(select * except (_nbtools_part) from {set_aside})"
            added = self._write(relation, edit.preamble + edit.adds(old))
            kept += [added.name] if added.rows else []
        if observer:
            observer.edited(removed, added, rewritten)
        return kept

    def _set_aside(self, parts: list[str], edit: Edit) -> tuple[Part, list[str]]:
        """The rows to be removed, and the parts that they are in."""
        tagged = " union all ".join(
            f"select *, {index} as _nbtools_part from {self.versions.part(name)}"
            for index, name in enumerate(parts)
        )
        name = self.versions.new_part(Relation(None, None, "removed"), 0)
        self._written.append(name)
        select = edit.preamble + edit.rows_of(tagged, removed=True)
        with self.reading(select) as sql:
            rows, touched = self._link.write(
                sql, self.versions.part(name), "collect_set(_nbtools_part)"
            )
        return Part(name, rows), [parts[index] for index in sorted(touched)]

    def _write(self, relation: Relation, select: str) -> Part:
        name = self.versions.new_part(relation, self._next_number(relation))
        self._written.append(name)
        with self.reading(select) as sql:
            return Part(name, self._link.write(sql, self.versions.part(name))[0])

    def _next_number(self, relation: Relation) -> int:
        staged = self._staged.get(relation.key)
        return (staged.base if staged else self.version(relation)).number + 1

    def _stage(self, relation: Relation, version: Version, edit: Edit | None) -> None:
        key, before = relation.key, self.version(relation)
        if not relation.schema:
            self._switch_temporary(relation, before, version)
            return
        staged = self._staged.setdefault(key, _Staged(relation, before, version))
        staged.version = version
        staged.edits = [*staged.edits, edit] if edit and staged.edits is not None else None

    def _switch_temporary(self, relation: Relation, before: Version, version: Version) -> None:
        if version.kind:
            with self.reading(version.view or self.versions.select(version.parts)) as select:
                self._link.run(f"create or replace temp view {relation} as {select}")
            self.temporary[relation.key] = relation, version
            if not before.kind:
                self.fresh_temporary[relation.key] = relation
        elif before.kind:
            with self._link.uninterrupted():
                self._link.run(f"drop view if exists {relation}")
            del self.temporary[relation.key]
        self._written += [name for name in before.parts if name not in self._written]

    def unpin(self, names: Collection[str]) -> None:
        """A table's own parts go when they are outdated; rows set aside go now."""
        set_aside = [name for name in names if name in self.pinned and name.startswith("temp")]
        self.pinned.difference_update(list(names))
        self._written = [name for name in self._written if name not in set_aside]
        self.versions.discard(set_aside)

    # Ending

    @contextlib.contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        if self.in_transaction:
            yield
            return
        self.in_transaction, self.is_looking = True, not keep
        self.fresh_temporary.clear()
        is_kept = False
        try:
            yield
            if keep and self._staged:
                self._commit()
            is_kept = keep
        finally:
            self._staged.clear()
            with contextlib.suppress(DatabaseError):
                for relation in () if is_kept else list(self.fresh_temporary.values()):
                    self._switch_temporary(relation, self.version(relation), Version())
            self.in_transaction = self.is_looking = False
            used = {name for _, version in self.temporary.values() for name in version.parts}
            written, self._written = self._written, []
            self.versions.discard(n for n in written if n not in used and n not in self.pinned)

    def _commit(self) -> None:
        with self.versions.lock():
            for staged in list(self._staged.values()):
                self._catch_up(staged)
            in_order = sorted(
                self._staged.values(), key=lambda s: s.relation.schema == STATE_SCHEMA
            )
            with self._link.uninterrupted():
                for staged in in_order:
                    # From here they may be in use, even if the answer to the switch is lost.
                    self._written = [n for n in self._written if n not in staged.version.parts]
                    self._seen.pop(staged.relation.key, None)
                    self.versions.switch(staged.relation, staged.base, staged.version)
                    if staged.version.parts:  # the catalog may respell a real view's text
                        self._seen[staged.relation.key] = staged.version
                outdated = self._outdated(in_order)
        self._written += outdated

    def _catch_up(self, staged: _Staged) -> None:
        """Fail if another writer came first. In our own records, just repeat the edits."""
        relation = staged.relation
        if self.versions.read(relation) == staged.base:
            return
        if relation.schema != STATE_SCHEMA or staged.edits is None:
            raise Error(
                f"Another writer changed {relation.label} during this run, so this run changed"
                " nothing.",
                hint="Run it again, to build on what the other one wrote.",
            )
        del self._staged[relation.key]
        for edit in staged.edits:
            self.edit(relation, edit)

    def _outdated(self, switched: list[_Staged]) -> list[str]:
        """The version before the new one stays, for queries that are still reading it."""
        limits: dict[Relation, float] = {}
        in_use: set[str] = set()
        for staged in (staged for staged in switched if staged.base.parts):
            limits[staged.relation] = staged.base.number if staged.version.parts else math.inf
            if staged.version.parts:
                in_use.update(staged.version.parts, staged.base.parts)
        found = self.versions.outdated(limits) if limits else []
        return [name for name in found if name not in in_use]

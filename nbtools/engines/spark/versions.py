"""Tables that are replaced in one step.

Parquet has no transactions, and a failed INSERT OVERWRITE destroys the old rows. So the name that
users see is a view over *parts*: Parquet tables in the state schema that never change. A new
version is written beside the old one, and ALTER VIEW switches to it.
"""

import contextlib
import hashlib
import json
import re
import secrets
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nbtools.engines.relation import STATE_SCHEMA, Relation, RelationKind, quote
from nbtools.engines.spark.link import Link, SparkError

LOCK_SECONDS = 120.0  # a lock held for longer was left by a process that died
_TEMP_SECONDS = 7 * 86_400  # and so was an older temporary table
_MARK = re.compile(r"select /\* nbtools version (\d+) \*/")
_PART = re.compile(r"`((?:part|temp)_\w+)`")


@dataclass(frozen=True)
class Version:
    """What a name stands for."""

    kind: RelationKind | None = None
    number: int = 0
    parts: tuple[str, ...] = ()
    view: str = ""  # the select of a real view

    @property
    def is_foreign(self) -> bool:
        """A table that Spark stores under its own name, since something else made it."""
        return self.kind == "table" and not self.parts


class Versions:
    def __init__(self, link: Link, catalog: str) -> None:
        self._link = link
        self._schema = Relation(None, catalog, STATE_SCHEMA, quote_mark="`")
        self._schemas_made: set[str] = set()

    def part(self, name: str) -> Relation:
        return Relation(self._schema.schema, STATE_SCHEMA, name, quote_mark="`")

    def new_part(self, relation: Relation, number: int) -> str:
        """The name says whose it is and how old, so that no list of parts need be kept."""
        self.create_schema(self.part("any"))
        start = f"{_prefix(relation)}{number}" if relation.schema else f"temp_{int(time.time())}"
        return f"{start}_{secrets.token_hex(4)}"

    def select(self, parts: Iterable[str]) -> str:
        return " union all ".join(f"select * from {self.part(name)}" for name in parts)

    def read(self, relation: Relation) -> Version:
        try:
            found = json.loads(self._link.rows(f"describe extended {relation} as json")[0][0])
        except SparkError as error:
            if "NOT_FOUND" in error.condition or "SINGLE_PART_NAMESPACE" in error.condition:
                return Version()
            if error.condition.startswith("NOT_SUPPORTED_COMMAND_FOR_V2_TABLE"):
                return Version("table")
            raise
        if found.get("type") != "VIEW":
            return Version("table")
        text = found.get("view_text", "")
        if mark := _MARK.match(text):
            return Version("table", int(mark[1]), tuple(_PART.findall(text)))
        return Version("view", view=text)

    def switch(self, relation: Relation, old: Version, new: Version) -> None:
        if old.kind and (old.is_foreign or not new.kind):
            self._link.run(f"drop {'table' if old.is_foreign else 'view'} if exists {relation}")
        if not new.kind:
            return
        marked = f"select /* nbtools version {new.number} */"
        select = new.view or self.select(new.parts).replace("select", marked, 1)
        if old.kind and not old.is_foreign:
            self._link.run(f"alter view {relation} as {select}")
        else:
            self.create_schema(relation)
            self._link.run(f"create view {relation} with schema evolution as {select}")

    def create_schema(self, relation: Relation) -> None:
        schema = ".".join(quote(part, "`") for part in relation.parts[:-1])
        if schema and schema not in self._schemas_made:
            self._link.run(f"create schema if not exists {schema}")
            self._schemas_made.add(schema)

    def forget_schemas(self) -> None:
        self._schemas_made.clear()

    def outdated(self, oldest_kept: dict[Relation, float]) -> list[str]:
        """These relations' parts from before those versions, and abandoned temporary ones."""
        limits = {_prefix(relation): number for relation, number in oldest_kept.items()}
        limits["temp_"] = time.time() - _TEMP_SECONDS
        pattern = "|".join(f"{prefix}*" for prefix in limits)
        listed = self._link.rows(f"show tables in {self._schema} like '{pattern}'")
        numbered = (re.fullmatch(r"(\w+_)(\d+)_[0-9a-f]{8}", row[1]) for row in listed)
        return [name[0] for name in numbered if name and int(name[2]) < limits.get(name[1], 0)]

    def discard(self, parts: Iterable[str]) -> None:
        """A part that cannot be dropped now is found again later."""
        with self._link.uninterrupted(), contextlib.suppress(SparkError):
            for name in parts:
                self._link.run(f"drop table if exists {self.part(name)}")

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """One writer switches at a time: the catalog lets only one create a view of a name."""
        lock = self.part("commit_lock")
        self.create_schema(lock)
        holder, since = Version(), time.monotonic()
        while not self._take(lock):
            if (current := self.read(lock)) != holder:
                holder, since = current, time.monotonic()
            elif time.monotonic() - since > LOCK_SECONDS:
                self._link.run(f"drop view if exists {lock}")
            time.sleep(0.2)
        try:
            yield
        finally:
            with self._link.uninterrupted():
                self._link.run(f"drop view if exists {lock}")

    def _take(self, lock: Relation) -> bool:
        try:
            with self._link.uninterrupted():
                self._link.run(f"create view {lock} as select '{secrets.token_hex(8)}' as holder")
        except SparkError as error:
            if "ALREADY_EXISTS" not in error.condition:
                raise
            return False
        return True


def _prefix(relation: Relation) -> str:
    return f"part_{hashlib.sha256(relation.key.encode()).hexdigest()[:16]}_"

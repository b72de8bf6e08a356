"""How an engine finds out which rows a run changed, and puts them back.

The classes here need only `create_table`, so they serve an engine that can do no more than
replace whole tables. An engine with DML overrides them to touch only the rows concerned.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from nbtools.engines.identity import identity
from nbtools.engines.relation import Column, Relation
lazy from nbtools.engines.base import Engine

BATCH_SUFFIX = "__dbt_tmp"


@dataclass(frozen=True)
class Kept:
    """Rows set aside."""

    relation: Relation
    count: int


@dataclass(frozen=True)
class Seen:
    """What a watch knows so far. It is a value, so that a rollback can return to an earlier one."""

    whole: bool = False  # `old` is the whole table as it was, and the table itself is what is new
    old: Kept | None = None  # otherwise, the rows that were removed or overwritten
    new: Kept | None = None  # and those that were written
    too_large: bool = False  # so nothing was kept
    written: int | None = None  # rows inserted or updated, if they could be counted
    statements: tuple[str, ...] = ()


@dataclass
class Watch:
    """Keeps what it takes to tell how a table changed. This one copies the table."""

    engine: Engine
    relation: Relation
    columns: tuple[Column, ...]  # before the run; none if the table is new
    most_rows: int | None  # of a whole copy
    seen: Seen = field(default_factory=Seen)
    places: dict[str, Relation] = field(default_factory=dict)  # for "old" and "new" rows

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self._keep_whole()
        yield

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """Surrounds a transaction of its own, whose failure the run survives."""
        before = self.seen
        try:
            yield
        except BaseException:
            self.seen = before
            raise

    def release(self, but: Sequence[Relation] = ()) -> None:
        for kept in filter(None, (self.seen.old, self.seen.new)):
            if kept.relation not in but:
                self.engine.drop(kept.relation)

    def _keep_whole(self, rows: str = "") -> None:
        if self.seen.whole:
            return
        most, old = self.most_rows, None
        too_large = (
            bool(self.columns) and most is not None and self.engine.count(self.relation) > most
        )
        if self.columns and not too_large:
            old = self._set_aside(f"select * from {rows or self.relation} as r")
        self.release()
        self.seen = replace(self.seen, whole=True, old=old, new=None, too_large=too_large)

    def _set_aside(self, select: str, side: str = "") -> Kept:
        relation = self.places.get(side) or self.engine.new_temp_relation("kept").as_a("table")
        return Kept(relation, self.engine.create_table(relation, select))


class Changes:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def watch(
        self, relation: Relation, columns: tuple[Column, ...], most_rows: int | None
    ) -> Watch:
        return Watch(self.engine, relation, columns, most_rows)

    def exchange(
        self, relation: Relation, columns: Sequence[Column], remove: str, insert: str
    ) -> int:
        """Keep only these columns, take out the rows of one select and put in those of another.

        Returns how many rows were taken out: fewer than asked if some were not there.
        """
        rest = self.without(relation, columns, remove)
        removed = self.engine.count(relation) - self.engine.value(
            f"select count(*) from ({rest}) r"
        )
        self.engine.create_table(relation, f"{rest} union all {insert}")
        return int(removed)

    def alter(
        self,
        relation: Relation,
        added: Sequence[Column],
        removed: Sequence[Column],
        retyped: Sequence[Column],
    ) -> None:
        quote, types = self.engine.quote, {name.lower(): kind for name, kind in retyped}
        values = [
            f"cast({quote(name)} as {types.get(name.lower(), kind)}) as {quote(name)}"
            for name, kind in self.engine.columns(relation)
            if (name, kind) not in removed
        ]
        values += [f"cast(null as {kind}) as {quote(name)}" for name, kind in added]
        self.engine.create_table(relation, f"select {', '.join(values)} from {relation}")

    def append(self, relation: Relation, select: str) -> None:
        self.engine.create_table(relation, f"select * from {relation} union all {select}")

    def delete(self, relation: Relation, condition: str) -> None:
        self.engine.create_table(relation, f"select * from {relation} where not ({condition})")

    def survives_as_text(self, kind: str) -> bool:
        """Whether any value of this type, cast to text and back in any session, is itself."""
        return False

    def forget_versions(self, relation: Relation) -> None:
        """Erase any earlier versions of the table that the engine itself still holds."""

    def without(self, relation: Relation | str, columns: Sequence[Column], rows: str) -> str:
        """A select of the relation, less one exact copy of each of these rows."""
        names = self.names(columns)
        marked = self._marked(f"select {names} from {relation} as s", columns, rows, "left")
        return f"select {names} from ({marked}) as m where _nbtools_nth > _nbtools_copies"

    def names(self, columns: Sequence[Column]) -> str:
        return ", ".join(self.engine.quote(column.name) for column in columns)

    def terms(self, columns: Sequence[Column], alias: str) -> list[str]:
        """Expressions that are all equal only for rows that are the same."""
        return [
            term
            for name, kind in columns
            for term in identity(
                self.engine, f"{alias}.{self.engine.quote(name)}", kind, kind, is_stored=True
            )
        ]

    def _marked(self, stored: str, columns: Sequence[Column], rows: str, join: str) -> str:
        """Stored rows, each numbered among its equals, with how many of them are in `rows`."""
        terms = self.terms(columns, "r")
        named = ", ".join(f"{term} as _nbtools_{index}" for index, term in enumerate(terms))
        same = " and ".join(
            f"({term}) is not distinct from _nbtools_{index}" for index, term in enumerate(terms)
        )
        return (
            "select r.*, coalesce(_nbtools_count, 0) as _nbtools_copies, row_number() over"
            f" (partition by {', '.join(terms)} order by _nbtools_count) as _nbtools_nth"
            f" from ({stored}) as r {join} join (select {named}, count(*) as _nbtools_count"
            f" from ({rows}) as r group by all) as counted on {same}"
        )

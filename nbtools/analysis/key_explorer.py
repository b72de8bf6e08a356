"""Tries keys on some rows. Every hash comes from the SQL that the project's own macro returns."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

lazy import pandas as pd

from nbtools.analysis import key_advice
from nbtools.analysis.unique_sets import find_unique_sets
from nbtools.engines.base import DatabaseError, Engine
from nbtools.engines.relation import Relation
from nbtools.errors import Error
from nbtools.results.base import Heading, Table
from nbtools.results.keys import Counts, Key, Step, Steps, UniqueSets, Values
from nbtools.results.paging import Rows
from nbtools.results.trace import Dispatch
from nbtools.run.key_sites import Inputs

SEPARATOR = "the - separator"
MARKER = "a value equal to the NULL marker"
EMPTY = "NULL against empty text"
OTHER = "the project's own macro"

_SAMPLE_ROWS = 6
_KEY, _DIGEST, _ROWS, _CAUSE = (f"_nbtools_{name}" for name in ("key", "digest", "rows", "cause"))


class Recipe(NamedTuple):
    """The SQL that the macro wrote for some fields, and for the steps that it showed on the way."""

    key: str
    joined: str | None
    pieces: tuple[str, ...] | None
    nulls_as_empty: bool
    dispatches: tuple[Dispatch, ...]


class _Listing(NamedTuple):
    columns: str
    table: Relation
    order: str

    @property
    def select(self) -> str:
        return f"select {self.columns} from {self.table} order by {self.order}"

    def sample(self, engine: Engine) -> Table:
        """The limit comes first, so that only the rows on show are hashed."""
        first = f"select * from {self.table} order by {self.order} limit {_SAMPLE_ROWS}"
        select = f"select {self.columns} from ({first}) as shown order by {self.order}"
        return Table.of(*engine.sample(select, _SAMPLE_ROWS), engine.count(self.table))


class KeyExplorer:
    def __init__(
        self,
        engine: Engine,
        name: str,
        inputs: Inputs,
        written: Mapping[str, str],
        recipe_for: Callable[[Sequence[str], bool | None], Recipe],
    ) -> None:
        """`written` has the user's own SQL for the columns that stand for a key's fields."""
        self._engine, self._name, self._inputs = engine, name, inputs
        self._written, self._recipe_for = written, recipe_for
        self._source = f"(\n{inputs.sql}\n) as source"
        self.columns = tuple(Heading(*column) for column in inputs.columns)

    @cached_property
    def unique_sets(self) -> UniqueSets:
        steady_first = sorted(self.columns, key=lambda c: bool(key_advice.fragile_fields([c])))
        names = [column.name for column in steady_first]
        return self._engine.work(lambda: find_unique_sets(self._engine, self._inputs.sql, names))

    def examine(self, fields: Sequence[str], nulls_as_empty: bool | None = None) -> Key:
        return self._engine.work(lambda: self._examine(fields, nulls_as_empty))

    def _examine(self, names: Sequence[str], nulls_as_empty: bool | None) -> Key:
        engine, types = self._engine, dict(self.columns)
        fields = tuple(Heading(name, types[name]) for name in names)
        quoted = [engine.quote(name) for name in names]
        recipe = self._recipe_for(quoted, nulls_as_empty)
        counts, repeated, colliding = self._census(quoted, recipe)
        causes = self._causes(colliding) if counts.collisions else {}
        fragile = key_advice.fragile_fields(fields)
        written = [self._written.get(name) or spelling(engine, name) for name in names]

        listed = ", ".join(quoted)
        key, rows, cause, joined = (
            self._free(n, names) for n in ("key", "rows", "cause", "joined")
        )
        hashed = f"{recipe.joined} as {joined}, " if recipe.joined else ""
        of_duplicates = f"{listed}, {recipe.key} as {key}, {_ROWS} as {rows}"
        of_collisions = f"{listed}, {_KEY} as {key}, {_CAUSE} as {cause}, {_ROWS} as {rows}"
        duplicates = _Listing(of_duplicates, repeated, f"{_ROWS} desc, {listed}")
        collisions = _Listing(of_collisions, colliding, f"{_KEY}, {listed}")
        found = Key(
            name=self._name,
            fields=fields,
            nulls_as_empty=recipe.nulls_as_empty,
            call=key_advice.written_call(written),
            safe_call=key_advice.safe_call(written, [field.type for field in fields])
            if fragile or any(cause != OTHER for cause in causes)
            else "",
            counts=counts,
            causes=causes,
            fragile=fragile,
            dispatches=recipe.dispatches,
            collision_sample=collisions.sample(engine),
            duplicate_sample=duplicates.sample(engine),
            explorer=self,
            rows=Rows(
                engine, f"select {listed}, {hashed}{recipe.key} as {key} from {self._source}"
            ),
            duplicate_rows=Rows(engine, duplicates.select),
            colliding_rows=Rows(engine, collisions.select),
            steps=partial(self._steps, fields, recipe),
            read_collisions=partial(self._each_row, collisions.select),
            read_duplicates=partial(self._frame, duplicates.select),
        )
        engine.drop_with(found, repeated, colliding)
        return found

    def _census(self, fields: list[str], recipe: Recipe) -> tuple[Counts, Relation, Relation]:
        """Reads the rows once, and keeps only the inputs that repeat and those that collide."""
        engine, listed = self._engine, ", ".join(fields)
        # A number is far cheaper to group by than the key's text. It only picks the suspects.
        keyed = f"select {listed}, hash({recipe.key}) as {_DIGEST} from {self._source}"
        census = engine.temp_table(
            f"select {listed}, {_DIGEST}, count(*) as {_ROWS} from ({keyed}) as keyed"
            f" group by {listed}, {_DIGEST}",
            "census",
        )
        try:
            [(rows, inputs)] = engine.rows(
                f"select coalesce(sum({_ROWS}), 0), count(*) from {census}"
            )
            repeated = engine.temp_table(f"select * from {census} where {_ROWS} > 1", "repeated")
            shared = f"select {_DIGEST} from {census} group by {_DIGEST} having count(*) > 1"
            suspects = (
                f"select *, {recipe.key} as {_KEY}, {_shape(recipe)} from {census}"
                f" where {_DIGEST} in ({shared})"
            )
            judged = (
                f"select *, count(*) over (partition by {_KEY}) as _nbtools_sharers,"
                f" {_cause(fields, recipe)} as {_CAUSE} from ({suspects}) as suspects"
            )
            colliding = engine.temp_table(
                f"select * from ({judged}) as judged where _nbtools_sharers > 1", "colliding"
            )
        finally:
            engine.drop(census)
        groups = f"select count(*) as n from {colliding} group by {_KEY}"
        collisions, merged = engine.rows(f"select count(*), sum(n - 1) from ({groups}) as g")[0]
        return Counts(rows, inputs - (merged or 0), rows - inputs, collisions), repeated, colliding

    def _causes(self, colliding: Relation) -> dict[str, int]:
        causes = (SEPARATOR, MARKER, EMPTY, OTHER)
        tests = (
            f"max(case when contains({_CAUSE}, {self._engine.literal(cause)}) then 1 else 0 end)"
            f" as c{index}"
            for index, cause in enumerate(causes)
        )
        by_key = f"select {', '.join(tests)} from {colliding} group by {_KEY}"
        sums = ", ".join(f"sum(c{index})" for index in range(len(causes)))
        [counts] = self._engine.rows(f"select {sums} from ({by_key}) as by_key")
        return {cause: count for cause, count in zip(causes, counts, strict=True) if count}

    def _steps(self, fields: tuple[Heading, ...], recipe: Recipe, values: Values) -> Steps:
        engine, count = self._engine, len(fields)
        if len(values) != count:
            raise Error(f"The key has {count} fields, but {len(values)} values were given.")
        quoted = [engine.quote(field.name) for field in fields]
        row = ", ".join(
            f"cast({engine.literal(value)} as {field.type}) as {name}"
            for value, field, name in zip(values, fields, quoted, strict=True)
        )
        stages = [*quoted, *(recipe.pieces or quoted), recipe.joined or "null", recipe.key]
        texts = ", ".join(f"cast({stage} as {engine.text_type})" for stage in stages)
        [found] = engine.work(lambda: engine.rows(f"select {texts} from (select {row}) as typed"))
        steps = (Step(*field, found[n], found[count + n]) for n, field in enumerate(fields))
        return Steps(tuple(steps), found[-2], found[-1])

    def _frame(self, select: str) -> pd.DataFrame:
        return self._engine.work(lambda: self._engine.frame(select))

    def _each_row(self, counted: str) -> pd.DataFrame:
        """Rows whose last column is a count, each repeated that many times."""
        frame = self._frame(counted)
        return frame.iloc[frame.index.repeat(frame.iloc[:, -1]), :-1].reset_index(drop=True)

    def _free(self, name: str, taken: Sequence[str]) -> str:
        while name in map(str.lower, taken):
            name += "_"
        return self._engine.quote(name)


def spelling(engine: Engine, name: str) -> str:
    """A column's name, in quotes only if the database needs them."""
    quoted = engine.quote(name)
    if not name.isidentifier():
        return quoted
    try:
        engine.describe(f"select length({name}) from (select '' as {quoted}) as t")
    except DatabaseError:
        return quoted
    return name


def _shape(recipe: Recipe) -> str:
    """The joined text and the lengths of its pieces, which together say what the pieces are."""
    lengths = ", ".join(f"length({piece})" for piece in recipe.pieces or ["''"])
    joined = recipe.joined or "null"
    return f"{joined} as _nbtools_joined, concat_ws(',', {lengths}) as _nbtools_lengths"


def _cause(fields: list[str], recipe: Recipe) -> str:
    """SQL for why this row's inputs share their key with others."""
    other = "'" + OTHER.replace("'", "''") + "'"
    if not (recipe.pieces and recipe.joined):
        return other
    same_text = f"partition by {_KEY}, _nbtools_joined"
    same_pieces = f"{same_text}, _nbtools_lengths"
    alike = f"count(*) over ({same_pieces})"

    def null_meets(value: str) -> str:
        return " or ".join(
            f"(count({field}) over ({same_pieces}) between 1 and {alike} - 1 and {piece} {value})"
            for field, piece in zip(fields, recipe.pieces or (), strict=True)
        )

    causes = {
        SEPARATOR: f"count(*) over ({same_text}) > {alike}",
        MARKER: null_meets("<> ''"),
        EMPTY: null_meets("= ''"),
    }
    found = ", ".join(f"case when {test} then '{cause}' end" for cause, test in causes.items())
    return f"coalesce(nullif(concat_ws(' and ', {found}), ''), {other})"

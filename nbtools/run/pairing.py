"""The SQL that turns two bags of rows into a change table (see `results.diff`).

Identical rows cancel, one for one. What is left is paired by key, NULL keys too, into updates;
a row with no partner was inserted or deleted.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from nbtools.engines.identity import family, identity
from nbtools.errors import Error, did_you_mean
from nbtools.results.diff import DiffColumn, count_changes
lazy from nbtools.engines.base import Engine
lazy from nbtools.engines.relation import Column

_SIDES = ("old", "new")


class Pairing:
    """Compares rows of two shapes, whose columns are matched by name.

    A column that one side lacks is carried along but not compared, unless `absent_is_null`.
    Neither are the columns in `ignore`. A part of the key is a column's name or an expression.
    """

    def __init__(
        self,
        engine: Engine,
        old_columns: Sequence[Column],
        new_columns: Sequence[Column],
        key: Iterable[str] = (),
        absent_is_null: bool = False,
        ignore: Iterable[str] = (),
    ) -> None:
        self._engine = engine
        old = {column.name.lower(): column for column in old_columns}
        new = {column.name.lower(): column for column in new_columns}
        self.columns = tuple(
            DiffColumn(
                (new.get(name) or old[name]).name,
                old[name].type if name in old else None,
                new[name].type if name in new else None,
            )
            for name in new | old
        )
        parts = list(dict.fromkeys(p.lower() if p.lower() in new | old else p for p in key))
        self._computed = {
            f"key_{index}": part
            for index, part in enumerate(parts)
            if part.lower() not in new | old and not re.fullmatch(r"[\w ]*", part)
        }
        self._key = [self._key_index(part) for part in parts if part not in self._computed.values()]
        self.is_keyed = bool(parts)
        self.key = tuple(self.columns[index].name for index in self._key)
        self.key_expressions = tuple(self._computed.values())
        self.sole_key = self._key[0] if len(parts) == len(self._key) == 1 else None  # an index
        ignored = {name.lower() for name in ignore}
        self._compared = [
            index
            for index, column in enumerate(self.columns)
            if (absent_is_null or not (column.added or column.removed))
            and (column.name.lower() not in ignored or index in self._key)
        ]

    def store(
        self, old: str, new: str, create: Callable[[str], str], rows: tuple[int, int] | None = None
    ) -> tuple[str, dict[str, int], int]:
        """Have `create` store the change table; return its name, counts and unchanged rows.

        Knowing how many `rows` each side has saves work. `create` may be called twice.
        """
        if rows and not all(rows):
            side, source = ("new", new) if rows[1] else ("old", old)
            counts = {"inserted": rows[1], "updated": 0, "deleted": rows[0]}
            return create(self.unpaired(side, source)), counts, 0
        if rows and not self.is_keyed:
            (old_rows, new_rows), keys = rows, 0
        else:
            [(old_rows, keys, new_rows)] = self._engine.rows(
                f"select * from ({self._census(old)}) as o"
                f" cross join (select count(*) from {new} as r) as n"
            )
        forms = [self.changes_by_unique_key] if self.is_keyed and keys == old_rows else []
        for form in [*forms, self.changes]:
            relation = create(form(old, new))
            counts = count_changes(self._engine, relation)
            # Each new row met at most one old row. If as many were met, none was met twice.
            if old_rows - counts["deleted"] == new_rows - counts["inserted"]:
                break
        return relation, counts, new_rows - counts["inserted"] - counts["updated"]

    def changes(self, old: str, new: str) -> str:
        """The select of the change table of any two bags. It reads each of them twice."""
        sources = self._sides(old, new)
        is_alike = all(column.old_type == column.new_type for column in self.columns)
        if not self.is_keyed and is_alike and len(self._compared) == len(self.columns):
            return self._surplus_rows(sources)
        terms = {side: self._identity(side, self._compared) for side in _SIDES}
        names = [f"term_{index}" for index in range(len(terms["old"]))]
        signed = " union all ".join(
            f"select {_aliased(terms[side], names)}, {weight} as weight from {sources[side]} as r"
            for side, weight in (("old", -1), ("new", 1))
        )
        surplus = (
            f"select {', '.join(names)}, sum(weight) as surplus from ({signed}) as signed "
            f"group by {', '.join(names)} having sum(weight) <> 0"
        )
        left = {side: self._left_over(side, sources[side], terms[side], names) for side in _SIDES}
        if self.is_keyed:
            paired = self._pairs(f"{self._by_key(left)} and old_turn = new_turn")
        else:
            paired = " union all ".join(self._unpaired(side, left[side]) for side in _SIDES)
        return f"with nbtools_surplus as ({surplus}) {paired}"

    def changes_by_unique_key(self, old: str, new: str) -> str:
        """The same from one join, for sides that each hold no key twice."""
        values = [index for index in self._compared if index not in self._key]
        pairs = self._pairs(self._by_key(self._sides(old, new)))
        return f"{pairs} where old_row is null or new_row is null or not ({self._same(values)})"

    def changes_by_position(self, old: str, new: str) -> str:
        """The same on DuckDB, for sides that have the same keys in the same order."""
        sides = self._sides(old, new)
        pairs = self._pairs(f"{sides['old']} as o positional join {sides['new']} as n")
        return f"{pairs} where not ({self._same(self._compared)})"

    def unlike_by_position(self, old: str, new: str) -> str:
        """Selects, on DuckDB, the places at which the sides differ. `side_of` reads them back."""
        sides = self._sides(old, new)
        return (
            f"from {sides['old']} as o positional join {sides['new']} as n"
            f" where old_row is null or new_row is null or not ({self._same(self._compared)})"
        )

    def side_of(self, side: str, places: str) -> str:
        names = [self._engine.quote(self.columns[index].name) for index in self._types(side)]
        return f"(select {_aliased(self._fields(side), names)} from {places} where {side}_row)"

    def look_alikes(self, old: str, new: str) -> str:
        """Selects the old rows that hash as a new one does, so all that have an equal."""
        sides = self._sides(old, new)
        simple = [  # a collation inside a list may hash equal values apart
            index
            for index in self._compared
            if all(family(self._types(side).get(index, "")) for side in _SIDES)
        ]
        hashes = (self._engine.hashed(self._identity(side, simple)) for side in _SIDES)
        return f"select 1 from {sides['old']} o semi join {sides['new']} n on {' = '.join(hashes)}"

    def unpaired(self, side: str, rows: str) -> str:
        """The same for rows of the "old" or the "new" side that have no partner."""
        return self._unpaired(side, self._stored(side, rows))

    def same_row(self, old: str, new: str) -> str:
        """The condition that the rows of two aliases, with the user's column names, are equal."""
        quoted = [self._engine.quote(column.name) for column in self.columns]
        return _equal(
            self._identity("old", self._compared, lambda index: f"{old}.{quoted[index]}"),
            self._identity("new", self._compared, lambda index: f"{new}.{quoted[index]}"),
        )

    def _key_index(self, name: str) -> int:
        for index, column in enumerate(self.columns):
            if column.name.lower() == name.lower():
                if column.added or column.removed:
                    side = "second" if column.added else "first"
                    raise Error(f"The key column '{name}' is only in the {side} relation.")
                return index
        names = [column.name for column in self.columns]
        raise Error(
            f"The key column '{name}' is in neither relation.",
            hint=did_you_mean(name, names) or f"The columns are {', '.join(names)}.",
        )

    def _census(self, old: str) -> str:
        """Selects the number of old rows, and at most the number of their distinct keys."""
        rows, key = self._stored("old", old), self._key_identity("old")
        types = [self.columns[index].old_type or "" for index in self._key]
        if key == [f"old_{index}" for index in self._key[:1]] and family(types[0]) == "integer":
            # One bit for each id takes a fraction of the time of hashing them.
            word = "ubigint" if self._engine.dialect == "duckdb" else "bigint"
            bits = f"bit_or(cast(1 as {word}) << cast({key[0]} & 63 as {word}))"
            words = f"select count(*) as n, {bits} as bits from {rows} as r group by {key[0]} >> 6"
            return f"select coalesce(sum(n), 0), sum(bit_count(bits)) from ({words}) as words"
        keys = f"count(distinct {self._engine.hashed(key)})" if self.is_keyed else "0"
        return f"select count(*), {keys} from {rows} as r"

    def _key_identity(self, side: str) -> list[str]:
        computed = [self._engine.exact_text(f"{side}_{name}") for name in self._computed]
        return [*computed, *self._identity(side, self._key)] if self._key else computed or ["true"]

    def _types(self, side: str) -> dict[int, str]:
        types = (c.old_type if side == "old" else c.new_type for c in self.columns)
        return {index: name for index, name in enumerate(types) if name is not None}

    def _fields(self, side: str) -> list[str]:
        return [f"{side}_{index}" for index in self._types(side)]

    def _sides(self, old: str, new: str) -> dict[str, str]:
        return {"old": self._stored("old", old), "new": self._stored("new", new)}

    def _stored(self, side: str, relation: str) -> str:
        """A side under the change table's names, which cannot clash with the user's."""
        columns = [self._engine.quote(self.columns[index].name) for index in self._types(side)]
        fields = _aliased([f"r.{column}" for column in columns], self._fields(side))
        fields += "".join(f", {sql} as {side}_{name}" for name, sql in self._computed.items())
        return f"(select {fields}, true as {side}_row from {relation} as r)"

    def _identity(
        self, side: str, indexes: Iterable[int], value: Callable[[int], str] | None = None
    ) -> list[str]:
        own, other = self._types(side), self._types("new" if side == "old" else "old")
        terms = []
        for index in indexes:
            stored = value(index) if value else f"{side}_{index}"
            if index not in own:
                terms.append("true")
            elif index not in other:
                terms.append(f"({stored} is null)")
            else:
                terms += identity(self._engine, stored, own[index], other[index])
        return terms or ["true"]

    def _same(self, indexes: Sequence[int]) -> str:
        return _equal(self._identity("old", indexes), self._identity("new", indexes))

    def _surplus_rows(self, sources: dict[str, str]) -> str:
        """With no key and nothing but compared columns, any copy of a row stands for them all."""
        signed = (
            f"select {', '.join(self._fields('new'))}, 1 as weight from {sources['new']} as r "
            f"union all select {', '.join(self._fields('old'))}, -1 from {sources['old']} as r"
        )
        terms = self._identity("new", self._compared)
        values = [name if name in terms else f"any_value({name})" for name in self._fields("new")]
        kept = [f"value_{index}" for index in range(len(values))]
        surplus = (
            f"select {_aliased(values, kept)}, sum(weight) as surplus from ({signed}) as signed "
            f"group by {', '.join(terms)} having sum(weight) <> 0"
        )
        copies = self._engine.repeated("cast(abs(surplus) as bigint)")
        fields = ", ".join(
            f"case when surplus {sign} 0 then value_{index} end as {side}_{index}"
            for side, sign in (("old", "<"), ("new", ">"))
            for index in range(len(values))
        )
        return (
            "select case when surplus > 0 then 'inserted' else 'deleted' end as kind, "
            f"cast(null as string) as changed, {fields} "
            f"from (select *, {copies} from ({surplus}) as counted) as copies"
        )

    def _left_over(self, side: str, source: str, terms: list[str], names: list[str]) -> str:
        """The rows of one side that no row of the other cancels, numbered within their key."""
        surplus = "surplus" if side == "new" else "-surplus"
        fields = ", ".join(self._fields(side))
        copies = (
            f"select r.*, surplus, row_number() over (partition by {', '.join(names)} "
            f"order by {self._uncompared(side)}) as nth from {source} as r "
            f"join nbtools_surplus on {_equal(terms, names)} where {surplus} > 0"
        )
        key = ", ".join(self._key_identity(side))
        turn = f"row_number() over (partition by {key} order by {fields})" if self.is_keyed else "0"
        return (
            f"(select copies.*, {turn} as {side}_turn "
            f"from ({copies}) as copies where nth <= {surplus})"
        )

    def _uncompared(self, side: str) -> str:
        """What tells equal rows apart, so that the same one is left over every time."""
        rest = [f"{side}_{index}" for index in self._types(side) if index not in self._compared]
        return ", ".join(rest) or "surplus"

    def _by_key(self, sides: dict[str, str]) -> str:
        same_key = _equal(self._key_identity("old"), self._key_identity("new"))
        return f"{sides['old']} as o full join {sides['new']} as n on {same_key}"

    def _pairs(self, join: str) -> str:
        digits = ", ".join(
            f"case when {self._same([index])} then '0' else '1' end"
            if index in self._compared and index not in self._key
            else "'0'"
            for index in range(len(self.columns))
        )
        return (
            "select case when old_row is null then 'inserted' when new_row is null then 'deleted' "
            "else 'updated' end as kind, "
            f"case when old_row and new_row then concat({digits}) end as changed, "
            f"{', '.join([*self._fields('old'), *self._fields('new')])} from {join}"
        )

    def _unpaired(self, side: str, rows: str) -> str:
        fields = [name for each in _SIDES for name in self._fields(each)]
        values = [
            f"{side}_{index}" if each == side else f"cast(null as {type_name})"
            for each in _SIDES
            for index, type_name in self._types(each).items()
        ]
        kind = "inserted" if side == "new" else "deleted"
        return (
            f"select '{kind}' as kind, cast(null as string) as changed, "
            f"{_aliased(values, fields)} from {rows} as r"
        )


def _aliased(values: Sequence[str], names: Sequence[str]) -> str:
    return ", ".join(f"{value} as {name}" for value, name in zip(values, names, strict=True))


def _equal(left: Sequence[str], right: Sequence[str]) -> str:
    pairs = zip(left, right, strict=True)
    return " and ".join(f"({one}) is not distinct from ({other})" for one, other in pairs)

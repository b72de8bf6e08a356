"""The SQL that turns two bags of rows into a change table (see `results.diff`).

Identical rows cancel, one for one. What is left is paired by key, NULL keys too, into updates;
a row with no partner was inserted or deleted.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from nbtools.engines.identity import identity
from nbtools.errors import Error, did_you_mean
from nbtools.results.diff import DiffColumn, count_changes

if TYPE_CHECKING:
    from nbtools.engines.base import Engine
    from nbtools.engines.relation import Column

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
        parts = list(dict.fromkeys(key))
        self._computed = {
            f"key_{index}": part
            for index, part in enumerate(parts)
            if part.lower() not in new | old and not re.fullmatch(r"[\w ]*", part)
        }
        self._key = [self._key_index(part) for part in parts if part not in self._computed.values()]
        self._is_keyed = bool(parts)
        self.key = tuple(self.columns[index].name for index in self._key)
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

        Knowing how many `rows` each side has saves work when one has none.
        """
        if rows and not all(rows):
            side, source = ("new", new) if rows[1] else ("old", old)
            counts = {"inserted": rows[1], "updated": 0, "deleted": rows[0]}
            return create(self._unpaired(side, self._stored(side, source))), counts, 0
        old_census, new_census = self._census("old", old), self._census("new", new)
        [(_, old_is_unique, new_rows, new_is_unique)] = self._engine.rows(
            f"select * from {old_census} as o cross join {new_census} as n"
        )
        select = self.changes_by_unique_key if old_is_unique and new_is_unique else self.changes
        relation = create(select(old, new))
        counts = count_changes(self._engine, relation)
        return relation, counts, new_rows - counts["inserted"] - counts["updated"]

    def changes(self, old: str, new: str) -> str:
        """The select of the change table of any two bags. It reads each of them twice."""
        sources = {"old": self._stored("old", old), "new": self._stored("new", new)}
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
        if self._is_keyed:
            paired = self._join(left["old"], left["new"], ["old_turn = new_turn"])
        else:
            paired = " union all ".join(self._unpaired(side, left[side]) for side in _SIDES)
        return f"with nbtools_surplus as ({surplus}) {paired}"

    def changes_by_unique_key(self, old: str, new: str) -> str:
        """The same from one join, for sides that each hold no key twice."""
        values = [index for index in self._compared if index not in self._key]
        joined = self._join(self._stored("old", old), self._stored("new", new), [])
        return f"{joined} where old_row is null or new_row is null or not ({self._same(values)})"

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

    def _census(self, side: str, relation: str) -> str:
        """A side's row count, and whether it surely holds no key twice.

        Distinct hashes prove distinct keys; a collision only costs the slower select.
        """
        key = ", ".join(self._key_identity(side))
        unique = f"count(*) = count(distinct hash({key}))" if self._is_keyed else "false"
        return f"(select count(*), {unique} from {self._stored(side, relation)} as r)"

    def _key_identity(self, side: str) -> list[str]:
        computed = [self._engine.exact_text(f"{side}_{name}") for name in self._computed]
        return [*computed, *self._identity(side, self._key)] if self._key else computed or ["true"]

    def _types(self, side: str) -> dict[int, str]:
        types = (c.old_type if side == "old" else c.new_type for c in self.columns)
        return {index: name for index, name in enumerate(types) if name is not None}

    def _fields(self, side: str) -> list[str]:
        return [f"{side}_{index}" for index in self._types(side)]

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
        turn = (
            f"row_number() over (partition by {key} order by {fields})" if self._is_keyed else "0"
        )
        return (
            f"(select copies.*, {turn} as {side}_turn "
            f"from ({copies}) as copies where nth <= {surplus})"
        )

    def _uncompared(self, side: str) -> str:
        """What tells equal rows apart, so that the same one is left over every time."""
        rest = [f"{side}_{index}" for index in self._types(side) if index not in self._compared]
        return ", ".join(rest) or "surplus"

    def _join(self, old: str, new: str, conditions: list[str]) -> str:
        digits = ", ".join(
            f"case when {self._same([index])} then '0' else '1' end"
            if index in self._compared and index not in self._key
            else "'0'"
            for index in range(len(self.columns))
        )
        same_key = _equal(self._key_identity("old"), self._key_identity("new"))
        return (
            "select case when old_row is null then 'inserted' when new_row is null then 'deleted' "
            "else 'updated' end as kind, "
            f"case when old_row and new_row then concat({digits}) end as changed, "
            f"{', '.join([*self._fields('old'), *self._fields('new')])} "
            f"from {old} as o full join {new} as n "
            f"on {' and '.join([same_key, *conditions])}"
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

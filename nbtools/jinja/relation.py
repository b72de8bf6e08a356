"""dbt's Relation and Column, as macros know them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

lazy import duckdb

from nbtools.engines import relation as engines
from nbtools.errors import Error

EPHEMERAL_PREFIX = "__dbt__cte__"
_PARTS = ("database", "schema", "identifier")


@dataclass(frozen=True, eq=False, repr=False)
class Relation(Mapping[str, Any]):
    """A mapping too, because that is how dbt_utils tells a relation from a string."""

    database: str | None = None
    schema: str | None = None
    identifier: str | None = None
    type: str | None = None
    _hidden: frozenset[str] = frozenset()
    _unquoted: frozenset[str] = frozenset()
    _quote_mark: str = '"'
    _stands_for: str = ""  # SQL to print in place of the name: an external file, or a subquery

    Table, View, CTE, External = "table", "view", "cte", "external"

    @classmethod
    def of(cls, relation: engines.Relation, quote_mark: str = '"') -> Relation:
        parts = relation.database, relation.schema, relation.identifier
        return cls(*parts, relation.kind, _quote_mark=quote_mark)

    def create(
        self,
        database: str | None = None,
        schema: str | None = None,
        identifier: str | None = None,
        type: str | None = None,
        **policies: Any,
    ) -> Relation:
        made = Relation(database, schema, identifier, type, _quote_mark=self._quote_mark)
        return made.incorporate(**policies)

    @staticmethod
    def add_ephemeral_prefix(name: str) -> str:
        return EPHEMERAL_PREFIX + name

    @staticmethod
    def scd_args(primary_key: str | Sequence[str], updated_at: str) -> list[str]:
        return [*([primary_key] if isinstance(primary_key, str) else primary_key), updated_at]

    quote_character = property(lambda self: self._quote_mark)
    name = table = property(lambda self: self.identifier)
    is_table = property(lambda self: self.type == "table")
    is_view = property(lambda self: self.type == "view")
    is_cte = property(lambda self: self.type == "cte")
    is_materialized_view = False
    can_be_renamed = can_be_replaced = property(lambda self: self.is_table or self.is_view)
    path = property(lambda self: {part: getattr(self, part) for part in _PARTS})
    metadata = property(lambda self: {"type": "DuckDBRelation"})
    quote_policy = property(lambda self: {part: part not in self._unquoted for part in _PARTS})
    include_policy = property(lambda self: {part: part not in self._hidden for part in _PARTS})

    def include(self, *flags: bool, **parts: bool) -> Relation:
        return replace(self, _hidden=_switched_off(self._hidden, flags, parts))

    def quote(self, *flags: bool, **parts: bool) -> Relation:
        return replace(self, _unquoted=_switched_off(self._unquoted, flags, parts))

    def incorporate(self, path: Mapping[str, Any] | None = None, **changes: Any) -> Relation:
        changed = replace(self, **(path or {}), type=changes.get("type", self.type))
        return changed.quote(**changes.get("quote_policy") or {}).include(
            **changes.get("include_policy") or {}
        )

    def replace_path(self, **parts: Any) -> Relation:
        return replace(self, **parts)

    def without_identifier(self) -> Relation:
        return replace(self, identifier=None)

    def information_schema(self, view_name: str | None = None) -> str:
        return f"information_schema.{view_name}" if view_name else "information_schema"

    def matches(self, *values: str | None, **parts: str | None) -> bool:
        wanted = {**dict(zip(_PARTS, values, strict=False)), **parts}
        return all(value in (None, getattr(self, part)) for part, value in wanted.items())

    def quoted(self, identifier: str) -> str:
        return engines.quote(identifier, self._quote_mark)

    def render(self) -> str:
        """The name, even where printing the relation gives a filtered subquery."""
        if self._stands_for and not self._stands_for.startswith("(select "):
            return self._stands_for
        return ".".join(
            str(value) if part in self._unquoted else self.quoted(str(value))
            for part in _PARTS
            if (value := getattr(self, part)) and part not in self._hidden
        )

    def __str__(self) -> str:
        return self._stands_for or self.render()

    def __repr__(self) -> str:
        return f"<Relation {self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Relation) and self.render() == other.render()

    def __hash__(self) -> int:
        return hash(self.render())

    def __getitem__(self, key: str) -> Any:
        if key not in (*_PARTS, "type", "metadata", "path", "name"):
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return iter(("path", "type", "metadata"))

    def __len__(self) -> int:
        return 3


def _switched_off(
    off: frozenset[str], flags: tuple[bool, ...], parts: Mapping[str, bool | None]
) -> frozenset[str]:
    given = {**dict(zip(_PARTS, flags, strict=False)), **parts}
    return frozenset(
        part for part in _PARTS if (part in off if given.get(part) is None else not given[part])
    )


def standing_for(relation: Relation, sql: str) -> Relation:
    return replace(relation, _stands_for=sql)


def is_stored(relation: Relation) -> bool:
    """False for an external source, which is a file or a call and has no name in the catalog."""
    return relation.render() != relation._stands_for


def located(relation: Any, quote_mark: str = '"') -> engines.Relation:
    """The engine's name for what a macro passed as a relation."""
    if not isinstance(relation, Mapping) or not relation.get("identifier"):
        raise Error(
            f"Expected a relation, but got {relation!r}.",
            hint="Pass ref('name'), source('source', 'table') or this, without quotes around it.",
        )
    database, schema = relation.get("database"), relation.get("schema")
    return engines.Relation(database, schema, relation["identifier"], quote_mark=quote_mark)


_INTEGER = re.compile(r"u?(tiny|small|big|huge)?int(eger|[1248])?|short|long|signed")
_SIZED = re.compile(r"([^(]+)\((\d+)(?:, *(\d+))?\)")


@dataclass
class Column:
    column: str
    dtype: str
    char_size: int | None = None
    numeric_precision: int | None = None
    numeric_scale: int | None = None
    _quote_mark: str = field(default='"', compare=False, repr=False)

    TEXT_TYPE: ClassVar[str] = "TEXT"

    name = property(lambda self: self.column)
    expanded_data_type = property(lambda self: self.data_type)
    quoted = property(lambda self: engines.quote(self.column, self._quote_mark))

    @classmethod
    def create(cls, name: str, label_or_dtype: str) -> Column:
        return cls(name, cls.translate_type(label_or_dtype))

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> Column:
        if not (sized := _SIZED.fullmatch(raw_data_type)):
            return cls(name, raw_data_type)
        if sized[3] is None:
            return cls(name, sized[1], int(sized[2]))
        return cls(name, sized[1], None, int(sized[2]), int(sized[3]))

    @classmethod
    def translate_type(cls, dtype: str) -> str:
        return cls.TEXT_TYPE if dtype.upper() == "STRING" else dtype

    @staticmethod
    def string_type(size: int) -> str:
        return f"character varying({size})"

    @staticmethod
    def numeric_type(dtype: str, precision: Any, scale: Any) -> str:
        return dtype if precision is None or scale is None else f"{dtype}({precision},{scale})"

    @property
    def data_type(self) -> str:
        if self.is_string() and self.dtype.lower() != "string":
            return self.string_type(self.string_size())
        if self.is_numeric():
            return self.numeric_type(self.dtype, self.numeric_precision, self.numeric_scale)
        return self.dtype

    @property
    def fields(self) -> list[Column]:
        if not self.is_struct() or not self.dtype.endswith(")"):  # a list of them, or Spark's
            return []
        return [Column(name, str(kind)) for name, kind in duckdb.sqltype(self.dtype).children]

    def flatten(self) -> list[Column]:
        leaves = [leaf for child in self.fields for leaf in child.flatten()]
        return [Column(f"{self.column}.{leaf.column}", leaf.dtype) for leaf in leaves] or [self]

    def is_string(self) -> bool:
        return self.dtype.lower() in ("text", "character varying", "character", "varchar", "string")

    def is_integer(self) -> bool:
        return bool(_INTEGER.fullmatch(self.dtype.lower()))

    def is_float(self) -> bool:
        return self.dtype.lower() in ("real", "float", "float4", "float8", "double")

    def is_numeric(self) -> bool:
        return self.dtype.lower() in ("numeric", "decimal")

    def is_number(self) -> bool:
        return self.is_integer() or self.is_float() or self.is_numeric()

    def is_struct(self) -> bool:
        return self.dtype.lower().startswith("struct")

    def string_size(self) -> int:
        if not self.is_string():
            raise Error(f"string_size() was called on {self.column}, which is not text.")
        return self.char_size or 256

    def can_expand_to(self, other_column: Column) -> bool:
        are_text = self.is_string() and other_column.is_string()
        return are_text and other_column.string_size() > self.string_size()

    def literal(self, value: Any) -> str:
        return f"{value}::{self.data_type}"


class StringColumn(Column):
    """The column of a database that has no type called TEXT."""

    TEXT_TYPE = "STRING"

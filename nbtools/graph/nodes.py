"""A node: a value that knows where it came from, and does no I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from nbtools.errors import Origin

type Kind = Literal[
    "model",
    "seed",
    "snapshot",
    "source",
    "test",
    "unit_test",
    "operation",
    "analysis",
    "exposure",
    "metric",
    "semantic_model",
    "saved_query",
    "group",
]
REFERABLE_KINDS = frozenset({"model", "seed", "snapshot"})


class Ref(NamedTuple):
    """A parent as a node names it. The graph finds it, so cells may run in any order."""

    name: str  # "orders"; a source's is "raw.orders"
    kind: Literal["ref", "source", "id", "table"] = "ref"  # "id": a node's id; "table": SQLX's ref
    package: str | None = None  # of a table, its project
    version: str | None = None
    schema: str | None = None  # of a table
    with_tests: bool = False  # the tests on it are parents too

    @property
    def may_be_frame(self) -> bool:
        return self.kind == "ref" or (self.kind == "table" and not self.schema)

    def __str__(self) -> str:
        if self.kind == "id":
            return self.name
        if self.kind == "table":
            parts = filter(None, (self.package, self.schema, self.name))
            return 'ref("' + '", "'.join(parts) + '")'
        words = self.name.split(".", 1) if self.kind == "source" else [self.package, self.name]
        version = f", v={self.version}" if self.version else ""
        return f"{self.kind}({', '.join(repr(word) for word in words if word)}{version})"


class TableName(NamedTuple):
    """A name by which SQLX may refer to a node. An empty project is the connected database."""

    project: str
    schema: str
    name: str


@dataclass(frozen=True, eq=False)
class Node:
    id: str  # dbt's unique id: "model.shop.orders"
    kind: Kind
    name: str  # a source's is "raw.orders"
    package: str
    origin: Origin  # its text, and the cell or file that every error quotes
    language: Literal["sql", "python", "sqlx"] = "sql"
    path: str = ""  # from its package's folder: "models/marts/orders.sql"
    fqn: tuple[str, ...] = ()
    config: Mapping[str, Any] = field(default_factory=dict)  # dbt's keys, merged, with defaults
    properties: Mapping[str, Any] = field(default_factory=dict)  # its entry in YAML
    refs: tuple[Ref, ...] = ()
    database: str | None = None  # None is the connection's own
    schema: str | None = None
    alias: str = ""
    body: Any = None  # what its kind or language needs: a seed's file or frame, a SQLX action
    in_cell: bool = False  # or through the Python API; not in an opened project
    fingerprint: str = ""  # changes whenever an edit to the node itself could change its rows
    reads: frozenset[str] = frozenset()  # what parsing it read: "macro:cents", "var:day", "env:X"
    slips: tuple[str, ...] = ()  # mistakes that dbt lets through, to be shown as findings
    declared: tuple[TableName, ...] = ()  # of a SQLX action: Dataform's name, then its cell's
    script_marks: tuple[str, ...] = ()  # of the script, if a migration defined it

    def but(self, **fields: Any) -> Node:
        """As `dataclasses.replace`, which would be a tenth of the time of parsing a model."""
        other = object.__new__(Node)
        vars(other).update(vars(self), **fields)
        return other

    @property
    def table_names(self) -> tuple[TableName, ...]:
        if self.declared or not (self.is_referable or self.kind == "source"):
            return self.declared
        own = self.name.partition(".")[2] if self.kind == "source" else self.name
        names = dict.fromkeys((own, self.alias))
        return tuple(TableName(self.database or "", self.schema or "", name) for name in names)

    @property
    def project(self) -> str:
        """The BigQuery project that a SQLX action is written for."""
        return self.declared[0].project if self.declared else ""

    @property
    def materialized(self) -> str:
        return str(self.config.get("materialized", ""))

    @property
    def is_enabled(self) -> bool:
        return bool(self.config.get("enabled", True))

    @property
    def is_ephemeral(self) -> bool:
        return self.materialized == "ephemeral"

    @property
    def is_test(self) -> bool:
        return self.kind in ("test", "unit_test")

    @property
    def tags(self) -> list[str]:
        return list(self.config.get("tags", ()))

    @property
    def unique_key(self) -> list[str]:
        """The key's columns or expressions, as written."""
        key = self.config.get("unique_key") or []
        return [key] if isinstance(key, str) else list(key)

    @property
    def is_referable(self) -> bool:
        return self.kind in REFERABLE_KINDS

    @property
    def version(self) -> str | None:
        return _text(self.properties.get("version"))

    @property
    def latest_version(self) -> str | None:
        return _text(self.properties.get("latest_version"))


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def version_order(version: object) -> tuple[float, str]:
    """A key by which a model's versions sort: as numbers, where they are."""
    try:
        return float(str(version)), ""
    except ValueError:
        return float("inf"), str(version)

"""What nbtools has built, and from what. It lives in the schema `_nbtools`, beside the tables."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple

from nbtools.engines.base import Engine
from nbtools.engines.relation import STATE_SCHEMA, Relation
from nbtools.errors import Error
from nbtools.results.run import NodeResult
lazy from nbtools.run.runlog import RunLog

FORMAT = 1
_FEWEST_UPDATES_BETWEEN_REWRITES = 100


class Build(NamedTuple):
    """The latest build of a relation."""

    definition: str  # a digest of the node and of all that it read
    reads: list[str]  # macros and vars
    inputs: str  # a digest of its parents' builds; of a seed, its rows
    columns: list[str]  # of a table: they tell it from another that has since taken its name
    is_ours: bool  # false when we only load into somebody else's table
    answers: Mapping[str, Any] = {}  # what its macros' queries were told
    script_marks: Sequence[str] = []  # of the script, if a migration defined its model


class Ledger:
    """Reads each database's records once; `forget` when a transaction that wrote some fails."""

    _last_used: ClassVar[object] = None

    def __init__(self, engine: Engine) -> None:
        self._engine, self._token = engine, object()
        self.logs: dict[str, RunLog] = {}  # see `RunLog.of`
        self._builds: dict[str | None, dict[str, Build]] = {}
        self._prepared: set[str | None] = set()
        self._updates = 0
        self.outcomes: dict[str, NodeResult] = {}  # each node's last run here; never stored

    def get(self, relation: Relation) -> Build | None:
        return self._load(relation.database).get(_key(relation))

    def put(self, relation: Relation, build: Build | None) -> None:
        engine, key, old = self._engine, _key(relation), self.get(relation)
        if build == old:
            return
        self.prepare(relation.database)
        table, name = self._table(relation.database, "builds"), engine.literal(key)
        record = engine.literal(json.dumps(build and build._asdict()))
        if build is None:
            engine.execute(f"delete from {table} where relation = {name}")
            del self._builds[relation.database][key]
            return
        if old is None:
            engine.execute(f"insert into {table} values ({name}, {record})")
        else:
            engine.execute(f"update {table} set build = {record} where relation = {name}")
            self._reclaim(table, len(self._builds[relation.database]))
        self._builds[relation.database][key] = build

    def prepare(self, database: str | None) -> None:
        """Make the schema, before anything is first stored in it."""
        self._load(database)
        if database not in self._prepared:
            text = f"cast(null as {self._engine.text_type})"
            self._engine.create_table(
                self._table(database, "format"), f"select {FORMAT} as version"
            )
            self._engine.create_table(
                self._table(database, "builds"),
                f"select {text} as relation, {text} as build where false",
            )
            self._prepared.add(database)

    def begin(self) -> None:
        """Start a command. Another Project of this process may have the same database open."""
        if Ledger._last_used is not self._token:
            Ledger._last_used = self._token
            self.forget()

    def forget(self) -> None:
        self.logs.clear()
        self._builds.clear()
        self._prepared.clear()

    def _reclaim(self, table: Relation, row_count: int) -> None:
        """DuckDB holds each text that an UPDATE wrote in memory, until the table is made anew."""
        self._updates += 1
        if self._updates > max(row_count, _FEWEST_UPDATES_BETWEEN_REWRITES):
            self._engine.create_table(table, f"select * from {table}")
            self._updates = 0

    def _load(self, database: str | None) -> dict[str, Build]:
        if database not in self._builds:
            engine, rows = self._engine, []
            if engine.find(self._table(database, "builds")):
                version = engine.value(f"select version from {self._table(database, 'format')}")
                if version > FORMAT:
                    raise Error(
                        f"A later nbtools wrote this database's history (format {version}).",
                        hint="Upgrade nbtools to use it.",
                    )
                rows = engine.rows(f"select relation, build from {self._table(database, 'builds')}")
                self._prepared.add(database)
            self._builds[database] = {key: Build(**json.loads(record)) for key, record in rows}
        return self._builds[database]

    def _table(self, database: str | None, name: str) -> Relation:
        return self._engine.relation(name, STATE_SCHEMA, database)


def _key(relation: Relation) -> str:
    """Without the database's name, which changes when its file is renamed."""
    return _stored_name(relation.schema, relation.identifier)


@cache
def _stored_name(schema: str | None, identifier: str) -> str:
    return Relation(None, schema, identifier).key

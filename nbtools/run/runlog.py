"""The record of a table's runs, kept in the state schema of the table's own database."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

from nbtools.engines.relation import STATE_SCHEMA, Column, Relation
from nbtools.results.diff import DiffColumn, Texts
from nbtools.run import small_tables
from nbtools.run.ledger import Build
from nbtools.run.pairing import Pairing
lazy from nbtools.engines.base import Engine
lazy from nbtools.run.session import Session

VIEW = "view"  # the mode of a run that put a view in the table's place
RUNS_KEPT = 20
ROWS_KEPT = 20_000_000
_RUNS_BETWEEN_REWRITES = 100  # deleted entries take room until the log is written anew
_JSON = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, default=attrgetter("name", "old_type", "new_type")
)


class Entry(NamedTuple):
    """What every run reads of the earlier ones."""

    number: int
    logic: str  # a digest of the model's SQL
    mixed: bool = False  # whether some rows were built by other SQL than that
    undone: bool = False
    row_count: int = 0  # of the table afterwards
    kept_rows: int = 0
    tables: str = ""  # the names of those that hold them, between spaces


_FIELDS = ", ".join(Entry._fields)


@dataclass(frozen=True)
class Detail:
    """The rest of a run's record."""

    mode: str
    strategy: str
    replaced: str  # what stood under the name before: a table, a view, or nothing
    old_columns: tuple[Column, ...]
    new_columns: tuple[Column, ...]
    statements: tuple[str, ...]
    earlier_build: Build | None  # what the ledger said of the table before
    checksum: str = ""  # of the rows afterwards, unless they are too many
    schema: str = ""  # the state schema as `changes` spells it; the file may since be renamed
    changes: str = ""  # the change table, or a select in brackets that gives it
    texts: tuple[list[Texts], list[Texts]] | None = None  # or else those that came and went
    copy: str = ""  # that of the whole table as it was, kept when columns were lost or retyped
    diff_columns: tuple[DiffColumn, ...] = ()
    key: tuple[str, ...] = ()
    counts: dict[str, int] | None = None
    unchanged: int = 0

    def to_json(self) -> str:
        return _JSON.encode(vars(self))

    @classmethod
    def from_json(cls, text: str) -> Detail:
        raw = cls(**json.loads(text))
        return replace(
            raw,
            old_columns=tuple(map(Column._make, raw.old_columns)),
            new_columns=tuple(map(Column._make, raw.new_columns)),
            diff_columns=tuple(DiffColumn(*column) for column in vars(raw)["diff_columns"]),
            statements=tuple(raw.statements),
            key=tuple(raw.key),
            earlier_build=raw.earlier_build and Build(*raw.earlier_build),
        )


class RunLog:
    def __init__(self, engine: Engine, relation: Relation, *, is_empty: bool = False) -> None:
        self.engine, self.relation = engine, relation
        self._table = self.state_table("runs")
        self._name = engine.literal(relation.label.lower())
        self._exists = engine.find(replace(self._table, kind=None)) is not None
        rows = [] if is_empty else self._select(_FIELDS)
        self.entries = [Entry(*row) for row in rows]

    @classmethod
    def of(cls, session: Session, relation: Relation, *, is_empty: bool = False) -> RunLog:
        """The log to write through. It is read only once, where nobody else can write it."""
        logs = session.ledger.logs
        log = logs.get(relation.key) or cls(session.engine, relation, is_empty=is_empty)
        if log._exists and session.engine.has_one_writer:
            logs[relation.key] = log
        return log

    @classmethod
    def read_all(cls, session: Session, relations: Sequence[Relation]) -> None:
        """Have these tables' logs ready for `of`, by one query for each database."""
        logs = session.ledger.logs
        by_table: dict[Relation, dict[str, RunLog]] = {}
        for relation in relations if session.engine.has_one_writer else ():
            log = cls(session.engine, relation, is_empty=True)
            if log._exists and relation.key not in logs:
                by_table.setdefault(log._table, {})[relation.label.lower()] = log
        for table, named in by_table.items():
            for name, *fields in sorted(
                session.engine.rows(f"select relation, {_FIELDS} from {table}")
            ):
                if name in named:
                    named[name].entries.append(Entry(*fields))
            logs |= {log.relation.key: log for log in named.values()}

    @property
    def latest(self) -> Entry | None:
        """The run that left the table as it is."""
        return next((entry for entry in reversed(self.entries) if not entry.undone), None)

    @property
    def next_number(self) -> int:
        return self.entries[-1].number + 1 if self.entries else 1

    def state_table(self, identifier: str) -> Relation:
        return replace(self.relation, schema=STATE_SCHEMA, identifier=identifier, kind="table")

    @property
    def schema(self) -> str:
        return ".".join(map(self.engine.quote, self._table.parts[:-1]))

    def changes(self, detail: Detail) -> str:
        """The run's change table, as a name or a select in brackets."""
        if detail.texts is None:
            return detail.changes.replace(f"{detail.schema}.", f"{self.schema}.")
        engine, columns = self.engine, detail.new_columns
        new, old = (small_tables.select(engine, columns, rows) for rows in detail.texts)
        return f"({Pairing(engine, columns, columns, detail.key).changes(old, new)})"

    def details(self) -> dict[int, Detail]:
        return {number: Detail.from_json(text) for number, text in self._select("number, detail")}

    def add(self, entry: Entry, detail: Detail) -> None:
        record = {"relation": self.relation.label.lower(), **entry._asdict()}
        record["detail"] = detail.to_json()
        if not self._exists:
            kinds = {bool: "boolean", int: "bigint", str: "string"}
            fields = (f"cast(null as {kinds[type(v)]}) as {name}" for name, v in record.items())
            self.engine.create_table(self._table, f"select {', '.join(fields)} where false")
        values = ", ".join(map(self.engine.literal, record.values()))
        self.engine.changes.append(self._table, f"values ({values})")
        self._exists = True
        self.entries = sorted([*self.entries, entry])

    def mark_undone(self, entry: Entry, detail: Detail) -> None:
        self._delete([entry])
        self.add(entry._replace(undone=True), detail)

    def trim(self, most_runs: int) -> None:
        """Forget the oldest runs until the rest fit the retention. The newest always stays."""
        is_due = len(self.entries) > most_runs + most_runs // 4  # several at a time is cheaper
        kept = self.entries[-max(most_runs, 1) :] if is_due else self.entries
        while len(kept) > 1 and sum(entry.kept_rows for entry in kept) > ROWS_KEPT:
            kept = kept[1:]
        self.forget(self.entries[: -len(kept)])

    def forget(self, entries: list[Entry]) -> None:
        for entry in entries:
            for name in entry.tables.split():
                self.engine.drop(self.state_table(name))
        if entries:
            self._delete(entries)
        if any(entry.number % _RUNS_BETWEEN_REWRITES == 0 for entry in entries):
            self.engine.create_table(self._table, f"select * from {self._table}")

    def _delete(self, entries: list[Entry]) -> None:
        numbers = ", ".join(str(entry.number) for entry in entries)
        self.engine.changes.delete(
            self._table, f"relation = {self._name} and number in ({numbers})"
        )
        self.entries = [entry for entry in self.entries if entry not in entries]

    def _select(self, fields: str) -> list[tuple[Any, ...]]:
        select = f"select {fields} from {self._table} where relation = {self._name}"
        return sorted(self.engine.rows(select)) if self._exists else []

"""Column definitions and constraints: read from the script, and written for DuckDB."""

import re
from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from nbtools.dialects.mends.statements import NO_KEYS_ENFORCED
from nbtools.engines.relation import quote
from nbtools.errors import Error
from nbtools.migrate.naming import plain_name
from nbtools.migrate.rewriting import sequences, sql
from nbtools.migrate.rewriting.flow import Flow, Table
from nbtools.migrate.rewriting.names import Tables
from nbtools.migrate.tables import Column, Shape

_SERIALS = {"SERIAL": "int", "BIGSERIAL": "bigint", "SMALLSERIAL": "smallint"}
_COUNTERS = (exp.GeneratedAsIdentityColumnConstraint, exp.AutoIncrementColumnConstraint)


class Definitions:
    """Reads column definitions and constraints, written in the script's dialect."""

    def __init__(self, flow: Flow, tables: Tables) -> None:
        self.flow, self.tables = flow, tables
        self.sequences: dict[str, tuple[int, int]] = {}
        self.referenced: dict[str, set[str]] = {}  # by table: the changes that reach other tables

    def type_of(self, kind: exp.Expr) -> str:
        if serial := _SERIALS.get(kind.this.name if isinstance(kind, exp.DataType) else ""):
            kind = exp.DataType.build(serial)
        probe = sql.select([exp.Cast(this=exp.null(), to=kind.copy())])
        return self.flow.describe(self.tables.translate(probe))[0].type

    def expression(self, value: exp.Expr) -> str:
        translated = self.tables.translate(sql.select([value.copy()]))
        return sql.write(translated.expressions[0].unalias().unnest())

    def shape(self, items: Iterable[exp.Expr]) -> Shape:
        shape = Shape([])
        for item in sorted(items, key=lambda item: not isinstance(item, exp.ColumnDef)):
            if any(key.args.get("nulls") for key in item.find_all(exp.UniqueColumnConstraint)):
                raise Error("NULLS NOT DISTINCT is not converted: a NULL key matches nothing here.")
            if isinstance(item, exp.ColumnDef):
                self.add_column(shape, item)
            elif isinstance(item, exp.Identifier):
                raise Error(f"The column {item.name} has no type.")
            else:
                self.add_constraint(shape, item)
        return shape

    def add_column(self, shape: Shape, item: exp.ColumnDef) -> None:
        if shape.find(item.name):
            raise Error(f"The table already has a column {item.name}.")
        self._note_references(item)
        column = Column(item.name, self.type_of(item.kind) if item.kind else "")
        if item.kind and item.kind.this.name in _SERIALS:
            column = replace(column, counter=(1, 1))
        for rule in (each.args.get("kind") for each in item.constraints):
            if isinstance(rule, exp.DefaultColumnConstraint):
                is_array = rule.this.is_string and column.type.endswith("]")  # Postgres's '{}'
                value = exp.Cast(this=rule.this, to=item.kind) if is_array else rule.this
                column = self.with_default(column, value)
            elif isinstance(rule, exp.ComputedColumnConstraint):
                column = replace(column, formula=self.expression(rule.this))
            elif isinstance(rule, _COUNTERS) and rule.args.get("expression"):
                column = replace(column, formula=self.expression(rule.expression))
            elif isinstance(rule, _COUNTERS):
                column = replace(column, counter=counter(rule))
            elif isinstance(rule, exp.NotNullColumnConstraint):
                column = replace(column, is_required=not rule.args.get("allow_null"))
            elif isinstance(rule, exp.CheckColumnConstraint):
                shape.checks.append(self.expression(rule.this))
            elif isinstance(rule, exp.PrimaryKeyColumnConstraint) and self._enforces_keys:
                column = replace(column, is_required=True)
                shape.keys.append((column.name,))
            elif isinstance(rule, exp.UniqueColumnConstraint) and self._enforces_keys:
                shape.keys.append((column.name,))
        if not column.type:
            row = sql.table(self.flow.new("row", shape.columns, None).slot)
            value = exp.Var(this=column.formula or "null")
            column = replace(column, type=self.flow.describe(sql.select([value], row))[0].type)
        shape.columns.append(column)

    def with_default(self, column: Column, value: exp.Expr) -> Column:
        if name := next(filter(None, map(sequences.name_drawn_from, value.walk())), ""):
            return replace(column, counter=self.sequences.get(name, (1, 1)))
        return replace(column, default=self.expression(value), counter=None)

    @property
    def _enforces_keys(self) -> bool:
        return self.tables.dialect not in NO_KEYS_ENFORCED

    def _note_references(self, item: exp.Expr) -> None:
        for reference in item.find_all(exp.Reference) if self._enforces_keys else ():
            options = " ".join(map(str, reference.args.get("options") or ())).upper()
            for parent in reference.find_all(exp.Table):
                events = self.referenced.setdefault(self.tables.key(parent), set())
                events.update(re.findall(r"ON (DELETE|UPDATE) (?:CASCADE|SET)", options))

    def refuse_cascade(self, table: Table, tree: exp.Expr) -> None:
        """DuckDB has no ON DELETE CASCADE, so neither side of the comparison would show it."""
        if not (events := self.referenced.get(table.key)):
            return
        keys = {name.lower() for key in table.shape.keys for name in key}
        sets = (s for each in tree.find_all(exp.Update, exp.OnConflict) for s in each.expressions)
        changed = {
            column.name.lower() for each in sets for column in each.this.find_all(exp.Column)
        }
        clauses = (when.args["then"].name.upper() for when in tree.find_all(exp.When))
        done = {"DELETE"} if isinstance(tree, exp.Delete) else {*clauses}
        if changed and (changed & keys or not keys):
            done.add("UPDATE")
        if reaching := sorted(events & done):
            raise Error(
                f"A foreign key's ON {reaching[0]} carries this change on to another table.",
                hint="Write that change as a statement of its own, and take the rule out.",
            )

    def add_constraint(self, shape: Shape, item: exp.Expr) -> None:
        self._note_references(item)
        if check := item.find(exp.CheckColumnConstraint):
            shape.checks.append(self.expression(check.this))
            return
        is_primary = bool(item.find(exp.PrimaryKey, exp.PrimaryKeyColumnConstraint))
        is_key = is_primary or item.find(exp.UniqueColumnConstraint) or item.args.get("unique")
        if is_key and self._enforces_keys and not item.find(exp.Where, exp.Func):
            listed = item.find(exp.IndexParameters) if isinstance(item, exp.Create) else item
            parts = listed.args["columns"] if isinstance(listed, exp.IndexParameters) else [item]
            names = [each.name for part in parts for each in part.find_all(exp.Identifier)]
            key = tuple(dict.fromkeys(c.name for c in map(shape.find, names) if c))
            shape.keys += [key] if key else []
            shape.columns[:] = [
                replace(c, is_required=True) if is_primary and c.name in key else c
                for c in shape.columns
            ]


def counter(rule: exp.Expr) -> tuple[int, int]:
    first, step = (
        int(rule.args[a].to_py()) if rule.args.get(a) else 1 for a in ("start", "increment")
    )
    return first, step


def creation(key: str, shape: Shape) -> str:
    return f"create or replace table {quote(key)} ({shape.definition()}); {numbering(key, shape)}"


def numbering(key: str, shape: Shape, last: dict[str, int] | None = None) -> str:
    """SQL that makes a table's identity columns count on from their `last` values."""
    statements = []
    for column in shape.columns:
        if column.counter:
            first, step = column.counter
            start = (last or {}).get(column.name, first - step) + step
            sequence = plain_name(f"{key} {column.name} {start} {step}")
            alter = f"alter table {quote(key)} alter {quote(column.name)}"
            statements += [
                f"{alter} drop default",
                f"create or replace sequence {sequence} minvalue -{2**62} maxvalue {2**62}"
                f" start {start} increment {step}",
                f"{alter} set default nextval('{sequence}')",
            ]
    return "; ".join(statements)

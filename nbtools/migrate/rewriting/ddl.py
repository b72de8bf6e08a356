"""Column definitions, as CREATE TABLE gives them and ALTER TABLE changes them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from nbtools.dialects.mends.statements import NO_KEYS_ENFORCED
from nbtools.engines.relation import quote
from nbtools.errors import Error
from nbtools.migrate.naming import plain_name
from nbtools.migrate.reading import trees
from nbtools.migrate.rewriting import dml, merge, sequences, sql
from nbtools.migrate.rewriting.flow import Flow, Table, Write
from nbtools.migrate.rewriting.names import Tables, written_as
from nbtools.migrate.tables import Column, Shape

_SERIALS = {"SERIAL": "int", "BIGSERIAL": "bigint", "SMALLSERIAL": "smallint"}
_COUNTERS = (exp.GeneratedAsIdentityColumnConstraint, exp.AutoIncrementColumnConstraint)


class Intentions:
    """What the script goes on to do with each table, which tells what its CREATE TABLE is for."""

    def __init__(self, script: Iterable[exp.Expr]) -> None:
        self._mentions: Counter[tuple[str, str]] = Counter()
        self._first_is_insert: dict[tuple[str, str], bool] = {}
        self._filled: set[tuple[str, str]] = set()
        for tree in script:
            if isinstance(tree, exp.Query | exp.DML) or tree.expression:
                self._mentions.update(map(written_as, trees.named_tables(tree)))
            if isinstance(tree, exp.DML) and tree.this and (target := tree.this.find(exp.Table)):
                is_insert = isinstance(tree, exp.Insert) and not merge.is_upsert(tree)
                self._first_is_insert.setdefault(written_as(target), is_insert)
                if tree.find(exp.Insert):
                    self._filled.add(written_as(target))

    def only_describes(self, node: exp.Table, *, is_stored: bool) -> bool:
        """Whether the table's rows come from elsewhere, and the DDL is there to document it."""
        name = written_as(node)
        if is_stored:
            return name in self._mentions and not self._first_is_insert.get(name)
        return name in self._mentions and name not in self._filled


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


def alter(definitions: Definitions, table: Table, action: exp.Expr) -> str:
    """Apply one change of columns. Returns what follows ALTER TABLE to do it natively."""
    flow, shape = definitions.flow, table.shape
    before = sql.table(flow.state(table).slot)
    values: dict[str, exp.Expr] = {name: sql.column(name) for name in shape.names}
    if isinstance(action, exp.ColumnDef):
        if action.args.get("exists") and shape.find(action.name):
            return ""
        definitions.add_column(shape, action)
        new = shape.columns[-1]
        if new.counter or new.formula:
            raise Error("Adding an identity or a generated column is not converted.")
        # T-SQL and BigQuery leave the rows that exist without the default.
        is_filled = new.is_required or definitions.tables.dialect not in ("tsql", "bigquery")
        values[new.name] = dml.default_of(
            flow, table, new if is_filled else replace(new, default="")
        )
        native = f"add {quote(new.name)} {new.type} default {sql.write(values[new.name])}"
        native += f"; alter table {quote(table.key)} alter {quote(new.name)}"
        native += f" set default {new.default or 'null'}"
    elif isinstance(action, exp.Drop) and action.kind == "COLUMN":
        [named] = action.args["tables"]
        if action.args.get("exists") and not shape.find(named.name):
            return ""
        shape.columns.remove(old := shape.column(named.name))
        shape.keys[:] = [key for key in shape.keys if old.name not in key]
        native = f"drop {quote(old.name)}"
    elif isinstance(action, exp.RenameColumn):
        old, name = shape.column(action.this.name), action.args["to"].name
        _swap(shape, old, replace(old, name=name))
        shape.keys[:] = [tuple(name if n == old.name else n for n in key) for key in shape.keys]
        values[name] = values[old.name]
        native = f"rename {quote(old.name)} to {quote(name)}"
    elif isinstance(action, exp.AlterColumn) and action.args.get("dtype"):
        old, type_ = shape.column(action.name), definitions.type_of(action.args["dtype"])
        _swap(shape, old, replace(old, type=type_))
        using = action.args.get("using")
        value = definitions.expression(using) if using else sql.spelled(old.name)
        values[old.name] = sql.cast(exp.maybe_parse(value, dialect="duckdb"), type_)
        native = f"alter {quote(old.name)} type {type_} using {value}"
    elif isinstance(action, exp.AlterColumn):
        return _alter_rules(definitions, shape, action)
    else:
        raise Error("This form of ALTER TABLE is not converted.")
    row = [sql.named(values[name], name) for name in shape.names]
    table.parts = [flow.rows(table, "altered", sql.select(row, before))]
    table.writes.append(Write("alter"))
    table.is_rebuilt = True
    return native


def _alter_rules(definitions: Definitions, shape: Shape, action: exp.AlterColumn) -> str:
    old = shape.column(action.name)
    if action.args.get("allow_null") is not None:
        return f"alter {quote(old.name)} {'drop' if action.args['allow_null'] else 'set'} not null"
    new = definitions.with_default(old, action.args.get("default") or exp.null())
    if new.counter or action.args.get("comment"):
        raise Error("This form of ALTER TABLE is not converted.")
    _swap(shape, old, new)
    return f"alter {quote(old.name)} set default {new.default}"


def _swap(shape: Shape, old: Column, new: Column) -> None:
    shape.columns[shape.columns.index(old)] = new

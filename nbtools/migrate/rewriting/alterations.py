"""ALTER TABLE's changes to columns, each as a select."""

from dataclasses import replace

from sqlglot import exp

from nbtools.engines.relation import quote
from nbtools.errors import Error
from nbtools.migrate.rewriting import dml, sql
from nbtools.migrate.rewriting.ddl import Definitions
from nbtools.migrate.rewriting.flow import Table, Write
from nbtools.migrate.tables import Column, Shape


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

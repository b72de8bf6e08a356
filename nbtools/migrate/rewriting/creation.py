"""Statements that make, rename, constrain and drop tables."""

import re

from sqlglot import exp

from nbtools.engines.relation import quote
from nbtools.errors import Error
from nbtools.migrate.reading import trees
from nbtools.migrate.rewriting import alterations, ddl, inserts, merge, sql
from nbtools.migrate.rewriting.context import Context
from nbtools.migrate.rewriting.flow import Table
from nbtools.migrate.tables import Column, Shape

_CREATE = re.compile(r"(?i)create\s+(or\s+replace\s+)?(temp\w*\s+)?(\w+)(\s+if\s+not\s+exists)?")


def create(context: Context, tree: exp.Create) -> None:
    if any(rule.args.get("delete") for rule in tree.find_all(exp.OnCommitProperty)):
        raise Error("Each COMMIT would empty it. Empty it with a DELETE instead.")
    if tree.find(exp.InheritsProperty):
        raise Error("Its rows would also be its parent's. Write the parent as a UNION ALL.")
    tables, node = context.tables, trees.target_of(tree)
    key, relation = tables.key(node), tables.place(node)
    is_temp = _is_temporary(tree, key)
    known = tables.existing.get(key)
    is_stored = bool(relation.kind) and not context.catalog.is_replaceable(relation)
    is_stored &= key not in tables.dropped
    if is_temp and key[0] not in "#@" and (not known.is_temp if known else is_stored):
        key, known, is_stored = f"#{key}", None, False
    replaces, is_optional = bool(tree.args.get("replace")), bool(tree.args.get("exists"))
    if known and not replaces and not is_optional:
        raise Error(f"The table {key} exists by now, so this would fail.")
    if is_optional and (known or (is_stored and tree.expression)):
        context.note(f"{key} exists already, and keeps its columns and rows.")
        return

    table = Table(key, relation, Shape([]), is_temp, is_created=True, guard=context.statement.guard)
    table.is_rebuilt = is_temp or replaces or key in tables.dropped
    items = tree.this.expressions if isinstance(tree.this, exp.Schema) else []
    like, query = tree.find(exp.LikeProperty, exp.Clone), tree.expression
    if like:
        table.shape = _copied_shape(context, like)
        query = exp.select("*").from_(like.this) if isinstance(like, exp.Clone) else None
    elif not query or any(item.args.get("kind") for item in items):
        table.shape = context.definitions.shape(items)
    if query:
        _create_as(context, table, tree, _named_query(tree, query, table, items))
    elif not table.shape.columns:
        if known or is_stored:
            raise Error("It lists no columns.")
        context.note("It lists no columns, so they are those of the first INSERT.")
        return
    elif (
        not is_temp
        and not known
        and not tables.is_input(key)
        and (
            (is_optional and is_stored)
            or context.intentions.only_describes(node, is_stored=is_stored and not table.is_rebuilt)
        )
    ):
        shape = context.catalog.shape(relation).with_rules_of(table.shape) if is_stored else None
        tables.add_input(key, relation, shape or table.shape)
        context.actions[:] = [action for action in context.actions if action.drops != key]
        context.note(f"It describes {key}, whose rows the script takes as they are.")
        return
    else:
        table.start = None if table.is_rebuilt else context.flow.empty(table)
        table.parts = [table.start] if table.start else []
        context.act(ddl.creation(key, table.shape), sets_up=table)
        context.note(f"It gives {key} its column order, types and defaults.")
    tables.existing[key] = table


def is_scratch_work(context: Context, tree: exp.Expr) -> bool:
    """Whether DDL inside an IF may as well always run: it is on a temporary table of that IF's."""
    tables, guard = context.tables, context.statement.guard
    if isinstance(tree, exp.Drop) and tree.kind == "TABLE":
        dropped = [tables.find(node) for node in tree.args["tables"]]
        return all(table is None or table.guard == guard for table in dropped)
    if not isinstance(tree, exp.Create) or tree.kind != "TABLE":
        return False
    node = trees.target_of(tree)
    return _is_temporary(tree, tables.key(node)) and tables.find(node) is None


def _is_temporary(tree: exp.Create, key: str) -> bool:
    return bool(tree.find(exp.TemporaryProperty)) or key[0] in "#@"


def infer_from(context: Context, insert: exp.Insert) -> None:
    """A table known only by the selects inserted into it has the columns of the first."""
    tables, node = context.tables, trees.target_of(insert)
    key, table = tables.key(node), tables.find(node)
    is_new = table is None and key not in tables.dropped and not merge.is_upsert(insert)
    if not isinstance(insert.expression, exp.Query) or not (
        is_new or (table and table.is_inferred)
    ):
        return
    probe = sql.select([exp.Star()], exp.Subquery(this=insert.expression.copy()))
    probe.set("with_", insert.args.get("with_") and insert.args["with_"].copy())
    given = context.flow.describe(context.bound(context.prepared(probe)[0], None))
    listed = [name.name for name in insert.this.expressions]
    if table is None:
        names = listed or [column.name for column in given]
        shape = Shape([Column(name, c.type) for name, c in zip(names, given, strict=False)])
        table = Table(key, tables.place(node), shape, is_created=True, is_rebuilt=True)
        table.is_temp, table.is_inferred = key[0] in "#@", True
        tables.existing[key] = table
        context.act(ddl.creation(key, shape), sets_up=table)
        return
    by_name = [column.name for column in given] if insert.args.get("by_name") else []
    for name, column in zip(listed or by_name or table.shape.names, given, strict=False):
        wanted = table.shape.column(name).type
        either = f"select typeof(coalesce(null::{wanted}, null::{column.type}))"
        if context.flow.scratch.value(either) != wanted:
            raise Error(
                f"An earlier INSERT made {name} {wanted}, and this one gives it {column.type}.",
                hint="Put the table's CREATE TABLE in the script.",
            )


def _copied_shape(context: Context, like: exp.Expr) -> Shape:
    shape, options = context.tables.get(like.this).shape, like.sql().upper()
    if context.dialect != "postgres" or "INCLUDING ALL" in options:
        return shape.copy()
    if "INCLUDING DEFAULTS" in options:
        return Shape([*shape.columns])
    return Shape([Column(c.name, c.type, is_required=c.is_required) for c in shape.columns])


def _named_query(
    tree: exp.Create, query: exp.Expr, table: Table, items: list[exp.Expr]
) -> exp.Expr:
    query = sql.unwrapped(query).copy()
    if items and not table.shape.columns:
        alias = sql.alias("selected", [item.name for item in items])
        query = sql.select([exp.Star()], exp.Subquery(this=query, alias=alias))
    if (with_data := tree.find(exp.WithDataProperty)) and with_data.args.get("no"):
        query = sql.select([exp.Star()], exp.Subquery(this=query), exp.false())
    return query


def _create_as(context: Context, table: Table, tree: exp.Create, query: exp.Expr) -> None:
    query, is_verbatim = context.prepared(query)
    name, select = quote(table.key), sql.write(query)
    is_view = tree.kind == "VIEW" and not tree.find(exp.MaterializedProperty)
    native = f"create or replace {'view' if is_view else 'table'} {name} as {select}"
    target = trees.target_of(tree)
    is_named_alike = table.key == target.sql().lower() and not target.db
    if is_verbatim and is_named_alike and (head := _CREATE.match(context.statement.sql)):
        native = f"create or replace {head[3]}{context.statement.sql[head.end() :]}"
    if table.shape.columns:
        native = f"create or replace temp table _rows as {select}; "
        native += f"{ddl.creation(table.key, table.shape)}; insert into {name} from _rows"
        insert = exp.Insert(this=exp.Table(), expression=context.bound(query, table))
        inserts.insert(context.flow, table, insert, None)
    else:
        table.view = context.variables.bind(query.copy()) if is_view else None
        created = context.flow.select(f"{table.stem}_created", context.bound(query, table), table)
        table.shape, table.parts = Shape([*created.columns]), [created]
        if is_view:
            context.tables.state(table)
        elif tree.args.get("exists") and not table.is_rebuilt:
            table.start = created
    context.act(native, sets_up=table)


def drop(context: Context, node: exp.Table) -> None:
    key = context.tables.key(node)
    table = context.tables.existing.get(key)
    context.tables.drop(key)
    context.act(
        f"drop {'view' if table and table.view else 'table'} if exists {quote(key)}", drops=key
    )
    context.note("The table is gone from here on. The models never drop one of yours.")


def constrain(context: Context, table: Table, constraint: exp.Expr) -> None:
    constrained = table.shape.copy()
    context.definitions.add_constraint(constrained, constraint)
    for key in constrained.keys:
        add_key(context, table, key)
    context.note("It changes no rows.")


def add_key(context: Context, table: Table, key: tuple[str, ...]) -> None:
    if set(key) in map(set, table.shape.keys):
        return
    table.shape.keys.append(key)
    if table.input and not table.writes:
        table.input.shape.keys.append(key)
    else:
        index, listed = quote(f"key {len(context.actions)}"), ", ".join(map(quote, key))
        context.act(f"create unique index {index} on {quote(table.key)} ({listed})", sets_up=table)


def alter(context: Context, tree: exp.Alter) -> None:
    table = context.tables.get(tree.this)
    for action in tree.actions:
        if isinstance(action, exp.AddConstraint):
            constrain(context, table, action)
        elif isinstance(action, exp.AlterRename):
            _rename(context, table, tree.this, action.this)
        elif isinstance(action, exp.SwapTable):
            other, aside = context.tables.get(action.this), exp.table_("nbtools_swapped")
            _rename(context, table, tree.this, aside)
            _rename(context, other, tree.this, tree.this)
            _rename(context, table, action.this, action.this)
        else:
            with table.all_or_nothing():
                if native := alterations.alter(context.definitions, table, action):
                    context.act(f"alter table {quote(table.key)} {native}")


def _rename(context: Context, table: Table, old: exp.Table, new: exp.Table) -> None:
    tables = context.tables
    new.set("db", new.args.get("db") or old.args.get("db"))
    if tables.key(new) in tables.existing:
        raise Error(f"The table {new.name} exists by now, so this would fail.")
    old_key, table.key, table.relation = table.key, tables.key(new), tables.place(new)
    table.is_rebuilt = table.is_created = True
    tables.drop(old_key)
    tables.existing[table.key] = table
    context.act(f"alter table {quote(old_key)} rename to {quote(table.key)}")
    context.note(f"From here on, its rows are those of {table.key}.")

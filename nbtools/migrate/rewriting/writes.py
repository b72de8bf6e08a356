"""One statement that changes a table's rows: its steps, and what the script itself runs for it."""

from sqlglot import exp

from nbtools.dialects.joined_writes import condition_of, lift_target
from nbtools.engines.relation import quote
from nbtools.errors import Error
from nbtools.migrate.reading import trees
from nbtools.migrate.rewriting import creation, ddl, dml, inserts, merge, original, sequences, sql
from nbtools.migrate.rewriting.context import Context
from nbtools.migrate.rewriting.flow import Table, Write

_UNDERSTOOD = {  # the parts of a DML statement that the rewrite takes into account
    *("this", "expression", "expressions", "with_", "from_", "using", "using_cond", "on", "whens"),
    *("where", "conflict", "alternative", "ignore", "by_name", "default", "overwrite", "returning"),
}


def write(context: Context, tree: exp.Expr, *, soft_delete: bool) -> None:
    tables = context.tables
    if isinstance(tree, exp.Delete):
        trees.delete_by_rowid(tree, context.dialect)
    if context.dialect == "tsql" or tree.args.get("tables"):
        lift_target(tree, lambda node: tables.get(node).shape.names)
    if not sql.clauses(tree) <= _UNDERSTOOD:
        raise Error("It has a clause, such as TOP or LIMIT, that is not converted.")
    if (returning := tree.args.pop("returning", None)) and returning.args.get("into"):
        raise Error("Its OUTPUT or RETURNING clause stores rows. Write that as another statement.")
    if isinstance(tree, exp.Merge) and not tree.args["using"].alias_or_name:
        tree.args["using"].set("alias", sql.alias("incoming"))
    if isinstance(tree, exp.Insert):
        creation.infer_from(context, tree)
    table = tables.get(trees.target_of(tree))
    context.definitions.refuse_cascade(table, tree)
    if table.view is not None:
        raise Error("It writes through a view. Write to the view's table instead.")
    with table.all_or_nothing():
        _change(context, table, tree, soft_delete=soft_delete)


def _change(context: Context, table: Table, tree: exp.Expr, *, soft_delete: bool) -> None:
    flow, guard, overwrites = context.flow, context.guard(), tree.args.pop("overwrite", None)
    if overwrites and guard:
        raise Error("INSERT OVERWRITE inside an IF is not converted.")

    if isinstance(tree, exp.Insert):
        inserts.list_columns(table, tree, context.dialect)
    if draws := sequences.standardize(table, tree, context.definitions.sequences):
        context.act(sequences.CREATION, guard="")
    tree, is_verbatim = context.prepared(tree)
    if isinstance(tree, exp.Insert) and merge.is_upsert(tree):
        for key in merge.conflict_keys(table, tree):  # a seed, say, declares none
            creation.add_key(context, table, key)
    native = (
        context.statement.sql
        if is_verbatim and not overwrites and not draws
        else original.runnable(table, tree, context.dialect)
    )
    ambiguity = original.ambiguity(table, tree)
    tree = context.bound(tree, table)
    if overwrites:
        name = quote(table.key)
        native = f"set variable last_row = (select max(rowid) from {name}); {native}"
        native += f"; delete from {name} where rowid <= getvariable('last_row')"
        _start_over(context, table)
    if draws:
        sequences.number_rows(flow, table, tree)
    if isinstance(tree, exp.Insert) and merge.is_upsert(tree):
        merge.upsert(flow, table, tree, guard, context.dialect)
    elif isinstance(tree, exp.Insert):
        inserts.insert(flow, table, tree, guard)
    elif isinstance(tree, exp.Update):
        dml.update(flow, table, tree, guard)
    elif isinstance(tree, exp.Merge):
        merge.merge(flow, table, tree, guard)
    elif guard or not _deletes_all(tree):
        dml.delete(flow, table, tree, guard, soft=soft_delete and not table.is_temp)
    else:
        _start_over(context, table)
    dml.compute_generated(flow, table)
    context.act(native, ambiguity=ambiguity)


def _deletes_all(delete: exp.Expr) -> bool:
    condition = condition_of(delete)
    is_always = condition is None or sql.write(condition).upper() in ("TRUE", "1 = 1")
    return is_always and not delete.args.get("using")


def truncate(context: Context, table: Table) -> None:
    if guard := context.guard():
        everything = exp.Delete(this=sql.table(context.flow.state(table).slot))
        dml.delete(context.flow, table, everything, guard, soft=False)
    else:
        _start_over(context, table)
    context.act(f"delete from {quote(table.key)}; {ddl.numbering(table.key, table.shape)}")


def _start_over(context: Context, table: Table) -> None:
    table.parts, table.flagged, table.is_rebuilt = [], [], True
    table.writes.append(Write("truncate"))
    context.note(f"The model of {table.key} starts afresh here.")

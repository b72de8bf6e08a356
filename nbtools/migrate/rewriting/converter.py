"""Go through the statements in order, turning each into steps and into its native twin."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError

from nbtools.engines.base import Engine
from nbtools.engines.relation import quote
from nbtools.errors import Error
from nbtools.migrate.reading import trees
from nbtools.migrate.reading.statements import Statement
from nbtools.migrate.rewriting import assignments, creation, ddl, dml, merge, original, sql
from nbtools.migrate.rewriting.context import Context
from nbtools.migrate.rewriting.flow import Table, Write
from nbtools.migrate.rewriting.names import keep_databases_apart
from nbtools.migrate.tables import Catalog, define_macros

_UNDERSTOOD = {  # the parts of a DML statement that the rewrite takes into account
    *("this", "expression", "expressions", "with_", "from_", "using", "using_cond", "on", "whens"),
    *("where", "conflict", "alternative", "ignore", "by_name", "default", "overwrite", "returning"),
}


def convert(
    statements: Sequence[Statement],
    dialect: str,
    catalog: Catalog,
    scratch: Engine,
    *,
    soft_delete: bool,
    vars: Mapping[str, Any],
) -> Context:
    """Convert what can be. Each other statement gets the reason in its `refused`."""
    declared = {each.name for statement in statements for each in statement.assignments}
    parsed: dict[int, exp.Expr] = {}
    into: dict[int, list[str]] = {}
    for index, statement in enumerate(statements):
        if statement.sql:
            with _reporting(statement):
                text, into[index] = trees.without_into(statement.sql, dialect, declared)
                parsed[index] = trees.parse(text, dialect)
    keep_databases_apart(parsed.values(), catalog, _home_names(statements, dialect))
    context = Context([*parsed.values()], dialect, catalog, scratch, declared, vars)
    if any(tree.find(exp.Anonymous) for tree in parsed.values()):  # listing them takes a while
        context.macros = catalog.macros()
        define_macros(scratch, context.macros)
    for index, statement in enumerate(statements):
        context.statement, context.flow.statement = statement, index
        context.tables.schema = statement.schema or context.tables.schema
        sets = [each.name for each in statement.assignments] + into.get(index, [])
        with _reporting(statement):
            for assignment in statement.assignments:
                assignments.declare(context, assignment)
                sets.remove(assignment.name)
            if tree := parsed.pop(index, None):
                sets += assignments.names_set_by(tree) if dialect == "tsql" else []
                _convert(
                    context, tree, into[index], sets_variables=bool(sets), soft_delete=soft_delete
                )
        for name in sets if statement.refused else filter(None, [statement.forgets]):
            context.variables.forget(name)
    return context


def _home_names(statements: Sequence[Statement], dialect: str) -> set[str] | None:
    """What T-SQL's USE calls the current database. Elsewhere any name may be the current one's."""
    uses = (re.fullmatch(r"(?i)use\s+\[?(.+?)\]?", each.text) for each in statements)
    return {use[1].lower() for use in uses if use} if dialect == "tsql" else None


@contextlib.contextmanager
def _reporting(statement: Statement) -> Iterator[None]:
    try:
        yield
    except Error as error:
        statement.refused = " ".join([*error.message.splitlines()[:1], error.hint]).strip()
    except SqlglotError as error:
        statement.refused = f"It has no translation to DuckDB: {error}"
    except RecursionError:
        statement.refused = "It is nested too deeply."
    except (AttributeError, LookupError, TypeError, ValueError):
        # sqlglot makes a tree of much that no database would accept.
        statement.refused = "This form of statement is not understood."


def _convert(
    context: Context, tree: exp.Expr, into: list[str], *, sets_variables: bool, soft_delete: bool
) -> None:
    if any(isinstance(cte.this, exp.DML) for cte in tree.find_all(exp.CTE)):
        raise Error("It changes a table from inside a CTE. Write that as a statement of its own.")
    if isinstance(tree, exp.Insert | exp.Update | exp.Delete | exp.Merge):
        _write(context, tree, soft_delete=soft_delete)
    elif isinstance(tree, exp.TruncateTable) and not tree.args.get("partition"):
        if tree.text("option").upper() == "CASCADE" and context.definitions.referenced:
            raise Error("It also empties the tables that refer to it. List them instead.")
        for node in tree.expressions:
            _truncate(context, context.tables.get(node))
    elif isinstance(tree, exp.Select) and into:
        assignments.select_into(context, tree, into)
    elif isinstance(tree, exp.Select) and sets_variables:
        assignments.select_setting(context, tree)
    elif isinstance(tree, exp.Query) and not tree.find(exp.Into) and not sets_variables:
        if tree.find(exp.Anonymous):  # a function of the user's might write; it will not bind
            context.flow.describe(context.bound(context.prepared(tree)[0], None))
        context.statement.ignored = "It only returns rows, and changes none."
    elif context.statement.guard:
        raise Error("Only DML is converted inside an IF, since a model has fixed columns.")
    else:
        _define(context, tree)


def _define(context: Context, tree: exp.Expr) -> None:
    if isinstance(tree, exp.Query) and (into := tree.find(exp.Into)):
        properties = [exp.TemporaryProperty()] if into.args.get("temporary") else []
        tree = exp.Create(this=into.pop().this, kind="TABLE", expression=tree)
        tree.set("properties", exp.Properties(expressions=properties))
    if isinstance(tree, exp.Create) and tree.kind in ("TABLE", "VIEW"):
        creation.create(context, tree)
    elif isinstance(tree, exp.Create) and isinstance(tree.this, exp.Index):
        creation.constrain(context, context.tables.get(tree.this.args["table"]), tree)
    elif isinstance(tree, exp.Create) and tree.kind == "SEQUENCE":
        rules = tree.find(exp.SequenceProperties) or exp.SequenceProperties()
        context.definitions.sequences[tree.this.name.lower()] = ddl.counter(rules)
        context.note("A column that takes its default from it is numbered by the model.")
    elif isinstance(tree, exp.Drop) and tree.kind in ("TABLE", "VIEW"):
        for node in tree.args["tables"]:
            creation.drop(context, node)
    elif isinstance(tree, exp.Alter) and tree.kind == "TABLE":
        creation.alter(context, tree)
    else:
        raise Error("This kind of statement has no counterpart in a model.")


def _write(context: Context, tree: exp.Expr, *, soft_delete: bool) -> None:
    tables = context.tables
    if isinstance(tree, exp.Delete):
        trees.delete_by_rowid(tree, context.dialect)
    if context.dialect == "tsql" or tree.args.get("tables"):
        trees.lift_target(tree, lambda node: tables.get(node).shape.names)
    if any(value and name not in _UNDERSTOOD for name, value in tree.args.items()):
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
        dml.list_columns(table, tree, context.dialect)
    tree, is_verbatim = context.prepared(tree)
    if isinstance(tree, exp.Insert) and merge.is_upsert(tree):
        for key in merge.conflict_keys(table, tree):  # a seed, say, declares none
            creation.add_key(context, table, key)
    native = (
        context.statement.sql
        if is_verbatim and not overwrites
        else original.runnable(table, tree, context.dialect)
    )
    ambiguity = original.ambiguity(table, tree)
    tree = context.bound(tree, table)
    if overwrites:
        name = quote(table.key)
        native = f"set variable last_row = (select max(rowid) from {name}); {native}"
        native += f"; delete from {name} where rowid <= getvariable('last_row')"
        _start_over(table)
    if isinstance(tree, exp.Insert) and merge.is_upsert(tree):
        merge.upsert(flow, table, tree, guard, context.dialect)
    elif isinstance(tree, exp.Insert):
        dml.insert(flow, table, tree, guard)
    elif isinstance(tree, exp.Update):
        dml.update(flow, table, tree, guard)
    elif isinstance(tree, exp.Merge):
        merge.merge(flow, table, tree, guard)
    elif guard or not _deletes_all(tree):
        dml.delete(flow, table, tree, guard, soft=soft_delete and not table.is_temp)
    else:
        _start_over(table)
        context.note(f"The model of {table.key} is built from what comes after.")
    dml.compute_generated(flow, table)
    context.act(native, ambiguity=ambiguity)


def _deletes_all(delete: exp.Expr) -> bool:
    condition = trees.condition_of(delete)
    is_always = condition is None or sql.write(condition).upper() in ("TRUE", "1 = 1")
    return is_always and not delete.args.get("using")


def _truncate(context: Context, table: Table) -> None:
    if guard := context.guard():
        everything = exp.Delete(this=sql.table(context.flow.state(table).slot))
        dml.delete(context.flow, table, everything, guard, soft=False)
    else:
        _start_over(table)
        context.note(f"The model of {table.key} is built from what comes after.")
    context.act(f"delete from {quote(table.key)}; {ddl.numbering(table.key, table.shape)}")


def _start_over(table: Table) -> None:
    table.parts, table.flagged, table.is_rebuilt = [], [], True
    table.writes.append(Write("truncate"))

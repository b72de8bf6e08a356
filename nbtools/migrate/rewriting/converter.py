"""Go through the statements in order, turning each into steps and into its native twin."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError

from nbtools.engines.base import Engine
from nbtools.errors import Error
from nbtools.migrate.reading import parsing
from nbtools.migrate.reading.statements import Assignment, Statement
from nbtools.migrate.rewriting import assignments, creation, ddl, writes
from nbtools.migrate.rewriting.context import Context
from nbtools.migrate.rewriting.names import keep_databases_apart
from nbtools.migrate.rewriting.unused import excuse_unused_variables
from nbtools.migrate.tables import Catalog, define_macros


class _Parsed(NamedTuple):
    """A statement, with trees for as much of it as could be parsed."""

    statement: Statement
    tree: exp.Expr | None
    into: list[str]  # the variables that its select sets
    values: dict[Assignment, exp.Expr]

    @property
    def trees(self) -> list[exp.Expr]:
        return [*self.values.values(), *filter(None, [self.tree])]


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
    script = [_parse(statement, dialect, declared) for statement in statements]
    by_database = [(each.statement.database, each.trees) for each in script]
    keep_databases_apart(by_database, catalog, dialect)
    trees = [tree for each in script for tree in each.trees]
    context = Context(trees, dialect, catalog, scratch, declared, vars)
    if any(tree.find(exp.Anonymous) for tree in trees):  # listing them takes a while
        context.macros = catalog.macros()
        define_macros(scratch, context.macros)
    for index, (statement, tree, into, values) in enumerate(script):
        context.enter(statement, index)
        unknown = [*statement.forgets]
        for assignment in statement.assignments:
            unknown.append(assignment.name)
            if assignment in values:
                with _reporting(statement):
                    assignments.declare(context, assignment, values[assignment])
                    unknown.pop()
        if tree:
            with _reporting(statement):
                _convert(context, tree, into, soft_delete=soft_delete)
        statement.forgets = unknown + (into if statement.refused else [])
        for name in statement.forgets:
            context.variables.forget(name, statement.line)
    excuse_unused_variables(statements, dialect)
    return context


def _parse(statement: Statement, dialect: str, declared: set[str]) -> _Parsed:
    tree, into, values = None, list[str](), {}
    for assignment in statement.assignments:
        with _reporting(statement):
            values[assignment] = assignments.parsed_value(assignment, dialect)
    if statement.sql:
        with _reporting(statement):
            text, into = parsing.without_into(statement.sql, dialect, {*declared, *statement.scope})
            tree = parsing.parse(text, dialect)
            into += assignments.names_set_by(tree) if dialect == "tsql" else []
    return _Parsed(statement, tree, [*map(statement.variable, into)], values)


@contextlib.contextmanager
def _reporting(statement: Statement) -> Iterator[None]:
    try:
        yield
    except Error as error:
        why = " ".join([*error.message.splitlines()[:1], error.hint]).strip()
        statement.refused = why.replace("Values list ", "The table ")  # DuckDB saw a stand-in
    except SqlglotError as error:
        statement.refused = f"It has no translation to DuckDB: {error}"
    except RecursionError:
        statement.refused = "It is nested too deeply."
    except AttributeError, LookupError, TypeError, ValueError:
        # sqlglot makes a tree of much that no database would accept.
        statement.refused = "This form of statement is not understood."


def _convert(context: Context, tree: exp.Expr, into: list[str], *, soft_delete: bool) -> None:
    if any(isinstance(cte.this, exp.DML) for cte in tree.find_all(exp.CTE)):
        raise Error("It changes a table from inside a CTE. Write that as a statement of its own.")
    if isinstance(tree, exp.Insert | exp.Update | exp.Delete | exp.Merge):
        writes.write(context, tree, soft_delete=soft_delete)
    elif isinstance(tree, exp.TruncateTable) and not tree.args.get("partition"):
        if tree.text("option").upper() == "CASCADE" and context.definitions.referenced:
            raise Error("It also empties the tables that refer to it. List them instead.")
        for node in tree.expressions:
            writes.truncate(context, context.tables.get(node))
    elif isinstance(tree, exp.Select) and into and context.dialect == "tsql":
        assignments.select_setting(context, tree, into)
    elif isinstance(tree, exp.Select) and into:
        assignments.select_into(context, tree, into)
    elif isinstance(tree, exp.Query) and not tree.find(exp.Into) and not into:
        if tree.find(exp.Anonymous):  # a function of the user's might write; it will not bind
            context.flow.describe(context.bound(context.prepared(tree)[0], None))
        context.statement.ignored = "It only returns rows, and changes none."
    else:
        _define(context, tree)


def _define(context: Context, tree: exp.Expr) -> None:
    if isinstance(tree, exp.Query) and (into := tree.find(exp.Into)):
        properties = [exp.TemporaryProperty()] if into.args.get("temporary") else []
        tree = exp.Create(this=into.pop().this, kind="TABLE", expression=tree)
        tree.set("properties", exp.Properties(expressions=properties))
    if context.statement.guard and not creation.is_scratch_work(context, tree):
        raise Error("Inside an IF, only DML and new temporary tables are converted.")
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

"""The names of tables, and of the columns that a query gives."""

import contextlib
import functools
import itertools
from collections.abc import Container, Iterator, Mapping

from sqlglot import exp
lazy import duckdb

from nbtools.dialects import Name
from nbtools.dialects.syntax import parse, select_items
from nbtools.errors import Error

ANY_TABLE = "_"  # completes the name of a schema, so that it is renamed as its tables are


def name_of(table: exp.Table) -> Name:
    parts = tuple(part.name for part in table.parts)
    return parts if table.this else (*parts, ANY_TABLE)


def stored_tables(tree: exp.Expr) -> list[exp.Table]:
    """The tree's tables, less its CTEs and table functions."""
    return [
        table
        for table in tree.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier | exp.Dot | None)
        and not isinstance(table.parent, exp.UserDefinedFunction)
        and not defining_cte(table)
    ]


def defining_cte(table: exp.Table) -> exp.CTE | None:
    """The CTE that a table's name stands for, if any."""
    if table.db or not isinstance(table.this, exp.Identifier) or table.this.args.get("temporary"):
        return None
    node: exp.Expr = table
    while parent := node.parent:
        visible: list[exp.CTE] = []
        if isinstance(parent, exp.With):
            sees_itself = bool(parent.recursive) and isinstance(node.this, exp.Union)
            visible = parent.expressions[: (node.index or 0) + sees_itself]
        elif (with_ := parent.args.get("with_")) and with_ is not node:
            visible = with_.expressions
        if found := [cte for cte in visible if cte.alias.lower() == table.name.lower()]:
            return found[0]
        node = parent
    return None


def table_name(table: exp.Table) -> str:
    """Its own name, with T-SQL's mark if it is temporary or a variable; empty for a function."""
    name = table.this
    if isinstance(name, exp.Parameter):
        return f"@{name.name}"
    if not isinstance(name, exp.Identifier):
        return ""
    return f"#{name.name}" if name.args.get("temporary") or name.args.get("global_") else name.name


def rename_tables(tree: exp.Expr, renamed: Mapping[Name, Name]) -> None:
    for table in stored_tables(tree):
        old = name_of(table)
        new = renamed.get(old, old)
        if new == old and len(old) < 3:
            continue
        is_read = isinstance(table.parent, exp.From | exp.Join | exp.Merge | exp.Update)
        if is_read and not table.alias and new[-1] != old[-1]:
            table.set("alias", exp.TableAlias(this=exp.to_identifier(old[-1], quoted=True)))
        line = table.parts[0].meta.get("line") or table.meta.get("line")
        is_schema = not table.this
        for key, part in itertools.zip_longest(("this", "db", "catalog"), reversed(new)):
            table.set(key, exp.to_identifier(part, quoted=True))
        if is_schema:
            table.set("this", None)
        table.parts[0].meta["line"] = line
    for column in tree.find_all(exp.Column):
        if column.db and (owner := tuple(part.name for part in column.parts[:-1])) in renamed:
            column.set("catalog", None)
            column.set("db", None)
            column.set("table", exp.to_identifier(owner[-1], quoted=True))


def separate_fields(tree: exp.Expr, structs: Container[str]) -> None:
    """`s.b` is parsed as a table's column. Where `s` is one of these variables, it is a field."""
    for column in list(tree.find_all(exp.Column)):
        first, *fields = column.parts
        name = first.name.lower()
        if fields and name in structs and name not in _sources_around(column):
            column.replace(exp.Dot.build([exp.Column(this=first), *fields]))


def _sources_around(node: exp.Expr) -> Iterator[str]:
    """The names of the tables that an expression can see."""
    while query := node.find_ancestor(exp.Select, exp.Update, exp.Delete, exp.Merge):
        for source in query.walk(prune=lambda at: isinstance(at.parent, exp.Subquery | exp.CTE)):
            if isinstance(source, exp.Table | exp.Subquery):
                yield source.alias_or_name.lower()
        node = query


def name_outputs(tree: exp.Expr, dialect: str) -> None:
    """Give each unnamed output column the name that its own database would give it."""
    for select in _naming_selects(tree):
        named = []
        unnamed = itertools.count()
        for output in list(select.expressions):
            is_plain = isinstance(output, exp.Column) and not output.meta.get("variable")
            if is_plain or isinstance(output, exp.Alias | exp.Aliases) or _is_many(output):
                continue
            if dialect == "bigquery":
                is_path = isinstance(output.unnest(), exp.Column | exp.Dot)
                name = output.unnest().name if is_path else f"f{next(unnamed)}_"
            else:
                name = _implied_name(output, dialect)
            if name:
                named.append((output, name))
        for output, name in named:
            alias = output.replace(exp.Alias(alias=exp.to_identifier(name, quoted=True)))
            alias.set("this", output)


def _is_many(output: exp.Expr) -> bool:
    return output.is_star or output.find(exp.Columns) is not None


def _naming_selects(tree: exp.Expr) -> Iterator[exp.Select]:
    """The selects whose columns' names can be seen from outside."""
    for select in list(tree.find_all(exp.Select)):
        query: exp.Expr = select
        while isinstance(query.parent, exp.Subquery | exp.SetOperation) and query.arg_key == "this":
            query = query.parent
        is_seen = isinstance(query.parent, exp.From | exp.Join | exp.CTE | exp.Create | None)
        if is_seen and not select.args.get("kind"):
            yield select


def _implied_name(output: exp.Expr, dialect: str) -> str:
    if dialect in ("postgres", "redshift"):
        return _postgres_name(output) or "?column?"
    if dialect == "snowflake":
        return output.sql(dialect, comments=False).upper()
    return _duckdb_name(output) if dialect == "duckdb" else ""


def _duckdb_name(output: exp.Expr) -> str:
    """It follows the user's own spelling, which the tree has lost."""
    spellings = _spellings(output.root().meta.get("text", "")).get(output) or [output.sql("duckdb")]
    # Two spellings can give one tree, as ifnull and coalesce do.
    twins = output.parent.expressions[: output.index].count(output) if output.parent else 0
    try:
        return duckdb.SQLExpression(spellings[min(twins, len(spellings) - 1)]).get_name()
    except duckdb.Error:
        return ""


@functools.lru_cache(maxsize=1)
def _spellings(sql: str) -> dict[exp.Expr, list[str]]:
    found: dict[exp.Expr, list[str]] = {}
    for item in select_items(sql, "duckdb"):
        with contextlib.suppress(Error, IndexError):
            tree = parse(f"select {item}", "duckdb")[0].expressions[0]
            found.setdefault(tree, []).append(item)
    return found


def _postgres_name(node: exp.Expr) -> str:
    while isinstance(node, exp.Paren | exp.Window | exp.Filter | exp.WithinGroup | exp.Bracket):
        node = node.this
    if isinstance(node, exp.Column | exp.Dot):
        return node.name
    if isinstance(node, exp.Cast):
        return _postgres_name(node.this) or node.to.sql("postgres").split("(")[0].lower()
    if isinstance(node, exp.Subquery):
        first = node.selects[0]
        return first.alias or _postgres_name(first)
    if isinstance(node, exp.Func) and not isinstance(node, exp.Binary):
        return node.sql("postgres").replace("[", "(").split("(")[0].split()[0].lower()
    return ""

"""Parse one statement, and give each kind of DML one form whatever its dialect."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from nbtools.errors import Error
from nbtools.migrate.reading.statements import variable_name
from nbtools.migrate.reading.tokens import (
    Token,
    closing,
    find,
    outermost,
    split_on_commas,
    tokenize,
)

ROWID = "rowid"
_SELF = "updated_row"


def parse(sql: str, dialect: str) -> exp.Expr:
    try:
        with _quiet_sqlglot():
            tree = sqlglot.parse_one(_repaired(sql, dialect), read=dialect)
    except SqlglotError as error:
        near = (
            error.errors[0]["highlight"] if isinstance(error, ParseError) and error.errors else ""
        )
        raise Error(f"It could not be parsed{f' near {near!r}' if near else ''}.") from None
    if tree.find(exp.Command) or isinstance(tree, exp.Block):
        raise Error("This form of statement is not understood.")
    if tree.find(exp.DynamicIdentifier):
        raise Error("Dynamic SQL: a name is only known when the script runs.")
    for hint in list(tree.find_all(exp.WithTableHint, exp.QueryOption)):
        hint.pop()
    return tree


@contextmanager
def _quiet_sqlglot() -> Iterator[None]:
    """It logs a warning for each statement that it takes for a Command; we report those."""
    logger = logging.getLogger("sqlglot")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _code(sql: str, dialect: str) -> list[Token]:
    return [token for token in tokenize(sql, dialect) if token.kind != "comment"]


def _repaired(sql: str, dialect: str) -> str:
    """Respell the few common forms that sqlglot does not parse."""
    if re.match(r"(?i)create\s+(\w+\s+){0,4}table\b", sql):
        sql = _without_storage(sql, _code(sql, dialect))
    if not re.search(r"(?i)[-+*/]=|on\s+commit|^delete\s+from|update\s+by\s+name", sql):
        return sql
    tokens = _code(sql, dialect)
    outer = list(outermost(tokens))
    words = [token.word for token in tokens]
    edits: list[tuple[int, int, str]] = []
    for at in outer:
        token = tokens[at]
        if words[at : at + 3] in (["ON", "COMMIT", "DROP"], ["ON", "COMMIT", "PRESERVE"]):
            edits.append((token.start, tokens[at + 2 + ("ROWS" in words[at : at + 4])].end, ""))
        elif words[at : at + 3] == ["UPDATE", "BY", "NAME"]:
            edits.append((token.start, tokens[at + 2].end, "update set (by_name)"))
        elif token.word in ("+=", "-=", "*=", "/="):
            name = tokens[at - 3 if words[at - 2] == "." else at - 1]
            last = tokens[find(tokens, (",", "FROM", "WHERE", "WHEN"), at) - 1]
            value = f"= {sql[name.start : token.start]} {token.word[0]} ("
            edits += [(token.start, token.end, value), (last.end, last.end, ")")]
    if (
        dialect == "tsql"
        and words[:2] == ["DELETE", "FROM"]
        and find(tokens, ("FROM",), 2) < len(tokens)
    ):
        edits.append((tokens[1].start, tokens[1].end, ""))
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql


def _without_storage(sql: str, tokens: list[Token]) -> str:
    """A table's definition without its file groups, partitions and options: none bears on rows."""
    opening = find(tokens, ("(", "AS", "LIKE", "CLONE", "PARTITION", "CLUSTER", "OPTIONS", "WITH"))
    if find(tokens, ("AS", "SELECT", "INHERITS", "DELETE")) < len(tokens) or [
        t.word for t in tokens[opening:][:1]
    ] != ["("]:
        return sql
    items = []
    for item in split_on_commas(tokens[opening + 1 : closing(tokens, opening)]):
        is_key = item[0].word in ("CONSTRAINT", "PRIMARY", "UNIQUE")
        end = find(item, ("WITH", "ON")) if is_key else len(item)
        if item[0].word != "INDEX" or not any(token.word == "(" for token in item[2:]):
            items.append(sql[item[0].start : item[end - 1].end])
    return f"{sql[: tokens[opening].end]}{', '.join(items)})"


def without_into(sql: str, dialect: str, variables: Collection[str]) -> tuple[str, list[str]]:
    """Take `INTO a, b` out of a select, if those are variables."""
    if dialect == "tsql" or not re.match(r"(?is)(select|with)\b.*\binto\b", sql):
        return sql, []
    tokens = _code(sql, dialect)
    into = last = find(tokens, ("INTO", "INSERT", "MERGE"))
    names: list[str] = []
    for token in tokens[into + 1 :]:
        if token.word not in (",", ":", "STRICT"):
            is_listed = tokens[last].word in ("INTO", ",", ":", "STRICT")
            if not is_listed or variable_name(token.text) not in variables:
                break
            names.append(variable_name(token.text))
        last += 1
    return (sql[: tokens[into].start] + sql[tokens[last].end :], names) if names else (sql, [])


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


def named_tables(tree: exp.Expr) -> list[exp.Table]:
    return [t for t in tree.find_all(exp.Table) if table_name(t) and not defining_cte(t)]


def target_of(statement: exp.Expr) -> exp.Table:
    target = statement.this.this if isinstance(statement.this, exp.Schema) else statement.this
    if not isinstance(target, exp.Table) or not table_name(target) or defining_cte(target):
        raise Error("Only a table can be written to; this writes through a CTE or a query.")
    return target


def condition_of(statement: exp.Expr) -> exp.Expr | None:
    where = statement.args.get("where")
    return where.this if where else None


def all_of(*conditions: exp.Expr | None) -> exp.Expr | None:
    present = [condition for condition in conditions if condition is not None]
    return exp.and_(*present) if present else None


def joined_tables(statement: exp.Expr) -> exp.Expr | None:
    """What follows an UPDATE's FROM or a DELETE's USING; it carries its own joins."""
    if from_ := statement.args.get("from_"):
        return from_.this  # type: ignore[no-any-return]
    if not statement.args.get("using"):
        return None
    first, *others = (table.copy() for table in statement.args["using"])
    for other in others:
        joins = other.args.pop("joins", None) or []
        first.set("joins", [*first.args.get("joins", []), exp.Join(this=other), *joins])
    return first  # type: ignore[no-any-return]


def delete_by_rowid(delete: exp.Delete, dialect: str) -> None:
    """The usual ways to delete duplicates: Postgres's `ctid`, and T-SQL's DELETE from a CTE."""
    for column in delete.find_all(exp.Column) if dialect == "postgres" else ():
        if column.name.lower() == "ctid":
            column.set("this", exp.to_identifier(ROWID))
    named = delete.this or delete.args["tables"][0]
    cte = defining_cte(named)
    if not cte or named.args.get("joins") or cte.alias_column_names:
        return
    clauses = {name for name, value in cte.this.args.items() if value}
    if clauses - {"where"} == {"expressions", "from_"}:
        cte.this.select(exp.column(ROWID).as_("row_id"), copy=False)
        doomed = exp.select("row_id").from_(named.copy()).where(condition_of(delete))
        delete.set("this", cte.this.args["from_"].this.copy())
        delete.set("tables", None)
        delete.set("where", exp.Where(this=exp.column(ROWID).isin(query=doomed)))


def lift_target(statement: exp.Expr, columns_of: Callable[[exp.Table], list[str]]) -> None:
    """T-SQL names the target among the joined tables. Move it out, as other dialects have it."""
    if isinstance(statement, exp.Delete) and statement.args.get("tables"):
        named, first = statement.args["tables"][0], statement.this
        statement.set("tables", None)
    elif isinstance(statement, exp.Update) and statement.args.get("from_"):
        named, first = statement.this, statement.args["from_"].this
    else:
        return
    joins: list[exp.Join] = [*(first.args.get("joins") or [])] if first else []
    tables = [first, *(join.this for join in joins)] if first else []
    target = _listed_as(named, tables)
    condition = condition_of(statement)
    if target is None:
        target, others = named, first
    elif all(
        not join.side and not join.method and join.kind != "OUTER" and not _applies(join)
        for join in joins
    ):
        condition = all_of(*(join.args.get("on") for join in joins), condition)
        first.set("joins", None)
        others, *rest = [table for table in tables if table is not target] or [None]
        if others:
            others.set("joins", [exp.Join(this=table) for table in rest])
    else:
        # An outer join needs the target where it is. Equal rows fare alike, so match on values.
        alias, others = target.alias_or_name, first
        same_row = (
            exp.NullSafeEQ(this=exp.column(name, _SELF), expression=exp.column(name, alias))
            for name in columns_of(target)
        )
        condition = all_of(*same_row, condition)
        _qualify(statement, condition, alias, columns_of(target))
        target = target.copy()
        target.set("alias", exp.TableAlias(this=exp.to_identifier(_SELF)))
        target.set("joins", None)
    if others and not target.alias:
        target.set("alias", exp.TableAlias(this=exp.to_identifier(target.name)))
    statement.set("this", target)
    statement.set("where", condition and exp.Where(this=condition))
    if isinstance(statement, exp.Update):
        statement.set("from_", others and exp.From(this=others))
    else:
        statement.set("using", others and [others])


def _applies(join: exp.Join) -> bool:
    return isinstance(join.this, exp.Lateral)


def _listed_as(named: exp.Table, tables: list[exp.Expr]) -> exp.Table | None:
    name = table_name(named).lower()
    by_alias = [table for table in tables if table.alias.lower() == name]
    by_name = [
        table
        for table in tables
        if isinstance(table, exp.Table)
        and table_name(table).lower() == name
        and (not named.db or not table.db or named.db.lower() == table.db.lower())
    ]
    found = by_alias or [table for table in by_name if not table.alias] or by_name
    if found and not isinstance(found[0], exp.Table):
        raise Error("Only a table can be written to; this writes through a query.")
    return found[0] if found else None  # type: ignore[return-value]


def _qualify(statement: exp.Expr, condition: exp.Expr | None, alias: str, names: list[str]) -> None:
    """With the target listed twice, its bare columns would be ambiguous."""
    lowered = {name.lower() for name in names}
    values = [assignment.expression for assignment in statement.expressions]
    for assignment in statement.expressions:
        assignment.this.set("table", None)
    for root in filter(None, [condition, *values]):
        for column in root.walk(prune=lambda node: isinstance(node, exp.Query)):
            if (
                isinstance(column, exp.Column)
                and not column.table
                and column.name.lower() in lowered
            ):
                column.set("table", exp.to_identifier(alias))

"""The tables that a statement names, and the one that it writes."""

from sqlglot import exp

from nbtools.dialects.joined_writes import all_of, condition_of
from nbtools.dialects.names import defining_cte, table_name
from nbtools.errors import Error

ROWID = "rowid"


def named_tables(tree: exp.Expr) -> list[exp.Table]:
    return [t for t in tree.find_all(exp.Table) if table_name(t) and not defining_cte(t)]


def target_of(statement: exp.Expr) -> exp.Table:
    target = statement.this.this if isinstance(statement.this, exp.Schema) else statement.this
    if not isinstance(target, exp.Table) or not table_name(target) or defining_cte(target):
        raise Error("Only a table can be written to; this writes through a CTE or a query.")
    return target


def delete_by_rowid(delete: exp.Delete, dialect: str) -> None:
    """The usual ways to delete duplicates: Postgres's `ctid`, and T-SQL's DELETE from a query."""
    for column in delete.find_all(exp.Column) if dialect == "postgres" else ():
        if column.name.lower() == "ctid":
            column.set("this", exp.to_identifier(ROWID))
    named = delete.this or delete.args["tables"][0]
    query = named if isinstance(named, exp.Subquery) else defining_cte(named)
    if not query or named.args.get("joins") or query.alias_column_names:
        return
    clauses = {name for name, value in query.this.args.items() if value}
    if clauses - {"where"} == {"expressions", "from_"}:
        query.this.select(exp.column(ROWID).as_("row_id"), copy=False)
        doomed = exp.select("row_id").from_(named.copy()).where(all_of(condition_of(delete)))
        delete.set("this", query.this.args["from_"].this.copy())
        delete.set("tables", None)
        delete.set("where", exp.Where(this=exp.column(ROWID).isin(query=doomed)))

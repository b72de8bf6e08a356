"""MERGE and upserts as selects: one for each clause that leaves rows, and one for the rest."""

from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from nbtools.dialects.joined_writes import all_of, condition_of
from nbtools.errors import Error
from nbtools.migrate.reading.trees import target_of
from nbtools.migrate.rewriting import dml, inserts, sql
from nbtools.migrate.rewriting.flow import Flow, Step, Table, Write

type Rows = Literal["matched", "source only", "target only"]


@dataclass(frozen=True)
class Clause:
    rows: Rows
    condition: exp.Expr | None  # with those of the clauses before it ruled out
    action: Literal["update", "insert", "delete"]
    values: dml.Values


def merge(flow: Flow, table: Table, tree: exp.Merge, guard: exp.Expr | None) -> None:
    target, source = tree.this, tree.args["using"]
    if isinstance(source, exp.Subquery):
        batch = flow.select(f"{table.stem}_batch", source.this, table)
        source = exp.Table(this=exp.Var(this=batch.slot), alias=source.args["alias"])
    offered = [column.name for column in flow.describe(sql.select([exp.Star()], source))]
    earlier: dict[Rows, list[exp.Expr | None]] = {}
    clauses = []
    for when in tree.args["whens"].expressions:
        rows: Rows = "matched" if when.args.get("matched") else "source only"
        rows = "target only" if when.args.get("source") else rows
        passed, condition = earlier.setdefault(rows, []), when.args.get("condition") or None
        reached = all_of(guard, *(sql.not_true(each or exp.true()) for each in passed), condition)
        passed.append(condition)
        if clause := _clause(table, rows, reached, when.args["then"], source.alias, offered):
            clauses.append(clause)
    on = join_condition(tree)
    _apply(flow, table, target, source, on, clauses, matches_once=_is_unique(flow, table, tree, on))


def _is_unique(flow: Flow, table: Table, tree: exp.Merge, on: exp.Expr) -> bool:
    """Whether the source is a stored table that is joined on a key which it declares."""
    source = tree.args["using"]
    is_table = isinstance(source.this, exp.Var) and not source.alias_column_names
    other = flow.read_by(source)[0] if is_table else None
    if not other or not other.jinja or not other.table or not other.table.input:
        return False
    shape = other.table.input.shape
    joined = {
        column.name
        for ours, theirs in _key_pairs(table, tree.this.alias, on).items()
        if isinstance(theirs, exp.Column) and (column := shape.find(theirs.name))
        if column.type == table.shape.column(ours).type
    }
    return any(joined >= set(key) for key in shape.keys)


def join_condition(tree: exp.Merge) -> exp.Expr:
    target, source = tree.this.alias_or_name, tree.args["using"].alias_or_name
    shared = tree.args.get("using_cond") or ()
    return tree.args.get("on") or exp.and_(*(_equal(each.name, target, source) for each in shared))


def _equal(name: str, target: str, source: str) -> exp.Expr:
    return exp.EQ(this=sql.column(name, target), expression=sql.column(name, source))


def _clause(
    table: Table,
    rows: Rows,
    condition: exp.Expr | None,
    then: exp.Expr,
    alias: str,
    offered: list[str],
) -> Clause | None:
    if isinstance(then, exp.Var) and then.name.upper() == "DO NOTHING":
        return None
    if isinstance(then, exp.Var) and then.name.upper() == "DELETE":
        return Clause(rows, condition, "delete", {})
    if not isinstance(then, exp.Update | exp.Insert) or then.args.get("where"):
        raise Error(f"A MERGE clause that does {sql.write(then)} is not converted.")
    names = [column.name for column in table.shape.stored]
    values: list[exp.Expr] = [sql.column(name, alias) for name in offered]
    if sql.write(then).lower().endswith(('("by" as name)', "(by_name)")):  # BY NAME, as parsed
        names = offered
    elif isinstance(then, exp.Insert) and then.expression:
        names = [name.name for name in then.this.expressions] if then.this else names
        values = then.expression.expressions
    elif isinstance(then, exp.Update) and then.expressions and not then.expressions[0].is_star:
        return Clause(rows, condition, "update", dml.assigned(table, then.expressions))
    if len(names) != len(values):
        raise Error(f"A clause gives {len(values)} values for {len(names)} columns.")
    by_column = {
        table.shape.column(name).name: value for name, value in zip(names, values, strict=True)
    }
    return Clause(
        rows, condition, "insert" if isinstance(then, exp.Insert) else "update", by_column
    )


def is_upsert(tree: exp.Insert) -> bool:
    return bool(
        tree.args.get("conflict") or tree.args.get("alternative") or tree.args.get("ignore")
    )


def conflict_keys(table: Table, tree: exp.Insert) -> list[tuple[str, ...]]:
    conflict = tree.args.get("conflict")
    listed = [
        key.this if isinstance(key, exp.Ordered) else key
        for key in (conflict and conflict.args.get("conflict_keys")) or []
    ]
    if not all(isinstance(key, exp.Column | exp.Identifier) for key in listed) or (
        conflict and conflict.args.get("index_predicate")
    ):
        raise Error("ON CONFLICT over an expression or a partial index is not converted.")
    keys = (
        [tuple(table.shape.column(key.name).name for key in listed)] if listed else table.shape.keys
    )
    if not keys or (len(keys) > 1 and conflict and conflict.args.get("constraint")):
        raise Error("The upsert's key is not known.", hint="List its columns: ON CONFLICT (id).")
    return keys


def upsert(
    flow: Flow, table: Table, tree: exp.Insert, guard: exp.Expr | None, dialect: str
) -> None:
    """A merge of the rows to insert, which SQL calls `excluded`, on the key."""
    keys, conflict = conflict_keys(table, tree), tree.args.get("conflict")
    # In DuckDB, unlike Postgres, `excluded` has the select's types and not yet the table's.
    uncast = set(table.shape.names).difference(*keys) if dialect == "duckdb" else ()
    offered = inserts.inserted_rows(flow, table, tree, guard, "offered", uncast)
    first_of_each = sql.select([exp.Star()], sql.table(offered.slot)).qualify(
        *(_is_first(table, key) for key in keys), copy=False
    )
    source = sql.table(
        flow.select(f"{table.stem}_batch", first_of_each, table, offered.columns).slot, "excluded"
    )
    target = sql.table(flow.state(table).slot, target_of(tree).alias)
    on = exp.or_(*(exp.and_(*(_equal(n, target.alias, "excluded") for n in key)) for key in keys))
    row: dml.Values = {name: sql.column(name, "excluded") for name in table.shape.names}
    clauses = [Clause("source only", None, "insert", row)]
    if conflict and conflict.expressions:
        for column in conflict.find_all(exp.Column):  # a bare name means the stored row
            is_outer = column.find_ancestor(exp.Select, exp.OnConflict) is conflict
            if is_outer and not column.table and table.shape.find(column.name):
                column.set("table", sql.identifier(target.alias))
        values = dml.assigned(table, conflict.expressions)
        clauses.insert(0, Clause("matched", condition_of(conflict), "update", values))
    elif str(tree.args.get("alternative")).lower() == "replace":
        listed = [table.shape.column(name.name).name for name in tree.this.expressions]
        if tree.args.get("by_name"):
            listed = [table.shape.column(c.name).name for c in flow.describe(tree.expression)]
        values = {name: row[name] for name in listed or row if name not in keys[0]}
        clauses[:0] = [Clause("matched", None, "update", values)] if values else []
    _apply(flow, table, target, source, on, clauses, matches_once=len(keys) == 1)


def _is_first(table: Table, key: tuple[str, ...]) -> exp.Expr:
    window = exp.Window(this=exp.RowNumber(), partition_by=[*map(sql.column, key)], over="OVER")
    nullable = (name for name in key if not table.shape.column(name).is_required)
    return exp.or_(window.eq(1), *(sql.column(name).is_(exp.null()) for name in nullable))


def _apply(
    flow: Flow,
    table: Table,
    target: exp.Table,
    source: exp.Expr,
    on: exp.Expr,
    clauses: list[Clause],
    *,
    matches_once: bool,
) -> None:
    dml.typed(flow, table, {}, [target, source], on)
    added: list[Step] = []
    stays: list[exp.Expr] = []
    for clause in clauses:
        if clause.rows == "source only":
            is_new = all_of(exp.Not(this=sql.exists(target, on)), clause.condition)
            values = dml.typed(flow, table, clause.values, [source], clause.condition)
            query = sql.select(dml.whole_row(flow, table, values), source, is_new)
            added.append(flow.rows(table, "inserted", query))
            continue
        if clause.rows == "matched":
            matches = all_of(on, clause.condition)
            values = dml.typed(flow, table, clause.values, [target, source], matches)
            stays.append(exp.Not(this=sql.exists(source, matches)))
            if matches_once:
                row = dml.changed_row(flow, table, flow.read_by(target)[0], values, target.alias)
                query = sql.select(row, target).join(source.copy(), on=matches, join_type="inner")
            else:
                match = sql.select([], source, matches)
                query = dml.updated_from(flow, table, target, values, match, keeps_unmatched=False)
        else:
            is_hit = exp.and_(exp.Not(this=sql.exists(source, on)), all_of(clause.condition))
            values = dml.typed(flow, table, clause.values, [target], clause.condition)
            stays.append(sql.not_true(is_hit))
            query = dml.updated_in_place(flow, table, target, values, None).where(is_hit)
        if clause.action == "update":
            added.append(flow.rows(table, "updated", query))
    kept = flow.read_by(target)[0]
    if stays:
        kept = flow.rows(table, "untouched", sql.select([exp.Star()], target, all_of(*stays)))
    table.parts = [*added, kept]
    pairs = _key_pairs(table, target.alias, on)
    updates = {
        name: None
        for clause in clauses
        if clause.action == "update"
        for name, value in clause.values.items()
        if value != pairs.get(name)
    }
    only_upserts = updates.keys().isdisjoint(pairs) and all(
        clause.action != "delete" and clause.rows != "target only" for clause in clauses
    )
    table.writes.append(Write("merge", added, kept, tuple(pairs), [*updates], only_upserts))


def _key_pairs(table: Table, alias: str, on: exp.Expr) -> dml.Values:
    """The target's columns that ON sets equal to something of the source's."""

    def is_targets(node: exp.Expr) -> bool:
        is_named = isinstance(node, exp.Column) and node.table.lower() in ("", alias.lower())
        return is_named and table.shape.find(node.name) is not None

    return {
        table.shape.column(ours.name).name: theirs
        for test in sql.conjuncts(on)
        if isinstance(test, exp.EQ)
        for ours, theirs in ((test.this, test.expression), (test.expression, test.this))
        if is_targets(ours)
        and theirs.find(exp.Column)
        and not any(map(is_targets, theirs.find_all(exp.Column)))
    }

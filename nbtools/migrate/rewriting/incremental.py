"""Decide which tables are incremental models, and how dbt is to apply each run's rows."""

from collections.abc import Mapping
from typing import Any

from sqlglot import exp

from nbtools.dialects.joined_writes import condition_of
from nbtools.migrate.rewriting import sql, style
from nbtools.migrate.rewriting.flow import Flow, Step, Table, Write, union_all

LONGEST_MODEL = 80  # steps; DuckDB plans longer chains slowly, and nobody reviews them


def loads_over_time(flow: Flow, table: Table) -> bool:
    """Whether the script is meant to run again and again on what its last run left."""
    if table.start is None or table.is_rebuilt:
        return False
    # A table that the script creates and fills with a plain INSERT starts afresh each time.
    is_built_here = table.is_created and table.input is None
    makes_room = False
    for write in table.writes:
        if write.kind == "merge":
            return True
        # Updating a table just created makes sense only if it holds the rows of earlier runs.
        makes_room |= write.kind == "delete" or (write.kind == "update" and is_built_here)
        if write.kind == "insert":
            # Its own CTEs count as the table's steps, but are not states of it.
            loaded = (s for s in write.reads if s.table and not (s.table is table and s.is_state))
            is_load = any(step.table not in (table, None) for step in flow.ancestors(loaded))
            if is_load and (makes_room or table.start in flow.ancestors(write.reads)):
                return True
            if is_built_here:
                return False
    return False


def make_incremental(flow: Flow, table: Table, finals: Mapping[Table, Step]) -> str:
    """Make the table's model read `this` on later runs. Returns why not, if it cannot."""
    start, final = table.start, finals[table]
    assert start is not None
    held = {start}  # the steps that depend on the stored rows, which only this model can read
    for step in flow.steps:
        if step is not final and not held.isdisjoint(flow.made_from(step)):
            held.add(step)
    own = held & set(flow.ancestors([final]))
    for other, other_final in finals.items():
        if other is not table and other_final in held:
            return f"{other.key} is computed from its rows as they were before the last change"
    if len(own) > LONGEST_MODEL:
        return "too many statements change it for one model"
    if table.flagged:
        return "its deleted rows are kept and flagged"

    first_rows = f"select * from {start.jinja}" if start.jinja else start.text
    start.text = (
        f"{{% if is_incremental() %}}\nselect * from {{{{ this }}}}\n"
        f"{{% else %}}\n{first_rows}\n{{% endif %}}"
    )
    start.name, start.jinja, start.is_empty = f"{table.stem}_before", "", False
    start.statement = None
    for step in own:
        step.is_state, step.table = False, table  # so that it stays a CTE of this model
    config = (
        _keyed(flow, table, final) or _appended(flow, table, final, held) or _whole(table, final)
    )
    table.config = {"materialized": "incremental", **config}
    return ""


def _key(names: tuple[str, ...]) -> str | list[str]:
    spelled = [*map(sql.spelled, names)]
    return spelled if len(spelled) > 1 else spelled[0]


def _unique_part(table: Table, key: tuple[str, ...]) -> tuple[str, ...]:
    return next((declared for declared in table.shape.keys if set(declared) <= set(key)), ())


def _on_first_build(added: list[Step], kept: Step) -> str:
    return (
        f"{union_all(added)}\n{{% if not is_incremental() %}}\n"
        f"union all\nselect * from {kept.slot}\n{{% endif %}}"
    )


def _keyed(flow: Flow, table: Table, final: Step) -> dict[str, Any]:
    """One merge that only updates and inserts: a run returns the rows of the keys it touches."""
    write, *others = table.writes
    if others or not (write.only_upserts and write.key and write.added and write.kept):
        return {}
    if write.kept not in final.parts:
        return {}
    if unique := _unique_part(table, write.key):
        final.text = _on_first_build([*write.added], write.kept)
        config = {"unique_key": _key(unique), "incremental_strategy": "merge"}
        is_partial = 0 < len(write.updates) < len(table.shape.columns) - len(unique)
        return config | ({"merge_update_columns": [*write.updates]} if is_partial else {})
    changed = flow.union(table, "changed", write.added) if write.added[1:] else write.added[0]
    same_key = " and ".join(f"changed.{name} = kept.{name}" for name in map(sql.spelled, write.key))
    final.text = (
        f"select * from {changed.slot}\nunion all\nselect * from {write.kept.slot} as kept\n"
        "{% if is_incremental() %}\n"
        "-- The key is not declared unique, so all rows that share a changed one are replaced.\n"
        f"where exists (\n    select 1 from {changed.slot} as changed\n"
        f"    where {style.escape_jinja(same_key)}\n)\n{{% endif %}}"
    )
    return {"unique_key": _key(write.key), "incremental_strategy": "delete+insert"}


def _appended(flow: Flow, table: Table, final: Step, held: set[Step]) -> dict[str, Any]:
    """Only inserts, perhaps after one delete: a run returns the new rows."""
    deletion = table.writes[0] if table.writes[0].kind == "delete" else None
    inserts = table.writes[bool(deletion) :]
    kept = deletion.kept if deletion else table.start
    if any(write.kind != "insert" for write in inserts) or not final.parts or kept is None:
        return {}
    added = [step for write in inserts for step in write.added]
    config: dict[str, Any] = {"incremental_strategy": "append"}
    if deletion and deletion.tree:
        read = flow.read_by(deletion.tree.args["where"])
        if key := len(inserts) == 1 and _replaced_key(flow, table, deletion, inserts[0]):
            config = {"unique_key": _key(key), "incremental_strategy": "delete+insert"}
        elif held.isdisjoint([*read, *added]):
            for step in read:
                step.is_pinned = True
            hook = style.tidy(deletion.tree).replace(
                flow.read_by(deletion.tree.this)[0].slot, "{{ this }}"
            )
            config["pre_hook"] = f"{{% if is_incremental() %}}\n{hook}\n{{% endif %}}"
        else:
            return {}
    final.text = _on_first_build(added, kept)
    return config


def _replaced_key(flow: Flow, table: Table, deletion: Write, insertion: Write) -> tuple[str, ...]:
    """The columns of a DELETE that removes exactly the keys that the INSERT then brings."""
    assert deletion.tree
    assert insertion.tree
    test, query = condition_of(deletion.tree), insertion.tree.expression
    pairs: list[tuple[exp.Expr, exp.Expr]] = []  # a column of the target, and one of the source
    if isinstance(test, exp.In) and test.args.get("query"):
        keys = test.args["query"].unnest()
        ours = test.this.expressions if isinstance(test.this, exp.Tuple) else [test.this]
        pairs = list(zip(ours, keys.selects, strict=False))
        is_filtered_alike = condition_of(keys) == condition_of(query)
    elif isinstance(test, exp.Exists):
        keys, alias = test.this, deletion.tree.this.alias.lower()
        for each in sql.conjuncts(condition_of(keys)):
            sides = [each.this, each.expression] if isinstance(each, exp.EQ) else []
            if not alias or sum(side.text("table").lower() == alias for side in sides) != 1:
                return ()
            sides.sort(key=lambda side: side.text("table").lower() != alias)
            pairs.append((sides[0], sides[1]))
        is_filtered_alike = condition_of(query) is None
    else:
        return ()
    if not (is_filtered_alike and _reads_one_table(keys) and _reads_one_table(query)):
        return ()
    source, *more = {*flow.read_by(keys.args["from_"]), *flow.read_by(query.args["from_"])}
    listed = [name.name for name in insertion.tree.this.expressions] or table.shape.names
    values = [sql.column(c.name) for c in source.columns] if query.is_star else query.selects
    if (
        more
        or insertion.tree.args.get("by_name")
        or (query.is_star and query.selects != [exp.Star()])
    ):
        return ()
    filled = {name.lower(): value.unalias() for name, value in zip(listed, values, strict=False)}
    types = {column.name.lower(): column.type for column in source.columns}
    for ours_, theirs in pairs:
        value = filled.get(ours_.name.lower())
        if not all(isinstance(each, exp.Column) for each in (ours_, theirs, value)):
            return ()
        is_same = value is not None and value.name.lower() == theirs.name.lower()
        if not is_same or types.get(theirs.name.lower()) != table.shape.column(ours_.name).type:
            return ()
    return tuple(table.shape.column(ours_.name).name for ours_, _ in pairs)


def _reads_one_table(query: exp.Expr) -> bool:
    has_only_filter = sql.clauses(query) - {"where", "distinct"} == {"expressions", "from_"}
    if not isinstance(query, exp.Select) or not has_only_filter:
        return False
    distinct = query.args.get("distinct")
    if query.find(exp.Explode, exp.TableSample) or (distinct and distinct.args.get("on")):
        return False
    return isinstance(query.args["from_"].this.this, exp.Var)


def _whole(table: Table, final: Step) -> dict[str, Any]:
    """Anything else: a run returns all the table's rows, and the merge deletes the others."""
    key = next((write.key for write in table.writes if write.key), ())
    unique = _unique_part(table, key) or next(iter(table.shape.keys), ())
    final.comments.append("Each run returns the whole table; the merge deletes all other rows.")
    config: dict[str, Any] = {"unique_key": _key(unique or key)} if unique or key else {}
    config["incremental_strategy"] = "merge"
    if key and not unique:
        final.comments.append("Drop incremental_predicates if the key is unique.")
        config["incremental_predicates"] = ["false"]
    clauses = [{"action": "insert", "mode": "by_name"}, {"by": "source", "action": "delete"}]
    return config | {"merge_clauses": {"when_not_matched": clauses}}

"""Where dbt would corrupt a value or pick a row at random, a run fails and names the rows."""

import re
from collections.abc import Sequence

from nbtools.engines.dml import Merge, Write
from nbtools.engines.identity import family
from nbtools.engines.relation import Column, Relation, Rows
from nbtools.errors import Error
lazy from nbtools.engines.base import Engine

_ROWS_NAMED = 5
_LONGEST_VALUE = 60
_MOST_COLUMNS_NAMED = 8


def refuse_lossy_casts(
    engine: Engine, rows: Relation, targets: Sequence[Column], hint: str
) -> None:
    """Fail if storing these rows in columns of those types would alter a value."""
    types = {name.lower(): kind for name, kind in targets}
    for column in engine.columns(rows):
        target = types.get(column.name.lower(), column.type)
        if target == column.type or re.fullmatch("varchar|string", target, re.IGNORECASE):
            continue
        value = engine.quote(column.name)
        altered = (
            f"{value} is not null and not coalesce({_survives(value, column.type, target)}, false)"
        )
        select = f"select * from {rows} where {altered}"
        if found := engine.sample(select, _ROWS_NAMED).rows:
            total = engine.value(f"select count(*) from ({select}) as altered")
            raise Error(
                f"Storing column {column.name} ({column.type}) as {target} would alter or lose"
                f" {total:,} of its values, so nothing was changed:\n"
                + _listed(Rows(engine.columns(rows), found), column.name),
                hint=hint,
            )


def _survives(value: str, source: str, target: str) -> str:
    """Text has many spellings of one value, so it is compared as the widest type of its kind."""
    stored = f"try_cast({value} as {target})"
    if family(source) != "text":
        return f"try_cast({stored} as {source}) is not distinct from {value}"
    match family(target):
        case "integer" | "decimal" | "float":
            same = f"try_cast(cast({stored} as string) as double) = try_cast({value} as double)"
            return f"{same} and regexp_extract(cast({value} as string), '^ *0[0-9]', 0) = ''"
        case "moment" if "zone" not in target.lower():
            return f"cast({stored} as timestamp) = try_cast({value} as timestamp)"
        case _:
            return f"{stored} is not null"


def run_strategy(engine: Engine, script: str, key: str, *, keys_are_unique: bool) -> None:
    """Run a strategy's statements, refusing a MERGE of two different rows into one."""
    for statement in engine.user_statements(script):
        write = None if keys_are_unique else Write.of(statement)
        if write and write.merge:
            _refuse_ambiguous_merge(engine, write, write.merge, key)
        engine.execute(statement)


def _refuse_ambiguous_merge(engine: Engine, write: Write, merge: Merge, key: str) -> None:
    matched = [when for when in merge.whens if when.case == "matched"]
    if not any(when.verb == "update" for when in matched):
        return
    acts = " ".join(f"when {when.condition or 'true'} then {when.verb != 'do'}" for when in matched)
    source, target = merge.source_alias, write.alias
    columns = engine.describe(f"{write.preamble}select {source}.* from {merge.source}")
    stored = engine.changes.terms(engine.describe(f"select * from {write.target}"), target)
    arriving = engine.changes.terms(columns, source)
    rank = f"dense_rank() over (partition by {', '.join(stored)} order by {', '.join(arriving)})"
    pairs = (
        f"select {source}.*, {rank} as _nbtools_rank, {engine.hashed(stored)} as _nbtools_row"
        f" from {write.target} join {merge.source} on {merge.condition}"
        f" where case {acts} else false end"
    )
    ranked = "select *, max(_nbtools_rank) over (partition by _nbtools_row) as _nbtools_rivals"
    names = engine.changes.names(columns)
    rivals = engine.sample(
        f"{write.preamble}select {names} from ({ranked} from ({pairs}) as pairs) as ranked"
        f" where _nbtools_rivals > 1 group by all order by min(_nbtools_row), {names}",
        _ROWS_NAMED,
    )
    if rivals.rows:
        raise Error(
            "The merge would update one stored row from several different rows, and which of"
            f" them wins is chance, so nothing was changed:\n{_listed(rivals)}",
            hint="Keep one row for each unique_key, as with: qualify row_number() over"
            f" (partition by {key or 'KEY'} order by UPDATED_AT desc) = 1",
        )


def _listed(sample: Rows, essential: str = "") -> str:
    shown = [
        (index, column.name)
        for index, column in enumerate(sample.columns)
        if index < _MOST_COLUMNS_NAMED or column.name == essential
    ]
    return "\n".join(
        "    " + ", ".join(f"{name} = {_short(row[index])}" for index, name in shown)
        for row in sample.rows
    )


def _short(value: str | None) -> str:
    if value is None:
        return "NULL"
    return value if len(value) <= _LONGEST_VALUE else value[:_LONGEST_VALUE] + "…"

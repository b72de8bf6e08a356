"""`on_schema_change`: what happens when a batch's columns are not the table's."""

from collections.abc import Callable, Sequence

from nbtools.engines.relation import Column, Relation
from nbtools.errors import Error
from nbtools.run import guards
lazy from nbtools.engines.base import Engine


def reconcile(engine: Engine, table: Relation, batch: Relation, mode: object) -> tuple[Column, ...]:
    """Alter the table as the mode asks; returns the columns that the strategy is to load."""
    stored, arriving = engine.columns(table), engine.columns(batch)
    if mode not in ("fail", "append_new_columns", "sync_all_columns"):
        return stored
    added, removed = only_in(arriving, stored), only_in(stored, arriving)
    types = {name.lower(): kind for name, kind in stored}
    retyped = [c for c in arriving if types.get(c.name.lower(), c.type) != c.type]
    if mode == "fail":  # which, as in dbt, counts a name in another case as a change
        added, removed = only_in(arriving, stored, str), only_in(stored, arriving, str)
    if mode == "fail" and (added or removed or retyped):
        differences = [
            *(f"{name} is new" for name, _ in added),
            *(f"{name} is gone" for name, _ in removed),
            *(f"{name} is {kind}, not {types[name.lower()]}" for name, kind in retyped),
        ]
        raise Error(
            "The model's columns are out of sync with its table, and on_schema_change is 'fail': "
            f"{'; '.join(differences)}.",
            hint="Use --full-refresh, or choose append_new_columns or sync_all_columns.",
        )
    if mode != "sync_all_columns":
        removed = retyped = []
    hint = "Cast the column in the model, or rebuild the table with --full-refresh."
    guards.refuse_lossy_casts(engine, table, retyped, hint)
    if added or removed or retyped:
        engine.changes.alter(table, added, removed, retyped)
    return arriving


def only_in(
    columns: Sequence[Column], others: Sequence[Column], fold: Callable[[str], str] = str.lower
) -> list[Column]:
    names = {fold(column.name) for column in others}
    return [column for column in columns if fold(column.name) not in names]

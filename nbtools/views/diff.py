"""Views of a diff: its counts and a few rows, or all of it in a widget."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from nbtools.results.diff import KINDS, ChangedRow, Diff, DiffColumn
from nbtools.views.kit import (
    Cell,
    Change,
    Code,
    Facts,
    Fold,
    Heading,
    Line,
    Table,
    Text,
    View,
    badge,
    code,
    joined,
    listed,
    muted,
)
from nbtools.views.kit.values import CHANGE_TONES
lazy from nbtools.views.diff_panel import DiffPanel
lazy from nbtools.views.kit.controls import Panel

_COLUMNS_IN_SIGHT = 8
_MOST_COUNTED = 20  # columns


def view(diff: Diff) -> Iterator[View]:
    yield heading(diff)
    yield changes(diff)
    if diff.changes_per_column:
        counts = [f"{name} ({count:,})" for name, count in diff.changes_per_column.items()]
        yield Facts({"Changes per column": listed(counts, _MOST_COUNTED)})
    yield unpaired(diff)
    yield statements(diff)


def panel(diff: Diff) -> Panel:
    return DiffPanel(diff)


def heading(diff: Diff) -> Heading:
    parts = (*diff.key, *diff.key_expressions)
    key = ("by ", joined(map(code, parts), ", ")) if parts else "whole rows compared"
    return Heading(diff.title or diff.model or "Diff", detail=key)


def changes(diff: Diff, lead: str = "") -> Iterator[View]:
    """The counts, any change of columns, and a few of the rows."""
    counts = [
        badge(f"{diff.counts[kind]:,} {kind}", CHANGE_TONES[kind] if diff.counts[kind] else "muted")
        for kind in KINDS
    ]
    yield Line(joined([lead, *counts, unchanged(diff)], "  "))
    yield column_changes(diff)
    if diff.total:
        yield table(diff, diff.sample, diff.total)


def counts_in_brief(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if counts[kind]) or "no changes"


def unchanged(diff: Diff) -> Text:
    return muted(f"{diff.unchanged:,} unchanged") if diff.unchanged else ""


def column_changes(diff: Diff) -> View:
    def describe(column: DiffColumn) -> Text:
        if column.retyped:
            return code(column.name), f" {_type(column)}"
        return code(column.name), f" {'added' if column.added else 'removed'}"

    changed = diff.column_changes
    return Facts({"Columns": joined(map(describe, changed), ", ")}) if changed else None


def unpaired(diff: Diff) -> View:
    if diff.key or diff.key_expressions or not (diff.counts["inserted"] and diff.counts["deleted"]):
        return None
    key = "a unique_key in the model's config" if diff.model else "--key"
    return Line(f"With {key}, a changed row is shown as one update.", "muted")


def statements(diff: Diff) -> View:
    if not diff.statements:
        return None
    ran = [Code(statement.strip()) for statement in diff.statements]
    return Fold("Statements that ran", ran, brief=f"{len(ran):,}")


def table(diff: Diff, rows: Sequence[ChangedRow], total: int, changed: Iterable[str] = ()) -> Table:
    """In a wide table, the key and what changed come first, or they would be out of sight."""
    columns = list(enumerate(diff.columns))
    if len(columns) > _COLUMNS_IN_SIGHT:
        updates = [row for row in rows if row.old and row.new]
        seen = (column.name for i, column in columns if any(row.changed[i] for row in updates))
        if notable := [*changed, *seen, *(column.name for column in diff.column_changes)]:
            names = dict.fromkeys(name.lower() for name in (*diff.key, *notable))
            places = {name: place for place, name in enumerate(names)}
            columns.sort(key=lambda pair: places.get(pair[1].name.lower(), len(places)))
    return Table(
        [column.name for _, column in columns],
        [[_cell(row, *pair) for pair in columns] for row in rows],
        [_type(column) for _, column in columns],
        total,
        [row.kind for row in rows],
    )


def _type(column: DiffColumn) -> str:
    if column.retyped:
        return f"{column.old_type} → {column.new_type}"
    return column.new_type or column.old_type or ""


def _cell(row: ChangedRow, index: int, column: DiffColumn) -> Cell:
    if row.old and row.new and row.changed[index]:
        return Change(row.old[index], row.new[index])
    side = row.old if column.removed else row.new if column.added else row.values
    return side[index] if side else muted("–")  # the row never had this column

"""A surrogate key's verdict, collisions and steps."""

from collections.abc import Iterator, Sequence

from nbtools.results.keys import NULLS_AS_EMPTY, Key, Keys, Steps, UniqueSets
from nbtools.results.trace import Dispatch
from nbtools.views import base
from nbtools.views.kit import (
    Callout,
    Code,
    Facts,
    Fold,
    Heading,
    Items,
    Line,
    Table,
    Text,
    View,
    code,
    joined,
    marked,
    muted,
    plural,
    shortened,
    strong,
)
from nbtools.views.kit.values import one_line
lazy from nbtools.views.keys_panel import KeysPanel
lazy from nbtools.views.kit.controls import Panel

_LONGEST_PIECE, _LONGEST_JOINED = 48, 300


def view(result: Keys) -> Iterator[View]:
    for key in result.keys:
        yield heading(key)
        yield Code(key.call)
        if result.suggestions:
            yield Line(suggestions(result.suggestions))
        if key.counts.collisions:
            yield collisions(key, base.table(key.collision_sample))
        if key.counts.duplicates:
            yield duplicates(key, base.table(key.duplicate_sample))
        yield advice(key)
        yield _example(key, result.row)
        yield dispatches(key.dispatches)
    yield unreadable(result)


def panel(result: Keys) -> Panel:
    return KeysPanel(result)


def heading(key: Key) -> Heading:
    counts = key.counts
    detail = joined(
        [
            plural(counts.rows, "row"),
            plural(counts.keys, "key"),
            plural(counts.duplicates, "duplicate"),
            plural(counts.collisions, "collision"),
            NULLS_AS_EMPTY * key.nulls_as_empty,
        ]
    )
    if key.is_unique:
        return Heading(key.name, "unique", "good", detail)
    return Heading(key.name, "not unique", "bad" if counts.collisions else "warn", detail)


def collisions(key: Key, rows: View = None) -> Callout:
    causes = "; ".join(f"{cause} ({plural(n, 'key')})" for cause, n in key.causes.items())
    return Callout("Collisions", f"Different inputs share a key. Why: {causes}.", rows, tone="bad")


def duplicates(key: Key, rows: View = None) -> Callout:
    verb = "repeats" if key.counts.duplicates == 1 else "repeat"
    message = (
        f"{plural(key.counts.duplicates, 'row')} {verb} the inputs of another. "
        "If each row needs a key of its own, add a field or remove the repeats."
    )
    return Callout("Duplicates", message, rows)


def advice(key: Key) -> Iterator[View]:
    if key.fragile:
        reasons = [(code(f.field), f" is {f.type}: {f.reason}.") for f in key.fragile]
        message = "Equal values may not always give equal keys."
        yield Callout("Fragile inputs", message, Items(reasons))
    if key.safe_call:
        message = "It gives new hashes, so rebuild whatever stores the old ones."
        yield Callout(
            "A safe way to write this key", (muted(message),), Code(key.safe_call), tone="info"
        )


def suggestions(found: UniqueSets) -> Text:
    if found.sets:
        return "Smallest unique sets of columns: ", joined(code(", ".join(s)) for s in found.sets)
    if found.has_identical_rows:
        return "No set of columns is unique: some rows are the same in every column."
    return "No small set of columns is unique, though all of them together are."


def steps(found: Steps) -> Iterator[View]:
    rows = [
        (
            shortened(step.field, _LONGEST_PIECE),
            muted(step.type.lower()),
            _quoted(step.text),
            _quoted(step.piece) if step.piece == step.text else marked(f"'{step.piece}'"),
        )
        for step in found.fields
    ]
    yield Table(("field", "type", "cast to text", "NULL replaced"), rows)
    hashed = {} if found.joined is None else {"joined": _quoted(found.joined, _LONGEST_JOINED)}
    yield Facts({**hashed, "hash": strong("NULL" if found.key is None else found.key)})


def dispatches(choices: Sequence[Dispatch]) -> View:
    """The key's own macro, and any that it calls which the project has replaced."""
    notable = [*choices[:1], *(choice for choice in choices[1:] if not choice.is_built_in)]
    return [
        Fold(("dispatch chose ", code(one.chosen)), Line(f"It passed over {one.passed_over}."))
        if one.passed_over
        else Line(("dispatch chose ", code(one.chosen)))
        for one in notable
    ]


def _quoted(text: str | None, longest: int = _LONGEST_PIECE) -> Text:
    return muted("NULL") if text is None else code(one_line(shortened(f"'{text}'", longest)))


def unreadable(result: Keys) -> View:
    return [Callout("Not examined", reason) for reason in result.unreadable]


def _example(key: Key, row: int | None) -> View:
    if row is not None:
        return Fold(f"Row {row:,}, step by step", steps(key.row(row)), open=True)
    if key.counts.collisions:
        first = key.collision_sample.rows[0][: len(key.fields)]
        return Fold("A colliding row, step by step", steps(key.steps(first)), open=True)
    if key.counts.duplicates:
        first = key.duplicate_sample.rows[0][: len(key.fields)]
        return Fold("A repeated row, step by step", steps(key.steps(first)), open=True)
    return _example(key, 1) if key.counts.rows else None

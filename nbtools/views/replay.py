"""Views of a replay: a table of its steps, or a chart and a slider over them."""

from collections.abc import Iterator

from nbtools.results.diff import KINDS
from nbtools.results.replay import Replay, ReplayStep
from nbtools.views import base, diff, drift
from nbtools.views.diff_panel import DiffBrowser
from nbtools.views.kit import (
    Cell,
    Fold,
    Heading,
    Line,
    Table,
    View,
    joined,
    muted,
    plural,
    shortened,
    strong,
)
from nbtools.views.kit.controls import Button, Choice, Panel, Picture, Slider, Toolbar
from nbtools.views.replay_chart import chart

_MOST_UNFOLDED = 20


def view(result: Replay | ReplayStep) -> Iterator[View]:
    if isinstance(result, ReplayStep):
        yield _step_heading(result)
        yield diff.changes(result.diff)
        yield map(base.finding, result.findings)
        yield drift.view(result.drift)
        return
    yield _heading(result)
    columns = ("step", result.by, "new in source", *KINDS, "rows after", "drift", "findings")
    steps = Table.of_remarks(columns, [*map(_row, result)])
    yield steps if len(result) <= _MOST_UNFOLDED else Fold(f"All {len(result):,} steps", steps)
    if first := result.first_drift:
        yield Line(strong(f"Drift after step {first.number}"))
        yield drift.explanation(first.drift)


def panel(result: Replay | ReplayStep) -> Panel | None:
    return ReplayPanel(result) if isinstance(result, Replay) and result else None


class ReplayPanel(Panel):
    """Opens on the first step that goes wrong, with its drift on show."""

    def __init__(self, replay: Replay) -> None:
        first = replay.first_drift
        self._replay, self._changes = replay, DiffBrowser()
        self._step = Slider("Batch", [*map(_title, replay)], first.number - 1 if first else 0)
        self._part = Choice("Part", {"changes": "", "drift": ""}, "drift" if first else "changes")
        self._drifts: dict[int, drift.DriftPanel] = {}

    def view(self) -> Iterator[View]:
        index = self._step.value
        step = self._replay[index]
        yield _heading(self._replay)
        yield Picture("Chart", chart(self._replay, index), self._step.receive)
        yield Toolbar(
            [self._move("Previous", index - 1), self._step, self._move("Next", index + 1)]
        )
        self._part.options = {
            "changes": ("Changes ", muted(f"({step.diff.total:,})")),
            "drift": ("Drift ", muted(f"({step.drift.total:,})")),
        }
        yield Toolbar(_step_heading(step), self._part)
        yield map(base.finding, step.findings)
        if self._part.value == "changes":
            yield self._changes.of(step.diff)
        elif step.drift.total:
            yield self._drifts.setdefault(index, drift.DriftPanel(step.drift)).body()
        else:
            yield drift.view(step.drift)

    def _move(self, label: str, index: int) -> Button:
        exists = 0 <= index < len(self._replay)
        return Button(label, lambda: self._step.receive(str(index)), exists)


def _heading(replay: Replay) -> View:
    title = f"Replay of {replay.model}"
    detail = f"{plural(len(replay), 'batch', 'batches')} of {replay.source}, by {replay.by}"
    if replay.first_drift:
        return [Heading(title, "drifts", "bad", detail), replay.summary]
    return [Heading(title, "no drift", "good", detail), replay.summary]


def _step_heading(step: ReplayStep) -> Heading:
    sizes = [f"{step.source_rows:,} new in the source", f"{plural(step.rows, 'row')} after"]
    return Heading(_title(step), detail=joined(sizes))


def _title(step: ReplayStep) -> str:
    return f"Step {step.number}: {shortened(step.by)} = {shortened(step.batch)}"


def _row(step: ReplayStep) -> list[Cell]:
    drifted = plural(step.drift.total, "row") if step.drift.total else "columns"
    return [
        step.number,
        shortened(step.batch),
        step.source_rows,
        *(step.diff.counts[kind] for kind in KINDS),
        step.rows,
        strong(f"✗ {drifted}", "bad") if step.drift.drifted else muted("none"),
        ", ".join(finding.code for finding in step.findings),
    ]

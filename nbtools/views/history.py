"""Views of a model's past runs, and of one run's diff among them."""

from collections.abc import Iterator

from nbtools.results.diff import KINDS
from nbtools.results.history import History, PastRun, RunDiff
from nbtools.views import diff
from nbtools.views.diff_panel import DiffBrowser
from nbtools.views.kit import Cell, Heading, Table, View, joined, muted, plural
from nbtools.views.kit.controls import Panel, Select, Toolbar


def view(result: History | RunDiff) -> View:
    if isinstance(result, RunDiff):
        return diff.view(result)
    heading = Heading(f"History of {result.model}", detail=plural(len(result.runs), "run"))
    if not result.runs:
        return heading
    return [heading, Table(("run", "how", *KINDS, "rows after"), [*map(_row, result.runs)])]


def panel(result: History | RunDiff) -> Panel | None:
    if isinstance(result, History):
        return RunPicker(result, result.runs[-1].number, replaces_static=False) if result else None
    history = result.history() if result.history else None
    if history and result.run and any(run.number == result.run for run in history.runs):
        return RunPicker(history, result.run)
    return diff.panel(result)


class RunPicker(Panel):
    def __init__(self, history: History, number: int, replaces_static: bool = True) -> None:
        self.replaces_static = replaces_static
        self._history, self._browser = history, DiffBrowser()
        runs = {str(run.number): _option(run) for run in reversed(history.runs)}
        self._run = Select("Run", runs, str(number))

    def view(self) -> Iterator[View]:
        run = next(run for run in self._history.runs if str(run.number) == self._run.value)
        detail = joined([_how(run), f"{plural(run.row_count, 'row')} after"])
        yield Toolbar(Heading(self._history.model, detail=detail), self._run)
        if run.diff is None:
            yield "No diff was kept of this run: the table was too large."
        else:
            yield [self._browser.of(run.diff), diff.unpaired(run.diff)]


def _row(run: PastRun) -> list[Cell]:
    counts: list[Cell] = [run.counts[kind] if run.counts else muted("not kept") for kind in KINDS]
    return [run.number, _how(run), *counts, run.row_count]


def _option(run: PastRun) -> str:
    counts = diff.counts_in_brief(run.counts) if run.counts else "no diff kept"
    return f"Run {run.number}: {counts}{' (undone)' * run.undone}"


def _how(run: PastRun) -> str:
    how = "full build" if run.mode == "full" else run.strategy or run.mode
    return f"{how}, undone" if run.undone else how

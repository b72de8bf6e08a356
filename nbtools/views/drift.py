"""Views of drift: whether a table equals its full refresh, and each reason why not."""

from collections.abc import Iterator

from nbtools.results.drift import Drift, Reason
from nbtools.views import diff
from nbtools.views.diff_panel import DiffBrowser
from nbtools.views.kit import Callout, Heading, Line, Text, View, code, joined, muted, plural
from nbtools.views.kit.controls import Choice, Panel, Toolbar


def view(drift: Drift) -> Iterator[View]:
    yield _heading(drift)
    yield explanation(drift)


def panel(drift: Drift) -> Panel | None:
    return DriftPanel(drift) if drift.total else None


def explanation(drift: Drift) -> Iterator[View]:
    yield diff.column_changes(drift)
    for reason in drift.reasons:
        yield _reason(reason, diff.table(reason.diff, reason.sample, reason.rows))
    if drift.total and not drift.reasons:
        yield diff.table(drift, drift.sample, drift.total)
    yield _volatile(drift)


class DriftPanel(Panel):
    def __init__(self, drift: Drift) -> None:
        self._drift, self._browser = drift, DiffBrowser()
        options: dict[str, Text] = {"": "all"}
        for index, reason in enumerate(drift.reasons):
            options[str(index)] = (reason.code, " ", muted(f"({reason.rows:,})"))
        self._reason = Choice("Reason", options)

    def view(self) -> View:
        return [_heading(self._drift), self.body()]

    def body(self) -> Iterator[View]:
        drift = self._drift
        chosen = drift.reasons[int(self._reason.value)] if self._reason.value else None
        if len(drift.reasons) > 1:
            yield Toolbar([Line("Reason", "muted"), self._reason])
        yield map(_reason, [chosen] if chosen else drift.reasons)
        yield _volatile(drift)
        yield self._browser.of(chosen.diff if chosen else drift)


def _heading(drift: Drift) -> Heading:
    if not drift.drifted:
        return Heading(drift.model, "no drift", "good", "It equals a full refresh.")
    changes = diff.counts_in_brief(drift.counts) if drift.total else "other columns"
    return Heading(drift.model, "drifted", "bad", f"A full refresh would give: {changes}.")


def _reason(reason: Reason, rows: View = None) -> Callout:
    label = f"{reason.code} ({plural(reason.rows, 'row')})"
    return Callout(label, reason.message, rows, reason.cure)


def _volatile(drift: Drift) -> View:
    columns = [(code(name), f" ({why})") for name, why in drift.volatile.items()]
    return Callout("Not compared", joined(columns, ", "), tone="info") if columns else None

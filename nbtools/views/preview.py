"""Views of `show`: rows, with a profile of each column."""

from collections.abc import Iterator

from nbtools.results.preview import ColumnProfile, Preview, Tables
from nbtools.views import base
from nbtools.views.kit import (
    Fold,
    Heading,
    Line,
    Raw,
    Span,
    Table,
    Text,
    View,
    escape,
    joined,
    muted,
    plural,
)
from nbtools.views.kit.controls import Panel
from nbtools.views.kit.paged import PagedTable
from nbtools.views.kit.values import Cleaner

_LEVELS = "▁▂▃▄▅▆▇█"
_CHART_WIDTH, _CHART_HEIGHT = 84, 26
_LONGEST_LABEL = 32


def view(preview: Preview | Tables) -> Iterator[View]:
    if isinstance(preview, Tables):
        yield map(base.view, preview.tables)
        return
    yield _heading(preview)
    yield base.table(preview.first)
    if preview.first.total:
        columns = ("column", "NULLs", "distinct", "histogram", "values")
        rows = [
            (found.name, found.nulls, _distinct(found), _sparkline(found), _values(found))
            for found in preview.profiles
        ]
        yield Fold("Profile", Table.of_remarks(columns, rows), open=True)


def panel(preview: Preview | Tables) -> Panel | None:
    return PreviewPanel(preview) if isinstance(preview, Preview) else None


class PreviewPanel(Panel):
    def __init__(self, preview: Preview) -> None:
        self._preview = preview
        profiles = preview.profiles if preview.first.total else ()
        has_charts = any(found.bars for found in profiles)
        summaries = [list(_summary(found, has_charts)) for found in profiles]
        self._rows = PagedTable(
            lambda request: base.table(preview.rows.page(request)), summaries=summaries
        )

    def view(self) -> View:
        return self._rows.showing(None, _heading(self._preview))


def _heading(preview: Preview) -> Heading:
    size = [plural(preview.first.total or 0, "row"), plural(len(preview.first.columns), "column")]
    return Heading(preview.title, detail=joined([*size, preview.note]))


def _summary(found: ColumnProfile, has_chart: bool) -> Iterator[View]:
    yield Raw(_chart(found)) if has_chart else None
    yield Line(f"{'≈' * found.is_estimate}{found.distinct:,} distinct", "muted")
    yield Line(f"{found.nulls:,} NULL", "warn" if found.nulls else "muted")


def _distinct(found: ColumnProfile) -> int | str:
    return f"≈{found.distinct:,}" if found.is_estimate else found.distinct


def _values(found: ColumnProfile) -> Text:
    if found.extent:
        return " to ".join(dict.fromkeys(found.extent))
    if found.distinct > 1 and not (found.bars or found.is_estimate):
        return muted("all different")
    cleaner = Cleaner()
    return ", ".join(
        f"{cleaner.value(label, _LONGEST_LABEL)} ({rows:,})" for label, rows in found.bars[:3]
    )


def _sparkline(found: ColumnProfile) -> Text:
    most = max((bar.rows for bar in found.bars), default=0)
    line = "".join(
        _LEVELS[(bar.rows * len(_LEVELS) - 1) // most] if bar.rows else "·" for bar in found.bars
    )
    return line and Span(line, "info", "code")


def _chart(found: ColumnProfile) -> str:
    """Ranges touch, as in any histogram; single values stand apart."""
    most = max((bar.rows for bar in found.bars), default=0) or 1
    step = _CHART_WIDTH / max(len(found.bars), 4)
    gap, prefix = (1, "from ") if found.extent else (4, "")
    bars, cleaner = [], Cleaner()
    for index, (label, rows) in enumerate(found.bars):
        value = escape(cleaner.value(label, _LONGEST_LABEL))
        height = rows and max(round(rows / most * _CHART_HEIGHT), 2)
        bars.append(
            f'<rect x="{index * step:.1f}" y="{_CHART_HEIGHT - height}" width="{step - gap:.1f}" '
            f'height="{height}">'
            f"<title>{prefix}{value}: {plural(rows, 'row')}</title></rect>"
        )
    length = step * len(bars) - gap if bars else _CHART_WIDTH
    axis = f'<path d="M0 {_CHART_HEIGHT}h{length:.1f}" stroke="var(--info)"/>' * bool(found.extent)
    return (
        f'<svg role="img" aria-label="Histogram of {escape(found.name)}" width="{length:.1f}" '
        f'height="{_CHART_HEIGHT}" fill="var(--info)" opacity=".75">{"".join(bars)}{axis}</svg>'
    )

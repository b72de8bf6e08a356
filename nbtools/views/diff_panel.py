"""The diff widget, which those of history, drift and replay hold too."""

from collections.abc import Iterator

from nbtools.results.diff import KINDS, Diff
from nbtools.results.paging import PageRequest
from nbtools.views import diff as static
from nbtools.views.kit import Line, Table, Text, View, muted, shortened, strong
from nbtools.views.kit.controls import Choice, Panel, Select, Toolbar
from nbtools.views.kit.paged import PagedTable
from nbtools.views.kit.values import CHANGE_TONES, SIGNS

_MOST_COLUMN_BUTTONS = 10
_LONGEST_NAME = 40


class DiffPanel(Panel):
    def __init__(self, diff: Diff) -> None:
        self._diff, self._browser = diff, DiffBrowser()

    def view(self) -> View:
        diff = self._diff
        return [static.heading(diff), self._browser.of(diff), static.unpaired(diff)]


class DiffBrowser:
    """The rows of one diff at a time, with its counts as filters."""

    def __init__(self) -> None:
        self._diff: Diff | None = None

    def of(self, diff: Diff) -> Iterator[View]:
        if diff is not self._diff:
            self._start(diff)
        kind, column = self._kind.value, self._column.value
        yield static.column_changes(diff)
        if not diff.total:
            yield Line(("No rows differ. ", static.unchanged(diff)))
        else:
            tools: list[View] = [self._kind, Line(static.unchanged(diff))]
            by_column = None
            if diff.changes_per_column and kind in ("", "updated"):
                by_column = Toolbar([Line("Changes per column", "muted"), self._column])
            yield self._rows.showing((kind, column), tools, by_column, keep_sort=True)
        yield static.statements(diff)

    def _start(self, diff: Diff) -> None:
        kinds: dict[str, Text] = {"": ("All ", strong(f"{diff.total:,}"))}
        for kind in KINDS:
            signed = f"{SIGNS[kind]} {diff.counts[kind]:,}"
            tone = CHANGE_TONES[kind] if diff.counts[kind] else "muted"
            kinds[kind] = (strong(signed, tone), f" {kind}")
        columns: dict[str, Text] = {"": "any"}
        for name, count in diff.changes_per_column.items():
            columns[name] = (shortened(name, _LONGEST_NAME), " ", muted(f"({count:,})"))
        self._kind = Choice("Kind of change", kinds)
        few = len(columns) <= _MOST_COLUMN_BUTTONS
        self._column = (Choice if few else Select)("Changed column", columns)
        self._rows = PagedTable(lambda request: self._page(diff, request))
        self._diff = diff

    def _page(self, diff: Diff, request: PageRequest) -> Table:
        kind = self._kind.value
        column = self._column.value if kind in ("", "updated") else ""
        page = diff.page(
            kinds=[kind] if kind else (),
            search=request.search,
            column=column or None,
            sort=request.sort,
            descending=request.descending,
            offset=request.offset,
            limit=request.limit,
        )
        changed = filter(None, [column, *diff.changes_per_column])
        return static.table(diff, page.rows, page.total, changed)

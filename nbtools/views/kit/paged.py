"""The paged, sortable, searchable table that every widget uses."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nbtools.errors import plural
from nbtools.results.paging import PageRequest
from nbtools.views.kit import blocks as b
from nbtools.views.kit.controls import (
    Control,
    LiveRenderer,
    Search,
    Select,
    Toolbar,
    flag,
    position,
)

_PAGE_SIZES = (10, 25, 100)
_TURNS = {"first": "«", "previous": "‹", "next": "›", "last": "»"}


class PagedTable(Control):
    """Shows the page that `fetch` returns, whose `total` counts the rows that match the search.

    `summaries` stand under the columns' names. If the rows depend on another control, pass its
    value to `showing` on each redraw.
    """

    def __init__(
        self,
        fetch: Callable[[PageRequest], b.Table],
        label: str = "Rows",
        summaries: Sequence[b.View] = (),
    ) -> None:
        super().__init__(label)
        self._fetch, self._summaries = fetch, summaries
        self._search = Search(f"Search {label.lower()}")
        self._size = Select("Rows per page", {str(size): f"{size} a page" for size in _PAGE_SIZES})
        self._request = PageRequest(limit=_PAGE_SIZES[0])
        self._page = b.Table((), ())
        self._fetched: PageRequest | None = None
        self._subject: object = None
        self._tools: b.View = Toolbar(None, self._search)

    def showing(
        self, subject: object, tools: b.View = None, more: b.View = None, *, keep_sort: bool = False
    ) -> PagedTable:
        """Start from the first page if the subject is new; unsorted, as its columns may be too.

        `tools` stand beside the search box, and `more` between that and the rows.
        """
        if subject != self._subject:
            self._subject, self._fetched = subject, None
            sort = self._request.sort if keep_sort else None
            self._request = replace(self._request, offset=0, sort=sort)
        self._tools = [Toolbar(tools, self._search), more]
        return self

    def receive(self, value: str) -> None:
        request = self._request
        if value in _TURNS:
            self._request = replace(request, offset=self._offset_of(value))
            return
        column = self._page.columns[position(value, len(self._page.columns))]
        if request.sort != column:
            self._request = replace(request, sort=column, descending=False, offset=0)
        elif request.descending:
            self._request = replace(request, sort=None, descending=False, offset=0)
        else:
            self._request = replace(request, descending=True, offset=0)

    def draw(self, renderer: LiveRenderer) -> str:
        self._load()
        titles = [self._title(renderer, index) for index in range(len(self._page.columns))]
        return (
            f'<div class="paged" role="group" aria-label="{renderer.escape(self.label)}">'
            f"{renderer.view(self._tools)}"
            f"{renderer.table(self._page, titles)}{self._footer(renderer)}</div>"
        )

    def _load(self) -> None:
        search, limit = self._search.value, int(self._size.value)
        if (search, limit) != (self._request.search, self._request.limit):
            self._request = replace(self._request, search=search, limit=limit, offset=0)
        if self._request == self._fetched:
            return
        try:
            self._page, self._fetched = self._fetch(self._request), self._request
        except Exception:
            # Otherwise the same request would fail again on every later action.
            self._request, self._search.value = PageRequest(limit=limit), ""
            raise

    def _offset_of(self, turn: str) -> int:
        offset, limit = self._request.offset, self._request.limit
        last = max((self._page.total or 0) - 1, 0) // limit * limit
        wanted = {"first": 0, "previous": offset - limit, "next": offset + limit, "last": last}
        return min(max(wanted[turn], 0), last)

    def _title(self, renderer: LiveRenderer, index: int) -> tuple[str, str]:
        order = "none"
        if self._page.columns[index] == self._request.sort:
            order = "descending" if self._request.descending else "ascending"
        title = renderer.column_title(self._page, index)
        summary = renderer.view(self._summaries[index]) if self._summaries else ""
        button = f"<button {renderer.target(self, str(index))}>{title}</button>"
        return f' aria-sort="{order}"', button + summary

    def _footer(self, renderer: LiveRenderer) -> str:
        offset, total = self._request.offset, self._page.total or 0
        if self._page.rows:
            place = f"{offset + 1:,}–{offset + len(self._page.rows):,} of {plural(total, 'row')}"
        else:
            place = "No rows match" if self._request.search else "No rows"
        turns = "".join(
            f'<button {renderer.target(self, turn)} aria-label="{turn.title()} page" '
            f'aria-disabled="{flag(self._offset_of(turn) == offset)}">{sign}</button>'
            for turn, sign in _TURNS.items()
        )
        pager = f'{renderer.view(self._size)}<div class="choice">{turns}</div>'
        return (
            f'<div class="toolbar"><span class="muted" role="status">{place}</span>'
            f'<div class="end">{pager if total > _PAGE_SIZES[0] else ""}</div></div>'
        )

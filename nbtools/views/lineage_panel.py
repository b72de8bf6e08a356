"""The graph's widget: the picture, and under it whatever is asked of the chosen node."""

from collections.abc import Iterator
from pathlib import Path

from nbtools import views
from nbtools.errors import Error
from nbtools.results.base import Result
from nbtools.results.lineage import Card, Lineage
from nbtools.views import kit
from nbtools.views.base import finding
from nbtools.views.keys_panel import KeysPanel
from nbtools.views.kit.controls import Button, Choice, Panel, Picture, Search, Select, Toolbar
from nbtools.views.lineage import column_view, heading
from nbtools.views.lineage_picture import picture, remarks
from nbtools.views.trace_panel import TracePanel

_COMMANDS = {"Rows": "show", "Diff": "diff", "Keys": "keys", "Trace": "trace"}
_TOOLS = (
    '<div class="toolbar"><input type="search" aria-label="Find a node" placeholder="Find a node">'
    '<span class="muted" role="status"></span><div class="end"><small>Drag or arrows: pan · '
    'Ctrl+wheel: zoom · N, P: next, previous</small><div class="choice">'
    '<button data-zoom="-" aria-label="Zoom out">−</button>'
    '<button data-zoom="+" aria-label="Zoom in">+</button>'
    '<button data-zoom="0">Fit</button></div></div></div>'
)


class LineagePanel(Panel):
    script = Path(__file__).with_name("lineage.js").read_text(encoding="utf-8")
    style = Path(__file__).with_name("lineage.css").read_text(encoding="utf-8")
    style += KeysPanel.style + TracePanel.style  # a node's tabs hold those panels

    def __init__(self, lineage: Lineage) -> None:
        self._explorer = lineage.explorer
        self._selector = Search("Select, as +orders", lineage.selector)
        self._chosen = lineage.focus
        self._outcome: Result | Error | None = None
        self._drawings = 0
        self._draw(lineage)

    def view(self) -> Iterator[kit.View]:
        problem = self._narrow()
        lineage = self._lineage
        yield heading(lineage)
        yield Toolbar(self._selector, Button("Rebuild stale", self._rebuild, bool(lineage.stale)))
        marker = f'<span data-chosen="{kit.escape(self._chosen)}"></span>'
        yield Picture("Graph", marker + self._frame, self._choose)
        yield problem
        if isinstance(self._outcome, Error):
            yield kit.Callout("Rebuild failed", str(self._outcome), tone="bad")
        elif self._outcome is not None:
            yield kit.Fold("The last rebuild", views.view(self._outcome))
        if self._node:
            yield self._node.view()
        else:
            yield kit.Line("Choose a node to see its columns, SQL and rows.", "muted")

    def _draw(self, lineage: Lineage) -> None:
        self._lineage = lineage
        self._drawings += 1
        svg = picture(lineage.nodes, live=True)
        self._frame = f'<div class="graph-frame" data-keep="{self._drawings}">{_TOOLS}{svg}</div>'
        self._choose(self._chosen)

    def _choose(self, node: str) -> None:
        card = next((card for card in self._lineage.nodes if card.id == node), None)
        self._chosen, self._node = node, card and _NodePanel(card, self._lineage)

    def _narrow(self) -> kit.View:
        """A selector that is still being typed leaves the picture as it is."""
        selector = self._selector.value.strip()
        if selector == self._lineage.selector:
            return None
        try:
            lineage = self._explorer.graph(selector)
        except Error as error:
            return kit.Line(str(error), "warn")
        if not lineage.nodes:
            return kit.Line(f"Nothing matches {selector}.", "warn")
        self._draw(lineage)
        return None

    def _rebuild(self) -> None:
        try:
            self._outcome = self._explorer.rebuild_stale()
        except Error as error:
            self._outcome = error
        self._draw(self._explorer.graph(self._lineage.selector))


class _NodePanel(Panel):
    def __init__(self, card: Card, lineage: Lineage) -> None:
        self._card, self._explorer = card, lineage.explorer
        tabs = {
            "model": ["Columns", "SQL", "Rows", "Diff", "Keys", "Trace"],
            "snapshot": ["Columns", "SQL", "Rows"],
            "seed": ["Columns", "Rows"],
            "source": ["Columns", "Rows"],
        }.get(card.kind, ["SQL"])
        self._tab = Choice("About the node", {tab: tab for tab in tabs})
        self._column: Select | None = None
        self._opened: dict[str, Panel | Result] = {}

    def view(self) -> Iterator[kit.View]:
        yield kit.Heading(self._card.name, detail=kit.joined(remarks(self._card)))
        yield [finding(each) for each in self._card.findings]
        yield self._tab
        try:
            yield list(self._page(self._tab.value))
        except Error as error:
            yield kit.Line(str(error), "muted")

    def _page(self, tab: str) -> Iterator[kit.View]:
        node = self._card.id
        if tab == "SQL":
            yield kit.Code(self._explorer.sql(node), first_line=1)
        elif tab == "Columns":
            columns = self._explorer.columns(node)
            if self._column is None:
                options = {"": "Follow a column…", **{name: name for name, _ in columns}}
                self._column = Select("Follow a column", options)
            yield Toolbar(self._column)
            if self._column.value:
                yield column_view(self._explorer.column(node, self._column.value))
            else:
                yield kit.Table(("column", "type"), [(n, kind.lower()) for n, kind in columns])
        else:
            if tab not in self._opened:
                result = self._explorer.look(node, _COMMANDS[tab])
                self._opened[tab] = views.panel(result) or result
            opened = self._opened[tab]
            yield opened.view() if isinstance(opened, Panel) else views.view(opened)

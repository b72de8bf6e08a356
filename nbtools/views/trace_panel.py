"""The widget in which a piece of the template is chosen, and the SQL that it made lights up."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from nbtools.results.trace import Piece, Rendering, Trace
from nbtools.views import trace as static
from nbtools.views.kit import Line, SideBySide, View, escape
from nbtools.views.kit.controls import Choice, Panel, Picture, Toolbar, flag, position
from nbtools.views.sql_difference import BLANK_LINES


class TracePanel(Panel):
    style = """
        .nbt.live .pieces [data-value]{border-radius:3px}
        .nbt.live .pieces .tag{color:color-mix(in srgb,var(--info) 68%,currentColor)}
        .nbt.live .pieces [data-value]:hover{background:#8883}
        .nbt.live .pieces .chosen{background:color-mix(in srgb,var(--warn) 30%,#0000)!important}
    """

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._passes = {one.title: one for one in (trace.parse, *trace.builds) if one}
        self._pass = Choice("Pass", {title: title for title in self._passes}, trace.run.title)
        tabs = {"pieces": "Template and SQL"}
        tabs |= {"queries": "Queries"} if any(one.queries for one in trace.builds) else {}
        tabs |= {"calls": f"{trace.call_noun.capitalize()}s"}
        tabs |= {"phases": "Parse and run"} if trace.parse else {}
        tabs |= {"builds": "First and incremental"} if trace.other else {}
        self._tabs = Choice("Show", tabs)
        self._chosen: int | None = None

    def view(self) -> Iterator[View]:
        trace, tab, rendering = self._trace, self._tabs.value, self._passes[self._pass.value]
        shows_one = tab not in ("phases", "builds") and len(self._passes) > 1
        yield static.heading(trace)
        yield static.alerts(trace)
        yield Toolbar(self._tabs, self._pass if shows_one else None)
        if tab == "phases":
            yield static.phases(trace)
        elif tab == "builds":
            yield static.builds(trace)
        elif tab == "queries":
            yield static.queries(rendering.queries, timed=True)
            yield None if rendering.queries else Line("No query is sent.", "muted")
        elif tab == "calls":
            yield static.calls(rendering.calls, rendering.unlisted_calls)
            yield None if rendering.calls else Line("No macro is called.", "muted")
        else:
            yield self._pieces(rendering)

    def _pieces(self, rendering: Rendering) -> Iterator[View]:
        if not rendering.pieces:
            yield static.sql_or_error(rendering)
            return
        template = Picture("Template", self._template(rendering), self._choose)
        sql = Picture("SQL", self._sql(rendering), self._choose)
        yield SideBySide({"Template": template, "SQL": sql})
        if self._chosen is None:
            yield Line("Choose a piece of either side to see its counterpart.", "muted")
            return
        piece = rendering.pieces[self._chosen]
        if not any(rendering.sql[start:end].strip() for start, end in piece.made):
            yield Line(f"This piece makes no SQL in the {rendering.title}.", "muted")
        if piece.is_tag:
            lines = self._lines(piece)
            yield static.calls([call for call in rendering.calls if call.line in lines])
            yield static.queries([q for q in rendering.queries if q.line in lines], timed=True)

    def _choose(self, value: str) -> None:
        index = position(value, len(self._passes[self._pass.value].pieces))
        self._chosen = None if index == self._chosen else index

    def _lines(self, piece: Piece) -> range:
        text, first = self._trace.template, self._trace.first_line
        return range(
            first + text.count("\n", 0, piece.start), first + text.count("\n", 0, piece.end) + 1
        )

    def _template(self, rendering: Rendering) -> str:
        parts = []
        for index, piece in enumerate(rendering.pieces):
            text, is_chosen = self._trace.template[piece.start : piece.end], index == self._chosen
            classes = " ".join(["tag"] * piece.is_tag + ["chosen"] * is_chosen)
            parts.append(
                f'<span class="{classes}" data-value="{index}" role="button" tabindex="0" '
                f'aria-pressed="{flag(is_chosen)}">{escape(text)}</span>'
                if text.strip()
                else text
            )
        return f'<pre class="pieces">{"".join(parts)}</pre>'

    def _sql(self, rendering: Rendering) -> str:
        sql = rendering.sql
        # A block comes before the pieces in its body, so each stretch ends up with the innermost.
        makers = {made: n for n, piece in enumerate(rendering.pieces) for made in piece.made}
        stretches = sorted(makers)
        lit = set(() if self._chosen is None else rendering.pieces[self._chosen].made)
        blanks = dict(blank.span() for blank in BLANK_LINES.finditer(sql))
        edges = {0, len(sql), *blanks, *blanks.values(), *(e for made in makers for e in made)}
        parts, hidden_until = [], 0
        for start, end in pairwise(sorted(edges)):
            hidden_until = blanks.get(start, hidden_until)
            if start < hidden_until:
                continue
            text = escape(sql[start:end])
            index = bisect_right(stretches, (start, len(sql))) - 1
            if index >= 0 and start < stretches[index][1]:
                made = stretches[index]
                chosen = ' class="chosen"' * (made in lit)
                text = f'<span{chosen} data-value="{makers[made]}">{text}</span>'
            parts.append(text)
        return f'<pre class="pieces">{"".join(parts)}</pre>'

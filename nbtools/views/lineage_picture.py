"""The graph as SVG. The static output and the widget show this same picture."""

from collections.abc import Sequence

from nbtools.results.lineage import Card
from nbtools.results.text import width as text_width
from nbtools.views.kit import escape, plural, shortened
from nbtools.views.kit.values import TONE_SIGNS
from nbtools.views.lineage_layout import Place, arrange
from nbtools.views.run import TONES

_HEIGHT, _ROW, _GAP, _MARGIN = 44, 56, 56, 8
_LETTER, _SMALL_LETTER = 8.2, 6.1  # generous widths, in pixels, of a character
_LONGEST_NAME = 40
_SMALLEST_SCALE = 0.6
_STYLE = (
    ".nbt-graph{font-family:inherit;font-size:13px}"
    ".nbt-graph path{fill:none;stroke:#8889;stroke-width:1.2}"
    ".nbt-graph rect{fill:color-mix(in srgb,var(--tone,#888) 9%,var(--jp-layout-color0,#fff));"
    "stroke:var(--tone,#888)}"
    ".nbt-graph .stale rect{stroke-dasharray:5 3;stroke-width:1.5}"
    ".nbt-graph .chosen rect{stroke-width:3}"
    ".nbt-graph text{fill:currentColor;stroke:none;font-weight:600}"
    ".nbt-graph text+text{font-size:11px;font-weight:400;opacity:.75}"
)


def remarks(card: Card) -> list[str]:
    """What is said of a node under its name."""
    how = card.materialized if card.kind == "model" else card.kind.replace("_", " ")
    words = [how, "" if card.rows is None else plural(card.rows, "row")]
    if card.status != "success":
        is_buildable = card.kind in ("model", "seed", "snapshot") and how != "ephemeral"
        words.append(card.status or "not run" * is_buildable)
    words += [plural(len(card.findings), "finding") * bool(card.findings), "stale" * card.is_stale]
    return [word for word in words if word]


def picture(cards: Sequence[Card], chosen: str = "", *, live: bool = False) -> str:
    """With `live`, nodes can be chosen and edges say which nodes they join."""
    index = {card.id: number for number, card in enumerate(cards)}
    edges = [(index[p], index[card.id]) for card in cards for p in card.parents if p in index]
    layout = arrange(len(cards), tuple(edges))
    widths = [0] * layout.columns
    for card, (column, _) in zip(cards, layout.places, strict=True):
        widths[column] = max(widths[column], _width(card))
    lefts = [_MARGIN]
    for width in widths:
        lefts.append(lefts[-1] + width + _GAP)

    def middle(place: Place) -> int:
        return round(_MARGIN + place[1] * _ROW + _HEIGHT / 2)

    def edge(start: int, end: int) -> str:
        place = layout.places[start]
        x, y = lefts[place[0]] + widths[place[0]], middle(place)
        path = f"M{x} {y}"
        for place in [*layout.routes.get((start, end), ()), layout.places[end]]:
            bend, left = (x + lefts[place[0]]) // 2, lefts[place[0]]
            path += f"C{bend} {y} {bend} {middle(place)} {left} {middle(place)}"
            x, y = left + widths[place[0]], middle(place)
            path += "m-6-4 6 4-6 4" if place is layout.places[end] else f"H{x}"
        ends = f' data-ends="{start} {end}"' * live
        return f'<path d="{path}"{ends}/>'

    lines = "".join(edge(start, end) for start, end in edges)
    boxes = "".join(
        _box(card, lefts[place[0]], middle(place), widths[place[0]], card.id == chosen, live)
        for card, place in zip(cards, layout.places, strict=True)
    )
    width, height = (
        lefts[-1] - _GAP + _MARGIN,
        round(layout.rows * _ROW - _ROW + _HEIGHT) + 2 * _MARGIN,
    )
    size = f"width:100%;max-width:{width}px;min-width:{round(width * _SMALLEST_SCALE)}px"
    return (
        f'<svg class="nbt-graph" xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'fill="none" stroke="#888" '  # for a viewer that strips the style sheet
        f'style="{size * (not live)}" role="{"group" if live else "img"}" '
        f'aria-label="Graph of {plural(len(cards), "node")}">'
        f"<style>{_STYLE}</style>{lines}{boxes}</svg>"
    )


def _title(card: Card) -> str:
    return TONE_SIGNS.get(TONES.get(card.status, "plain"), "") + shortened(card.name, _LONGEST_NAME)


def _width(card: Card) -> int:
    text = max(text_width(_title(card)) * _LETTER, len(" · ".join(remarks(card))) * _SMALL_LETTER)
    return max(round(text) + 24, 96)


def _box(card: Card, left: int, middle: int, width: int, is_chosen: bool, live: bool) -> str:
    tone = TONES.get(card.status, "plain")
    if tone != "bad" and (card.is_stale or card.findings):
        tone = "warn"
    classes = f"is-{tone}{' stale' * card.is_stale}{' chosen' * is_chosen}"
    handle = f' data-value="{escape(card.id)}" tabindex="-1" role="button"' * live
    corner = {"source": 0, "seed": 0, "test": 22, "unit_test": 22}.get(card.kind, 7)
    return (
        f'<g class="{classes}" transform="translate({left} {middle - _HEIGHT // 2})"{handle}>'
        f"<title>{escape(card.name)}</title>"
        f'<rect width="{width}" height="{_HEIGHT}" rx="{corner}"/>'
        f'<text x="12" y="19">{escape(_title(card))}</text>'
        f'<text x="12" y="35">{escape(" · ".join(remarks(card)))}</text></g>'
    )

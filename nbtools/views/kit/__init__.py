"""Write a view once, as blocks, and have it as plain text, static HTML or part of a widget."""

from nbtools.errors import plural
from nbtools.results.text import shortened, width
from nbtools.views.kit.as_text import to_text
from nbtools.views.kit.blocks import (
    Block,
    Callout,
    Cell,
    Change,
    Code,
    Facts,
    Fold,
    Heading,
    Items,
    Line,
    Mark,
    Raw,
    SideBySide,
    Span,
    Table,
    Text,
    Tone,
    View,
    badge,
    code,
    joined,
    marked,
    muted,
    strong,
)
from nbtools.views.kit.values import listed
lazy from nbtools.views.kit.as_html import escape, to_html

__all__ = [
    "Block", "Callout", "Cell", "Change", "Code", "Facts", "Fold", "Heading", "Items", "Line",
    "Mark", "Raw", "SideBySide", "Span", "Table", "Text", "Tone", "View", "badge", "code",
    "escape", "joined", "listed", "marked", "muted", "plural", "shortened", "strong", "to_html",
    "to_text", "width",
]  # fmt: skip

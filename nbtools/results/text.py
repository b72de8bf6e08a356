"""How much room a text takes, and how it is cut to fit."""

import unicodedata

from nbtools.errors import scrub


def width(text: str) -> int:
    """How many cells of a terminal the text fills."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


def fits(text: str, room: int) -> bool:
    return len(text) <= room and width(text) <= room


def shortened(text: str, room: int = 60) -> str:
    """Secrets are hidden first, since half of one would not be recognised."""
    text = scrub(text)
    if fits(text, room):
        return text
    kept = text[: room - 1]
    while (excess := width(kept) - room + 1) > 0:
        kept = kept[: -((excess + 1) // 2)]  # a character fills two cells at most
    return kept + "…"

"""Tab completion in nbtools' cells and on its magics' lines."""

import re
from collections.abc import Callable
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher
from IPython.core.interactiveshell import InteractiveShell

from nbtools.completion.bodies import in_cell
from nbtools.completion.candidates import Offer
from nbtools.completion.lines import on_cell_line, on_command_line
from nbtools.load import cells
from nbtools.project import Project

_IDENTIFIER = "nbtools.completion"
_LONGEST_TAG = 4000  # how far back an open tag is looked for
_CELL = re.compile(r"\s*%%(?:nb +)?(\w+)")
_NB_LINE = re.compile(r"\s*%nb +(.*)")
_CELL_LINE = re.compile(r"\s*%%(nb +)?(.*)")


def register(shell: InteractiveShell, get_project: Callable[[], Project]) -> None:
    @context_matcher(priority=100, identifier=_IDENTIFIER)  # type: ignore[untyped-decorator]
    def matcher(context: CompletionContext) -> Any:
        lines = context.full_text.split("\n")[: context.cursor_line]
        before = "\n".join([*lines, context.text_until_cursor])
        offer = offer_for(get_project, before, context.full_text)
        if offer is None:
            return {"completions": []}
        found = [SimpleCompletion(text, type=kind) for text, kind in matching(offer)]
        completions = found[: context.limit] or _Nothing()
        return {
            "completions": completions,
            "matched_fragment": offer.typed,
            "ordered": True,
            "suppress": True,
        }

    completer: Any = shell.Completer
    completer.custom_matchers.append(matcher)


def unregister(shell: InteractiveShell) -> None:
    completer: Any = shell.Completer
    matchers = completer.custom_matchers
    matchers[:] = [one for one in matchers if getattr(one, "matcher_identifier", "") != _IDENTIFIER]


class _Nothing(list[SimpleCompletion]):
    """No completions. IPython would take a plain empty list as leave to offer Python's names."""

    def __len__(self) -> int:
        return 1


def matching(offer: Offer) -> list[tuple[str, str]]:
    typed = _bare(offer.typed)
    found = {text: kind for text, kind in offer.candidates if _bare(text).startswith(typed)}
    return sorted(found.items())


def _bare(text: str) -> str:
    """A name is found by its first letters, though it is put in with its quotes."""
    return text.lstrip('"`').lower()


def offer_for(get_project: Callable[[], Project], before: str, cell: str) -> Offer | None:
    """What may follow `before` in this cell, or None if that is for IPython to say."""
    line = before.rpartition("\n")[2]
    magic = _CELL.match(cell)
    if "\n" not in before.lstrip() and (found := _CELL_LINE.match(line)):
        return on_cell_line(get_project, found[2].split(" "), is_nb=bool(found[1]))
    if magic and magic[1] in cells.MAGICS:
        return in_cell(get_project(), before[-_LONGEST_TAG:], cell)
    if found := _NB_LINE.match(line):
        return on_command_line(get_project(), found[1].split(" "))
    return None

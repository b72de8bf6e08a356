"""The view of `help`."""

from collections.abc import Iterator

from nbtools.results.help import Help
from nbtools.views.kit import Code, Fold, View


def view(result: Help) -> Iterator[View]:
    for topic in result.topics:
        yield Code(topic.usage)
        yield topic.summary or None
        yield Fold("Example", Code(topic.example), open=True) if topic.example else None
        yield Fold(f"Source ({topic.defined_in})", Code(topic.source)) if topic.source else None

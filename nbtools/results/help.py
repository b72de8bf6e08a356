"""What `help` gives."""

from dataclasses import dataclass

from nbtools.results.base import Result


@dataclass(frozen=True, slots=True)
class Topic:
    usage: str
    summary: str = ""
    example: str = ""
    source: str = ""  # of a macro that is not built in
    defined_in: str = ""


@dataclass(frozen=True, repr=False)
class Help(Result):
    topics: tuple[Topic, ...]  # a name such as `test` is both a command and a magic

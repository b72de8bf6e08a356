"""What `compile` gives."""

from dataclasses import dataclass

from nbtools.results.base import Result
from nbtools.results.run import NodeResult


@dataclass(frozen=True, repr=False)
class Compilation(Result):
    nodes: tuple[NodeResult, ...]  # each with its `sql`, `findings` and `messages`
    messages: tuple[str, ...] = ()

"""A way to watch a template render. An ordinary run has no observer, and pays nothing."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from nbtools.engines.relation import Rows
from nbtools.errors import Origin
from nbtools.jinja.macros import Macro


class Place(NamedTuple):
    """A line that is being rendered. `Context.places()` lists them, the outermost first."""

    origin: Origin
    line: int
    macro: Macro | None = None


class Observer:
    """Override what matters. `places` may be called to learn which lines are being rendered."""

    places: Callable[[], list[Place]] = list  # set by the context that it watches

    def macro(
        self, macro: Macro, args: tuple[Any, ...], kwargs: dict[str, Any], call: Callable[[], Any]
    ) -> Any:
        """Surrounds a macro call; what this returns is the macro's result."""
        return call()

    def dispatch(self, name: str, candidates: Sequence[tuple[str, Macro | None]]) -> None:
        """Each `package.prefix__name` in the order of search; the first that exists is chosen."""

    def query(self, sql: str, send: Callable[[], Rows]) -> Rows:
        """Surrounds a query from `run_query`, `statement` or the adapter."""
        return send()

    def used_default(self, sql: str, relation: object, default: Any) -> None:
        """A query was not sent, because its relation is missing."""

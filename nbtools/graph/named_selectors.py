"""selectors.yml: selections that have a name, and may be the default."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import Node
from nbtools.graph.selection import Selector

PREFIX = "selector:"  # how --selector NAME arrives among the words of --select
Selectors = Sequence[Mapping[str, Any]]


def select(
    selector: Selector, named: Selectors, wanted: Iterable[str], unwanted: Iterable[str]
) -> list[Node]:
    """As `Selector.select`, for words that may name one of these."""
    words, unwanted = list(wanted), list(unwanted)
    names = [word.removeprefix(PREFIX) for word in words if word.startswith(PREFIX)]
    if not words and not unwanted:
        names = [one["name"] for one in named if one.get("default") is True]
    if not names:
        return selector.select(words, unwanted)
    try:
        chosen = _Evaluation(selector, named).by_name(names[0])
    except AttributeError, KeyError, TypeError, RecursionError:
        raise Error(
            f"The selector {names[0]} is not as dbt defines one, or names itself."
        ) from None
    return sorted(chosen, key=lambda node: node.id)


class _Evaluation:
    def __init__(self, selector: Selector, named: Selectors) -> None:
        self._selector = selector
        self._definitions = {one["name"]: one["definition"] for one in named}

    def by_name(self, name: str) -> set[Node]:
        if name not in self._definitions:
            hint = did_you_mean(name, self._definitions)
            raise Error(f"selectors.yml has no selector '{name}'.", hint=hint)
        return self._nodes(self._definitions[name])

    def _nodes(self, definition: Any) -> set[Node]:
        if isinstance(definition, str):
            return set(self._selector.select([definition]))
        for key, combine in (("union", set.union), ("intersection", set.intersection)):
            if key in definition:
                parts = definition[key]
                exclusions = [part for part in parts if _is_exclusion(part)]
                taken = [self._nodes(part) for part in parts if not _is_exclusion(part)]
                return combine(*taken).difference(*map(self._excluded, exclusions))
        return self._criterion(definition) - self._excluded(definition)

    def _excluded(self, definition: Mapping[str, Any]) -> set[Node]:
        return {node for part in definition.get("exclude", ()) for node in self._nodes(part)}

    def _criterion(self, criterion: Mapping[str, Any]) -> set[Node]:
        if "method" not in criterion:  # the short form, `tag: nightly`
            method = next(iter(criterion))
            criterion = {"method": method, "value": criterion[method]}
        if criterion["method"] == "selector":
            return self.by_name(criterion["value"])
        term = f"{criterion['method']}:{criterion['value']}"
        if criterion.get("childrens_parents"):
            term = f"@{term}"
        if criterion.get("parents"):
            term = f"{criterion.get('parents_depth', '')}+{term}"
        if criterion.get("children"):
            term = f"{term}+{criterion.get('children_depth', '')}"
        return set(self._selector.select([term], indirect=criterion.get("indirect_selection")))


def _is_exclusion(part: Any) -> bool:
    return isinstance(part, Mapping) and part.keys() == {"exclude"}

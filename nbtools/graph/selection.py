"""dbt's node selection: a space is a union, a comma an intersection, and + follows the graph."""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from nbtools.errors import Error, did_you_mean
from nbtools.graph.dag import Graph
from nbtools.graph.nodes import Node, version_order

type Method = Callable[[Node, str], bool]
INDIRECT_MODES = ("eager", "cautious", "buildable", "empty")
NAMED_BY_KIND = ("exposure", "metric", "saved_query", "semantic_model", "unit_test")
_FILE_ENDINGS = (".sql", ".py", ".csv", ".sqlx")
_TERM = re.compile(
    r"(?P<at>@)?(?:(?P<up>[0-9]{0,6})\+)?(?:(?P<method>[\w.]+):)?"
    r"(?P<value>[^+@:].*?)(?:\+(?P<down>[0-9]{0,6}))?"
)


class Term(NamedTuple):
    method: str
    value: str
    up: int | None = 0  # None is any depth
    down: int | None = 0
    at: bool = False


def parse(text: str) -> Term:
    found = _TERM.fullmatch(text)
    if not found or found["value"].endswith(("+", ":")) or (found["at"] and "+" in text):
        raise Error(
            f"'{text}' is not a selector.",
            hint="Selectors look like orders, +orders, orders+2, @orders, tag:daily or a,b.",
        )
    value = found["value"]
    implied = "path" if "/" in value else "file" if value.endswith(_FILE_ENDINGS) else "fqn"
    up, down = (_depth(found[side]) for side in ("up", "down"))
    return Term(found["method"] or implied, value, up, down, bool(found["at"]))


def _depth(digits: str | None) -> int | None:
    return 0 if digits is None else int(digits) if digits else None


class Selector:
    """Applies selectors to a graph. `methods` adds to the built-in ones, as `state` does."""

    def __init__(
        self, graph: Graph, indirect: str = "eager", methods: Mapping[str, Method] | None = None
    ) -> None:
        self._graph, self._indirect = graph, indirect
        self._methods = {**_METHODS, **(methods or {})}
        self.unmatched: list[str] = []

    def select(
        self, select: Iterable[str] = (), exclude: Iterable[str] = (), indirect: str | None = None
    ) -> list[Node]:
        wanted, unwanted = (" ".join(words).split() for words in (select, exclude))
        indirect = indirect or self._indirect
        chosen = self._union(wanted, indirect) if wanted else set(self._graph.nodes)
        return [self._graph.nodes[id] for id in sorted(chosen - self._union(unwanted, indirect))]

    def _union(self, words: list[str], indirect: str) -> set[str]:
        chosen: set[str] = set()
        for word in words:
            terms = [self._reach(parse(part)) for part in word.split(",")]
            found = set.intersection(*(ids | self._tests(ids, indirect) for ids in terms))
            if not found:
                self.unmatched.append(word)
            chosen |= found
        return chosen | self._tests(chosen, "cautious") if indirect == "cautious" else chosen

    def _reach(self, term: Term) -> set[str]:
        matches, walk = self._method(term.method), self._graph.walk
        ids = {node.id for node in self._graph if matches(node, term.value)}
        if term.at:
            ids.update(list(walk(ids, up=False)))
            return {*ids, *walk(ids, up=True)}
        return {*ids, *walk(ids, up=True, depth=term.up), *walk(ids, up=False, depth=term.down)}

    def _tests(self, ids: set[str], indirect: str) -> set[str]:
        """The tests that come with these nodes."""
        graph = self._graph
        tests = {id for id in graph.walk(ids, up=False, depth=1) if graph.nodes[id].is_test}
        if indirect in ("eager", "empty"):
            return tests if indirect == "eager" else set()
        available = {*ids, *graph.walk(ids, up=True)} if indirect == "buildable" else ids
        return {id for id in tests if available.issuperset(graph.walk([id], up=True, depth=1))}

    def _method(self, name: str) -> Method:
        if name.startswith("config."):
            return lambda node, value: _config(node.config, name.split(".")[1:], value)
        if name == "package":
            return lambda node, value: fnmatchcase(
                node.package, {"this": self._graph.root}.get(value, value)
            )
        if name not in self._methods:
            known = [*self._methods, "package", "config.KEY"]
            hint = did_you_mean(name, known) or f"The methods are {', '.join(sorted(known))}."
            raise Error(f"'{name}:' is not a selection method that nbtools has.", hint=hint)
        return self._methods[name]


def _fqn(node: Node, value: str) -> bool:
    if value.isidentifier() and value not in node.fqn and not value.startswith(node.name):
        return False  # the usual case, settled quickly
    if node.kind == "source" or (node.kind == "operation" and node.language == "sql"):
        return False
    if value == node.name or (not node.version and value in node.fqn[-1:]):
        return True
    if node.version and value in (f"{node.name}.v{node.version}", f"{node.name}_v{node.version}"):
        return True
    names = (".".join(node.fqn), ".".join(node.fqn[1:]))
    if any(wildcard in value for wildcard in "*?["):
        return any(fnmatchcase(name, value) for name in (*names, node.name))
    return any(f"{name}.".startswith(f"{value}.") for name in names)


def _path(node: Node, value: str) -> bool:
    """Whether the glob matches the node's file, a folder above it, or its YAML file."""
    steps, patterns = PurePosixPath(node.path).parts, PurePosixPath(value).parts
    described_in = PurePosixPath(node.properties.get("patch_path") or "").parts
    if len(described_in) == len(patterns) > 0 and _starts_with(described_in, patterns):
        return True
    if "**" in patterns:
        at = patterns.index("**")
        rest = patterns[at + 1 :]
        is_below = all(map(fnmatchcase, steps, patterns[:at], strict=False))
        return is_below and any(_starts_with(steps[n:], rest) for n in range(at, len(steps)))
    return _starts_with(steps, patterns)


def _starts_with(steps: tuple[str, ...], patterns: tuple[str, ...]) -> bool:
    return len(steps) >= len(patterns) and all(map(fnmatchcase, steps, patterns, strict=False))


def _file(node: Node, value: str) -> bool:
    path = PurePosixPath(node.path)
    return fnmatchcase(path.name, value) or fnmatchcase(path.stem, value)


def _source(node: Node, value: str) -> bool:
    """By SOURCE, SOURCE.TABLE or PACKAGE.SOURCE.TABLE."""
    if node.kind != "source":
        return False
    if value.count(".") > 1 and fnmatchcase(f"{node.package}.{node.name}", value):
        return True
    return fnmatchcase(node.name, value) or fnmatchcase(node.name, f"{value}.*")


def _config(setting: Any, keys: list[str], value: str) -> bool:
    for key in keys:
        setting = setting.get(key) if isinstance(setting, Mapping) else None
    settings = setting if isinstance(setting, list) else [setting]
    return any(str(one).lower() == value.lower() for one in settings if one is not None)


def _test_type(node: Node, value: str) -> bool:
    if node.kind != "test":
        return node.kind == "unit_test" and value == "unit"
    return value in ("data", "generic" if "test_metadata" in node.properties else "singular")


def _version(node: Node, value: str) -> bool:
    version, latest = node.version, node.latest_version
    if version is None or latest is None:
        return value == "none" and node.kind == "model"
    is_older = version_order(version) < version_order(latest)
    return value == ("latest" if version == latest else "old" if is_older else "prerelease")


def _of_kind(kind: str) -> Method:
    def matches(node: Node, value: str) -> bool:
        package, _, pattern = value.rpartition(".")
        names = (node.name, *node.fqn[-1:])  # a unit test's has its model's version
        is_near = node.kind == kind and fnmatchcase(node.package, package or "*")
        return is_near and any(fnmatchcase(name, pattern) for name in names)

    return matches


_METHODS: Mapping[str, Method] = {
    "fqn": _fqn,
    "path": _path,
    "file": _file,
    "source": _source,
    "test_type": _test_type,
    "version": _version,
    "tag": lambda node, value: any(fnmatchcase(tag, value) for tag in node.tags),
    "resource_type": lambda node, value: node.kind == value,
    "group": lambda node, value: _config(node.config, ["group"], value),
    "access": lambda node, value: _config(node.config, ["access"], value),
    "test_name": lambda node, value: _config(node.properties, ["test_metadata", "name"], value),
    **{kind: _of_kind(kind) for kind in NAMED_BY_KIND},
}

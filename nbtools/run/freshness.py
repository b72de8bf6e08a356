"""Whether what is built still matches what is defined."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from nbtools.graph.nodes import Node
from nbtools.jinja.runtime import Runtime
from nbtools.jinja.scope import digest
from nbtools.run.ledger import Build, Ledger

type State = Literal["fresh", "unbuilt", "edited", "outdated"]  # outdated: a parent has changed


class Freshness:
    def __init__(self, runtime: Runtime, ledger: Ledger) -> None:
        self._runtime, self._graph, self._ledger = runtime, runtime.graph, ledger

    def state(self, node: Node) -> State:
        if not is_built(node):
            return "fresh"
        if (build := self._build(node)) is None:
            return "unbuilt"
        if self._is_edited(node, build):
            return "edited"
        return "fresh" if node.kind == "seed" or build.inputs == self.inputs(node) else "outdated"

    def stale(self) -> list[Node]:
        """Every built node that is out of date, or that reads one which is."""
        changed = [node.id for node in self._graph if self.state(node) in ("edited", "outdated")]
        ids = {*changed, *self._graph.walk(changed, up=False)}
        return self._built(self._graph.in_order(self._graph.nodes[id] for id in ids))

    def stale_after(self, nodes: Sequence[Node], *, just_built: bool = False) -> list[Node]:
        """The built nodes that an edit to these, or a run of them, has left out of date."""
        found: dict[Node, None] = {}
        fresh = set(nodes) if just_built else set()
        for node in nodes:
            is_stale = node not in fresh and self._is_stale(node)
            for first in [node] if is_stale else self._readers(node):
                if first not in found and first not in fresh and self._is_stale(first):
                    found.update(dict.fromkeys([first, *self._graph.descendants(first)]))
        return self._built(found)

    def needed_before(self, node: Node) -> list[Node]:
        """The ancestors that are unbuilt or edited, and those between them and the node."""
        absent = self._absent_ancestors(node)
        needed: dict[Node, None] = {}
        for one in self._graph.ancestors(node):
            build = self._build(one) if is_built(one) else None
            is_due = is_built(one) and (one in absent or not build or self._is_edited(one, build))
            if is_due or (needed and any(parent in needed for parent in self._graph.parents(one))):
                needed[one] = None
        return [one for one in needed if is_built(one)]

    def definition(self, node: Node, reads: Iterable[str]) -> str:
        """A digest of all the text that the node's SQL is made from."""
        scope = self._runtime.scope
        inlined = [
            (one.fingerprint, one.database, one.schema, one.alias)
            for one in self._upstream(node)[0]
        ]
        return digest((node.fingerprint, scope.digest(reads, node.package), inlined))

    def inputs(self, node: Node) -> str:
        builds = [self._build(parent) for parent in self._upstream(node)[1]]
        return digest([build and (build.definition, build.inputs) for build in builds])

    def _build(self, node: Node) -> Build | None:
        return self._ledger.get(self._runtime.relation(node))

    def _built(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if is_built(node) and self._build(node)]

    def _is_edited(self, node: Node, build: Build) -> bool:
        return build.definition != self.definition(node, build.reads)

    def _is_stale(self, node: Node) -> bool:
        return self.state(node) in ("edited", "outdated")

    def _readers(self, node: Node) -> Iterator[Node]:
        for child in self._graph.children(node):
            yield from self._readers(child) if child.is_ephemeral else [child]

    def _upstream(self, node: Node) -> tuple[list[Node], list[Node]]:
        """The sources and ephemeral models in the node's SQL, and the built nodes that it reads."""
        reached = dict.fromkeys(self._graph.parents(node))
        waiting = list(reached)
        for one in waiting:
            if one.is_ephemeral:
                new = [parent for parent in self._graph.parents(one) if parent not in reached]
                reached.update(dict.fromkeys(new))
                waiting += new
        return [one for one in reached if not is_built(one)], list(filter(is_built, reached))

    def _absent_ancestors(self, node: Node) -> set[Node]:
        """Those dropped from outside, and views over a frame, which must read it afresh."""
        absent: set[Node] = set()
        waiting = self._upstream(node)[1]
        seen = set(waiting)
        for one in waiting:
            found, build = self._runtime.engine.find(self._runtime.relation(one)), self._build(one)
            if not found or (build and FRAME in build.reads):
                absent.add(one)
            if not found or found.kind == "view":
                new = [parent for parent in self._upstream(one)[1] if parent not in seen]
                seen.update(new)
                waiting += new
        return absent


FRAME = "frame:"  # among the reads of a view that holds a copy of a frame


def is_built(node: Node) -> bool:
    """Whether the node is one that leaves a relation."""
    return node.is_referable and not node.is_ephemeral

"""The nodes of a project, and who reads whom.

Edges are found from names when asked for, and remembered until the graph's shape changes. So an
edit to a model's SQL costs the same in a project of any size.
"""

import graphlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import REFERABLE_KINDS, Node, Ref
from nbtools.graph.tables import Tables


class Undefined(Error):
    """A name finds no node."""


class Graph:
    def __init__(self) -> None:
        self.root = ""  # the project's own package
        self.shape = 0  # rises when a node comes or goes, or changes its refs or its place
        self._is_root_first = True
        self.nodes: dict[str, Node] = {}  # by id; the enabled ones
        self._named: defaultdict[str, list[Node]] = defaultdict(list)  # the disabled too
        self.tables = Tables()
        self._readers: defaultdict[str, set[str]] = defaultdict(set)
        self._private: set[str] = set()
        self._parents: dict[str, list[str]] = {}
        self._reach: dict[tuple[str, str], list[str]] = {}

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes.values())

    def search_from(self, root: str, *, is_root_first: bool) -> None:
        """Name the root, and say whether its nodes hide a package's from that package itself."""
        if (root, is_root_first) != (self.root, self._is_root_first):
            self.root, self._is_root_first = root, is_root_first
            self._reshaped()

    def replace(self, old: Sequence[Node], new: Sequence[Node]) -> None:
        for node in old:
            self._named[node.name].remove(node)
            if self.nodes.get(node.id) is node:
                self._leave(node)
        twins = ((node, other) for node in old for other in self._named[node.name])
        uncovered = [
            other for node, other in twins if other.id == node.id or _stands_in(node, other)
        ]
        for node in new:
            self._named[node.name].append(node)
        for node in (*new, *uncovered):
            if node.is_enabled and node.id in self.nodes and _stands_in(node, self.nodes[node.id]):
                self._leave(self.nodes[node.id])
            if node.is_enabled and node.id not in self.nodes:
                self.nodes[node.id] = node
                self.tables.add(node)
                if node.config.get("access") == "private":
                    self._private.add(node.id)
                for ref in node.refs:
                    self._readers[ref.name].add(node.id)
        if len(old) != len(new) or list(map(_shape, old)) != list(map(_shape, new)):
            self._reshaped()

    def _reshaped(self) -> None:
        self.shape += 1
        self._parents.clear()
        self._reach.clear()

    def _leave(self, node: Node) -> None:
        del self.nodes[node.id]
        self.tables.remove(node)
        self._private.discard(node.id)
        for ref in node.refs:
            self._readers[ref.name].discard(node.id)

    def find(self, ref: Ref, reader: Node | None = None) -> Node | None:
        """The enabled node that a ref names, unless it could mean several."""
        if ref.kind == "id":
            return self.nodes.get(ref.name)
        found = self._enabled_candidates(ref)
        if len(found) < 2:
            return found[0] if found else None
        if ref.kind == "table" and found[0].declared:
            return None
        own = reader.package if reader else self.root
        packages = (self.root, own) if self._is_root_first else (own, self.root)
        nearest = (node for package in packages for node in found if node.package == package)
        return next(nearest, None if ref.kind == "ref" else found[0])

    def named(self, name: str) -> Node:
        """The node that a user means by a name or an id."""
        found = self.find(Ref(name)) or self.nodes.get(name)
        found = found or next((n for n in self._named.get(name, ()) if n.is_enabled), None)
        if found:
            return self.nodes[found.id]
        *qualifiers, table = name.split(".")
        project, schema = [None, None, *qualifiers][-2:]
        actions = [
            n for n in self.tables.find(Ref(table, "table", project, schema=schema)) if n.declared
        ]
        if len(actions) == 1:
            return actions[0]
        if self._named.get(name):
            raise Error(f"'{name}' is disabled.")
        hint = did_you_mean(name, (node.name for node in self))
        raise Undefined(f"Nothing named '{name}' is defined.", hint=hint)

    def parents(self, node: Node) -> list[Node]:
        return [self.nodes[id] for id in self._parent_ids(node.id)]

    def children(self, node: Node) -> list[Node]:
        return [self.nodes[id] for id in self._child_ids(node.id)]

    def ancestors(self, node: Node) -> list[Node]:
        """In an order in which they can be built."""
        if (node.id, "up") not in self._reach:
            self._reach[node.id, "up"] = self._sorted([node.id])[:-1]
        return [self.nodes[id] for id in self._reach[node.id, "up"]]

    def descendants(self, node: Node) -> list[Node]:
        """The nearest first."""
        if (node.id, "down") not in self._reach:
            self._reach[node.id, "down"] = list(self.walk([node.id], up=False))
        return [self.nodes[id] for id in self._reach[node.id, "down"]]

    def walk(self, ids: Iterable[str], *, up: bool, depth: int | None = None) -> Iterator[str]:
        """The ids that can be reached from these in one or more steps, at most `depth`."""
        step = self._parent_ids if up else self._child_ids
        seen: set[str] = set()
        level, steps = set(ids), 0
        while level and steps != depth:
            level = {near for id in level for near in step(id)} - seen
            seen |= level
            steps += 1
            yield from sorted(level)

    def in_order(self, nodes: Iterable[Node]) -> list[Node]:
        """Parents before children, even through nodes that are not among these."""
        wanted = {node.id for node in nodes}
        return [self.nodes[id] for id in self._sorted(wanted) if id in wanted]

    def with_gates(self, nodes: Iterable[Node]) -> list[Node]:
        """These, and the assertions that must pass before they are built."""
        found = dict.fromkeys(nodes)
        for node in [node for node in found if node.declared]:
            found.update(dict.fromkeys(filter(lambda parent: parent.is_test, self.parents(node))))
        return list(found)

    def unresolved(self, node: Node) -> list[Ref]:
        if not node.declared and len(self._parent_ids(node.id)) == len(node.refs):
            return []
        return [ref for ref in node.refs if self.find(ref, node) is None]

    def check(self, nodes: Iterable[Node], is_frame: Callable[[str], bool]) -> None:
        """Raise the first thing that keeps these nodes from being built."""
        for node in nodes:
            self.check_name(node)
            self.tables.check(node)
            if self._private:
                self._check_access(node)
            for ref in self.unresolved(node):
                may_dangle = node.is_test and not node.declared
                if not may_dangle and not (ref.may_be_frame and is_frame(ref.name)):
                    raise self.missing(ref, node)

    def _check_access(self, node: Node) -> None:
        for parent in () if node.is_test else self.parents(node):
            group = parent.config.get("group")
            if parent.id in self._private and group and node.config.get("group") != group:
                message = f"{parent.name} is private to the group {group}."
                raise Error(message, origin=node.origin, line=node.origin.line_of(parent.name))

    def check_name(self, node: Node) -> None:
        for other in self._named[node.name]:
            if other is not node and _are_namesakes(node, other):
                raise Error(
                    f"'{node.name}' is already the name of a {other.kind} ({other.origin.label}).",
                    origin=node.origin,
                    hint=f"Choose another name, or first run %nb drop {node.name}." * node.in_cell,
                )

    def missing(self, ref: Ref, reader: Node) -> Error:
        """The error for a ref that finds nothing."""
        line = reader.origin.line_of(ref.name.rpartition(".")[2])
        if ref.kind == "table":
            return self.tables.missing(ref).at(reader.origin, line)
        if found := self._enabled_candidates(ref):
            choices = " or ".join(str(ref._replace(package=node.package)) for node in found)
            return Error(f"{ref} could mean {choices}.", origin=reader.origin, line=line)
        if self._candidates(ref):
            return Error(f"{ref} names a node that is disabled.", origin=reader.origin, line=line)
        kinds = {"source"} if ref.kind == "source" else REFERABLE_KINDS
        hints = [
            did_you_mean(
                ref.name, (node.name for node in self if node.kind in kinds and node is not reader)
            )
        ]
        if ref.kind == "source":
            hints.append(
                f"Declare it under sources: in {'a %%yaml cell' if reader.in_cell else 'YAML'}."
            )
        elif reader.in_cell:
            hints.append(f"If '{ref.name}' is in another cell, run that cell first.")
        message = f"{ref} names nothing that is defined."
        return Undefined(message, origin=reader.origin, line=line, hint=" ".join(hints).strip())

    def _enabled_candidates(self, ref: Ref) -> list[Node]:
        return [node for node in self._candidates(ref) if self.nodes.get(node.id) is node]

    def _candidates(self, ref: Ref) -> list[Node]:
        if ref.kind == "table":
            return self.tables.find(ref)
        found = [
            node
            for node in self._named.get(ref.name, ())
            if (node.kind == "source" if ref.kind == "source" else node.is_referable)
            and ref.package in (None, node.package)
            and node.version == (ref.version or node.latest_version)
        ]
        if found or ref != Ref(ref.name):
            return found
        actions = self.tables.find(Ref(ref.name, "table"))  # a declaration, or a renamed table
        return [a for a in actions if len(actions) == 1 and a.declared and a.kind != "operation"]

    def _parent_ids(self, id: str) -> list[str]:
        if id not in self._parents:
            node, parents = self.nodes[id], []
            for ref in node.refs:
                if parent := self.find(ref, node):
                    parents += [parent.id, *(self._tests_on(parent) if ref.with_tests else ())]
            self._parents[id] = list(dict.fromkeys(parents))
        return self._parents[id]

    def _tests_on(self, node: Node) -> list[str]:
        tests = (self.nodes[id] for id in sorted(self._may_read(node)))
        return [
            test.id
            for test in tests
            if test.kind == "test" and any(self.find(ref, test) is node for ref in test.refs)
        ]

    def _child_ids(self, id: str) -> list[str]:
        node = self.nodes[id]
        readers = self._may_read(node)
        for tested in self.parents(node) if node.is_test and self.tables.has_actions else ():
            readers |= self._may_read(tested)
        return sorted(reader for reader in readers if id in self._parent_ids(reader))

    def _may_read(self, node: Node) -> set[str]:
        names = {node.name, node.id}
        if self.tables.has_actions:
            for one in (node, *self.tables.at(node.schema or "", node.alias)):
                names.update(table.name for table in one.table_names)
        return {reader for name in names for reader in self._readers.get(name, ())}

    def _sorted(self, ids: Iterable[str]) -> list[str]:
        """These and all their ancestors, level by level."""
        ids = list(ids)
        sorter = graphlib.TopologicalSorter(
            {id: self._parent_ids(id) for id in (*ids, *self.walk(ids, up=True))}
        )
        try:
            sorter.prepare()
        except graphlib.CycleError as error:
            raise self._cycle([self.nodes[id] for id in reversed(error.args[1])]) from None
        order: list[str] = []
        while level := sorted(sorter.get_ready()):
            order += level
            sorter.done(*level)
        return order

    @staticmethod
    def _cycle(nodes: list[Node]) -> Error:
        path = " -> ".join(node.name for node in nodes)
        itself = "${self()}" if nodes[0].declared else "{{ this }}"
        return Error(
            f"These read one another in a cycle: {path}.",
            origin=nodes[0].origin,
            line=nodes[0].origin.line_of(nodes[1].name),
            hint=f"A model reads its own table as {itself}." * (len(nodes) == 2),
        )


def _shape(node: Node) -> tuple[object, ...]:
    place = node.database, node.schema, node.alias, node.is_ephemeral, node.declared
    audience = node.config.get("access"), node.config.get("group")
    return node.id, node.refs, node.is_enabled, node.latest_version, place, audience


def _stands_in(cell: Node, action: Node) -> bool:
    """Whether a cell takes the place of an opened Dataform workspace's action."""
    return cell.id == action.id and cell.in_cell and bool(action.declared) and not action.in_cell


def _are_namesakes(one: Node, other: Node) -> bool:
    if not (one.is_enabled and other.is_enabled) or _stands_in(one, other):
        return False
    same_scope = (one.package, one.version) == (other.package, other.version)
    return one.id == other.id or (same_scope and one.is_referable and other.is_referable)

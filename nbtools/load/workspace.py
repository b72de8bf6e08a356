"""The definitions are the state; the graph is derived from them, and only as far as needed.

Deriving a definition notes what it read: macros, vars, YAML entries. When one of those changes,
just its readers are derived again.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from nbtools.errors import Error, Origin
from nbtools.graph.dag import Graph
from nbtools.graph.nodes import Node
from nbtools.inputs.yaml_text import read_mapping
from nbtools.jinja.macros import Macro, blocks, read_macros
from nbtools.jinja.scope import NOTEBOOK, Invocation, Scope
from nbtools.load import derive, properties, shapes
from nbtools.load.definitions import Definition, Key
from nbtools.load.parser import Parser
lazy from nbtools.engines.worker import Stopped
lazy from nbtools.jinja import failures, sandbox
lazy from nbtools.jinja.context import Context

_LANGUAGES = ("model", "snapshots", "sqlx")
_DESCRIBED_ONCE = (":models", ":seeds", ":snapshots", ":sources", ":unit_tests")


class Workspace:
    def __init__(self, target: Mapping[str, Any]) -> None:
        self.scope = Scope(target)
        self.definitions: dict[Key, Definition] = {}
        self.problems: dict[Key, Error] = {}  # why a definition gives no nodes
        self._graph = Graph()
        self._tell_graph_of_settings()
        self._model_files: dict[str, Definition] = {}  # by name; a cell may stand in for one
        self._entries: defaultdict[Key, dict[Key, Definition]] = defaultdict(dict)  # by their YAML
        self._entries_of: dict[Key, list[Key]] = {}
        self._projects: dict[str | None, Definition] = {}
        self._nodes: dict[Key, list[Node]] = {}
        self._reads: dict[Key, set[str]] = {}
        self._readers: defaultdict[str, set[Key]] = defaultdict(set)
        self._env: dict[str, str | None] = {}
        self._dirty: dict[Key, None] = {}
        self._checked_revision = 0

    @property
    def graph(self) -> Graph:
        self._derive_what_changed()
        return self._graph

    def _derive_what_changed(self) -> None:
        try:
            while self._dirty:
                for key in list(self._dirty):
                    self._derive(key)
                    del self._dirty[key]  # only now, so that Stop leaves the rest waiting
        except KeyboardInterrupt:
            raise Stopped from None

    def define(
        self, definition: Definition, instead_of: Key | None = None, *, to_run: bool = False
    ) -> Key:
        """Add or replace a cell's definition. If it does not parse, nothing changes."""
        definition = self._standing_in(definition)
        key = definition.key
        # A model that is written again in another language is the same model.
        twins = [key._replace(kind=kind) for kind in _LANGUAGES if key.kind in _LANGUAGES]
        others = (one for one in (instead_of, *twins) if one and one != key)
        replaced = [one for one in others if one in self.definitions]
        before = {one: self.definitions.get(one) for one in (*replaced, key)}
        try:
            for one in replaced:
                self.forget(one)
            self._put(key, definition)
            graph = self.graph
            for own in (key, *self._entries_of.get(key, ())):
                if own in self.problems:
                    raise self.problems[own]
                for node in self._nodes.get(own, ()):
                    graph.check_name(node)
                    if to_run and node.is_enabled:  # else a later cell may yet move it
                        graph.tables.check(node)
        except BaseException:
            for one, old in reversed(before.items()):
                self._put(one, old)
            raise
        return key

    def sync(self, changed: Iterable[Definition], removed: Iterable[Key] = ()) -> None:
        """Take in files. One that does not parse is a problem, which `check` raises."""
        for key in removed:
            old = self.definitions.get(key)
            if old and (file := self._model_files.get(old.name)) and file.key == key:
                del self._model_files[old.name]
            if not (old and old.in_cell):
                self._put(key, None)
        for definition in sorted(
            changed, key=lambda one: (one.kind != "project", bool(one.package))
        ):
            key = definition.key
            if key.kind == "model" and (
                definition.package is None or definition.name not in self._model_files
            ):
                self._model_files[definition.name] = definition
            if not (key in self.definitions and self.definitions[key].in_cell):
                try:
                    self._put(key, definition)
                except Error as error:
                    self._put(key, None)
                    self._dirty.pop(key)
                    self._replace_nodes(key, [])
                    self.problems[key] = error

    def forget(self, key: Key) -> None:
        """Remove a definition. If it was a cell that stood in for a file, the file is back."""
        old = self.definitions.get(key)
        file = self._model_files.get(old.name) if old and old.in_cell and old.path else None
        self._put(key, None)
        if file:
            self._put(file.key, file)

    def begin(self, invocation: Invocation) -> None:
        """Start a command, whose vars and environment may differ from the last one's."""
        old, new = (  # as they print, since 1 == 1.0 == True
            {(name, repr(value)) for name, value in one.vars.items()}
            for one in (self.scope.invocation, invocation)
        )
        self.scope.begin(invocation)
        self._changed(["vars"] if old != new else [])  # JavaScript may read any of them
        self._changed(f"var:{name}" for name, _ in old ^ new)
        self._changed(
            f"env:{name}" for name, was in self._env.items() if os.environ.get(name) != was
        )

    def retarget(self, target: Mapping[str, Any]) -> None:
        if target != self.scope.target:
            self.scope.target = target
            self._everything_changed()

    def check(self) -> None:
        """Raise the first thing that does not parse."""
        self._derive_what_changed()
        if self.problems:
            raise next(iter(self.problems.values()))
        if self._checked_revision != self.scope.revision:
            self._refuse_repeats()
            self._checked_revision = self.scope.revision

    def _refuse_repeats(self) -> None:
        """A later cell replaces an earlier one, but files have no order."""
        named = [
            (f"The macro {macro.name}", macro.package, macro.block.origin)
            for key, macros in self.scope.macros.by_owner.items()
            if isinstance(key, Key) and key.kind == "macros" and not self.definitions[key].in_cell
            for macro in macros
        ]
        named += [
            (
                f"{key.name}, under {key.kind.removeprefix(properties.ENTRY)},",
                str(key.package),
                entry.origin,
            )
            for key, entries in self._entries.items()
            if len(entries) > 1 and key.kind.endswith(_DESCRIBED_ONCE)
            for entry in entries.values()
            if not entry.in_cell
        ]
        firsts: dict[tuple[str, str], Origin] = {}
        for what, package, origin in named:
            if first := firsts.get((what, package)):
                raise Error(f"{what} is also defined in {first.label}.", origin=origin)
            firsts[what, package] = origin

    def nodes_of(self, key: Key) -> list[Node]:
        """A definition's nodes; a YAML text's are those of its entries."""
        self._derive_what_changed()
        keys = (key, *self._entries_of.get(key, ()))
        return [node for one in keys for node in self._nodes.get(one, ())]

    def definition_of(self, node: Node) -> Definition:
        """The cell or file, or for a node from YAML the entry, that gave this node."""
        key = next(key for key, nodes in self._nodes.items() if node in nodes)
        return self.definitions[key]

    def entry(self, package: str | None, section: str, name: str) -> Definition | None:
        """What YAML says of a node. As in dbt, another package's will do, the root's first."""
        for owner in (package, None, *self._projects):
            entry = self.definitions.get(Key(owner, properties.ENTRY + section, name))
            if entry and (owner == package or not self._has_own(owner, name)):
                return entry
        return None

    def _has_own(self, package: str | None, name: str) -> bool:
        own = (one for one in self.definitions.values() if one.package == package)
        return any(one.name == name and one.key.kind in (*_LANGUAGES, "seed") for one in own)

    def project_definition(self, package: str | None) -> Definition | None:
        return self._projects.get(package)

    def _standing_in(self, cell: Definition) -> Definition:
        file = self._model_files.get(cell.name) if cell.key.kind == "model" else None
        if file is None:
            return cell
        return replace(cell, package=file.package, path=file.path, folders=file.folders)

    def _put(self, key: Key, definition: Definition | None) -> None:
        """Whatever can fail comes before the first change."""
        if key.kind == "yaml":
            self._put_entries(key, properties.entries(definition) if definition else {})
        elif key.kind == "project":
            self._put_project(key, definition)
        elif key.kind in ("macros", "snapshots"):
            macros = self._macros(definition) if definition else []
            self._changed(f"macro:{name}" for name in self.scope.macros.put(key, macros))
        elif key.kind == "docs" and definition:
            docs = {
                b.name: b.body.text.strip() for b in blocks(definition.origin) if b.kind == "docs"
            }
            self.scope.docs.update(docs)
            self._changed(f"doc:{name}" for name in docs)
        self._store(key, definition)

    def _store(self, key: Key, definition: Definition | None) -> None:
        self.definitions.pop(key, None)
        if definition:
            self.definitions[key] = definition
        self._dirty[key] = None
        self._dirty.update(dict.fromkeys(self._readers.get(f"kind:{key.kind}", ())))

    def _macros(self, definition: Definition) -> list[Macro]:
        macros = list(read_macros(definition.origin, definition.package or self.scope.root))
        for macro in macros if definition.in_cell else ():
            failures.compiled(sandbox.MACROS, macro.source, macro)
        return macros

    def _put_entries(self, owner: Key, new: Mapping[Key, Definition]) -> None:
        old = self._entries_of.pop(owner, [])
        for key in old:
            del self._entries[key][owner]
        for key, entry in new.items():
            self._entries[key][owner] = entry
        self._entries_of[owner] = list(new)
        for key in dict.fromkeys((*old, *new)):
            self._store(key, next(reversed(self._entries[key].values()), None))
            self._changed([f"{key.kind}:{key.name}"])

    def _put_project(self, key: Key, definition: Definition | None) -> None:
        """A cell's settings lie over those of the opened project's file."""
        others = [d for k, d in self.definitions.items() if k[:2] == key[:2] and k != key]
        layers = sorted(filter(None, [*others, definition]), key=lambda one: one.in_cell)
        settings: dict[str, Any] = {}
        for layer in layers:
            settings = _overlaid(settings, self._settings(layer))
        self._projects.pop(key.package, None)
        if layers:
            self._projects[key.package] = layers[-1]
        if key.package is None:
            self._rename_root(str(settings.get("name") or NOTEBOOK))
        self.scope.settings[key.package or self.scope.root] = settings
        self._tell_graph_of_settings()
        self._everything_changed()

    def _tell_graph_of_settings(self) -> None:
        is_own_first = self.scope.flag("require_ref_searches_node_package_before_root")
        self._graph.search_from(self.scope.root, is_root_first=not is_own_first)

    def _settings(self, definition: Definition) -> dict[str, Any]:
        origin, settings = definition.origin, read_mapping(definition.origin)
        context = Context(self.scope)
        context.sees_project_vars = False
        for key in ("name", "dispatch", "quoting", "dialect"):
            if key in settings:
                settings[key] = context.value(settings[key], origin)
        shapes.check(settings, shapes.PROJECT, origin)
        return settings

    def _rename_root(self, name: str) -> None:
        scope = self.scope
        if name != scope.root:
            scope.settings.pop(scope.root, None)
            scope.root = name
            for key, definition in self.definitions.items():
                if key.kind == "macros" and key.package is None:
                    scope.macros.put(key, self._macros(definition))

    def _changed(self, reads: Iterable[str]) -> None:
        for read in reads:
            self.scope.revision += 1
            self._dirty.update(dict.fromkeys(self._readers.get(read, ())))

    def _everything_changed(self) -> None:
        self.scope.revision += 1
        self._dirty.update(dict.fromkeys(self.definitions))

    def _derive(self, key: Key) -> None:
        self.problems.pop(key, None)
        for read in self._reads.pop(key, ()):
            self._readers[read].discard(key)
        nodes: list[Node] = []
        if definition := self.definitions.get(key):
            parser = Parser(self, definition)
            try:
                nodes = derive.nodes(parser)
            except Error as error:
                self.problems[key] = error.at(definition.origin)
            self._reads[key] = parser.reads
            for read in parser.reads:
                self._readers[read].add(key)
                if read.startswith("env:"):
                    self._env[read[4:]] = os.environ.get(read[4:])
        self._replace_nodes(key, nodes)

    def _replace_nodes(self, key: Key, nodes: list[Node]) -> None:
        self._graph.replace(self._nodes.pop(key, []), nodes)
        if nodes:
            self._nodes[key] = nodes


def _overlaid(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return {**below, **{key: _overlaid(below.get(key), value) for key, value in above.items()}}

"""Deriving one node: its properties, its config from every layer, its refs and its place."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from nbtools import dialects
from nbtools.errors import Error, Origin
from nbtools.graph import config as configs
from nbtools.graph.nodes import Kind, Node
from nbtools.graph.slips import slips
from nbtools.jinja.scope import digest
from nbtools.load.definitions import Definition
from nbtools.load.properties import ENTRY
lazy from nbtools.jinja.context import Context
lazy from nbtools.jinja.manifest import node_dict
lazy from nbtools.jinja.parsing import ParseContext
lazy from nbtools.load.workspace import Workspace

_SECTIONS = {"analysis": "analyses", "test": "data_tests", "saved_query": "saved_queries"}
_UNRENDERED = frozenset({"tests", "data_tests", *configs.HOOKS, "pre_hook", "post_hook"})
_RENDERED_PROPERTIES = frozenset(
    """name description database schema identifier data_type enabled quote quoting
    loaded_at_field""".split()  # noqa: SIM905
)
_NO_EFFECT_ON_ROWS = ("tags", "docs", "group", "access")


class Parser:
    """Derives one definition's nodes, and notes all that it read, so as to know when to again."""

    def __init__(self, workspace: Workspace, definition: Definition) -> None:
        self.workspace, self.scope, self.definition = workspace, workspace.scope, definition
        self.package = definition.package or self.scope.root
        self.reads: set[str] = set()
        self._slips: list[str] = []

    def definitions(self, kind: str) -> list[Definition]:
        """Every definition of a kind. This one is derived again when any of them changes."""
        self.reads.add(f"kind:{kind}")
        return [one for one in self.workspace.definitions.values() if one.kind == kind]

    def draft(self, kind: Kind, name: str, **fields: Any) -> Node:
        """A node before its template, config or place is known."""
        definition = self.definition
        known: dict[str, Any] = {
            "id": f"{kind}.{self.package}.{name}",
            "origin": definition.origin,
            "path": definition.file,
            "fqn": (self.package, *definition.folders, name),
            "in_cell": definition.in_cell,
            "script_marks": definition.script_marks,
        }
        return Node(kind=kind, name=name, package=self.package, **known | fields)

    def described(self, kind: Kind, name: str, **fields: Any) -> Node:
        """A draft with what YAML says of it."""
        section = section_of(kind)
        self.reads.add(f"{ENTRY}{section}:{name}")
        entry = self.workspace.entry(self.definition.package, section, name)
        if entry is None:
            return self.draft(kind, name, **fields)
        properties = {**self.properties(entry.body, entry), "patch_path": entry.path}
        if (version := properties.get("version")) is None:
            return self.draft(kind, name, properties=properties, **fields)
        node = self.draft(kind, properties["name"], properties=properties, **fields)
        return node.but(id=f"{node.id}.v{version}", fqn=(*node.fqn, f"v{version}"))

    def properties(self, entry: Mapping[str, Any], within: Definition) -> dict[str, Any]:
        origin = within.origin
        found = {
            key: self.rendered(value, origin)
            if key in _RENDERED_PROPERTIES and "{" in str(value)
            else value
            for key, value in entry.items()
        }
        if entry.get("columns"):
            named = ({**column, "name": str(column["name"])} for column in entry["columns"])
            found["columns"] = [self.properties(column, within) for column in named]
        lifted = {key: entry[key] for key in ("meta", "tags", "access", "group") if key in entry}
        found["config"] = self.rendered_config({**lifted, **(entry.get("config") or {})}, within)
        return found

    def rendered(self, value: Any, origin: Origin, *, with_project_vars: bool = True) -> Any:
        context = Context(self.scope, self.package)
        context.sees_project_vars = with_project_vars
        try:
            return context.value(value, origin)
        finally:
            self.reads |= context.reads

    def rendered_config(self, config: configs.Config, within: Definition) -> dict[str, Any]:
        """Hooks stay as written, to be rendered when they run."""
        self._check_for_slips(config, within)
        return {
            key: value
            if key in _UNRENDERED or not isinstance(value, str | list | dict)
            else self.rendered(value, within.origin, with_project_vars=within.kind != "project")
            for key, value in config.items()
        }

    def _check_for_slips(self, config: configs.Config, within: Definition) -> None:
        origin = within.origin
        for key, written, meant in slips(config):
            if key == written or not self._is_custom(key, written):
                what = "a config" if key == written else f"a value of {key}"
                error = Error(
                    f"'{written}' is not {what}.",
                    origin=origin,
                    line=origin.line_of(written),
                    hint=f"Did you mean '{meant}'?",
                )
                if within.in_cell:
                    raise error
                self._slips.append(str(error))

    def _is_custom(self, key: str, value: str) -> bool:
        names = {
            "materialized": [f"materialization_{value}_{to}" for to in ("default", "duckdb")],
            "incremental_strategy": [f"get_incremental_{value.replace('+', '_')}_sql"],
        }.get(key, [])
        self.reads.update(f"macro:{name}" for name in names)
        return any(map(self.scope.macros.written, names))

    def parsed(
        self,
        node: Node,
        visit: Callable[[ParseContext], object] | None = None,
        strongest: configs.Config | None = None,
    ) -> Node:
        """The whole node. `visit` finds its refs and config; by default it renders its text."""
        below, above = self._layers(node)
        above += [self.definition.config, strongest or {}]
        context = ParseContext(self.scope, node.but(config=configs.merge(*below, *above)))
        try:
            visit(context) if visit else context.learn()
            for own in context.configs:
                self._check_for_slips(own, self.definition)
            config = configs.merge(*below, *context.configs, *above)
            if dialect := config.get("dialect") or self.scope.setting("dialect"):
                config["dialect"] = dialects.check(dialect)
            for hook in (hook for key in configs.HOOKS for hook in config.get(key, ())):
                context.render(node.origin.part(hook["sql"]))
            for parent in _foreign_parents(node):
                context.value(f"{{{{ {parent} }}}}", node.origin)
            node = node.but(config=config, refs=tuple(dict.fromkeys((*node.refs, *context.refs))))
            database, schema, alias = self._place(node, context)
        finally:
            self.reads |= context.reads
        noticed, self._slips = dict.fromkeys(self._slips), []
        return node.but(
            database=database,
            schema=schema,
            alias=alias,
            reads=frozenset(context.reads),
            slips=tuple(noticed),
            fingerprint=self._fingerprint(node),
        )

    def config(self, node: Node) -> dict[str, Any]:
        """The config of a node that has no template."""
        below, above = self._layers(node)
        return configs.merge(*below, *above)

    def _layers(self, node: Node) -> tuple[list[configs.Config], list[configs.Config]]:
        """The configs that a node's own config() beats, and those that beat it."""
        defaults = configs.DEFAULTS.get(node.kind, configs.DEFAULTS["source"])
        own = self._project_layers(node, self.definition.package)
        root = self._project_layers(node, None) if self.definition.package else []
        return [defaults, *own, node.properties.get("config") or {}], root

    def _project_layers(self, node: Node, package: str | None) -> list[configs.Config]:
        project = self.workspace.project_definition(package)
        settings = self.scope.settings.get(package or self.scope.root, {})
        tree = settings.get(section_of(node.kind))
        tree = tree or (settings.get("tests") if node.kind == "test" else None)
        if not tree or not project:
            return []
        return [
            self.rendered_config(layer, project)
            for layer in configs.project_layers(tree, node.fqn)
            if layer
        ]

    def _place(self, node: Node, context: ParseContext) -> tuple[str | None, str, str]:
        config, target = node.config, self.scope.target
        own_name = f"{node.name}_v{node.version.replace('.', '_')}" if node.version else node.name
        names = []
        for part, usual in (("database", None), ("schema", target["schema"]), ("alias", own_name)):
            spellings, reads = _naming_macros(part, target["type"])
            context.reads |= reads
            if fixed := node.kind == "snapshot" and config.get(f"target_{part}"):
                names.append(fixed)
            elif config.get(part) is None and not any(map(self.scope.macros.written, spellings)):
                names.append(usual)  # what the built-in macro would say, without compiling it
            else:
                context.node = node
                macro = context.macro(spellings[0])
                assert macro
                name = context.call(macro, config.get(part), node_dict(node, self.scope))
                names.append(str(name).strip())
        database, schema, alias = names
        return None if database == target["database"] else database, schema, alias

    def _fingerprint(self, node: Node) -> str:
        config = {key: value for key, value in node.config.items() if key not in _NO_EFFECT_ON_ROWS}
        is_enforced = config.get("contract", {}).get("enforced")
        contract = node.properties.get("columns") if is_enforced else ()
        return digest((node.origin.text.strip(), config, contract, self.definition.stamp))


def section_of(kind: str) -> str:
    return _SECTIONS.get(kind, f"{kind}s")


@cache
def _naming_macros(part: str, adapter: str) -> tuple[list[str], frozenset[str]]:
    """The macros that may choose a node's database, schema or alias, and the reads of them."""
    names = [f"{prefix}generate_{part}_name" for prefix in ("", "default__", f"{adapter}__")]
    return names, frozenset(f"macro:{name}" for name in names)


def _foreign_parents(node: Node) -> Iterator[str]:
    """The `to` of each foreign key, as in `ref('orders')`, but for one to the model itself."""
    if node.kind == "model":
        for owner in (node.properties, *(node.properties.get("columns") or ())):
            for constraint in owner.get("constraints") or ():
                to = constraint.get("to") if isinstance(constraint, dict) else None
                if to and not re.search(rf"""['"]{re.escape(node.name)}['"]""", str(to)):
                    yield to

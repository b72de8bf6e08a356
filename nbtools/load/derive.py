"""The nodes that each kind of definition gives."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from nbtools.errors import Origin
from nbtools.graph import config as configs
from nbtools.graph.nodes import Kind, Node, Ref
from nbtools.jinja.macros import blocks
from nbtools.load.parser import Parser, section_of
from nbtools.load.properties import ENTRY
lazy from nbtools.jinja.parsing import ParseContext
lazy from nbtools.load import data_tests, dataform, python_models, unit_tests

type Deriver = Callable[[Parser], Iterable[Node]]
RUN_HOOKS = ("on-run-start", "on-run-end")


def nodes(parser: Parser) -> list[Node]:
    deriver = _DERIVERS.get(parser.definition.kind)
    return list(deriver(parser)) if deriver else []


def _templated(parser: Parser) -> Iterator[Node]:
    definition = parser.definition
    yield parser.parsed(parser.described(cast(Kind, definition.kind), definition.name))


def _seed(parser: Parser) -> Iterator[Node]:
    node = parser.described("seed", parser.definition.name, body=parser.definition.body)
    yield parser.parsed(node, visit=lambda context: None)


def _snapshot_blocks(parser: Parser) -> Iterator[Node]:
    for block in blocks(parser.definition.origin):
        if block.kind == "snapshot":
            file = parser.definition.name
            fqn = (parser.package, *parser.definition.folders, file, block.name)
            yield parser.parsed(
                parser.described("snapshot", block.name, origin=block.body, fqn=fqn)
            )


def _snapshot_entry(parser: Parser) -> Iterator[Node]:
    definition = parser.definition
    if relation := definition.body.get("relation"):
        line = definition.origin.part(str(relation)).first_line
        select = Origin(definition.origin.label, f"select * from {{{{ {relation} }}}}", line)
        yield parser.parsed(parser.described("snapshot", definition.name, origin=select))
    yield from _tests_of_entry(parser)


def _tests_of_entry(parser: Parser) -> Iterable[Node]:
    entry = parser.properties(parser.definition.body, parser.definition)
    version = entry.get("version")
    tested = Ref(str(entry["name"]), version=None if version is None else str(version))
    return () if "is_second_name" in entry else data_tests.generic_tests(parser, entry, tested)


def _source(parser: Parser) -> Iterator[Node]:
    definition = parser.definition
    table = parser.properties(definition.body, definition)
    source = parser.properties(table.pop("source"), definition)
    shared = {key: source.get(key) for key in ("loader", "loaded_at_field", "freshness")}
    properties = {
        **shared,
        **table,
        "source_name": source["name"],
        "source_description": source.get("description", ""),
        "quoting": {**(source.get("quoting") or {}), **(table.get("quoting") or {})},
        "config": configs.merge({}, source["config"], table["config"]),
    }
    fqn = (parser.package, *definition.folders, str(source["name"]), str(table["name"]))
    node = parser.draft(
        "source", f"{source['name']}.{table['name']}", properties=properties, fqn=fqn
    )
    config = parser.config(node)
    database = source.get("database")
    yield node.but(
        config=config,
        database=None if database == parser.scope.target["database"] else database,
        schema=str(source.get("schema") or source["name"]),
        alias=str(table.get("identifier") or table["name"]),
        fingerprint=repr((config["meta"], config.get("external_location"))),
    )
    yield from data_tests.generic_tests(parser, properties, Ref(node.name, "source"), config)


def _passive(kind: str) -> Deriver:
    """Exposures and the like are never built, but selectors and macros see them."""

    def derive(parser: Parser) -> Iterator[Node]:
        definition = parser.definition
        entry = parser.properties(definition.body, definition)
        node = parser.draft(cast(Kind, kind), definition.name, properties=entry)
        context = ParseContext(parser.scope, node)
        for call in [*(entry.get("depends_on") or ()), entry.get("model")]:
            if isinstance(call, str) and call.lstrip().startswith(("ref", "source")):
                context.value(f"{{{{ {call} }}}}", definition.origin)
        yield node.but(config=parser.config(node), refs=tuple(context.refs))

    return derive


def _run_hooks(parser: Parser) -> Iterator[Node]:
    origin = parser.definition.origin
    for moment in RUN_HOOKS:
        hooks: Any = parser.scope.setting(moment, parser.package) or []
        for index, sql in enumerate([hooks] if isinstance(hooks, str) else hooks):
            name = f"{parser.package}-{moment}-{index}"
            node = parser.draft("operation", name, origin=origin.part(sql), path="dbt_project.yml")
            yield parser.parsed(node, strongest={"tags": moment}).but(body=(moment, index))


_PASSIVE_KINDS = ("exposure", "metric", "semantic_model", "saved_query", "group")
_DERIVERS: dict[str, Deriver] = {
    "model": _templated,
    "test": _templated,
    "analysis": _templated,
    "seed": _seed,
    "snapshots": _snapshot_blocks,
    "project": _run_hooks,
    # The lambdas leave these modules unloaded until a project needs them.
    "python": lambda parser: python_models.derive(parser),
    **dict.fromkeys(("sqlx", "includes", "dataform"), lambda parser: dataform.derive(parser)),
    f"{ENTRY}models": _tests_of_entry,
    f"{ENTRY}seeds": _tests_of_entry,
    f"{ENTRY}snapshots": _snapshot_entry,
    f"{ENTRY}sources": _source,
    f"{ENTRY}unit_tests": lambda parser: unit_tests.derive(parser),
    **{ENTRY + section_of(kind): _passive(kind) for kind in _PASSIVE_KINDS},
}

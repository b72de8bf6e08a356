"""Nodes as the plain dicts that templates know as `model` and `graph`."""

from collections.abc import Iterable
from copy import deepcopy
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any

from nbtools.engines.relation import Relation
from nbtools.graph.dag import Graph
from nbtools.graph.nodes import Node
from nbtools.jinja.manifest_defaults import completed
from nbtools.jinja.scope import Scope

_SECTIONS = {
    "source": "sources",
    "exposure": "exposures",
    "metric": "metrics",
    "semantic_model": "semantic_models",
    "saved_query": "saved_queries",
    "group": "groups",
    "function": "functions",
}


def node_dict(node: Node, scope: Scope, parents: Iterable[Node] = ()) -> dict[str, Any]:
    """A copy, so that a template which changes it changes nothing else."""
    database = node.database or scope.target["database"]
    config, properties = deepcopy((dict(node.config), dict(node.properties)))
    macros = (scope.macros.written(key[6:]) for key in node.reads if key.startswith("macro:"))
    code = node.origin.text.strip()
    checksum = (
        "" if "test_metadata" in properties else sha256(code.encode(errors="replace")).hexdigest()
    )
    entry = {
        "patch_path": None,
        "description": "",
        **properties,
        "unique_id": node.id,
        "name": node.name.partition(".")[2] if node.kind == "source" else node.name,
        "resource_type": node.kind,
        "package_name": node.package,
        "original_file_path": node.path,
        "path": node.path
        if node.kind == "source"
        else "/".join(PurePosixPath(node.path).parts[1:]),
        "fqn": list(node.fqn),
        "database": database,
        "schema": node.schema,
        "identifier" if node.kind == "source" else "alias": node.alias,
        "relation_name": str(Relation(database, node.schema, node.alias)),
        "language": node.language,
        "raw_code": code,
        "checksum": {"name": "sha256" if checksum else "none", "checksum": checksum},
        "config": config,
        "unrendered_config": config,
        "tags": node.tags,
        **{key: config.get(key) for key in ("meta", "group", "contract", "docs")},
        "refs": [
            {"name": ref.name, "package": ref.package, "version": ref.version}
            for ref in node.refs
            if ref.kind == "ref"
        ],
        "sources": [ref.name.split(".", 1) for ref in node.refs if ref.kind == "source"],
        "depends_on": {
            "nodes": [parent.id for parent in parents],
            "macros": sorted(f"macro.{macro}" for found in macros for macro in found),
        },
    }
    return completed(node.kind, entry)


def without_nulls(entry: dict[str, Any]) -> dict[str, Any]:
    """As dbt gives `model`: what is not set is undefined there, though it is none in `graph`."""
    entry = {**entry, "config": {k: v for k, v in entry["config"].items() if v is not None}}
    return {key: value for key, value in entry.items() if value is not None}


def graph_dict(graph: Graph, scope: Scope) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {name: {} for name in ("nodes", *_SECTIONS.values())}
    for node in graph:
        if node.kind != "unit_test" and not (node.is_test and graph.unresolved(node)):
            entry = node_dict(node, scope, graph.parents(node))
            sections[_SECTIONS.get(node.kind, "nodes")][node.id] = entry
    _link_metrics(sections["metrics"], sections["semantic_models"])
    return sections


def _link_metrics(metrics: dict[str, Any], semantic_models: dict[str, Any]) -> None:
    """A metric depends on the semantic model of its measure, or on the metrics that it names."""
    by_name = {metric["name"]: id for id, metric in metrics.items()}
    by_measure = {
        measure.get("name"): id
        for id, model in semantic_models.items()
        for measure in model.get("measures") or ()
    }
    for metric in metrics.values():
        params = metric["type_params"]
        inputs = [params["numerator"], params["denominator"], *(params.get("metrics") or ())]
        names = (one["name"] if isinstance(one, dict) else one for one in inputs)
        parents = [by_measure.get((params["measure"] or {}).get("name")), *map(by_name.get, names)]
        metric["depends_on"]["nodes"] += dict.fromkeys(filter(None, parents))

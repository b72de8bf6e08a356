"""What dbt leaves in target/, for the tools that read it: compiled SQL and run_results.json."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbtools.engines.relation import Relation
from nbtools.errors import scrub
from nbtools.graph.nodes import REFERABLE_KINDS, Node
from nbtools.results.run import NodeResult
lazy from nbtools.jinja.functions import DBT_VERSION
lazy from nbtools.load.workspace import Workspace

_SCHEMA = "https://schemas.getdbt.com/dbt/run-results/v6.json"


def write_compiled(folder: Path, workspace: Workspace, results: Sequence[NodeResult]) -> None:
    nodes, made = workspace.graph.nodes, set()
    for result in results:
        if result.sql and result.id in nodes:
            file = folder.joinpath("compiled", *_compiled_path(nodes[result.id]))
            if file.parent not in made:
                file.parent.mkdir(parents=True, exist_ok=True)
                made.add(file.parent)
            file.write_text(scrub(result.sql), encoding="utf-8")


def _compiled_path(node: Node) -> list[str]:
    """A file that holds many nodes becomes a folder. No name leads out of target/."""
    parts = [node.package, *node.path.split("/")]
    if (
        node.language == "sqlx"
        or not node.path.endswith((".sql", ".py"))
        or node.kind == "snapshot"
    ):
        parts.append(f"{node.alias or node.name}.sql")
    return [part.replace("/", "_").replace("\\", "_") for part in parts if part.strip(".")]


def write_run_results(
    folder: Path, workspace: Workspace, results: Sequence[NodeResult], seconds: float
) -> None:
    invocation = workspace.scope.invocation
    document = {
        "metadata": {
            "dbt_schema_version": _SCHEMA,
            "dbt_version": DBT_VERSION,
            "generated_at": _moment(datetime.now(UTC)),
            "invocation_id": invocation.id,
            "invocation_started_at": _moment(invocation.started_at),
            "env": {},
        },
        "results": [_entry(workspace, result) for result in results],
        "elapsed_time": seconds,
        "args": {"which": invocation.which, "target": workspace.scope.target["name"]},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "run_results.json").write_text(json.dumps(document), encoding="utf-8")


def _entry(workspace: Workspace, result: NodeResult) -> dict[str, Any]:
    node, relation = workspace.graph.nodes.get(result.id), None
    if node and node.kind in REFERABLE_KINDS and not node.is_ephemeral:
        database = node.database or workspace.scope.target["database"]
        relation = scrub(str(Relation(database, node.schema, node.alias)))
    return {
        "unique_id": result.id,
        "status": result.status,
        "message": str(result.error) if result.error else _message(result),
        "failures": result.failures,
        "execution_time": result.seconds,
        "timing": [],
        "thread_id": "MainThread",
        "adapter_response": {},
        "compiled": bool(result.sql) or None,
        "compiled_code": scrub(result.sql) or None,
        "relation_name": relation,
        "batch_results": None,
    }


def _message(result: NodeResult) -> str | None:
    if result.status == "warn":
        return f"Got {result.failures} results"
    return "OK" if result.status == "success" else None


def _moment(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")

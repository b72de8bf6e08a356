"""What building nodes gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from nbtools.errors import Error
from nbtools.results.base import Finding, Result, Table

if TYPE_CHECKING:
    from nbtools.graph.nodes import Node
    from nbtools.results.diff import Diff

type Status = Literal[
    "success", "error", "skipped", "partial success", "pass", "warn", "fail", "no-op"
]


@dataclass(repr=False)
class NodeResult(Result):
    """One node's run, filled in as it goes. The statuses are dbt's."""

    id: str
    name: str
    kind: str  # model, seed, snapshot, test, unit_test, operation
    status: Status = "success"
    materialized: str = ""
    mode: Literal["full", "incremental", ""] = ""
    strategy: str = ""
    relation: str = ""  # schema.name
    row_count: int | None = None
    preview: Table | None = None  # the first rows built, or a test's failing rows
    failures: int | None = None
    sql: str = ""
    diff: Diff | None = None
    findings: list[Finding] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)  # what templates logged, and our notes
    error: Error | None = None
    seconds: float = 0.0  # for run_results.json; never shown, so that outputs repeat

    @property
    def failed(self) -> bool:
        return self.error is not None or self.status in ("error", "fail", "partial success")


class RunResults(Result, list[NodeResult]):
    """The nodes of one command, in the order in which they ran."""

    def __init__(self, results: Iterable[NodeResult] = ()) -> None:
        super().__init__(results)
        self.focus: NodeResult | None = None  # a cell's own node, shown in full
        self.messages: list[str] = []
        self.stale: list[str] = []  # the models that this run left out of date
        self.stale_loads: list[str] = []  # those of them that a run only adds to
        self.stale_command = "run"  # the one that would build them

    def note_stale(self, nodes: Sequence[Node]) -> None:
        self.stale = [node.name for node in nodes]
        self.stale_loads = [node.name for node in nodes if node.materialized == "incremental"]
        self.stale_command = "run" if all(node.kind == "model" for node in nodes) else "build"

    @property
    def exit_code(self) -> int:
        return int(any(result.failed for result in self))


class RunFailed(Error):
    """Some nodes failed. The message gives each failure; `results` has the whole run."""

    def __init__(self, results: RunResults) -> None:
        failures = [result for result in results if result.failed]
        super().__init__("\n\n".join(str(result.error or result.name) for result in failures))
        self.results = results


@dataclass(repr=False)
class Progress:
    """How far a run has come. The runner writes it; a view on another thread reads it."""

    total: int = 0
    current: str = ""
    finished: list[NodeResult] = field(default_factory=list)

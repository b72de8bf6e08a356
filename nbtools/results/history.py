"""A model's past runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from nbtools.errors import Error
from nbtools.results.base import Result
from nbtools.results.diff import Diff


@dataclass(frozen=True, slots=True)
class PastRun:
    number: int
    mode: str  # full or incremental
    strategy: str
    row_count: int  # of the table afterwards
    undone: bool = False
    diff: Diff | None = None  # None when the table was too large for one to be kept

    @property
    def counts(self) -> Mapping[str, int] | None:
        return self.diff.counts if self.diff else None


@dataclass(frozen=True, repr=False)
class History(Result):
    model: str
    runs: tuple[PastRun, ...]  # oldest first

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, index: int) -> PastRun:
        return self.runs[index]

    def diff(self, number: int) -> Diff:
        run = next((run for run in self.runs if run.number == number), None)
        if run is None:
            raise Error(f"The history of {self.model} has no run {number}.")
        if run.diff is None:
            raise Error(
                f"No diff was kept of run {number} of {self.model}: the table is too large.",
                hint="The config diff_max_rows sets the size up to which a rebuild is compared.",
            )
        return run.diff


@dataclass(frozen=True, eq=False, repr=False)
class RunDiff(Diff):
    """The diff of one run, which knows of the others."""

    history: Callable[[], History] | None = None

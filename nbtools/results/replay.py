"""A model's life, batch by batch."""

from collections.abc import Iterable
from dataclasses import dataclass

from nbtools.results.base import Finding, Result
from nbtools.results.diff import Diff
from nbtools.results.drift import Drift
from nbtools.results.text import shortened


@dataclass(frozen=True, repr=False)
class ReplayStep(Result):
    """One run, which saw the source's batches 1 to `number`."""

    number: int
    by: str
    batch: str  # the value that the batch's rows share
    source_rows: int  # in this batch
    rows: int  # in the model after the run
    diff: Diff
    drift: Drift
    findings: tuple[Finding, ...] = ()


class Replay(Result, list[ReplayStep]):
    def __init__(self, model: str, source: str, by: str, steps: Iterable[ReplayStep]) -> None:
        super().__init__(steps)
        self.model, self.source, self.by = model, source, by

    @property
    def steps(self) -> list[ReplayStep]:
        return list(self)

    @property
    def first_drift(self) -> ReplayStep | None:
        return next((step for step in self if step.drift.drifted), None)

    @property
    def summary(self) -> str:
        step = self.first_drift
        if step is None:
            return f"{self.model} equals its full refresh after every batch."
        return (
            f"{self.model} first goes wrong on the batch {self.by} = {shortened(step.batch)} "
            f"(step {step.number} of {len(self)})."
        )

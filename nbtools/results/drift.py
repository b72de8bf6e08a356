"""How a table differs from its full refresh, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nbtools.errors import Error, did_you_mean
from nbtools.results.diff import ChangedRow, Diff


@dataclass(frozen=True, slots=True)
class Reason:
    """Why one group of rows drifted."""

    code: str
    message: str
    cure: str
    diff: Diff

    @property
    def counts(self) -> Mapping[str, int]:
        return self.diff.counts

    @property
    def rows(self) -> int:
        return self.diff.total

    @property
    def sample(self) -> tuple[ChangedRow, ...]:
        return self.diff.sample


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Diff):
    """The changes that would turn the table into its full refresh: a lost row is `inserted`."""

    reasons: tuple[Reason, ...] = ()
    # The columns that depend on the clock or on chance, with why. They are not compared.
    volatile: Mapping[str, str] = field(default_factory=dict)

    @property
    def drifted(self) -> bool:
        return bool(self.total or any(c.added or c.removed for c in self.column_changes))

    @property
    def exit_code(self) -> int:
        return int(self.drifted)

    def only(self, code: str) -> Diff:
        """The rows that have this reason."""
        diffs = {reason.code: reason.diff for reason in self.reasons}
        if code not in diffs:
            raise Error(f"No rows drifted for the reason '{code}'.", hint=did_you_mean(code, diffs))
        return diffs[code]

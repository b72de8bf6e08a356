"""A script as models: what each statement became, and how the two compare."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from nbtools.results.base import Notice, Result, Table

type Status = Literal["converted", "no effect", "not converted"]
type Outcome = Literal["equal", "different", "script failed", "random", "chance", "overflow"]


@dataclass(frozen=True)
class Conversion:
    """One statement of the script, and what became of it."""

    line: int
    text: str
    status: Status
    sql: str = ""  # its part of the models
    models: tuple[str, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class Trial:
    """The script and the models, run on one set of inputs."""

    inputs: str
    outcome: Outcome
    detail: str = ""
    runs: int = 1


@dataclass(frozen=True)
class CounterExample:
    """Inputs on which a model and the script disagree, cut down as far as they would go."""

    message: str
    inputs: tuple[Table, ...] = ()
    vars: Mapping[str, str | None] = field(default_factory=dict)
    only_script: Table | None = None  # rows that the script leaves and the model does not
    only_model: Table | None = None


@dataclass(frozen=True)
class Verdict:
    trials: tuple[Trial, ...] = ()
    counter_example: CounterExample | None = None

    @property
    def equal(self) -> tuple[Trial, ...]:
        return tuple(trial for trial in self.trials if trial.outcome == "equal")

    @property
    def set_aside(self) -> tuple[Trial, ...]:
        """The trials on which the script has no one result to compare with."""
        return tuple(t for t in self.trials if t.outcome not in ("equal", "different"))

    @property
    def holds(self) -> bool:
        is_repeatable = all(trial.outcome != "chance" for trial in self.trials)
        return bool(self.equal) and is_repeatable and self.counter_example is None


class Outputs(dict[str, str]):
    """The model for each table. A table may be looked up in any case, with or without a schema."""

    def __missing__(self, table: str) -> str:
        name = table.lower()
        alike = [key for key in self if f".{name}".endswith(f".{key}") or key.endswith(f".{name}")]
        if name not in self and len(alike) != 1:
            raise KeyError(table)
        return self[name if name in self else alike[0]]


@dataclass(frozen=True, repr=False, eq=False)
class Migration(Result):
    """The models for a script. They are compared with it when the verdict is first asked for."""

    models: dict[str, str]
    outputs: Outputs
    sources: str  # YAML, or nothing if the project has all the sources already
    statements: tuple[Conversion, ...]
    notes: tuple[str, ...]
    verify: Callable[[], Verdict]
    define: Callable[[], Notice]
    checked: tuple[str, ...] = ()  # the user's own models, if they were checked in place of ours
    written: tuple[str, ...] = ()  # files
    applied: str = ""  # what `--apply` did

    @property
    def not_converted(self) -> tuple[Conversion, ...]:
        return tuple(each for each in self.statements if each.status == "not converted")

    @cached_property
    def verdict(self) -> Verdict:
        return self.verify()

    @property
    def verified(self) -> bool:
        """Every statement was converted, and gave equal rows on the inputs tried. Not a proof."""
        return not self.not_converted and self.verdict.holds

    @property
    def cells(self) -> list[str]:
        """Notebook cells that define the sources and the models."""
        sources = [f"%%yaml\n{self.sources}"] if self.sources else []
        models = (f"%%model {name}\n{sql}" for name, sql in self.models.items())
        return [cell.rstrip() for cell in (*sources, *models)]

    @property
    def exit_code(self) -> int:
        return 0 if self.verified else 1

    def apply(self) -> Notice:
        """Define the models and their sources in the project. Nothing is built until it is run."""
        return self.define()

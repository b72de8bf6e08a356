"""Run the script and the models on the same inputs, and look for a row that differs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from nbtools.analysis.diff import compare
from nbtools.engines.relation import Relation, quote
from nbtools.errors import Error
from nbtools.migrate.checking.builder import Builder
from nbtools.migrate.checking.native import Native, NoResult
from nbtools.migrate.checking.samples import RECIPES, Generator, Recipe, Sample, smaller
from nbtools.migrate.rewriting.dml import SOFT_DELETE_FLAG
from nbtools.migrate.rewriting.flow import Table
from nbtools.migrate.rewriting.plan import Plan
from nbtools.results import base
from nbtools.results.migration import CounterExample, Trial, Verdict

RUNS = 3  # of an incremental model: the first build, and two that start from stored rows
ROWS_SHOWN = 8
_LONG_SCRIPT, _ENOUGH_IF_LONG = 60, 4  # statements; sets of inputs that were equal
_SHRINKING_WORK = 400  # statements run while cutting a counter-example down
_ORDERS = ("", "order by all", "order by all desc nulls first", "order by hash(given)")


@dataclass(frozen=True)
class _Mismatch:
    run: int
    message: str
    table: Table | None = None  # if its rows differ
    is_overflow: bool = False


class Verifier:
    def __init__(
        self, plan: Plan, builder: Builder, models: Mapping[Table, str], *, is_ours: bool
    ) -> None:
        """Our own models must also have the table's column order and types."""
        self.plan, self.builder, self.models, self.is_ours = plan, builder, models, is_ours
        self.engine = builder.engine
        incremental = [table for table, name in models.items() if builder.is_incremental(name)]
        self.runs = RUNS if incremental else 1
        self.native = Native(self.engine, plan, [t for t in incremental if not t.is_rebuilt])
        self.generator = Generator(self.engine, plan.clues)
        self.inputs = plan.inputs
        # If a model written by hand ignores the table's starting rows, the script gets none.
        self.unread = {
            table.input
            for table in models
            if not is_ours and table.input and not builder.reads(table.input)
        }

    def verify(self, own: Sample | None) -> Verdict:
        trials: list[Trial] = []
        found: tuple[Sample, _Mismatch] | None = None
        for sample in self._samples(own, trials):
            trial, mismatch = self._try(sample)
            trials.append(trial)
            if mismatch:
                found = sample, mismatch
                if (
                    not own or sample.label != own.label
                ):  # or go on, for an example that can be cut down
                    break
        return Verdict(tuple(trials), found and self._counter_example(*found))

    def _samples(self, own: Sample | None, trials: list[Trial]) -> Iterator[Sample]:
        if own:
            values = self.generator.vars(self.plan.parameters, varies=False)
            yield self._fitted(replace(own, runs=[*own.runs] * min(self.runs, 2), vars=values))
        if not self.inputs and not self.plan.parameters:
            yield Sample("the script's own rows", [{}] * self.runs, {})
            return
        columns = (column for table in self.models for column in table.shape.columns)
        required = frozenset(column.name.lower() for column in columns if column.is_required)
        is_long = len(self.plan.actions) > _LONG_SCRIPT
        for recipe in RECIPES:
            if is_long and sum(trial.outcome == "equal" for trial in trials) >= _ENOUGH_IF_LONG:
                return
            yield self._generated(recipe)
            # Fewer rows, and no NULL where a table refuses one: less for the script to trip over.
            for size in (3, 2) if self.inputs and recipe.size < 10 else ():
                if trials[-1].outcome in ("script failed", "random"):
                    label = f"{recipe.label}, {size} to a table"
                    yield self._generated(
                        replace(recipe, label=label, size=size, never_null=required)
                    )
        # Agreement on empty tables alone would say nothing.
        if self.inputs and any(trial.outcome == "equal" for trial in trials):
            if self.runs > 1 or len(self.inputs) > 1:
                yield self._generated(Recipe("some tables empty", 4, nulls=0.1, empties=0.5))
            yield self._generated(Recipe("all tables empty", 0))

    def _generated(self, recipe: Recipe) -> Sample:
        return self._fitted(
            self.generator.sample(recipe, self.inputs, self.plan.parameters, self.runs)
        )

    def _fitted(self, sample: Sample) -> Sample:
        lasting = {table.input for table in self.native.lasting}
        runs = [
            {
                each: [] if each in self.unread else rows
                for each, rows in run.items()
                if not (number and each in lasting)
            }
            for number, run in enumerate(sample.runs)
        ]
        return replace(sample, runs=runs)

    def _try(self, sample: Sample) -> tuple[Trial, _Mismatch | None]:
        runs = len(sample.runs)
        try:
            mismatch = self._mismatch(sample)
            if mismatch and mismatch.table:
                self._expect_one_result(sample, mismatch.run, mismatch.table)
        except NoResult as nothing:
            return Trial(sample.label, nothing.outcome, nothing.detail, runs), None
        if mismatch and mismatch.is_overflow and sample.is_extreme:
            # A select may work out a value for a row that an earlier DELETE had spared the script.
            return Trial(sample.label, "overflow", mismatch.message, runs), None
        if mismatch:
            return Trial(sample.label, "different", mismatch.message, runs), mismatch
        return Trial(sample.label, "equal", runs=runs), None

    def _mismatch(self, sample: Sample) -> _Mismatch | None:
        for run in range(len(sample.runs)):
            for each in self.native.load(sample, run):
                if each not in self.unread:
                    self.builder.provide(each.relation, f"from {self.native.relation(each.key)}")
            self.native.run(sample, run)
            when = f" on run {run + 1}" if self.runs > 1 else ""
            try:
                self.builder.build(sample.vars, is_first=not run)
            except Error as error:
                message = f"The script ran, but a model failed{when}. {error}"
                return _Mismatch(
                    run,
                    message,
                    is_overflow="overflow" in message.lower() or "out of range" in message.lower(),
                )
            for table, name in self.models.items():
                if wrong := self._wrong_columns(table):
                    return _Mismatch(run, f"{name} {wrong}")
                if compare(self.engine, *self._sides(table)).total:
                    return _Mismatch(run, f"{name} differs from {table.key}{when}.", table)
        return None

    def _wrong_columns(self, table: Table) -> str:
        wanted = self.engine.columns(self.native.relation(table.key))
        built = self.engine.columns(self.builder.relation(self.models[table]))
        built = built[:-1] if table.flagged and self.is_ours else built
        if self.is_ours:
            is_alike = [(n.lower(), t) for n, t in wanted] == [(n.lower(), t) for n, t in built]
        else:
            is_alike = {name.lower() for name, _ in wanted} == {name.lower() for name, _ in built}
        ours, theirs = (", ".join(map(" ".join, each)) for each in (built, wanted))
        return "" if is_alike else f"has the columns ({ours}), and {table.key} has ({theirs})."

    def _compared(self, table: Table) -> str:
        columns = self.engine.columns(self.native.relation(table.key))
        return ", ".join(quote(c.name) for c in columns if c.name not in table.numbered) or "1"

    def _sides(self, table: Table) -> tuple[Relation, Relation]:
        """The script's rows and the model's, less what is not compared."""
        script, model = self.native.relation(table.key), self.builder.relation(self.models[table])
        live = f"where not {SOFT_DELETE_FLAG}" if table.flagged and self.is_ours else ""
        if not live and not table.numbered and self.is_ours and table.view is None:
            return script, model
        old, new = map(self.engine.temp_relation, ("script_rows", "model_rows"))
        self.engine.create_table(old, f"select {self._compared(table)} from {script}")
        self.engine.create_table(new, f"select {self._compared(table)} from {model} {live}")
        return old, new

    def _expect_one_result(self, sample: Sample, last_run: int, table: Table) -> None:
        """Rule out that the script's own result hangs on chance or on the order of its inputs."""
        rows = f"select {self._compared(table)} from {self.native.relation(table.key)}"
        fingerprint = f"select sum(hash(result::varchar)) from ({rows}) as result"
        first = self.engine.value(fingerprint)
        for order in _ORDERS:
            for run in range(last_run + 1):
                self.native.load(sample, run, order)
                self.native.run(sample, run)
            if self.engine.value(fingerprint) != first:
                if order:
                    raise NoResult("random", f"{table.key} depends on the order of the rows.")
                raise NoResult("chance", f"Two runs left different rows in {table.key}.")

    def _counter_example(self, sample: Sample, mismatch: _Mismatch) -> CounterExample:
        sample = self._shrunk(replace(sample, runs=sample.runs[: mismatch.run + 1]), mismatch)
        mismatch = self._mismatch(sample) or mismatch
        example = CounterExample(mismatch.message, tuple(self._shown(sample)), sample.vars)
        if mismatch.table is None:
            return example
        diff = compare(self.engine, *self._sides(mismatch.table))

        def only(kind: str, title: str) -> base.Table | None:
            page = diff.page([kind], limit=ROWS_SHOWN)
            columns = [(column.name, column.old_type or "") for column in diff.columns]
            rows = [row.values for row in page.rows]
            return base.Table.of(columns, rows, page.total, title) if rows else None

        return replace(
            example,
            only_script=only("deleted", f"Only the script leaves these in {mismatch.table.key}"),
            only_model=only("inserted", f"Only {self.models[mismatch.table]} has these"),
        )

    def _shrunk(self, sample: Sample, mismatch: _Mismatch) -> Sample:
        attempts = max(8, _SHRINKING_WORK // (len(self.plan.actions) + 2))
        candidates = smaller(sample)
        for _ in range(attempts):
            if (candidate := next(candidates, None)) is None:
                break
            found = self._try(candidate)[1]
            if found and found.table is mismatch.table:
                sample, candidates = candidate, smaller(candidate)
        return sample

    def _shown(self, sample: Sample) -> Iterator[base.Table]:
        for number, run in enumerate(sample.runs, 1):
            for each, rows in run.items():
                if rows and not isinstance(rows, str):
                    title = f"{each.key}, run {number}" if len(sample.runs) > 1 else each.key
                    columns = [(column.name, column.type) for column in each.shape.stored]
                    yield base.Table.of(columns, rows[:ROWS_SHOWN], len(rows), title)

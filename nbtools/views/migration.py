"""A migration: the verdict, then each statement beside what it became."""

import json
from collections.abc import Iterator, Sequence
from importlib.resources import files

from nbtools.results.migration import Conversion, CounterExample, Migration, Trial
from nbtools.views import base
from nbtools.views.kit import (
    Callout,
    Code,
    Facts,
    Fold,
    Heading,
    Items,
    Line,
    Raw,
    SideBySide,
    Table,
    Tone,
    View,
    badge,
    code,
    escape,
    joined,
    plural,
)
from nbtools.views.kit.controls import Button, Choice, Panel, Select, Toolbar

_PAGE = 12  # statements
_MOST_PROBLEMS_SHOWN = 20
_OUTCOMES: dict[str, tuple[str, Tone]] = {
    "equal": ("equal", "good"),
    "different": ("different", "bad"),
    "script failed": ("the script fails", "muted"),
    "random": ("the script picks at random", "warn"),
    "chance": ("the script is never the same twice", "warn"),
    "overflow": ("a model overflows", "warn"),
}


def view(migration: Migration) -> Iterator[View]:
    yield _summary(migration)
    if not migration.checked:
        statements = migration.statements
        title = f"{plural(len(statements), 'statement')}, and what each became"
        yield Fold(
            title,
            [*map(_statement, statements)],
            len(statements) <= 4,
            "".join(map(_in_brief, statements)),
        )
    if migration.models and not migration.checked:
        title = plural(len(migration.models), "model")
        brief = "Wrote " + ", ".join(migration.written) if migration.written else ""
        yield Fold(title, [*_models(migration)], brief=brief)
    if migration.verdict.trials:
        yield Fold("Inputs tried", _trials(migration.verdict.trials))


def _summary(migration: Migration) -> Iterator[View]:
    verdict, left_out = migration.verdict, migration.not_converted
    status: tuple[str, Tone] = ("equal on these inputs", "good")
    if verdict.counter_example:
        status = ("different", "bad")
    elif not migration.verified:
        status = ("not verified", "warn")
    compared = f"equal on {plural(len(verdict.equal), 'set')} of inputs" if verdict.equal else ""
    runs = max((trial.runs for trial in verdict.equal), default=1)
    detail = [
        plural(len(migration.statements), "statement"),
        "" if migration.checked else plural(len(migration.models), "model"),
        compared + f", over {runs} runs" * (runs > 1) if not verdict.counter_example else "",
    ]
    title = (
        f"{', '.join(migration.checked)} against the script" if migration.checked else "Migration"
    )
    yield Heading(title, *status, joined(detail))
    verb = "is compared with" if migration.checked else "becomes"
    for table, model in migration.outputs.items():
        yield Line(("The table ", code(table), f" {verb} the model ", code(model), "."))
    if migration.applied:
        yield Line(migration.applied)
    for each in left_out[:_MOST_PROBLEMS_SHOWN]:
        first_line = Code(each.text.partition("\n")[0], first_line=each.line)
        yield Callout(f"Line {each.line} is not converted", each.note, first_line)
    if more := left_out[_MOST_PROBLEMS_SHOWN:]:
        yield Line(f"Nor are lines {', '.join(str(each.line) for each in more)}.", "warn")
    if verdict.counter_example:
        yield _counter_example(verdict.counter_example)
    yield _remarks(migration)


def _remarks(migration: Migration) -> View:
    verdict, remarks = migration.verdict, [*migration.notes]
    by_reason: dict[tuple[str, str], Trial] = {}
    for trial in verdict.set_aside:
        by_reason.setdefault((trial.outcome, trial.detail.partition(":")[0]), trial)
    remarks += [
        f"Not compared on {trial.inputs}, where {_OUTCOMES[trial.outcome][0]}. {trial.detail}"
        for trial in list(by_reason.values())[:4]
    ]
    if not migration.outputs and not migration.not_converted:
        remarks.append("The script leaves no table changed, so there is nothing to compare.")
    return Items(remarks) if remarks else None


def _counter_example(example: CounterExample) -> Callout:
    given = {
        f"var({name!r})": "NULL" if value is None else value for name, value in example.vars.items()
    }
    sides = (example.only_script, example.only_model)
    body = [
        SideBySide({f"Given {each.title}": base.table(each) for each in example.inputs})
        if example.inputs
        else None,
        Facts(given) if given else None,
        SideBySide({each.title: base.table(each) for each in sides if each})
        if any(sides)
        else None,
    ]
    return Callout("Counter-example", example.message, body, tone="bad")


def _statement(each: Conversion) -> SideBySide:
    is_left_out = each.status == "not converted"
    title = f"In {', '.join(each.models)}" if each.models else each.status.capitalize()
    note = Line(each.note, "warn" if is_left_out else "muted") if each.note else None
    became = [Code(each.sql) if each.sql else None, note]
    return SideBySide({f"Line {each.line}": Code(each.text, first_line=each.line), title: became})


def _in_brief(each: Conversion) -> str:
    note = each.status if each.status == "not converted" else each.note  # the summary says why
    return f"\n  line {each.line}: {'in ' + ', '.join(each.models) if each.models else note}"


def _models(migration: Migration) -> Iterator[View]:
    return (Code(cell) for cell in migration.cells)


def _trials(trials: Sequence[Trial]) -> Table:
    rows = [(t.inputs, t.runs, badge(*_OUTCOMES[t.outcome]), t.detail) for t in trials]
    return Table.of_remarks(("inputs", "runs", "outcome", "why"), rows)


def panel(migration: Migration) -> Panel | None:
    return None if migration.checked else MigrationPanel(migration)


class MigrationPanel(Panel):
    script = files(__package__).joinpath("migration.js").read_text(encoding="utf-8")

    def __init__(self, migration: Migration) -> None:
        self.migration = migration
        self.tabs = Choice(
            "Show", {"statements": "Statements", "models": "Models", "inputs": "Inputs tried"}
        )
        pages = range(0, len(migration.statements), _PAGE)
        self.page = Select(
            "From line", {str(at): f"from line {migration.statements[at].line}" for at in pages}
        )
        self.to_cells = Button(
            "Put the models in new cells", self._ask_for_cells, bool(migration.models)
        )
        self.requests = 0

    def _ask_for_cells(self) -> None:
        self.requests += 1

    def view(self) -> Iterator[View]:
        migration, tab = self.migration, self.tabs.value
        yield _summary(migration)
        is_paged = tab == "statements" and len(self.page.options) > 1
        yield Toolbar([self.tabs, self.page if is_paged else None], self.to_cells)
        if self.requests:  # only the browser can add cells; the script picks these up
            cells = escape(json.dumps(migration.cells))
            yield Raw(f'<p role="status" data-keep="{self.requests}" data-cells="{cells}"></p>')
        if tab == "statements":
            yield map(_statement, migration.statements[int(self.page.value) :][:_PAGE])
        elif tab == "models":
            yield _models(migration)
        else:
            yield _trials(migration.verdict.trials)

"""A trace: what needs attention, then the queries, the phases and the macro calls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nbtools.results.trace import FIRST_BUILD, INCREMENTAL, Call, Query, Rendering, Trace
from nbtools.views import base
from nbtools.views.kit import (
    Callout,
    Code,
    Facts,
    Fold,
    Heading,
    Line,
    SideBySide,
    Text,
    View,
    badge,
    code,
    joined,
    listed,
    muted,
    plural,
    shortened,
)
from nbtools.views.sql_difference import BLANK_LINES, marked_pair
lazy from nbtools.views.kit.controls import Panel
lazy from nbtools.views.trace_panel import TracePanel

_ROWS_SHOWN = 8
_MOST_LISTED = 50
_LONGEST_SUMMARY = 70


def view(trace: Trace) -> Iterator[View]:
    yield heading(trace)
    yield alerts(trace)
    if trace.run.queries:
        yield Fold("Queries sent while compiling", queries(trace.run.queries), open=True)
    if trace.parse:
        yield Fold("Parse phase and run phase", phases(trace), open=not trace.other)
    if trace.other:
        yield Fold("First build and incremental run", builds(trace), open=True)
    elif not trace.parse:
        yield sql_or_error(trace.run)
    if trace.run.calls:
        yield Fold(
            f"{trace.call_noun.capitalize()}s",
            calls(trace.run.calls, trace.run.unlisted_calls),
            open=not trace.parse,
        )


def panel(trace: Trace) -> Panel:
    return TracePanel(trace)


def heading(trace: Trace) -> Heading:
    run = trace.run
    sent = sum(not query.used_default for query in run.queries)
    detail = joined(
        [
            plural(len(run.calls), trace.call_noun),
            plural(sent, "query", "queries") if sent or trace.parse else "",
            {FIRST_BUILD: "next: a first build", INCREMENTAL: "next: an incremental run"}.get(
                run.title, ""
            ),
        ]
    )
    if trace.changed:
        return Heading(trace.name, "answers changed", "warn", detail)
    if any(query.used_default for query in run.queries):
        return Heading(trace.name, "used a default", "warn", detail)
    return Heading(trace.name, "trace", "muted", detail)


def alerts(trace: Trace) -> Iterator[View]:
    yield [base.finding(finding) for finding in trace.findings]
    for query in trace.changed[:_MOST_LISTED]:
        assert query.change
        added, removed, default = query.change
        facts = {
            "built with": default and f"the default {default}",
            "rows added": listed([*map(_short, added)], _ROWS_SHOWN),
            "rows gone": listed([*map(_short, removed)], _ROWS_SHOWN),
        }
        yield Callout(
            "Answer changed",
            f"{_sender(query)} gets another answer now than when {trace.name} was built.",
            Facts({label: fact for label, fact in facts.items() if fact}),
            "The SQL that was built still follows the old answer. Run the model again"
            + (", with --full-refresh if its columns change." if trace.other else "."),
        )


def queries(sent: Sequence[Query], *, timed: bool = False) -> Iterator[View]:
    """Exact times differ from run to run, so a saved output gives only those that matter."""
    for query in sent[:_MOST_LISTED]:
        body: list[View] = [Code(BLANK_LINES.sub("", query.sql))]
        if query.used_default:
            outcome: Text = badge("used default", "warn")
            body.append(f"Not sent: {query.relation} is missing, so {query.default} stood in.")
        elif query.error:
            outcome = badge("failed", "bad")
            body.append(Line(query.error, "bad"))
        else:
            count = (query.rows.total or 0) if query.rows else 0
            outcome = muted(f"{plural(count, 'row')} in {_cost(query.seconds, timed)}")
            if query.rows:
                rows = (
                    query.rows if timed else replace(query.rows, rows=query.rows.rows[:_ROWS_SHOWN])
                )
                body.append(base.table(rows))
        changed = badge("changed", "warn") if query.change else ""
        title = joined([_sender(query), outcome, changed])
        yield Fold(title, body, open=len(sent) <= 3)
    yield _more(len(sent) - _MOST_LISTED, "query", "queries")


def phases(trace: Trace) -> View:
    assert trace.parse
    note = (
        "Parsing only finds refs and config: it sends no query, and each ref prints as this model."
    )
    return [_beside(trace.parse, trace.builds[0]), Line(note, "muted")]


def builds(trace: Trace) -> View:
    return _beside(*trace.builds)


def calls(made: Sequence[Call], unlisted: int = 0) -> Iterator[View]:
    for call in made[:_MOST_LISTED]:
        line = muted(f"line {call.line}  ") if call.line else ""
        written = call.name if call.is_placeholder else f"{call.name}({_short(call.arguments)})"
        title = line, code(written), " → ", _short(call.result) or muted("nothing")
        facts: dict[str, Text] = {}
        if _short(call.arguments) != call.arguments:
            facts["arguments"] = code(call.arguments)
        if len(" ".join(call.result.split())) > _LONGEST_SUMMARY:
            facts["result"] = code(call.result)
        if call.dispatch and (call.line or not call.dispatch.is_built_in):
            facts["dispatch chose"] = call.dispatch.chosen
            facts["passed over"] = muted(call.dispatch.passed_over or "none")
        if facts or call.calls:
            yield Fold(title, [Facts(facts) if facts else None, calls(call.calls)])
        else:
            yield Line(title)
    yield _more(max(len(made) - _MOST_LISTED, 0) + unlisted, "call", "calls")


def _beside(left: Rendering, right: Rendering) -> View:
    if left.error or right.error:
        return SideBySide({one.title.capitalize(): sql_or_error(one) for one in (left, right)})
    before, after = marked_pair(left.sql, right.sql)
    if not (before.marks or after.marks):
        return [after, Line("They are the same.", "muted")]
    return SideBySide({left.title.capitalize(): before, right.title.capitalize(): after})


def sql_or_error(rendering: Rendering) -> View:
    return (
        Line(rendering.error, "bad")
        if rendering.error
        else Code(BLANK_LINES.sub("", rendering.sql))
    )


def _sender(query: Query) -> str:
    who = query.macro or "the query"
    return f"{who} on line {query.line}" if query.line else who


def _cost(seconds: float, is_exact: bool) -> str:
    if seconds >= 1:
        return f"{seconds:,.1f} s"
    return f"{seconds * 1000:.1f} ms" if is_exact else "under 1 s"


def _short(text: str) -> str:
    return shortened(" ".join(text.split()), _LONGEST_SUMMARY)


def _more(count: int, noun: str, nouns: str) -> View:
    return (
        Line(f"and {plural(count, 'more ' + noun, 'more ' + nouns)}", "muted")
        if count > 0
        else None
    )

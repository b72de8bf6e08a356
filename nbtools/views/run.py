"""Views of a run: one node in full, or a summary of many."""

from collections import Counter
from collections.abc import Iterator, Sequence

from nbtools.results.diff import Diff
from nbtools.results.run import NodeResult, RunResults
from nbtools.views import base, diff
from nbtools.views.kit import (
    Callout,
    Code,
    Fold,
    Heading,
    Line,
    Table,
    Tone,
    View,
    badge,
    joined,
    listed,
    muted,
    plural,
    strong,
)

TONES: dict[str, Tone] = {
    "success": "good",
    "pass": "good",
    "warn": "warn",
    "partial success": "warn",
    "error": "bad",
    "fail": "bad",
}
_MOST_UNFOLDED = 25  # nodes in a summary; past this, those that went well are folded away
_MOST_NAMES = 12
_MOST_HEADINGS = 3  # of the nodes beside a cell's own; more make a table


def view(result: NodeResult | RunResults) -> Iterator[View]:
    if isinstance(result, NodeResult):
        yield _node(result)
        return
    focus = result[0] if len(result) == 1 else result.focus
    if not result:
        yield None if result.messages else "Nothing to do: no node was selected."
    elif focus is None:
        yield _summary(result)
        yield _all_remarks(result, fold_seeds=any(node.kind != "seed" for node in result))
    else:
        place = next(index for index, node in enumerate(result) if node is focus)
        yield [_beside(result[:place]), _node(focus), _beside(result[place + 1 :])]
    yield result.messages
    if result.stale:
        yield Line((strong("Now out of date: ", "warn"), _names(result.stale)))
        when = ", once the failure is mended" * result.exit_code
        advice = f"%nb {result.stale_command} -s state:modified+ runs them{when}."
        if result.stale_loads and {node.kind for node in result} != {"seed"}:
            loads = _names(result.stale_loads)
            advice += f" That leaves older rows of {loads} as they are: see %nb drift."
        yield Line(advice, "muted")


def _beside(nodes: Sequence[NodeResult]) -> Iterator[View]:
    """What ran before a cell's own node, or after it."""
    if any(node.status not in ("success", "no-op") for node in nodes):
        yield map(_heading, nodes) if len(nodes) <= _MOST_HEADINGS else _table(nodes)
    elif nodes:
        yield Line(f"Also built: {_names([node.name for node in nodes])}", "muted")
    yield _all_remarks(nodes, fold_seeds=True)


def _heading(node: NodeResult) -> Heading:
    detail = joined([_what(node), _size(node)])
    return Heading(node.name, node.status, TONES.get(node.status, "plain"), detail)


def _node(node: NodeResult) -> Iterator[View]:
    yield _heading(node)
    yield node.messages
    preview = node.preview
    rows = base.table(preview) if preview and (preview.rows or node.failures is None) else None
    if node.diff is None or _is_first_build(node, node.diff):
        yield rows
    elif node.mode == "incremental" and node.diff.total:
        yield [diff.changes(node.diff), rows and Fold("First rows", rows)]
    elif node.mode == "incremental":
        yield [diff.changes(node.diff), rows]
    else:
        yield [rows, diff.changes(node.diff, "Since the last run:")]
    yield map(base.finding, node.findings)
    if node.sql:
        lines = plural(node.sql.strip().count("\n") + 1, "line")
        yield Fold("Compiled SQL", Code(node.sql), brief=f"{lines} (%nb compile {node.name})")


def _summary(nodes: Sequence[NodeResult]) -> Iterator[View]:
    kinds = Counter(node.kind.replace("_", " ") for node in nodes)
    statuses = Counter(node.status for node in nodes)
    title = ", ".join(plural(count, kind) for kind, count in kinds.items())
    detail = joined(f"{count:,} {status}" for status, count in statuses.items())
    if any(node.failed for node in nodes):
        yield Heading(title, "failed", "bad", detail)
    else:
        yield Heading(title, "done", "warn" if statuses["warn"] else "good", detail)
    yield _table(nodes)


def _table(nodes: Sequence[NodeResult]) -> Iterator[View]:
    if len(nodes) <= _MOST_UNFOLDED:
        yield _rows(nodes)
        return
    if notable := [node for node in nodes if node.failed or node.status == "warn"]:
        yield _rows(notable)
    yield Fold(f"All {len(nodes):,}", _rows(nodes))


def _rows(nodes: Sequence[NodeResult]) -> Table:
    rows = [
        (
            badge(node.status, TONES.get(node.status, "plain")),
            node.name,
            muted(_what(node)),
            joined([_size(node), _changes(node)]),
        )
        for node in nodes
    ]
    return Table(("status", "name", "kind", "result"), rows)


def _all_remarks(nodes: Sequence[NodeResult], *, fold_seeds: bool) -> Iterator[View]:
    """Failures first. How a file was read is said again by every build, so it is folded away."""
    seeds = []
    for node in sorted(nodes, key=lambda node: not node.failed):
        if fold_seeds and node.kind == "seed" and node.findings and not node.failed:
            seeds.append(node)
        else:
            yield _remarks(node)
    if codes := [found.code for node in seeds for found in node.findings]:
        title = strong(f"{plural(len(codes), 'finding')} in seeds", "warn")
        yield Fold((title, f" ({_names([*dict.fromkeys(codes)])})"), map(_remarks, seeds))


def _remarks(node: NodeResult) -> Iterator[View]:
    """What a node that is not shown in full has to say. Errors follow, as the exception."""
    yield (Line((muted(f"{node.name}: "), message)) for message in node.messages)
    if node.status in ("fail", "warn") and node.preview is not None:
        yield Callout(node.name, _size(node), base.table(node.preview), tone=TONES[node.status])
    yield (base.finding(found, node.name) for found in node.findings)


def _what(node: NodeResult) -> str:
    if node.kind != "model" or not node.materialized:
        return node.kind.replace("_", " ")
    if node.materialized != "incremental" or not node.mode:
        return node.materialized
    if node.mode == "full":
        return "incremental model, full build"
    return f"incremental run ({node.strategy})" if node.strategy else "incremental run"


def _size(node: NodeResult) -> str:
    if node.failures:
        return plural(node.failures, "failing row")
    return "" if node.row_count is None else plural(node.row_count, "row")


def _changes(node: NodeResult) -> str:
    if node.diff is None or _is_first_build(node, node.diff):
        return ""
    return diff.counts_in_brief(node.diff.counts)


def _is_first_build(node: NodeResult, changes: Diff) -> bool:
    """Its diff is only the rows over again."""
    all_new = changes.total == changes.counts["inserted"] == node.row_count
    return node.mode != "incremental" and all_new and not changes.column_changes


def _names(names: Sequence[str]) -> str:
    return listed(names, _MOST_NAMES)

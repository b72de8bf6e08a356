"""The graph of nodes, and one column's lineage."""

from collections.abc import Iterator, Mapping

from nbtools.results.lineage import ColumnLineage, Lineage, Link
from nbtools.views import kit
from nbtools.views.lineage_picture import picture, remarks
lazy from nbtools.views.kit.controls import Panel
lazy from nbtools.views.lineage_panel import LineagePanel

_MOST_LINES = 200
_MOST_SOURCES = 12  # in the heading
_DEEPEST_INDENT = 12
_LONGEST_EXPRESSION = 400


def view(result: Lineage | ColumnLineage) -> kit.View:
    return column_view(result) if isinstance(result, ColumnLineage) else _graph_view(result)


def panel(result: Lineage | ColumnLineage) -> Panel | None:
    return LineagePanel(result) if isinstance(result, Lineage) and result.nodes else None


def heading(lineage: Lineage) -> kit.Heading:
    stale = len(lineage.stale)
    detail = kit.joined([lineage.selector, kit.plural(len(lineage.nodes), "node")])
    return kit.Heading("Lineage", f"{stale:,} stale" if stale else "", "warn", detail)


def _graph_view(lineage: Lineage) -> Iterator[kit.View]:
    yield heading(lineage)
    if not lineage.nodes:
        yield "Nothing matches." if lineage.selector else "Nothing is defined yet."
        return
    yield _drawn(lineage)


def _drawn(lineage: Lineage) -> kit.Raw:
    names = {card.id: card.name for card in lineage.nodes}
    rows = [
        (
            card.name,
            " · ".join(remarks(card)),
            ", ".join(names[p] for p in card.parents if p in names),
        )
        for card in lineage.nodes
    ]
    svg = picture(lineage.nodes, lineage.focus)
    framed = f'<div style="max-height:600px;overflow:auto">{svg}</div>'
    return kit.Raw(framed, kit.Table(("node", "state", "reads"), rows))


def column_view(lineage: ColumnLineage) -> Iterator[kit.View]:
    unknown, reach = lineage.unknown, lineage.downstream
    sources = kit.listed(sorted(lineage.sources), _MOST_SOURCES)
    detail = f"from {sources}" if sources else "" if unknown else "from no column's values"
    is_root = lineage.name in lineage.sources
    detail = "a root" if is_root else detail
    yield kit.Heading(lineage.name, "partly unknown" if unknown else "", "warn", detail)
    if not is_root:
        yield _tree("computed from", lineage.name, lineage.upstream, "←")
    if lineage.conditions:
        yield kit.Line(("Its rows are chosen by ", _roles(lineage.conditions)))
    if lineage.users:
        yield _tree("used by", lineage.name, reach.links, "→")
    else:
        yield kit.Line("No column is known to be computed from it.", "muted")
    if reach.conditions:
        yield kit.Line(("It chooses the rows of ", _roles(reach.conditions)))
    for name, why in {**lineage.unknown_conditions, **reach.unknown}.items():
        yield kit.Line(f"What {name} reads is unknown: {why}.", "warn")


def _roles(conditions: Mapping[str, frozenset[str]]) -> kit.Text:
    described = (
        (kit.code(name), kit.muted(f" ({', '.join(sorted(roles))})"))
        for name, roles in sorted(conditions.items())
    )
    return kit.joined(described, ", ")


def _tree(title: str, root: str, links: Mapping[str, Link], arrow: str) -> Iterator[kit.View]:
    rows = list(_rows(root, links, arrow))
    yield kit.Table.of_remarks((title, "in CTE", "expression"), rows[:_MOST_LINES])
    if len(rows) > _MOST_LINES:
        yield kit.Line(f"… and {kit.plural(len(rows) - _MOST_LINES, 'more line')}", "muted")


def _rows(root: str, links: Mapping[str, Link], arrow: str) -> Iterator[tuple[kit.Cell, ...]]:
    pending, seen = [(root, 0)], set()
    while pending:
        label, depth = pending.pop()
        link = links[label]
        name = (
            "\N{NO-BREAK SPACE}" * 2 * min(depth - 1, _DEEPEST_INDENT)
            + f"{arrow} " * bool(depth)
            + label
        )
        if label in seen:
            yield name, "", kit.muted("as above") if link.next or link.steps else ""
            continue
        seen.add(label)
        if link.unknown:
            yield name, "", kit.Span(f"unknown: {link.unknown}", "warn")
        elif not link.steps:
            yield name, "", ""
        for number, step in enumerate(link.steps):
            text = kit.shortened(step.expression, _LONGEST_EXPRESSION)
            yield "" if number else name, step.place, kit.code(f"{text} AS {step.name}")
        pending += [(other, depth + 1) for other in reversed(link.next)]

"""Where each node of a graph stands: parents to the left, with few crossings."""

from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

lazy from fast_sugiyama import from_edges

# Keeping a place free for an edge in each column that it passes costs time, so past this many
# edges only those between neighbouring columns shape the layout; the rest run behind the nodes.
_MOST_ROUTED_EDGES = 400
_LOOSE_PER_ROW = 5

type Place = tuple[int, float]  # a column, and a row that need not be whole


class Layout(NamedTuple):
    places: list[Place]  # of each node
    routes: dict[tuple[int, int], list[Place]]  # the places that an edge passes on its way
    columns: int
    rows: float


@lru_cache(maxsize=1)  # one graph is drawn for its text, its HTML and its widget
def arrange(count: int, edges: tuple[tuple[int, int], ...]) -> Layout:
    """Lay out nodes 0 to `count` - 1. A parent's number is lower than its children's."""
    is_routed = len(edges) <= _MOST_ROUTED_EDGES
    parts: Any = edges and from_edges(
        list(edges) if is_routed else _skeleton(count, edges),
        vertex_spacing=1,
        dummy_vertices=is_routed,
        dummy_size=0.5,
        ranking_type="minimize" if is_routed else "up",
        transpose=is_routed,
        check_layout=False,
    )
    places: dict[int, Place] = {}
    routes: dict[tuple[int, int], list[Place]] = {}
    top = 0.0
    for positions, _, _, segments in sorted(parts, key=lambda part: min(part[0])):
        points = {node: point for node, point in positions if is_routed or node < count}
        part = _in_columns(points, count, top)
        places |= {node: place for node, place in part.items() if node < count}
        if is_routed:
            routes |= _routes(segments, part, count)
        top = max(row for _, row in part.values()) + 1
    width = max([_LOOSE_PER_ROW, *(column + 1 for column, _ in places.values())])
    for index, node in enumerate([node for node in range(count) if node not in places]):
        places[node] = (index % width, top + index // width)
    return Layout(
        [places[node] for node in range(count)],
        routes,
        max((column + 1 for column, _ in places.values()), default=0),
        max([top, *(row + 1 for _, row in places.values())]),
    )


def _skeleton(count: int, edges: tuple[tuple[int, int], ...]) -> list[tuple[int, int]]:
    """The edges that span one column, and a node `count` above the roots to make them one graph."""
    depths = [0] * count
    for parent, child in sorted(edges):
        depths[child] = max(depths[child], depths[parent] + 1)
    short = [(parent, child) for parent, child in edges if depths[child] == depths[parent] + 1]
    roots = sorted({parent for parent, _ in edges if not depths[parent]})
    return [*((count, root) for root in roots), *short]


def _in_columns(points: dict[int, tuple[float, float]], count: int, top: float) -> dict[int, Place]:
    """Turn the library's top-down picture on its side, and keep nodes a whole row apart."""
    levels: dict[float, list[tuple[float, int]]] = defaultdict(list)
    for node, (across, level) in points.items():
        levels[level].append((across, node))
    start = min(across for across, _ in points.values())
    # A wide project would be mostly gaps, so its columns are packed and centred instead.
    tallest = max(map(len, levels.values()))
    is_sparse = max(across for across, _ in points.values()) - start > 2 * tallest + 4
    places = {}
    for column, level in enumerate(sorted(levels, reverse=True)):
        free = (tallest - len(levels[level])) / 2 if is_sparse else 0.0
        edge = free - 0.5
        for across, node in sorted(levels[level]):
            half = 0.5 if node < count else 0.15
            row = max(edge + half, 0 if is_sparse else across - start)
            places[node], edge = (column, top + row), row + half
    return places


def _routes(
    segments: list[tuple[int, int]], places: dict[int, Place], count: int
) -> dict[tuple[int, int], list[Place]]:
    onward = {start: end for start, end in segments if start >= count}
    routes = {}
    for start, end in segments:
        if start < count:
            passed = []
            while end >= count:
                passed.append(places[end])
                end = onward[end]
            routes[start, end] = passed
    return routes

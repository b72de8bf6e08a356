"""A replay as a bar chart. Each series has a named lane, so none is told by its colour alone."""

import math

from nbtools.results.diff import KINDS
from nbtools.results.replay import Replay, ReplayStep
from nbtools.views.kit import escape, shortened, width
from nbtools.views.kit.values import CHANGE_TONES

_LANES = {**CHANGE_TONES, "drift": "warn"}
_WIDTH, _MARGIN, _LANE_HEIGHT, _AXIS_HEIGHT = 880, 72, 42, 20
_TALLEST_BAR, _WIDEST_BAR = 24, 44
_CHARACTER_WIDTH, _LONGEST_LABEL = 7, 19
_PLOT_HEIGHT = _LANE_HEIGHT * len(_LANES)


def chart(replay: Replay, chosen: int) -> str:
    counts = [[*(step.diff.counts[kind] for kind in KINDS), step.drift.total] for step in replay]
    peaks = [max(lane) or 1 for lane in zip(*counts, strict=True)]
    slot = (_WIDTH - _MARGIN) / len(replay)
    has_numbers = len(f"{max(peaks):,}") * _CHARACTER_WIDTH < slot
    labels = [shortened(step.batch, _LONGEST_LABEL) for step in replay]
    longest = max(map(width, labels))
    label_every = math.ceil((longest + 2) * _CHARACTER_WIDTH / slot)
    parts = [_lane(index, name) for index, name in enumerate(_LANES)]
    for index, (step, values) in enumerate(zip(replay, counts, strict=True)):
        bars = "".join(
            _bar(lane, tone, values[lane], peaks[lane], slot, has_numbers)
            for lane, tone in enumerate(_LANES.values())
        )
        if index % label_every == label_every // 2:
            bars += f'<text y="{_PLOT_HEIGHT + 15}" opacity=".7">{escape(labels[index])}</text>'
        parts.append(
            f'<g data-value="{index}" transform="translate({_MARGIN + slot * (index + 0.5):.2f})">'
            f"{_column(step, values, slot, index == chosen)}{bars}</g>"
        )
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_PLOT_HEIGHT + _AXIS_HEIGHT}" role="img" font-size="11" '
        f'aria-label="{escape(replay.summary)}" fill="currentColor" text-anchor="middle" '
        f'style="display:block;width:100%;max-width:{_WIDTH * 1.25:.0f}px">{"".join(parts)}</svg>'
    )


def _lane(index: int, name: str) -> str:
    floor = _LANE_HEIGHT * (index + 1)
    return (
        f'<text y="{floor - 6}" text-anchor="start" font-size="12">{name}</text>'
        f'<path d="M0 {floor}H{_WIDTH}" stroke="var(--rule)"/>'
    )


def _column(step: ReplayStep, values: list[int], slot: float, is_chosen: bool) -> str:
    """What is pointed at to choose a step, outlined if it is the chosen one."""
    look = 'fill="var(--wash)" stroke="var(--accent)"' if is_chosen else 'fill="transparent"'
    counts = ", ".join(f"{value:,} {name}" for name, value in zip(_LANES, values, strict=True))
    return (
        f"<title>{escape(shortened(step.batch))}: {counts}</title>"
        f'<rect x="{-slot / 2:.2f}" y="1" rx="4" '
        f'width="{slot * 0.99:.2f}" height="{_PLOT_HEIGHT + 2}" {look}/>'
    )


def _bar(lane: int, tone: str, value: int, peak: int, slot: float, has_number: bool) -> str:
    if not value:
        return ""
    breadth, height = min(slot * 0.7, _WIDEST_BAR), max(value / peak * _TALLEST_BAR, 2)
    top = _LANE_HEIGHT * (lane + 1) - height
    return (
        f'<rect x="{-breadth / 2:.2f}" y="{top:.1f}" width="{breadth:.2f}" height="{height:.1f}" '
        f'fill="var(--{tone})"/>' + f'<text y="{top - 3:.1f}">{value:,}</text>' * has_number
    )

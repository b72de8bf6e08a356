"""Clocks, and the comparison that each benchmark yields."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class Timing(NamedTuple):
    """Seconds on the clock, and seconds of CPU."""

    wall: float
    cpu: float


@dataclass(frozen=True)
class Comparison:
    """One row of the report. It has one of the three targets, or none."""

    label: str
    ours: Timing
    peer: str = ""
    theirs: Timing | None = None
    faster: float | None = None  # ours is at least this many times faster
    within: float | None = None  # ours takes at most this many times as long
    under: float | None = None  # ours takes at most this many seconds


def fastest(
    measure: Callable[[], Timing], before: Callable[[], object] | None = None, repeat: int = 5
) -> Timing:
    """The best of `repeat` measurements after one to warm up: noise only ever adds time."""
    timings = []
    for _ in range(repeat + 1):
        if before:
            before()
        timings.append(measure())
    return Timing(*map(min, zip(*timings[1:], strict=True)))


def timed(
    action: Callable[[], object], *, before: Callable[[], object] | None = None, repeat: int = 5
) -> Timing:
    """Time a call in this process. `before` runs ahead of each call, off the clock."""
    return fastest(lambda: once(action), before, repeat)


def once(action: Callable[[], object]) -> Timing:
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    return Timing(time.perf_counter() - wall, time.process_time() - cpu)

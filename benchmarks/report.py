"""One benchmark's comparisons, printed as rows of a table."""

import importlib
import tempfile
from pathlib import Path

from benchmarks.timing import Comparison

ROW = "{:<58} {:>9}  {:<29} {:>9}  {:>13}  {:<12} {}"


def report(name: str, clock: str) -> int:
    """Run `bench_NAME.py`, and count the targets that it misses."""
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        for comparison in importlib.import_module(f"benchmarks.bench_{name}").compare(Path(folder)):
            row, met = judge(comparison, clock)
            print(row, flush=True)
            missed += not met
    return missed


def judge(comparison: Comparison, clock: str) -> tuple[str, bool]:
    """The comparison's row, and whether it meets its target."""
    ours = getattr(comparison.ours, clock)
    theirs = getattr(comparison.theirs, clock, 0.0)
    target, met = "", True
    if comparison.faster:
        target, met = f"{comparison.faster:g}x faster", theirs >= ours * comparison.faster
    elif comparison.within:
        target, met = f"within {comparison.within:g}x", ours <= theirs * comparison.within
    elif comparison.under:
        target, met = f"under {duration(comparison.under)}", ours <= comparison.under
    against = (duration(theirs), ratio(ours, theirs)) if theirs else ("", "")
    verdict = target and ("met" if met else "MISSED")
    row = ROW.format(comparison.label, duration(ours), comparison.peer, *against, target, verdict)
    return row.rstrip(), met


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def ratio(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f}x faster" if ours <= theirs else f"{ours / theirs:.2f}x slower"

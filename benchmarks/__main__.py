"""Run each `bench_NAME.py`, whose `compare(folder)` yields Comparisons, and print a table."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Comparison

ROW = "{:<58} {:>9}  {:<29} {:>9}  {:>13}  {:<12} {}"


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


def main() -> int:
    files = Path(__file__).parent.glob("bench_*.py")
    known = sorted(file.stem.removeprefix("bench_") for file in files)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, on a busy machine")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(known)}")

    print(ROW.format("", "nbtools", "peer", "", "ratio", "target", "").rstrip())
    missed = 0
    for name in arguments.names or known:
        module = importlib.import_module(f"benchmarks.bench_{name}")
        with tempfile.TemporaryDirectory() as folder:
            for comparison in module.compare(Path(folder)):
                row, met = judge(comparison, "cpu" if arguments.cpu else "wall")
                print(row, flush=True)
                missed += not met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

"""Run each `bench_NAME.py`, whose `compare(folder)` yields Comparisons, and print a table."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.report import ROW, report


def main() -> int:
    files = Path(__file__).parent.glob("bench_*.py")
    known = sorted(file.stem.removeprefix("bench_") for file in files)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, on a busy machine")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(known)}")

    print(ROW.format("", "nbtools", "peer", "", "ratio", "target", "").rstrip(), flush=True)
    # A process each, so that none finds the shell, the caches or the memory of another.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        run = partial(report, clock="cpu" if arguments.cpu else "wall")
        return 1 if sum(pool.map(run, arguments.names or known)) else 0


if __name__ == "__main__":
    sys.exit(main())

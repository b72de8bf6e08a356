"""Live progress for long runs. It appears only after a while, and is gone when the run ends."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from time import monotonic
lazy import shutil

from nbtools.results.run import Progress
lazy from nbtools.views import display
lazy from nbtools.views.kit import Line, Raw, escape, joined, to_html, to_text

_QUIET_SECONDS = 1.0
_LOG_SECONDS = 15.0  # a log cannot be redrawn, so it gets a line only this often


@contextlib.contextmanager
def showing(progress: Progress) -> Iterator[Callable[[], None]]:
    """Gives the `tick` for `Engine.work`."""
    meter = _Meter(progress)
    try:
        yield meter.tick
    finally:
        meter.clear()


class _Meter:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._start = self._logged = monotonic()
        self._line = ""
        self._output = ""  # its id in the notebook

    def tick(self) -> None:
        now = monotonic()
        if now - self._start < _QUIET_SECONDS:
            return
        done, total = len(self._progress.finished), self._progress.total
        parts = [f"Running {self._progress.current}".strip(), f"{now - self._start:.0f} s"]
        if total > 1:
            parts.insert(1, f"{done:,} of {total:,} done")
        line = to_text(Line(joined(parts)))
        if line == self._line:
            return
        self._line = line
        if display.in_notebook():
            self._draw(f'value="{done}" max="{total}"' if total > 1 else "")
        elif sys.stderr.isatty():
            _write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")
        elif now - self._logged >= _LOG_SECONDS:
            self._logged = now
            _write(f"{line}\n")

    def clear(self) -> None:
        if self._output:
            display.erase(self._output)
        elif self._line and sys.stderr.isatty():
            _write("\r\x1b[K")

    def _draw(self, extent: str) -> None:
        if not display.widgets_enabled():
            return  # the outputs are to be the same however long the run takes
        bar = Raw(f"<progress {extent}></progress> {escape(self._line)}")
        bundle = {"text/plain": self._line, "text/html": to_html(bar)}
        if self._output:
            display.redraw(self._output, bundle)
        else:
            self._output = display.publish(bundle, new_id=os.urandom(16).hex())


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)

"""Running a job so that Stop always reaches it.

A long query ignores SIGINT, and a KeyboardInterrupt can land inside the very handler that would
roll back. So the job runs on a thread of its own, while the caller only waits and interrupts.
"""

import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator
lazy import ctypes

_TICK_SECONDS = 0.1


class Stopped(KeyboardInterrupt):
    """The user pressed Stop."""

    def _render_traceback_(self) -> list[str]:
        return ["Stopped. Whatever was being built is as it was before."]


class Worker:
    def __init__(self, interrupt: Callable[[], None]) -> None:
        self.stopping = False
        self._interrupt = interrupt
        self._one_at_a_time = threading.Lock()
        self._thread: threading.Thread | None = None
        self._in_user_code = False

    @property
    def is_current(self) -> bool:
        return threading.current_thread() is self._thread

    def check(self) -> None:
        """Called between the steps of a job, to end it soon after Stop."""
        if self.stopping and self.is_current:
            raise Stopped

    @contextlib.contextmanager
    def user_code(self) -> Iterator[None]:
        """Marks Python that will never call `check`, and so is stopped from outside."""
        self._in_user_code = True
        try:
            yield
        finally:
            self._in_user_code = False

    def run[T](self, job: Callable[[], T], tick: Callable[[], None] | None = None) -> T:
        """Return what `job` returns, calling `tick` on this thread now and then meanwhile."""
        results: list[T] = []
        failures: list[BaseException] = []
        done = threading.Event()

        def attempt() -> None:
            try:
                results.append(job())
            except BaseException as failure:
                failures.append(failure)
            finally:
                done.set()

        with self._one_at_a_time:
            self.stopping = False
            context = contextvars.copy_context()
            self._thread = threading.Thread(target=context.run, args=(attempt,), daemon=True)
            try:
                self._thread.start()
                while not done.wait(_TICK_SECONDS):
                    if tick:
                        tick()
            except BaseException as cause:
                self._stop(self._thread, done)
                if isinstance(cause, KeyboardInterrupt):
                    raise Stopped from None
                raise
        if failures:
            raise failures.pop()
        return results[0]

    def _stop(self, thread: threading.Thread, done: threading.Event) -> None:
        self.stopping = True
        while thread.is_alive() and not done.is_set():
            with contextlib.suppress(KeyboardInterrupt):
                self._interrupt()
                if self._in_user_code:
                    _raise_in(thread)
                done.wait(_TICK_SECONDS / 2)


def _raise_in(thread: threading.Thread) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Stopped)
    )

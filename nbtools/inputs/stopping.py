"""Stop, for the reading that goes on outside the engine's own connection."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import duckdb

from nbtools.inputs.rows import private_duckdb

_POLL_SECONDS = 0.05
_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


@contextlib.contextmanager
def stoppable(check: Callable[[], None]) -> Iterator[None]:
    """Readers in this block call `check` often, and it raises if they are to stop."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def check() -> None:
    _check.get()()


def scan(query: str) -> list[tuple[Any, ...]]:
    """The rows of a query that may read the whole file."""
    connection, check_now, done = private_duckdb(), _check.get(), threading.Event()

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            try:
                check_now()
            except BaseException:
                connection.interrupt()

    threading.Thread(target=watch, daemon=True).start()
    try:
        return connection.execute(query).fetchall()
    except duckdb.Error:
        check_now()
        raise
    finally:
        done.set()


def columns_of(source: str) -> dict[str, str]:
    return {name: kind for name, kind, *_ in scan(f"describe from {source}")}

"""A time limit for `modules.re`.

Python's engine has no timeout, and off the main thread it cannot be interrupted. So a search that
could backtrack for long is first tried in a child process, which ends itself at the limit.
"""

import atexit
import contextlib
import re
import sys
import threading
from collections.abc import Iterable
from functools import cache
from typing import Any
lazy import pickle
lazy from subprocess import DEVNULL, PIPE, Popen

from nbtools.errors import Error

SECONDS = 5.0
_SAFE_STEPS = 10**8
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_SEARCHES = {  # each function, and the one that searches as it does
    **{name: name for name in ("match", "fullmatch", "search")},
    **dict.fromkeys(("findall", "finditer", "split", "sub", "subn"), "findall"),
}
_CHILD = """
import faulthandler, pickle, sys
while True:
    search, text, seconds = pickle.load(sys.stdin.buffer)
    faulthandler.dump_traceback_later(seconds, exit=True)
    search(text)
    faulthandler.cancel_dump_traceback_later()
    print(flush=True)
"""
_one_at_a_time = threading.Lock()


def limited(name: str) -> Any:
    """That member of `re`. The methods of a compiled pattern are watched by the sandbox."""
    member = getattr(re, name)

    def search(pattern: Any, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(member.__code__.co_varnames[1:], args, strict=False)) | kwargs
        try_first(re.compile(pattern, given.get("flags", 0)), name, [given.get("string")])
        return member(pattern, *args, **kwargs)

    return search if name in _SEARCHES else member


def try_first(pattern: re.Pattern[str], method: str, arguments: Iterable[Any]) -> None:
    """Refuse a search that would not end in time in one of the texts among its arguments."""
    for text in (str(one) for one in arguments if isinstance(one, str) and method in _SEARCHES):
        if _may_take_long(pattern.pattern, text) and not _ends(pattern, _SEARCHES[method], text):
            raise Error(
                f"A regular expression here passes the limit of {SECONDS:g} seconds.",
                hint="A repeat inside a repeat, as in (a+)+, can take for ever to fail.",
            )


def _may_take_long(pattern: str, text: str) -> bool:
    repeats = min(sum(map(pattern.count, "*+{?|")), 99)
    return bool(_REPEATED_GROUP.search(pattern)) or (len(text) + 2) ** (repeats + 1) > _SAFE_STEPS


def _ends(pattern: re.Pattern[str], method: str, text: str) -> bool:
    with _one_at_a_time:
        child, answer = _child(), b""
        assert child.stdin and child.stdout
        try:
            child.stdin.write(pickle.dumps((getattr(pattern, method), text, SECONDS)))
            child.stdin.flush()
            answer = child.stdout.readline()
        finally:
            if not answer:
                _child.cache_clear()
                _end(child)
    return bool(answer)


@cache
def _child() -> Popen[bytes]:
    command = [sys.executable, "-I", "-S", "-c", _CHILD]
    # In a session of its own, since Jupyter's Stop goes to the kernel's whole process group.
    child = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True)
    atexit.register(_end, child)
    return child


def _end(child: Popen[bytes]) -> None:
    with contextlib.suppress(OSError), child:
        child.kill()

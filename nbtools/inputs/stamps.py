"""Telling whether a file has changed, without reading it."""

import os
from pathlib import Path
from typing import NamedTuple

CLOCK_TICK_NS = 20_000_000  # a file's time moves in steps, so a new one may change unseen


class Stamp(NamedTuple):
    modified_ns: int
    size: int

    @classmethod
    def of(cls, file: Path | os.DirEntry[str]) -> Stamp:
        status = file.stat()
        return cls(status.st_mtime_ns, status.st_size)


def stamp_if_any(path: Path) -> Stamp | None:
    try:
        return Stamp.of(path)
    except OSError:
        return None

"""A text file as UTF-8, which is all that DuckDB reads."""

from __future__ import annotations

from pathlib import Path

from nbtools.errors import Error
from nbtools.inputs.rows import Remark, Scratch

# Code pages cannot be told apart by a few accents, so only the commonest is recognised.
_RECOGNISED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_CURE = "If it is not, name the encoding, as in --encoding cp1250."


def as_utf8(path: Path, encoding: str | None, scratch: Scratch) -> tuple[Path, list[Remark]]:
    import chardet

    data = path.read_bytes()
    if not data:
        raise Error("The file is empty.")
    detected = chardet.detect(
        data, max_bytes=len(data), include_encodings=_RECOGNISED, compat_names=False
    )
    chosen = encoding or detected["encoding"]
    if chosen is None:
        raise Error("The file is not text.")
    try:
        text = data.decode(chosen)
    except (UnicodeError, LookupError) as error:
        raise Error(f"The file was taken to be {chosen}, but: {error}.", hint=_CURE) from None
    if chosen in ("ascii", "utf-8"):
        return path, []
    copy = scratch.file("utf8")
    copy.write_bytes(text.encode())
    guess = Remark("guessed-encoding", f"{path.name} was taken to be Windows-1252.", _CURE)
    return copy, [guess] if chosen == "cp1252" and not encoding else []

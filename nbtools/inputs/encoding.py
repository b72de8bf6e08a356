"""A user's file as text. Every one that we read is decoded here."""

from pathlib import Path
from typing import NamedTuple

lazy import chardet

from nbtools.errors import Error, Origin

PROJECT_ENCODING = "utf-8-sig"  # dbt, Dataform and Jupyter read nothing else
# Code pages cannot be told apart by a few accents, so only the commonest is recognised.
_RECOGNISED = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
)


class Decoded(NamedTuple):
    text: str
    encoding: str


def decoded(path: Path, label: str, encoding: str | None = None) -> Decoded:
    """The file's text, in the encoding that is named or else in the one that chardet finds."""
    try:
        data = path.read_bytes()
        encoding = encoding or _detected(data)
        return Decoded(data.decode(encoding), encoding)
    except UnicodeDecodeError as error:
        raise Error(
            f"The file is not in the encoding {encoding}: {error.reason}.",
            origin=Origin(label),
            line=error.object.count(b"\n", 0, error.start) + 1,
            hint="Save it as UTF-8.",
        ) from None
    except (OSError, LookupError, UnicodeError) as error:
        raise Error(f"The file cannot be read: {error}.", origin=Origin(label)) from None


def read_origin(path: Path, label: str, encoding: str | None = PROJECT_ENCODING) -> Origin:
    """A file of code or settings."""
    return Origin(label, with_plain_line_ends(decoded(path, label, encoding).text))


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _detected(data: bytes) -> str:
    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_RECOGNISED, compat_names=False
    )
    if found["encoding"] is None:
        raise UnicodeError("its control characters are not those of text")
    return found["encoding"]

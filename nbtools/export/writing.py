"""Writing an export's files, and sparing every file that is somebody's own work."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from nbtools.errors import Error, scrub

RECORD = ".nbtools-export.json"  # the digest of each file, as it was last written
_PERSONAL = ("profiles.yml", ".gitignore")  # meant to be edited, so an edit is no conflict
_MOST_NAMED = 10


def write_files(folder: Path, texts: Mapping[str, str]) -> list[str]:
    """Write all of the files, or none. Returns those that were left as their user has them."""
    try:
        return _write(folder.resolve(), {n: scrub(text).encode() for n, text in texts.items()})
    except OSError as error:
        raise Error(f"Cannot export to {folder}: {error}.") from None


def _write(folder: Path, files: dict[str, bytes]) -> list[str]:
    earlier = _read_record(folder / RECORD)
    wanted = {name: _digest(content) for name, content in files.items()}
    found = {name: _state(folder, name) for name in {*earlier, *files}}
    theirs = sorted(
        name for name in found if found[name] not in (None, earlier.get(name), wanted.get(name))
    )
    if conflicts := [name for name in theirs if name in files and name not in _PERSONAL]:
        listed = [
            f"  {name} ({'edited since' if name in earlier else 'not from an export'})"
            for name in conflicts[:_MOST_NAMED]
        ]
        raise Error(
            "\n".join([f"Nothing was exported, as it would overwrite files in {folder}:", *listed]),
            hint="Export to another folder, or move those files away first.",
        )
    # What a renamed model left goes first: its name may differ from the new one only in case.
    for name in earlier.keys() - files.keys() - set(theirs):
        (folder / name).unlink(missing_ok=True)
    for name in files.keys() - set(theirs):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if _state(folder, name) != wanted[name]:
            (folder / name).write_bytes(files[name])
    # A file that was there already stays its owner's, even if it is just what we would write.
    ours = {name: wanted[name] for name in sorted(files) if name in earlier or not found[name]}
    (folder / RECORD).write_text(json.dumps(ours, indent=2) + "\n", encoding="utf-8")
    return theirs


def _state(folder: Path, name: str) -> str | None:
    """A file's digest, or None if its place is free."""
    path = folder / name
    if path.resolve() != path or not path.is_relative_to(folder):
        return "a link, or a path that leads out of the folder"
    if path.is_dir() or any(parent.is_file() for parent in path.parents):
        return "a folder in the place of a file, or the reverse"
    return _digest(path.read_bytes()) if path.exists() else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_record(path: Path) -> dict[str, str]:
    if not (path.exists() or path.is_symlink()):
        return {}
    try:
        record = None if path.is_symlink() else json.loads(path.read_bytes())
    except ValueError:
        record = None
    if not isinstance(record, dict):
        hint = "Export to another folder, or move that file away first."
        raise Error(f"{path} is not the record of an export.", hint=hint)
    return record

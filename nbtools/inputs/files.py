"""A data file of any kind that `seed` takes, read by its extension."""

import gzip
import shutil
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb

from nbtools.errors import Error, Origin
from nbtools.inputs.delimited import read_delimited
from nbtools.inputs.encoding import decoded
from nbtools.inputs.json_rows import read_json
from nbtools.inputs.rows import (
    FileRows,
    ReadOptions,
    Remark,
    Scratch,
    first_paragraph,
    path_literal,
    with_types,
)
from nbtools.inputs.stopping import columns_of
from nbtools.inputs.workbook import read_workbook

type Reader = Callable[[Path, ReadOptions, Scratch], FileRows]


def read(path: Path, options: ReadOptions | None = None) -> FileRows:
    if not is_data_file(path.name):
        raise Error(f"Cannot read {path.name}.", hint=f"Seeds are {', '.join(_READERS)} files.")
    try:
        scratch = Scratch()
        plain = _unzipped(path, scratch) if path.suffix.lower() == ".gz" else path
        return _READERS[plain.suffix.lower()](plain, options or ReadOptions(), scratch)
    except (OSError, EOFError, zlib.error, duckdb.Error) as error:
        raise Error(first_paragraph(error), origin=Origin(path.name)) from None
    except Error as error:
        # A reader may have been looking at a copy.
        error.origin = replace(error.origin or Origin(""), label=path.name)
        raise


def is_data_file(name: str) -> bool:
    return Path(name.lower().removesuffix(".gz")).suffix in _READERS


def _unzipped(path: Path, scratch: Scratch) -> Path:
    plain = scratch.file(f"unzipped{Path(path.stem).suffix}")
    with gzip.open(path) as packed, plain.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
    return plain


def _as_text(reader: Reader) -> Reader:
    """The reader is given the file, or a copy of it, in the one encoding that DuckDB reads."""

    def read_text(path: Path, options: ReadOptions, scratch: Scratch) -> FileRows:
        text, encoding = decoded(path, path.name, options.encoding)
        if not text:
            raise Error("The file is empty.")
        utf8 = path
        if encoding not in ("ascii", "utf-8"):
            utf8 = scratch.file("utf8")
            utf8.write_bytes(text.encode())
        del text  # it is as large as the file
        rows = reader(utf8, options, scratch)
        if encoding != "cp1252" or options.encoding:
            return rows
        message = f"{path.name} was taken to be Windows-1252."
        cure = "If it is not, name the encoding, as in --encoding cp1250."
        return rows.noting(Remark("guessed-encoding", message, cure))

    return read_text


def _parquet(path: Path, options: ReadOptions, scratch: Scratch) -> FileRows:
    source = f"read_parquet({path_literal(path)}, hive_partitioning = false)"
    return FileRows(with_types(source, columns_of(source), options.column_types), (), scratch)


_READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".txt"), _as_text(read_delimited)),
    ".tsv": _as_text(partial(read_delimited, usual="\t")),
    ".parquet": _parquet,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _as_text(read_json)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
}

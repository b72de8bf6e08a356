"""A data file of any kind that `seed` takes, read by its extension."""

import csv
import gzip
import shutil
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import duckdb
lazy from python_calamine import CalamineError, CalamineWorkbook

from nbtools.errors import Error, Origin
from nbtools.inputs.column_types import iso_types
from nbtools.inputs.delimited import read_delimited
from nbtools.inputs.encoding import decoded
from nbtools.inputs.rows import (
    FileRows,
    ReadOptions,
    Remark,
    Scratch,
    first_paragraph,
    identifier,
    path_literal,
    with_types,
)
from nbtools.inputs.stopping import scan

_LARGEST_JSON_VALUE = 2**32 - 1  # DuckDB's limit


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


def _as_utf8(path: Path, named: str | None, scratch: Scratch) -> tuple[Path, list[Remark]]:
    """The file, or a copy of it, in the one encoding that DuckDB reads."""
    text, encoding = decoded(path, path.name, named)
    if not text:
        raise Error("The file is empty.")
    if encoding in ("ascii", "utf-8"):
        return path, []
    copy = scratch.file("utf8")
    copy.write_bytes(text.encode())
    cure = "If it is not, name the encoding, as in --encoding cp1250."
    guess = Remark("guessed-encoding", f"{path.name} was taken to be Windows-1252.", cure)
    return copy, [guess] if encoding == "cp1252" and not named else []


def _text(path: Path, options: ReadOptions, scratch: Scratch, usual: str = "") -> FileRows:
    utf8, remarks = _as_utf8(path, options.encoding, scratch)
    rows = read_delimited(utf8, options, scratch, usual)
    return replace(rows, remarks=(*remarks, *rows.remarks))


def _tabbed(path: Path, options: ReadOptions, scratch: Scratch) -> FileRows:
    return _text(path, options, scratch, usual="\t")


def _workbook(path: Path, options: ReadOptions, scratch: Scratch) -> FileRows:
    """A sheet goes through CSV, since it has the same titles, blank rows and typed-in dates."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if options.sheet is not None and options.sheet not in names:
                raise Error(f"There is no sheet {options.sheet!r}, only {', '.join(names)}.")
            wanted = [options.sheet] if options.sheet else names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted)
            # The first that holds a table: a cover sheet has a line or a column of notes.
            sheet = max(sheets, key=lambda sheet: (sheet.height > 1, sheet.width > 1))
            cells = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise Error(f"The workbook cannot be read: {error}") from None
    copy, point = scratch.file("sheet.csv"), options.decimal or "."
    with copy.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows((_cell_text(cell, point) for cell in row) for row in cells)
    rows = read_delimited(copy, replace(options, delimiter=","), scratch)
    if options.sheet or len(names) == 1:
        return rows
    message = f"Of the sheets {', '.join(names)}, only {sheet.name} is loaded."
    choice = Remark("other-sheets", message, "Choose one with --sheet.")
    return replace(rows, remarks=(choice, *rows.remarks))


def _cell_text(cell: object, point: str) -> str:
    if isinstance(cell, float):  # a spreadsheet has only floats, so its 3 arrives as 3.0
        return str(cell).removesuffix(".0").replace(".", point)
    return str(cell)


def _parquet(path: Path, options: ReadOptions, scratch: Scratch) -> FileRows:
    source = f"read_parquet({path_literal(path)}, hive_partitioning = false)"
    return FileRows(with_types(source, _columns(source), options.column_types), (), scratch)


def _json(path: Path, options: ReadOptions, scratch: Scratch) -> FileRows:
    utf8, remarks = _as_utf8(path, options.encoding, scratch)
    # Given formats that match nothing, DuckDB cannot take 01-02-24 for a day in the year 1.
    largest = min(max(utf8.stat().st_size, 2**24), _LARGEST_JSON_VALUE)
    source = (
        f"read_json({path_literal(utf8)}, sample_size = -1, hive_partitioning = false,"
        " dateformat = 'never', timestampformat = 'never', field_appearance_threshold = 0,"
        f" map_inference_threshold = -1, maximum_object_size = {largest})"
    )
    columns = _columns(source)
    [(name, kind), *others] = columns.items()
    if not others and kind.startswith("STRUCT") and kind.endswith("[]"):  # {"rides": [{...}]}
        source = f"(select item.* from (select unnest({identifier(name)}) as item from {source}))"
        columns = _columns(source)
    texts = [name for name, kind in columns.items() if kind == "VARCHAR"]
    declared = iso_types(source, texts) | dict(options.column_types)
    return FileRows(with_types(source, columns, declared), tuple(remarks), scratch)


def _columns(source: str) -> dict[str, str]:
    described = scan(f"describe from {source}")
    return {name: kind for name, kind, *_ in described}


_READERS: dict[str, Callable[[Path, ReadOptions, Scratch], FileRows]] = {
    **dict.fromkeys((".csv", ".txt"), _text),
    ".tsv": _tabbed,
    ".parquet": _parquet,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
}

"""CSV and its kin, as people and spreadsheets save them."""

import contextlib
import csv
import itertools
import re
from dataclasses import replace
from pathlib import Path

import duckdb

from nbtools.inputs import column_remarks
from nbtools.inputs.column_types import TextColumn, null_for, typed_select
from nbtools.inputs.layout import Layout, find_layout, records, require_width
from nbtools.inputs.readings import decimal_mark
from nbtools.inputs.rows import FileRows, ReadOptions, Remark, Scratch, literal, read_csv

_TOTAL = re.compile(r"\s*(grand |sub)?totals?:?\s*", re.IGNORECASE)
_LINE_BREAK = re.compile(r"\s*[\r\n]\s*")
_NO_GUESSING = {"auto_detect": "false", "quote": literal('"'), "escape": literal('"')}
_NULL_WORDS = ("", "null", "NULL")
_LONGEST_LINE = 2_000_000  # DuckDB's default


def read_delimited(path: Path, options: ReadOptions, scratch: Scratch, usual: str = "") -> FileRows:
    """Read a UTF-8 file. `usual` is the delimiter that its name suggests."""
    layout = find_layout(path, options.delimiter, options.skip, usual)
    names = layout.header.cells
    # DuckDB takes a line break in a name for the file's line end, and may then find no rows.
    are_plain = all(name.strip() and not _LINE_BREAK.search(name) for name in names)
    if layout.header.line == 1 and not layout.is_padded and are_plain:
        # DuckDB reads a regular file where it lies, and refuses any other.
        with contextlib.suppress(duckdb.InvalidInputException):
            return _typed(path, layout, options, scratch, dict(enumerate(names)), _LONGEST_LINE)
    copy = scratch.file("regular.csv")
    kept, longest = _write_regular_copy(path, layout, copy)
    return _typed(copy, layout, options, scratch, kept, longest)


def _write_regular_copy(path: Path, layout: Layout, copy: Path) -> tuple[dict[int, str], int]:
    """Copy the table alone. Returns the columns with a name or a value, and the longest line."""
    names = layout.header.cells
    unused = {position for position, name in enumerate(names) if not name.strip()}
    needed = max(set(range(len(names))) - unused) + 1
    longest = 0
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=layout.delimiter)
        writer.writerow(range(len(names)))
        found = records(
            path, layout.delimiter, is_padded=layout.is_padded, first=layout.header.line
        )
        for record in itertools.islice(found, 1, None):
            cells = record.cells
            if not any(map(str.strip, cells)):
                continue
            if len(cells) != len(names):
                if len(cells) >= needed:
                    cells += [""] * (len(names) - len(cells))
                require_width(path, record, len(names))
            if unused:
                unused = {position for position in unused if not cells[position].strip()}
            longest = max(longest, writer.writerow(cells[: len(names)]))
    kept = {position: name for position, name in enumerate(names) if position not in unused}
    return kept, max(longest * 4, _LONGEST_LINE)  # a character takes up to four bytes


def _typed(
    path: Path,
    layout: Layout,
    options: ReadOptions,
    scratch: Scratch,
    names: dict[int, str],
    longest_line: int,
) -> FileRows:
    width = len(layout.header.cells)
    raw = {f"c{position}": "varchar" for position in range(width)}
    call = read_csv(path, raw, layout.delimiter, **_NO_GUESSING, max_line_size=longest_line)
    is_filled = f"trim(concat({', '.join(raw)})) <> ''"
    sample = [record.cells for record in layout.sample if len(record.cells) >= width]
    columns = [
        TextColumn(name, f"c{n}", null_for(_NULL_WORDS, f"c{n}"), [cells[n] for cells in sample])
        for n, name in zip(names, _distinct_names(names), strict=True)
    ]
    if layout.delimiter == "," and decimal_mark(itertools.chain(*sample)) == ".":
        options = replace(options, decimal=options.decimal or ".")  # "1,2" is more often a list
    # Semicolons go with decimal commas, and tabs and bars with decimal points.
    usual = "," if layout.delimiter == ";" else "."
    sql = typed_select(f"(from {call} where {is_filled})", columns, options, usual)
    return FileRows(sql, (*_layout_remarks(layout), *column_remarks.about(columns)), scratch)


def _distinct_names(names: dict[int, str]) -> list[str]:
    taken: dict[str, str] = {}
    for position, written in names.items():
        name = _LINE_BREAK.sub(" ", written.strip()) or f"column{position + 1}"
        numbered = (f"{name}_{number}" for number in itertools.count(2))
        free = next(n for n in itertools.chain([name], numbered) if n.lower() not in taken)
        taken[free.lower()] = free
    return list(taken.values())


def _layout_remarks(layout: Layout) -> list[Remark]:
    remarks = []
    if layout.above:
        title = next(cell for cell in layout.above[0].cells if cell.strip())
        message = f"The header is line {layout.header.line}; {title!r}, above it, is left out."
        cure = "If the header is elsewhere, count the lines above it in --skip."
        remarks.append(Remark("skipped-title", message, cure))
    if layout.sample and any(map(_TOTAL.fullmatch, layout.sample[-1].cells)):
        message = f"Line {layout.sample[-1].line} looks like a total, and is loaded as a row."
        remarks.append(Remark("total-row", message, "Remove it, or sums will count twice."))
    return remarks

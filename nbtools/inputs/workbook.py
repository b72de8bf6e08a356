"""A sheet goes through CSV, since it has the same titles, blank rows and typed-in dates."""

import csv
from dataclasses import replace
from pathlib import Path

lazy from python_calamine import CalamineError, CalamineWorkbook

from nbtools.errors import Error
from nbtools.inputs.delimited import read_delimited
from nbtools.inputs.readings import decimal_mark
from nbtools.inputs.rows import FileRows, ReadOptions, Remark, Scratch


def read_workbook(path: Path, options: ReadOptions, scratch: Scratch) -> FileRows:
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
    point = options.decimal or decimal_mark(c for row in cells for c in row if isinstance(c, str))
    copy = scratch.file("sheet.csv")
    with copy.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows((_cell_text(cell, point) for cell in row) for row in cells)
    rows = read_delimited(copy, replace(options, delimiter=",", decimal=point), scratch)
    if options.sheet or len(names) == 1:
        return rows
    message = f"Of the sheets {', '.join(names)}, only {sheet.name} is loaded."
    return rows.noting(Remark("other-sheets", message, "Choose one with --sheet."))


def _cell_text(cell: object, point: str) -> str:
    if isinstance(cell, float):  # a spreadsheet has only floats, so its 3 arrives as 3.0
        return str(cell).removesuffix(".0").replace(".", point)
    return str(cell)

"""Where the table is in a delimited file: its delimiter, its header and what stands above it."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nbtools.errors import Error, Origin, plural
from nbtools.inputs import stopping

_DELIMITERS = ",;\t|"
_HEAD_LINES = 500
_LINES_BETWEEN_CHECKS = 1000
_LONGEST_FIELD = 2**31 - 1
_EXCEL_DELIMITER_LINE = re.compile(r"sep=(.)\s*")
_NUMBER = re.compile(r"\s*-?[\d.,]+\s*")


class Record(NamedTuple):
    line: int  # on which it starts
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True, slots=True)
class Layout:
    delimiter: str
    header: Record
    is_padded: bool  # a space follows each delimiter
    above: list[Record]  # a title, or an export's details
    sample: list[Record]  # the first rows


class BadLine(Error):
    """A fault at one line of the file, which it quotes."""

    def __init__(self, path: Path, line: int, message: str, hint: str = "") -> None:
        with path.open(encoding="utf-8-sig") as lines:
            text = next(itertools.islice(lines, line - 1, None), "")
        super().__init__(message, origin=Origin(path.name, text, line), line=line, hint=hint)


def records(
    path: Path, delimiter: str, *, is_padded: bool = False, first: int = 1, is_strict: bool = True
) -> Iterator[Record]:
    """The records of a UTF-8 file from its line `first` on, but for empty lines."""
    csv.field_size_limit(_LONGEST_FIELD)
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = itertools.islice(file, first - 1, None)
        reader = csv.reader(
            lines, delimiter=delimiter, skipinitialspace=is_padded, strict=is_strict
        )
        line = first
        try:
            for cells in reader:
                if reader.line_num % _LINES_BETWEEN_CHECKS == 0:
                    stopping.check()
                if cells:
                    yield Record(line, cells)
                line = reader.line_num + first
        except csv.Error as error:
            hint = 'Put the field in quotes, and write each quote inside it as "".'
            raise BadLine(path, line, f"A quote is out of place ({error}).", hint) from None


def require_width(path: Path, record: Record, width: int) -> None:
    if len(record.cells) < width or any(cell.strip() for cell in record.cells[width:]):
        count = len(record.cells)
        raise BadLine(
            path,
            record.line,
            f"This row has {plural(count, 'field')}, but the header has {width}.",
            "Give each row every field, and put quotes around any that holds the delimiter.",
        )


def find_layout(path: Path, delimiter: str | None, skip: int | None, usual: str) -> Layout:
    with path.open(encoding="utf-8-sig", newline="") as file:
        start = skip or 0
        lines = list(itertools.islice(file, start, start + _HEAD_LINES))
    if lines and (declared := _EXCEL_DELIMITER_LINE.fullmatch(lines[0])):
        delimiter, lines, start = delimiter or declared[1], lines[1:], start + 1
    if usual and lines and (usual in "".join(lines) or not set(lines[0]) & set(_DELIMITERS)):
        delimiter = delimiter or usual
    delimiter = delimiter or max(_DELIMITERS, key=lambda mark: _regularity(lines, mark))
    head = _split(lines, delimiter, start)
    if not head:
        raise Error("The file has no header.")
    position = 0 if skip is not None else _header_position(head)
    header = head[position]
    is_padded = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    if is_padded:
        head = _split(lines, delimiter, start, is_padded=True)
    # The last record of a longer file may have been cut short.
    end = -1 if len(lines) >= _HEAD_LINES - 1 else None
    return Layout(delimiter, head[position], is_padded, head[:position], head[position + 1 : end])


def _split(
    lines: list[str], delimiter: str, start: int = 0, *, is_padded: bool = False
) -> list[Record]:
    """The records that hold something. This is lenient: faults are for the full read to report."""
    csv.field_size_limit(_LONGEST_FIELD)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_padded)
    found, line = [], 1
    for cells in reader:
        found.append(Record(start + line, cells))
        line = reader.line_num + 1
    return [record for record in found if record.filled]


def _regularity(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows the delimiter splits alike, and into how many fields."""
    width, count = _commonest(len(record.cells) for record in _split(lines, delimiter))
    return (count, width) if width > 1 else (0, 0)


def _commonest(widths: Iterable[int]) -> tuple[int, int]:
    return max(Counter(widths).items(), key=lambda item: item[::-1], default=(0, 0))


def _header_position(head: list[Record]) -> int:
    """The first record that names most of the columns."""
    width, _ = _commonest(len(record.cells) for record in head)
    used = len(
        {n for record in head for n, cell in enumerate(record.cells[:width]) if cell.strip()}
    )
    for position, (record, following) in enumerate(itertools.pairwise(head)):
        stands_apart = following.line > record.line + 1 and following.filled > record.filled
        is_after_index = record.filled == used - 1 and not record.cells[0] and record.cells[-1]
        if (record.filled * 2 > used and not stands_apart) or is_after_index:
            is_data = _NUMBER.fullmatch(next(cell for cell in record.cells if cell.strip()))
            return 0 if is_data else position
    # Only the last is left: a header without rows if it is set apart, else a row.
    return len(head) - 1 if len(head) > 1 and head[-1].line > head[-2].line + 1 else 0

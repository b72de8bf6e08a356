"""A seed of a dbt project, with the types that dbt would give it."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal, InvalidOperation
from pathlib import Path

from nbtools.errors import Error, Origin
from nbtools.inputs.encoding import PROJECT_ENCODING, decoded
from nbtools.inputs.layout import records, require_width
from nbtools.inputs.rows import FileRows, Remark, exact_cast, identifier, literal, read_csv

NULL_WORDS = ("", "null", "NULL", "Null")
_ORNAMENTS = " %$€£¥₹₩₪₫¢¤"  # dbt sees a number through these, although DuckDB then cannot load it
_MOMENT = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?P<time> \d\d?:\d\d?:\d\d?|T\d\d(:?\d\d){0,2}([.,]\d+)?"
    r"(Z|[+-]\d\d(:?\d\d)?)?)?"
)
_DAY = r"[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])"
_USUAL = {  # values that tell nothing new of a column which has had one of that kind
    "integer": re.compile(r"-?[1-9]\d{0,8}"),
    "double": re.compile(r"-?\d+\.\d+"),
    "timestamp": re.compile(_DAY + r" \d\d:\d\d:\d\d"),
    "iso timestamp": re.compile(_DAY + r"T\d\d:\d\d:\d\d(\.\d+)?Z?"),
}
_LEADING_ZERO = re.compile(r"\s*0\d+\s*")
_LONG_INTEGER = re.compile(r"-?\d{10,}")
_ROWS_AT_ONCE = 10_000


def read(
    path: Path,
    delimiter: str = ",",
    column_types: Mapping[str, str] | None = None,
    existing: Sequence[tuple[str, str]] = (),
) -> FileRows:
    """The seed's rows. As in dbt, they go by position into the `existing` table's columns."""
    declared = column_types or {}
    decoded(path, path.name, PROJECT_ENCODING)  # to refuse any other, as dbt does
    header, columns = _scan(path, delimiter)
    if existing and len(existing) != len(header):
        raise Error(
            f"The file has {len(header)} columns, but the seed's table has {len(existing)}.",
            hint="Use --full-refresh to make the table again.",
        )
    typed = existing or [
        (name, declared.get(name) or column.type)
        for name, column in zip(header, columns, strict=True)
    ]
    remarks = [
        remark
        for (name, kind), column in zip(typed, columns, strict=True)
        if (remark := column.check(name, kind))
    ]
    if len(header) == 1 and (mark := re.search(r"[,;\t|]", header[0])):
        message = f"The seed has one column, as in dbt, but its header holds {mark[0]!r}."
        cure = f"If that is its delimiter, give the seed `delimiter: {json.dumps(mark[0])}`."
        remarks.append(Remark("one-column", message, cure))
    # As under dbt, DuckDB works out how the file quotes text and writes declared dates.
    raw = {
        f"c{position}": kind if kind.lower().startswith(("date", "timestamp")) else "varchar"
        for position, (_, kind) in enumerate(typed)
    }
    null_words = f"[{', '.join(map(literal, NULL_WORDS))}]"
    source = read_csv(path, raw, delimiter, auto_detect="true", nullstr=null_words)
    listed = (
        f"{exact_cast(text, kind, name)} as {identifier(name)}"
        for text, (name, kind) in zip(raw, typed, strict=True)
    )
    return FileRows(f"select {', '.join(listed)} from {source}", tuple(remarks))


class _Inference:
    """What one column's values have been so far."""

    def __init__(self) -> None:
        self._kinds: set[str] = set()
        self._zero_padded: str | None = None
        self._too_large: str | None = None

    def see(self, values: set[str]) -> None:
        if "text" in self._kinds:
            return
        for kind in self._kinds & _USUAL.keys():
            values = set(itertools.filterfalse(_USUAL[kind].fullmatch, values))
        for value in values:
            if "text" in self._kinds:
                return
            self._kinds.add(kind := _kind_of(value))
            if kind == "integer" and _LEADING_ZERO.fullmatch(value):
                self._zero_padded = min(self._zero_padded or value, value)
            if _LONG_INTEGER.fullmatch(value) and not -(2**31) <= Decimal(value) < 2**31:
                self._too_large = value

    @property
    def type(self) -> str:
        kinds = self._kinds - {"null"}
        for kind, holds in (
            ("integer", {"integer"}),
            ("double", {"integer", "double"}),
            ("date", {"date"}),
            ("timestamp", {"timestamp"}),
            ("timestamp", {"iso timestamp"}),
            ("boolean", {"boolean"}),
        ):
            if kinds <= holds:
                return kind
        return "text"

    def check(self, name: str, kind: str) -> Remark | None:
        if kind.lower() != "integer":
            return None
        if self._too_large:
            raise Error(
                f"Column {name} is an integer, as in dbt, and cannot hold {self._too_large}.",
                hint=f"Give the seed `column_types: {{{name}: bigint}}`.",
            )
        if self._zero_padded:
            return Remark(
                "leading-zeros",
                f"Column {name} is an integer, as in dbt, so {self._zero_padded} loses its zeros.",
                f"Give the seed `column_types: {{{name}: varchar}}`, and use --full-refresh.",
            )
        return None


def _scan(path: Path, delimiter: str) -> tuple[list[str], list[_Inference]]:
    found = records(path, delimiter, is_strict=False)
    header = next(found, None)
    if header is None:
        raise Error("The file is empty.", origin=Origin(path.name))
    width = len(header.cells)
    columns = [_Inference() for _ in range(width)]
    while batch := list(itertools.islice(found, _ROWS_AT_ONCE)):
        for record in batch:
            if len(record.cells) != width:
                require_width(path, record, width)
        by_column = zip(*(record.cells for record in batch), strict=False)
        for column, values in zip(columns, by_column, strict=False):
            column.see(set(values))
    return _dbt_names(header.cells), columns


def _dbt_names(header: list[str]) -> list[str]:
    """A nameless column takes its spreadsheet letter, and a repeated name a number."""
    names: list[str] = []
    for position, written in enumerate(header):
        name = written or chr(ord("a") + position % 26) * (position // 26 + 1)
        repeats = header[:position].count(written) if written else 0
        names.append(f"{name}_{repeats + 1}" if repeats else name)
    return names


def _kind_of(value: str) -> str:
    value = value.strip()
    if value.isdecimal():
        return "integer"
    if value.lower() in ("", "null"):
        return "null"
    if value.lower() in ("true", "false"):
        return "boolean"
    if moment := _MOMENT.fullmatch(value):
        try:
            datetime(int(moment[1]), int(moment[2]), int(moment[3]))
        except ValueError:
            return "text"
        return {"": "date", " ": "timestamp", "T": "iso timestamp"}[(moment["time"] or "")[:1]]
    try:
        number = Decimal(value.removeprefix("-").strip(_ORNAMENTS).replace(",", ""))
    except InvalidOperation:
        return "text"
    return "double" if number.is_finite() and number != number.to_integral_value() else "integer"

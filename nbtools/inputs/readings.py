"""The ways in which text can spell a typed value. Patterns suit both Python and DuckDB."""

from functools import reduce
from typing import NamedTuple

from nbtools.inputs.rows import literal

# In a column of numbers or dates these mean "no value". In text they stay: NA is Namibia.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "Null", "None", r"\N")


class Reading(NamedTuple):
    pattern: str
    sql: str  # of the value `{}`; NULL if it is no such value after all, as February 30
    choice: str = ""  # the value of its family's option that asks for this reading


class Family(NamedTuple):
    """The readings that give one type. Where several fit a column, `option` decides."""

    type: str
    readings: tuple[Reading, ...]
    option: str = ""


def _whole(digits: int) -> str:
    """No leading zero, and a plus only on a few digits: those are codes and phone numbers."""
    return rf"(-?(0|[1-9]\d{{0,{digits - 1}}})|\+(0|[1-9]\d{{0,5}}))"


def _grouped(mark: str) -> str:
    return rf"-?[1-9]\d{{0,2}}([{mark}]\d\d\d){{1,4}}"


def _without(marks: str) -> str:
    return reduce(lambda text, mark: f"replace({text}, '{mark}', '')", marks, "{}")


def _fraction(point: str, group: str) -> Reading:
    whole, exponent = f"({_whole(15)}|{_grouped(group)})", r"[eE][+-]?\d{1,3}"
    pattern = (
        rf"({whole}|[+-]?)[{point}]\d+({exponent})?|{whole}([eE][+-]\d{{1,3}})?"
        "|(?i:nan|[+-]?inf(inity)?)"
    )
    value = _without(group) if point == "." else f"replace({_without(group)}, ',', '.')"
    return Reading(pattern, f"try_cast({value} as double)", point)


_ISO_DAY = r"\d{4}-\d\d-\d\d"
_ISO_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_CLOCK = r"( \d\d?:\d\d(:\d\d(\.\d{1,6})?)?( [AaPp][Mm])?)?"
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_SHORT_YEAR = r"\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
_WRITTEN_DAYS = {
    "dmy": (
        r"\d\d?[/.-]\d\d?[/.-]\d{4}|" + _SHORT_YEAR,
        "%d/%m/%y %d.%m.%y %d/%m/%Y %d.%m.%Y %d-%m-%Y",
    ),
    "mdy": (r"\d\d?[/-]\d\d?[/-]\d{4}|\d\d?/\d\d?/\d\d", "%m/%d/%y %m/%d/%Y %m-%d-%Y"),
    "ymd": (r"\d\d/\d\d/\d\d", "%y/%m/%d"),
}
_PLAIN_DAYS = (
    (r"\d{4}[/.-]\d\d?[/.-]\d\d?", ["%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d"]),
    (r"\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}", ["%d %b %Y", "%d-%b-%Y", "%d %B %Y"]),
    (r"[A-Za-z]{3,9} \d\d?, \d{4}", ["%b %d, %Y", "%B %d, %Y"]),
)


def _dated(kind: str, clock: str, clock_formats: tuple[str, ...]) -> list[Family]:
    def reading(day: str, day_formats: list[str], choice: str = "") -> Reading:
        formats = ", ".join(literal(d + c) for d in day_formats for c in clock_formats)
        return Reading(f"({day}){clock}", f"try_strptime({{}}, [{formats}])::{kind}", choice)

    rivals = [
        reading(day, formats.split(), order) for order, (day, formats) in _WRITTEN_DAYS.items()
    ]
    plain = [Family(kind, (reading(*spelling),)) for spelling in _PLAIN_DAYS]
    return [*plain, Family(kind, tuple(rivals), "dates")]


def _cast(kind: str, pattern: str) -> Family:
    return Family(kind, (Reading(pattern, f"try_cast({{}} as {kind})"),))


ISO_MOMENTS = (
    _cast("date", _ISO_DAY),
    _cast("timestamp", f"{_ISO_DAY}({_ISO_TIME})?"),
    _cast("timestamptz", rf"{_ISO_DAY}{_ISO_TIME}(Z|[+-]\d\d(:?\d\d)?)"),
)
# What pandas and spreadsheets write for an id. Only a column's name tells it from an amount.
WHOLE_WITH_POINT = Family(
    "bigint", (Reading(rf"{_whole(15)}(\.0)?", "try_cast(split_part({}, '.', 1) as bigint)"),)
)
# A spreadsheet's count of days, from 1954 to 2064. Only a declared type tells it from a number.
SERIAL_DAY = Family(
    "date", (Reading(r"[2-5]\d{4}", "(date '1899-12-30' + try_cast({} as integer))"),)
)
# A column takes the first of these that reads all its values. If none does, it is text.
FAMILIES = (
    _cast("bigint", _whole(19)),
    Family("double", (_fraction(".", ","), _fraction(",", ". \u00a0\u202f")), "decimal"),
    _cast("boolean", "(?i:true|false)"),
    *ISO_MOMENTS,
    _cast("time", r"\d\d:\d\d:\d\d(\.\d{1,6})?"),
    *_dated("date", "", ("",)),
    *_dated("timestamp", _CLOCK, _CLOCK_FORMATS),
)

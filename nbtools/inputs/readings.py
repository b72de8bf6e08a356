"""The ways in which text can spell a typed value. Patterns suit both Python and DuckDB."""

import re
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from nbtools.inputs.rows import literal

# In a column of numbers or dates these mean "no value". In text they stay: NA is Namibia.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "Null", "None", r"\N")


class Reading(NamedTuple):
    pattern: str
    sql: str = "{0}"  # the value `{0}` in a form that DuckDB can cast
    choice: str = ""  # the value of its family's option that asks for this reading

    def spells(self, *values: str) -> bool:
        return all(map(re.compile(self.pattern, re.ASCII).fullmatch, values))


class Family(NamedTuple):
    """The readings that give one type. Where several fit a column, `option` decides."""

    type: str
    readings: tuple[Reading, ...]
    option: str = ""

    def typed(self, reading: Reading, value: str) -> str:
        """SQL for the typed value; NULL if it is no such value after all, as February 30."""
        return f"try_cast({reading.sql.format(value)} as {self.type})"

    def fits(self, reading: Reading, value: str) -> str:
        """SQL for whether the reading can read the value; NULL for NULL."""
        spelled = f"regexp_full_match({value}, {literal(reading.pattern)})"
        return f"if({value} is null, null, {spelled} and {self.typed(reading, value)} is not null)"


def _family(kind: str, pattern: str, sql: str = "{0}") -> Family:
    return Family(kind, (Reading(pattern, sql),))


# Numbers

_FULL_WIDTH = "".join(chr(ord(character) + 0xFEE0) for character in "0123456789.,-")
_MINUS = "\N{MINUS SIGN}"
# No list of numbers looks like these, as "1,2" and "12,25" do.
_NO_LIST = re.compile(r"-.*|0,\d\d+|.*,0\d+|.*[^\d-].*,.*")


def _whole(digits: int) -> str:
    """No leading zero, and a plus only on a few digits: those are codes and phone numbers."""
    return rf"(-?(0|[1-9]\d{{0,{digits - 1}}})|\+(0|[1-9]\d{{0,5}}))"


def _fraction(point: str, groups: str) -> Reading:
    whole = rf"({_whole(15)}|-?[1-9]\d{{0,2}}([{groups}]\d\d\d){{1,4}})"
    pattern = (
        rf"({whole}|[+-]?)[{point}]\d+([eE][+-]?\d{{1,3}})?|{whole}([eE][+-]\d{{1,3}})?"
        "|(?i:nan|[+-]?inf(inity)?)"
    )
    digits = reduce(lambda text, mark: f"replace({text}, '{mark}', '')", groups, "{0}")
    return Reading(pattern, digits if point == "." else f"replace({digits}, ',', '.')", point)


def _typeset(plain: Reading) -> Reading:
    """Also with full-width digits, a true minus sign, or a ledger's (12.50) and 12.50-."""
    number, minus = f"({plain.pattern})", f"[-{_MINUS}{_FULL_WIDTH[-1]}]"
    wide = f"[{_FULL_WIDTH[:10]}][{_FULL_WIDTH[:-1]}.,]*"
    text = f"translate({{0}}, '{_FULL_WIDTH}{_MINUS}', '0123456789.,--')"
    text = rf"regexp_replace({text}, '^\((.*)\)$|^(.*)-$', '-\1\2')"
    is_plain = f"regexp_full_match({text}, {literal(re.sub(r'[{}]', r'\g<0>\g<0>', number))})"
    return plain._replace(
        pattern=rf"{_MINUS}?{number}|\({number}\)|{number}-|{minus}?{wide}",
        sql=f"if({is_plain}, {plain.sql.format(text)}, null)",
    )


POINT, COMMA = _fraction(".", ","), _fraction(",", ". \u00a0\u202f")
INTEGER = _family("bigint", _whole(19))
FRACTION = Family("double", (POINT, COMMA), "decimal")
TYPESET_NUMBER = Family("double", (_typeset(POINT), _typeset(COMMA)), "decimal")
# What pandas and spreadsheets write for an id. Only a column's name tells it from an amount.
WHOLE_WITH_POINT = _family("bigint", rf"{_whole(15)}(\.0)?", "split_part({0}, '.', 1)")


def decimal_mark(texts: Iterable[str]) -> str:
    """A comma if some of the texts must have decimal commas and none a point; else a point."""
    numbers = {text.strip() for text in texts if "," in text or "." in text}
    with_comma = set(filter(COMMA.spells, numbers))
    if not any(_NO_LIST.fullmatch(text) and not POINT.spells(text) for text in with_comma):
        return "."
    return "." if any(map(POINT.spells, numbers - with_comma)) else ","


# Dates and times

_ISO_DAY = r"\d{4}-\d\d-\d\d"
_ISO_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_CLOCK = r"( \d\d?:\d\d(:\d\d(\.\d{1,6})?)?( [AaPp][Mm])?)?"
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_SHORT_YEAR = r"\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
_ORDERED_DAYS = {
    "dmy": (
        r"\d\d?[/.-]\d\d?[/.-]\d{4}|" + _SHORT_YEAR,
        ["%d/%m/%y", "%d.%m.%y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"],
    ),
    "mdy": (r"\d\d?[/-]\d\d?[/-]\d{4}|\d\d?/\d\d?/\d\d", ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"]),
    "ymd": (r"\d\d/\d\d/\d\d", ["%y/%m/%d"]),
}
_PLAIN_DAYS = (
    (r"\d{4}[/.-]\d\d?[/.-]\d\d?", ["%Y/%m/%d", "%Y.%m.%d"]),
    (r"\d\d?[ -][A-Za-z]{3,9}[ -]\d\d(\d\d)?", ["%d-%b-%y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y"]),
    (r"[A-Za-z]{3,9} \d\d?, \d{4}", ["%b %d, %Y", "%B %d, %Y"]),
)


def _dated(kind: str, clock: str, clock_formats: tuple[str, ...]) -> list[Family]:
    def reading(day: str, day_formats: list[str], choice: str = "") -> Reading:
        # Each takes ISO too, since a sheet's true dates stand among those that were typed in.
        formats = (literal(d + c) for d in (*day_formats, "%Y-%m-%d") for c in clock_formats)
        sql = f"try_strptime({{0}}, [{', '.join(formats)}])"
        return Reading(f"({day}|{_ISO_DAY}){clock}", sql, choice)

    rivals = tuple(reading(*spelling, order) for order, spelling in _ORDERED_DAYS.items())
    plain = [Family(kind, (reading(*spelling),)) for spelling in _PLAIN_DAYS]
    return [*plain, Family(kind, rivals, "dates")]


MOMENTS = (
    _family("date", _ISO_DAY),
    _family("timestamp", f"{_ISO_DAY}({_ISO_TIME})?"),
    _family(
        "timestamptz",
        rf"{_ISO_DAY}{_ISO_TIME}(Z| UTC| ?[+-]\d\d(:?\d\d)?)",
        "replace(replace({0}, ' +', '+'), ' -', '-')",
    ),
    *_dated("date", "", ("",)),
    *_dated("timestamp", _CLOCK, _CLOCK_FORMATS),
)
# Only a declared type tells these from numbers: a spreadsheet's days (1954 to 2064), and 20240131.
SERIAL_DAY = _family(
    "timestamp",
    r"[2-5]\d{4}(\.\d+)?",
    "timestamp '1899-12-30' + to_seconds(round(try_cast({0} as double) * 86400))",
)
COMPACT_DAY = _family("date", r"\d{8}", "try_strptime({0}, '%Y%m%d')")

# A column takes the first of these that reads all its values. If none does, it is text.
FAMILIES = (
    INTEGER,
    FRACTION,
    _family("boolean", "(?i:true|false)"),
    *MOMENTS,
    _family("time", r"\d\d:\d\d:\d\d(\.\d{1,6})?"),
    TYPESET_NUMBER,
)

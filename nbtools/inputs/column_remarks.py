"""What the user should know about the types that a file's columns got."""

import re
from itertools import filterfalse, islice

from nbtools.inputs.column_types import TextColumn, declaring
from nbtools.inputs.readings import COMMA, FAMILIES, INTEGER, SERIAL_DAY
from nbtools.inputs.rows import Remark

_DAY_NAME = re.compile(r"(?i:(^|[\W_])(date|day)($|[\W_])|_(at|on)$)|[a-z]Date$")
_CODE = re.compile(r"\+?\d+")  # as 01234, which is text on purpose


def about(columns: list[TextColumn]) -> list[Remark]:
    remarks = (
        _serial_days(column) if column.families else _decimal_commas(column) or _stray_value(column)
        for column in columns
        if column.sample and not column.declared
    )
    return list(filter(None, (_no_header(columns), *remarks)))


def _no_header(columns: list[TextColumn]) -> Remark | None:
    """Every column with a type has one of its values for a name, and not just a year."""
    typed = [column for column in columns if column.families]
    if not all(any(r.spells(c.name) for r in c.families[0].readings) for c in typed):
        return None
    if all(re.fullmatch(r"(19|20)\d\d", column.name) for column in typed):
        return None
    message = f"The first row names the columns, but looks like data: it holds {typed[0].name}."
    return Remark("no-header", message, "If it is data, put a row of names above it.")


def _decimal_commas(column: TextColumn) -> Remark | None:
    values = column.sample
    example = next((value for value in values if "," in value), None)
    if example is None or column.misfit or not COMMA.spells(*values):
        return None
    return Remark(
        "decimal-commas",
        f"Column {column.name} is loaded as text, but {example!r} may have a decimal comma.",
        "If so, use --decimal ,",
    )


def _stray_value(column: TextColumn) -> Remark | None:
    values = column.sample
    few = len(values) // 4 or int(len(values) == 3)
    for family in (family for family in FAMILIES if family != INTEGER):
        pattern = re.compile("|".join(f"(?:{r.pattern})" for r in family.readings), re.ASCII)
        strays = list(islice(filterfalse(pattern.fullmatch, values), few + 1))
        stray = strays[0] if strays else column.misfit
        if stray and len(strays) <= few and not _CODE.fullmatch(stray):
            return Remark(
                "stray-value",
                f"Column {column.name} is loaded as text only because of values like {stray!r}.",
                "Mend those, or choose the type with --column-types.",
            )
    return None


def _serial_days(column: TextColumn) -> Remark | None:
    values = column.sample
    if not (_DAY_NAME.search(column.name) and SERIAL_DAY.readings[0].spells(*values)):
        return None
    kind = "date" if column.families[0].type == "bigint" else "timestamp"
    return Remark(
        "serial-dates",
        f"Column {column.name} is loaded as numbers, but {values[0]} may be a spreadsheet's date.",
        f"If so, use {declaring(column, kind)}.",
    )

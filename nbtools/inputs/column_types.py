"""Types for columns of text. The first rows propose a type, and every row must bear it out."""

import re
from dataclasses import dataclass, field

from nbtools.errors import Error
from nbtools.inputs.readings import (
    COMPACT_DAY,
    FAMILIES,
    MISSING,
    SERIAL_DAY,
    TYPESET_NUMBER,
    WHOLE_WITH_POINT,
    Family,
    Reading,
)
from nbtools.inputs.rows import ReadOptions, exact_cast, identifier, literal, require_columns
from nbtools.inputs.stopping import scan

_TEXT_TYPE = re.compile(r"varchar|text|string|char", re.IGNORECASE)
_MOMENT_TYPE = re.compile(r"date|timestamp", re.IGNORECASE)
KEY_NAME = re.compile(r"(?i:(^|[\W_])(id|key))$|[a-z](Id|ID|Key)$")
_LABEL = re.compile(r"\(\d+\)|\d+-")  # negative only beside other numbers
_QUESTIONS = {
    "decimal": "could have a decimal mark or a thousands mark",
    "dates": "could be more than one date",
}


@dataclass
class TextColumn:
    name: str
    text: str  # in SQL, to be read
    as_is: str  # in SQL, what it is loaded as if it gets no type
    first_rows: list[str] = field(default_factory=list)
    families: list[Family] = field(default_factory=lambda: list(FAMILIES))  # still possible
    declared: str | None = None
    misfit: str | None = None  # a value that the first rows' type could not read
    value: str = ""  # in SQL, its text without padding, and NULL for the words that mean no value

    @property
    def sample(self) -> list[str]:
        return [value for text in self.first_rows if (value := text.strip(" ")) not in MISSING]


def typed_select(
    source: str, columns: list[TextColumn], options: ReadOptions, usual_decimal: str = "."
) -> str:
    """A select of the columns with their types. A column that gets none is left no families."""
    require_columns(list(options.column_types), [column.name for column in columns])
    for position, column in enumerate(columns):
        column.value, column.declared = f"value{position}", options.column_types.get(column.name)
        column.families = _proposals(column, options)
    values = (f"{null_for(MISSING, f'trim({c.text})')} as {c.value}" for c in columns)
    source = f"(select *, {', '.join(values)} from {source})"
    _verify(source, columns)
    listed = (
        f"{_expression(column, columns, source, usual_decimal)} as {identifier(column.name)}"
        for column in columns
    )
    return f"select {', '.join(listed)} from {source}"


def null_for(words: tuple[str, ...], text: str) -> str:
    """Not IN, which DuckDB plans as a join for each column: a wide file would take minutes."""
    cases = " ".join(f"when {literal(word)} then null" for word in words)
    return f"case {text} {cases} else {text} end"


def _proposals(column: TextColumn, options: ReadOptions) -> list[Family]:
    """The first family that can spell the sample, and those after it."""
    values = set(column.sample)
    families = [_allowed(family, options) for family in _candidates(column, values)]
    for position, family in enumerate(families):
        if readings := tuple(r for r in family.readings if r.spells(*values)):
            return [family._replace(readings=readings), *families[position + 1 :]]
    return []


def _allowed(family: Family, options: ReadOptions) -> Family:
    choice = family.option and getattr(options, family.option)
    return family._replace(
        readings=tuple(r for r in family.readings if r.choice == choice or not choice)
    )


def _candidates(column: TextColumn, values: set[str]) -> list[Family]:
    if column.declared:
        if _MOMENT_TYPE.match(column.declared):
            return [SERIAL_DAY, COMPACT_DAY, *column.families]
        return [] if _TEXT_TYPE.match(column.declared) else column.families
    if KEY_NAME.search(column.name) and any(value.endswith(".0") for value in values):
        return [WHOLE_WITH_POINT, *column.families]
    if values and all(map(_LABEL.fullmatch, values)):
        return [family for family in column.families if family != TYPESET_NUMBER]
    return column.families


def _verify(source: str, columns: list[TextColumn]) -> None:
    """Leave first in each column's families the one that reads all its values, if any does."""
    pending = [column for column in columns if column.families]
    # Run even when there is nothing to check, since it also shows that the file can be read.
    while True:
        [outcomes] = scan(f"select {', '.join([*map(_check, pending), 'count(*)'])} from {source}")
        pending = [c for c, outcome in zip(pending, outcomes, strict=False) if _narrow(c, *outcome)]
        if not pending:
            return


def _check(column: TextColumn) -> str:
    """SQL for one of its values, and for one that each reading of its first family cannot read."""
    family, value = column.families[0], column.value
    # Not a FILTER clause, whose cost grows with the cube of the number of columns.
    misfits = (f"min(if(not {family.fits(r, value)}, {value}, null))" for r in family.readings)
    return f"[min({value}), {', '.join(misfits)}]"


def _narrow(column: TextColumn, example: str | None, *misfits: str | None) -> bool:
    """Keep the readings that had no misfit. Returns whether another family is left to try."""
    family, *others = column.families
    readings = tuple(r for r, misfit in zip(family.readings, misfits, strict=True) if not misfit)
    if example is None:
        column.families = []
    elif readings:
        column.families = [family._replace(readings=readings)]
    else:
        column.misfit = misfits[0]
        known = {example, *filter(None, misfits)}
        column.families = [f for f in others if all(_reads(f, value) for value in known)]
        return bool(column.families)
    return False


def _reads(family: Family, value: str) -> bool:
    """Asking of one value spares a pass over the file."""
    fits = [family.fits(r, literal(value)) for r in family.readings if r.spells(value)]
    return bool(fits) and scan(f"select {' or '.join(fits)}")[0][0]


def _expression(column: TextColumn, columns: list[TextColumn], source: str, usual: str) -> str:
    if not column.families:
        if column.declared is None:
            return column.as_is
        if _TEXT_TYPE.match(column.declared):
            return exact_cast(column.as_is, column.declared, column.name)
        return exact_cast(column.value, column.declared, column.name)
    family, reading = column.families[0], _choose(column, columns, source, usual)
    if family.type == "double":
        kind = column.declared or ("bigint" if _is_whole(column, reading, source) else "double")
        # From the digits, which a double would round.
        return exact_cast(reading.sql.format(column.value), kind, column.name)
    typed = family.typed(reading, column.value)
    return exact_cast(typed, column.declared, column.name) if column.declared else typed


def _is_whole(column: TextColumn, reading: Reading, source: str) -> bool:
    """Whether these are integers that are only written otherwise, as 1,200 is."""
    if any(reading.choice in value for value in column.sample):
        return False
    digits = reading.sql.format(column.value)
    return not scan(rf"from {source} where not regexp_full_match({digits}, '[+-]?\d+') limit 1")


def _choose(column: TextColumn, columns: list[TextColumn], source: str, usual: str) -> Reading:
    """Of the readings that fit, the one that the file's other columns use."""
    family = column.families[0]
    if len(family.readings) == 1:
        return family.readings[0]
    fitted = (other.families[0] for other in columns if other.families)
    used = {
        other.readings[0].choice
        for other in fitted
        if other.option == family.option and len(other.readings) == 1
    }
    agreeing = [reading for reading in family.readings if reading.choice in used]
    if len(agreeing) == 1:
        return agreeing[0]

    first, *rivals = (family.typed(reading, column.value) for reading in family.readings)
    differs = " or ".join(f"{first} <> {rival}" for rival in rivals)
    found = scan(f"select {column.value} from {source} where {differs} limit 1")
    if not found:
        return family.readings[0]
    [(value,)] = found
    if family.option == "decimal" and usual in value:
        return next(reading for reading in family.readings if reading.choice == usual)
    flags = " or ".join(f"--{family.option} {reading.choice}" for reading in family.readings)
    raise Error(
        f"Column {column.name} is ambiguous: '{value}' {_QUESTIONS[family.option]}.",
        hint=f"Say which with {flags}, or keep it as text with {declaring(column, 'varchar')}.",
    )


def declaring(column: TextColumn, kind: str) -> str:
    """The flag that gives the column this type, as it can be pasted."""
    is_plain = re.fullmatch(r"[^\W\d][\w ]*", column.name)
    return f"--column-types '{{{column.name if is_plain else f'"{column.name}"'}: {kind}}}'"

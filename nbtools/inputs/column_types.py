"""Types for columns of text. The first rows propose a type, and every row must bear it out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nbtools.errors import Error
from nbtools.inputs.readings import (
    FAMILIES,
    ISO_MOMENTS,
    MISSING,
    SERIAL_DAY,
    WHOLE_WITH_POINT,
    Family,
    Reading,
)
from nbtools.inputs.rows import (
    ReadOptions,
    Remark,
    exact_cast,
    identifier,
    literal,
    require_columns,
)
from nbtools.inputs.stopping import scan

_TEXT_TYPE = re.compile(r"varchar|text|string|char", re.IGNORECASE)
_KEY_NAME = re.compile(r"(?i:(^|[\W_])(id|key))$|[a-z](Id|ID|Key)$")
_DAY_NAME = re.compile(r"(?i:(^|[\W_])(date|day)($|[\W_])|_(at|on)$)|[a-z]Date$")
_QUESTIONS = {
    "decimal": "could have a decimal mark or a thousands mark",
    "dates": "could be more than one date",
}


@dataclass
class TextColumn:
    name: str
    raw: str  # its text, in SQL
    sample: list[str]
    declared: str | None = None
    families: list[Family] = field(default_factory=list)  # still possible, the best first
    misfit: str | None = None  # a value that the first rows' type could not read

    @property
    def value(self) -> str:
        """Its text without padding, and NULL for the words that mean no value."""
        return f"{self.raw}_value"


def typed_select(
    source: str, columns: list[TextColumn], options: ReadOptions, delimiter: str
) -> tuple[str, list[Remark]]:
    """A select that gives each text column of `source` its name and type."""
    _declare(columns, options)
    values = (f"{_null_for(MISSING, f'trim({c.raw})')} as {c.value}" for c in columns)
    source = f"(select *, {', '.join(values)} from {source})"
    for column in columns:
        column.families = list(_proposals(column, options, delimiter))
    _verify(source, columns)
    listed = (
        f"{_expression(column, columns, source, delimiter)} as {identifier(column.name)}"
        for column in columns
    )
    remarks = [
        remark for column in columns if (remark := _stray_value(column) or _serial_days(column))
    ]
    return f"select {', '.join(listed)} from {source}", remarks


def iso_types(source: str, names: list[str]) -> dict[str, str]:
    """The types of those text columns that hold only ISO dates or times, as JSON's often do."""
    tried = [(name, family) for name in names for family in reversed(ISO_MOMENTS)]
    checks = (f"bool_and({_fits(identifier(name), f.readings[0])})" for name, f in tried)
    query = f"select {', '.join([*checks, 'count(*)'])} from {source}"
    outcomes = scan(query)[0]
    return {name: family.type for (name, family), ok in zip(tried, outcomes, strict=False) if ok}


def _null_for(words: tuple[str, ...], text: str) -> str:
    """Not IN, which DuckDB plans as a join for each column: a wide file would take minutes."""
    cases = " ".join(f"when {literal(word)} then null" for word in words)
    return f"case {text} {cases} else {text} end"


def _declare(columns: list[TextColumn], options: ReadOptions) -> None:
    require_columns(list(options.column_types), [column.name for column in columns])
    for column in columns:
        column.declared = options.column_types.get(column.name)


def _proposals(column: TextColumn, options: ReadOptions, delimiter: str) -> Iterator[Family]:
    if column.declared and _TEXT_TYPE.match(column.declared):
        return
    # Between commas, "1,2" is more often a list than a number.
    choices = {"dates": options.dates, "decimal": options.decimal or "." * (delimiter == ",")}
    values = {value.strip(" ") for value in column.sample}.difference(MISSING)
    for family in _families(column, values):
        choice = choices.get(family.option)
        readings = tuple(
            reading
            for reading in family.readings
            if (not choice or reading.choice == choice)
            and all(map(re.compile(reading.pattern).fullmatch, values))
        )
        if readings:
            yield family._replace(readings=readings)


def _families(column: TextColumn, values: set[str]) -> tuple[Family, ...]:
    if column.declared and column.declared.lower().startswith(("date", "timestamp")):
        return SERIAL_DAY, *FAMILIES
    if _KEY_NAME.search(column.name) and any(value.endswith(".0") for value in values):
        return WHOLE_WITH_POINT, *FAMILIES
    return FAMILIES


def _verify(source: str, columns: list[TextColumn]) -> None:
    """Leave first in each column's families the one that reads all its values, if any does."""
    pending = [column for column in columns if column.families]
    # Run even when there is nothing to check, since it also shows that the file can be read.
    while True:
        checks = (
            f"[min({c.value}), {', '.join(_misfit(c, r) for r in c.families[0].readings)}]"
            for c in pending
        )
        query = f"select {', '.join([*checks, 'count(*)'])} from {source}"
        outcomes = scan(query)[0]
        pending = [c for c, outcome in zip(pending, outcomes, strict=False) if _narrow(c, *outcome)]
        if not pending:
            return


def _misfit(column: TextColumn, reading: Reading) -> str:
    # Not a FILTER clause, whose cost grows with the cube of the number of columns.
    return f"min(if(not {_fits(column.value, reading)}, {column.value}, null))"


def _fits(value: str, reading: Reading) -> str:
    """Whether the reading can read the value; NULL for NULL."""
    spelled = f"regexp_full_match({value}, {literal(reading.pattern)})"
    return f"if({value} is null, null, {spelled} and {reading.sql.format(value)} is not null)"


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
        column.families = [f for f in others if any(_spells(r, example) for r in f.readings)]
        return bool(column.families)
    return False


def _spells(reading: Reading, value: str) -> bool:
    return bool(re.fullmatch(reading.pattern, value))


def _expression(column: TextColumn, columns: list[TextColumn], source: str, delimiter: str) -> str:
    text = _null_for(("", "null", "NULL"), column.raw)
    if not column.families:
        if column.declared is None:
            return text
        value = text if _TEXT_TYPE.match(column.declared) else column.value
        return exact_cast(value, column.declared, column.name)
    typed = _choose(column, columns, source, delimiter).sql.format(column.value)
    if column.declared is None:
        return typed
    if column.families[0].type == "double":  # from the digits, which a double would round
        typed = typed.removeprefix("try_cast(").removesuffix(" as double)")
    return exact_cast(typed, column.declared, column.name)


def _choose(column: TextColumn, columns: list[TextColumn], source: str, delimiter: str) -> Reading:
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

    first, *rivals = (reading.sql.format(column.value) for reading in family.readings)
    differs = " or ".join(f"{first} <> {rival}" for rival in rivals)
    query = f"select {column.value} from {source} where {differs} limit 1"
    found = next(iter(scan(query)), None)
    if found is None:
        return family.readings[0]
    if family.option == "decimal":
        # Semicolons go with decimal commas, and tabs and bars with decimal points.
        usual = "," if delimiter == ";" else "."
        if usual in found[0]:
            return next(reading for reading in family.readings if reading.choice == usual)
    flags = " or ".join(f"--{family.option} {reading.choice}" for reading in family.readings)
    raise Error(
        f"Column {column.name} is ambiguous: '{found[0]}' {_QUESTIONS[family.option]}.",
        hint=f"Say which with {flags}, or keep it as text with"
        f" --column-types '{{{column.name}: varchar}}'.",
    )


def _stray_value(column: TextColumn) -> Remark | None:
    """A remark on a column that is text only because of a few values."""
    if column.families or column.declared:
        return None
    values = [value for value in column.sample if value.strip() not in MISSING]
    for family in FAMILIES[1:]:
        pattern = re.compile("|".join(f"(?:{reading.pattern})" for reading in family.readings))
        strays = [value for value in values if not pattern.fullmatch(value.strip())]
        stray = strays[0] if strays else column.misfit
        if (
            values
            and stray
            and len(strays) * 4 <= len(values)
            and not re.fullmatch(r"\+?\d+", stray)
        ):
            return Remark(
                "stray-value",
                f"Column {column.name} is loaded as text only because of values like {stray!r}.",
                "Mend those, or choose the type with --column-types.",
            )
    return None


def _serial_days(column: TextColumn) -> Remark | None:
    values = [text for value in column.sample if (text := value.strip()) not in MISSING]
    if column.declared or not values or not _DAY_NAME.search(column.name):
        return None
    if not all(_spells(SERIAL_DAY.readings[0], value) for value in values):
        return None
    return Remark(
        "serial-dates",
        f"Column {column.name} is loaded as numbers, but {values[0]} may be a spreadsheet's date.",
        f"If so, use --column-types '{{{column.name}: date}}'.",
    )

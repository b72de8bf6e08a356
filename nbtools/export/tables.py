"""A table as a CSV file from which dbt gets the same values back."""

import re
from typing import Any, NamedTuple

from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation, quote
from nbtools.inputs.dbt_seed import NULL_WORDS
from nbtools.inputs.rows import literal

MOST_ROWS = 1_000_000
_MARK = "<text>"  # before a text that dbt would load as NULL; a hook takes it off again
_NEEDS_QUOTES = re.compile(r"""["'#\\\r\n]|^\s|\s$""")  # the reader guesses at all of these


class Csv(NamedTuple):
    text: str
    column_types: dict[str, str]
    marked: list[str]  # the columns in which a value has the mark

    def creating(self, relation: Relation, path: str) -> str:
        """DuckDB's statements that make the table from this text at `path`, if it is missing."""
        columns = ", ".join(f"{literal(c)}: {literal(t)}" for c, t in self.column_types.items())
        restored = ", ".join(f"{_unmarked(name)} as {quote(name)}" for name in self.marked)
        schema = quote(relation.schema or "main")
        return (
            f"create schema if not exists {schema};\n"
            f"create table if not exists {schema}.{quote(relation.identifier)} as\n"
            f"select *{restored and f' replace ({restored})'} from read_csv(\n"
            f"    {literal(path)}, header = true, auto_detect = false, nullstr = ['', 'null'],\n"
            f"    columns = {{{columns}}}\n);"
        )

    def seed_config(self, delimiter: str) -> dict[str, Any]:
        restored = ", ".join(f"{quote(name)} = {_unmarked(name)}" for name in self.marked)
        config = {
            "+column_types": self.column_types,
            "+delimiter": delimiter != "," and delimiter,
            "+post_hook": restored and f"update {{{{ this }}}} set {restored}",
        }
        return {key: value for key, value in config.items() if value}


def _unmarked(column: str) -> str:
    return f"regexp_replace({quote(column)}, '^{_MARK}', '')"


def as_csv(engine: Engine, relation: Relation, delimiter: str = ",") -> Csv | None:
    """Nothing for a table that is too large to belong in a project's files."""
    if engine.count(relation) > MOST_ROWS:
        return None
    columns, rows = engine.sample(f"select * from {relation}", MOST_ROWS)
    marked: set[int] = set()

    def field(text: str) -> str:
        return quote(text) if delimiter in text or _NEEDS_QUOTES.search(text) else text

    def cell(position: int, text: str | None) -> str:
        if text is None:
            return "null" * (len(columns) == 1)  # an empty line would be skipped
        if text in NULL_WORDS or text.startswith(_MARK):
            marked.add(position)
            return field(_MARK + text)
        return field(text)

    lines = [delimiter.join(field(column.name) for column in columns)]
    lines += (delimiter.join(cell(*pair) for pair in enumerate(row)) for row in rows)
    types = {name: _spelled(kind) for name, kind in columns}
    return Csv("\n".join(lines) + "\n", types, [columns[n].name for n in sorted(marked)])


def _spelled(kind: str) -> str:
    """In lower case, unless it holds names or values, as a STRUCT or an ENUM does."""
    if kind == '"NULL"':
        return "integer"
    return kind.lower() if re.fullmatch(r"[A-Z_ ]+(\([\d, ]+\))?(\[\d*\])*", kind) else kind

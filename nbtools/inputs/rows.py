"""What reading a file gives, and the options that say how to read it."""

import functools
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

lazy import duckdb

from nbtools.errors import Error, did_you_mean

_WHOLE_TYPE = re.compile(r"u?(tiny|small|big|huge)?int(eger|\d*)", re.IGNORECASE)
_CHOICES = {"decimal": (".", ","), "dates": ("dmy", "mdy", "ymd")}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """A seed's config keys that concern its file. What is left out is worked out from the file."""

    column_types: Mapping[str, str] = field(default_factory=dict)
    delimiter: str | None = None
    encoding: str | None = None
    skip: int | None = None  # lines above the header
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                listed = " or ".join(map(repr, choices))
                raise Error(f"`{name}` is {listed}, not {getattr(self, name)!r}.")
        if self.delimiter is not None and not re.fullmatch(r'[^"\r\n]', str(self.delimiter)):
            raise Error(f"`delimiter` is one character, not {self.delimiter!r}.")
        if self.skip is not None and not (isinstance(self.skip, int) and self.skip >= 0):
            raise Error(f"`skip` is a number of lines, not {self.skip!r}.")
        if not isinstance(self.column_types, Mapping):
            raise Error("`column_types` maps columns to types, as in {zip: varchar}.")

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> ReadOptions:
        given = {f.name: config[f.name] for f in fields(cls) if config.get(f.name) is not None}
        if given.get("delimiter") == r"\t":  # a tab cannot be typed on a command line
            given["delimiter"] = "\t"
        return cls(**given)


class Remark(NamedTuple):
    """Something about the file that its user should know. It is shown as a finding."""

    code: str
    message: str
    cure: str = ""


class Scratch:
    """Cleaned copies of a file, deleted when nothing refers to this any more."""

    @functools.cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="nbtools-")

    def file(self, name: str) -> Path:
        return Path(self._folder.name, name)

    def remove(self) -> None:
        if "_folder" in vars(self):
            self._folder.cleanup()

    __del__ = remove


@dataclass(frozen=True, slots=True)
class FileRows:
    """A file's rows, as a select that any DuckDB can run for as long as this object lives."""

    sql: str
    remarks: tuple[Remark, ...] = ()
    scratch: Scratch | None = None

    def noting(self, remark: Remark) -> FileRows:
        return replace(self, remarks=(remark, *self.remarks))

    def to_arrow(self) -> Any:
        """The rows, for an engine that cannot see the file."""
        try:
            return private_duckdb().sql(self.sql).to_arrow_table()
        except duckdb.Error as error:
            raise Error(first_paragraph(error)) from None


def private_duckdb() -> duckdb.DuckDBPyConnection:
    """A connection apart from the project's, where a failed attempt aborts no transaction."""
    return _private_database().cursor()


@functools.cache
def _private_database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect()


def first_paragraph(error: Exception | str) -> str:
    """DuckDB goes on to suggest options of its own readers, which are not ours."""
    return re.split(r"\n\s*\n|\s*Possible fixes", str(error), maxsplit=1)[0]


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def path_literal(path: Path) -> str:
    """This one file, although DuckDB takes paths for patterns."""
    return literal(re.sub(r"[*?[]", r"[\g<0>]", str(path.absolute())))


def require_columns(wanted: list[str], names: list[str]) -> None:
    for name in wanted:
        if name not in names:
            raise Error(f"column_types names no column '{name}'.", hint=did_you_mean(name, names))


def exact_cast(value: str, kind: str, name: str) -> str:
    """A cast that fails where DuckDB's own would round a fraction to a whole number."""
    if not _WHOLE_TYPE.fullmatch(kind):
        return f"cast({value} as {kind})"
    refusal = f"error({literal(f'Column {name} is {kind}, which cannot hold ')} || {value})"
    return f"if(try_cast({value} as double) % 1 <> 0, {refusal}, cast({value} as {kind}))"


def with_types(
    source: str,
    names: Iterable[str],
    declared: Mapping[str, str],
    quote: Callable[[str], str] = identifier,
) -> str:
    """A select of a source that has types of its own, with the declared ones in their place."""
    names = list(names)
    require_columns(list(declared), names)
    listed = (
        f"{exact_cast(quote(name), declared[name], name)} as {quote(name)}"
        if name in declared
        else quote(name)
        for name in names
    )
    return f"select {', '.join(listed)} from {source}"


def read_csv(path: Path, types: Mapping[str, str], delimiter: str, **options: object) -> str:
    """A call of DuckDB's reader, less its guesses at layout, which drop rows in silence."""
    columns = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in types.items())
    more = "".join(f", {name} = {value}" for name, value in options.items())
    return (
        f"read_csv({path_literal(path)}, columns = {{{columns}}}, delim = {literal(delimiter)},"
        f" header = true, skip = 0, comment = '', hive_partitioning = false{more})"
    )

"""SQL written for one database, made to give the same rows on another.

sqlglot parses and writes it. Between the two, `mends/` rewrites or refuses whatever would
otherwise change a result in silence. sqlglot itself loads with the first translation.
"""

from collections.abc import Callable, Mapping

lazy from sqlglot import Dialects

from nbtools.errors import Error, did_you_mean
lazy from nbtools.dialects.translation import translate_statements

type Name = tuple[str, ...]  # a table's name, part by part, without quotes
type Columns = Callable[[Name], Mapping[str, str] | None]  # types, in the target's words
type Rename = Callable[[Name], Name]

_COMMON = frozenset({"bigquery", "duckdb", "postgres", "redshift", "snowflake", "spark", "tsql"})
_SYNONYMS = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql", "t-sql": "tsql"}
_BACKTICKED = frozenset({"databricks", "doris", "hive", "mysql", "spark", "spark2", "starrocks"})


def check(dialect: str) -> str:
    """The dialect's usual name, or an error if there is no such dialect."""
    name = str(dialect).lower()
    name = _SYNONYMS.get(name, name)
    if name in _COMMON:
        return name
    known = sorted(each.value for each in Dialects if each.value)
    if name not in known:
        hint = did_you_mean(name, known) or f"Choose from {', '.join(known)}."
        raise Error(f"There is no SQL dialect called '{dialect}'.", hint=hint)
    return name


def quote(name: str, dialect: str) -> str:
    if dialect == "bigquery":
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
    mark = "`" if dialect in _BACKTICKED else '"'
    return mark + name.replace(mark, mark * 2) + mark


def translate(
    sql: str,
    source: str,
    target: str = "duckdb",
    *,
    columns: Columns | None = None,
    rename: Rename | None = None,
) -> str:
    """The statements in the target's dialect, with names on the lines where they were written.

    `rename` is asked about each table, and `columns` about each table after that.
    """
    if source == target and rename is None:
        return sql
    return ";".join(translate_statements(sql, check(source), target, columns, rename))


def translate_condition(condition: str, source: str, target: str = "duckdb") -> str:
    """A condition on its own, such as an incremental predicate."""
    if source == target:
        return condition
    select = translate(f"select * where {condition}", source, target)
    return select.partition(" WHERE ")[2].strip()

"""One statement's text as a tree, including the common forms that sqlglot does not parse."""

import re
from collections.abc import Collection

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from nbtools.dialects.syntax import parse_quietly
from nbtools.dialects.tokens import Token, closing, code_tokens, find, outermost, split_on_commas
from nbtools.errors import Error
from nbtools.migrate.reading.declarations import variable_name

_DEFAULT_FOR = re.compile(
    r"(?is)\A(alter\s+table\s.+?)\s+add\s+(?:constraint\s+\S+\s+)?default\b(.+)\bfor\s+(.+)"
)
_POSTGRES_OWN = re.compile(  # the usual ones in messages, of those that sqlglot does not know
    r"age|(clock|statement|transaction)_timestamp|timeofday|(pg|quote|justify|jsonb?)_\w+"
    r"|(row_|array_)?to_jsonb?"
)
_BARE_PIVOT = re.compile(r"(?is)\A(create\s[^(']+?\sas)\s+((?:un)?pivot\s.+)")
_DATA_FILE = re.compile(r"(?i)\.(csv|tsv|parquet|json|jsonl|ndjson)(\.gz|\.zst)?'")


def parse(sql: str, dialect: str) -> exp.Expr:
    try:
        tree = parse_quietly(_repaired(sql, dialect), dialect)
    except SqlglotError as error:
        near = (
            error.errors[0]["highlight"] if isinstance(error, ParseError) and error.errors else ""
        )
        raise Error(f"It could not be parsed{f' near {near!r}' if near else ''}.") from None
    if tree.find(exp.Command) or isinstance(tree, exp.Block):
        raise Error("This form of statement is not understood.")
    if tree.find(exp.DynamicIdentifier):
        raise Error("Dynamic SQL: a name is only known when the script runs.")
    for hint in list(tree.find_all(exp.WithTableHint, exp.QueryOption)):
        hint.pop()
    return tree


def may_write(select: str, dialect: str) -> bool:
    """Whether it calls a function of the user's in Postgres, where one can change tables."""
    names = [call.name.lower() for call in parse(select, dialect).find_all(exp.Anonymous)]
    return dialect == "postgres" and not all(map(_POSTGRES_OWN.fullmatch, names))


def _repaired(sql: str, dialect: str) -> str:
    """Respell the few common forms that sqlglot does not parse."""
    if re.match(r"(?i)create\s+(\w+\s+){0,4}table\b", sql):
        sql = _without_storage(sql, code_tokens(sql, dialect))
    if dialect == "tsql":
        sql = _DEFAULT_FOR.sub(r"\1 alter column \3 set default \2", sql)
    if dialect == "duckdb":
        sql = _BARE_PIVOT.sub(r"\1 from (\2\n)", _with_file_readers(sql))
    if not re.search(r"(?i)[-+*/]=|on\s+commit|^delete\s+from|update\s+by\s+name", sql):
        return sql
    tokens = code_tokens(sql, dialect)
    outer = list(outermost(tokens))
    words = [token.word for token in tokens]
    edits: list[tuple[int, int, str]] = []
    for at in outer:
        token = tokens[at]
        if words[at : at + 3] in (["ON", "COMMIT", "DROP"], ["ON", "COMMIT", "PRESERVE"]):
            edits.append((token.start, tokens[at + 2 + ("ROWS" in words[at : at + 4])].end, ""))
        elif words[at : at + 3] == ["UPDATE", "BY", "NAME"]:
            edits.append((token.start, tokens[at + 2].end, "update set (by_name)"))
        elif token.word in ("+=", "-=", "*=", "/="):
            name = tokens[at - 3 if words[at - 2] == "." else at - 1]
            last = tokens[find(tokens, (",", "FROM", "WHERE", "WHEN"), at) - 1]
            value = f"= {sql[name.start : token.start]} {token.word[0]} ("
            edits += [(token.start, token.end, value), (last.end, last.end, ")")]
    if (
        dialect == "tsql"
        and words[:2] == ["DELETE", "FROM"]
        and find(tokens, ("FROM",), 2) < len(tokens)
    ):
        edits.append((tokens[1].start, tokens[1].end, ""))
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql


def _with_file_readers(sql: str) -> str:
    """sqlglot takes `from 'rides.csv'` for a table of that name."""
    tokens = code_tokens(sql, "duckdb") if _DATA_FILE.search(sql) else []
    for at in reversed(range(2, len(tokens))):
        path, found = tokens[at], _DATA_FILE.search(tokens[at].text)
        if found and tokens[at - 1].word in ("FROM", "JOIN") and tokens[at - 2].word != "DISTINCT":
            kind = re.sub("tsv", "csv", re.sub(".*json.*", "json", found[1].lower()))
            sql = f"{sql[: path.start]}read_{kind}({path.text}){sql[path.end :]}"
    return sql


def _without_storage(sql: str, tokens: list[Token]) -> str:
    """A table's definition without its file groups, partitions and options: none bears on rows."""
    opening = find(tokens, ("(", "AS", "LIKE", "CLONE", "PARTITION", "CLUSTER", "OPTIONS", "WITH"))
    if find(tokens, ("AS", "SELECT", "INHERITS", "DELETE")) < len(tokens) or [
        t.word for t in tokens[opening:][:1]
    ] != ["("]:
        return sql
    items = []
    for item in split_on_commas(tokens[opening + 1 : closing(tokens, opening)]):
        is_key = item[0].word in ("CONSTRAINT", "PRIMARY", "UNIQUE")
        end = find(item, ("WITH", "ON")) if is_key else len(item)
        if item[0].word != "INDEX" or not any(token.word == "(" for token in item[2:]):
            items.append(sql[item[0].start : item[end - 1].end])
    return f"{sql[: tokens[opening].end]}{', '.join(items)})"


def without_into(sql: str, dialect: str, variables: Collection[str]) -> tuple[str, list[str]]:
    """Take `INTO a, b` out of a select, if those are variables."""
    if dialect == "tsql" or not re.match(r"(?is)(select|with)\b.*\binto\b", sql):
        return sql, []
    tokens = code_tokens(sql, dialect)
    into = last = find(tokens, ("INTO", "INSERT", "MERGE"))
    names: list[str] = []
    for token in tokens[into + 1 :]:
        if token.word not in (",", ":", "STRICT"):
            is_listed = tokens[last].word in ("INTO", ",", ":", "STRICT")
            if not is_listed or variable_name(token.text) not in variables:
                break
            names.append(variable_name(token.text))
        last += 1
    return (sql[: tokens[into].start] + sql[tokens[last].end :], names) if names else (sql, [])

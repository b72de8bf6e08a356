"""INSERT, DELETE, UPDATE and MERGE, which Parquet lacks, as rows to take out and rows to add."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from nbtools.engines import sqltext
from nbtools.engines.dml import Merge, When, Write
from nbtools.engines.relation import Column, quote
from nbtools.engines.spark.reading import unquoted
from nbtools.errors import Error

type Describe = Callable[[str], tuple[Column, ...]]
_QUERY_WORDS = frozenset({"select", "with", "values", "from", "table", "("})


@dataclass(frozen=True)
class Edit:
    alias: str = "t"  # what `removes` calls the table
    removes: str = ""  # a condition
    adds: Callable[[str], str] | None = None  # a select, given a relation of the removed rows
    preamble: str = ""  # a WITH clause that both may use

    def rows_of(self, select: str, *, removed: bool) -> str:
        """Those that it removes, or those that it leaves."""
        condition = self.removes if removed else f"not coalesce(({self.removes or 'false'}), false)"
        return f"select * from ({select}) as {self.alias} where {condition}"


def edit_of(write: Write, table: str, columns: Sequence[Column], describe: Describe) -> Edit:
    for words in ("returning", "on conflict", "partition", "or replace", "or ignore"):
        if f" {words} " in f" {' '.join([*lead_in(write), *write.words])} ":
            refuse(f"{write.verb} … {words}", table)
    match write.verb:
        case "insert":
            return _insert(write, columns, describe)
        case "truncate":
            return Edit(removes="true")
        case "delete":
            return Edit(write.alias, _condition(write, "using"), None, write.preamble)
        case "update" if not write.clause("from"):
            values = _assigned(write.clause("set", until="where"), columns)
            listed = _select_list(columns, values, write.alias)
            return Edit(
                write.alias,
                _condition(write, "from"),
                lambda removed: f"select {listed} from {removed} as {write.alias}",
                write.preamble,
            )
        case "update":
            when = When("matched", "", f"update set {write.clause('set', until='from')}")
            source = write.clause("from", until="where")
            merge = Merge(source, "", write.clause("where") or "true", (when,))
            return _merge(write, merge, table, columns, describe)
        case "merge" if write.merge:
            return _merge(write, write.merge, table, columns, describe)
    return refuse(write.verb, table)


def refuse(what: str, table: object) -> NoReturn:
    raise Error(f"Spark cannot run {what.upper()} on the Parquet table {table}.")


def lead_in(write: Write) -> list[str]:
    return write.sql[write.start : write.name[0].start].lower().split()


def _condition(write: Write, joining_word: str) -> str:
    condition = write.clause("where") or "true"
    others = write.clause(joining_word, until="where")
    return f"exists (select 1 from {others} where {condition})" if others else condition


def _insert(write: Write, columns: Sequence[Column], describe: Describe) -> Edit:
    rest = write.sql[write.name[-1].end :]
    names = [column.name for column in columns]
    first, second, *_ = [*sqltext.tokens(rest), None, None]
    if first and second and first.text == "(" and second.text.lower() not in _QUERY_WORDS:
        listed, rest = _bracketed(rest)
        names = [_name(item) for item in _items(listed)]
    elif second and write.words[:2] == ["by", "name"]:
        rest = rest[second.end :]
        names = [column.name for column in describe(write.preamble + rest)]
    fields = [f"c{index}" for index in range(len(names))]
    values = _by_name(names, fields, columns)
    select = f"select {_select_list(columns, values)} from (\n{rest}\n) as s({', '.join(fields)})"
    return Edit(adds=lambda _: select, preamble=write.preamble)


def _merge(
    write: Write, merge: Merge, table: str, columns: Sequence[Column], describe: Describe
) -> Edit:
    target, source, on = write.alias, merge.source, merge.condition
    matched, unmatched, orphaned = (
        [when for when in merge.whens if when.case == case]
        for case in ("matched", "not matched", "not matched by source")
    )

    def values(when: When) -> dict[str, str]:
        words = [token.text.lower() for token in sqltext.tokens(when.action)]
        if " ".join(words[1:]) in ("", "*", "set *", "by name", "by position"):
            given = describe(f"{write.preamble}select {merge.source_alias}.* from {source}")
            fields = [f"{merge.source_alias}.{quote(column.name, '`')}" for column in given]
            is_by_name = "name" in words or "*" in words
            return _by_name([c.name for c in (given if is_by_name else columns)], fields, columns)
        if when.verb == "update":
            return _assigned(_after(when.action, "set"), columns)
        names, rest = [column.name for column in columns], _after(when.action, "insert")
        if words[1] == "(":
            listed, rest = _bracketed(rest)
            names = [_name(item) for item in _items(listed)]
        return _by_name(names, _items(_bracketed(rest)[0]), columns)

    def written(whens: list[When], rows: str, unset: str, extra: str = "") -> list[str]:
        return [
            f"select {_select_list(columns, values(when), unset)} from {rows}"
            f" where {_first_to_apply(whens)} = {index}{extra}"
            for index, when in enumerate(whens)
            if when.verb in ("update", "insert")
        ]

    for when in merge.whens:
        if when.verb not in ("update", "insert", "delete", "do"):
            refuse(f"merge … then {when.verb}", table)
    removes = []
    if matched:
        removes.append(f"exists (select 1 from {source} where ({on}) and {_acts(matched)})")
    if orphaned:
        removes.append(f"not exists (select 1 from {source} where {on}) and {_acts(orphaned)}")

    def adds(removed: str) -> str:
        numbered = f"(select *, monotonically_increasing_id() as _nbtools_row from {removed})"
        once = " qualify row_number() over (partition by _nbtools_row order by _nbtools_row) = 1"
        # If every match is removed, the few removed rows tell which source rows have none.
        stored = removed if matched and _acts(matched) == "true" else table
        selects = [
            *written(matched, f"{numbered} as {target} join {source} on {on}", target, once),
            *written(unmatched, f"{source} anti join {stored} as {target} on {on}", ""),
            *written(orphaned, f"{removed} as {target} anti join {source} on {on}", target),
        ]
        return " union all ".join(f"({select})" for select in selects)

    writes = any(when.verb in ("update", "insert") for when in merge.whens)
    condition = " or ".join(f"({each})" for each in removes)
    return Edit(target, condition, adds if writes else None, write.preamble)


def _first_to_apply(whens: list[When]) -> str:
    cases = (f"when {when.condition or 'true'} then {index}" for index, when in enumerate(whens))
    return f"case {' '.join(cases)} end"


def _acts(whens: list[When]) -> str:
    if all(when.verb != "do" for when in whens) and any(not when.condition for when in whens):
        return "true"
    cases = (f"when {when.condition or 'true'} then {when.verb != 'do'}" for when in whens)
    return f"case {' '.join(cases)} else false end"


def _select_list(columns: Sequence[Column], values: dict[str, str], unset: str = "") -> str:
    """Each column in its stored type. One without a value comes from `unset`, or is NULL."""
    listed = []
    for name, kind in columns:
        quoted = quote(name, "`")
        value = values.get(name.lower(), f"{unset}.{quoted}" if unset else "null")
        listed.append(f"cast({value}\n as {kind}) as {quoted}")
    return ", ".join(listed)


def _by_name(names: list[str], values: list[str], columns: Sequence[Column]) -> dict[str, str]:
    known = {column.name.lower() for column in columns}
    for name in names:
        if name.lower() not in known:
            raise Error(f"The table has no column called {name}.")
    if len(names) != len(values):
        raise Error(f"{len(values)} values were given for {len(names)} columns.")
    by_name = {name.lower(): value for name, value in zip(names, values, strict=True)}
    if len(by_name) < len(names):
        raise Error(f"A column is given twice in: {', '.join(names)}.")
    return by_name


def _assigned(assignments: str, columns: Sequence[Column]) -> dict[str, str]:
    items = _items(assignments)
    values = [_after(item, "=") for item in items]
    names = [_name(item[: -len(value) - 1]) for item, value in zip(items, values, strict=True)]
    return _by_name(names, values, columns)


def _name(text: str) -> str:
    return "".join(map(unquoted, [*sqltext.tokens(text)][-1:]))


def _after(text: str, word: str) -> str:
    found = (token for token in sqltext.tokens(text) if token.text.lower() == word)
    return text[next((token.end for token in found), 0) :]


def _bracketed(text: str) -> tuple[str, str]:
    """What the first pair of brackets holds, and what follows it."""
    depth, start = 0, 0
    for token in sqltext.tokens(text):
        if token.text == "(":
            start, depth = start if depth else token.end, depth + 1
        elif token.text == ")" and not (depth := depth - 1):
            return text[start : token.start], text[token.end :]
    raise Error("A bracket is missing from the statement.")


def _items(text: str) -> list[str]:
    """Split at the commas that no bracket encloses."""
    items, depth, start = [], 0, 0
    for token in sqltext.tokens(text):
        depth += (token.text in "([") - (token.text in ")]")
        if token.text == "," and not depth:
            items.append(text[start : token.start])
            start = token.end
    return [*items, text[start:]]

"""Where a surrogate key stands in compiled SQL, and a select of its inputs at that place.

This works on tokens, so it needs no parser and copes with any SQL that the database accepts.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nbtools.engines import sqltext
from nbtools.engines.base import Engine
from nbtools.engines.relation import Column
from nbtools.engines.sqltext import Token
from nbtools.errors import Error

_INPUT = "_nbtools_input_"
_SET_OPERATORS = frozenset({"union", "intersect", "except"})
_ROW_CLAUSES = ("from", "where", "group", "having", "window", "qualify")
_CLAUSES = frozenset({"select", *_ROW_CLAUSES, "order", "limit", "offset"})
_ITEM_ENDS = frozenset({"", ",", ")", *_CLAUSES, *_SET_OPERATORS})
_QUERY_STARTS = frozenset({"select", "from", "values", "pivot", "unpivot", "("})


class KeyCall(NamedTuple):
    """One call of generate_surrogate_key: the SQL of its fields, and the SQL that it returned."""

    fields: tuple[str, ...]
    sql: str
    macro: str = "dbt_utils.generate_surrogate_key"


class Inputs(NamedTuple):
    """A select of a key's inputs, followed by whatever else is selected beside the key."""

    sql: str
    columns: tuple[Column, ...]
    fields: tuple[str, ...]  # the names of the inputs among the columns


@dataclass(frozen=True, slots=True)
class KeySite:
    call: KeyCall
    alias: str  # the column that the key becomes, if it is one
    cte: str
    selects: tuple[str, ...]  # ways to select the inputs, the most faithful first
    branches: tuple[KeySite, ...] = ()  # the same column in the later selects of a union

    def inputs(self, engine: Engine, translate: Callable[[str], str] = str) -> Inputs:
        """Never call this inside a transaction, which a select that does not bind would abort."""
        each = [site._accepted(engine, translate) for site in (self, *self.branches)]
        return _stacked(each, engine) if self.branches else each[0]

    def _accepted(self, engine: Engine, translate: Callable[[str], str]) -> Inputs:
        refusals = []
        for written in self.selects:
            try:
                select = translate(written)
                return self._named(select, engine.describe(select), engine)
            except Error as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def _named(self, select: str, columns: Sequence[Column], engine: Engine) -> Inputs:
        labels = field_labels(self.call.fields)
        count = len(labels)
        taken = {name.lower() for name in (*labels, self.alias)}
        named = list(zip(columns[len(columns) - count :], labels, strict=True))
        named += [(c, c.name) for c in columns[:-count] if c.name.lower() not in taken]
        listed = ", ".join(f"{engine.quote(c.name)} as {engine.quote(name)}" for c, name in named)
        return Inputs(
            f"select {listed} from (\n{select}\n) as inputs",
            tuple(Column(name, column.type) for column, name in named),
            labels,
        )


def field_labels(fields: Sequence[str]) -> tuple[str, ...]:
    """A different name for each field: its column's if it is one, or else its own text."""
    names = [_column_name(field) for field in fields]
    labels: dict[str, str] = {}
    for field, name in zip(fields, names, strict=True):
        is_clear = name and sum(other.lower() == name.lower() for other in names) == 1
        label = name if is_clear else " ".join(field.split())
        while label.lower() in labels:
            label += "'"
        labels[label.lower()] = label
    return tuple(labels.values())


def find_sites(sql: str, calls: Iterable[KeyCall]) -> list[KeySite]:
    """Each select in which one of these calls stands, in the order of the text."""
    query = _Query(sql)
    found = sorted(
        (span, call)
        for call in dict.fromkeys(calls)
        if call.fields
        for span in query.occurrences(call.sql)
    )
    sites: dict[Hashable, KeySite] = {}
    columns: dict[Hashable, Hashable] = {}
    for (start, end), call in found:
        place, site = query.site(call, start, end)
        if (call, place) in sites:
            if site.alias and not sites[call, place].alias:
                sites[call, place] = site
            continue
        column = query.union_column(start, end)
        first = columns.setdefault((column, len(call.fields)), (call, place)) if column else None
        if first in sites and site.alias in ("", sites[first].alias):
            sites[first] = replace(sites[first], branches=(*sites[first].branches, site))
            sites[call, place] = replace(site, selects=())
        else:
            sites[call, place] = site
    return [site for site in sites.values() if site.selects]


def site_over(rows: str, fields: Sequence[str]) -> KeySite:
    """A key that stands in no model yet, over a relation or a select in brackets."""
    select = f"select *, {_as_inputs(fields)} from {rows}"
    return KeySite(KeyCall(tuple(fields), ""), "", "", (select,))


def _stacked(branches: list[Inputs], engine: Engine) -> Inputs:
    """A field whose type differs from branch to branch is taken as the text that is hashed."""
    names = branches[0].fields
    types = [{one.columns[index].type for one in branches} for index in range(len(names))]
    selects = []
    for one in branches:
        fields = zip(map(engine.quote, one.fields), map(engine.quote, names), types, strict=True)
        listed = ", ".join(
            f"{own if len(kinds) == 1 else f'cast({own} as {engine.text_type})'} as {name}"
            for own, name, kinds in fields
        )
        selects.append(f"select {listed} from ({one.sql}) as branch")
    stacked = "\nunion all\n".join(selects)
    return Inputs(stacked, engine.describe(stacked), names)


def _as_inputs(fields: Sequence[str]) -> str:
    return ", ".join(f"{field}\n as {_INPUT}{index}" for index, field in enumerate(fields))


def _column_name(field: str) -> str:
    parts = list(sqltext.tokens(field))
    is_name = all(
        part.text == "." if index % 2 else part.kind == "name" and not part.text[0].isdigit()
        for index, part in enumerate(parts)
    )
    return _unquoted(parts[-1]) if is_name and len(parts) % 2 else ""


def _unquoted(name: Token) -> str:
    mark = name.text[0]
    return name.text[1:-1].replace(mark * 2, mark) if mark in '"`' else name.text


class _Query:
    """Tokens are named by their index. A level is the tokens directly inside a pair of brackets."""

    def __init__(self, sql: str) -> None:
        self._sql = sqltext.without_final_semicolon(sql)
        self._tokens = list(sqltext.tokens(self._sql))
        self._words = [token.text.lower() for token in self._tokens]
        self._levels: dict[int, list[int]] = {-1: []}  # by the opening bracket
        self._openers: list[int] = []
        stack = [-1]
        for index, word in enumerate(self._words):
            if word in (")", "]", "}") and len(stack) > 1:
                stack.pop()
            self._levels[stack[-1]].append(index)
            self._openers.append(stack[-1])
            if word in ("(", "[", "{"):
                stack.append(index)
                self._levels[index] = []

    def occurrences(self, fragment: str) -> Iterator[tuple[int, int]]:
        wanted = [token.text.lower() for token in sqltext.tokens(fragment)]
        for start, word in enumerate(self._words if wanted else ()):
            if word == wanted[0] and self._words[start : start + len(wanted)] == wanted:
                yield start, start + len(wanted)

    def site(self, call: KeyCall, start: int, end: int) -> tuple[int, KeySite]:
        """The key at these tokens, and where the nearest select around it starts."""
        inputs = _as_inputs(call.fields)
        alias = self._alias_at(end)
        places: list[int] = []
        selects: list[str] = []
        cte, inner = "", start
        while inner >= 0:
            level = self._levels[self._openers[inner]]
            ctes, body = self._split_with(level)
            earlier = [definition for definition in ctes if definition[0] <= inner]
            if earlier and inner <= earlier[-1][-1]:
                cte = cte or _unquoted(self._tokens[earlier[-1][0]])
                earlier = earlier if self._words[level[1]] == "recursive" else earlier[:-1]
            elif "select" in (clauses := self._clauses(body, inner)):
                places.append(clauses["select"][0])
                selects += self._selects(clauses, inputs, range(start, end), alias)
            if earlier:
                head = self._text([level[0], earlier[-1][-1]])
                selects = [f"{head}\nselect * from (\n{select}\n) as scoped" for select in selects]
            inner = self._openers[inner]
        site = KeySite(call, alias, cte, (*selects, f"select {inputs}"))
        return places[0] if places else start, site

    def union_column(self, start: int, end: int) -> tuple[int, int] | None:
        """The level of the union of which these tokens are a whole column, and its position."""
        opener = self._openers[start]
        body = self._split_with(self._levels[opener])[1]
        listed = self._clauses(body, start).get("select", [])
        operators = {self._keyword(index) for index in body} & _SET_OPERATORS
        is_whole = self._word(start - 1) in ("select", "distinct", ",") and (
            self._alias_at(end) or self._word(end) in _ITEM_ENDS
        )
        if operators != {"union"} or start not in listed or not is_whole:
            return None
        return opener, sum(self._words[index] == "," for index in listed if index < start)

    def _selects(
        self, clauses: dict[str, list[int]], inputs: str, key: range, alias: str
    ) -> Iterator[str]:
        listed = clauses["select"]
        listed = listed[:-1] if self._words[listed[-1]] == "," else listed
        head = self._text(listed)
        # A select that keeps one row for each key would hide the very rows that collide.
        if self._is_distinct_on(listed) and self._mentions(listed[:5], key, alias):
            head = f"select {self._text(listed[5:])}"
        if self._mentions(clauses.get("qualify", []), key, alias):
            del clauses["qualify"]
        names = [*_ROW_CLAUSES]
        if clauses.keys() & {"limit", "offset"} or self._is_distinct_on(listed):
            names += ["order", "limit", "offset"]
        text = {name: self._text(clauses.get(name, [])) for name in names}
        yield "\n".join([f"{head}, {inputs}", *text.values()])
        # The key is inside an aggregate, or the rows are grouped by it and not by its inputs.
        yield f"select {inputs}\n{text['from']}\n{text['where']}"
        # The filter reads the row of an outer query.
        yield f"select {inputs}\n{text['from']}"

    def _split_with(self, level: list[int]) -> tuple[list[list[int]], list[int]]:
        """The definitions of a WITH, and what follows them."""
        words = [self._words[index] for index in level]
        if words[0] != "with":
            return [], level
        ctes, start = [], 2 if words[1:2] == ["recursive"] else 1
        for at in range(3, len(level) - 1):
            if words[at] == ")" and words[at - 2] in ("as", "materialized"):
                ctes.append(level[start : at + 1])
                start = at + 1 + (words[at + 1] == ",")
                if start == len(level) or words[start] in _QUERY_STARTS:
                    break
        return ctes, level[start:]

    def _clauses(self, body: list[int], inside: int) -> dict[str, list[int]]:
        """The clauses of the one branch of a union that holds this token."""
        clauses: dict[str, list[int]] = {}
        current: list[int] = []
        is_branch = False
        for index in body:
            word = self._keyword(index)
            if word in _SET_OPERATORS:
                if index > inside:
                    break
                clauses, current, is_branch = {}, [], True
            elif word in _CLAUSES and word not in clauses:
                current = []
                if not is_branch or word not in ("order", "limit", "offset"):
                    clauses[word] = current
            current.append(index)
        return clauses

    def _keyword(self, index: int) -> str:
        """The word, unless it only looks like the start of a clause."""
        word, before = self._words[index], self._word(index - 1)
        is_disguised = (
            before in (".", "as")
            or (word == "from" and before == "distinct")
            or (word == "except" and before == "*")
            or (word in ("group", "order") and self._word(index + 1) != "by")
        )
        return "" if is_disguised else word

    def _is_distinct_on(self, listed: list[int]) -> bool:
        return [self._words[index] for index in listed[1:3]] == ["distinct", "on"]

    def _mentions(self, clause: list[int], key: range, alias: str) -> bool:
        """Whether the clause holds the key, written out or by its name."""
        inside = range(clause[0], clause[-1] + 1) if clause else range(0)
        words = self._words[key.start : key.stop]
        return any(
            self._tokens[index].name == alias.lower()
            or self._words[index : index + len(words)] == words
            for index in inside
        )

    def _alias_at(self, end: int) -> str:
        if self._word(end) == "as":
            end += 1
        elif self._keyword_or_mark(end):
            return ""
        is_cast = self._word(self._openers[end - 1] - 1) in ("cast", "try_cast")
        is_last = self._word(end + 1) in _ITEM_ENDS
        return _unquoted(self._tokens[end]) if self._word(end) and is_last and not is_cast else ""

    def _keyword_or_mark(self, index: int) -> bool:
        word = self._word(index)
        return not word or self._tokens[index].kind != "name" or word in (*_CLAUSES, "end", "desc")

    def _word(self, index: int) -> str:
        return self._words[index] if 0 <= index < len(self._words) else ""

    def _text(self, indexes: list[int]) -> str:
        if not indexes:
            return ""
        return self._sql[self._tokens[indexes[0]].start : self._tokens[indexes[-1]].end]

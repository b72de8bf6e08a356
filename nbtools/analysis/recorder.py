"""An observer that keeps the tree of macro calls, the dispatch choices and the queries."""

import reprlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from nbtools.engines.relation import Rows
from nbtools.errors import Error, Origin, scrub
from nbtools.jinja.macros import Macro
from nbtools.jinja.observer import Observer
from nbtools.jinja.relation import Column, Relation
from nbtools.results.base import Table
from nbtools.results.trace import Call, Dispatch, Query

_MOST_CALLS = 2_000
_ROWS_KEPT = 100
_LONGEST_VALUE = 2_000


def choice_among(name: str, candidates: Sequence[tuple[str, Macro | None]]) -> Dispatch | None:
    defined = [index for index, (_, macro) in enumerate(candidates) if macro]
    if not defined:
        return None
    chosen, *hidden = (str(candidates[index][1]) for index in defined)
    return Dispatch(name, chosen, tuple(n for n, _ in candidates[: defined[0]]), tuple(hidden))


class Recorder(Observer):
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self.calls: list[Call] = []
        self.queries: list[Query] = []
        self.answers: list[tuple[str, Rows | None]] = []  # each query as sent, and all its rows
        self.unlisted_calls = 0
        self._listed = 0
        self._open: list[Macro] = []
        self._choices: dict[str, Dispatch] = {}

    def macro(
        self, macro: Macro, args: tuple[Any, ...], kwargs: dict[str, Any], call: Callable[[], Any]
    ) -> Any:
        self._open.append(macro)
        try:
            if macro.is_builtin and macro.name.startswith("_"):
                return call()
            if self._listed < _MOST_CALLS:
                return self._list(macro, args, kwargs, call)
            self.unlisted_calls += 1
            return call()
        finally:
            self._open.pop()

    def dispatch(self, name: str, candidates: Sequence[tuple[str, Macro | None]]) -> None:
        if choice := choice_among(name, candidates):
            self._choices[choice.chosen] = choice

    def query(self, sql: str, send: Callable[[], Rows]) -> Rows:
        start = time.perf_counter()
        try:
            answer = send()
        except Error as error:
            self._add_query(sql, None, error=scrub(error.message))
            raise
        seconds = time.perf_counter() - start
        rows = Table.of(answer.columns, answer.rows[:_ROWS_KEPT], len(answer.rows))
        self._add_query(sql, answer, rows=rows if answer.columns else None, seconds=seconds)
        return answer

    def used_default(self, sql: str, relation: object, default: Any) -> None:
        self._add_query(
            sql, None, used_default=True, relation=str(relation), default=shown(default)
        )

    def _list(
        self, macro: Macro, args: tuple[Any, ...], kwargs: dict[str, Any], call: Callable[[], Any]
    ) -> Any:
        self._listed += 1
        arguments = [*map(shown, args), *(f"{k}={shown(value)}" for k, value in kwargs.items())]
        name = str(macro) if macro.is_builtin or macro.package == "dbt_utils" else macro.name
        line = self._line() if len(self._open) == 1 else None
        entry = Call(
            name, ", ".join(arguments), "failed", line, self._choices.pop(str(macro), None)
        )
        siblings, self.calls = self.calls, []
        try:
            result = call()
            entry = replace(entry, result=_text(result))
            return result
        finally:
            inner, self.calls = tuple(self.calls), siblings
            # A macro that only dispatches is one step with the version that it chose.
            if len(inner) == 1 and inner[0].dispatch and inner[0].dispatch.name == macro.name:
                entry, inner = replace(entry, dispatch=inner[0].dispatch), inner[0].calls
            siblings.append(replace(entry, calls=inner))

    def _add_query(self, sql: str, answer: Rows | None, **details: Any) -> None:
        macro = self._open[0].name if self._open else ""
        self.queries.append(Query(scrub(sql).strip(), self._line(), macro, **details))
        self.answers.append((sql, answer))

    def _line(self) -> int | None:
        """The model's own line. There is none while an ephemeral parent is rendered."""
        return next((p.line for p in self.places()[:1] if p.origin == self._origin), None)


class _Shown(reprlib.Repr):
    """Values as a template's author would write them: short, and with no memory addresses."""

    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(scrub(x), level)

    def repr_instance(self, x: Any, level: int) -> str:
        if isinstance(x, Relation | Column):
            return scrub(x.name if isinstance(x, Column) else str(x))
        if isinstance(x, str):
            return self.repr_str(str.__str__(x), level)
        if isinstance(x, Mapping):
            return self.repr_dict(dict(x), level)
        if isinstance(x, Sequence):
            return self.repr_list(list(islice(x, self.maxlist + 1)), level)
        text = scrub(repr(x))
        return f"<{type(x).__name__}>" if " at 0x" in text else text[: self.maxother]


_SHOWN = _Shown()
_SHOWN.maxlist = _SHOWN.maxtuple = _SHOWN.maxdict = 20
_SHOWN.maxstring = _SHOWN.maxother = 200
_SHOWN.maxlevel = 3
shown = _SHOWN.repr


def _text(result: Any) -> str:
    text = scrub(result).strip() if isinstance(result, str) else shown(result)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"

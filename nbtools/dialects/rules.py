"""What a mend is, how one is written, and how they are applied to a tree."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import sqlglot
from sqlglot import exp

from nbtools.dialects.inference import Tables
from nbtools.dialects.syntax import line_of
from nbtools.errors import Error

WAREHOUSES = "bigquery snowflake postgres redshift tsql"
POSTGRES = "postgres redshift"
ANY = "*"
_LARGEST_EXPRESSION = 20_000  # nodes; a mend that repeats its argument doubles at each nesting
_AROUND_AGGREGATE = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_CALL = re.compile(r"(?<![\w'%\\])(?!(?:cast|try_cast|decimal|sum|count)\()([a-z_][a-z0-9_]*)\(")
_HOLE = re.compile(r"(?<![\w:]):([a-z_]+)")
_VERBATIM, _HOLE_PREFIX = "verbatim_", "hole_"


@dataclass(frozen=True, slots=True)
class Context:
    source: str
    target: str
    tables: Tables


# Gives the node's replacement, or None after leaving it alone or changing it in place.
type Mend = Callable[[Any, Context], exp.Expr | None]
_MENDS: dict[tuple[str, type], list[tuple[list[str], Mend]]] = defaultdict(list)


def mend(sources: str, *kinds: type, target: str = "duckdb") -> Callable[[Mend], Mend]:
    """Register a mend of these kinds of node, when they come from these dialects."""

    def register(function: Mend) -> Mend:
        for kind in kinds:
            _MENDS[target, kind].append((sources.split(), function))
        return function

    return register


def mend_aggregate(
    sources: str, *kinds: type, target: str = "duckdb"
) -> Callable[[Callable[[Any, exp.Expr, Context], exp.Expr | None]], Mend]:
    """Like `mend`, but for a call together with its OVER, FILTER and so on: (call, whole)."""

    def register(function: Callable[[Any, exp.Expr, Context], exp.Expr | None]) -> Mend:
        def on_whole(whole: exp.Expr, context: Context) -> exp.Expr | None:
            if isinstance(whole.parent, _AROUND_AGGREGATE) and whole.arg_key == "this":
                return None
            call = whole
            while isinstance(call, _AROUND_AGGREGATE):
                call = call.this
            return function(call, whole, context) if isinstance(call, kinds) else None

        return mend(sources, *kinds, *_AROUND_AGGREGATE, target=target)(on_whole)

    return register


def apply(tree: exp.Expr, context: Context) -> exp.Expr:
    """Mend each node, after everything inside it."""
    for node in reversed(list(tree.dfs())):
        for sources, function in _MENDS.get((context.target, type(node)), ()):
            if context.source not in sources and ANY not in sources:
                continue
            new = function(node, context)
            if new is None:
                continue
            if new.type is None:
                new.type = node.type
            if node is tree:
                return new
            if isinstance(node.parent, exp.Binary | exp.Unary | exp.Predicate | exp.Bracket):
                new = _bracketed(new)
            node.replace(new)
            break
    return tree


def sql(template: str, dialect: str = "duckdb", /, **parts: exp.Expr | str | int) -> exp.Expr:
    """The template with a copy of each part at its `:name`. A str is a string literal."""
    tree = _parsed(template, dialect).copy()
    holes = [node for node in tree.find_all(exp.Column) if node.name.startswith(_HOLE_PREFIX)]
    for hole in holes:
        part = exp.convert(parts[hole.name.removeprefix(_HOLE_PREFIX)], copy=True)
        is_operand = isinstance(hole.parent, exp.Binary | exp.Unary | exp.Predicate)
        hole.replace(_bracketed(part) if is_operand else part)
    if sum(1 for _ in tree.walk()) > _LARGEST_EXPRESSION:
        raise Error("An expression nests too deeply to be translated.", line=line_of(tree))
    return tree


def fail(message: str) -> exp.Expr:
    """An expression that stops the query when a row reaches it."""
    return sql("error(:message)", message=message)


def refuse(node: exp.Expr, what: str, context: Context, hint: str = "") -> NoReturn:
    raise Error(
        f"{what} cannot be translated from {context.source} with the same result.",
        line=line_of(node),
        hint=hint,
    )


def unit_of(node: exp.Expr) -> str:
    """A date function's unit, in lower case: 'day', or 'sunday' for weeks that start then."""
    unit = node.this if isinstance(node, exp.Extract) else node.args.get("unit")
    return unit.name.lower() if unit else "day"


def _bracketed(node: exp.Expr) -> exp.Expr:
    is_compound = isinstance(node, exp.Binary | exp.Unary | exp.Predicate | exp.AtTimeZone)
    if not is_compound or isinstance(node, exp.Paren | exp.Dot):
        return node
    brackets = exp.Paren(this=node)
    brackets.type = node.type
    return brackets


@functools.cache
def _parsed(template: str, dialect: str) -> exp.Expr:
    """Functions are hidden from sqlglot, so that they reach the database as they are written."""
    hidden = _CALL.sub(rf"{_VERBATIM}\1(", template)
    tree = sqlglot.parse_one(_HOLE.sub(rf"{_HOLE_PREFIX}\1", hidden), read=dialect)
    for call in tree.find_all(exp.Anonymous):
        call.set("this", call.name.removeprefix(_VERBATIM))
    for node in tree.walk():
        node.meta.pop("line", None)
    return tree

"""The conditions that only a model's incremental runs have, and their values today."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError

from nbtools.analysis.drift.aggregates import partial_columns
from nbtools.analysis.drift.volatile import source_of_change
from nbtools.dialects.syntax import parse_quietly
from nbtools.engines import sqltext
from nbtools.engines.base import DatabaseError, Engine

_BOUNDS = exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between


class Filter(NamedTuple):
    text: str
    mark: str | None  # the value that it compares with, if it is a bound


class IncrementalForm(NamedTuple):
    """How a model's incremental SQL differs from its full SQL."""

    filters: tuple[Filter, ...] = ()
    computes_alike: bool = False  # whether it has every expression that the full SQL selects
    partial: frozenset[str] = frozenset()  # the aggregates whose rows the filters divide


def incremental_form(engine: Engine, full: str, incremental: str, this: str) -> IncrementalForm:
    """`this` is how the SQL names the model's own table."""
    whole, part = (_parsed(sql, engine) for sql in (full, incremental))
    if whole is None or part is None:
        return IncrementalForm()
    # A variable may be set differently for each kind of run.
    shared = {term for term in _conditions(whole) if not _reads_variable(term)}
    own = [t for t in _conditions(part) if t not in shared and t.find(exp.Column, exp.Join)]
    filters = (
        Filter(_text(condition, engine).replace(this, "{{ this }}"), _mark(condition, part, engine))
        for condition in own
    )
    is_alike = _selected(whole) <= _selected(part)
    # SQL that reads other rows too, such as its own table's, may be making up for the filter.
    partial = partial_columns(part, own) if is_alike and _read(part) <= _read(whole) else ()
    return IncrementalForm(tuple(dict.fromkeys(filters)), is_alike, frozenset(partial))


def moving_filter(engine: Engine, full: str) -> str:
    """Words for a condition that lets other rows through from one run to the next, if any does."""
    tree = _parsed(full, engine)
    for term in _conditions(tree) if tree else ():
        if cause := next(filter(None, map(source_of_change, term.find_all(exp.Func))), ""):
            return f"the filter {_text(term, engine)}, which depends on {cause}"
    return ""


def _parsed(sql: str, engine: Engine) -> exp.Expr | None:
    try:
        return parse_quietly(sql, engine.dialect)
    except SqlglotError, RecursionError:
        return None


def _conditions(tree: exp.Expr) -> Iterator[exp.Expr]:
    """The terms of each WHERE, HAVING, QUALIFY and ON, but not those inside other terms."""
    clauses = exp.Where | exp.Having | exp.Qualify
    for node in tree.walk(bfs=False, prune=lambda node: isinstance(node, clauses)):
        clause = node.this if isinstance(node, clauses) else node.args.get("on")
        if isinstance(node, exp.Join) and node.kind in ("ANTI", "SEMI"):
            yield node  # which says more than its ON, if it has one
        elif isinstance(clause, exp.Expr):
            clause = clause.unnest()
            yield from clause.flatten() if isinstance(clause, exp.And) else [clause]


def _reads_variable(term: exp.Expr) -> bool:
    return any(call.name.lower() == "getvariable" for call in term.find_all(exp.Anonymous))


def _selected(tree: exp.Expr) -> set[exp.Expr]:
    return {item for select in tree.find_all(exp.Select) for item in select.expressions}


def _read(tree: exp.Expr) -> set[str]:
    nodes = tree.walk(prune=lambda node: isinstance(node, exp.Where))
    return {node.name for node in nodes if isinstance(node, exp.Table)}


def _text(condition: exp.Expr, engine: Engine) -> str:
    """In lower case, as models are mostly written."""
    sql = condition.sql(engine.dialect, comments=False)
    characters = list(sql)
    for token in sqltext.tokens(sql):
        if token.text.isascii() and token.text.isidentifier():
            characters[token.start : token.end] = token.text.lower()
    return "".join(characters)


def _mark(condition: exp.Expr, tree: exp.Expr, engine: Engine) -> str | None:
    """The value of the side of a comparison that is the same for every row."""
    comparisons = (node for node in condition.walk() if isinstance(node, _BOUNDS))
    for comparison in comparisons:
        for side in filter(None, map(comparison.args.get, ("expression", "low", "this"))):
            for query in _queries(side, tree):
                try:
                    values = engine.fetch(query.sql(engine.dialect), limit=2).rows
                except DatabaseError:  # the side reads the row
                    continue
                if len(values) == 1:
                    return "NULL" if values[0][0] is None else str(values[0][0])
    return None


def _queries(side: exp.Expr, tree: exp.Expr) -> Iterator[exp.Select]:
    """Selects of the side: by itself, then from each one-row CTE that it might belong to."""
    query = exp.select(exp.cast(side.copy(), "text"))
    ctes = tree.args.get("with_")
    query.set("with_", ctes and ctes.copy())
    yield query
    for cte in ctes.expressions if ctes else ():
        if cte.this.find(exp.Max) and not cte.this.args.get("group"):
            yield query.from_(exp.Table(this=cte.args["alias"].this.copy()))

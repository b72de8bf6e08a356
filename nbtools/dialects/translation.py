"""The steps of a translation: rename, infer types, name the outputs, mend, write."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from sqlglot import exp

from nbtools.dialects import Columns, Name, Rename, inference, names, rules
from nbtools.dialects.mends import statements
from nbtools.dialects.syntax import parse, write, write_on_lines

__all__ = ["parse", "tables_in", "translate_statements", "translate_tree", "write"]

type Types = tuple[tuple[str, str], ...]  # (name, type in the target's words)


class _Facts(NamedTuple):
    """All that a translation depends on besides its text, in a form that can key a cache."""

    renamed: tuple[tuple[Name, Name], ...]
    tables: tuple[tuple[Name, Types], ...]
    variables: Types


def translate_statements(
    sql: str,
    source: str,
    target: str,
    columns: Columns | None = None,
    rename: Rename | None = None,
    variables: Mapping[str, str] | None = None,
) -> tuple[str, ...]:
    """The statements to run. One of the source's may need a check to run before it."""
    facts = _gather(tables_in(sql, source), columns, rename, variables)
    return _translated(sql, source, target, facts)


def translate_tree(
    tree: exp.Expr,
    source: str,
    target: str = "duckdb",
    *,
    columns: Columns | None = None,
    rename: Rename | None = None,
    variables: Mapping[str, str] | None = None,
) -> exp.Expr:
    """A copy of one statement that `write` turns into right SQL for the target."""
    facts = _gather(_table_names([tree]), columns, rename, variables)
    return _mended(tree.copy(), source, target, facts)


def tables_in(sql: str, source: str) -> list[Name]:
    return _read(sql, source)[1]


@functools.lru_cache(maxsize=256)
def _read(sql: str, source: str) -> tuple[list[exp.Expr], list[Name]]:
    trees = parse(sql, source)
    return trees, _table_names(trees)


@functools.lru_cache(maxsize=1024)
def _translated(sql: str, source: str, target: str, facts: _Facts) -> tuple[str, ...]:
    written: list[str] = []
    line = 1
    for tree in _read(sql, source)[0]:
        mended = _mended(tree.copy(), source, target, facts)
        if target == "duckdb" and (check := statements.one_match_check(mended, source)):
            written.append(write(check, target))
        written.append(write_on_lines(mended, target, line))
        line += written[-1].count("\n")
    return tuple(written)


def _table_names(trees: list[exp.Expr]) -> list[Name]:
    tables = (table for tree in trees for table in names.stored_tables(tree))
    return list(dict.fromkeys(map(names.name_of, tables)))


def _gather(
    tables: list[Name],
    columns: Columns | None,
    rename: Rename | None,
    variables: Mapping[str, str] | None,
) -> _Facts:
    renamed = {name: tuple(rename(name)) if rename else name for name in tables}
    known = {name: columns(name) for name in renamed.values()} if columns else {}
    return _Facts(
        tuple(renamed.items()),
        tuple((name, tuple(types.items())) for name, types in known.items() if types),
        tuple((variables or {}).items()),
    )


def _mended(tree: exp.Expr, source: str, target: str, facts: _Facts) -> exp.Expr:
    def read(types: Types) -> dict[str, exp.DataType]:
        return {name: inference.read_type(kind, target) for name, kind in types}

    names.rename_tables(tree, dict(facts.renamed))
    if structs := {name for name, kind in facts.variables if kind.startswith("STRUCT")}:
        names.separate_fields(tree, structs)
    tables = {name: read(types) for name, types in facts.tables}
    # Every mend leads to DuckDB or from it, so two other dialects meet there.
    for start, end in ((source, "duckdb"), ("duckdb", target)):
        if source == target or start == end:
            continue
        if start != source:
            tree = parse(write_on_lines(tree, start), start)[0]
        context = rules.Context(start, end, tables)
        statements.standardize(tree, context)
        inference.annotate(tree, start, tables, read(facts.variables))
        names.name_outputs(tree, start)
        tree = rules.apply(tree, context)
    return tree

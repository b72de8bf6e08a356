"""What the names in one select stand for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from sqlglot import exp

from nbtools.analysis.lineage.values import Query, Unreadable, Value, named

# Words that a database reads as values of its own where no column has the name.
_BUILT_IN_NAMES = re.compile(r"rowid|(current_|session_)\w+|user|localtime(stamp)?")


@dataclass(eq=False)
class Scope:
    read_subquery: Callable[[exp.Expr, Scope], Query]
    outer: Scope | None = None
    place: str = ""
    sees_outer: bool = False  # whether a name in it may be an outer select's
    query: Query = field(default_factory=Query)
    ctes: dict[str, Query | str] = field(default_factory=dict)  # or why one cannot be read
    tables: dict[str, list[Value]] = field(default_factory=dict)
    star: list[Value] = field(default_factory=list)
    aliases: dict[str, Value] = field(default_factory=dict)
    windows: dict[str, exp.Expr] = field(default_factory=dict)

    def inner(self, place: str = "") -> Scope:
        sees_outer = self.sees_outer or bool(self.star or self.aliases)
        return Scope(self.read_subquery, self, place or self.place, sees_outer)

    def cte(self, name: str) -> Query | None:
        for scope in self._outwards():
            if found := scope.ctes.get(name.lower()):
                if isinstance(found, str):
                    raise Unreadable(found)
                return found
        return None

    def inputs(self, expression: exp.Expr, *, aliases_first: bool = False) -> list[Value]:
        """The values that an expression is computed from."""
        found: list[Value] = []
        pending: list[tuple[exp.Expr, frozenset[str]]] = [(expression, frozenset())]
        while pending:
            node, bound = pending.pop()
            if (path := _path(node)) is not None:
                if path[0] not in bound:
                    found += self._resolve(path, node, aliases_first)
            elif isinstance(node, (exp.Query, exp.Values)):
                found += self._subquery(node)
            elif isinstance(node, (exp.Column, exp.Star, exp.Columns)):
                if not (isinstance(node, exp.Star) and isinstance(node.parent, exp.Count)):
                    found += self.expand(node)
            elif isinstance(node, (exp.PositionalColumn, exp.TableColumn)):
                raise Unreadable(f"it has {node.sql('duckdb')}")
            elif isinstance(node, exp.Lambda) and (column := self._json_operand(node, bound)):
                found += column
                pending.append((node.this, bound))
            else:
                inside, listed = bound | _variables(node), node.args.get("iterator")
                operands = reversed(self._operands(node))
                pending += [(child, bound if child is listed else inside) for child in operands]
        return found

    def later(self, expression: exp.Expr) -> Callable[[], list[Value]]:
        """Finds a select item's inputs when called, among the aliases that come before it."""
        known = len(self.aliases)

        def find() -> list[Value]:
            aliases = dict(islice(self.aliases.items(), known))
            return replace(self, aliases=aliases).inputs(expression)

        return find

    def expand(self, node: exp.Expr) -> list[Value]:
        """The columns that a star or COLUMNS stands for."""
        if isinstance(node, exp.Columns):
            return self._chosen(node.this)
        values = self.star
        if isinstance(node, exp.Column):
            tables = (scope.tables.get(node.table.lower()) for scope in self._outwards())
            if (table := next(filter(None, tables), None)) is None:
                raise Unreadable(f"the fields of {node.sql('duckdb')} are not known")
            values, node = table, node.this
        if node.args.get("ilike"):
            raise Unreadable("it chooses columns by a pattern")
        for column in node.args.get("except_") or ():
            values = self._without(values, column)
        for key in ("replace", "rename"):
            for alias in node.args.get(key) or ():
                old = alias.alias if key == "replace" else alias.this.name
                new = Value(alias.alias, self.inputs(alias.this), alias.this, self.place)
                values = [new if value.name.lower() == old.lower() else value for value in values]
        return values

    def _outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def _without(self, values: list[Value], column: exp.Expr) -> list[Value]:
        name, table = column.name.lower(), self.tables.get(column.text("table").lower(), values)
        dropped = [value for value in table if value.name.lower() == name]
        self.query.named += dropped
        return [value for value in values if value not in dropped]

    def _chosen(self, choice: exp.Expr) -> list[Value]:
        if choice.is_star:
            return self.expand(choice)
        if choice.is_string:
            try:
                return [value for value in self.star if re.search(choice.name, value.name)]
            except re.error:
                raise Unreadable(f"the pattern {choice.name} is not understood") from None
        if isinstance(choice, exp.Array) and all(item.is_string for item in choice.expressions):
            names = {item.name.lower() for item in choice.expressions}
            return [value for value in self.star if value.name.lower() in names]
        raise Unreadable("it computes its list of columns")

    def _operands(self, node: exp.Expr) -> list[exp.Expr]:
        """A node's children, less the names that are not of columns."""
        if isinstance(node, exp.Dot):
            return [node.this, node.expression] if _is_call(node) else [node.this]
        no_column = exp.Identifier | exp.DataType
        children = [child for child in node.iter_expressions() if not isinstance(child, no_column)]
        if isinstance(node, exp.Window) and node.alias:
            if node.alias.lower() not in self.windows:
                raise Unreadable(f"the window {node.alias} is not defined")
            children.append(self.windows[node.alias.lower()])
        return children

    def _json_operand(self, node: exp.Lambda, bound: frozenset[str]) -> list[Value]:
        """sqlglot reads `f(payload -> 'a')` as a lambda whose variable is never used."""
        [name, *others] = [variable.name.lower() for variable in node.expressions]
        used = {identifier.name.lower() for identifier in node.this.find_all(exp.Identifier)}
        if others or name in used or name in bound or node.args.get("colon"):
            return []
        return self._lookup([name], aliases_first=False)

    def _subquery(self, node: exp.Expr) -> list[Value]:
        query = self.read_subquery(node, self)
        self.query.reads.append(query)
        return [] if isinstance(node.parent, exp.Exists) else query.columns

    def _resolve(self, path: list[str], node: exp.Expr, aliases_first: bool) -> list[Value]:
        values = self._lookup(path, aliases_first)
        is_schema_of_function = isinstance(node.parent, exp.Dot) and _is_call(node.parent)
        if not (values or is_schema_of_function or _BUILT_IN_NAMES.fullmatch(path[-1])):
            raise Unreadable(f"no table in it has a column {'.'.join(path)}")
        return values

    def _lookup(self, path: Sequence[str], aliases_first: bool) -> list[Value]:
        for scope in self._outwards():
            if values := scope._own(path, aliases_first):
                self.query.named += values
                return values
        return []

    def _own(self, path: Sequence[str], aliases_first: bool) -> list[Value]:
        """A path is [[database.]schema.]table.column, or column, each with any struct fields."""
        for table, column in pairwise(path[:4]):
            if value := named(self.tables.get(table, ()), column):
                return [value]
        alias, stored = self.aliases.get(path[0]), named(self.star, path[0])
        value = (alias or stored) if aliases_first else (stored or alias)
        if value:
            return [value]
        return self.tables.get(path[0], []) if len(path) == 1 else []  # a whole row


def _is_call(dot: exp.Dot) -> bool:
    return not isinstance(dot.expression, exp.Identifier | exp.Star)


def _path(node: exp.Expr) -> list[str] | None:
    """The parts of a dotted name, if the node is one."""
    if isinstance(node, exp.Column) and not node.is_star:
        return [part.name.lower() for part in node.parts]
    if isinstance(node, exp.Identifier):
        return [node.name.lower()]
    if isinstance(node, exp.Dot) and not _is_call(node):
        if node.is_star:
            raise Unreadable(f"the fields of {node.sql('duckdb')} are not known")
        head = _path(node.this)
        return head and [*head, node.name.lower()]
    return None


def _variables(node: exp.Expr) -> frozenset[str]:
    if isinstance(node, exp.Lambda):
        return frozenset(variable.name.lower() for variable in node.expressions)
    if isinstance(node, exp.Comprehension):
        return frozenset(node.text(key).lower() for key in ("expression", "position"))
    return frozenset()

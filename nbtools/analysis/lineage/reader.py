"""Follows the columns of one parsed query back to the tables that it reads.

This works on sqlglot's tree as parsed. Its optimizer would first rewrite the whole query, which
takes most of the time of its own `lineage` and passes over what it cannot resolve.
"""

from collections.abc import Callable, Iterator

from sqlglot import exp

from nbtools.analysis.lineage.pivots import pivoted
from nbtools.analysis.lineage.scope import Scope
from nbtools.analysis.lineage.values import Query, Unreadable, Value, named, renamed

_UNREAD_CLAUSES = ("match", "connect", "prewhere", "exclude", "into")
_JSON_ROW = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")


def read(
    tree: exp.Expr,
    sql: str,
    table: Callable[[exp.Expr], Query],
    is_node: Callable[[str], bool] = lambda _: False,
) -> Query:
    """`table` gives the columns of a table or file; `is_node` picks out CTEs that are nodes."""
    return _Reader(table, is_node, has_columns="columns" in sql.lower()).read(tree)


class _Reader:
    def __init__(
        self, table: Callable[[exp.Expr], Query], is_node: Callable[[str], bool], has_columns: bool
    ) -> None:
        self._table, self._is_node, self._has_columns = table, is_node, has_columns

    def read(self, tree: exp.Expr) -> Query:
        try:
            return self._query(tree, Scope(self._query))
        finally:
            del self._table  # the values outlive the command, and must not keep its database

    def _query(self, node: exp.Expr, outer: Scope, place: str = "") -> Query:
        scope = outer.inner(place)
        for clause in _UNREAD_CLAUSES:
            if node.args.get(clause) and not isinstance(node, exp.Pivot):
                raise Unreadable(f"it has a {clause.upper()} clause")
        if ctes := node.args.get("with_"):
            self._define(ctes, scope)
        if isinstance(node, exp.Select):
            self._select(node, scope)
        elif isinstance(node, exp.SetOperation):
            self._combine(node, scope)
        elif isinstance(node, exp.Values):
            self._values(node, scope)
        elif isinstance(node, exp.Subquery | exp.Paren):
            scope.star = scope.query.columns = self._read(node.this, scope)
        elif isinstance(node, exp.Pivot):
            scope.query.columns = pivoted(node, self._source(node.this, scope), scope)
        else:
            raise Unreadable(f"it holds {node.key.upper()} where a select should be")
        self._limit(node, scope)
        return scope.query

    def _read(self, node: exp.Expr, scope: Scope, place: str = "") -> list[Value]:
        query = self._query(node, scope, place)
        scope.query.reads.append(query)
        return query.columns

    def _define(self, ctes: exp.Expr, scope: Scope) -> None:
        for cte in ctes.expressions:
            if not self._is_node(cte.alias):
                try:
                    scope.ctes[cte.alias.lower()] = self._cte(
                        cte, scope, ctes.args.get("recursive")
                    )
                except Unreadable as reason:  # which matters only if the CTE is used
                    scope.ctes[cte.alias.lower()] = str(reason)

    def _cte(self, cte: exp.Expr, scope: Scope, recursive: bool | None) -> Query:
        def with_names(body: exp.Expr) -> Query:
            query = self._query(body, scope, cte.alias)
            return Query(renamed(query.columns, cte.alias_column_names, cte.alias), reads=[query])

        if not (recursive and isinstance(cte.this, exp.Union)):
            return with_names(cte.this)
        start = with_names(cte.this.this)
        loop = Query([Value(value.name, place=cte.alias) for value in start.columns])
        scope.ctes[cte.alias.lower()] = loop
        whole = with_names(cte.this)
        for value, source in zip(loop.columns, whole.columns, strict=False):
            value.inputs.append(source)
        return whole

    def _select(self, select: exp.Select, scope: Scope) -> None:
        query = scope.query
        if source := select.args.get("from_"):
            scope.star = self._source(source.this, scope)
        scope.star = self._joined(select, scope.star, scope)
        for lateral in select.args.get("laterals") or ():
            scope.star = scope.star + self._source(lateral, scope)
        for pivot in select.args.get("pivots") or ():
            scope.star = pivoted(pivot, scope.star, scope)
        scope.windows = {window.name.lower(): window for window in select.args.get("windows") or ()}
        for item in select.expressions:
            query.columns += self._project(item, scope)
        if where := select.args.get("where"):
            query.restrict("filter", scope.inputs(where))
        for clause in filter(None, map(select.args.get, ("having", "qualify"))):
            # Where a name is both a column and an alias, which is meant depends on its place.
            query.restrict(
                "filter", scope.inputs(clause) + scope.inputs(clause, aliases_first=True)
            )
        if group := select.args.get("group"):
            query.restrict("group", self._grouping(group, scope))
        if distinct := select.args.get("distinct"):
            on = distinct.args.get("on")
            query.restrict("group", self._terms(on.expressions, scope) if on else query.columns)

    def _project(self, item: exp.Expr, scope: Scope) -> list[Value]:
        expression = item.unalias()
        if isinstance(expression, exp.Like | exp.ILike | exp.SimilarTo) and expression.this.is_star:
            raise Unreadable("it chooses columns by a pattern")
        if isinstance(item, exp.Star | exp.Column) and item.is_star:
            return scope.expand(item)
        if isinstance(item, exp.Aliases):
            raise Unreadable("it gives one expression several names")
        repeated = next(_repeated_columns(expression), None) if self._has_columns else None
        if repeated is not None:
            return self._repeat(item, repeated, scope)
        is_named = isinstance(item, exp.Alias | exp.Column | exp.Dot)
        name = item.output_name if is_named else ""
        value = Value(name, scope.later(expression), expression, scope.place)
        if scope.sees_outer or expression.find(exp.Query):
            _ = value.inputs  # now, while outer names and tables are as it finds them
        if isinstance(item, exp.Alias):
            scope.aliases.setdefault(name.lower(), value)
        return [value]

    def _repeat(self, item: exp.Expr, columns: exp.Expr, scope: Scope) -> list[Value]:
        """An expression over COLUMNS(...) stands for one a column."""
        chosen, expression = scope.expand(columns), item.unalias()
        if "\\" in item.alias.replace("\\0", ""):
            raise Unreadable("it names columns by the groups of a pattern")
        others = expression.transform(lambda n: exp.null() if n == columns else n)
        shared = scope.inputs(others)
        return [
            Value(
                item.alias.replace("\\0", value.name) or value.name,
                [value, *shared],
                expression,
                scope.place,
            )
            for value in chosen
        ]

    def _grouping(self, group: exp.Expr, scope: Scope) -> list[Value]:
        if not group.args.get("all"):
            return self._terms(list(group.iter_expressions()), scope, aliases_first=False)
        return [value for value in scope.query.columns if not _aggregates(value, group)]

    def _terms(
        self, terms: list[exp.Expr], scope: Scope, aliases_first: bool = True
    ) -> list[Value]:
        """What the items of GROUP BY or ORDER BY read; they may be positions."""
        values, columns = [], scope.query.columns
        for term in terms:
            if term.is_int:
                values += columns[int(term.name) - 1 : int(term.name)]
            elif isinstance(term, exp.Var):  # ORDER BY ALL
                values += columns
            else:
                values += scope.inputs(term, aliases_first=aliases_first)
        return values

    def _limit(self, node: exp.Expr, scope: Scope) -> None:
        """An order matters to which rows a limit or DISTINCT ON keeps, and to list() or first()."""
        if order := node.args.get("order"):
            scope.query.restrict("order", self._terms([o.this for o in order.expressions], scope))
        for clause in filter(None, map(node.args.get, ("limit", "offset"))):
            scope.query.restrict("filter", scope.inputs(clause))

    def _combine(self, node: exp.SetOperation, scope: Scope) -> None:
        steps = [node]  # a long union is a deep tree, so its left edge is walked in a loop
        while isinstance(left := steps[-1].this, exp.SetOperation) and not left.args.get("with_"):
            steps.append(left)
        query = scope.query
        query.columns = [
            Value(value.name, [value], place=scope.place) for value in self._read(left, scope)
        ]
        for step in reversed(steps):
            right = self._read(step.expression, scope)
            if step.args.get("by_name"):
                query.columns += [
                    Value(value.name, place=scope.place)
                    for value in right
                    if not named(query.columns, value.name)
                ]
                pairs = [(own, named(right, own.name)) for own in query.columns]
            elif len(right) == len(query.columns):
                pairs = list(zip(query.columns, right, strict=True))
            else:
                raise Unreadable(f"the sides of its {step.key.upper()} differ in width")
            if isinstance(step, exp.Union):
                for own, other in pairs:
                    own.inputs.extend([other] if other else [])
            else:
                query.restrict("filter", [*query.columns, *right])
        if any(step.args.get("distinct") for step in steps):
            query.restrict("group", query.columns)
        scope.star = query.columns

    def _values(self, node: exp.Values, scope: Scope) -> None:
        rows = [
            row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions
        ]
        scope.query.columns = [
            Value(
                f"col{index}", [v for cell in cells for v in scope.inputs(cell)], place=scope.place
            )
            for index, cells in enumerate(zip(*rows, strict=False))
        ]

    def _source(self, node: exp.Expr, scope: Scope) -> list[Value]:
        """Bring an item of FROM into scope, and return its columns."""
        name = node.alias or (node.name if isinstance(node, exp.Table) else "")
        values = renamed(self._columns_of(node, scope), node.alias_column_names, name)
        scope.tables[name.lower()] = values
        for pivot in node.args.get("pivots") or ():
            values = renamed(pivoted(pivot, values, scope), pivot.alias_column_names, pivot.alias)
            scope.tables[pivot.alias.lower()] = values
        return self._joined(node, values, scope)

    def _columns_of(self, node: exp.Expr, scope: Scope) -> list[Value]:
        inner = node.this if isinstance(node, exp.Subquery | exp.Lateral | exp.Table) else node
        if isinstance(node, exp.Subquery) and isinstance(inner, exp.Table):
            return self._source(inner, scope)  # joins in brackets
        if isinstance(inner, exp.Query | exp.Values | exp.Pivot):
            return self._read(inner, scope, node.alias)
        if isinstance(inner, exp.Unnest | exp.Explode | exp.GenerateSeries):
            return self._generated(inner, node, scope)
        if isinstance(inner, exp.Anonymous) and inner.name.lower() in ("json_each", "json_tree"):
            [rows, *_] = self._generated(inner, node, scope)
            return [Value(name, rows.inputs, inner, scope.place) for name in _JSON_ROW]
        if isinstance(inner, exp.Func) and inner.find(exp.Column):
            raise Unreadable(f"the columns of {inner.sql('duckdb')} are not known")
        is_bare = isinstance(node, exp.Table) and isinstance(inner, exp.Identifier) and not node.db
        query = (scope.cte(node.name) if is_bare else None) or self._table(node)
        scope.query.reads.append(query)
        return query.columns

    def _generated(self, call: exp.Expr, node: exp.Expr, scope: Scope) -> list[Value]:
        inputs = [value for operand in _arguments(call) for value in scope.inputs(operand)]
        scope.query.restrict("join", inputs)
        default = "range" if call.args.get("is_end_exclusive") else call.key
        names = node.alias_column_names or [default.replace("generateseries", "generate_series")]
        if isinstance(offset := call.args.get("offset"), exp.Identifier):
            names = [*names, offset.name]
        return [Value(name, inputs, call, scope.place) for name in names]

    def _joined(self, node: exp.Expr, left: list[Value], scope: Scope) -> list[Value]:
        for join in node.args.get("joins") or ():
            scope.star = left
            right = self._source(join.this, scope)
            scope.star = left + right
            for condition in filter(None, map(join.args.get, ("on", "match_condition"))):
                scope.query.restrict("join", scope.inputs(condition))
            shared = [name.name for name in join.args.get("using") or ()]
            if join.method == "NATURAL":
                shared = [value.name for value in right if named(left, value.name)]
            for name in shared:
                left, right = _merge(name, left, right, join.side, scope)
            left = left if join.kind in ("SEMI", "ANTI") else left + right
        return left


def _merge(
    name: str, left: list[Value], right: list[Value], side: str, scope: Scope
) -> tuple[list[Value], list[Value]]:
    """USING keeps one column of two: the left's, but for a right or full join."""
    one, other = named(left, name), named(right, name)
    if one is None or other is None:
        raise Unreadable(f"it joins on {name}, which one side lacks")
    scope.query.restrict("join", [one, other])
    scope.query.named += [one, other]
    both = Value(one.name, [one, other], place=scope.place)
    kept = {"RIGHT": other, "FULL": both}.get(side, one)
    return [kept if v is one else v for v in left], [v for v in right if v is not other]


def _arguments(call: exp.Expr) -> list[exp.Expr]:
    return [
        a for a in call.iter_expressions() if not isinstance(a, exp.TableAlias | exp.Identifier)
    ]


def _repeated_columns(expression: exp.Expr) -> Iterator[exp.Expr]:
    nodes = expression.walk(prune=lambda node: isinstance(node, exp.Query))
    return (node for node in nodes if isinstance(node, exp.Columns) and not node.args.get("unpack"))


def _aggregates(value: Value, group: exp.Expr) -> bool:
    """Whether the value is an aggregate of the very select that `group` belongs to."""
    call = value.expression and value.expression.find(exp.AggFunc)
    return bool(call and call.parent_select is group.parent)

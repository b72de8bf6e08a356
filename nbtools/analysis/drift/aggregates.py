"""The aggregates and windows that an incremental filter leaves with only some of their rows."""

from collections.abc import Iterator, Sequence

from sqlglot import exp


def partial_columns(tree: exp.Expr, filters: Sequence[exp.Expr]) -> set[str]:
    """The names, in lower case, of what is computed across rows on both sides of a filter."""
    partial: set[str] = set()
    for select in tree.find_all(exp.Select):
        inputs = {id(node) for source in _with_its_ctes(select, tree) for node in source.walk()}
        for condition in filters:
            is_after = condition.parent_select is select and condition.find_ancestor(
                exp.Having, exp.Qualify
            )
            if id(condition) in inputs and not is_after:
                partial |= {
                    item.alias.lower()
                    for item in select.expressions
                    for keys in _groupings(item, select)
                    if not _names(condition) & _with_sources(keys, tree)
                }
    return partial


def _with_its_ctes(select: exp.Select, tree: exp.Expr) -> list[exp.Expr]:
    unread = {cte.alias.lower(): cte.this for cte in tree.find_all(exp.CTE)}
    found: list[exp.Expr] = [select]
    for source in found:
        names = {table.name.lower() for table in source.find_all(exp.Table)}
        found.extend(unread.pop(name) for name in names & unread.keys())
    return found


def _groupings(item: exp.Expr, select: exp.Select) -> Iterator[set[str]]:
    """For each window or aggregate in the item, the columns that all of its rows share."""
    for node in item.walk(prune=lambda node: isinstance(node, exp.Window | exp.Query)):
        if isinstance(node, exp.Window):
            yield _names(*node.args.get("partition_by") or ())
        elif isinstance(node, exp.AggFunc):
            plain = (other for other in select.expressions if not other.find(exp.AggFunc))
            yield _names(*plain, *filter(None, [select.args.get("group")]))


def _with_sources(names: set[str], tree: exp.Expr) -> set[str]:
    """With the columns that they are made from, as `day` is from `created_at`."""
    aliases = [(alias.alias.lower(), _names(alias)) for alias in tree.find_all(exp.Alias)]
    while more := {source for name, made in aliases if name in names for source in made} - names:
        names = names | more
    return names


def _names(*expressions: exp.Expr) -> set[str]:
    """The columns of the row itself, and not those of a subquery."""
    return {
        node.name.lower()
        for expression in expressions
        for node in expression.walk(prune=lambda node: isinstance(node, exp.Query))
        if isinstance(node, exp.Column)
    }

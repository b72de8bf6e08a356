"""The columns of PIVOT and UNPIVOT, where the SQL itself lists them."""

import itertools

from sqlglot import exp

from nbtools.analysis.lineage.scope import Scope
from nbtools.analysis.lineage.values import Unreadable, Value


def pivoted(pivot: exp.Expr, source: list[Value], outer: Scope) -> list[Value]:
    scope = outer.inner()
    scope.query, scope.star = outer.query, source
    return (_unpivot if pivot.args.get("unpivot") else _pivot)(pivot, scope)


def _pivot(pivot: exp.Expr, scope: Scope) -> list[Value]:
    fields, aggregates = pivot.args.get("fields") or [], pivot.expressions
    names = [name.name for name in pivot.args.get("columns") or ()]
    if pivot.args.get("using"):  # the statement: PIVOT t ON k IN (...) USING ...
        fields, aggregates = pivot.expressions, pivot.args["using"]
        names = _listed_names(fields, aggregates)
    if not names or any(field.args.get("query") for field in fields):
        raise Unreadable("the columns of its PIVOT depend on the data")
    selectors = [value for field in fields for value in scope.inputs(field.this)]
    inputs = [scope.inputs(aggregate) + selectors for aggregate in aggregates]
    if group := pivot.args.get("group"):
        kept = scope.inputs(group)
    else:
        kept = [value for value in scope.star if not any(value in used for used in inputs)]
    scope.query.restrict("group", kept)
    turn = len(aggregates)
    return kept + [
        Value(name, inputs[index % turn], aggregates[index % turn].unalias(), scope.place)
        for index, name in enumerate(names)
    ]


def _listed_names(fields: list[exp.Expr], aggregates: list[exp.Expr]) -> list[str]:
    suffixes = [aggregate.alias for aggregate in aggregates]
    if not all(isinstance(field, exp.In) for field in fields):
        return []
    if len(suffixes) > 1 and not all(suffixes):
        raise Unreadable("its PIVOT has several aggregates, and not all have names")
    labels = ([value.alias_or_name for value in field.expressions] for field in fields)
    return ["_".join(filter(None, parts)) for parts in itertools.product(*labels, suffixes)]


def _unpivot(pivot: exp.Expr, scope: Scope) -> list[Value]:
    if fields := pivot.args.get("fields"):
        label, outputs, listed = fields[0].name, pivot.expressions, fields[0].expressions
    elif into := pivot.args.get("into"):
        label, outputs, listed = into.this.name, into.expressions, pivot.expressions
    else:
        label, outputs, listed = "name", [exp.column("value")], pivot.expressions
    if len(outputs) != 1 or isinstance(outputs[0], exp.Tuple):
        raise Unreadable("its UNPIVOT makes several value columns")
    stacked = [value for item in listed for value in scope.inputs(item.unalias())]
    scope.query.restrict("filter", stacked)  # a NULL gives no row
    kept = [value for value in scope.star if value not in stacked]
    return [
        *kept,
        Value(label, place=scope.place),
        Value(outputs[0].name, stacked, None, scope.place),
    ]

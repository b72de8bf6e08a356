"""What a script says about its columns, so that generated rows reach its branches."""

from collections import defaultdict
from decimal import Decimal

from sqlglot import exp

_READS_BY_PATTERN = (exp.StrToDate, exp.StrToTime, exp.TsOrDsToDate, exp.ParseDatetime)


class Clues:
    """Columns are known by name alone: two that share a name are usually joined on it."""

    def __init__(self) -> None:
        self.literals: dict[str, list[str]] = defaultdict(list)  # with their neighbours
        self.read_as: dict[str, str] = {}  # the type to which a text column is cast
        self.date_patterns: dict[str, list[str]] = defaultdict(list)  # by which it is read
        self.keys: set[str] = set()
        self.tested_for_null: set[str] = set()

    def gather(self, tree: exp.Expr) -> None:
        for node in tree.walk():
            if isinstance(node, exp.Window):
                self.keys.update(_names(*node.args.get("partition_by") or ()))
            elif isinstance(node, exp.Cast) and not node.to.is_type(*exp.DataType.TEXT_TYPES):
                for name in _names(node.this):
                    self.read_as.setdefault(name, node.to.sql("duckdb"))
            elif isinstance(node, _READS_BY_PATTERN) and (pattern := node.text("format")):
                for name in _names(node.this):
                    self.date_patterns[name].append(pattern)
            elif isinstance(node, exp.Case) and node.this:
                for name in _names(node.this):
                    self.literals[name] += [arm.this.name for arm in node.args["ifs"]]
            elif isinstance(node, exp.Predicate | exp.Nullif) and not node.find(exp.Query):
                self._compared(node)
        conflict = tree.args.get("conflict")
        listed = conflict.args.get("conflict_keys") if conflict else tree.args.get("using_cond")
        for part in listed or ():
            self.keys.update(name.name.lower() for name in part.find_all(exp.Identifier))

    def _compared(self, test: exp.Expr) -> None:
        names = _names(test)
        if isinstance(test, exp.Is) and isinstance(test.this, exp.Column):
            self.tested_for_null.update(names)
        if (
            isinstance(test, exp.EQ | exp.NullSafeEQ)
            and _names(test.this)
            and _names(test.expression)
        ):
            is_assignment = isinstance(test.parent, exp.Update | exp.OnConflict)
            self.keys.update(() if is_assignment else names)
        values = [value for literal in test.find_all(exp.Literal) for value in _around(literal)]
        values += [text.name for text in test.find_all(exp.National)]
        for name in names[:4]:
            self.literals[name] += values


def _names(*nodes: exp.Expr) -> list[str]:
    return [column.name.lower() for node in nodes for column in node.find_all(exp.Column)]


def _around(literal: exp.Literal) -> list[str]:
    if literal.is_string:
        is_pattern = isinstance(literal.parent, exp.Like | exp.ILike)
        return [literal.name.replace("%", "x") if is_pattern else literal.name]
    try:
        value = Decimal(literal.name) * (-1 if isinstance(literal.parent, exp.Neg) else 1)
        return [str(value + step) for step in (0, -1, 1)]
    except ArithmeticError:
        return []

"""What the script goes on to do with each table, which tells what its CREATE TABLE is for."""

from collections import Counter
from collections.abc import Iterable

from sqlglot import exp

from nbtools.migrate.reading import trees
from nbtools.migrate.rewriting import merge
from nbtools.migrate.rewriting.names import written_as


class Intentions:
    def __init__(self, script: Iterable[exp.Expr]) -> None:
        self._mentions: Counter[tuple[str, str]] = Counter()
        self._first_is_insert: dict[tuple[str, str], bool] = {}
        self._filled: set[tuple[str, str]] = set()
        for tree in script:
            if isinstance(tree, exp.Query | exp.DML) or tree.expression:
                self._mentions.update(map(written_as, trees.named_tables(tree)))
            if isinstance(tree, exp.DML) and tree.this and (target := tree.this.find(exp.Table)):
                is_insert = isinstance(tree, exp.Insert) and not merge.is_upsert(tree)
                self._first_is_insert.setdefault(written_as(target), is_insert)
                if tree.find(exp.Insert):
                    self._filled.add(written_as(target))

    def only_describes(self, node: exp.Table, *, is_stored: bool) -> bool:
        """Whether the table's rows come from elsewhere, and the DDL is there to document it."""
        name = written_as(node)
        if is_stored:
            return name in self._mentions and not self._first_is_insert.get(name)
        return name in self._mentions and name not in self._filled

"""What a node's SQL reads that dbt's graph would not know of: frames, bare tables and files."""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nbtools.engines import sqltext
from nbtools.engines.relation import Relation
from nbtools.engines.sqltext import Token
from nbtools.errors import Error
from nbtools.graph.nodes import Node
from nbtools.run.freshness import is_built
from nbtools.run.session import Session

_BEFORE_A_TABLE = ("from", "join", ",", "using", "pivot", "unpivot")
_FILE_NAME = re.compile(r"'([^':]{1,255}\.\w+)'")


@dataclass
class Reach:
    frames: list[str] = field(default_factory=list)  # the notebook's; each becomes a seed
    hidden_parents: list[str] = field(default_factory=list)  # read, but not through ref()
    tables: list[Relation] = field(default_factory=list)  # that no node builds
    reads_files: bool = False  # by a path from the notebook's folder


class Reacher:
    def __init__(self, session: Session) -> None:
        self._session, self._graph = session, session.graph
        self._builders = {session.relation(n).key: n for n in self._graph if is_built(n)}
        self._stored = {relation.key: relation for relation in session.engine.relations()}

    def of(self, node: Node) -> Reach:
        session, graph = self._session, self._graph
        by_ref = [ref.name for ref in graph.unresolved(node) if session.is_frame(ref.name)]
        sql, frames = self._compiled(node)
        bare = [name for name in frames if name not in by_ref]
        reach = Reach([*by_ref, *bare], bare, reads_files=_names_a_file(sql))
        sources = [session.relation(one) for one in graph.parents(node) if one.kind == "source"]
        for key in dict.fromkeys(one.key for one in (*sources, *self._named_in(sql))):
            builder = self._builders.get(key)
            if builder is None:
                reach.tables += [self._stored[key]] if key in self._stored else []
            elif self._is_unordered(builder, node):
                reach.hidden_parents.append(builder.name)
        return reach

    def _compiled(self, node: Node) -> tuple[str, list[str]]:
        if node.language != "sql":
            return "", []
        try:
            context = self._session.context(node, incremental=False)
            compiled = self._session.compile(node, context)
        except Error:  # its macros may query a parent that is not built yet
            return node.origin.text, []
        return compiled.sql, list(compiled.frames)

    def _is_unordered(self, one: Node, other: Node) -> bool:
        graph = self._graph
        if one is other or one in graph.parents(other):
            return False
        return one not in graph.ancestors(other) and other not in graph.ancestors(one)

    def _named_in(self, sql: str) -> Iterator[Relation]:
        tokens = list(sqltext.tokens(sql))
        words = [token.text.lower() for token in tokens]
        ctes = {tokens[n].name for n in range(len(words)) if words[n + 1 : n + 3] == ["as", "("]}
        for start in table_positions(tokens):
            end = start + 1
            while words[end : end + 1] == ["."]:
                end += 2
            parts = [token.name for token in tokens[start:end:2]]
            if len(parts) <= 3 and not (len(parts) == 1 and parts[0] in ctes):
                yield self._session.engine.relation(*reversed(parts))


def table_positions(tokens: list[Token]) -> Iterator[int]:
    """Where a table's name starts: in a FROM clause, and not in `is distinct from`."""
    in_from, before = [False], ("", "")
    for position, token in enumerate(tokens):
        word = token.text.lower()
        if token.kind == "name" and in_from[-1] and before[1] in _BEFORE_A_TABLE:
            yield position
        if word == "(":
            in_from.append(False)
        elif word == ")" and len(in_from) > 1:
            in_from.pop()
        elif word in ("pivot", "unpivot") or (word == "from" and before[1] != "distinct"):
            in_from[-1] = before[0] != "(" or before[1] in ("select", "*")  # not extract(x from y)
        elif word in ("select", "where", "group", "order", "having", "qualify", "window"):
            in_from[-1] = False
        before = (before[1], word)


def _names_a_file(sql: str) -> bool:
    names = (found[1] for found in _FILE_NAME.finditer(sql))
    return any(not Path(name).is_absolute() and glob.glob(name) for name in names)  # noqa: PTH207

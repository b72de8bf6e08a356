"""Telling an edit that changes how a model's rows are computed from one that does not."""

import hashlib
import re

from nbtools.engines.dml import plain
lazy from nbtools.graph.nodes import Node
lazy from nbtools.jinja.macros import Library

# What chooses or configures a batch, and so has no say in how a row is computed.
_NOT_LOGIC = re.compile(
    r"""
      \{\#.*?\#\}
    | \{\{-?\s*config\s*\(.*?\)\s*-?\}\}
    | \{%-?\s*if\s+is_incremental\s*\(\s*\)\s*-?%\}.*?\{%-?\s*(?:else|endif)\s*-?%\}
    | \{%-?\s*endif\s*-?%\}
    """,
    re.VERBOSE | re.DOTALL,
)


def logic_of(node: Node, macros: Library) -> str:
    """A digest that changes when an edit may change how rows are computed."""
    if node.language == "sqlx":
        texts = [statement.text for statement in node.body.action.full.statements]
    else:
        texts = [_NOT_LOGIC.sub(" ", node.origin.text)]
        # The node has read its hooks' macros too, so only those that its SQL leads to count.
        names = (read.removeprefix("macro:") for read in node.reads if read.startswith("macro:"))
        unreached = sorted(filter(macros.written, names))
        for text in texts:
            for name in [name for name in unreached if _is_called(name, text)]:
                unreached.remove(name)
                texts += [_NOT_LOGIC.sub(" ", macro.source) for macro in macros.written(name)]
    return hashlib.sha256(plain(" ".join(texts)).encode()).hexdigest()[:16]


def _is_called(macro: str, text: str) -> bool:
    dispatched = macro.split("__", 1)[-1]
    return re.search(rf"\b({re.escape(macro)}|{re.escape(dispatched)})\b", text) is not None

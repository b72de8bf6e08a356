"""Where sqlglot's SQL would give another result than the source's: one module a topic.

Importing a module registers its mends. A mend sees a node whose parts are mended already, and
whose types are those that they had in the source dialect.
"""

from nbtools.dialects.mends import (
    casts,
    dates,
    formats,
    json_functions,
    nested,
    numbers,
    queries,
    refusals,
    spark,
    statements,
    text,
    variants,
)

__all__ = [
    "casts",
    "dates",
    "formats",
    "json_functions",
    "nested",
    "numbers",
    "queries",
    "refusals",
    "spark",
    "statements",
    "text",
    "variants",
]

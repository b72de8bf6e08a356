"""Talking to a database: one interface, and one module for each engine."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

from nbtools.errors import Error

if TYPE_CHECKING:
    from nbtools.engines.base import Engine

_DATA_FILE = re.compile(r"\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx|avro)(\.gz|\.zst)?$", re.I)


def connect(database: Any) -> Engine:
    """The engine for a file path, ':memory:', a DuckDB connection or a Spark Connect URL."""
    if isinstance(database, str) and database.startswith("sc://"):
        from nbtools.engines.spark import Spark

        return Spark(database)
    from nbtools.engines.duckdb import DuckDB

    database = os.fspath(database) if isinstance(database, os.PathLike) else database
    if isinstance(database, str) and _DATA_FILE.search(database):
        # DuckDB would open it as a database in memory, and all that was built there be lost.
        raise Error(f"{database} is a data file, not a database.", hint="Load it with %nb seed.")
    return DuckDB(database)

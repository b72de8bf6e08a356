"""Talking to a database: one interface, and one module for each engine."""

import os
import re
from typing import Any

from nbtools.errors import Error
lazy from nbtools.engines.base import Engine
lazy from nbtools.engines.duckdb import DuckDB
lazy from nbtools.engines.spark import Spark

_DATA_FILE = re.compile(r"\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx|avro)(\.gz|\.zst)?$", re.I)


def connect(database: Any) -> Engine:
    """The engine for a file path, ':memory:', a DuckDB connection or a Spark Connect URL."""
    if isinstance(database, str) and database.startswith("sc://"):
        return Spark(database)
    database = os.fspath(database) if isinstance(database, os.PathLike) else database
    if isinstance(database, str) and _DATA_FILE.search(database):
        # DuckDB would open it as a database in memory, and all that was built there be lost.
        raise Error(f"{database} is a data file, not a database.", hint="Load it with %nb seed.")
    return DuckDB(database)

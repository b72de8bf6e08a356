"""Talking to a database: one interface, and one module for each engine."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nbtools.engines.base import Engine


def connect(database: Any) -> Engine:
    """The engine for a file path, ':memory:', a DuckDB connection or a Spark Connect URL."""
    if isinstance(database, str) and database.startswith("sc://"):
        from nbtools.engines.spark import Spark

        return Spark(database)
    from nbtools.engines.duckdb import DuckDB

    return DuckDB(os.fspath(database) if isinstance(database, os.PathLike) else database)

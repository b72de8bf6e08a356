"""Warehouse functions that no DuckDB expression can stand in for."""

from __future__ import annotations

import contextlib

import duckdb
from duckdb.sqltypes import BIGINT, BLOB

FARM_FINGERPRINT = "farm_fingerprint"


def register(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Define them for the connection's database, for as long as the returned cursor is kept.

    A cursor has its own transaction, so a rollback on the connection does not take them away.
    """
    from farmhash import fingerprint64

    def farm_fingerprint(value: bytes) -> int:
        unsigned = fingerprint64(value)  # type: ignore[arg-type]
        return unsigned - (unsigned >> 63 << 64)

    cursor = connection.cursor()
    with contextlib.suppress(duckdb.CatalogException):  # another connection has defined it
        cursor.create_function(FARM_FINGERPRINT, farm_fingerprint, [BLOB], BIGINT)
    return cursor

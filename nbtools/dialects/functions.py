"""Warehouse functions that no DuckDB expression can stand in for."""

import contextlib

import duckdb
from duckdb.sqltypes import BIGINT, BLOB
lazy from farmhash import fingerprint64

FARM_FINGERPRINT = "farm_fingerprint"
_STAND_IN = "_nbtools_fingerprint"


def register(connection: duckdb.DuckDBPyConnection) -> None:
    """Define them for the connection's database.

    A cursor has its own transaction, so a rollback on the connection does not take them away.
    """
    with connection.cursor() as cursor, contextlib.suppress(duckdb.CatalogException):
        cursor.create_function(FARM_FINGERPRINT, _farm_fingerprint, [BLOB], BIGINT)
    # A transaction that has already called any function does not see that, and gets a stand-in.
    seen = f"from duckdb_functions() where function_name = '{FARM_FINGERPRINT}'"
    if not connection.execute(seen).fetchall():
        connection.create_function(_STAND_IN, _farm_fingerprint, [BLOB], BIGINT)
        connection.execute(f"create temp macro {FARM_FINGERPRINT}(x) as {_STAND_IN}(x)").fetchall()


def _farm_fingerprint(value: bytes) -> int:
    # Not a closure: DuckDB goes on calling it after the cursor has let go of it.
    unsigned = fingerprint64(value)  # type: ignore[arg-type]
    return unsigned - (unsigned >> 63 << 64)

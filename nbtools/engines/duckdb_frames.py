"""A result as a DataFrame in which sums of integers are still integers.

Such a sum is a HUGEINT, which DuckDB hands to pandas as a float.
"""

from collections.abc import Callable

lazy import duckdb
lazy import pandas as pd

from nbtools.engines.dml import Write
from nbtools.engines.relation import quote

type Read = tuple[pd.DataFrame, list[str]]  # with the names of its HUGEINT columns

_WIDE = ("HUGEINT", "UHUGEINT")
_LARGEST_EXACT_FLOAT = 2**53


def read(result: duckdb.DuckDBPyConnection) -> Read:
    kinds = [str(kind) for _, kind, *_ in result.description or ()]
    frame = result.df()
    return frame, [name for name, kind in zip(frame.columns, kinds, strict=False) if kind in _WIDE]


def frame(sql: str, send: Callable[[str], Read]) -> pd.DataFrame:
    rows, sums = send(sql)
    rounded = [name for name in sums if rows[name].abs().max() >= _LARGEST_EXACT_FLOAT]
    if rounded and Write.of(sql) is None:  # only a select can be asked again
        texts = ", ".join(f"cast({name} as varchar) as {name}" for name in map(quote, rounded))
        rows, _ = send(f"select * replace ({texts}) from (\n{sql}\n)")
        for name in rounded:
            rows[name] = pd.Series(
                [None if pd.isna(v) else int(v) for v in rows[name]], dtype=object
            )
    for name in set(sums) - set(rounded):
        rows[name] = rows[name].astype("Int64" if rows[name].hasnans else "int64")
    return rows

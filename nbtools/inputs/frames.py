"""pandas, Polars and Arrow frames, recognised without importing any of them."""

import sys
from typing import Any

lazy import numpy as np
lazy import pandas as pd
lazy import polars as pl

from nbtools.errors import Error

_FRAME_CLASSES = {
    "pandas": ("DataFrame",),
    "polars": ("DataFrame", "LazyFrame"),
    "pyarrow": ("Table", "RecordBatch"),
}
_LARGEST_EXACT_FLOAT = 2**53


def is_frame(value: object) -> bool:
    return value is not None and _library_of(value) is not None


def prepare(frame: Any) -> Any:
    """The frame as an engine should read it. The user's own is left as it was."""
    library = _library_of(frame)
    if library is None:
        raise Error(f"Expected a pandas, Polars or Arrow frame, not {type(frame).__name__}.")
    if library == "pandas":
        frame = _from_pandas(frame)
    elif library == "polars":
        frame = _from_polars(frame.lazy().collect())
    if not frame.shape[1]:
        raise Error("The frame has no columns.")
    return _ArrowStream(frame) if library == "polars" else frame


class _ArrowStream:
    """Only Arrow's C interface: given a Polars frame itself, DuckDB would ask for pyarrow."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)


def _library_of(value: object) -> str | None:
    for library, class_names in _FRAME_CLASSES.items():
        module = sys.modules.get(library)
        if isinstance(value, tuple(getattr(module, name, ()) for name in class_names)):
            return library
    return None


def _from_polars(frame: pl.DataFrame) -> pl.DataFrame:
    for name, kind in frame.schema.items():
        if kind == pl.Object:  # Arrow would be handed their addresses
            hint = "Make text or numbers of them first, or leave the column out."
            raise Error(f"Column {name} of the frame holds Python objects.", hint=hint)
    # Column by column, since an expression would take a name such as * for a pattern.
    return pl.DataFrame([column.cast(_typed(column.dtype)) for column in frame])


def _typed(kind: Any) -> Any:
    """With text for Polars' type of a column that has only NULLs, which DuckDB cannot read."""
    match kind:
        case pl.Null():
            return pl.String
        case pl.List():
            return pl.List(_typed(kind.inner))
        case pl.Array():
            return pl.Array(_typed(kind.inner), kind.size)
        case pl.Struct():
            return pl.Struct({field.name: _typed(field.dtype) for field in kind.fields})
    return kind


def _from_pandas(frame: pd.DataFrame) -> pd.DataFrame:
    # A named index, as a groupby leaves, is data, and so are days and labels; row numbers are not.
    is_unnamed = frame.index.names == [None] and "index" not in frame.columns
    if is_unnamed and len(frame) and frame.index.inferred_type != "integer":
        frame = frame.rename_axis("index")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame.copy(deep=False)
    frame.columns = [_column_name(label) for label in frame.columns]
    for position in range(frame.shape[1]):
        column = frame.iloc[:, position]
        if (retyped := _retyped(column)) is not column:
            frame.isetitem(position, retyped.array)
    return frame


def _column_name(label: object) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(filter(None, map(str, parts)))


def _retyped(column: pd.Series[Any]) -> pd.Series[Any]:
    if isinstance(column.dtype, pd.CategoricalDtype):  # an ENUM would refuse the next batch
        return _retyped(pd.Series(np.asarray(column)))
    if isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return column.astype("string")
    if column.dtype == np.float64 and column.hasnans:
        # pandas has no NULL for an integer, so it has turned the whole column into floats.
        values = column.dropna()
        if len(values) and ((values % 1 == 0) & (values.abs() <= _LARGEST_EXACT_FLOAT)).all():
            return column.astype("Int64")
    elif column.dtype == object:
        # DuckDB types Python objects from a sample, and would round a float that it missed.
        match pd.api.types.infer_dtype(column, skipna=True):
            case "mixed-integer-float":
                return column.astype("Float64")
            case "mixed-integer":
                return column.astype("string")
    return column

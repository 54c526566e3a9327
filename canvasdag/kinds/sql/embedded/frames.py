"""Shows a node's or a variable's value to DuckDB as a table."""

import sys
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from canvasdag.errors import BodyError
from canvasdag.kinds.sql.cells import array_of
from canvasdag.kinds.sql.embedded.database import Cursor
from canvasdag.kinds.sql.results import casts_back, exact_type
from canvasdag.kinds.sql.text import quote_name
from canvasdag.values import SqlTable

# DuckDB needs one column even to count rows.
FILLER = "(no columns)"


def is_table(value: object) -> bool:
    polars = sys.modules.get("polars")
    return isinstance(value, pd.DataFrame | pd.Series | pa.Table | pa.RecordBatch | SqlTable) or (
        polars is not None and isinstance(value, polars.DataFrame | polars.Series)
    )


def register(cursor: Cursor, name: str, value: object) -> None:
    """Make a value readable under a name, on this cursor only."""
    table = _scannable(name, value)
    casts = [
        f"{quote_name(field.name)}{casts_back(cursor, exact)} as {quote_name(field.name)}"
        for field in (value.arrow.schema if isinstance(value, SqlTable) else ())
        if (exact := exact_type(field))
    ]
    if not casts:
        cursor.register(name, table)
        return
    stored = f"{name} as stored"
    cursor.register(stored, table)
    cursor.execute(
        f"create or replace temp view {quote_name(name)} as "
        f"select * replace ({', '.join(casts)}) from {quote_name(stored)}"
    )


def _scannable(name: str, value: Any) -> object:
    polars = sys.modules.get("polars")
    if polars and isinstance(value, polars.Series):
        value = value.to_frame(value.name or name)
    if polars and isinstance(value, polars.DataFrame):
        return value if value.width else _rows_only(value.height)
    if isinstance(value, SqlTable):
        value = value.arrow
    if isinstance(value, pa.Table | pa.RecordBatch):
        return value if value.num_columns else _rows_only(value.num_rows)
    if isinstance(value, pd.Series):
        value = value.to_frame(name if value.name is None else value.name)
    if isinstance(value, pd.DataFrame):
        return _scannable_frame(value)
    lazy = polars and isinstance(value, polars.LazyFrame)
    raise BodyError(
        f"`{name}` is a {type(value).__name__}, not a table. "
        + (
            "Call `.collect()` on it in a Python node."
            if lazy
            else f"SQL reads pandas, polars and Arrow tables. For a parameter, write `${name}`."
        )
    )


def _rows_only(count: int) -> pa.Table:
    return pa.table({FILLER: pa.nulls(count)})


def _scannable_frame(frame: pd.DataFrame) -> object:
    labels = [_label(label) for label in frame.columns]
    taken = {label.lower() for label in labels}
    levels = {
        number: _label(name)
        for number, name in enumerate(frame.index.names)
        if name is not None and _label(name).lower() not in taken
    }
    if not levels and not labels:
        return _rows_only(len(frame))
    plain = type(frame) is pd.DataFrame and labels == list(frame.columns)
    if plain and not levels and all(_is_scannable(dtype) for dtype in frame.dtypes):
        return frame
    columns: list[pd.Index | pd.Series] = [frame.index.get_level_values(n) for n in levels]
    columns += [column for _, column in frame.items()]
    rows = pd.RangeIndex(len(frame))
    result = pd.DataFrame(
        {
            n: _scannable_column(pd.Series(c.array, rows, c.dtype, copy=False))
            for n, c in enumerate(columns)
        },
        copy=False,
    )
    result.columns = pd.Index([*levels.values(), *labels])
    return result


def _label(label: object) -> str:
    if isinstance(label, tuple):
        return "_".join(str(part) for part in label if part != "")
    return str(label)


def _is_scannable(dtype: Any) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return isinstance(dtype.categories.dtype, pd.StringDtype) and len(dtype.categories) > 0
    if isinstance(dtype, np.dtype):
        return dtype.kind in "biufmM" and dtype.isnative and dtype.itemsize <= 8
    if isinstance(dtype, pd.StringDtype | pd.ArrowDtype | pd.DatetimeTZDtype):
        return True
    return dtype.kind in "biuf" and not isinstance(dtype, pd.SparseDtype)


def _scannable_column(column: pd.Series) -> pd.Series:
    dtype = column.dtype
    if _is_scannable(dtype):
        return column
    if isinstance(dtype, pd.CategoricalDtype):
        if isinstance(dtype.categories, pd.IntervalIndex | pd.PeriodIndex):
            return column.cat.rename_categories(list(dtype.categories.astype("str")))
        return _from_objects(column.astype(object))
    if isinstance(dtype, pd.SparseDtype):
        return _scannable_column(pd.Series(np.asarray(column)))
    if isinstance(dtype, np.dtype) and not dtype.isnative:
        return column.astype(dtype.newbyteorder("="))
    return _from_objects(column) if dtype == np.dtype(object) else column.astype("str")


def _from_objects(column: pd.Series) -> pd.Series:
    """DuckDB would choose the type from a sample of the rows, and force the others into it."""
    if pd.api.types.infer_dtype(column) == "string":
        return column
    array = array_of(column, from_pandas=True)
    if array is None:
        return column.astype("str")
    return pd.Series(pd.arrays.ArrowExtensionArray(array), copy=False)

"""Arrow columns as the arrays that pandas keeps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])


def single(column: Any) -> Any:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def to_numpy(column: Any, copy: bool = False) -> np.ndarray:
    """A writable array, with NaN or NaT for nulls. Without `copy` it may use Arrow's memory."""
    array: np.ndarray = column.to_numpy(zero_copy_only=False)
    if array.flags.writeable:
        return array
    if copy or not len(array):
        return array.copy()
    chunk = single(column)
    shared = np.frombuffer(
        chunk.buffers()[1], array.dtype, len(chunk), chunk.offset * array.itemsize
    )
    return shared if shared.flags.writeable and not chunk.null_count else array.copy()


def to_masked(column: Any, copy: bool = False) -> Any:
    mask = to_numpy(column.is_null())
    if pa.types.is_boolean(column.type):
        return pd.arrays.BooleanArray(to_numpy(column.fill_null(False)), mask)
    data = to_numpy(column.fill_null(0), copy and not column.null_count)
    kind: Any = pd.arrays.FloatingArray if data.dtype.kind == "f" else pd.arrays.IntegerArray
    return kind(data, mask)


def to_objects(cells: Sequence[object]) -> np.ndarray:
    return np.fromiter(cells, object, len(cells))


def split_intervals(column: Any) -> Any:
    """Intervals as structs of months, days and nanoseconds."""
    chunk = single(column)
    data = chunk.buffers()[1] if len(chunk) else b""
    items = np.frombuffer(data, _INTERVAL, len(chunk), chunk.offset * 16 if len(chunk) else 0)
    names = list(_INTERVAL.names or ())
    return pa.StructArray.from_arrays([items[name] for name in names], names, mask=chunk.is_null())


def join_intervals(column: Any) -> Any:
    chunk = single(column)
    items = np.empty(len(chunk), _INTERVAL)
    for field, part in zip(chunk.type, chunk.flatten(), strict=True):
        items[field.name] = to_numpy(part.fill_null(0))
    buffers = [chunk.is_valid().buffers()[1], pa.py_buffer(items.view(np.uint8))]
    return pa.Array.from_buffers(pa.month_day_nano_interval(), len(chunk), buffers)

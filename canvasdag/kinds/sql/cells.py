"""Builds Arrow columns from Python values, whose types may differ from row to row."""

import datetime
from collections.abc import Iterable, Sequence

import pyarrow as pa
from pyarrow import types

from canvasdag.kinds.sql.results import unique_names


def array_of(cells: Iterable[object], from_pandas: bool = False) -> pa.Array | None:
    """The cells under one type that holds them all exactly, or None when there is none."""
    try:
        array = pa.array(cells, from_pandas=from_pandas)
    except (pa.ArrowException, OverflowError, TypeError):
        return None
    if types.is_date(array.type) and any(isinstance(cell, datetime.datetime) for cell in cells):
        return array_of([_at_midnight(cell) for cell in cells], from_pandas)  # keep the times
    return array


def column_of(cells: Sequence[object]) -> pa.Array:
    """Like `array_of`, but cells with no common type become text."""
    array = array_of(cells)
    if array is None or isinstance(array.type, pa.BaseExtensionType):
        return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    return array


def joined(batches: Sequence[pa.Array]) -> pa.ChunkedArray:
    """One column from batches that were each typed by their own cells."""
    kinds = {batch.type for batch in batches} - {pa.null()}
    if len(kinds) > 1:
        return pa.chunked_array([column_of([cell for b in batches for cell in b.to_pylist()])])
    kind = kinds.pop() if kinds else pa.null()
    return pa.chunked_array([batch.cast(kind) for batch in batches], kind)


def table_of(names: Sequence[str], columns: Sequence[Sequence[pa.Array]]) -> pa.Table:
    return pa.table([joined(batches) for batches in columns], names=unique_names(names))


def _at_midnight(cell: object) -> object:
    if isinstance(cell, datetime.date) and not isinstance(cell, datetime.datetime):
        return datetime.datetime.combine(cell, datetime.time())
    return cell

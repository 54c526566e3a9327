"""Object columns whose cells an Arrow type holds exactly."""

import datetime as dt
import decimal
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from canvasdag.values import conversions
from canvasdag.values.cells import survey
from canvasdag.values.digesting.hashing import encode
from canvasdag.values.identities import Identities

_NONE = type(None)
_MARKERS = frozenset({_NONE, float, type(pd.NaT), type(pd.NA)})
_SIMPLE = {
    bool: pa.bool_(),
    bytes: pa.large_binary(),
    dt.date: pa.date32(),
    dt.timedelta: pa.duration("us"),
    float: pa.float64(),
    int: pa.int64(),
    str: pa.large_string(),
}
_CLOCK = {dt.datetime: pa.timestamp("us"), dt.time: pa.time64("us")}
_CELLS_AT_ONCE = 1 << 15  # other threads get their turn between these
_DEEPEST = 8


class UnfitError(Exception):
    """Parquet cannot hold this value exactly."""


def encode_objects(cells: np.ndarray) -> tuple[pa.ChunkedArray, object]:
    """The column, and the object that its nulls stand for."""
    kinds = survey(cells).kinds
    missing: object = None
    if kinds & _MARKERS - {_NONE} and kinds - {float, _NONE}:
        absent = pd.isna(cells)
        missing = _one_marker(cells[absent].tolist())
        cells = np.where(absent, np.array(None), cells)
        kinds = frozenset(map(type, cells.tolist()))
    kind = _arrow_type(cells, kinds, seen := Identities(), 0)
    if not seen.all_differ():  # one list in two cells would come back as two
        raise UnfitError
    starts = range(0, len(cells), _CELLS_AT_ONCE)
    chunks = [pa.array(cells[start : start + _CELLS_AT_ONCE], kind) for start in starts]
    return pa.chunked_array(chunks, kind), missing


def decode_objects(column: pa.ChunkedArray, missing: object) -> np.ndarray:
    if pa.types.is_large_string(column.type):
        cells = conversions.to_numpy(column)
    else:
        cells = conversions.to_objects(column.to_pylist())
    if column.null_count:
        cells[conversions.to_numpy(column.is_null())] = missing
    return cells


def _one_marker(markers: list[object]) -> object:
    kinds = set(map(type, markers))
    if len(kinds) > 1 or not kinds <= _MARKERS:
        raise UnfitError
    if kinds == {float} and encode(markers) != encode(markers[:1] * len(markers)):
        raise UnfitError
    return markers[0] if markers else None


def _arrow_type(cells: Any, kinds: frozenset[type], seen: Identities, depth: int) -> pa.DataType:
    kinds -= {_NONE}
    if not kinds:
        return pa.null()
    if len(kinds) > 1 or depth > _DEEPEST:
        raise UnfitError
    (kind,) = kinds
    if kind in _SIMPLE:
        return _SIMPLE[kind]
    present = [cell for cell in cells if cell is not None]
    if kind in _CLOCK and not any(cell.tzinfo or cell.fold for cell in present):
        return _CLOCK[kind]
    if kind is decimal.Decimal:
        return _decimal_type(present)
    if kind not in (list, dict):
        raise UnfitError
    if not seen.add(present):
        raise UnfitError

    def inner(items: list[object]) -> pa.DataType:
        return _arrow_type(items, frozenset(map(type, items)), seen, depth + 1)

    if kind is list:
        return pa.large_list(inner(list(chain.from_iterable(present))))
    keys = set(map(tuple, present))
    if len(keys) > 1 or set(map(type, chain.from_iterable(present))) != {str}:
        raise UnfitError
    return pa.struct({key: inner([cell[key] for cell in present]) for key in keys.pop()})


def _decimal_type(cells: list[decimal.Decimal]) -> pa.DataType:
    """One scale must fit all, since 1.5 and 1.50 print differently."""
    exponent = cells[0].as_tuple().exponent
    if not isinstance(exponent, int) or not -38 <= exponent <= 0:
        raise UnfitError
    if not all(cell.same_quantum(cells[0]) and (cell or not cell.is_signed()) for cell in cells):
        raise UnfitError
    return pa.decimal128(38, -exponent)

"""Digests of pandas frames, column by column."""

import datetime as dt
import zoneinfo
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from canvasdag.values import internals
from canvasdag.values.digesting.arrow import digest_arrow, digest_schema
from canvasdag.values.digesting.hashing import ATOMS, hash_plain
from canvasdag.values.digesting.ndarrays import digest_ndarray, digest_rows
from canvasdag.values.digesting.walk import Walk
from canvasdag.values.findings import Fingerprint
from canvasdag.values.internals import ARROW_BACKED, MASKED_ARRAYS, NUMPY_BACKED

KNOWN_ARRAYS = (
    ARROW_BACKED,
    *MASKED_ARRAYS,
    *NUMPY_BACKED,
    pd.Categorical,
    pd.arrays.IntervalArray,
)
Digests = Mapping[object, str]
"""Digests of columns, by their place in memory."""


def fingerprint_frame(frame: Any, walk: Walk, known: Digests | None = None) -> Fingerprint:
    """For a DataFrame, a Series or a subclass of either."""
    walk.findings.mutable = True
    walk.findings.weight += 10
    walk.open_frames.append(id(frame))
    try:
        rows = digest_rows_of(frame, walk)
        digests = _digest_columns(frame, walk, known)
        added = internals.added_attributes(frame)
        exact = type(frame) is pd.DataFrame and not added
        if exact and id(frame) not in walk.looped_frames:
            labels = internals.labels_of(frame.columns)
            if {str}.issuperset(map(type, labels)) and len(set(labels)) == len(labels):
                columns = dict(zip(labels, digests, strict=True))
                return Fingerprint(hash_plain(rows, labels, digests), columns, rows)
        heading = digest_index(frame.columns, walk) if frame.ndim == 2 else _any(frame.name, walk)
        plain = type(frame) in (pd.DataFrame, pd.Series) and not added
        rest = None if plain else walk.digest((type(frame), added))
        return Fingerprint(hash_plain(frame.ndim, rows, heading, digests, rest))
    finally:
        walk.open_frames.pop()


def digest_rows_of(frame: Any, walk: Walk) -> str:
    """Everything but the columns that is kept when some are selected."""
    axis: object = None
    if frame.ndim == 2:
        columns = frame.columns
        axis = type(columns).__name__, _dtype(columns.dtype, walk), _any(columns.name, walk)
    attrs = walk.digest(frame.attrs) if frame.attrs else None
    index = digest_index(frame.index, walk)
    return hash_plain(index, axis, attrs, frame.flags.allows_duplicate_labels)


def digest_index(index: Any, walk: Walk) -> str:
    content: object
    if isinstance(index, pd.RangeIndex):
        content = int(index.start), int(index.stop), int(index.step)
    elif isinstance(index, pd.MultiIndex):
        levels = [digest_index(level, walk) for level in index.levels]
        codes = [digest_ndarray(np.asarray(codes, np.int64), walk) for codes in index.codes]
        return hash_plain(levels, codes, [_any(name, walk) for name in index.names])
    else:
        timed = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
        step = _any(index.freq, walk.aside()) if timed else None
        content = digest_array(internals.values_of(index), walk), step
    return hash_plain(type(index).__name__, content, _any(index.name, walk))


def digest_array(array: Any, walk: Walk) -> str:
    """The type and data of one column."""
    if isinstance(array, np.ndarray):
        return digest_ndarray(array, walk)
    content: object
    if isinstance(array, ARROW_BACKED):
        content = digest_arrow(internals.arrow_of(array), walk.findings)
    elif isinstance(array, NUMPY_BACKED):
        content = digest_ndarray(internals.numpy_of(array), walk)
    elif isinstance(array, pd.Categorical):
        content = digest_ndarray(array.codes, walk)
    elif isinstance(array, MASKED_ARRAYS):
        data, mask = internals.data_and_mask(array)
        if np.count_nonzero(mask):
            data = (data.view(f"u{data.itemsize}") * ~mask).view(data.dtype)
        content = digest_ndarray(data, walk), digest_ndarray(mask, walk)
    elif isinstance(array, pd.arrays.IntervalArray):
        ends = internals.values_of(array.left), internals.values_of(array.right)
        content = [digest_array(end, walk) for end in ends]
    else:
        return walk.digest(array)
    return hash_plain(_dtype(array.dtype, walk), content)


def digests_by_place(parents: Iterable[tuple[pd.DataFrame, Fingerprint]]) -> Digests:
    digests = {}
    for frame, parent in parents:
        labels = internals.labels_of(frame.columns)
        for label, array in zip(labels, internals.arrays_of(frame), strict=True):
            if parent.columns and label in parent.columns and (place := _place(array)):
                digests[place] = parent.columns[label]
    return digests


def effort(frame: pd.DataFrame, known: Digests) -> float:
    """Roughly the seconds that digesting the columns takes, if their cells are plain."""
    arrays = (array for array in internals.arrays_of(frame) if _place(array) not in known)
    return len(frame.index) * sum(3e-8 if a.dtype == object else 1e-9 for a in arrays)


def _place(array: Any) -> object:
    """Equal for arrays that are the very same memory, seen the same way. None if unsure."""
    if isinstance(array, np.ndarray):
        return array.ctypes.data, array.shape, array.strides, array.dtype
    if isinstance(array, ARROW_BACKED):
        chunks = internals.arrow_of(array)
        if chunks.type.num_fields or pa.types.is_dictionary(chunks.type):
            return None
        return repr(array.dtype), *(
            (chunk.offset, len(chunk), *(getattr(b, "address", None) for b in chunk.buffers()))
            for chunk in chunks.chunks
        )
    if isinstance(array, internals.TIME_ARRAYS):
        return _place(internals.numpy_of(array)), str(array.dtype), id(getattr(array, "tz", None))
    if isinstance(array, pd.Categorical):
        return _place(array.codes), id(array.dtype)
    if isinstance(array, MASKED_ARRAYS):
        return tuple(map(_place, internals.data_and_mask(array)))
    return None


def _digest_columns(frame: Any, walk: Walk, known: Digests | None) -> list[str]:
    if known or frame.ndim == 1:
        arrays = internals.arrays_of(frame)
        return [(known and known.get(_place(a))) or digest_array(a, walk) for a in arrays]
    digests = [""] * len(frame.columns)
    for block in internals.blocks_of(frame):
        values = block.values
        if isinstance(values, np.ndarray):
            found = digest_rows(values, walk)
        elif values.ndim == 2:
            dtype = _dtype(values.dtype, walk)
            found = [
                hash_plain(dtype, row) for row in digest_rows(internals.numpy_of(values), walk)
            ]
        else:
            found = [digest_array(values, walk)]
        for position, digest in zip(internals.positions_of(block), found, strict=True):
            digests[position] = digest
    return digests


def _any(value: object, walk: Walk) -> object:
    return value if type(value) in ATOMS else [walk.digest(value)]


def _dtype(dtype: Any, walk: Walk) -> object:
    if isinstance(dtype, pd.StringDtype):
        return "text", dtype.storage, dtype.na_value is pd.NA
    if isinstance(dtype, np.dtype):
        return dtype.str
    if isinstance(dtype, pd.CategoricalDtype):
        return "category", digest_index(dtype.categories, walk), bool(dtype.ordered)
    if isinstance(dtype, pd.ArrowDtype):
        return "arrow", digest_schema([pa.field("", dtype.pyarrow_dtype)])
    if isinstance(dtype, pd.DatetimeTZDtype):
        named = type(dtype.tz) in (dt.timezone, zoneinfo.ZoneInfo)
        return dtype.unit, repr(dtype.tz) if named else walk.aside().digest(dtype.tz)
    return "pandas", dtype.name

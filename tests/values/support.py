"""A notebook's namespace, and a comparison that does not rely on digests."""

import textwrap

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa

from canvasdag.values import Findings, SqlTable, digest


def notebook(*cells):
    namespace = {"__name__": "__main__"}
    for number, cell in enumerate(cells):
        exec(compile(textwrap.dedent(cell), f"<cell {number}>", "exec"), namespace)
    return namespace


def digest_in(namespace, name):
    return digest(namespace[name], Findings(namespace))


def _spelled(item):
    if isinstance(item, list | tuple):
        return type(item), [_spelled(part) for part in item]
    if type(item) is int or isinstance(item, set):
        return type(item), item
    return type(item), repr(item)


def _axis(index):
    levels = [_axis(level) for level in getattr(index, "levels", [])]
    freq = getattr(index, "freq", None)
    return type(index), index.dtype, index.names, freq, _spelled(list(index)), levels


def _column(series):
    categories = _axis(series.cat.categories) if series.dtype == "category" else None
    return (
        repr(series.dtype),
        repr(getattr(series.dtype, "tz", "")),
        categories,
        _spelled(list(series)),
    )


def _observed(frame):
    columns = [frame] if frame.ndim == 1 else [series for _, series in frame.items()]
    name = frame.name if frame.ndim == 1 else None
    axes = [_axis(axis) for axis in frame.axes]
    return type(frame), name, axes, frame.attrs, repr(frame.flags), [_column(c) for c in columns]


def assert_identical(left, right):
    assert type(left) is type(right)
    if isinstance(left, SqlTable):
        left, right = left.arrow, right.arrow
    if isinstance(left, pd.DataFrame | pd.Series):
        assert _observed(left) == _observed(right)
    elif isinstance(left, pa.Table):
        assert left.schema.equals(right.schema, check_metadata=True)
        assert repr(left.to_pylist()) == repr(right.to_pylist())
    elif isinstance(left, pl.DataFrame):
        polars.testing.assert_frame_equal(left, right)
    elif isinstance(left, np.ndarray):
        np.testing.assert_array_equal(left, right, strict=True)

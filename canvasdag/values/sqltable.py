"""The result of a SQL node: exact in Arrow, and convenient in pandas."""

import threading
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import types

from canvasdag.values import conversions, internals
from canvasdag.values.findings import Fingerprint

_MICROSECONDS_A_DAY = 86_400_000_000
_INFINITY = np.iinfo(np.int64).max  # as DuckDB has it for timestamps


class SqlTable:
    """SQL children and Parquet get `arrow`; Python code gets `to_pandas()`."""

    def __init__(self, arrow: pa.Table) -> None:
        self.arrow = arrow
        self.frame: pd.DataFrame | None = None
        """The pandas form, once made. It shares no writable memory with `arrow`."""
        self.lent: tuple[pd.DataFrame, Fingerprint] | None = None
        """A pandas form so big that readers share it, with its fingerprint as it was made."""
        self._lock = threading.Lock()

    def to_pandas(self) -> pd.DataFrame:
        from canvasdag.values.digests import fingerprint  # which must know this class

        with self._lock:
            if self.frame is None:
                table = self.arrow
                arrays = [_to_pandas(column) for column in table.columns]
                labels = pd.Index(table.column_names, dtype="str")
                frame = internals.frame_of(arrays, pd.RangeIndex(table.num_rows), labels)
                if internals.is_big(frame):
                    self.lent = frame, fingerprint(frame)
                self.frame = frame
            return self.frame

    def excerpt(self, with_nulls: Collection[str]) -> pd.DataFrame:
        """For a few rows of a larger table, in which these columns have NULLs: its dtypes."""
        frame = self.to_pandas()
        exact = (name for name in with_nulls if frame[name].dtype.kind in "iub")
        return frame.assign(**{name: frame[name].convert_dtypes() for name in exact})

    def rows(self, positions: Sequence[int]) -> pd.DataFrame:
        """These rows of `to_pandas()`, converting no others."""
        pieces = [self.arrow.slice(position, 1) for position in positions]
        few = SqlTable(pa.concat_tables(pieces) if pieces else self.arrow.slice(0, 0))
        columns = zip(self.arrow.column_names, self.arrow.columns, strict=True)
        frame = few.excerpt([name for name, column in columns if column.null_count])
        return frame.set_axis(pd.Index(positions))

    def forget_pandas(self) -> None:
        with self._lock:
            self.frame = self.lent = None

    def select(self, columns: Collection[str]) -> "SqlTable":
        positions = [n for n, name in enumerate(self.arrow.column_names) if name in columns]
        selected = SqlTable(self.arrow.select(positions))
        frame, lent = self.frame, self.lent
        if frame is not None:
            selected.frame = internals.select_columns(frame, positions)
            selected.lent = lent and (selected.frame, lent[1])
        return selected

    def __reduce__(self) -> tuple[type["SqlTable"], tuple[pa.Table]]:
        return SqlTable, (self.arrow,)

    def __repr__(self) -> str:
        return f"SqlTable({self.arrow.num_rows} rows: {', '.join(self.arrow.column_names)})"


def _to_pandas(column: pa.ChunkedArray) -> Any:
    kind = column.type
    if types.is_decimal(kind):
        return _from_decimal(column)
    if types.is_integer(kind) or types.is_boolean(kind):
        convert = conversions.to_masked if column.null_count else conversions.to_numpy
        return convert(column, copy=True)
    if types.is_floating(kind) or types.is_duration(kind):
        return conversions.to_numpy(column, copy=True)
    if types.is_timestamp(kind):
        instants = conversions.to_numpy(column, copy=True)
        if kind.tz is None:
            return instants
        return internals.wrap_times(instants, kind.to_pandas_dtype())
    if types.is_date(kind):
        return _from_date(column)
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return pd.array(column.cast(pa.large_string()), dtype="str")
    if types.is_dictionary(kind):
        return column.to_pandas().array.copy()
    if types.is_interval(kind):
        return _from_interval(column)
    if getattr(kind, "type_name", None) == "bignum":
        return conversions.to_objects([_big_integer(cell) for cell in column.to_pylist()])
    try:
        return conversions.to_objects(column.to_pylist(maps_as_pydicts="strict"))
    except (KeyError, TypeError):  # a map whose keys a dict cannot hold stays a list of pairs
        return conversions.to_objects(column.to_pylist())


def _from_decimal(column: pa.ChunkedArray) -> Any:
    scale = column.type.scale
    wide = column if column.type.bit_width >= 128 else column.cast(pa.decimal128(38, scale))
    unscaled = wide.combine_chunks()
    whole = pa.decimal128(38, 0) if wide.type.bit_width == 128 else pa.decimal256(76, 0)
    try:
        integers = pa.chunked_array([unscaled.view(whole).cast(pa.int64())])
    except pa.ArrowInvalid:
        integers = None
    if scale == 0 and integers is not None:
        return _to_pandas(integers)
    if scale == 0:
        cells = column.to_pylist()
        return conversions.to_objects([None if cell is None else int(cell) for cell in cells])
    # Arrow's own cast is often one bit off, so that 0.1 would not equal 0.1.
    if integers is not None and 0 < scale <= 22:
        exact = conversions.to_numpy(integers.cast(pa.float64(), safe=False))
        if not np.any(np.abs(exact) >= 2.0**53):
            return exact / 10.0**scale
    return _to_pandas(column.cast(pa.string()).cast(pa.float64()))


def _from_date(column: pa.ChunkedArray) -> np.ndarray:
    days = conversions.to_numpy(column.cast(pa.date32()).cast(pa.int32()).fill_null(0))
    instants = days.astype(np.int64) * _MICROSECONDS_A_DAY
    beyond = np.abs(days) > _INFINITY // _MICROSECONDS_A_DAY
    instants[beyond] = np.sign(days[beyond]).astype(np.int64) * _INFINITY
    dates = instants.view("datetime64[us]")
    if column.null_count:
        dates[conversions.to_numpy(column.is_null())] = np.datetime64("NaT")
    return dates


def _from_interval(column: pa.ChunkedArray) -> np.ndarray:
    """A month has no fixed length, so only intervals without months become timedeltas."""
    parts = conversions.split_intervals(column).flatten()
    months, days, nanoseconds = (conversions.to_numpy(part.fill_null(0)) for part in parts)
    if months.any():
        offsets = [
            cell and pd.DateOffset(months=cell[0], days=cell[1], microseconds=cell[2] // 1000)
            for cell in column.to_pylist()
        ]
        return conversions.to_objects(offsets)
    lengths: np.ndarray = (days.astype(np.int64) * _MICROSECONDS_A_DAY + nanoseconds // 1000).view(
        "m8[us]"
    )
    lengths[conversions.to_numpy(column.is_null())] = np.timedelta64("NaT")
    return lengths


def _big_integer(cell: bytes | None) -> int | None:
    """DuckDB's BIGNUM: a sign bit in a header of 3 bytes, then digits, inverted if negative."""
    if cell is None:
        return None
    digits = int.from_bytes(cell[3:])
    return digits if cell[0] & 0x80 else digits - (256 ** len(cell[3:]) - 1)

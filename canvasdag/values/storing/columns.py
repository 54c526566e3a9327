"""One column, to an Arrow type that other tools understand and back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from canvasdag.values import conversions, internals
from canvasdag.values.storing.objects import UnfitError, decode_objects, encode_objects


@dataclass(frozen=True)
class Codec:
    """What must be known to make a column again from what Parquet gives back."""

    dtype: Any
    detail: Any = None


def encode(array: Any) -> tuple[Any, Codec]:
    """Raises UnfitError, or whatever Arrow raises for data that it cannot hold."""
    dtype = array.dtype
    if isinstance(array, internals.ARROW_BACKED):
        column = internals.arrow_of(array)
        return to_storable(column), Codec(dtype, arrow_detail(column))
    if isinstance(array, pd.Categorical):
        return encode_codes(array.codes, array.categories, bool(array.ordered)), Codec(dtype)
    if isinstance(array, internals.MASKED_ARRAYS):
        data, mask = internals.data_and_mask(array)
        return pa.array(data, mask=mask), Codec(dtype)
    if isinstance(dtype, pd.PeriodDtype):
        starts = array.to_timestamp()
        if not np.array_equal(starts.to_period(array.freq).asi8, array.asi8):
            raise UnfitError
        return encode(starts)[0], Codec(dtype, Codec(starts.dtype))
    if isinstance(array, pd.arrays.IntervalArray):
        (left, codec), (right, _) = (
            encode(internals.values_of(e)) for e in (array.left, array.right)
        )
        return pa.StructArray.from_arrays([left, right], ["left", "right"]), Codec(dtype, codec)
    if not isinstance(array, (np.ndarray, *internals.NUMPY_BACKED)):
        raise UnfitError
    data = internals.numpy_of(array)
    if data.dtype.kind == "O":
        column, missing = encode_objects(data)
        return column, Codec(dtype, missing)
    if data.dtype.kind not in "biufmM" or not data.dtype.isnative:
        raise UnfitError
    column = pa.array(data, from_pandas=True)  # other tools expect NaN as null
    if isinstance(dtype, pd.DatetimeTZDtype):
        column = column.view(pa.timestamp(dtype.unit, getattr(dtype.tz, "key", None) or "UTC"))
    return column, Codec(dtype)


def decode(column: Any, codec: Codec) -> Any:
    dtype = codec.dtype
    if isinstance(dtype, pd.ArrowDtype):
        return pd.arrays.ArrowExtensionArray(
            from_storable(column, dtype.pyarrow_dtype, codec.detail)
        )
    if isinstance(dtype, pd.StringDtype):
        if dtype.storage == "pyarrow":
            return pd.array(column.cast(pa.large_string()), dtype=dtype)
        return pd.array(decode_objects(column, codec.detail), dtype=dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        codes: Any = decode_codes(column, dtype.categories)
        return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.array(decode(column, codec.detail)).to_period(dtype.freq)
    if isinstance(dtype, pd.IntervalDtype):
        left, right = (decode(end, codec.detail) for end in column.flatten())
        return pd.arrays.IntervalArray.from_arrays(left, right, dtype.closed, dtype=dtype)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return internals.wrap_times(decode(column, Codec(np.dtype(f"M8[{dtype.unit}]"))), dtype)
    if not isinstance(dtype, np.dtype):
        return conversions.to_masked(column)
    if dtype.kind == "O":
        return decode_objects(column, codec.detail)
    return conversions.to_numpy(column).astype(dtype, copy=False)


def _dictionary(categories: pd.Index) -> Any:
    """Distinct values to write for categories. Intervals and mixtures are written as text."""
    if isinstance(categories, pd.CategoricalIndex):  # a level of a MultiIndex
        codes = categories.codes
        return _dictionary(categories.categories).take(pa.array(codes, mask=codes < 0))
    if not isinstance(categories.dtype, pd.IntervalDtype):
        try:
            values = conversions.single(encode(internals.values_of(categories))[0])
            if not (types.is_null(values.type) or types.is_nested(values.type)):
                return values
        except UnfitError:
            pass
    texts = [str(category) for category in categories]
    if len(set(texts)) < len(texts):
        raise UnfitError
    return pa.array(texts, pa.large_string())


def encode_codes(codes: np.ndarray, categories: pd.Index, ordered: bool = False) -> Any:
    dictionary = _dictionary(categories)
    if dictionary.null_count and (codes < 0).any():
        raise UnfitError  # two kinds of missing value
    column = pa.DictionaryArray.from_arrays(codes, dictionary, codes < 0, ordered, safe=False)
    # Parquet gives only text back as a dictionary.
    is_text = types.is_large_string(dictionary.type) and not dictionary.null_count
    return column if is_text else column.dictionary_decode()


def decode_codes(column: Any, categories: pd.Index) -> np.ndarray:
    return conversions.to_numpy(_positions(column, _dictionary(categories)).fill_null(-1))


def _positions(column: Any, dictionary: Any) -> Any:
    if not types.is_dictionary(column.type):
        return pc.index_in(column.cast(dictionary.type), dictionary)
    chunks = [
        chunk.indices
        if chunk.dictionary.cast(dictionary.type).equals(dictionary)
        else _positions(chunk.dictionary, dictionary).take(chunk.indices).cast(chunk.indices.type)
        for chunk in column.chunks
    ]
    return pa.chunked_array(chunks, column.type.index_type)


def to_storable(column: Any) -> Any:
    """An Arrow column in a type that Parquet has."""
    return conversions.split_intervals(column) if types.is_interval(column.type) else column


def arrow_detail(column: pa.ChunkedArray) -> Any:
    """The dictionary of an ENUM, since Parquet may drop the values that no row has."""
    if types.is_dictionary(column.type) and column.num_chunks:
        return column.unify_dictionaries().chunk(0).dictionary
    return None


def from_storable(column: Any, kind: pa.DataType, dictionary: Any) -> Any:
    if types.is_interval(kind):
        return conversions.join_intervals(column)
    if dictionary is not None:
        indices = conversions.single(_positions(column, dictionary)).cast(kind.index_type)
        return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=kind.ordered)
    if kind.num_fields and column.type == kind:  # equal types may name their items differently
        return pa.chunked_array([chunk.view(kind) for chunk in column.chunks], kind)
    return column if column.type == kind else column.cast(kind)


def is_dependable(kind: pa.DataType) -> bool:
    """Whether Parquet is known to give this type back exactly. Others are read back to check."""
    if isinstance(kind, pa.BaseExtensionType) or types.is_date64(kind):
        return False
    if types.is_dictionary(kind):
        return bool(types.is_string(kind.value_type) or types.is_large_string(kind.value_type))
    return not kind.num_fields

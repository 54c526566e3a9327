"""How pandas keeps a frame. Its public API costs too much for each column of each run."""

import importlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

MASKED_ARRAYS = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
TIME_ARRAYS = (pd.arrays.DatetimeArray, pd.arrays.TimedeltaArray, pd.arrays.PeriodArray)
NUMPY_BACKED = (*TIME_ARRAYS, pd.arrays.StringArray)
ARROW_BACKED = pd.arrays.ArrowExtensionArray

_OWN_ATTRIBUTES = frozenset({"_attrs", "_cache", "_flags", "_metadata", "_mgr", "_name", "_typ"})
_MOST_BLOCKS = 16


def blocks_of(frame: Any) -> Sequence[Any]:
    """Each has `values`: an array of one column, or a 2-D one with a row for each column."""
    blocks: Sequence[Any] = frame._mgr.blocks
    return blocks


def positions_of(block: Any) -> list[int]:
    positions: list[int] = block.mgr_locs.as_array.tolist()
    return positions


def arrays_of(frame: Any) -> list[Any]:
    """The data of each column, in order. A Series has one."""
    if frame.ndim == 1:
        return [blocks_of(frame)[0].values]
    arrays: list[Any] = [None] * frame.shape[1]
    for block in blocks_of(frame):
        values = block.values
        for row, position in enumerate(positions_of(block)):
            arrays[position] = values[row] if values.ndim == 2 else values
    return arrays


def values_of(index: Any) -> Any:
    return index._data


def labels_of(index: Any) -> list[Any]:
    values = None if isinstance(index, pd.RangeIndex | pd.MultiIndex) else index._data
    if isinstance(values, pd.arrays.ArrowStringArray):
        return list(arrow_of(values).to_pylist())
    return list(index)


def arrow_of(array: Any) -> Any:
    return array._pa_array


def numpy_of(array: Any) -> np.ndarray:
    """The numbers or objects inside an array that is backed by numpy."""
    data: np.ndarray = array if isinstance(array, np.ndarray) else array._ndarray
    return data


def data_and_mask(array: Any) -> tuple[np.ndarray, np.ndarray]:
    return array._data, array._mask


def wrap_times(data: np.ndarray, dtype: Any) -> Any:
    """Times in a zone, from their instants in UTC."""
    kind: Any = pd.arrays.DatetimeArray
    return kind._simple_new(data, dtype=dtype)


def added_attributes(frame: Any) -> dict[str, Any]:
    """Those set as in `df.source = "web"`, and those of a subclass."""
    attributes = vars(frame)
    if attributes.keys() <= _OWN_ATTRIBUTES:
        return {}
    names = sorted(attributes.keys() - _OWN_ATTRIBUTES)
    return {name: attributes[name] for name in names}


def select_columns(frame: Any, positions: list[int]) -> pd.DataFrame:
    """Like `frame.iloc[:, positions]`, but never copying."""
    taken = np.array(positions, np.intp)
    manager = frame._mgr.reindex_indexer(frame.columns[taken], taken, axis=0, only_slice=True)
    selected: pd.DataFrame = frame._constructor_from_mgr(manager, manager.axes).__finalize__(frame)
    return selected


def edge_rows(frame: Any, count: int) -> pd.DataFrame:
    """The first and last rows. `take` would first join all the chunks of an Arrow column."""
    length = len(frame.index)
    positions = np.array([*range(count), *range(length - count, length)], np.intp)

    def edges(values: Any) -> Any:
        if isinstance(values, ARROW_BACKED):
            data = arrow_of(values)
            chunks = [*data[:count].chunks, *data[length - count :].chunks]
            wrapper: Any = values
            return wrapper._from_pyarrow_array(pa.chunked_array(chunks, data.type))
        return values[:, positions] if values.ndim == 2 else values.take(positions)

    blocks = [block.make_block_same_class(edges(block.values)) for block in blocks_of(frame)]
    manager = frame._mgr.from_blocks(blocks, [frame.columns, frame.index.take(positions)])
    taken: pd.DataFrame = frame._from_mgr(manager, manager.axes)
    return taken


def frame_of(arrays: Sequence[Any], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    """A frame that takes these arrays as they are."""
    create = importlib.import_module("pandas.api.internals").create_dataframe_from_blocks
    frame: pd.DataFrame = create(list(_blocks(arrays)), index, columns)
    return frame


def _blocks(arrays: Sequence[Any]) -> Iterator[tuple[Any, np.ndarray]]:
    alike = defaultdict(list)
    for position, array in enumerate(arrays):
        if isinstance(array, np.ndarray) and len(arrays) > _MOST_BLOCKS:
            alike[array.dtype].append(position)  # pandas is slow on many blocks, and warns
        else:
            values = array.reshape(1, -1) if isinstance(array, np.ndarray) else array
            yield values, np.array([position], np.intp)
    for positions in alike.values():
        yield np.stack([arrays[position] for position in positions]), np.array(positions, np.intp)


def replace_axes(frame: Any, axes: list[pd.Index]) -> None:
    """For a DataFrame, the columns come first."""
    frame._mgr.axes = axes


def copy_flat_index(index: Any) -> Any:
    if index._typ == "index":
        return index._simple_new(index._data.copy(), name=index.name)
    return index.copy(deep=True)


def with_categories(array: Any, categories: pd.Index) -> Any:
    """The same codes under equal categories, which need no checking."""
    dtype = type(array.dtype)._from_fastpath(categories, array.ordered)
    return array._simple_new(array._ndarray, dtype)


def is_big(frame: Any) -> bool:
    return is_big_shape(*frame.shape)


def is_big_shape(rows: int, columns: int = 1) -> bool:
    """Whether checking such a frame after a reader ends costs less than copying it before."""
    return rows >= 2_000 and rows * columns >= 100_000

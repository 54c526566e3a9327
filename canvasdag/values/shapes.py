"""What can be said of a value, or done with it, without looking at its content."""

import sys
from collections.abc import AsyncIterator, Collection, Coroutine, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from canvasdag.errors import counted
from canvasdag.values import internals
from canvasdag.values.sqltable import SqlTable

_SIZED = (
    pa.Table,
    pa.RecordBatch,
    pa.ChunkedArray,
    pa.Array,
    pd.Index,
    pd.api.extensions.ExtensionArray,
)
_SAMPLE = 32
_MOST_OBJECTS = 2_000


def present(value: object) -> object:
    """The value as Python code sees it."""
    return value.to_pandas() if isinstance(value, SqlTable) else value


def project(value: object, columns: Collection[str]) -> object:
    """A DataFrame or SqlTable with only these columns, in its own order. No data is copied."""
    wanted = set(columns)
    if isinstance(value, SqlTable):
        return value.select(wanted)
    if not isinstance(value, pd.DataFrame):
        raise TypeError(f"Only a table has columns, not a `{type(value).__name__}`.")
    labels = internals.labels_of(value.columns)
    return internals.select_columns(value, [n for n, label in enumerate(labels) if label in wanted])


def is_polars(value: object, *classes: str) -> bool:
    polars = sys.modules.get("polars")
    return any(type(value) is getattr(polars, name, None) for name in classes)


def describe(value: Any) -> tuple[str, int | None]:
    """The value's shape in words, and its number of rows if it has any."""
    if isinstance(value, SqlTable):
        value = value.arrow
    if isinstance(value, pd.DataFrame | pa.Table | pa.RecordBatch) or is_polars(value, "DataFrame"):
        rows, columns = value.shape
        return f"{counted(rows, 'row')} × {counted(columns, 'column')}", rows
    if isinstance(value, pd.Series) or is_polars(value, "Series"):
        return f"Series of {counted(len(value), 'row')}", len(value)
    if isinstance(value, np.ndarray) and value.ndim:
        return "array of " + " × ".join(f"{length:,}" for length in value.shape), None
    if isinstance(value, list | tuple | set | frozenset | dict):
        return f"{type(value).__name__} of {len(value):,}", None
    return "None" if value is None else type(value).__name__, None


def is_one_shot(value: object) -> bool:
    """Whether reading the value uses it up."""
    return isinstance(value, Iterator | AsyncIterator | Coroutine | pa.RecordBatchReader)


def size_of(value: object) -> int:
    """A quick estimate of the bytes held, from samples of large containers."""
    total, seen = 0.0, {}
    queue: list[tuple[Any, float]] = [(value, 1.0)]
    for item, share in islice(queue, _MOST_OBJECTS):
        if id(item) not in seen:
            seen[id(item)] = item
            own, count, sample = _measure(item)
            total += own * share
            queue.extend((part, share * count / len(sample)) for part in sample)
    return int(total)


def _measure(item: Any) -> tuple[int, int, list[Any]]:
    """Its own bytes, how many objects it holds, and some of those."""
    held: Any = ()
    own = 0
    if isinstance(item, SqlTable):
        held = [item.arrow, item.frame]
    elif isinstance(item, pd.DataFrame | pd.Series):
        held = [item.index, *(block.values for block in internals.blocks_of(item))]
    elif isinstance(item, np.ndarray):
        own, held = item.nbytes, item.flat if item.dtype == object else ()
    elif isinstance(item, pd.MultiIndex):
        held = [*item.levels, *item.codes]
    elif isinstance(item, internals.ARROW_BACKED):
        own = internals.arrow_of(item).get_total_buffer_size()
    elif isinstance(item, _SIZED):
        own = item.nbytes
    elif is_polars(item, "DataFrame", "Series"):
        own = item.estimated_size()
    else:
        own = sys.getsizeof(item, 0) if type(item).__module__ == "builtins" else 64
        if isinstance(item, dict):
            held = list(islice(dict.values(item), 8 * _SAMPLE))
            return own, len(item), held
        if isinstance(item, set | frozenset):
            return own, len(item), list(islice(item, _SAMPLE))
        if isinstance(item, list | tuple):
            held = item
        elif not callable(item) and type(item).__dictoffset__ and type(item) is not type(sys):
            held = [vars(item)]
    return own, len(held), list(held[:: max(1, len(held) // _SAMPLE)])


def head_of(value: Any, rows: int) -> object:
    """The first rows of a table, as Python code sees them. Any other value is given whole."""
    if isinstance(value, SqlTable):
        return value.rows(range(min(rows, value.arrow.num_rows)))
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.iloc[:rows]
    is_table = isinstance(value, pa.Table) or is_polars(value, "DataFrame", "Series")
    return value[:rows] if is_table else value

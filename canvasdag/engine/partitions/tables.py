"""Takes rows out of tables and puts results together, which defines a partitioned value."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from canvasdag.errors import BodyError
from canvasdag.values import SqlTable, describe, is_polars

Rows = slice | NDArray[np.intp]


def labels_of(value: Any) -> list[Any]:
    """The columns, and named index levels, of a table; nothing for another value."""
    if isinstance(value, pd.DataFrame | pd.Series):
        named = [name for name in value.index.names if name is not None]
        return [*(value.columns if isinstance(value, pd.DataFrame) else ()), *named]
    value = value.arrow if isinstance(value, SqlTable) else value
    if isinstance(value, pa.Table):
        return list(value.column_names)
    return list(value.columns) if is_polars(value, "DataFrame") else []


def column_of(value: Any, label: str) -> "pd.Series[Any] | pd.Index[Any]":
    if isinstance(value, pd.DataFrame | pd.Series):
        if labels_of(value).count(label) > 1 + (label in value.index.names):
            raise BodyError(f"Cannot partition by `{label}`: several columns have that name.")
        if isinstance(value, pd.DataFrame) and label in value.columns:
            return value[label]
        return value.index.get_level_values(label)
    value = value.arrow if isinstance(value, SqlTable) else value
    column = value.select([label])
    return SqlTable(column.to_arrow() if is_polars(column, "DataFrame") else column).to_pandas()[
        label
    ]


def take(value: Any, rows: Rows) -> object:
    """Some rows. A default index starts again at 0, so rows that only moved are the same."""
    if isinstance(value, SqlTable):
        return SqlTable(take(value.arrow, rows))
    if isinstance(value, pd.DataFrame | pd.Series):
        part = value.iloc[rows]
        if _is_default(part.index):
            part.index = pd.RangeIndex(len(part))
        elif isinstance(part.index, pd.MultiIndex):
            part.index = part.index.remove_unused_levels()
        return part
    if isinstance(value, pa.Table) and not isinstance(rows, slice):
        return value.take(rows)
    return value[rows]


def is_table(value: object) -> bool:
    return isinstance(value, pd.DataFrame | pd.Series | SqlTable | pa.Table) or is_polars(
        value, "DataFrame"
    )


def join(parts: Sequence[Any]) -> object:
    """The results of the partitions, one below the other."""
    if len({type(part) for part in parts}) > 1:
        kinds = sorted({type(part).__name__ for part in parts})
        raise BodyError(f"The partitions gave different kinds of table: {', '.join(kinds)}.")
    first = parts[0]
    if isinstance(first, SqlTable):
        return SqlTable(join([part.arrow for part in parts]))
    if isinstance(first, pa.Table):
        try:
            return pa.concat_tables(parts, promote_options="permissive")
        except pa.ArrowException as error:
            raise BodyError(f"The partitions' results do not fit together: {error}") from None
    if is_polars(first, "DataFrame"):
        return sys.modules["polars"].concat(parts, how="diagonal_relaxed")
    # An empty result has no rows to offer, and its dtypes would only blur the others'.
    filled = [part for part in parts if describe(part)[1]] or [first]
    return pd.concat(filled, ignore_index=all(_is_default(part.index) for part in filled))


def _is_default(index: "pd.Index[Any]") -> bool:
    return index.name is None and index.dtype.kind in "iu"

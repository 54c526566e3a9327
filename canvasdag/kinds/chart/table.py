"""Any table that a chart is given, as columns by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from canvasdag.errors import BodyError, suggestion
from canvasdag.kinds.chart.columns import Column, plain_column
from canvasdag.values import SqlTable
from canvasdag.values.findings import noun_for
from canvasdag.values.shapes import is_polars

_Loaders = list[tuple[str, Callable[[], Any]]]
_NAMES_IN_MESSAGE = 20


class Table:
    """Converts a column only when it is asked for, and never changes the value that it reads."""

    def __init__(self, name: str, value: object, all_columns: Callable[[], list[str]]) -> None:
        self.name = name
        self._all_columns = all_columns
        self.rows, self._loaders = _open(name, value)
        self.names = [label for label, _ in self._loaders]
        self._columns: dict[str, Column] = {}

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            loaders = [load for label, load in self._loaders if label == name]
            if not loaders:
                raise self.missing(name)
            if len(loaders) > 1:
                raise BodyError(f"`{self.name}` has {len(loaders)} columns named `{name}`.")
            self._columns[name] = plain_column(name, loaders[0]())
        return self._columns[name]

    def read_as_dates(self, name: str) -> None:
        self._columns[name] = self[name].as_dates()

    def missing(self, name: str, advice: str = "") -> BodyError:
        names = list(dict.fromkeys([*self._all_columns(), *self.names]))
        shown = ", ".join(f"`{label}`" for label in names[:_NAMES_IN_MESSAGE])
        more = len(names) - _NAMES_IN_MESSAGE
        listing = f" Its columns are {shown}{f' and {more:,} more' if more > 0 else ''}."
        hint = suggestion(name, names) or advice or (listing if names else "")
        if any(label.startswith(f"{name} #") for label in names):
            hint += " Put quotes around a name that holds `#`."
        return BodyError(f"`{self.name}` has no column `{name}`.{hint}")


def _open(name: str, value: Any) -> tuple[int, _Loaders]:
    if is_polars(value, "Series"):
        value = value.to_frame(value.name or "value")
    if is_polars(value, "DataFrame"):
        return len(value), [(c, partial(_from_polars, value, c)) for c in value.columns]
    if isinstance(value, SqlTable):
        value = value.arrow
    if isinstance(value, pa.Table | pa.RecordBatch):
        labels = enumerate(value.column_names)
        return len(value), [(c, partial(_from_arrow, value.column(i))) for i, c in labels]
    if isinstance(value, pd.Series):
        value = value.to_frame("value" if value.name is None else _label(value.name))
    if isinstance(value, pd.DataFrame):
        return len(value), _pandas_loaders(value)
    lazy = is_polars(value, "LazyFrame")
    raise BodyError(
        f"`{name}` is {noun_for(value)}, and a chart needs a table: "
        + ("call `.collect()` on it." if lazy else "a DataFrame, a Series or an Arrow table.")
    )


def _pandas_loaders(frame: pd.DataFrame) -> _Loaders:
    labels = [_label(label) for label in frame.columns]
    loaders: _Loaders = [(c, partial(_from_pandas, frame, i)) for i, c in enumerate(labels)]
    for level, given in enumerate(frame.index.names):
        unnamed = "index" if frame.index.nlevels == 1 else f"level_{level}"
        if (label := unnamed if given is None else _label(given)) not in labels:
            loaders.append((label, partial(frame.index.get_level_values, level)))
    return loaders


def _label(label: object) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _from_pandas(frame: pd.DataFrame, position: int) -> object:
    return frame.iloc[:, position]


def _from_arrow(column: Any) -> object:
    return SqlTable(pa.table({"column": column})).to_pandas()["column"]


def _from_polars(frame: Any, name: str) -> object:
    return _from_arrow(frame.get_column(name).to_arrow())

"""A column in one of the few forms that a chart can draw, and its values as JSON."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from canvasdag.errors import BodyError
from canvasdag.values import SqlTable

_LARGEST_EXACT = 2**53  # of the integers that JavaScript can hold
_DURATION_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, booleans, text, categories, or times with no zone."""

    label: str
    values: "pd.Series[Any]"

    @property
    def is_number(self) -> bool:
        return self.values.dtype.kind in "iuf"

    @property
    def is_time(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def categories(self) -> list[object] | None:
        """For a categorical column, the categories that occur, in their order."""
        if not isinstance(self.values.dtype, pd.CategoricalDtype):
            return None
        return json_values(self.values.drop_duplicates().dropna().sort_values())

    @property
    def type(self) -> str:
        if self.is_number or self.is_time:
            return "quantitative" if self.is_number else "temporal"
        return "ordinal" if getattr(self.values.dtype, "ordered", False) else "nominal"

    @cached_property
    def numbers(self) -> "np.ndarray[Any, np.dtype[np.float64]]":
        """The values as JavaScript computes with them."""
        return self.values.to_numpy("float64", na_value=np.nan)

    @cached_property
    def is_whole(self) -> bool:
        """Whole numbers, also where missing values have made them floats."""
        if self.values.dtype.kind != "f":
            return self.is_number
        # The first few values usually settle it.
        return not any((np.floor(part) < part).any() for part in (self.numbers[:100], self.numbers))

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest finite number."""
        is_finite = np.isfinite(self.numbers)
        finite = self.numbers if is_finite.all() else self.numbers[is_finite]
        return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)

    @cached_property
    def distinct(self) -> int:
        return self.values.nunique(dropna=False)

    def finite_numbers(self) -> "pd.Series[float]":
        """The numbers, for a statistic, which an infinite one would make impossible to draw."""
        if np.isinf(self.numbers).any():
            raise BodyError(f"`{self.label}` holds infinite values: filter or replace them first.")
        return pd.Series(self.numbers, copy=False)

    def as_dates(self) -> "Column":
        if self.is_time:
            return self
        try:
            times = pd.to_datetime(self.values.astype("str"), format="ISO8601")
        except ValueError:
            raise BodyError(
                f"`{self.label}` does not hold dates, or text such as 2024-03-31. "
                "Convert it in the node that makes it."
            ) from None
        return plain_column(self.label, times)


def plain_column(label: str, data: Any) -> Column:
    values = pd.Series(data, copy=False).reset_index(drop=True)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _categorical(label, values)
    values = _native(values)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _categorical(label, values)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.Series(values.dt.to_timestamp())
    if values.dtype.kind == "M":
        # The clock time in the column's own zone is what every viewer is shown.
        return Column(label, values.dt.tz_localize(None).dt.as_unit("ms"))
    if values.dtype.kind == "m":
        seconds = values.dt.total_seconds()
        longest = seconds.abs().max()
        unit = next((u for u, size in _DURATION_UNITS.items() if longest >= 3 * size), "seconds")
        return Column(f"{label} ({unit})", seconds / _DURATION_UNITS[unit])
    return Column(label, values if values.dtype.kind in "iufb" else values.astype("str"))


def _native(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Give a column of Arrow data or of Python objects the dtype that its values call for."""
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(np.asarray(values))
    if isinstance(values.dtype, pd.ArrowDtype):
        values = SqlTable(pa.table({"column": pa.array(values)})).to_pandas()["column"]
    if isinstance(values.dtype, np.dtype) and not values.dtype.isnative:
        return values.astype(values.dtype.newbyteorder("="))
    if values.dtype != object:
        return values
    match types.infer_dtype(values, skipna=True):
        case "integer" | "integer-na" | "boolean":
            return values.convert_dtypes()
        case "decimal" | "floating" | "mixed-integer-float":
            return values.where(values.notna()).astype("float64")
        case "date" | "datetime" | "datetime64":
            mixed = len({getattr(time, "tzinfo", None) for time in values.dropna()}) > 1
            return pd.to_datetime(values, utc=mixed)
        case "timedelta" | "timedelta64":
            return pd.to_timedelta(values)
    return values.astype(object).map(str, na_action="ignore")


def _categorical(label: str, values: "pd.Series[Any]") -> Column:
    categories = plain_column(label, values.cat.categories)
    if categories.is_time or not categories.values.is_unique:
        return Column(label, categories.values.reindex(values.cat.codes).reset_index(drop=True))
    return Column(categories.label, values.cat.rename_categories(pd.Index(categories.values)))


def beyond_javascript(values: "pd.Series[Any]") -> bool:
    """Whether it holds integers, such as long ids, that a browser would round."""
    if values.dtype.kind not in "iu":
        return False
    return bool(((values > _LARGEST_EXACT) | (values < -_LARGEST_EXACT)).any())


def json_values(values: "pd.Series[Any]", in_utc: bool = False) -> list[Any]:
    """Strict JSON for each value."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        names = [*json_values(pd.Series(values.cat.categories)), None]
        return [names[code] for code in values.cat.codes]
    present = values.notna()
    if values.dtype.kind == "M":
        texts = np.datetime_as_string(values.to_numpy("datetime64[ms]")).tolist()
        items = [text.removesuffix(".000") + "Z" * in_utc for text in texts]
    elif values.dtype.kind == "f":
        numbers = values.to_numpy("float64", na_value=np.nan)
        present = pd.Series(np.isfinite(numbers))
        items = numbers.tolist()
    else:
        items = (values.astype("str") if beyond_javascript(values) else values).tolist()
    return [item if kept else None for item, kept in zip(items, present, strict=True)]

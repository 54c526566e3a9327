"""Groups rows and aggregates them, with the results that Vega-Lite would get."""

from typing import Any

import numpy as np
import pandas as pd

from canvasdag.kinds.chart.bins import bin_middles, can_bin, settle_bins
from canvasdag.kinds.chart.columns import Column
from canvasdag.kinds.chart.table import Table
from canvasdag.kinds.chart.times import can_floor, floor_times
from canvasdag.kinds.chart.vocabulary import KERNEL_AGGREGATES, Json

Numbers = np.ndarray[Any, np.dtype[np.intp]]


def can_compute(definition: Json) -> bool:
    """Whether the kernel can do all that this channel asks."""
    if "aggregate" in definition:
        plain = not definition.keys() & {"bin", "timeUnit"}
        return plain and definition["aggregate"] in KERNEL_AGGREGATES
    if "bin" in definition:
        return can_bin(definition["bin"]) and "timeUnit" not in definition
    return "timeUnit" not in definition or can_floor(definition["timeUnit"])


def group_key(channel: str, definition: Json, table: Table) -> "pd.Series[Any]":
    """For each row, one value that stands for its bin, period or category."""
    column = table[definition["field"]]
    if "bin" in definition and can_compute(definition):
        return bin_middles(column, settle_bins(definition["bin"], channel, column))
    if "timeUnit" in definition and can_compute(definition):
        return floor_times(column, definition["timeUnit"])
    return column.values


def group_numbers(keys: "list[pd.Series[Any]]", rows: int) -> Numbers:
    """Each row's group, numbered in order of appearance. A missing value is a key like others."""
    numbers = np.zeros(rows, np.intp)
    for position, key in enumerate(keys):
        codes, distinct = pd.factorize(key, use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(distinct) + codes)[0] if position else codes
    return numbers


def first_rows(numbers: Numbers) -> Numbers:
    """The position of each group's first row."""
    highest = np.maximum.accumulate(numbers)
    return np.searchsorted(highest, np.arange(highest[-1] + 1 if len(numbers) else 0))


def aggregate(operation: str, column: Column | None, numbers: Numbers) -> "pd.Series[Any]":
    """One result for each group, in the order of their numbers."""
    if operation == "count" or column is None:
        return pd.Series(np.bincount(numbers))
    if operation in ("valid", "missing"):
        missing = column.values.isna() | column.values.isin(
            [""] if column.type == "nominal" else []
        )
        return (missing if operation == "missing" else ~missing).groupby(numbers).sum()
    if operation == "distinct":
        return column.values.groupby(numbers).nunique(dropna=False)
    if operation in ("min", "max") and column.values.dtype.kind not in "fb":
        values = column.values
        if column.categories is not None:  # by the order of the categories, for sorting
            values = values.cat.as_ordered()
        return values.groupby(numbers).agg(operation)
    groups = column.finite_numbers().groupby(numbers)
    match operation:
        case "sum":
            return groups.sum(min_count=1)
        case "q1" | "q3":
            return groups.quantile(0.25 if operation == "q1" else 0.75)
        case "stdev" | "variance" | "stderr":
            return groups.agg({"stdev": "std", "variance": "var", "stderr": "sem"}[operation])
        case "stdevp" | "variancep":
            spread = groups.std(ddof=0) if operation == "stdevp" else groups.var(ddof=0)
            return spread.where(groups.count() > 1)
    return groups.agg("mean" if operation == "average" else operation)

"""Vega-Lite's time units, computed in the kernel."""

import re
from typing import Any

import numpy as np
import pandas as pd

from canvasdag.kinds.chart.columns import Column

_PARTS = re.compile("dayofyear|milliseconds|year|quarter|month|week|day|date|hours|minutes|seconds")
_CLOCK = {"hours": ("D", "h"), "minutes": ("h", "m"), "seconds": ("m", "s")}
_DAY = 86_400
_SHORT_RUN = 31
# From coarse to fine: the unit, and its usual length in seconds.
_CALENDAR = {
    "year": 365 * _DAY,
    "yearquarter": 91 * _DAY,
    "yearmonth": 30 * _DAY,
    "yearweek": 7 * _DAY,
    "yearmonthdate": _DAY,
    "yearmonthdatehours": 3600,
    "yearmonthdatehoursminutes": 60,
    "yearmonthdatehoursminutesseconds": 1,
}
FINEST = "yearmonthdatehoursminutessecondsmilliseconds"


def parts_of(unit: str) -> list[str]:
    return _PARTS.findall(unit)


def can_floor(unit: object) -> bool:
    if not isinstance(unit, str) or unit.startswith("binned"):
        return False
    parts = set(parts_of(unit))
    return parts == {"year", "week"} or not parts & {"week", "dayofyear"}


def floor_times(column: Column, unit: str) -> "pd.Series[Any]":
    """Keep only the unit's parts of each time. Like Vega, fill in the rest from 1 January 2012."""
    parts = set(parts_of(unit))
    times = column.values.to_numpy("datetime64[ms]")
    if "milliseconds" in parts and "year" in parts:
        return column.values
    # Calendar arithmetic is slow, and there are few distinct days.
    codes, days = pd.factorize(times.astype("M8[D]").view("int64"))
    floored = _floor_days(days.view("M8[D]"), parts).astype("M8[ms]")[codes]
    for part, (outer, inner) in (_CLOCK | {"milliseconds": ("s", "ms")}).items():
        if part in parts:
            floored += times.astype(f"M8[{inner}]") - times.astype(f"M8[{outer}]")
    return pd.Series(floored, copy=False).where(column.values.notna())


def _floor_days(days: Any, parts: set[str]) -> Any:
    since_sunday = ((days.view("int64") + 4) % 7).astype("m8[D]")
    if "week" in parts:
        return days - since_sunday
    years, months = days.astype("M8[Y]"), days.astype("M8[M]")
    floored = (years if "year" in parts else np.full(len(days), "2012", "M8[Y]")).astype("M8[M]")
    if parts & {"month", "quarter"}:
        month = (months - years).view("int64")
        floored = floored + (month if "month" in parts else month // 3 * 3).view("m8[M]")
    floored = floored.astype("M8[D]")
    if "day" in parts:
        return floored + since_sunday
    return floored + (days - months) if "date" in parts else floored


def exact_unit(column: Column) -> str:
    """The coarsest unit that loses nothing, such as `yearmonth` for the firsts of months."""
    times = Column(column.label, column.values.dropna().drop_duplicates().reset_index(drop=True))
    units = (unit for unit in _CALENDAR if unit not in ("yearquarter", "yearweek"))
    return next((u for u in units if floor_times(times, u).equals(times.values)), FINEST)


def span_in_days(column: Column) -> float:
    span = column.values.max() - column.values.min()
    return 0.0 if pd.isna(span) else float(span.total_seconds()) / _DAY


def unit_for_bins(column: Column, most: int) -> str:
    """The finest unit that makes at most this many bins, and is no finer than the data."""
    seconds, exact = span_in_days(column) * _DAY, _CALENDAR.get(exact_unit(column), 0)
    fitting = [u for u, length in _CALENDAR.items() if seconds / length <= most and length >= exact]
    return fitting[-1] if fitting else "year"


def is_short_run(column: Column, unit: object) -> bool:
    """Whether the times fall in a few periods with none left out between them."""
    if not isinstance(unit, str) or unit not in _CALENDAR:
        return False
    periods = round(span_in_days(column) * _DAY / _CALENDAR[unit]) + 1
    if periods > _SHORT_RUN:
        return False
    starts = floor_times(column, unit).dropna().drop_duplicates().sort_values()
    return not (starts.diff().dt.total_seconds() > 1.5 * _CALENDAR[unit]).any()

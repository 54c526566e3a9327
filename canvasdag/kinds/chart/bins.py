"""Bins with the same edges as Vega's, so that the kernel and the browser agree."""

import math
from typing import Any

import numpy as np
import pandas as pd

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.columns import Column
from canvasdag.kinds.chart.vocabulary import Json

MAX_BINS = 1000
_EDGE_TOLERANCE = 1e-14  # Vega's, for values that rounding has put just below an edge
_CHANNELS_WITH_SIX_BINS = frozenset(
    {"row", "column", "size", "color", "fill", "stroke", "strokeWidth", "shape"}
    | {"opacity", "fillOpacity", "strokeOpacity"}
)


def can_bin(given: object) -> bool:
    settings = {"maxbins", "step", "minstep", "extent", "nice"}
    return given is True or (isinstance(given, dict) and given.keys() <= settings)


def settle_bins(given: Any, channel: str, column: Column) -> Json:
    """Settings that give the same bins whichever rows they are applied to."""
    given = {} if given is True else given
    extent = given.get("extent", list(column.extent))
    sizes = [given[key] for key in ("maxbins", "step", "minstep") if key in given]
    numbers = [*extent, *sizes] if isinstance(extent, list) and len(extent) == 2 else [None]
    if not all(isinstance(number, int | float) for number in numbers) or (
        extent[0] > extent[1] or min(sizes, default=1) <= 0
    ):
        raise BodyError(
            f"The `bin` of `{channel}` takes positive numbers, and an extent such as [0, 100]."
        )
    span = (extent[1] - extent[0]) or abs(extent[0]) or 1
    most = given.get("maxbins", 6 if channel in _CHANNELS_WITH_SIX_BINS else 10)
    step = given.get("step") or _step(span, max(most, 2), given.get("minstep", 0))
    if (count := (extent[1] - extent[0]) / step) > MAX_BINS:
        raise BodyError(
            f"`{column.label}` would have {count:,.0f} bins: the limit is {MAX_BINS:,}."
        )
    return {"extent": extent, "step": step, "nice": given.get("nice", True)}


def _step(span: float, most: float, least: float) -> float:
    level = math.ceil(math.log(most) / math.log(10))
    step = max(least, 10.0 ** (math.floor(math.log(span) / math.log(10) + 0.5) - level))
    while math.ceil(span / step) > most:
        step *= 10
    for divisor in (5, 2):
        if step / divisor >= least and span / (step / divisor) <= most:
            step /= divisor
    return step


def bin_middles(column: Column, settings: Json) -> "pd.Series[float]":
    """For each value the middle of its bin, which Vega puts in that bin again."""
    (start, stop), step = settings["extent"], settings["step"]
    if settings["nice"]:
        digits = 0 if step >= 1 else int(-math.log(step) / math.log(10)) + 1
        edge = math.floor(start / step + 10.0 ** (-digits - 1)) * step
        start, stop = edge - step if start < edge else edge, math.ceil(stop / step) * step
    stop = start + (math.ceil((stop - start) / step) or 1) * step
    values = column.finite_numbers().to_numpy()
    middles = np.clip(values, start, max(start, stop - step))
    middles -= start
    middles /= step
    middles += _EDGE_TOLERANCE
    np.floor(middles, out=middles)
    middles *= step
    middles += start + step / 2
    middles[(values < start) | (values > stop)] = np.nan
    return pd.Series(middles, copy=False)

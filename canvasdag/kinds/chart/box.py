"""Box plots, with their statistics computed in the kernel."""

from typing import Any

import numpy as np
import pandas as pd

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.axes import number_format
from canvasdag.kinds.chart.groups import Numbers, aggregate
from canvasdag.kinds.chart.marks import Plot
from canvasdag.kinds.chart.rows import Rows, check_size, group_rows
from canvasdag.kinds.chart.theme import ACCENT, MEDIAN
from canvasdag.kinds.chart.vocabulary import Json, fields

_STATISTICS = ("Upper whisker", "Upper quartile", "Median", "Lower quartile", "Lower whisker")
_DISTINCT_OUTLIERS = 2000
_PLACES_ON_AXIS = 560


def box_rows(plot: Plot) -> Rows:
    """A row of statistics for each box, then a row for each outlier."""
    table, measure = plot.channels.table, plot.measures[0]
    column = table[measure["field"]]
    keys = [(channel, one) for channel, one in fields(plot.encoding) if one is not measure]
    rows, numbers = group_rows(keys, table)
    values = column.finite_numbers()
    quartiles = values.groupby(numbers).quantile(np.array([0.25, 0.5, 0.75])).to_numpy()
    low, median, high = quartiles.reshape(-1, 3).T
    reach = _reach(plot.mark.get("extent", 1.5), high - low)
    is_outlier = (values < (low - reach)[numbers]) | (values > (high + reach)[numbers])
    inside = values.mask(is_outlier).groupby(numbers)
    statistics = dict(
        zip(_STATISTICS, [inside.max(), high, median, low, inside.min()], strict=True)
    )
    statistics["Count"] = aggregate("valid", column, numbers)
    outliers = _outliers(plot, values, numbers, is_outlier)
    groups = np.concatenate([np.arange(len(median)), outliers["group"]])
    for name, key in list(rows.columns.items()):
        rows.add(name, key.values.take(groups))
    for title, statistic in statistics.items():
        padded = pd.Series(statistic).reindex(range(len(groups)))
        rows.sparse.add(rows.add(rows.name(title, "box"), padded))
    # Each layer skips the rows that have no value for it.
    measure["field"] = rows.name(measure["field"], "outlier")
    rows.add(measure["field"], pd.Series(np.concatenate([median * np.nan, outliers["value"]])))
    rows.stand_ins[measure["field"]] = column
    return rows


def _reach(extent: object, spread: Any) -> Any:
    if extent == "min-max":
        return np.inf
    if not isinstance(extent, int | float) or extent < 0:
        raise BodyError("The `extent` of a box is a number such as 1.5, or min-max.")
    return extent * spread


def _outliers(
    plot: Plot, values: "pd.Series[float]", numbers: Numbers, is_outlier: "pd.Series[bool]"
) -> pd.DataFrame:
    shown = is_outlier & (plot.mark.get("outliers") is not False)
    found = pd.DataFrame({"group": numbers[shown], "value": values[shown]}).drop_duplicates()
    if len(found) > _DISTINCT_OUTLIERS and "scale" not in plot.measures[0]:
        # Points that would fall on the same pixel are drawn once, by the one furthest out.
        place = (found["value"] - values.min()) / (values.max() - values.min()) * _PLACES_ON_AXIS
        distance = (found["value"] - values.mean()).abs()
        found = found.loc[distance.groupby([found["group"], place.round()]).idxmax()]
    check_size(len(found), "outliers", "Use `mark: {type: box, outliers: false}`.")
    return found


def box_layers(plot: Plot, rows: Rows) -> list[Json]:
    """Whiskers, boxes, medians and outliers. It takes the amount's channel out of the encoding."""
    axis = plot.measure
    measure = plot.encoding.pop(axis)
    measure.pop("stack", None)
    name = {title: rows.name(title, "box") for title in (*_STATISTICS, "Count")}
    tooltip = plot.encoding.pop("tooltip", None)
    digits = number_format(rows.stand_ins[measure["field"]]).replace("d", ",.2~f")
    keys = [one for one in tooltip or [] if one["field"] != measure["field"]]
    statistics = [
        {"field": field, "type": "quantitative", "title": title, "format": digits}
        for title, field in name.items()
    ]
    statistics[-1]["format"] = ",d"

    def layer(mark: Json, start: str, end: str | None = None) -> Json:
        encoding = {axis: measure | {"field": name[start]}}
        encoding |= {f"{axis}2": {"field": name[end]}} if end else {}
        return {"mark": mark, "encoding": encoding | {"tooltip": tooltip and [*keys, *statistics]}}

    colour = plot.mark.get("color", ACCENT)
    size = {"size": plot.mark["size"]}
    median = layer({"type": "tick", "thickness": 2, "opacity": 1, **size}, "Median")
    median["mark"]["orient"] = "horizontal" if axis == "y" else "vertical"
    median["encoding"]["color"] = {"value": MEDIAN}
    box = {"type": "bar", "color": colour, "cornerRadius": 2, **size}
    box |= {key: plot.mark[key] for key in ("opacity", "clip") if key in plot.mark}
    outliers = {
        "mark": {"type": "point", "color": colour, "filled": True, "size": 18, "opacity": 0.7},
        "encoding": {axis: measure, "tooltip": tooltip},
    }
    whisker = {"type": "rule", "color": colour, "strokeWidth": 1.5}
    return [
        layer(whisker, "Lower whisker", "Upper whisker"),
        layer(box, "Lower quartile", "Upper quartile"),
        median,
        outliers,
    ]

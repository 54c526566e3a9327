"""Settles the order of categories."""

from typing import Any

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.channels import is_discrete
from canvasdag.kinds.chart.marks import Plot
from canvasdag.kinds.chart.request import check_aggregate
from canvasdag.kinds.chart.shorthand import expand
from canvasdag.kinds.chart.vocabulary import CHANNELS, FACETS, Json, fields

_DIRECTIONS = ("ascending", "descending")
_MOST_LISTED = 500  # Vega-Lite nests one condition for each entry of a list


def settle_order(plot: Plot) -> None:
    """Leave each `sort` as a direction, a list, null or a mapping with `op` and `order`."""
    if "sort" in plot.options:
        _sort_dimension(plot, plot.options["sort"])
    is_summary = plot.is_aggregated or plot.mark["type"] == "box"
    for channel, definition in fields(plot.encoding):
        column = plot.channels.column(definition)
        if channel in ("tooltip", "order", "detail", "text") or not is_discrete(definition):
            continue
        if "sort" in definition:
            definition["sort"] = _explicit(plot, channel, definition["sort"])
        elif column and (categories := column.categories) and len(categories) <= _MOST_LISTED:
            definition["sort"] = categories
        elif column and column.values.dtype == "str" and channel in ("x", "y") and not is_summary:
            definition["sort"] = None  # the table's own order, as an ORDER BY left it


def _sort_dimension(plot: Plot, given: Any) -> None:
    dimension = plot.field(plot.dimension)
    if dimension is None:
        raise BodyError(f"`sort` orders `{plot.dimension}`, which this chart does not have.")
    if given in _DIRECTIONS:
        given = ("-" if given == "descending" else "") + plot.measure
    elif given in (False, "none"):
        given = None
    if not is_discrete(dimension):
        own = (plot.dimension, dimension.get("field"))
        if isinstance(given, str) and given.removeprefix("-") in own:
            given = "descending" if given.startswith("-") else "ascending"
        else:
            dimension["type"] = "ordinal"  # only categories can be put in another order
    dimension.setdefault("sort", given)


def _explicit(plot: Plot, channel: str, given: Any) -> object:
    if given is None or isinstance(given, list) or given in _DIRECTIONS:
        return given
    if isinstance(given, dict):
        wanted = dict(given)
    else:
        text = str(given)
        is_reversed = text.startswith("-") and text not in plot.channels
        text = text[1:] if is_reversed else text
        aliases = {"x": "color", "y": "theta"} if plot.mark["type"] == "arc" else {}
        text = aliases.get(text, text)
        is_channel = text in CHANNELS and plot.field(text)
        wanted = {"encoding" if is_channel else "field": text, "order": _DIRECTIONS[is_reversed]}
    order = wanted.get("order") or "ascending"
    if order not in _DIRECTIONS:
        raise BodyError("The `order` of a sort is ascending or descending.")
    by = _sorted_by(plot, wanted)
    own = plot.field(channel) or {}
    if by.get("field") == own.get("field") and "aggregate" not in by:
        column = plot.channels.column(own)
        categories = column.categories if column else None
        return categories[:: -1 if order == "descending" else 1] if categories else order
    operation = by.get("aggregate") or _default_operation(plot, by, channel)
    return {"op": operation, "order": order} | ({"field": by["field"]} if "field" in by else {})


def _sorted_by(plot: Plot, wanted: Json) -> Json:
    """The channel or column that a sort refers to, as a definition."""
    if "encoding" in wanted:
        if not (by := plot.field(wanted["encoding"])):
            raise BodyError(f"`sort` refers to `{wanted['encoding']}`, which shows no column.")
    elif "field" in wanted:
        by = expand(str(wanted["field"]), plot.channels)
        if "field" in by and by["field"] not in plot.channels:
            raise plot.channels.table.missing(by["field"])
        shown = (one for one in plot.measures if one.get("field") == by.get("field"))
        by = by if "aggregate" in by else next(shown, by)
    else:
        by = {"aggregate": "count"}
    if "op" in wanted:
        check_aggregate(wanted["op"])
        return by | {"aggregate": wanted["op"]}
    return by


def _default_operation(plot: Plot, by: Json, channel: str) -> str:
    if not any(by is measure for measure in plot.measures):
        return "min"  # as for a month's number beside its name
    if plot.mark["type"] == "box":
        return "median"
    return "sum" if plot.mark["type"] in ("bar", "area", "arc") or channel in FACETS else "mean"

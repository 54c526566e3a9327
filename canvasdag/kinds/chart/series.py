"""Several columns on one axis, and colours that stand side by side."""

import json

import pandas as pd

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.channels import is_discrete
from canvasdag.kinds.chart.columns import Column
from canvasdag.kinds.chart.marks import Plot
from canvasdag.kinds.chart.rows import Rows
from canvasdag.kinds.chart.vocabulary import Json

_ADDITIVE = ("sum", "count", "valid", "missing")


def arrange_colours(plot: Plot) -> bool:
    """Stack only what adds up. The result says whether colours must stand side by side."""
    kind, colour, dimension = plot.mark["type"], plot.field("color"), plot.field(plot.dimension)
    is_split = colour and is_discrete(colour) and not (dimension and _same(colour, dimension))
    if kind not in ("bar", "area", "box") or not plot.measures or not (is_split or plot.has_series):
        return False
    first = plot.measures[0]
    adds_up = first.get("aggregate", "sum") in _ADDITIVE and not (plot.has_series and kind == "bar")
    if (kind != "box" and first.get("stack", adds_up)) or f"{plot.measure}2" in plot.encoding:
        return False
    first["stack"] = None
    if kind == "area" or not dimension or "bin" in dimension:
        plot.mark.setdefault("opacity", 0.55)
        return False
    if not is_discrete(dimension):
        dimension["type"] = "ordinal"
    return f"{plot.dimension}Offset" not in plot.encoding


def _same(one: Json, other: Json) -> bool:
    return all(one.get(key) == other.get(key) for key in ("field", "bin", "timeUnit"))


def fold_series(plot: Plot, rows: Rows) -> list[Json]:
    """Turn a list of amounts into one amount and a colour. The result is the transforms for it."""
    measures = plot.measures
    if any(one["type"] != "quantitative" or "field" not in one for one in measures):
        raise BodyError(f"When `{plot.measure}` lists several columns, each must hold numbers.")
    if plot.programmed and len({one.get("aggregate") for one in measures}) > 1:
        raise BodyError(f"Beside a transform, all of `{plot.measure}` must use one aggregate.")
    channel = "strokeDash" if plot.field("color") and plot.mark["type"] == "line" else "color"
    if plot.field(channel):
        raise BodyError(
            f"The columns of `{plot.measure}` take the colours. Use `facet` in place of `color`."
        )
    names, titles = [one["field"] for one in measures], [str(one["title"]) for one in measures]
    key, amount = rows.name("series", "fold"), rows.name("value", "fold")
    if not plot.programmed:
        rows.stand_ins[amount] = Column(amount, pd.concat([rows.columns[n].values for n in names]))
    plot.encoding[plot.measure] = measures[0] | {"field": amount, "title": None}
    plot.encoding[channel] = {"field": key, "type": "nominal", "title": None, "sort": titles}
    title_of_key = f"{json.dumps(titles)}[indexof({json.dumps(names)}, datum['{key}'])]"
    return [
        {"fold": [escaped(name) for name in names], "as": [key, amount]},
        {"calculate": title_of_key, "as": key},
    ]


def escaped(name: str) -> str:
    """A column's name as a Vega-Lite field, in which dots and brackets would be a path."""
    return "".join(f"\\{sign}" if sign in ".[]\\'\"" else sign for sign in name)


def place_side_by_side(plot: Plot) -> None:
    colour = plot.encoding["color"]
    shared = ("field", "type", "sort", "timeUnit", "title")
    plot.encoding[f"{plot.dimension}Offset"] = {key: colour[key] for key in shared if key in colour}


def order_stacks(plot: Plot, rows: Rows) -> list[Json]:
    """Stack colours in the order of the legend. The result is the transforms for it."""
    colour = plot.field("color") or {}
    sort = colour.get("sort")
    if plot.mark["type"] not in ("bar", "area", "arc") or "order" in plot.encoding:
        return []
    order: Json = {"type": "quantitative"}
    if plot.is_aggregated:
        order["aggregate"] = "min"
    if isinstance(sort, dict) and "field" in sort and plot.mark["type"] == "arc":
        plot.encoding["order"] = order | {"field": sort["field"], "sort": sort["order"]}
    if not isinstance(sort, list) or "timeUnit" in colour or plot.mark["type"] == "area":
        return []
    position = rows.name("position", "stack")
    plot.encoding["order"] = order | {"field": position}
    found = f"indexof({json.dumps(sort)}, datum[{json.dumps(colour['field'])}])"
    return [{"calculate": found, "as": position}]

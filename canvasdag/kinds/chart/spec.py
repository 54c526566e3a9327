"""Builds the Vega-Lite specification for a request and a table."""

from copy import deepcopy

from canvasdag.kinds.chart.box import box_layers, box_rows
from canvasdag.kinds.chart.channels import Channels
from canvasdag.kinds.chart.marks import Plot, apply_mark
from canvasdag.kinds.chart.request import Request, views
from canvasdag.kinds.chart.rows import Rows, can_summarise, mentioned_rows, raw_rows, summary_rows
from canvasdag.kinds.chart.series import (
    arrange_colours,
    escaped,
    fold_series,
    order_stacks,
    place_side_by_side,
)
from canvasdag.kinds.chart.sorting import settle_order
from canvasdag.kinds.chart.style import style_plot
from canvasdag.kinds.chart.table import Table
from canvasdag.kinds.chart.theme import CONFIG
from canvasdag.kinds.chart.tooltips import add_shares, add_tooltips
from canvasdag.kinds.chart.vocabulary import FACETS, Json, fields, fill
from canvasdag.kinds.chart.zones import time_axes, use_utc

_SCHEMA = "https://vega.github.io/schema/vega-lite/v5.json"
# Vega-Lite writes titles into code without escaping them.
_SAFE_IN_CODE = str.maketrans({'"': "”", "\\": "/", **dict.fromkeys("\n\r\u2028\u2029", " ")})

# Under these, a tooltip would load the value as a picture, make it a heading, or fail.
_RESERVED_TITLES = ("image", "title", "constructor")
_GUIDES = {"x": "axis", "y": "axis", "color": "legend", "size": "legend"}


def build_spec(request: Request, table: Table) -> Json:
    view = deepcopy(request.view)
    channels = Channels(table, view)
    for part in views(view):
        channels.check_transforms(part.get("transform", []))
    encodings = [part["encoding"] for part in views(view) if "encoding" in part]
    for encoding in encodings:
        channels.resolve(encoding)
    if "mark" in view:
        encoding = view.setdefault("encoding", {})
        plot = Plot(view["mark"], encoding, dict(request.options), channels, request.programmed)
        rows = _build_plot(view, plot)
    else:
        for encoding in encodings:
            channels.complete(encoding)
        rows = mentioned_rows(view, table)
    # Transforms and expressions work in local time, so beside them even the axes must.
    axes = [] if request.programmed else time_axes(view["encoding"])
    in_utc = {axis.get("field") for axis in axes}
    for part in views(view):
        _protect(part.get("encoding", {}), rows, request.programmed)
    if "layer" in view and any(channel in view.get("encoding", {}) for channel in FACETS):
        _lift_facets(view)
    if not table.rows:
        view.setdefault("title", f"{table.name} has no rows")
    fill(view, {"$schema": _SCHEMA, "config": deepcopy(CONFIG)})
    return view | {"data": {"values": rows.records(in_utc)}}


def _build_plot(view: Json, plot: Plot) -> Rows:
    apply_mark(plot)
    plot.channels.complete(plot.encoding)
    is_side_by_side = arrange_colours(plot)
    settle_order(plot)
    plot.channels.complete(plot.encoding)  # a date that became a category needs a time unit
    kind = plot.mark["type"]
    is_own_box = kind == "box" and not plot.programmed and can_summarise(plot.encoding)
    rows = box_rows(plot) if is_own_box else _rows(view, plot)
    transforms = fold_series(plot, rows) if plot.has_series else []
    if is_side_by_side:
        place_side_by_side(plot)
    style_plot(view, plot, rows)
    has_own_tooltips = kind in ("box", "errorbar", "errorband") and not is_own_box
    if not has_own_tooltips and "tooltip" not in plot.mark:
        add_tooltips(plot.encoding, rows)
    if kind == "arc" and not plot.programmed:
        add_shares(plot.encoding, rows)
    if not plot.programmed:
        transforms += use_utc(plot.encoding)
    if transforms := transforms + order_stacks(plot, rows):
        view["transform"] = [*view.get("transform", []), *transforms]
    if is_own_box:
        view["layer"] = box_layers(plot, rows)
        del view["mark"]
    elif kind == "box":
        plot.mark["type"] = "boxplot"
    return rows


def _rows(view: Json, plot: Plot) -> Rows:
    table = plot.channels.table
    if plot.programmed:
        return mentioned_rows(view, table)
    if plot.is_aggregated and can_summarise(plot.encoding):
        return summary_rows(plot.encoding, table)
    return raw_rows(plot.encoding, table, max(len(plot.measures), 1))


def _protect(encoding: Json, rows: Rows, programmed: bool) -> None:
    """Keep names from being read as paths or as code."""
    for channel, definition in fields(encoding):
        title = definition.get("title")
        if title in _RESERVED_TITLES:
            definition["title"] = f"{title} "
        elif isinstance(title, str) and (safe := title.translate(_SAFE_IN_CODE)) != title:
            definition["title"] = safe
            if guide := _GUIDES.get(channel):
                fill(definition, {guide: {"title": title}})
        if programmed:
            for user in (definition, definition.get("sort")):
                if isinstance(user, dict) and user.get("field") in rows.columns:
                    user["field"] = escaped(user["field"])


def _lift_facets(view: Json) -> None:
    """Layers cannot have facet channels, so put the layers inside a faceted view."""
    facets = {name: view["encoding"].pop(name) for name in FACETS if name in view["encoding"]}
    view["spec"] = {
        key: view.pop(key) for key in ("layer", "encoding", "width", "height") if key in view
    }
    view["facet"] = facets.get("facet", facets)
    if "columns" in view["facet"]:
        view["columns"] = view["facet"].pop("columns")

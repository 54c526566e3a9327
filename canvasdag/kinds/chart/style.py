"""Sizes and the look of marks, chosen from the rows that are drawn."""

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.axes import axis_defaults
from canvasdag.kinds.chart.channels import is_discrete
from canvasdag.kinds.chart.marks import Plot
from canvasdag.kinds.chart.rows import Rows
from canvasdag.kinds.chart.theme import HEIGHT, PALETTE, WIDTH
from canvasdag.kinds.chart.vocabulary import FACETS, Json, fields, fill

MAX_CATEGORIES = 1000
MAX_PANELS = 60
MAX_SLICES = 100
_DENSE = 1000
_GRID_WIDTH, _PANEL_HEIGHT = 660, 170

_Counts = dict[str, int]
"""How many categories each channel shows."""


def style_plot(view: Json, plot: Plot, rows: Rows) -> None:
    counts = {
        channel: column.distinct
        for channel, one in fields(plot.encoding)
        if (column := rows.column(one)) and (is_discrete(one) or channel in FACETS)
    }
    _check_counts(counts, plot.mark["type"])
    fill(view, _size(view, plot, counts))
    for channel, definition in fields(plot.encoding):
        if channel in ("x", "y"):
            room = _room(view, channel)
            fill(definition, axis_defaults(plot, channel, rows.column(definition), room))
        elif channel in FACETS:
            fill(definition, {"header": {"title": None}})
    if counts.get("color", 0) > len(PALETTE) and plot.encoding["color"]["type"] == "nominal":
        plot.encoding["color"].setdefault("scale", {"scheme": "tableau20"})
    fill(plot.mark, _mark(view, plot, len(rows), counts))


def _check_counts(counts: _Counts, kind: str) -> None:
    for axis in "xy":
        if counts.get(axis, 0) > MAX_CATEGORIES:
            raise BodyError(
                f"`{axis}` has {counts[axis]:,} categories, and the limit is {MAX_CATEGORIES:,}. "
                "Keep the largest in a node, or convert the column if it holds dates or numbers."
            )
    if kind == "arc" and counts.get("color", 0) > MAX_SLICES:
        raise BodyError(
            f"This pie would have {counts['color']:,} slices, and the limit is {MAX_SLICES}. "
            "Use bars, or merge the small ones in a node."
        )
    panels = counts.get("facet", 1) * counts.get("row", 1) * counts.get("column", 1)
    if panels > MAX_PANELS:
        raise BodyError(f"This would draw {panels:,} panels, and the limit is {MAX_PANELS}.")


def _room(view: Json, axis: str) -> float:
    length = view["width" if axis == "x" else "height"]
    return length if isinstance(length, int | float) else WIDTH


def _size(view: Json, plot: Plot, counts: _Counts) -> Json:
    across = counts.get("column", 1)
    if facet := plot.field("facet"):
        panels = counts.get("facet", 3)
        wanted = facet.setdefault("columns", view.pop("columns", 2 if panels == 4 else 3))
        across = min(panels, wanted) if isinstance(wanted, int) else 3
    is_grid = any(plot.field(channel) for channel in FACETS)
    width, height = WIDTH, HEIGHT
    if is_grid:
        width, height = max(140, min(WIDTH, _GRID_WIDTH // max(across, 1) - 20)), _PANEL_HEIGHT
    if plot.mark["type"] == "arc":
        return {"width": min(height, 280), "height": min(height, 280)}
    if "y" in counts:
        band = max(26 if counts["y"] > 6 else 34, 14 * counts.get("yOffset", 1))
        height = max(60, min(counts["y"] * band, 900))
    elif not plot.field("y"):
        height = 80
    if "x" in counts and plot.mark["type"] in ("bar", "box", "rect"):
        bands = counts["x"] * max(110, 36 * counts.get("xOffset", 1))
        width = min(width, max(240, bands)) if is_grid or counts["x"] < 45 else 760
    elif not plot.field("x"):
        width = 140
    return {"width": width, "height": height}


def _mark(view: Json, plot: Plot, rows: int, counts: _Counts) -> Json:
    match plot.mark["type"]:
        case "line":
            points = rows / max(counts.get("color", 1), 1)
            look: Json = {"strokeWidth": 1.3} if points > 200 else {}
            if rows <= 5 * _DENSE:  # tooltips need points, even unseen ones
                look["point"] = {"size": 30} if points <= 24 else {"size": 60, "opacity": 0}
            return look
        case "area":
            return {"opacity": 0.85}
        case "point" | "circle":
            return {"size": 14, "opacity": 0.45} if rows > _DENSE else {"size": 48, "opacity": 0.75}
        case "arc":
            return {"padAngle": 0.008}
        case "box":
            boxes = counts.get(plot.dimension, 1) * counts.get(f"{plot.dimension}Offset", 1)
            band = _room(view, plot.dimension) / max(boxes, 1)
            return {"size": max(2, min(44, round(band * 0.6)))}
    return {}

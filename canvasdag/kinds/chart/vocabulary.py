"""The words that a chart's body may use."""

from typing import Any

Json = dict[str, Any]

VEGA_LITE_MARKS = (
    *("arc", "area", "bar", "boxplot", "circle", "errorband", "errorbar", "line", "point"),
    *("rect", "rule", "square", "text", "tick", "trail"),
)
MARKS = (*VEGA_LITE_MARKS, "box", "heatmap", "histogram", "pie")
CHANNELS = (
    *("x", "y", "x2", "y2", "xOffset", "yOffset", "xError", "yError", "xError2", "yError2"),
    *("theta", "theta2", "radius", "radius2", "longitude", "latitude", "longitude2", "latitude2"),
    *("color", "fill", "stroke", "opacity", "fillOpacity", "strokeOpacity", "strokeWidth"),
    *("strokeDash", "size", "angle", "shape", "text", "detail", "order", "key", "description"),
    *("tooltip", "facet", "row", "column"),
)

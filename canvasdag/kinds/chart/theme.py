"""Colours and type. Text has an opacity and no colour, so it follows JupyterLab's theme."""

from canvasdag.kinds.chart.vocabulary import Json

ACCENT = "#4c7be0"
MEDIAN = "#1c2740"
PALETTE = [ACCENT, "#f2994a", "#2fb39b", "#e5586b", "#9b6ddf"]
PALETTE += ["#e6c229", "#5cc3ee", "#ef8fc4", "#7fb447", "#9c7b63"]
WIDTH, HEIGHT = 560, 300

_GREY = "#8892a0"
_TEXT = {"labelFontSize": 11, "labelOpacity": 0.8, "titleFontSize": 12, "titleFontWeight": 500}
_LINES = {"gridColor": _GREY, "gridOpacity": 0.2, "domainColor": _GREY, "tickColor": _GREY}
_SYMBOLS = {"symbolType": "circle", "symbolBaseFillColor": _GREY, "symbolOpacity": 1}

CONFIG: Json = {
    "view": {"stroke": None, "continuousWidth": WIDTH, "continuousHeight": HEIGHT},
    "padding": 12,
    "title": {"anchor": "start", "fontSize": 15, "fontWeight": 600, "offset": 14},
    "axis": {**_TEXT, **_LINES, "labelPadding": 6, "titlePadding": 10, "tickSize": 4},
    "axisY": {"domain": False, "ticks": False},
    "axisBand": {"ticks": False},
    "legend": {**_TEXT, **_SYMBOLS, "rowPadding": 4, "gradientThickness": 12},
    "header": {"labelFontSize": 12, "labelFontWeight": 600},
    "range": {
        "category": PALETTE,
        "ordinal": {"scheme": "viridis", "extent": [1, 0.05]},
        "ramp": {"scheme": "viridis", "extent": [0.95, 0.15]},
        "heatmap": {"scheme": "blues"},
    },
    "mark": {"color": ACCENT},
    "rule": {"color": _GREY},
    "line": {"strokeWidth": 2, "strokeJoin": "round"},
    "scale": {"barBandPaddingInner": 0.25},
}

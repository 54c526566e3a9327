"""Chart nodes: a short YAML body, drawn by Vega-Lite."""

from canvasdag.kinds.chart.chart import Chart
from canvasdag.kinds.chart.program import ChartProgram

__all__ = ["Chart", "ChartProgram"]

"""Reads a chart back from its picture, so that tests check what is drawn."""

import json
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import vl_convert

from canvasdag import Canvas

SVG = "{http://www.w3.org/2000/svg}"


def draw(body, table):
    """The value of a chart node whose `data` is this table."""
    with TemporaryDirectory() as folder, Canvas(folder, namespace={"t": table}) as canvas:
        canvas.add("chart", f"data: t\n{body}", kind="chart")
        canvas.refresh()
        return canvas["chart"]


def picture(chart):
    spec = chart if isinstance(chart, dict) else chart.spec
    return ElementTree.fromstring(vl_convert.vegalite_to_svg(json.dumps(spec), "5.21"))


def _items(root, role):
    groups = (g for g in root.iter(f"{SVG}g") if role in g.get("class", "").split())
    return [item for group in groups for item in group]


def marks(chart, kind=None):
    """What each mark says of itself, as a mapping from a channel's title to its value."""
    found = [
        item.get("aria-label")
        for item in _items(picture(chart), "role-mark")
        if item.get("aria-label") and kind in (None, item.get("aria-roledescription"))
    ]
    return [dict(part.rsplit(": ", 1) for part in label.split("; ")) for label in found]


def texts(chart, role):
    """The labels of one role, such as `axis-label` or `legend-label`, in order."""
    return ["".join(item.itertext()) for item in _items(picture(chart), f"role-{role}")]


def rows(chart):
    return chart.spec["data"]["values"]

"""Cytoscape styles for cards, their titles and edges."""

import math
from collections.abc import Collection
from typing import Any
from urllib.parse import quote

from canvasdag.engine.events import State
from canvasdag.graph import KINDS
from canvasdag.widget import look
from canvasdag.widget.layout import CARD_HEIGHT, CARD_WIDTH, Point

Style = dict[str, Any]
Rule = dict[str, Any]

_MARKS_WIDTH = look.CAPTION_X


def rule(selector: str, style: Style) -> Rule:
    return {"selector": selector, "style": style}


def _card_face(kind: str, state: State) -> Style:
    colours = look.COLOURS[state]
    marks = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_MARKS_WIDTH}" height="{CARD_HEIGHT}">'
        f"{look.card_marks(kind, state)}</svg>"
    )
    return {
        "display": "element",
        "background-color": colours.fill,
        "background-image": f"data:image/svg+xml,{quote(marks)}",
        "border-color": colours.line,
        "border-style": "dashed" if state is State.PENDING else "solid",
        "color": colours.ink,
        "underlay-color": colours.line,
        "underlay-opacity": 0.3 if state in (State.STREAMING, State.ERROR) else 0,
    }


FACES: dict[str, Style] = {
    "hidden": {"display": "none"},
    "plain": {"display": "element"},
    "straight": {"display": "element", "curve-style": "straight"},
    "curved": {"display": "element", "curve-style": "unbundled-bezier"},
    **{f"{kind} {state}": _card_face(kind, state) for kind in KINDS for state in State},
}
"""The styles that many elements share. An element wears one at a time."""

PROPERTIES = {
    "label": "label",
    "weights": "control-point-weights",
    "distances": "control-point-distances",
    "width": "width",
    "height": "height",
}
"""The style property for each field of data that is an element's own."""


def _text(size: float, x: float, y: float, width: float) -> Style:
    """Cytoscape aligns text to the left only outside a node, so it is moved back in."""
    return {
        "font-family": look.FONT,
        "font-size": size,
        "text-halign": "right",
        "text-valign": "center",
        "text-margin-x": x - CARD_WIDTH,
        "text-margin-y": y,
        "text-wrap": "ellipsis",
        "text-max-width": width,
        "width": CARD_WIDTH,
        "height": CARD_HEIGHT,
    }


MAPPINGS = [rule(f"[{field}]", {name: f"data({field})"}) for field, name in PROPERTIES.items()]
BASE = [
    rule("core", {"active-bg-opacity": 0, "selection-box-color": look.ACCENT_COLOUR}),
    rule("core", {"selection-box-opacity": 0.12, "selection-box-border-width": 0}),
    rule("node", {"overlay-opacity": 0, "shape": "rectangle", "background-opacity": 0}),
    rule(".frame", {"z-index": 0}),
    rule(
        ".card",
        {
            **_text(look.CAPTION_SIZE, look.CAPTION_X, look.CAPTION_Y, look.CAPTION_WIDTH),
            "shape": "round-rectangle",
            "background-opacity": 1,
            "background-position-x": 0,
            "background-width": _MARKS_WIDTH,
            "background-height": CARD_HEIGHT,
            "background-clip": "none",
            "border-width": 1,
            "z-index": 1,
        },
    ),
    rule(".untitled", {"text-wrap": "wrap", "text-margin-y": 1, "line-height": 1.6}),
    rule(
        ".title",
        {
            **_text(look.TITLE_SIZE, look.TITLE_X, look.TITLE_Y, look.TITLE_WIDTH),
            "color": look.TITLE_COLOUR,
            "font-weight": 600,
            "events": "no",
            "z-index": 2,
        },
    ),
    rule(
        "edge",
        {
            "line-color": look.EDGE_COLOUR,
            "target-arrow-color": look.EDGE_COLOUR,
            "arrow-scale": 0.75,
            "source-endpoint": f"{CARD_WIDTH / 2}px 0px",
            "target-endpoint": f"{-CARD_WIDTH / 2}px 0px",
            "edge-distances": "node-position",
            "events": "no",
        },
    ),
    *(rule(f'[face="{face}"]', style) for face, style in FACES.items()),
]


def curve(points: list[Point]) -> dict[str, Any]:
    """An edge's data. Cytoscape measures controls along and across the line between centres."""
    (x0, y0), *controls, (x1, y1) = points
    if not controls:
        return {"face": "straight"}
    x0, x1 = x0 - CARD_WIDTH / 2, x1 + CARD_WIDTH / 2
    dx, dy = x1 - x0, y1 - y0
    length = math.hypot(dx, dy)
    return {
        "face": "curved",
        "weights": [round(((x - x0) * dx + (y - y0) * dy) / length**2, 6) for x, y in controls],
        "distances": [round(((y - y0) * dx - (x - x0) * dy) / length, 2) for x, y in controls],
    }


def strokes(zoom: float) -> list[Rule]:
    """What depends on the zoom at which the whole graph fits.

    Edges, and the halo of a running or failed node, stay wide enough to see. The largest graphs
    drop arrowheads and specks of text, which are slow to draw.
    """
    vast = zoom < 0.18
    edge, halo = (3.5, 20) if vast else (2.5, 8) if zoom < 0.45 else (1.4, 3)
    return [
        rule("edge", {"width": edge, "target-arrow-shape": "none" if vast else "triangle"}),
        rule("node", {"underlay-padding": halo, "min-zoomed-font-size": 4 if vast else 2}),
    ]


def emphasis(chosen: Collection[str], nodes: Collection[str], edges: Collection[str]) -> list[Rule]:
    """Outline the `chosen` ids, and fade all but the given nodes and edges."""
    accent = look.ACCENT_COLOUR
    styles: list[tuple[Collection[str], Style]] = [
        (nodes, {"opacity": 1}),
        (edges, {"opacity": 1, "line-color": accent, "target-arrow-color": accent}),
        (chosen, {"border-width": 2.5, "border-color": accent, "border-style": "solid"}),
    ]
    return [
        rule(".card, .title, edge", {"opacity": 0.28}),
        *(rule(",".join(f"#{each}" for each in ids), style) for ids, style in styles if ids),
    ]

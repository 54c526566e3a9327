"""A static SVG picture of the graph: a pure function of node views."""

from collections.abc import Iterable
from itertools import pairwise
from unicodedata import east_asian_width

from canvasdag.engine.events import NodeView, State
from canvasdag.widget import look
from canvasdag.widget.layout import CARD_HEIGHT, CARD_WIDTH, Layout, Point, lay_out
from canvasdag.widget.markup import escaped

_MARGIN = 8


def picture(
    views: Iterable[NodeView], *, timings: bool = True, layout: Layout | None = None
) -> str:
    """Draw nodes that are given in dependency order.

    Each card is a group with `data-node` and `data-state` attributes. Without `timings`, nothing
    is drawn that differs between two runs of one notebook.
    """
    nodes = list(views)
    layout = layout or lay_out({view.name: view.parents for view in nodes})
    width, height = layout.width + 2 * _MARGIN, layout.height + 2 * _MARGIN
    faces = sorted({(view.kind, view.state) for view in nodes})
    return "".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
            f'viewBox="{-_MARGIN} {-_MARGIN} {width:g} {height:g}" font-family="{look.FONT}">',
            '<defs><marker id="canvasdag-arrow" viewBox="0 0 6 6" refX="6" refY="3" '
            'markerWidth="5" markerHeight="5" orient="auto">'
            f'<path d="M0 0 6 3 0 6z" fill="{look.EDGE_COLOUR}"/></marker>',
            *(_face(kind, state) for kind, state in faces),
            f'</defs><g fill="none" stroke="{look.EDGE_COLOUR}" stroke-width="1.4" '
            'marker-end="url(#canvasdag-arrow)">',
            *(f'<path d="{_path(points)}"/>' for points in layout.routes.values()),
            "</g>",
            *(_card(view, layout.centres[view.name], timings) for view in nodes),
            "</svg>",
        ]
    )


def _face(kind: str, state: State) -> str:
    colours = look.COLOURS[state]
    dashes = ' stroke-dasharray="4 3"' if state is State.PENDING else ""
    return (
        f'<g id="canvasdag-{kind}-{state}"><rect width="{CARD_WIDTH}" height="{CARD_HEIGHT}" '
        f'rx="8" fill="{colours.fill}" stroke="{colours.line}"{dashes}/>'
        f"{look.card_marks(kind, state)}</g>"
    )


def _card(view: NodeView, centre: Point, timings: bool) -> str:
    middle = CARD_HEIGHT / 2 + 4
    name = _clipped(look.title(view), look.TITLE_WIDTH / look.TITLE_SIZE / 0.6)
    caption = _clipped(look.caption(view, timings), look.CAPTION_WIDTH / look.CAPTION_SIZE / 0.5)
    return (
        f'<g data-node="{escaped(view.name)}" data-state="{view.state}" '
        f'transform="translate({centre[0] - CARD_WIDTH / 2:g} {centre[1] - CARD_HEIGHT / 2:g})">'
        f"<title>{escaped(': '.join(filter(None, [look.title(view), view.description])))}</title>"
        f'<use href="#canvasdag-{view.kind}-{view.state}"/>'
        f'<text x="{look.TITLE_X}" y="{middle + look.TITLE_Y:g}" font-size="{look.TITLE_SIZE}" '
        f'font-weight="600" fill="{look.TITLE_COLOUR}">{escaped(name)}</text>'
        f'<text x="{look.CAPTION_X}" y="{middle + look.CAPTION_Y:g}" '
        f'font-size="{look.CAPTION_SIZE}" fill="{look.COLOURS[view.state].ink}">'
        f"{escaped(caption)}</text></g>"
    )


def _path(points: list[Point]) -> str:
    start, *controls, end = points
    if not controls:
        return "M{:g} {:g}L{:g} {:g}".format(*start, *end)
    joints = [((ax + bx) / 2, (ay + by) / 2) for (ax, ay), (bx, by) in pairwise(controls)]
    curves = zip(controls, [*joints, end], strict=True)
    return "M{:g} {:g}".format(*start) + "".join(
        "Q{:g} {:g} {:g} {:g}".format(*control, *joint) for control, joint in curves
    )


def _clipped(text: str, letters: float) -> str:
    """SVG cannot shorten text, so its width is estimated in average Latin letters."""
    for index, character in enumerate(text):
        letters -= 1.8 if east_asian_width(character) in "WF" else 1
        if letters < 0:
            return text[: index - 1] + "…"
    return text

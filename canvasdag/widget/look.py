"""How a node looks: the colours, marks and words shared by the live graph and its picture."""

from typing import NamedTuple

from canvasdag.engine.events import NodeView, State
from canvasdag.errors import counted, duration
from canvasdag.widget.layout import CARD_HEIGHT, CARD_WIDTH


class Colours(NamedTuple):
    fill: str
    line: str
    ink: str


COLOURS = {
    State.PENDING: Colours("#e8eaef", "#98a1b0", "#566070"),
    State.STREAMING: Colours("#cde1ff", "#3b82f6", "#1a55c4"),
    State.SUCCESS: Colours("#c6edd3", "#4cb574", "#17703c"),
    State.ERROR: Colours("#ffd9d6", "#e5534b", "#b3261e"),
}
TITLE_COLOUR, EDGE_COLOUR, ACCENT_COLOUR = "#161b24", "#8791a3", "#6d4aff"
FONT = "system-ui, Segoe UI, Helvetica, Arial, sans-serif"

# Where the text of a card starts, from its left edge, and its middle from the card's middle.
TITLE_SIZE, TITLE_X, TITLE_Y = 13, 45, -8
CAPTION_SIZE, CAPTION_X, CAPTION_Y = 10.5, 59, 9
TITLE_WIDTH, CAPTION_WIDTH = CARD_WIDTH - TITLE_X - 6, CARD_WIDTH - CAPTION_X - 4

_STATE_MARKS = {
    State.PENDING: '<circle cx="5" cy="5" r="3.8"/>',
    State.STREAMING: '<path d="M2.2 1.4 8.6 5 2.2 8.6z" fill="currentColor"/>',
    State.SUCCESS: '<path d="m1 5.4 2.8 2.8L9 2"/>',
    State.ERROR: '<path d="m1.6 1.6 6.8 6.8m0-6.8L1.6 8.4"/>',
}
_KIND_MARKS = {
    "sql": '<path d="M8.6 11.3c-.8-1.3-4.2-1.2-4.2.7 0 2.4 4.4 1.2 4.4 3.9'
    " 0 2.1-3.7 2.2-4.6.7M14 10.4c-3.7 0-3.7 7.2 0 7.2s3.7-7.2 0-7.2"
    'm.6 5.8 2 2.6M19.8 10.4v7.1h4"/>',
    "python": '<path d="M7.5 18.5v-9h2.6c3.7 0 3.7 5.2 0 5.2H7.5M15.2 9.5l3.1 5 3.1-5m-3.1 5v4"/>',
    "chart": '<path d="M8.5 19v-4M14 19V9m5.5 10v-6.5" stroke-width="3"/>',
}
_STROKE = 'fill="none" stroke-linecap="round" stroke-linejoin="round" stroke-width="1.6"'


def state_mark(state: State) -> str:
    """SVG shapes in a 10 by 10 box, which tell the states apart without colour."""
    return f'<g {_STROKE} stroke="currentColor">{_STATE_MARKS[state]}</g>'


def card_marks(kind: str, state: State) -> str:
    """SVG shapes for a card's kind and state, measured from its top left corner."""
    ink, middle = COLOURS[state].ink, CARD_HEIGHT / 2
    return (
        f'<g transform="translate(9 {middle - 14:g})">'
        f'<rect width="28" height="28" rx="7" fill="{ink}"/>'
        f'<g {_STROKE} stroke="#fff">{_KIND_MARKS[kind]}</g></g>'
        f'<g transform="translate({TITLE_X} {middle + CAPTION_Y - 5:g})" color="{ink}">'
        f"{state_mark(state)}</g>"
    )


def title(view: NodeView) -> str:
    return ", ".join(view.names)


def caption(view: NodeView, timings: bool = True) -> str:
    """The second line of a card. Without timings, it is the same on every run."""
    took = duration(view.duration) if timings and view.duration is not None else ""
    if view.state is State.SUCCESS:
        how = ("reused" if view.reused else "ran") if timings else "success"
        parts = [f"{how} {took}".rstrip(), "" if view.rows is None else _rows(view.rows)]
    elif view.state is State.ERROR:
        parts = ["error", view.reason.partition(":")[0]]
    elif view.state is State.STREAMING:
        parts = ["streaming", view.progress or (took and f"last {took}")]
    else:
        parts = ["pending", took and f"last {took}"]
    return " · ".join(" ".join(part[:60].split()) for part in parts if part)


def _rows(count: int) -> str:
    if count < 10_000:
        return counted(count, "row")
    return f"{count / 1e3:.0f}k rows" if count < 999_500 else f"{count / 1e6:,.1f}M rows"

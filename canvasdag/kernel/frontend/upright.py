"""The graph's layout turned to run from top to bottom, which suits a narrow side panel."""

from canvasdag.widget.layout import CARD_HEIGHT, CARD_WIDTH, COLUMN_GAP, ROW_GAP, Layout, Point

_SPREAD = (CARD_WIDTH + ROW_GAP) / (CARD_HEIGHT + ROW_GAP)


def upright(layout: Layout) -> Layout:
    return Layout(
        {name: _turned(centre) for name, centre in layout.centres.items()},
        {link: [_turned(point) for point in points] for link, points in layout.routes.items()},
        *_turned((layout.width, layout.height)),
    )


def _turned(point: Point) -> Point:
    """A column of cards becomes a row. Cards keep their shape, so gaps scale apart from them."""
    column, along = divmod(point[0], CARD_WIDTH + COLUMN_GAP)
    in_card, in_gap = min(along, CARD_WIDTH), max(along - CARD_WIDTH, 0)
    down = in_card * CARD_HEIGHT / CARD_WIDTH + in_gap
    return round(point[1] * _SPREAD, 1), round(column * (CARD_HEIGHT + COLUMN_GAP) + down, 1)

"""Gives each node its own matplotlib figures."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def own_figures(*, exclusive: bool) -> Iterator[None]:
    """Hide the figures that are open now, and at the end show those that the body made.

    pyplot is global, so only a node that has the calling thread may touch it.
    """
    if not exclusive:
        yield
        return
    earlier = _take_open_figures()
    inline: Any = sys.modules.get("matplotlib_inline.backend_inline")
    drawing = (inline.show._draw_called, inline.show._to_draw) if inline else None
    try:
        yield
    finally:
        if inline := sys.modules.get("matplotlib_inline.backend_inline"):
            inline.flush_figures()
            if drawing:
                inline.show._draw_called, inline.show._to_draw = drawing
        if earlier:
            sys.modules["matplotlib._pylab_helpers"].Gcf.figs.update(earlier)


def _take_open_figures() -> dict[int, object]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    if helpers is None:
        return {}
    taken = dict(helpers.Gcf.figs)
    helpers.Gcf.figs.clear()
    return taken

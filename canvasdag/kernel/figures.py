"""Gives each node its own matplotlib figures, and Altair charts that show offline."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.getipython import get_ipython

from canvasdag.engine.outputs import open_log
from canvasdag.errors import BodyError

_INLINE = "matplotlib_inline.backend_inline"
_ALTAIR_MODULES = ("altair.vegalite.v5.api", "altair.vegalite.v6.api")
_VEGA = "application/vnd.vega.v5+json"


@contextmanager
def own_figures(*, exclusive: bool) -> Iterator[None]:
    """Hide the figures that are open now, and at the end show those that the body made.

    pyplot is global, so only a node that has the calling thread may touch it.
    """
    _format_altair_here()
    if not exclusive:
        yield
        return
    earlier = _take_open_figures()
    inline: Any = sys.modules.get(_INLINE)
    drawing = (inline.show._draw_called, inline.show._to_draw) if inline else None
    try:
        yield
    finally:
        if inline := sys.modules.get(_INLINE):
            inline.flush_figures()
            if drawing:
                inline.show._draw_called, inline.show._to_draw = drawing
        if earlier:
            sys.modules["matplotlib._pylab_helpers"].Gcf.figs.update(earlier)


def shown_by_value(value: object) -> None:
    """The node shows this value itself, so if it is a figure, it is not shown again at the end."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot and isinstance(value, pyplot.Figure) and "inline" in pyplot.get_backend():
        pyplot.close(value)


def _take_open_figures() -> dict[int, object]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    if helpers is None:
        return {}
    taken = dict(helpers.Gcf.figs)
    helpers.Gcf.figs.clear()
    return taken


def _format_altair_here() -> None:
    """By name, since the body may be the first to import Altair."""
    shell: Any = get_ipython()
    for module in _ALTAIR_MODULES if shell else ():
        formatter = shell.display_formatter.mimebundle_formatter
        formatter.for_type_by_name(module, "TopLevelMixin", _altair_bundle)


def _altair_bundle(chart: Any) -> object:
    """Altair's own output is a script from the web, so offline or in an export it is blank."""
    if open_log() is None or sys.modules["altair"].renderers.active != "default":
        return chart._repr_mimebundle_()
    from canvasdag.kinds.chart import picture
    from canvasdag.kinds.chart.vocabulary import entries

    spec = chart.to_dict(context={"pre_transform": False})
    if any(key == "url" for key, _ in entries(spec)):
        return chart._repr_mimebundle_()  # only the browser may fetch what it names
    try:
        # As Vega, because JupyterLab's Vega-Lite is much older than Altair's.
        vega, png = picture.compile_and_draw(json.dumps(spec))
    except BodyError:
        return chart._repr_mimebundle_()
    if "background" not in spec and "background" not in spec.get("config", {}):
        vega.pop("background", None)  # so that it follows a dark theme, as the text does
    return picture.bundle(png, {_VEGA: vega, "text/plain": repr(chart)})

"""Gives each node its own matplotlib figures, and Altair charts that show offline."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from IPython.core.getipython import get_ipython

from canvasdag.engine.outputs import open_log
from canvasdag.errors import BodyError
from canvasdag.inputs.tracking import NeedsCallingThread, on_calling_thread

_HELPERS = "matplotlib._pylab_helpers"
_INLINE = "matplotlib_inline.backend_inline"
_ALTAIR_MODULES = ("altair.vegalite.v5.api", "altair.vegalite.v6.api")
_VEGA = "application/vnd.vega.v5+json"


@contextmanager
def own_figures(*, exclusive: bool) -> Iterator[None]:
    """Hide the figures that are open now, and at the end show those that the body made.

    pyplot is global, so only a node that has the calling thread may touch it.
    """
    _format_altair_here()
    _guard_pyplot()
    if not exclusive:
        yield
        return
    earlier = _take_open_figures()
    inline = _loaded(_INLINE)
    drawing = (inline.show._draw_called, inline.show._to_draw) if inline else None
    try:
        yield
    finally:
        if inline := _loaded(_INLINE):
            inline.flush_figures()
            if drawing:
                inline.show._draw_called, inline.show._to_draw = drawing
        if earlier:
            sys.modules[_HELPERS].Gcf.figs.update(earlier)


def shown_by_value(value: object) -> None:
    """The node shows this value itself, so if it is a figure, it is not shown again at the end."""
    pyplot = _loaded("matplotlib.pyplot") if on_calling_thread.get() else None
    if pyplot and isinstance(value, pyplot.Figure) and "inline" in pyplot.get_backend():
        pyplot.close(value)


def _loaded(name: str) -> Any:
    """A module that is in use, or None. If another node is still importing it, this waits."""
    return import_module(name) if name in sys.modules else None


def _take_open_figures() -> dict[int, object]:
    helpers = _loaded(_HELPERS)
    if helpers is None:
        return {}
    taken = dict(helpers.Gcf.figs)
    helpers.Gcf.figs.clear()
    return taken


@cache
def _guard_pyplot() -> None:
    """Catch uses of pyplot that a body's own words do not show, such as those of a library."""
    if "matplotlib.pyplot" in sys.modules:
        _guard_figure_registry()
    else:
        sys.meta_path.insert(0, _PyplotImport())


class _PyplotImport:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "matplotlib.pyplot":
            _guard_figure_registry()


@cache
def _guard_figure_registry() -> None:
    def guarded(method: Callable[..., object]) -> object:
        def call(*arguments: object) -> object:
            if not on_calling_thread.get():
                raise NeedsCallingThread
            return method(*arguments)

        return staticmethod(call)

    registry = import_module(_HELPERS).Gcf
    # pyplot asks one of these before it makes, changes, shows or closes a figure.
    for name in ("get_active", "get_fig_manager", "get_all_fig_managers", "destroy_all"):
        setattr(registry, name, guarded(getattr(registry, name)))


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

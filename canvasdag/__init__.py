"""SQL, Python and chart nodes for Jupyter that rerun only what a change affects."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from canvasdag.version import __version__

if TYPE_CHECKING:
    from canvasdag.engine.canvas import Canvas
    from canvasdag.kernel.extension import current, load_ipython_extension, unload_ipython_extension


__all__ = ["Canvas", "__version__", "current", "load_ipython_extension", "unload_ipython_extension"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a Canvas needs no IPython and the command line no pandas.
    if name not in __all__:
        raise AttributeError(f"module 'canvasdag' has no attribute {name!r}")
    module = "engine.canvas" if name == "Canvas" else "kernel.extension"
    return getattr(import_module(f"canvasdag.{module}"), name)

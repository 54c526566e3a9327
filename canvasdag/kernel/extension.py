"""`%load_ext canvasdag` and `%unload_ext canvasdag`."""

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell

from canvasdag.engine.canvas import Canvas
from canvasdag.errors import CanvasError
from canvasdag.inputs.tracking import set_up_tracking
from canvasdag.kernel.frontend import Frontend
from canvasdag.kernel.magics import Magics
from canvasdag.kernel.notebook import Notebook

_loaded: dict[InteractiveShell | None, Notebook] = {}


def load_ipython_extension(shell: InteractiveShell) -> None:
    if shell not in _loaded:
        _loaded[shell] = notebook = Notebook(shell)
        Magics(notebook).register()
        set_up_tracking()
        Frontend(notebook)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    if notebook := _loaded.pop(shell, None):
        notebook.undo.close()


def current() -> Canvas:
    """The kernel's canvas."""
    return current_notebook().canvas


def current_notebook() -> Notebook:
    notebook = _loaded.get(get_ipython())
    if notebook is None:
        raise CanvasError(
            "There is no current canvas: run `%load_ext canvasdag`, or make a `canvasdag.Canvas()`."
        )
    return notebook

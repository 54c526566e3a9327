"""Shows errors with the user's frames only, and says why a node's name is not defined."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from canvasdag.engine.failure import Failure, user_frames
from canvasdag.errors import CanvasError


class Tracebacks:
    def __init__(
        self, shell: InteractiveShell, advise: Callable[[NameError], None], undo: ExitStack
    ) -> None:
        self.raised: Failure | None = None
        """The failure that the current cell raises as its own."""
        self._shell: Any = shell
        self._advise = advise
        self._real = shell.showtraceback
        vars(shell)["showtraceback"] = self._show
        undo.callback(vars(shell).pop, "showtraceback", None)

    def _show(self, exc_tuple: Any = None, *args: Any, **options: Any) -> None:
        error = (exc_tuple or sys.exc_info())[1]
        failure, self.raised = self.raised, None
        if error is None:
            return self._real(exc_tuple, *args, **options)
        if failure is None or failure.error is not error:
            if isinstance(error, NameError) and not isinstance(error, CanvasError):
                self._advise(error)
            if isinstance(error, KeyboardInterrupt):
                exc_tuple = type(error), error, user_frames(error.__traceback__)
            if not isinstance(error, CanvasError):
                return self._real(exc_tuple, *args, **options)
            failure = Failure(error, None)
        error.__traceback__ = failure.frames
        if failure.frames is None and isinstance(error, CanvasError):
            line = f"\033[31m{type(error).__name__}\033[39m: {failure.text}"
            self._shell._showtraceback(type(error), error, [line])
        elif failure.frames is None and isinstance(error, SyntaxError):
            self._shell.showsyntaxerror()
        else:
            self._real((type(error), error, failure.frames), tb_offset=0)
        return None

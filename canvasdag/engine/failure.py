"""A node's error, with a traceback that holds only the user's frames."""

import os
import traceback
from dataclasses import dataclass, replace
from types import TracebackType

from canvasdag.errors import CanvasError
from canvasdag.kinds.python.program import FILE_PREFIX

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


@dataclass(frozen=True)
class Failure:
    error: BaseException
    frames: TracebackType | None
    place: str = ""

    @staticmethod
    def of(error: BaseException) -> "Failure":
        steps = _steps(error.__traceback__)
        files = [step.tb_frame.f_code.co_filename for step in steps]
        first = next((i for i, file in enumerate(files) if file.startswith(FILE_PREFIX)), None)
        if first is not None:
            return Failure(error, user_frames(steps[first]))
        # Anything else with no frame of the user's is a fault of ours, and keeps its frames.
        explained = isinstance(error, CanvasError | SyntaxError)
        return Failure(error, None if explained else error.__traceback__)

    def at(self, place: str) -> "Failure":
        """The same failure, saying where it happened."""
        self.error.add_note(f"In {place}.")
        return replace(self, place=place)

    @property
    def line(self) -> str:
        message = str(self.error).strip().partition("\n")[0]
        if not isinstance(self.error, CanvasError):
            message = f"{type(self.error).__name__}: {message}".removesuffix(": ")
        return f"{message} (in {self.place})" if self.place else message

    @property
    def text(self) -> str:
        if isinstance(self.error, CanvasError) and self.frames is None:
            return "\n".join([str(self.error), *getattr(self.error, "__notes__", ())])
        return "".join(traceback.format_exception(type(self.error), self.error, self.frames))


def user_frames(frames: TracebackType | None) -> TracebackType | None:
    """The same traceback without canvasdag's own frames."""
    kept = None
    for step in reversed(_steps(frames)):
        if not step.tb_frame.f_code.co_filename.startswith(_PACKAGE):
            kept = TracebackType(kept, step.tb_frame, step.tb_lasti, step.tb_lineno)
    return kept


def _steps(frames: TracebackType | None) -> list[TracebackType]:
    steps = []
    while frames is not None:
        steps.append(frames)
        frames = frames.tb_next
    return steps

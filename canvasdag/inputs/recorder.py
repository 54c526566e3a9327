"""Collects what one run reads and does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from canvasdag.inputs.base import Input, World

active: ContextVar["Recorder | None"] = ContextVar("canvasdag_recorder", default=None)
"""The recorder that hooks report to. It is None outside a node's own code."""


@contextmanager
def recording(recorder: "Recorder | None") -> Iterator[None]:
    """Send what hooks see to this recorder, or with None, nowhere."""
    token = active.set(recorder)
    try:
        yield
    finally:
        active.reset(token)


class Recorder:
    """The inputs of a run in the order first read, and why it may not be reused or repeated."""

    def __init__(self, world: World, read_global: Callable[[str], None]) -> None:
        self.world = world
        self.read_global = read_global
        """For a name that a helper is about to look up in the notebook's own globals."""
        self.inputs: dict[Input, str] = {}
        self.volatile: list[str] = []
        self.effects: list[str] = []
        self.written: list[str] = []
        """The real paths of the files that the run wrote."""

    def read(self, source: Input) -> None:
        """Note an input. Call it before reading, so that a change during the run is seen."""
        if source not in self.inputs:
            with recording(None):
                self.inputs[source] = source.observe(self.world)

    def mark_volatile(self, cause: str) -> None:
        """`cause` completes "it ...", as in "reads the clock"."""
        if cause not in self.volatile:
            self.volatile.append(cause)

    def mark_effect(self, cause: str) -> None:
        """`cause` completes "it ...", as in "starts a subprocess"."""
        if cause not in self.effects:
            self.effects.append(cause)

    def finish(self) -> list[Input]:
        """End the run, and return the inputs that are no longer as it first read them."""
        return [
            source
            for source, digest in list(self.inputs.items())
            if source.observe(self.world) != digest
        ]

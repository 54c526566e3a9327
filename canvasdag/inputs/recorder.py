"""Collects what one run reads and does."""

import glob
import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from canvasdag.inputs.base import Input, World
from canvasdag.inputs.files import File, Glob, Matches, OnDisk, everything_in, local_path
from canvasdag.inputs.globs import is_pattern
from canvasdag.inputs.journal import Change, Journal
from canvasdag.inputs.stamps import is_folder, stamp_of

NETWORK = "uses the network"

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


class SharedState(Input):
    """Something in this process that a run may change, with no hook to say that it did."""

    def on_read(self, recorder: "Recorder") -> None:
        """Record whatever comes with it."""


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
        self.listening = 0
        """How many blocks are tracked now. A thread that outlives them reports nothing."""
        self.at_finish: list[Callable[[], None]] = []
        """For what can only be told once the run is over."""
        self.notes: dict[object, Any] = {}
        """What hooks remember during the run."""
        self.folder: str | None = None
        """Where the run started, once it has changed folder."""
        self._journal = Journal(self)
        self._settings: Counter[Input] = Counter()

    def read(self, source: Input) -> None:
        """Note an input. Call it before reading, so that a change during the run is seen."""
        if self.folder is not None and isinstance(source, OnDisk):
            source = type(source)(self._anchored(source.key, pattern=isinstance(source, Matches)))
        if source in self.inputs:
            return
        token = active.set(None)
        try:
            if not isinstance(source, OnDisk) or self._journal.note_read(source):
                self.inputs[source] = source.observe(self.world)
            if isinstance(source, SharedState):
                source.on_read(self)
        finally:
            active.reset(token)

    def read_source(self, written: str) -> None:
        """Note a file, folder, pattern or URL that a data library is about to read."""
        path = local_path(written)
        if path is None:
            self.mark_volatile(NETWORK)
            return
        with recording(None):
            stamp = stamp_of(path)
        if is_pattern(path):
            self.read(Glob(path))
        if is_folder(stamp):
            self.read(Glob(everything_in(path)))
        elif stamp is not None and not stat.S_ISREG(stamp.mode):
            self.mark_volatile("reads a pipe or a device")
        if stamp is not None or not is_pattern(path):
            self.read(File(path))

    def write(self, path: str, change: Change = Change.WRITE, *, whole: bool = False) -> None:
        """Note a file or folder just before the run writes, makes or removes it.

        `whole` says that nothing of what it holds now will be left to read.
        """
        with recording(None):
            self._journal.note_change(self._anchored(path), change, whole=whole)

    def change_setting(self, setting: Input) -> None:
        """Note, just before, that the run sets something that belongs to the whole process."""
        self.read(setting)
        self._settings[setting] += 1
        if self._settings[setting] > 1:
            return
        before = self.inputs[setting]

        def settle() -> None:
            if self._settings[setting] < 2 or setting.observe(self.world) != before:
                # It was not put back, and reusing the node would leave it unset.
                self.mark_volatile(f"sets {setting.describe(self.world)}")
                self.inputs.pop(setting, None)

        self.at_finish.append(settle)

    def mark_volatile(self, cause: str) -> None:
        """`cause` completes "it ...", as in "reads the clock"."""
        if cause not in self.volatile:
            self.volatile.append(cause)

    def mark_effect(self, cause: str) -> None:
        """`cause` completes "it ...", as in "starts a subprocess"."""
        if cause not in self.effects:
            self.effects.append(cause)

    def mark_outside(self, cause: str) -> None:
        """It deals with something whose reads and writes cannot be seen."""
        self.mark_volatile(cause)
        self.mark_effect(cause)

    def finish(self) -> list[Input]:
        """End the run, and return the inputs that others have changed since it read them."""
        with recording(None):
            while self.at_finish:
                self.at_finish.pop(0)()
            touched = set(self._journal.settle())
            changed = []
            for source, digest in list(self.inputs.items()):
                if not (touched and source in touched) and source.observe(self.world) == digest:
                    continue
                if isinstance(source, SharedState):
                    self.mark_volatile(f"changes {source.describe(self.world)}")
                    del self.inputs[source]
                else:
                    changed.append(source)
            return changed

    def _anchored(self, path: str, *, pattern: bool = False) -> str:
        """While the run is in another folder, relative paths mean something else."""
        if self.folder is None:
            return path
        with recording(None):
            now = os.getcwd()
        return (
            path if now == self.folder else os.path.join(glob.escape(now) if pattern else now, path)
        )

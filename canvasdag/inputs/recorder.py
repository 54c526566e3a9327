"""Collects what one run reads and does."""

import glob
import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from canvasdag.inputs.base import Input, World
from canvasdag.inputs.files import File, Glob, OnDisk, everything_in, local_path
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
        self.at_end: dict[object, Callable[[], None]] = {}
        """What hooks can only tell once the run is over."""
        self.folder: str | None = None
        """Where the run started, once it has changed folder."""
        self._journal = Journal(self)
        self._settings: Counter[Input] = Counter()

    def read(self, source: Input) -> None:
        """Note an input. Call it before reading, so that a change during the run is seen."""
        if self.folder is not None and isinstance(source, OnDisk):
            source = type(source)(self._anchored(source.key, pattern=hasattr(source, "search")))
        if source in self.inputs or (self._settings and source in self._settings):
            return
        token = active.set(None)
        try:
            if not isinstance(source, OnDisk) or self._journal.note_read(source):
                self.inputs[source] = source.observe(self.world)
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
        self._settings[setting] += 1
        if self._settings[setting] > 1:
            return
        with recording(None):
            before = setting.observe(self.world)

        def settle() -> None:
            if self._settings[setting] < 2 or setting.observe(self.world) != before:
                # It was not put back, and reusing the node would leave it unset.
                self.mark_volatile(f"sets {setting.describe(self.world)}")
                self.inputs.pop(setting, None)

        self.at_end[setting] = settle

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
            while self.at_end:
                self.at_end.pop(next(iter(self.at_end)))()
            touched = set(self._journal.settle())
            return [
                source
                for source, digest in list(self.inputs.items())
                if (touched and source in touched) or source.observe(self.world) != digest
            ]

    def _anchored(self, path: str, *, pattern: bool = False) -> str:
        """While the run is in another folder, relative paths mean something else."""
        if self.folder is None:
            return path
        with recording(None):
            now = os.getcwd()
        return (
            path if now == self.folder else os.path.join(glob.escape(now) if pattern else now, path)
        )

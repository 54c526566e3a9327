"""Tells what a run did to the disk from what others did to it meanwhile."""

import enum
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from canvasdag.inputs.base import MISSING
from canvasdag.inputs.files import (
    Appended,
    File,
    Glob,
    Matches,
    OnDisk,
    Presence,
    Written,
    shown,
)
from canvasdag.inputs.stamps import HUGE, Stamp, freshness, is_database, stamp_of

if TYPE_CHECKING:
    from canvasdag.inputs.recorder import Recorder


class Change(enum.IntEnum):
    """Of two changes to one path, the greater counts."""

    MAKE_FOLDER = 1
    APPEND = 2
    WRITE = 3


@dataclass
class _Entry:
    path: str
    change: Change
    before: Stamp | None
    effect: str


class Journal:
    def __init__(self, recorder: "Recorder") -> None:
        self._recorder = recorder
        self._first: dict[OnDisk, dict[str, Stamp | None]] = {}
        self._entries: dict[str, _Entry] = {}
        self._made: set[str] = set()
        """The real paths at which the run has replaced all that was there before."""

    def note_read(self, source: OnDisk) -> bool:
        """Returns False for a read of the run's own work, which is no input."""
        may_be_own = self._made and not isinstance(source, Matches)
        if may_be_own and not self._made.isdisjoint(_lineage(os.path.realpath(source.key))):
            return False
        states = self._first[source] = source.states()
        stamps = [stamp for stamp in states.values() if stamp]
        if sum(stamp.size for stamp in stamps) > HUGE or any(map(is_database, states)):
            # Stamps stand for these files, and after this any write changes one.
            time.sleep(max(map(freshness, stamps), default=0))
        return True

    def note_change(self, path: str, change: Change, *, whole: bool = False) -> None:
        """Call it just before. `whole` says that nothing of the old content will be left."""
        real = os.path.realpath(path)
        before = stamp_of(real)
        if change is Change.MAKE_FOLDER and before is not None:
            return
        entry = self._entries.setdefault(real, _Entry(path, change, before, ""))
        entry.change = max(entry.change, change)
        if whole or change is Change.MAKE_FOLDER:
            self._made.add(real)
        if change is not Change.MAKE_FOLDER and not entry.effect:
            # At once, because a cancelled run is never settled.
            entry.effect = f"writes {shown(path)}"
            self._recorder.mark_effect(entry.effect)

    def settle(self) -> list[OnDisk]:
        """Account for the run's own changes. Returns the inputs that others have touched."""
        recorder, touched = self._recorder, []
        for source, first in self._first.items():
            if source not in recorder.inputs:
                continue
            now = source.states()
            moved = {p for p in first.keys() | now.keys() if first.get(p, 0) != now.get(p, 0)}
            if not all(map(self._is_own, moved)):
                touched.append(source)
            elif self._entries and (moved or self._is_own(source.key) or self._holds_own(source)):
                self._accept(source)
        for real, entry in self._entries.items():
            self._file(real, entry)
        return touched

    def _is_own(self, path: str) -> bool:
        return bool(self._entries) and any(
            real in self._entries for real in _lineage(os.path.realpath(path))
        )

    def _holds_own(self, source: OnDisk) -> bool:
        """Whether it is the size or time of a folder in which the run has worked."""
        real = os.path.realpath(source.key)
        return any(os.path.dirname(path) == real for path in self._entries)

    def _accept(self, source: OnDisk) -> None:
        recorder = self._recorder
        before, after = recorder.inputs[source], source.observe(recorder.world)
        if isinstance(source, Matches) and self._is_own(source.key):
            del recorder.inputs[source]  # in a folder that the run made
            return
        entry = self._entries.get(os.path.realpath(source.key))
        grows = isinstance(source, File) and entry is not None and entry.change is Change.APPEND
        if after == before and not grows:
            return
        if isinstance(source, Presence) or (before == MISSING and not grows):
            recorder.inputs[source] = after
            return
        # Another run would start from this run's output. Nodes that share it must not loop.
        recorder.mark_volatile(f"changes {source.describe(recorder.world)}, which it reads")
        if isinstance(source, File | Glob):
            recorder.inputs[source] = after
        else:
            del recorder.inputs[source]

    def _file(self, real: str, entry: _Entry) -> None:
        recorder, after = self._recorder, stamp_of(real)
        if after is None:
            if entry.effect in recorder.effects:
                recorder.effects.remove(entry.effect)
            if entry.before is None:
                return  # a temporary file
            recorder.mark_effect(f"removes {shown(entry.path)}")
        kinds = {Change.MAKE_FOLDER: Presence, Change.APPEND: Appended, Change.WRITE: Written}
        source = kinds[entry.change](entry.path)
        recorder.inputs[source] = source.observe(recorder.world)
        if entry.change is not Change.MAKE_FOLDER and real not in recorder.written:
            recorder.written.append(real)


def _lineage(path: str) -> Iterator[str]:
    """A path and the folders above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)

"""Looks up what is on disk."""

import threading
from collections import OrderedDict

from canvasdag.store.codec import checksum, decode, label
from canvasdag.store.database import Database
from canvasdag.store.files import ValueFiles
from canvasdag.store.index import FILE_NAME, SLOT_BYTES
from canvasdag.store.notices import Notices
from canvasdag.store.trace import Trace

_DECODED_BYTES = 2 * SLOT_BYTES


class Reader:
    """The traces that it returns are shared: copy one before changing it."""

    def __init__(self, database: Database, files: ValueFiles, notices: Notices) -> None:
        self._database = database
        self._files = files
        self._notices = notices
        self._lock = threading.Lock()
        self._decoded: OrderedDict[int, tuple[Trace, int]] = OrderedDict()
        """Traces and their sizes by checksum, least recently used first."""
        self._decoded_bytes = 0
        self._damaged: set[tuple[int, int]] = set()

    def traces(self, name: str, key: str) -> list[Trace]:
        query = "SELECT id, checksum FROM traces WHERE slot = ? ORDER BY id DESC"
        found = (self._trace(*row) for row in self._database.read(query, label(name, key)))
        return [trace for trace in found if trace and trace.name == name and trace.key == key]

    def latest(self, name: str, folder: str) -> Trace | None:
        query = "SELECT id, checksum FROM traces WHERE place = ? ORDER BY id DESC LIMIT 8"
        found = (self._trace(*row) for row in self._database.read(query, label(name, folder)))
        return next((t for t in found if t and t.name == name and t.folder == folder), None)

    def file_name(self, digest: str) -> str | None:
        names = (name for (name,) in self._database.read(FILE_NAME, digest))
        return next((name for name in names if self._files.exists(digest, name)), None)

    def take_damaged(self) -> set[tuple[int, int]]:
        """The ids and checksums of the bad rows met so far, for the next write to remove."""
        with self._lock:
            damaged, self._damaged = self._damaged, set()
        return damaged

    def _trace(self, row: int, expected: int) -> Trace | None:
        with self._lock:
            if known := self._decoded.get(expected):
                self._decoded.move_to_end(expected)
                return known[0]
        query = "SELECT checksum, CAST(body AS BLOB) FROM traces WHERE id = ?"
        for stored, body in self._database.read(query, row):
            if body is None or checksum(body) != stored:
                self._notices.lost("had a damaged record")
                with self._lock:
                    self._damaged.add((row, expected))
            elif stored == expected and (trace := decode(body)):  # or the id was used again
                self._remember(expected, trace, len(body))
                return trace
        return None

    def _remember(self, key: int, trace: Trace, size: int) -> None:
        with self._lock:
            if key not in self._decoded:
                self._decoded[key] = trace, size
                self._decoded_bytes += size
            while self._decoded_bytes > _DECODED_BYTES and len(self._decoded) > 1:
                self._decoded_bytes -= self._decoded.popitem(last=False)[1][1]

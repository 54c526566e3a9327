"""Values in memory, by digest, with the store behind them."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass

from canvasdag.store import MissingValueError, Store
from canvasdag.values import Fingerprint, intact, project, size_of


@dataclass
class _Entry:
    value: object
    fingerprint: Fingerprint
    size: int
    columns: frozenset[str] | None = None
    """The columns that were loaded, when not all were."""
    unwatched: bool = False
    """It could have been altered unseen, so it is verified before its next use."""


class Memory:
    def __init__(self, store: Store, limit: int, dropped: Callable[[str], None]) -> None:
        """`dropped` is told each digest that leaves memory, with no lock of this class held."""
        self.store = store
        self._dropped = dropped
        self._lock = threading.RLock()
        self._loading: dict[str, threading.Lock] = {}
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._users: Counter[str] = Counter()
        self._size = 0
        self.resize(limit)

    def resize(self, limit: int) -> None:
        self.limit = limit
        self.store.queue_limit = limit // 2
        self.trim()

    def has(self, digest: str) -> bool:
        entry = self._entries.get(digest)
        return (entry is not None and entry.columns is None) or self.store.has(digest)

    def peek(self, digest: str) -> tuple[object, int] | None:
        """The whole value and its size, if it is in memory."""
        entry = self._entries.get(digest)
        if entry is None or entry.columns is not None or entry.unwatched:
            return None
        return entry.value, entry.size

    def put(self, fingerprint: Fingerprint, value: object) -> None:
        self._put(_Entry(value, fingerprint, size_of(value)))

    def get(self, fingerprint: Fingerprint, columns: Collection[str] | None = None) -> object:
        """A value in stored form, or only these columns of it. Raises MissingValueError."""
        digest = fingerprint.digest
        with self._loading.setdefault(digest, threading.Lock()):
            entry = self._entries.get(digest)
            if entry and entry.unwatched:
                entry.unwatched = False
                entry = entry if intact(entry.value, fingerprint, entry.columns) else None
            loaded = entry.columns if entry else frozenset[str]()
            if entry is None or not (loaded is None or (columns and loaded.issuperset(columns))):
                wanted = None if not columns or loaded is None else loaded.union(columns)
                value = self.store.load(digest, wanted)
                entry = _Entry(value, fingerprint, size_of(value), wanted)
            self._put(entry)
        return entry.value if columns is None else project(entry.value, columns)

    def retain(self, digest: str) -> None:
        self._users[digest] += 1

    def release(self, digest: str) -> None:
        """A node no longer holds this value. It stays, for an undo, while there is room."""
        with self._lock:
            self._users[digest] -= 1
            if self._users[digest] > 0:
                return
            del self._users[digest]
            self._loading.pop(digest, None)
            if not self.store.has(digest):
                self._remove(digest)
            elif entry := self._entries.get(digest):
                entry.unwatched = True
                self._entries.move_to_end(digest, last=False)

    def distrust(self) -> None:
        """Someone whom nothing checks can write to shared buffers: verify values before use."""
        for entry in list(self._entries.values()):
            entry.unwatched = True

    def trim(self) -> None:
        """Drop the least recently used values that the store can give back."""
        if self._size <= self.limit:
            return
        dropped = []
        with self._lock:
            for digest in list(self._entries)[:-1]:
                if self._size > self.limit and self.store.has(digest):
                    self._remove(digest)
                    dropped.append(digest)
        for digest in dropped:
            self._dropped(digest)

    def drop_altered(self) -> set[str]:
        """Check every value, since frames share buffers. Returns the digests now gone for good."""
        lost = set()
        for digest, entry in list(self._entries.items()):
            if entry.unwatched or intact(entry.value, entry.fingerprint, entry.columns):
                continue
            with self._lock:
                self._remove(digest)
            self.store.discard(digest)
            self._dropped(digest)
            try:
                self.get(entry.fingerprint)
            except MissingValueError:
                lost.add(digest)
        return lost

    def _put(self, entry: _Entry) -> None:
        with self._lock:
            self._remove(entry.fingerprint.digest)
            self._entries[entry.fingerprint.digest] = entry
            self._size += entry.size

    def _remove(self, digest: str) -> None:
        if entry := self._entries.pop(digest, None):
            self._size -= entry.size

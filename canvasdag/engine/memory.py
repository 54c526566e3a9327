"""Values in memory, by digest, with the store behind them."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from canvasdag.engine.partitions.tables import join
from canvasdag.store import Deferred, Product, Store
from canvasdag.values import Findings, SqlTable, intact, project, size_of

_NEVER_SHARED = 100_000
"""Values of fewer bytes are always copied for their readers."""


@dataclass
class _Entry:
    value: object
    product: Product
    size: int
    columns: frozenset[str] | None = None
    """The columns that were loaded, when not all were."""
    unwatched: bool = False
    """It could have been altered unseen, so it is verified before its next use."""

    @property
    def is_away(self) -> bool:
        return isinstance(self.value, Deferred)

    def covers(self, columns: Collection[str] | None) -> bool:
        return self.columns is None or (columns is not None and self.columns.issuperset(columns))


class Memory:
    def __init__(
        self,
        store: Store,
        limit: int,
        namespace: dict[str, object],
        dropped: Callable[[str, bool], None],
    ) -> None:
        """`dropped` is told each digest that leaves memory, and whether its value was altered."""
        self.store = store
        self._namespace, self._dropped = namespace, dropped
        self._lock = threading.RLock()
        self._loading: dict[str, threading.Lock] = {}
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._users: Counter[str] = Counter()
        self._size = 0
        self.alarms = 0
        """How often buffers were found altered, or came under suspicion."""
        self.exposed = False
        """Whether code outside any node may hold a view of shared buffers."""
        self.sharers: set[object] = set()
        """The runs that hold such a view now."""
        self.shares = 0
        """How many such views runs have ever been given."""
        self.resize(limit)
        _reuse_freed_pages()

    def resize(self, limit: int) -> None:
        self.limit = limit
        self.store.queue_limit = limit // 2
        self.trim()

    def has(self, product: Product) -> bool:
        entry = self._entries.get(product.fingerprint.digest)
        return (entry is not None and entry.covers(None)) or self._is_stored(product)

    def peek(self, product: Product) -> tuple[object, int] | None:
        """The whole value and its size, if it is in memory."""
        entry = self._entries.get(product.fingerprint.digest)
        if entry is None or entry.columns is not None or entry.unwatched or entry.is_away:
            return None
        return entry.value, entry.size

    def holds(self, product: Product, columns: Collection[str]) -> bool:
        entry = self._entries.get(product.fingerprint.digest)
        return entry is not None and not entry.is_away and entry.covers(columns)

    def is_suspect(self, product: Product) -> bool:
        entry = self._entries.get(product.fingerprint.digest)
        return entry is not None and entry.unwatched and not entry.is_away

    def put(self, product: Product, value: object, checked_at: int) -> None:
        """`checked_at` is what `alarms` was before the value was last found intact."""
        size = 0 if isinstance(value, Deferred) else size_of(value)
        self._put(_Entry(value, product, size), checked_at)

    def get(self, product: Product, columns: Collection[str] | None = None) -> object:
        """A value in stored form, or only these columns of it. Raises MissingValueError."""
        digest, checked_at = product.fingerprint.digest, self.alarms
        if (entry := self._entries.get(digest)) and self.is_suspect(product):
            if not self._is_intact(entry):
                self._dropped(digest, True)
                if not _mends_itself(entry):
                    self._remove(digest)
            entry.unwatched = False
        with self._loading.setdefault(digest, threading.Lock()):
            entry = self._entries.get(digest)
            if entry and isinstance(entry.value, Deferred):
                self._remove(digest)
                value = None if self.store.is_written(digest) else entry.value.fetch()
                entry = None if value is None else _Entry(value, product, size_of(value))
            if entry is None or not entry.covers(columns):
                loaded = entry.columns if entry and entry.columns else frozenset[str]()
                entry = self._load(product, None if columns is None else loaded.union(columns))
            self._put(entry, checked_at)
        return entry.value if columns is None else project(entry.value, columns)

    def in_use(self) -> list[str]:
        return list(self._users)

    def retain(self, product: Product) -> None:
        self._users[product.fingerprint.digest] += 1

    def release(self, product: Product) -> None:
        """A node no longer holds this value. It stays, for an undo, while there is room."""
        digest = product.fingerprint.digest
        with self._lock:
            self._users[digest] -= 1
            if self._users[digest] > 0:
                return
            del self._users[digest]
            self._loading.pop(digest, None)
            if product.parts or not self._is_stored(product):
                self._remove(digest)
            elif entry := self._entries.get(digest):
                entry.unwatched = True
                self._entries.move_to_end(digest, last=False)

    def distrust(self) -> None:
        """Someone whom nothing checks can write to shared buffers: verify values before use."""
        with self._lock:
            self.alarms += 1
        for entry in list(self._entries.values()):
            entry.unwatched = entry.unwatched or entry.size > _NEVER_SHARED

    def trim(self) -> None:
        """Drop the least recently used values that the store can give back."""
        if self._size <= self.limit:
            return
        dropped = []
        with self._lock:
            for digest, entry in list(self._entries.items())[:-1]:
                if self._size <= self.limit:
                    break
                if digest not in self._users or self._is_stored(entry.product):
                    self._remove(digest)
                    dropped.append(digest)
        for digest in dropped:
            self._dropped(digest, False)

    def drop_altered(self) -> set[str]:
        """Check every value, since frames share buffers. Returns the digests now gone for good."""
        with self._lock:
            self.alarms += 1
        lost = set()
        for digest, entry in list(self._entries.items()):
            if digest not in self._users:
                entry.unwatched = True
            elif not entry.is_away and not self._is_intact(entry):
                self._dropped(digest, True)
                if _mends_itself(entry):
                    continue
                self._remove(digest)
                self.store.discard(digest)
                if not self._is_stored(entry.product):
                    lost.add(digest)
        return lost

    def _is_intact(self, entry: _Entry) -> bool:
        findings = Findings(self._namespace)
        return intact(entry.value, entry.product.fingerprint, entry.columns, findings=findings)

    def _is_stored(self, product: Product) -> bool:
        if product.parts and all(map(self.store.has, product.parts)):
            return True
        return self.store.has(product.fingerprint.digest)

    def _load(self, product: Product, columns: frozenset[str] | None) -> _Entry:
        if product.parts and not self.store.has(product.fingerprint.digest):
            value, columns = join([self.store.load(part) for part in product.parts]), None
        else:
            value = self.store.load(product.fingerprint.digest, columns)
        return _Entry(value, product, size_of(value), columns)

    def _put(self, entry: _Entry, checked_at: int) -> None:
        with self._lock:
            entry.unwatched |= checked_at != self.alarms and entry.size > _NEVER_SHARED
            self._remove(entry.product.fingerprint.digest)
            self._entries[entry.product.fingerprint.digest] = entry
            self._size += entry.size

    def _remove(self, digest: str) -> None:
        with self._lock:
            if entry := self._entries.pop(digest, None):
                self._size -= entry.size


def _reuse_freed_pages() -> None:
    """Kept values leave no gaps in the heap, so temporary arrays would fault in fresh pages.

    glibc keeps spare pages up to twice the largest block (of under 32 MB) that it has seen freed.
    """
    np.empty(31 << 20, np.uint8)


def _mends_itself(entry: _Entry) -> bool:
    """Only a SQL result's pandas form can be altered, and checking it makes it anew."""
    return isinstance(entry.value, SqlTable)

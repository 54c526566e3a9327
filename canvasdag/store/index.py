"""The index's tables, and every change to them.

Value files are placed and removed only inside a write transaction. So a writer that finds a file
with no row knows that nobody is about to add one.
"""

import sqlite3
import time
from collections.abc import Iterable

from canvasdag.store.codec import Row
from canvasdag.store.files import Staged, ValueFiles

SLOT_TRACES = 1000
SLOT_BYTES = 32_000_000
"""With SLOT_TRACES, the bound on the traces of one name and key."""
FILE_NAME = "SELECT name FROM files WHERE digest = ?"

_ROW_OVERHEAD = 250
_SWEEP_SECONDS = 24 * 3600

SCHEMA = (
    "CREATE TABLE traces (id INTEGER PRIMARY KEY, slot, place, inputs, result, checksum, "
    "size, used, body)",
    "CREATE INDEX traces_by_slot ON traces (slot, inputs, result, checksum, size, used)",
    "CREATE INDEX traces_by_place ON traces (place)",
    "CREATE INDEX traces_by_use ON traces (used)",
    "CREATE TABLE files (digest PRIMARY KEY, name, size) WITHOUT ROWID",
    "CREATE TABLE products (trace, digest, PRIMARY KEY (trace, digest)) WITHOUT ROWID",
    "CREATE INDEX products_by_digest ON products (digest)",
    "CREATE TABLE totals (bytes, swept)",
    *(
        f"CREATE TRIGGER {table}_{event.lower()} AFTER {event} ON {table} "
        f"BEGIN UPDATE totals SET bytes = bytes {change}.size; END"
        for table in ("traces", "files")
        for event, change in (("INSERT", "+ new"), ("DELETE", "- old"))
    ),
)
USAGE = (
    "SELECT (SELECT count(*) FROM traces), (SELECT count(*) FROM files), "
    "(SELECT total(size) FROM traces) + (SELECT total(size) FROM files)"
)


def space_for_row(row: Row) -> int:
    return len(row.body) + _ROW_OVERHEAD


class Transaction:
    """Changes to the index and to the files that it names. End them with `trim`."""

    def __init__(self, connection: sqlite3.Connection, files: ValueFiles) -> None:
        self._run = connection.execute
        self._files = files
        self._loose: set[str] = set()
        """Digests that may have lost their last trace."""
        self.freed = 0

    def has_file(self, digest: str) -> bool:
        rows = self._run(FILE_NAME, (digest,)).fetchall()
        return any(self._files.exists(digest, name) for (name,) in rows)

    def add_file(self, digest: str, staged: Staged) -> None:
        self._remove_file(digest)
        self._files.place(staged)
        self._run("INSERT INTO files VALUES (?, ?, ?)", (digest, staged.name, staged.size))

    def add_trace(self, row: Row, used: int) -> None:
        """It replaces a trace with the same inputs, and the slot's least used past the bound."""
        query = "SELECT id FROM traces WHERE slot = ? AND inputs = ?"
        for (old,) in self._run(query, (row.slot, row.inputs)).fetchall():
            self.remove_trace(old)
        self._make_room(row)
        labels = (row.slot, row.place, row.inputs, row.result, row.checksum)
        new = self._run(
            "INSERT INTO traces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*labels, space_for_row(row), used, row.body),
        ).lastrowid
        for digest in row.digests:
            self._run("INSERT INTO products VALUES (?, ?)", (new, digest))

    def touch(self, slot: int, result: int, used: int) -> None:
        self._run("UPDATE traces SET used = ? WHERE slot = ? AND result = ?", (used, slot, result))

    def remove_trace(self, trace: int) -> None:
        sizes = self._run("SELECT total(size) FROM traces WHERE id = ?", (trace,)).fetchone()
        if not self._run("DELETE FROM traces WHERE id = ?", (trace,)).rowcount:
            raise sqlite3.DatabaseError("an index names a row that does not exist")
        self.freed += int(sizes[0])
        products = self._run("SELECT digest FROM products WHERE trace = ?", (trace,))
        self._loose.update(digest for (digest,) in products)
        self._run("DELETE FROM products WHERE trace = ?", (trace,))

    def remove_damaged(self, rows: Iterable[tuple[int, int]]) -> None:
        """Remove traces by their ids and the checksums that they failed."""
        query = "SELECT id FROM traces WHERE id = ? AND checksum IS ?"
        for row in rows:
            if self._run(query, row).fetchall():
                self.remove_trace(row[0])

    def trim(self, limit: int) -> None:
        """Evict the least recently used traces, and the files that no trace names any more."""
        self._remove_loose_files()
        while self._total() > limit:
            oldest = self._run("SELECT id FROM traces ORDER BY used, id LIMIT 1").fetchall()
            if not oldest:
                self.sweep()
                break
            self.remove_trace(oldest[0][0])
            self._remove_loose_files()

    def sweep(self) -> None:
        """Make the files, their rows and the total agree, as they may not after a kill."""
        on_disk = set(self._files.names())
        self._run("DELETE FROM products WHERE trace NOT IN (SELECT id FROM traces)")
        query = "SELECT digest, name, digest IN (SELECT digest FROM products) FROM files"
        for digest, name, wanted in self._run(query).fetchall():
            if not wanted or name not in on_disk:
                self._remove_file(digest)
            on_disk.discard(name)
        self.freed += sum(map(self._files.remove, on_disk))
        *_, size = self._run(USAGE).fetchone()
        self._run("DELETE FROM totals")
        self._run("INSERT INTO totals VALUES (?, ?)", (int(size), time.time()))

    def sweep_if_due(self) -> None:
        """Sweep once a day. A new index is due at once, which clears up after the one before."""
        query = "SELECT 1 FROM totals WHERE abs(? - swept) < ?"
        if not self._run(query, (time.time(), _SWEEP_SECONDS)).fetchall():
            self.sweep()

    def clear(self) -> None:
        self.freed += int(self._run("SELECT total(size) FROM traces").fetchone()[0])
        self._run("DELETE FROM traces")
        self.sweep()

    def _total(self) -> float:
        return float(self._run("SELECT total(bytes) FROM totals").fetchone()[0])

    def _make_room(self, row: Row) -> None:
        query = "SELECT count(*), total(size) FROM traces WHERE slot = ?"
        while True:
            count, size = self._run(query, (row.slot,)).fetchone()
            if not count or (count < SLOT_TRACES and size + space_for_row(row) <= SLOT_BYTES):
                return
            oldest = "SELECT id FROM traces WHERE slot = ? ORDER BY used, id LIMIT 1"
            self.remove_trace(self._run(oldest, (row.slot,)).fetchone()[0])

    def _remove_loose_files(self) -> None:
        while self._loose:
            digest = self._loose.pop()
            query = "SELECT 1 FROM products WHERE digest = ? LIMIT 1"
            if not self._run(query, (digest,)).fetchall():
                self._remove_file(digest)

    def _remove_file(self, digest: str) -> None:
        for (name,) in self._run(FILE_NAME, (digest,)).fetchall():
            self.freed += self._files.remove(name)
            self._run("DELETE FROM files WHERE digest = ?", (digest,))

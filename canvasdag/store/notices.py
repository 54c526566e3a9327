"""The lines that the store says to the user."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue


def cause_of(error: BaseException) -> str:
    """An error as a phrase on one line."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return " ".join(text.split()).rstrip(".") or type(error).__name__


class Notices:
    """Lines are added under any lock, and delivered once no lock is held."""

    def __init__(self, directory: Path, notify: Callable[[str], None]) -> None:
        self._directory = directory
        self._notify = notify
        self._topics: dict[str, object] = {}
        self._lines: SimpleQueue[str] = SimpleQueue()

    def add(self, line: str, topic: str = "") -> None:
        """Only the first line on each topic is kept."""
        mine = object()
        if self._topics.setdefault(topic or line, mine) is mine:
            self._lines.put(line)

    def unwritable(self, error: BaseException) -> None:
        self.add(
            f"The cache in {self._directory} cannot be written ({cause_of(error)}). "
            "New results stay in memory until it can.",
            topic="unwritable",
        )

    def lost(self, what_happened: str) -> None:
        """`what_happened` completes "the cache ...", as in "was deleted"."""
        self.add(
            f"The cache in {self._directory} {what_happened}. "
            "What was lost is computed again when needed.",
            topic="lost",
        )

    def deliver(self) -> None:
        while not self._lines.empty():
            # A listener that fails must not stop a write or reach the user's cell.
            with suppress(Exception):
                self._notify(self._lines.get_nowait())

"""What `canvasdag run` prints: a line for each node, and on a terminal also what is running."""

import os
import re
import shutil
import time
from typing import Any, TextIO

from canvasdag.cli.outcome import Outcome

_COLOURS = {"ran": 32, "reused": 32, "failed": 31, "running": 34}
_ESCAPES = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Without colours, or any other character that a terminal would obey."""
    return _ESCAPES.sub("", text)


class Console:
    def __init__(self, stream: TextIO, *, live: bool, colour: bool) -> None:
        self._stream, self._live, self._colour = stream, live, colour
        self._began = time.monotonic()
        self._states: dict[str, str] = {}
        self._running: dict[str, str] = {}
        self._cell = ""

    def cell(self, number: int, count: int) -> None:
        self._cell = f"cell {number}/{count}"
        self.tick()

    def node(self, node: dict[str, Any]) -> None:
        name, state = node["name"], node["state"]
        before, self._states[name] = self._states.get(name), state
        if state == "streaming":
            self._running[name] = f"{name} ({node['summary']})" if node["summary"] else name
            if before != state and not self._live:
                self._line("running", f"{name}: {node['reason']}")
        else:
            self._running.pop(name, None)
        if state == "error" and before != state:
            self._line("failed", f"{name}: {node['reason']}")
        elif state == "success" and before == "streaming":
            why = f": {node['reason']}" if self._live else ""
            self._line("ran", f"{name} in {node['seconds']:.2f} s ({node['summary']}){why}")
        elif state == "success" and before != state:
            self._line("reused", f"{name} ({node['summary']})")

    def note(self, text: str) -> None:
        self._line("note", text)

    def tick(self) -> None:
        """Redraw the last line of a terminal."""
        if self._live:
            running = f", running {', '.join(self._running.values())}" if self._running else ""
            text = f"{time.monotonic() - self._began:.0f} s: {self._cell or 'starting'}{running}"
            self._write(plain(text)[: shutil.get_terminal_size().columns - 1])

    def close(self) -> None:
        self._write("")
        self._live = False

    def summary(self, outcome: Outcome) -> None:
        counts = ", ".join(f"{count} {word}" for word, count in outcome.counts().items() if count)
        lead = "stopped: " if outcome.error else ""
        self._write(f"{lead}{counts or 'no nodes'} in {outcome.seconds:.1f} s\n")

    def _line(self, word: str, text: str) -> None:
        lead = f"\x1b[{_COLOURS.get(word, 0)}m{word:7}\x1b[0m" if self._colour else f"{word:7}"
        self._write(f"{lead} {' '.join(plain(text).split())}\n")
        self.tick()

    def _write(self, text: str) -> None:
        try:
            print(f"\r\x1b[K{text}" if self._live else text, end="", file=self._stream, flush=True)
        except OSError:  # a reader such as `head` has left, which is no reason to stop the work
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())

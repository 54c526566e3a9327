"""Keeps each node's prints and displays apart, also when several nodes run at once."""

import base64
import json
import re
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from canvasdag.store import Output

STDERR = "application/vnd.jupyter.stderr"
_OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\r\n])", re.MULTILINE)

current_log: ContextVar["OutputLog | None"] = ContextVar("canvasdag_log", default=None)


class _Text:
    def __init__(self, stream: str) -> None:
        self.stream = stream
        self.chunks: list[str] = []

    def output(self) -> Output:
        text = "".join(self.chunks)
        if "\r" in text:  # a progress bar: keep only what a terminal would still show
            text = _OVERWRITTEN.sub("", text)
        self.chunks = [text]
        text = text.encode(errors="backslashreplace").decode().removesuffix("\n")
        data = {"text/plain": text} | ({STDERR: text} if self.stream == "stderr" else {})
        return {"data": data, "metadata": {}}


class OutputLog:
    """The outputs of one run, in order."""

    def __init__(self, changed: Callable[[], None], *, echo: bool = False) -> None:
        self.echo = echo
        """Whether prints also go to the real stream."""
        self.closed = False
        self.writes = 0
        self._changed = changed
        self._lock = threading.RLock()
        self._items: list[_Text | Output] = []
        self._by_id: dict[str, list[int]] = {}
        self._clear_next = False

    def write(self, stream: str, text: str) -> None:
        if not text:
            return
        with self._lock:
            self._make_room()
            last = self._items[-1] if self._items else None
            if not (isinstance(last, _Text) and last.stream == stream):
                self._items.append(last := _Text(stream))
            last.chunks.append(text)
            self.writes += 1
        self._changed()

    def display(self, output: Output, display_id: str = "") -> None:
        with self._lock:
            self._make_room()
            if display_id:
                self._by_id.setdefault(display_id, []).append(len(self._items))
            self._items.append(output)
        self._changed()

    def update(self, output: Output, display_id: str) -> bool:
        """Replace an earlier display, and say whether there was one."""
        with self._lock:
            positions = self._by_id.get(display_id, [])
            for position in positions:
                self._items[position] = output
        self._changed()
        return bool(positions)

    def clear(self, *, wait: bool) -> None:
        with self._lock:
            self._clear_next = True
            if not wait:
                self._make_room()
        self._changed()

    def replace(self, outputs: list[Output], *, final: bool) -> None:
        """For a run in another process, which sends all its outputs each time."""
        with self._lock:
            if self.closed:
                return
            self._items, self.closed = list(outputs), final
        for output in outputs if final and self.echo else ():
            stream = sys.stderr if STDERR in output["data"] else sys.stdout
            print(output["data"]["text/plain"], file=stream)
        self._changed()

    def outputs(self) -> list[Output]:
        with self._lock:
            return [item.output() if isinstance(item, _Text) else item for item in self._items]

    def _make_room(self) -> None:
        if self._clear_next:
            self._items, self._by_id, self._clear_next = [], {}, False


def as_output(data: dict[str, Any], metadata: dict[str, Any] | None) -> Output:
    """A copy in plain JSON, so that it can be stored and cannot change."""
    if not metadata and all(isinstance(value, str) for value in data.values()):
        return {"data": dict(data), "metadata": {}}
    text = json.dumps({"data": data, "metadata": metadata or {}}, default=_jsonable)
    output: Output = json.loads(text)
    return output


def _jsonable(value: object) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    from jupyter_client.jsonutil import json_default

    return json_default(value)


def open_log() -> OutputLog | None:
    """The log of the node whose code is running here, if any."""
    log = current_log.get()
    return None if log is None or log.closed else log


class _RoutedWrite:
    def __init__(self, stream: str, write: Callable[[str], Any]) -> None:
        self.stream, self.write = stream, write

    def __call__(self, text: str) -> Any:
        log = open_log()
        if log is None or not isinstance(text, str):
            return self.write(text)
        log.write(self.stream, text)
        return self.write(text) if log.echo else len(text)


def route_streams() -> None:
    """Send what nodes print to their logs.

    The streams themselves stay in place, so logging handlers that hold them are routed too.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if hasattr(stream, "__dict__") and not isinstance(stream.write, _RoutedWrite):
            stream.write = _RoutedWrite(name, stream.write)


def restore_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream.write, _RoutedWrite):
            vars(stream)["write"] = stream.write.write

"""Replaces compiled functions in their modules, for only as long as some node runs."""

import threading
from collections.abc import Iterable
from types import ModuleType
from typing import NamedTuple

from canvasdag.inputs.hooks.callers import Hook


class _Swap(NamedTuple):
    owner: object
    name: str
    original: object
    stand_in: object
    hook: Hook | None


class Swaps:
    """Attributes that hold something else while any node runs."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._entries: list[_Swap] = []
        self._runs = 0

    def add(self, owner: object, name: str, stand_in: object, hook: Hook | None = None) -> None:
        with self._lock:
            self._entries.append(_Swap(owner, name, getattr(owner, name), stand_in, hook))
            if self._runs:
                setattr(owner, name, stand_in)

    def add_aliases(self, module: ModuleType) -> None:
        """Swap these functions too in a module that has imported them by name."""
        with self._lock:
            known = {id(entry.original): entry for entry in self._entries}
            known |= {id(entry.stand_in): entry for entry in self._entries}
            done = {entry.name for entry in self._entries if entry.owner is module}
            for name, value in list(vars(module).items()):
                if (entry := known.get(id(value))) and name not in done:
                    setattr(module, name, entry.original)
                    self.add(module, name, entry.stand_in, entry.hook)

    def enter(self) -> None:
        with self._lock:
            self._runs += 1
            for owner, name, original, stand_in, _ in self._entries:
                if getattr(owner, name, None) is original:
                    setattr(owner, name, stand_in)

    def rest(self, hook: Hook) -> None:
        """The only run needs this hook no more. The next one to start brings it back."""
        with self._lock:
            if self._runs == 1:
                _restore(entry for entry in self._entries if entry.hook is hook)

    def leave(self) -> None:
        with self._lock:
            self._runs -= 1
            if not self._runs:
                _restore(self._entries)

    def clear(self) -> None:
        with self._lock:
            _restore(self._entries)
            self._entries.clear()


def _restore(entries: Iterable[_Swap]) -> None:
    for owner, name, original, stand_in, _ in entries:
        if getattr(owner, name, None) is stand_in:
            setattr(owner, name, original)


swaps = Swaps()

"""Sees each module load, to hook libraries as they arrive and to know what a local module ran."""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from canvasdag.inputs.hooks.patching import reroute, undo

waiting: dict[str, Callable[[ModuleType], None]] = {}
"""What to do once each of these libraries is imported."""


class _Loading:
    """Wraps the import system's last step, in any thread."""

    @staticmethod
    def recorder() -> None:
        return None

    def __init__(self, load: FunctionType) -> None:
        self._load = load

    def original(self, spec: ModuleSpec, *rest: Any) -> Any:
        module = self._load(spec, *rest)
        _arrived(spec.name)
        return module


def _arrived(name: str) -> None:
    if install := waiting.pop(name, None):
        install(sys.modules[name])


def install(libraries: dict[str, Callable[[ModuleType], None]]) -> None:
    waiting.update(libraries)
    undo.callback(waiting.clear)
    reroute(vars(importlib)["_bootstrap"]._load_unlocked, _Loading)
    for name in libraries.keys() & sys.modules.keys():
        if not getattr(sys.modules[name].__spec__, "_initializing", False):
            _arrived(name)

"""Sees each module load, to hook libraries as they arrive and to know what a local module read."""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

from canvasdag.inputs import modules
from canvasdag.inputs.files import File
from canvasdag.inputs.hooks.callers import Call
from canvasdag.inputs.hooks.patching import reroute, undo, watch
from canvasdag.inputs.hooks.swaps import swaps
from canvasdag.inputs.libraries import is_local
from canvasdag.inputs.origins import is_installed
from canvasdag.inputs.recorder import Recorder, active, recording

_waiting: dict[str, Callable[[ModuleType], None]] = {}
"""What to do once each of these libraries is imported."""


class _Loading:
    """Wraps the import system's last step, in any thread."""

    @staticmethod
    def recorder() -> None:
        return None

    def __init__(self, load: FunctionType) -> None:
        self._load = load

    def original(self, spec: ModuleSpec) -> Any:
        recorder = active.get()
        with recording(None):
            is_watched = recorder is not None and recorder.listening and is_local(spec)
        module = self._load_local(spec, recorder) if recorder and is_watched else self._load(spec)
        with recording(None):
            modules.note_loaded(spec.name)
            _arrived(spec.name)
        return module

    def _load_local(self, spec: ModuleSpec, outer: Recorder) -> Any:
        # What the import reads belongs to the module, which keeps it until it is reloaded.
        own, source = Recorder(outer.world, outer.read_global), modules.ModuleSource(spec.name)
        own.read(source)
        own.listening = 1
        try:
            with recording(own):
                module = self._load(spec)
        except BaseException:
            outer.inputs.update(own.inputs)  # so that the node runs again once it is mended
            raise
        finally:
            own.listening = 0
        with recording(None):
            if not own.finish() and not own.volatile and isinstance(module, ModuleType):
                modules.note_import(module, own.inputs)
            _record(spec.name, outer)
        return module


def _arrived(name: str) -> None:
    if install := _waiting.pop(name, None):
        install(sys.modules[name])


def _record(name: str, recorder: Recorder) -> None:
    for source in modules.module_inputs([name]):
        recorder.read(source)
        if recorder.inputs[source] == modules.LOCAL:
            modules.record_package(source.key, recorder)
    watch_aliases()


def _imported_by_name(recorder: Recorder, call: Call) -> None:
    # pandas loads its optional dependencies this way, each time that it uses one.
    if call.consumer() in (None, "pandas") and not (name := call.argument(0, "name")).startswith(
        "."
    ):
        _record(name, recorder)


def _reloaded(recorder: Recorder, call: Call) -> None:
    recorder.read(modules.ModuleSource(call.argument(0, "module").__name__))


def _loaded_by_path(recorder: Recorder, call: Call) -> None:
    if not is_installed(path := call.args[0].get_filename()):
        recorder.read(File(path))


def watch_aliases() -> None:
    """After `from time import time`, a local module holds a function that no patch reaches."""
    while modules.unhooked:
        swaps.add_aliases(modules.unhooked.popitem()[1])


def install(libraries: dict[str, Callable[[ModuleType], None]]) -> None:
    _waiting.update(libraries)
    undo.callback(_waiting.clear)
    reroute(vars(importlib)["_bootstrap"]._load_unlocked, _Loading)
    watch(importlib, "import_module", _imported_by_name)
    watch(importlib, "reload", _reloaded)
    watch(SourceFileLoader, "get_code", _loaded_by_path)
    for name in libraries.keys() & sys.modules.keys():
        if not getattr(sys.modules[name].__spec__, "_initializing", False):
            _arrived(name)

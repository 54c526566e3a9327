"""Libraries and local modules as inputs."""

import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from types import CodeType, ModuleType
from typing import Any

from canvasdag.inputs import connections, memos
from canvasdag.inputs.base import MISSING, Input, World
from canvasdag.inputs.connections.probes import database_behind, is_engine
from canvasdag.inputs.libraries import (
    find_spec,
    installed_version,
    is_local,
    loaded_version,
    places_of,
    required_releases,
)
from canvasdag.inputs.loaded import Outline, Sight, outline_of, see
from canvasdag.inputs.recorder import Recorder, SharedState
from canvasdag.inputs.settings import PlotStyle
from canvasdag.inputs.stamps import Stamp, file_digest, freshness, stamp_of, text_digest
from canvasdag.values.digesting.bytecode import digest_code

LOCAL = "local"
_NOT_IMPORTED = "not imported"
_THEMED = ("altair", "plotly")

_versions: dict[str, tuple[ModuleType, str]] = {}
_not_imported: dict[str, tuple[list[str], str, Stamp | None, str]] = {}
_code_digests: dict[str, str] = {}
_weights: dict[Input, int] = {}
_packages: dict[str, tuple[int, list[str]]] = {}

unhooked: dict[str, ModuleType] = {}
"""Local modules in which hooks have yet to look for aliases of compiled functions."""


def module_inputs(names: Iterable[str]) -> list[Input]:
    """The inputs that stand for the use of these modules."""
    packages = dict.fromkeys(name.partition(".")[0] for name in names)
    return [
        _shared(Module, name)
        for name in packages
        if name not in sys.stdlib_module_names and name not in ("__main__", "canvasdag")
    ]


@cache
def _shared(kind: type[Input], name: str) -> Input:
    """Every trace holds these, and the garbage collector would have to visit each copy."""
    return kind(name)


class Module(SharedState):
    """A library's version, as this process runs it. For a local package, its modules follow."""

    def observe(self, world: World) -> str:
        return self.version()

    def version(self) -> str:
        module = sys.modules.get(self.key)
        known = _versions.get(self.key)
        if known is not None and known[0] is module:
            return known[1]
        if module is None:
            return self._on_disk()
        spec = getattr(module, "__spec__", None)
        if spec is None or is_local(spec):
            return LOCAL
        _versions[self.key] = module, loaded_version(spec, vars(module).get("__version__"))
        return _versions[self.key][1]

    def _on_disk(self) -> str:
        folders, origin, stamp, version = _not_imported.get(self.key, ([], "", None, ""))
        if stamp is not None and folders == sys.path and stamp_of(origin) == stamp:
            return version
        spec = find_spec(self.key)
        if spec is None or is_local(spec):
            return MISSING if spec is None else LOCAL
        origin, version = spec.origin or "", installed_version(spec)
        stamp = stamp_of(origin)  # an upgrade writes the file anew
        _not_imported[self.key] = [*sys.path], origin, None if freshness(stamp) else stamp, version
        return version

    def on_read(self, recorder: Recorder) -> None:
        if recorder.inputs[self] == LOCAL:
            record_package(self.key, recorder)
            # A node beside this one may be the one that imports a part of it.
            recorder.at_finish.append(partial(record_package, self.key, recorder))
            return
        recorder.read(_shared(Requirements, self.key))
        if self.key in _THEMED:
            recorder.read(PlotStyle(self.key))

    def describe(self, world: World) -> str:
        return f"module `{self.key}`"


class Requirements(Input):
    """The versions of the libraries that a library needs."""

    def observe(self, world: World) -> str:
        return requirements_of(self.key)

    def describe(self, world: World) -> str:
        return f"the dependencies of `{self.key}`"


def requirements_of(name: str) -> str:
    return _requirements(name, Module(name).version())


@cache
def _requirements(name: str, version: str) -> str:
    spec = getattr(sys.modules.get(name), "__spec__", None) or find_spec(name)
    return MISSING if spec is None else required_releases(spec)


def note_loaded(name: str) -> None:
    """A library that was last seen on disk has just been imported, so that is its version."""
    module = sys.modules.get(name) if name in _not_imported else None
    if module and (spec := getattr(module, "__spec__", None)) and not is_local(spec):
        _versions[name] = module, installed_version(spec)


class ModuleSource(Input):
    """The code that importing or reloading a local module now would run."""

    def observe(self, world: World) -> str:
        spec = find_spec(self.key)
        if spec is None or not spec.has_location:
            return MISSING
        text = file_digest(places_of(spec)[0])
        if text not in _code_digests:
            loader: Any = spec.loader
            try:
                code = loader.source_to_code(loader.get_data(spec.origin), spec.origin)
            except (AttributeError, OSError, SyntaxError, ValueError):
                code = None
            _code_digests[text] = digest_code(code) if isinstance(code, CodeType) else text
        return text_digest(spec.origin, _code_digests[text])  # it may read files beside itself

    def describe(self, world: World) -> str:
        return f"module `{self.key}`"


@dataclass(frozen=True)
class _Import:
    """A node imported this module, so after a restart it need not be there to be checked."""

    module: ModuleType
    reads: list[tuple[str, str, str]]
    digests: dict[str, str]
    """Of its code, under "", and of each piece of data, as the import left them."""


_imports: dict[str, _Import] = {}


def note_import(module: ModuleType, reads: dict[Input, str]) -> None:
    outline = outline_of(module)
    digests = {path: _see_data(module, path).digest for path in outline.data}
    listed = [(type(source).__name__, source.key, seen) for source, seen in reads.items()]
    _imports[module.__name__] = _Import(module, listed, digests | {"": outline.digest})


class _Part(SharedState):
    """Part of a local module in memory.

    The key is JSON: the module, a path in it, and if a node imported it, the digest that the
    import gave and what the import read.
    """

    @cached_property
    def _fields(self) -> tuple[str, str, str, dict[Input, str]]:
        name, path, imported, reads = json.loads(self.key)
        return name, path, imported, {Input.restore(kind, key): seen for kind, key, seen in reads}

    def observe(self, world: World) -> str:
        name, _, imported, reads = self._fields
        module = sys.modules.get(name)
        if module is not None and _is_ready(module):
            return self._observe_in(module)
        same = imported and all(source.observe(world) == seen for source, seen in reads.items())
        return imported if same else _NOT_IMPORTED

    def _observe_in(self, module: ModuleType) -> str:
        raise NotImplementedError


class ModuleCode(_Part):
    def _observe_in(self, module: ModuleType) -> str:
        return outline_of(module).digest

    def describe(self, world: World) -> str:
        return f"module `{self._fields[0]}`"


class ModuleData(_Part):
    def _observe_in(self, module: ModuleType) -> str:
        sight = _see_data(module, self._fields[1])
        _weights[self] = sight.findings.weight
        return sight.digest

    def cost(self) -> int:
        return _weights.get(self, 0)

    def on_read(self, recorder: Recorder) -> None:
        name, path = self._fields[:2]
        _record_sight(_see_data(sys.modules[name], path), f"{name}.{path}", recorder)

    def describe(self, world: World) -> str:
        return f"`{self._fields[0]}.{self._fields[1]}`"


def record_package(package: str, recorder: Recorder) -> None:
    """Record each module of a local package that is loaded, and what those use."""
    count, names = _packages.get(package, (0, []))
    if count != len(sys.modules) or not all(name in sys.modules for name in names):
        names = [name for name in list(sys.modules) if name.partition(".")[0] == package]
        _packages[package] = len(sys.modules), names
    for name in names:
        module = sys.modules.get(name)
        if isinstance(module, ModuleType) and _is_ready(module) and module not in recorder.notes:
            recorder.notes[module] = True
            _record_module(name, outline_of(module), recorder)


def _record_module(name: str, outline: Outline, recorder: Recorder) -> None:
    made = _imports.get(name)
    if made is None or made.module is not outline.module:
        made = _Import(outline.module, [], {})
    unhooked[name] = outline.module
    recorder.read(ModuleCode(json.dumps([name, "", made.digests.get("", ""), made.reads])))
    for path in outline.data:
        recorder.read(ModuleData(json.dumps([name, path, made.digests.get(path, ""), []])))
    for path, sight in outline.sights.items():
        _record_sight(sight, f"{name}.{path}", recorder)
    for helper in outline.memos:
        memos.register(helper, Module(name.partition(".")[0]))
    for source in module_inputs(sorted(outline.modules)):
        recorder.read(source)


def _record_sight(sight: Sight, name: str, recorder: Recorder) -> None:
    if sight.obstacle and recorder.notes.setdefault(Sight, name) == name:  # one cause is enough
        recorder.mark_volatile(f"may read `{name}`, which holds {sight.obstacle}")
    for connection in sight.connections:
        database = database_behind(connection)
        # A hook sees whether an engine is used, which spares the module's other users.
        if not (is_engine(connection) and database and database.is_server):
            connections.record_use(connection, recorder, by_python=True)
    for source in module_inputs(sorted(sight.findings.modules)):
        recorder.read(source)


def _see_data(module: ModuleType, path: str) -> Sight:
    value: object = module
    for part in path.split("."):
        value = getattr(value, "__dict__", {}).get(part, MISSING)
    return see(value, module.__name__)


def _is_ready(module: ModuleType) -> bool:
    return not getattr(vars(module).get("__spec__"), "_initializing", False)

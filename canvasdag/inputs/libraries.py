"""Finds modules without importing them, and the versions of those that are installed."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec
from itertools import takewhile
from pathlib import Path

from canvasdag.inputs.origins import is_installed, providing, records_in
from canvasdag.inputs.settings import PROCESS
from canvasdag.inputs.stamps import Stamp, file_digest, freshness, stamp_of, text_digest

_REQUIRED = re.compile(r"^Requires-Dist: *([\w.-]+)(?!.*\bextra\b)", re.MULTILINE)
_specs: dict[str, tuple[object, ModuleSpec | None]] = {}


def find_spec(name: str) -> ModuleSpec | None:
    """What importing this module now would load. No package above it is imported."""
    parent, folders = name.rpartition(".")[0], None
    if parent:
        above = find_spec(parent)
        if above is None or above.submodule_search_locations is None:
            return None
        folders = list(above.submodule_search_locations)
    stamps = [stamp_of(folder or os.curdir) for folder in folders or sys.path]
    state = stamps, len(sys.meta_path)
    if name in _specs and _specs[name][0] == state:
        return _specs[name][1]
    spec = _ask_finders(name, folders)
    if not any(map(freshness, stamps)):
        _specs[name] = state, spec
    return spec


def _ask_finders(name: str, folders: Sequence[str] | None) -> ModuleSpec | None:
    for finder in sys.meta_path:
        with suppress(ImportError, AttributeError, KeyError, ValueError):
            if (spec := finder.find_spec(name, folders)) is not None:
                return spec
    return None


def places_of(spec: ModuleSpec) -> list[str]:
    """A module's file, or the folders of a namespace package."""
    if spec.has_location and spec.origin:
        return [spec.origin]
    try:
        return [os.path.join(folder, "") for folder in spec.submodule_search_locations or ()]
    except KeyError:  # its parent is not imported
        return []


def is_local(spec: ModuleSpec) -> bool:
    """Whether it is the user's own code: beside the notebook, or installed as editable."""
    return not all(map(is_installed, places_of(spec)))


def installed_version(spec: ModuleSpec) -> str:
    """The releases on disk that provide a top-level module."""
    records = _records_of(spec)
    return " ".join(map(_release, records) if records else map(file_digest, places_of(spec)))


def _records_of(spec: ModuleSpec) -> list[Path]:
    found = []
    for place in places_of(spec):
        folder = os.path.dirname(place)
        site = folder if spec.submodule_search_locations is None else os.path.dirname(folder)
        found += _owners(spec.name, site, stamp_of(site), not spec.has_location)
    return found


def loaded_version(spec: ModuleSpec, claimed: object) -> str:
    """The same for a module that was imported at some unknown time. It may say its version."""
    version = installed_version(spec)
    # An installer makes the record's folder anew. Files may be links that other installs touch.
    stamps = [stamp_of(str(path)) for path in _records_of(spec) or places_of(spec)]
    if all(stamp and stamp.ctime < _process_start() for stamp in stamps):
        return version
    # It was installed while this process ran: before or after the import?
    is_current = isinstance(claimed, str) and f"-{claimed} " in f"{version} " and "+" not in version
    return version if is_current else text_digest(PROCESS, version)


def required_releases(spec: ModuleSpec) -> str:
    """A digest of the releases that a library requires, directly or not, without its extras."""
    records = _records_of(spec)
    own = len(records)
    installed: dict[str, str] = {}
    for site in dict.fromkeys(str(record.parent) for record in records):
        installed |= _records_by_name(site, stamp_of(site))
    for record in records:
        with suppress(OSError), open(record / "METADATA", errors="replace") as file:
            headers = "".join(takewhile(str.strip, file))
            required = (installed.get(_normal(name)) for name in _REQUIRED.findall(headers))
            records.extend(dict.fromkeys(Path(r) for r in required if r and Path(r) not in records))
    stamps = [stamp_of(str(record)) for record in records[own:]]
    # One that was installed while this process ran may be loaded in its older version.
    is_settled = all(stamp and stamp.ctime < _process_start() for stamp in stamps)
    return text_digest(sorted(map(_release, records[own:])), "" if is_settled else PROCESS)


@lru_cache(maxsize=16)
def _records_by_name(site: str, stamp: Stamp | None) -> dict[str, str]:
    return {_normal(entry.partition("-")[0]): f"{site}/{entry}" for entry in records_in(site)}


def _normal(distribution: str) -> str:
    return distribution.replace("-", "_").replace(".", "_").lower()


@cache
def loaded_file(path: str) -> str:
    """A digest of the compiled module that this process loaded from a path."""
    stamp = stamp_of(path)
    return file_digest(path) if stamp and stamp.ctime < _process_start() else PROCESS


@cache
def _process_start() -> float:
    import psutil

    return psutil.Process().create_time() * 1e9


@lru_cache(maxsize=512)
def _owners(name: str, site: str, stamp: Stamp | None, is_namespace: bool) -> list[Path]:
    records, plain = records_in(site), name.lower().strip("_")
    owners = [entry for entry in records if entry.lower().partition("-")[0] == plain]
    if is_namespace or not owners:
        alike = [] if is_namespace else [entry for entry in records if plain[-4:] in entry.lower()]
        owners = providing(name, site, alike) or providing(name, site, records)
    return [Path(site, owner) for owner in sorted(owners)]


def _release(record: Path) -> str:
    # What is installed from a folder or a repository can change under one version number.
    is_direct = (record / "direct_url.json").exists()
    return record.stem + (f"+{file_digest(str(record / 'RECORD'))}" if is_direct else "")

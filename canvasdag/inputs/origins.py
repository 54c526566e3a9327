"""Tells users' own code and data from what was installed."""

import os
import re
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_OWN_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_SITE_FOLDERS = tuple(f"{os.sep}{name}{os.sep}" for name in ("site-packages", "dist-packages"))
_SYSTEM_FOLDERS = (
    *("/proc/", "/sys/", "/dev/", "/etc/ssl/", "/usr/share/fonts/", "/usr/share/zoneinfo/"),
    *("/System/", "/Library/Fonts/"),
)


def _is_in_site(path: str) -> bool:
    return path.startswith((_STANDARD_LIBRARY, _OWN_PACKAGE)) or any(
        f in path for f in _SITE_FOLDERS
    )


@lru_cache(maxsize=4096)
def is_installed(path: str) -> bool:
    """Whether a file belongs to Python, a library or canvasdag, and not to the user."""
    if _is_in_site(path):
        return True
    # `pip install --target` can put a library in any folder.
    sites = (site for site in sys.path if site and path.startswith(os.path.join(site, "")))
    return any(
        _is_provided(re.split(r"[/\\.]", path[len(site) :].lstrip(os.sep))[0], site)
        for site in sites
    )


@lru_cache(maxsize=4096)
def _is_provided(name: str, site: str) -> bool:
    return bool(name and providing(name, site, records_in(site)))


def records_in(site: str) -> list[str]:
    try:
        return [entry for entry in os.listdir(site) if entry.endswith(".dist-info")]
    except OSError:
        return []


def providing(name: str, site: str, records: list[str]) -> list[str]:
    """Much quicker than `importlib.metadata.packages_distributions`, which parses every list."""
    line = re.compile(rb"\n%s[/.]" % re.escape(name.encode()))
    found = []
    for record in records:
        with suppress(OSError):
            if line.search(b"\n" + Path(site, record, "RECORD").read_bytes()):
                found.append(record)
    return found


def is_system_file(path: str) -> bool:
    """Whether a library that opens this path does so for itself."""
    if path.startswith("/dev/shm/"):
        return False
    return path.startswith(_SYSTEM_FOLDERS) or "__pycache__" in path or _is_in_site(path + os.sep)


def is_users(scope: dict[str, object]) -> bool:
    """Whether these globals are those of a cell, a node, a script or a local module."""
    file = dict.get(scope, "__file__")
    if isinstance(file, str):
        return not is_installed(file)
    return dict.get(scope, "__name__") in ("__main__", None)

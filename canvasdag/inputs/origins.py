"""Tells users' own code and data from what was installed."""

import os
import sys
from functools import lru_cache

_OWN_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_SITE_FOLDERS = tuple(f"{os.sep}{name}{os.sep}" for name in ("site-packages", "dist-packages"))
_SYSTEM_FOLDERS = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/", "/usr/local/share/"),
    *("/System/", "/Library/Fonts/"),
    *(os.path.join(sys.prefix, name, "") for name in ("share", "etc", "lib", "bin")),
)


@lru_cache(maxsize=4096)
def is_installed(path: str) -> bool:
    """Whether a file belongs to Python, a library or canvasdag, and not to the user."""
    return path.startswith((_STANDARD_LIBRARY, _OWN_PACKAGE)) or any(
        folder in path for folder in _SITE_FOLDERS
    )


def is_system_file(path: str) -> bool:
    """Whether a library that opens this path does so for itself."""
    if path.startswith("/dev/shm/"):
        return False
    return path.startswith(_SYSTEM_FOLDERS) or is_installed(path + os.sep) or "__pycache__" in path


def is_users(scope: dict[str, object]) -> bool:
    """Whether these globals are those of a cell, a node, a script or a local module."""
    file = dict.get(scope, "__file__")
    if isinstance(file, str):
        return not is_installed(file)
    return dict.get(scope, "__name__") in ("__main__", None)

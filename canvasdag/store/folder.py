"""Where the cache keeps things, and who may write there."""

import os
import shlex
import stat
import sys
from pathlib import Path

from canvasdag.errors import CacheError

FORMAT_VERSION = 1
"""Raise it when stored data would mean something else to this code."""
PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700


class Folder:
    """One format version's part of the cache folder. The store touches nothing outside it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.root = directory / f"canvasdag-v{FORMAT_VERSION}"
        self.index = self.root / "index.sqlite"
        self.values = self.root / "values"
        self.staging = self.root / "staging"
        self.locks = self.root / "locks"
        self._all = (directory, self.root, self.values, self.staging, self.locks)

    def prepare(self) -> None:
        """Make what is missing. Raises OSError if it cannot, and CacheError if it is unsafe."""
        self.check()
        for path in self._all:
            if not path.is_dir():
                path.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
                _require_private(path)  # someone else may have made it first

    def check(self) -> None:
        """Raise CacheError if another user could plant a pickle here."""
        for path in self._all:
            _require_private(path)


if sys.platform == "win32":

    def _require_private(path: Path) -> None:
        """Windows has no owner or mode bits to check. A new folder gets a private ACL."""

else:
    import grp
    import pwd

    def _require_private(path: Path) -> None:
        try:
            status = os.stat(path)
        except OSError:
            return
        if not stat.S_ISDIR(status.st_mode):
            return
        risk = "The cache holds pickles, which run code when they are loaded."
        if status.st_uid != os.geteuid():
            raise CacheError(
                f"The cache folder {path} belongs to another user. {risk} "
                "Set Canvas.cache_dir to a folder of your own."
            )
        group_writes = status.st_mode & stat.S_IWGRP and not _is_own_group(status.st_gid)
        if group_writes or status.st_mode & stat.S_IWOTH:
            fix = "Set Canvas.cache_dir to a folder of your own"
            if not status.st_mode & stat.S_ISVTX:  # never advise closing /tmp
                fix += f", or run `chmod go-w {shlex.quote(str(path))}`"
            raise CacheError(f"Other users can write to the cache folder {path}. {risk} {fix}.")

    def _is_own_group(gid: int) -> bool:
        # Many systems give each user a group of one, and make every new folder writable by it.
        try:
            user, group = pwd.getpwuid(os.geteuid()), grp.getgrgid(gid)
        except KeyError:
            return False
        return gid == user.pw_gid and {group.gr_name, *group.gr_mem} == {user.pw_name}

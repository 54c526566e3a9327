"""Files, folders and globs as inputs. A relative path follows the working folder."""

import glob
import os
import re
import stat
from collections.abc import Sequence
from typing import ClassVar

from canvasdag.inputs.base import MISSING, Input, World
from canvasdag.inputs.globs import Search, could_match, known_size, search
from canvasdag.inputs.stamps import (
    HUGE,
    Stamp,
    digest_at,
    file_digest,
    is_folder,
    stamp_of,
    text_digest,
)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def everything_in(folder: str) -> str:
    return os.path.join(glob.escape(folder), "**")


def local_path(written: str) -> str | None:
    """The path that a data library would open, or None for a URL."""
    written = re.sub(r"^file:(//(localhost)?)?(?=/)", "", written)
    return None if re.match(r"\w[\w+.-]+://", written) else os.path.expanduser(written)


def shown(path: str) -> str:
    """As users would write it: from the working folder, if it lies below that."""
    try:
        return f"`{path.removeprefix(os.getcwd() + os.sep)}`"
    except OSError:
        return f"`{path}`"


class OnDisk(Input):
    """Something at a path."""

    def states(self) -> dict[str, Stamp | None]:
        """The paths that it stands for, with the stamps of those whose content counts."""
        return {self.key: None}

    def describe(self, world: World) -> str:
        return shown(self.key)

    def covers(self, path: str) -> bool:
        return is_within(os.path.realpath(self.key), path)


class File(OnDisk):
    """A file's content, or its absence."""

    def observe(self, world: World) -> str:
        return file_digest(self.key)

    def states(self) -> dict[str, Stamp | None]:
        stamp = stamp_of(self.key)
        return {self.key: None if is_folder(stamp) else stamp}


class Presence(OnDisk):
    """Whether there is a file, a folder or nothing at a path."""

    def observe(self, world: World) -> str:
        stamp = stamp_of(self.key)
        return MISSING if stamp is None else f"type {stat.S_IFMT(stamp.mode)}"


class Size(OnDisk):
    def observe(self, world: World) -> str:
        stamp = stamp_of(self.key)
        return MISSING if stamp is None else str(stamp.size)


class Link(OnDisk):
    """Where a symbolic link points."""

    def observe(self, world: World) -> str:
        try:
            return text_digest(os.readlink(self.key))
        except OSError:
            return MISSING


class Status(OnDisk):
    """A file's size, times and permissions."""

    def observe(self, world: World) -> str:
        stamp = stamp_of(self.key)
        return MISSING if stamp is None else repr(stamp[:])


class Written(OnDisk):
    """A file or folder as the node left it. It makes the node nobody's child."""

    def observe(self, world: World) -> str:
        if is_folder(stamp_of(self.key)):
            return _contents_digest(search(everything_in(self.key)).paths)
        return file_digest(self.key)

    def covers(self, path: str) -> bool:
        return False


class Appended(Presence):
    """A file that the node added to, as others may."""

    def covers(self, path: str) -> bool:
        return False


class Matches(OnDisk):
    """The names that match a pattern."""

    hidden: ClassVar[bool] = True

    def search(self) -> Search:
        return search(self.key, hidden=self.hidden)

    def observe(self, world: World) -> str:
        return self.search().digest

    def states(self) -> dict[str, Stamp | None]:
        return dict.fromkeys(self.search().paths)

    def cost(self) -> int:
        return 2 * known_size(self.key, hidden=self.hidden)[0]

    def describe(self, world: World) -> str:
        folder, name = os.path.split(self.key)
        if name in ("*", "**"):
            return f"the folder {shown(folder or os.curdir)}"
        return shown(self.key)

    def covers(self, path: str) -> bool:
        return could_match(self.key, path)


class VisibleMatches(Matches):
    """The same, where a wildcard skips names that start with a dot."""

    hidden = False


class Glob(Matches):
    """The names and contents of all files that match a pattern."""

    def observe(self, world: World) -> str:
        return _contents_digest(self.search().paths)

    def cost(self) -> int:
        return 4 * sum(known_size(self.key, hidden=self.hidden))

    def states(self) -> dict[str, Stamp | None]:
        stamps = {path: stamp_of(path) for path in self.search().paths}
        return {path: None if is_folder(stamp) else stamp for path, stamp in stamps.items()}


def _contents_digest(paths: Sequence[str]) -> str:
    stamps = [stamp_of(path) for path in paths]
    if sum(stamp.size for stamp in stamps if stamp) > HUGE:
        return text_digest(paths, [None if is_folder(s) else s for s in stamps])
    return text_digest(paths, list(map(digest_at, paths, stamps)))

"""Finds the paths that match a pattern, and lists no folder again until its stamp changes."""

import fnmatch
import os
from collections.abc import Iterator
from pathlib import PurePath

from canvasdag.inputs.stamps import Stamp, freshness, is_folder, stamp_of, text_digest


def is_pattern(path: str) -> bool:
    return any(sign in path for sign in "*?[")


class Search:
    """One search, with the stamps of the folders that it went through."""

    def __init__(self, pattern: str, hidden: bool) -> None:
        self._hidden = hidden
        self.folders: dict[str, Stamp | None] = {}
        self._settled = True
        self.paths = sorted(set(self._walk("", PurePath(pattern).parts)))
        self.digest = text_digest(self.paths)

    def holds(self) -> bool:
        return self._settled and all(stamp_of(f) == seen for f, seen in self.folders.items())

    def _visit(self, folder: str) -> Stamp | None:
        stamp = self.folders[folder or "."] = stamp_of(folder or ".")
        self._settled &= not freshness(stamp)
        return stamp

    def _entries(self, folder: str, hidden: bool) -> list[os.DirEntry[str]]:
        self._visit(folder)
        try:
            with os.scandir(folder or ".") as entries:
                return [entry for entry in entries if hidden or entry.name[0] != "."]
        except (OSError, ValueError):
            return []

    def _walk(
        self, folder: str, parts: tuple[str, ...], above: frozenset[int] = frozenset()
    ) -> Iterator[str]:
        if not parts:
            yield folder
            return
        part, rest = parts[0], parts[1:]
        if part == "**":
            stamp = self._visit(folder)
            if stamp is None or not is_folder(stamp) or stamp.inode in above:  # a loop of links
                return
            yield from self._walk(folder, rest or ("*",))
            for entry in self._entries(folder, self._hidden):
                if entry.is_dir():
                    below = os.path.join(folder, entry.name)
                    yield from self._walk(below, parts, above | {stamp.inode})
        elif is_pattern(part):
            names = [entry.name for entry in self._entries(folder, self._hidden or part[0] == ".")]
            for name in fnmatch.filter(names, part):
                yield from self._walk(os.path.join(folder, name), rest)
        elif rest:
            yield from self._walk(os.path.join(folder, part), rest)
        else:
            self._visit(folder)
            if os.path.lexists(path := os.path.join(folder, part)):
                yield path


_searches: dict[tuple[str, bool], Search] = {}


def search(pattern: str, *, hidden: bool = True) -> Search:
    """`hidden` says whether a wildcard matches a name that starts with a dot."""
    found = _searches.get((pattern, hidden))
    if found is None or not found.holds():
        found = _searches[pattern, hidden] = Search(pattern, hidden)
    return found


def known_size(pattern: str, *, hidden: bool) -> tuple[int, int]:
    """How many folders and matches the last such search met."""
    found = _searches.get((pattern, hidden))
    return (len(found.folders), len(found.paths)) if found else (0, 0)


def could_match(pattern: str, path: str) -> bool:
    """Whether a match is at this real path, or below it."""
    wanted, names = PurePath(pattern).parts, PurePath(path).parts
    fixed = next((i for i, part in enumerate(wanted) if is_pattern(part)), len(wanted))
    root = PurePath(os.path.realpath(os.path.join("", *wanted[:fixed]))).parts
    if root[: len(names)] != names[: len(root)]:
        return False
    return _matches(wanted[fixed:], names[len(root) :], os.path.isdir(path))


def _matches(wanted: tuple[str, ...], names: tuple[str, ...], partly: bool) -> bool:
    if not wanted or not names:
        return not names and (partly or not wanted)
    if wanted[0] == "**":
        return len(wanted) == 1 or any(
            _matches(wanted[1:], names[skipped:], partly) for skipped in range(len(names) + 1)
        )
    return fnmatch.fnmatch(names[0], wanted[0]) and _matches(wanted[1:], names[1:], partly)

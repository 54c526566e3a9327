"""Reports the files that a query reads."""

import glob
import os
import re

from canvasdag.inputs.files import File, Glob
from canvasdag.inputs.recorder import Recorder


def local_path(written: str) -> str | None:
    """The path that DuckDB would open, or None for a URL."""
    written = re.sub(r"^file:(//(localhost)?)?(?=/)", "", written)
    return None if re.match(r"\w[\w+.-]+://", written) else os.path.expanduser(written)


def is_pattern(path: str) -> bool:
    return any(sign in path for sign in "*?[")


def track(recorder: Recorder, written: str) -> None:
    """Note a path, a pattern or a URL before DuckDB reads it."""
    path = local_path(written)
    if path is None:
        recorder.mark_volatile("reads from the network")
        return
    if not is_pattern(path) or os.path.lexists(path):
        recorder.read(File(path))
    if is_pattern(path):
        recorder.read(Glob(path))
        if os.sep == "/" and "\\" in path:
            recorder.mark_volatile("reads a pattern with a backslash, which cannot be followed")
    if os.path.isdir(path):
        recorder.read(Glob(os.path.join(glob.escape(path), "**")))
    elif os.path.exists(path) and not os.path.isfile(path):
        recorder.mark_volatile("reads a pipe or a device")

"""Sees Python's own use of files and folders."""

import glob
import os
import stat
from collections.abc import Callable
from types import FrameType

from canvasdag.inputs.calling_thread import prefer_calling_thread
from canvasdag.inputs.files import File, Link, Matches, Presence, Size, Status, VisibleMatches
from canvasdag.inputs.hooks.callers import Call, Hook, module_of
from canvasdag.inputs.hooks.patching import watch
from canvasdag.inputs.journal import Change
from canvasdag.inputs.origins import is_system_file
from canvasdag.inputs.recorder import Recorder
from canvasdag.inputs.settings import WorkingFolder
from canvasdag.inputs.stamps import is_folder, stamp_of

PATH_MODULES = frozenset(
    {"os", "genericpath", "posixpath", "ntpath", "pathlib", "glob", "shutil", "io", "codecs"}
)
_SEARCHERS = frozenset({"glob", "rglob", "iglob", "_iglob", "_select_from", "select_from"})
_ASKS_PRESENCE = ("exists", "lexists", "is", "resolve", "same")
_WRITES = os.O_WRONLY | os.O_RDWR


def path_in(call: Call, value: object) -> str | None:
    """The path that an argument names, unless it is none of the user's."""
    if not isinstance(value, str | bytes | os.PathLike):
        return None
    path = os.fsdecode(value)
    if not path or path == os.devnull or "\0" in path:
        return None
    return None if is_system_file(path) and call.consumer(PATH_MODULES) else path


def _opened(recorder: Recorder, call: Call) -> None:
    path, flags = path_in(call, call.args[0]), call.args[2]
    if path is None or is_folder(stamp := stamp_of(path)):
        return
    if (stamp and not stat.S_ISREG(stamp.mode)) or path.startswith(("/proc/", "/sys/")):
        if not flags & os.O_WRONLY:
            recorder.mark_volatile("reads a pipe or a device")
        return
    whole = bool(flags & os.O_TRUNC or (stamp is None and flags & os.O_EXCL))
    if not flags & os.O_WRONLY and not whole:
        recorder.read(File(path))
    if flags & (_WRITES | os.O_CREAT):
        recorder.write(path, Change.APPEND if flags & os.O_APPEND else Change.WRITE, whole=whole)


def _is_searching(frame: FrameType) -> bool:
    package = module_of(frame).partition(".")[0]
    return package == "glob" or (package == "pathlib" and frame.f_code.co_name in _SEARCHERS)


def _listed(recorder: Recorder, call: Call) -> None:
    path = path_in(call, os.curdir if call.args[0] is None else call.args[0])
    if path is None or any(map(_is_searching, call.frames)):
        return  # the pattern is the input, so that other files do not count
    recorder.read(Presence(path))
    recorder.read(Matches(os.path.join(glob.escape(path), "*")))


def _globbed(recorder: Recorder, call: Call) -> None:
    written, recursive, root, descriptor = call.args
    if (pattern := path_in(call, written)) is None:
        return
    if descriptor is not None:
        recorder.mark_volatile("searches a folder by its descriptor")
    hidden = call.frames[0].f_locals.get("include_hidden")
    pattern = os.path.join(glob.escape(os.fsdecode(root or "")), pattern)
    kind = Matches if hidden else VisibleMatches
    recorder.read(kind(pattern if recursive else pattern.replace("**", "*")))


def _path_globbed(*between: str) -> Hook:
    def hook(recorder: Recorder, call: Call) -> None:
        if (folder := path_in(call, call.args[0])) is not None:
            root = "" if folder == os.curdir else glob.escape(folder)
            recorder.read(Matches(os.path.join(root, *between, os.fspath(call.args[1]))))

    return hook


def _examined(recorder: Recorder, call: Call) -> None:
    path = path_in(call, call.argument(0, "path"))
    if path is None or call.kwargs.get("dir_fd") or any(map(_is_searching, call.frames)):
        return
    askers = [frame.f_code.co_name for frame in call.frames]
    if "realpath" in askers:
        return  # the links that it follows are what counts
    if "getsize" in askers:
        recorder.read(Size(path))
    elif any(name.startswith(_ASKS_PRESENCE) for name in askers) or call.passes({"shutil"}):
        recorder.read(Presence(path))
    elif call.consumer(PATH_MODULES) is None:
        recorder.read(Status(path))
    else:
        recorder.read(Presence(path))  # a library that cares for the content opens it next


def _link_read(recorder: Recorder, call: Call) -> None:
    if (path := path_in(call, call.argument(0, "path"))) is not None:
        recorder.read(Link(path))


def _changes(*positions: int, change: Change = Change.WRITE, whole: bool = False) -> Hook:
    def hook(recorder: Recorder, call: Call) -> None:
        for position in positions:
            if (path := path_in(call, call.args[position])) is not None:
                recorder.write(path, change, whole=whole)

    return hook


def _renamed(recorder: Recorder, call: Call) -> None:
    if (source := path_in(call, call.args[0])) is not None and os.path.isfile(source):
        recorder.read(File(source))
    _changes(0, 1, whole=True)(recorder, call)


def _asked_folder(recorder: Recorder, call: Call) -> None:
    # A path made absolute is recorded as such, and would match in any other project.
    if not call.passes({"tempfile", "contextlib"}):
        recorder.read(WorkingFolder(""))


def _changed_folder(recorder: Recorder, call: Call) -> None:
    prefer_calling_thread(recorder)
    recorder.read(WorkingFolder(""))
    recorder.change_setting(WorkingFolder(""))
    recorder.folder = recorder.folder or os.getcwd()


EVENTS: dict[str, Callable[[Recorder, Call], None]] = {
    "open": _opened,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "glob.glob/2": _globbed,
    "pathlib.Path.glob": _path_globbed(),
    "pathlib.Path.rglob": _path_globbed("**"),
    "os.mkdir": _changes(0, change=Change.MAKE_FOLDER),
    "os.remove": _changes(0, whole=True),
    "os.rmdir": _changes(0, whole=True),
    "shutil.rmtree": _changes(0, whole=True),
    "os.truncate": _changes(0),
    "os.link": _changes(1),
    "os.symlink": _changes(1),
    "os.rename": _renamed,
    "os.chdir": _changed_folder,
}


def install() -> None:
    watch(os, "stat lstat access", _examined)
    watch(os.DirEntry, "stat", _examined)
    watch(os, "readlink", _link_read)
    watch(os, "getcwd", _asked_folder)

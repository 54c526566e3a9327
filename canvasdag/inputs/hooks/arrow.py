"""Sees the files that pyarrow opens in C++, for pandas too.

pyarrow passes every path through one of two helpers, which are not told whether it will be read
or written. The calls that led there tell.
"""

import os
import re
from collections.abc import Callable
from types import FrameType, ModuleType

from canvasdag.inputs.bytecode import arguments_at
from canvasdag.inputs.files import Matches, Presence, everything_in, local_path
from canvasdag.inputs.hooks.callers import Call, Hook, module_of
from canvasdag.inputs.hooks.filesystem import path_in
from canvasdag.inputs.hooks.patching import watch
from canvasdag.inputs.journal import Change
from canvasdag.inputs.recorder import NETWORK, Recorder

_WRITER = re.compile(
    r"write_(csv|table|feather|dataset|to_dataset|metadata)|\w*Writer|\w*OutputStream"
    r"|(open_)?output_stream|new_file|new_stream|create_memory_map|_filesystemdataset_write"
)
_WRITING_MODES = ("w", "wb", "a", "ab", "r+", "r+b", "rb+")


def _writes(frame: FrameType) -> bool:
    for part in arguments_at(frame):
        name = part if isinstance(part, str) else getattr(part, "__name__", None)
        if isinstance(name, str) and (name in _WRITING_MODES or _WRITER.fullmatch(name)):
            return True
    return False


def _is_writing(call: Call) -> bool:
    for frame in call.frames:
        if not module_of(frame).startswith("pyarrow"):
            return _writes(frame)
        if _WRITER.fullmatch(frame.f_code.co_qualname.partition(".")[0]):
            return True
    return call.user is not None and _writes(call.user)


def note_use(recorder: Recorder, call: Call, value: object, *, writes: bool) -> None:
    """A path or URL that a library is about to read or write in its own way."""
    if (written := path_in(call, value)) is None:
        return
    if (path := local_path(written)) is None:
        recorder.mark_outside(NETWORK)
    elif writes:
        recorder.write(path, whole=os.path.isfile(path))
    else:
        recorder.read_source(path)


def _path_used(recorder: Recorder, call: Call) -> None:
    path = call.argument(0, "path")
    if not isinstance(path, bytes):  # those have been seen as text
        note_use(recorder, call, path, writes=_is_writing(call))


def _on_disk(use: Callable[[Recorder, Call, object], None]) -> Hook:
    """A hook for a method of a file system, which may be remote or a part of another."""

    def hook(recorder: Recorder, call: Call) -> None:
        system, target = call.args[0], call.argument(1, "path", "paths_or_selector", "src")
        while system.type_name == "subtree":
            target, system = system.base_path, system.base_fs
        if system.type_name == "local":
            for each in target if isinstance(target, list | tuple) else [target]:
                use(recorder, call, each)
        elif system.type_name != "mock" and not system.type_name.startswith("py::"):
            recorder.mark_outside(NETWORK)

    return hook


def _examine(recorder: Recorder, call: Call, target: object) -> None:
    if (folder := path_in(call, getattr(target, "base_dir", None))) is not None:
        below = everything_in(folder)
        recorder.read(Matches(below if getattr(target, "recursive", True) else below[:-1]))
    elif (path := path_in(call, target)) is not None:
        if call.args[0].type_name == "local":
            recorder.read(Presence(path))
        elif not _is_writing(call):
            recorder.read_source(path)


def _read(recorder: Recorder, call: Call, target: object) -> None:
    note_use(recorder, call, target, writes=False)


def _write(recorder: Recorder, call: Call, target: object) -> None:
    for each in (target, call.argument(2, "dest")):
        if (path := path_in(call, each)) is not None:
            recorder.write(path)


def _append(recorder: Recorder, call: Call, target: object) -> None:
    if (path := path_in(call, target)) is not None:
        recorder.write(path, Change.APPEND)


def _watch_file_systems(module: ModuleType) -> None:
    system = module.FileSystem
    watch(system, "get_file_info normalize_path", _on_disk(_examine))
    watch(system, "open_input_file open_input_stream", _on_disk(_read))
    watch(system, "open_output_stream delete_file delete_dir move copy_file", _on_disk(_write))
    watch(system, "open_append_stream", _on_disk(_append))


LIBRARIES: dict[str, Callable[[ModuleType], None]] = {
    "pyarrow.util": lambda module: watch(module, "_stringify_path", _path_used),
    "pyarrow.lib": lambda module: watch(module, "encode_file_path", _path_used),
    "pyarrow._fs": _watch_file_systems,
}

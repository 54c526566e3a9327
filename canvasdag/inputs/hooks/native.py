"""Other libraries that open files in compiled code, each by the call that is given the path."""

import glob
import os
from collections.abc import Callable
from types import ModuleType

from canvasdag.inputs.files import Glob
from canvasdag.inputs.hooks.arrow import note_use
from canvasdag.inputs.hooks.callers import Call, Hook
from canvasdag.inputs.hooks.filesystem import path_in
from canvasdag.inputs.hooks.patching import watch
from canvasdag.inputs.recorder import Recorder

_PATH_KEYWORDS = ("path", "filename", "name", "source", "file", "filename_or_obj", "filename_path")


def _opens(position: int, *, writes: bool = False, has_mode: bool = False) -> Hook:
    """The mode, if there is one, comes right after the path."""

    def hook(recorder: Recorder, call: Call) -> None:
        path = path_in(call, call.argument(position, *_PATH_KEYWORDS))
        if path is None:
            return
        mode = str(call.argument(position + 1, "mode", default="r")) if has_mode else "r"
        if not writes and mode[0] not in "wx":
            note_use(recorder, call, path, writes=False)
            if path.lower().endswith(".shp"):  # its columns are in the files beside it
                recorder.read(Glob(glob.escape(os.path.splitext(path)[0]) + ".*"))
        if writes or mode != "r":
            note_use(recorder, call, path, writes=True)

    return hook


_CALLS: dict[str, dict[str, Hook]] = {
    "h5py": {"File.__init__": _opens(1, has_mode=True)},
    "tables": {"File.__init__": _opens(1, has_mode=True)},
    "xarray": {"open_dataset": _opens(0), "Dataset.to_netcdf": _opens(1, writes=True)},
    "lxml.etree": {"parse": _opens(0), "_ElementTree.write": _opens(1, writes=True)},
    "pyogrio": {"read_dataframe": _opens(0), "write_dataframe": _opens(1, writes=True)},
    "pyreadstat": dict.fromkeys(("read_sav", "read_dta", "read_sas7bdat", "read_xport"), _opens(0)),
    "python_calamine": {"load_workbook": _opens(0), "CalamineWorkbook.from_path": _opens(0)},
    "fastexcel": {"read_excel": _opens(0)},
}


def _install(module: ModuleType) -> None:
    for dotted, hook in _CALLS[module.__name__].items():
        kind, _, name = dotted.rpartition(".")
        if not kind or hasattr(module, kind):
            watch(getattr(module, kind) if kind else module, name, hook)


LIBRARIES: dict[str, Callable[[ModuleType], None]] = dict.fromkeys(_CALLS, _install)

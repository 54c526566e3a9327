"""Finds out on whose behalf something happens: the user's, or a library's own."""

from collections.abc import Callable, Collection
from functools import lru_cache
from types import FrameType
from typing import Any

from canvasdag.inputs.origins import is_users
from canvasdag.inputs.recorder import Recorder

# Whatever happens below these is their own business: fonts, tracebacks, logs, probes, messages.
_HOUSEKEEPING = (
    *("canvasdag", "_frozen_importlib", "zipimport"),
    *("importlib._bootstrap", "importlib.metadata"),
    *("importlib_metadata", "linecache", "traceback", "warnings", "_py_warnings", "inspect"),
    *("logging", "loguru", "structlog", "platform", "sysconfig", "mimetypes", "zoneinfo"),
    *("gettext", "locale", "ctypes.util", "dateutil.tz", "pytz", "tzlocal", "threadpoolctl"),
    *("matplotlib.font_manager", "matplotlib.texmanager", "matplotlib.dviread", "numba.core"),
    *("ipykernel", "jupyter_client", "comm", "debugpy", "_pydevd_bundle", "coverage"),
    *("IPython.core.history", "IPython.core.ultratb", "IPython.core.compilerop", "psutil"),
    *("multiprocessing.resource_tracker", "multiprocessing.synchronize", "multiprocessing.util"),
    *("joblib.externals", "joblib._memmapping_reducer", "joblib.disk", "joblib.executor"),
    *("kaleido", "choreographer", "tqdm.utils", "tqdm._monitor"),
)
_HOUSEKEEPING_FUNCTIONS = frozenset(
    {
        ("tempfile", "_get_default_tempdir"),
        ("importlib._bootstrap_external", "set_data"),
        ("shutil", "which"),
        ("shutil", "get_terminal_size"),
        ("shutil", "_rmtree_safe_fd"),
        ("shutil", "_rmtree_safe_fd_step"),
        ("shutil", "_rmtree_unsafe"),
        ("matplotlib", "_get_config_or_cache_dir"),
        ("asyncio.selector_events", "_write_to_self"),
        ("asyncio.selector_events", "_read_from_self"),
        ("asyncio.selector_events", "_make_self_pipe"),
        ("asyncio.proactor_events", "_write_to_self"),
        ("asyncio.proactor_events", "_make_self_pipe"),
    }
)
# The hooks themselves, and the shell, which only hands on `!command` and magics.
_UNSEEN = (__name__.rpartition(".")[0], "ipykernel.zmqshell")


def module_of(frame: FrameType) -> str:
    return str(dict.get(frame.f_globals, "__name__"))


@lru_cache(maxsize=4096)
def _is_housekeeping(module: str) -> bool:
    return any(module == name or module.startswith(name + ".") for name in _HOUSEKEEPING)


class Call:
    """A call that a hook has seen, with the libraries between it and the user's code."""

    __slots__ = ("args", "frame", "frames", "housekeeping", "kwargs", "user")

    def __init__(
        self, frame: FrameType | None, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self.args, self.kwargs = args, kwargs
        """A hook may replace these."""
        self.frame = frame
        self.frames: list[FrameType] = []
        """Libraries' frames, from the innermost outwards."""
        self.housekeeping = False
        while frame is not None and not is_users(frame.f_globals):
            module = module_of(frame)
            name = frame.f_code.co_name
            if not module.startswith(_UNSEEN) and name != "_modified_open":  # IPython's `open`
                if _is_housekeeping(module) or (module, name) in _HOUSEKEEPING_FUNCTIONS:
                    self.housekeeping = True
                    break
                self.frames.append(frame)
            frame = frame.f_back
        self.user = frame
        """The nearest frame of the user's. A pool's thread may have none."""

    def argument(self, position: int, *names: str, default: Any = None) -> Any:
        if position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), default)

    def packages(self) -> list[str]:
        return [module_of(frame).partition(".")[0] for frame in self.frames]

    def passes(self, packages: Collection[str]) -> bool:
        return any(package in packages for package in self.packages())

    def consumer(self, through: Collection[str] = ()) -> str | None:
        """The library that wants the answer, past those that only hand it on. None: the user."""
        return next((package for package in self.packages() if package not in through), None)


Hook = Callable[[Recorder, Call], None]
"""Called just before the real thing, with no recorder active."""

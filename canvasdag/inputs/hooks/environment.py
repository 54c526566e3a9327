"""Sees reads and changes of environment variables and of pandas' options."""

import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from canvasdag.inputs.base import Input
from canvasdag.inputs.calling_thread import prefer_calling_thread
from canvasdag.inputs.hooks.callers import Call
from canvasdag.inputs.hooks.filesystem import PATH_MODULES
from canvasdag.inputs.hooks.patching import report, spend, undo, watch
from canvasdag.inputs.recorder import Recorder, active
from canvasdag.inputs.settings import (
    FORMATTING_GROUPS,
    NOT_STYLE,
    Environment,
    EnvironmentVariable,
    LearningConfig,
    PandasBehaviour,
    PandasOption,
    PlotStyle,
    option_groups,
    pandas_options,
)

_HANDS_ON = PATH_MODULES | {"collections", "_collections_abc", "string", "copy", "getpass"}
# What these read tunes threads, terminals and warnings. Any other library may read a setting.
_INCURIOUS = frozenset(
    {"pandas", "numpy", "scipy", "sklearn", "joblib", "pyarrow", "polars", "duckdb", "tqdm"}
    | {"matplotlib", "seaborn", "plotly", "altair", "IPython", "ipywidgets", "rich", "narwhals"}
    | {"PIL", "openpyxl", "pexpect", "ptyprocess", "requests", "urllib3", "httpx"}
    | sys.stdlib_module_names
)


def _matters(call: Call) -> bool:
    consumer = call.consumer(_HANDS_ON)
    return call.args[0] is os.environ and consumer not in _INCURIOUS


def _variable_read(recorder: Recorder, call: Call) -> None:
    expands = call.frames and call.frames[-1].f_code.co_name == "expanduser"
    is_name = isinstance(call.args[1], str)
    if is_name and (expands or _matters(call)) and Environment("") not in recorder.inputs:
        recorder.read(EnvironmentVariable(call.args[1]))


def _all_read(recorder: Recorder, call: Call) -> None:
    if _matters(call):
        recorder.read(Environment(""))


def _variable_set(recorder: Recorder, call: Call) -> None:
    if _matters(call) and isinstance(call.args[1], str):
        prefer_calling_thread(recorder)
        recorder.change_setting(EnvironmentVariable(call.args[1]))
        if Environment("") in recorder.inputs:
            recorder.change_setting(Environment(""))


class _Options(dict[str, Any]):
    """A group of pandas' options. pandas reads and writes these dicts directly."""

    __slots__ = ("prefix",)
    prefix: str

    def __setitem__(self, name: str, value: object) -> None:
        report(self._changed, sys._getframe(1), (name,), {})
        super().__setitem__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def _setting(self, name: str) -> Input:
        return PandasBehaviour("")

    def _changed(self, recorder: Recorder, call: Call) -> None:
        if all(frame.f_globals.get("__name__") in _SETTERS for frame in call.frames):
            prefer_calling_thread(recorder)
        recorder.change_setting(self._setting(call.args[0]))


_SETTERS = ("pandas._config.config", "contextlib")


class _FormattingOptions(_Options):
    __slots__ = ()

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        recorder = active.get()
        if recorder is not None and recorder.listening and not isinstance(value, dict):
            recorder.read(self._setting(name))
        return value

    def _setting(self, name: str) -> Input:
        return PandasOption(self.prefix + name)


def _figure_made(recorder: Recorder, call: Call) -> None:
    recorder.read(PlotStyle("matplotlib"))


def _style_set(recorder: Recorder, call: Call) -> None:
    options, name = call.args[:2]
    if options is sys.modules["matplotlib"].rcParams and name not in NOT_STYLE:
        prefer_calling_thread(recorder)
        # Whether it is put back shows at the end, since a context restores it unseen.
        recorder.read(PlotStyle("matplotlib"))


def _config_asked(recorder: Recorder, call: Call) -> None:
    if LearningConfig.changes() != {}:
        prefer_calling_thread(recorder)
    recorder.read(LearningConfig(""))
    spend(recorder, _config_asked)


def _replace_groups(spying: bool) -> None:
    for prefix, _ in option_groups(pandas_options()):
        *path, name = prefix.split(".")[:-1]
        parent = pandas_options()
        for part in path:
            parent = dict.__getitem__(parent, part)
        group = dict(dict.__getitem__(parent, name))
        if spying:
            formats = prefix.partition(".")[0] in FORMATTING_GROUPS
            group = spy = (_FormattingOptions if formats else _Options)(group)
            spy.prefix = prefix
        dict.__setitem__(parent, name, group)


LIBRARIES: dict[str, Callable[[ModuleType], None]] = {
    "matplotlib": lambda module: watch(module.RcParams, "__setitem__", _style_set),
    "matplotlib.figure": lambda module: watch(module.Figure, "__init__", _figure_made),
    "sklearn._config": lambda module: watch(module, "get_config set_config", _config_asked),
}


def install() -> None:
    watch(type(os.environ), "__getitem__", _variable_read)
    watch(type(os.environ), "__iter__ __len__ __repr__", _all_read)
    watch(type(os.environ), "__setitem__ __delitem__", _variable_set)
    _replace_groups(spying=True)
    undo.callback(_replace_groups, spying=False)

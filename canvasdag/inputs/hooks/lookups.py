"""Sees a helper look up the notebook's globals by a name that is only known as it runs."""

import builtins
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from types import CodeType, FrameType, ModuleType
from typing import Any

from canvasdag.inputs.bytecode import facts_of
from canvasdag.inputs.hooks.callers import Call, Hook
from canvasdag.inputs.hooks.patching import watch
from canvasdag.inputs.hooks.swaps import swaps
from canvasdag.inputs.recorder import Recorder, active

_AT_NAME = re.compile(r"@([^\W\d]\w*)")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")


def _is_notebook(scope: dict[str, Any]) -> bool:
    """A node's own globals record for themselves, and have builtins of their own kind."""
    return (
        type(scope) is dict
        and scope.get("__name__", "__main__") == "__main__"
        and type(scope.get("__builtins__")) in (dict, ModuleType)
    )


def provide(recorder: Recorder, frame: FrameType | None, names: Iterable[str]) -> None:
    """These names are about to be looked up in a frame's variables, maybe by compiled code."""
    if frame is None:
        return
    scope, own = frame.f_globals, frame.f_locals
    for name in names:
        if own is not scope and name in own:
            continue
        if _is_notebook(scope):
            recorder.read_global(name)
        elif type(scope) is not dict and name in scope:
            scope[name] = scope[name]


def provide_in_node(frame: FrameType | None, names: Iterable[str]) -> None:
    """Make these names variables of the node whose body led to this frame."""
    while frame is not None and type(frame.f_builtins) is dict:
        frame = frame.f_back
    for name in names:
        if frame is not None and not dict.__contains__(frame.f_globals, name):
            with suppress(KeyError):
                frame.f_globals[name] = frame.f_builtins[name]


def _evaluated(recorder: Recorder, call: Call) -> None:
    code = call.args[0]
    is_helper = call.user is not None and _is_notebook(call.user.f_globals)
    if is_helper and isinstance(code, CodeType) and call.consumer({"patsy", "formulaic"}) is None:
        provide(recorder, call.user, facts_of(code).loads)


def _expression_given(recorder: Recorder, call: Call) -> None:
    if call.user is not None and _is_notebook(call.user.f_globals):
        is_method = any(frame.f_code.co_qualname == "DataFrame.eval" for frame in call.frames)
        provide(recorder, call.user, (_AT_NAME if is_method else _NAME).findall(str(call.args[0])))


class _Globals(dict[str, Any]):
    """What `globals()` gives a helper during a run."""

    def __init__(self, real: dict[str, Any], recorder: Recorder) -> None:
        super().__init__(real)  # for compiled code, which calls none of the methods below
        self._real, self._recorder = real, recorder
        self._is_listed = False

    def _after_reading(self, name: object) -> dict[str, Any]:
        # A listing has IPython's history in it, which changes with every cell.
        is_wanted = self._recorder.listening and not self._is_listed
        if is_wanted and isinstance(name, str) and not name.startswith("__"):
            self._recorder.read_global(name)
        return self._real

    def _whole(self) -> dict[str, Any]:
        self._is_listed = True
        if self._recorder.listening:
            self._recorder.mark_volatile("goes through all variables")
        return self._real

    def __getitem__(self, name: str) -> Any:
        return self._after_reading(name)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._after_reading(name)[name] = value

    def __delitem__(self, name: str) -> None:
        del self._after_reading(name)[name]

    def __contains__(self, name: object) -> bool:
        return name in self._after_reading(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole())

    def get(self, name: str, default: Any = None, /) -> Any:
        return self._after_reading(name).get(name, default)


def _delegate(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: getattr(self._whole(), name)(*args, **kwargs)


for _name in ("keys", "values", "items", "copy", "update", "pop", "setdefault"):
    setattr(_Globals, _name, _delegate(_name))


def _globals() -> dict[str, Any]:
    scope, recorder = sys._getframe(1).f_globals, active.get()
    is_watched = recorder is not None and recorder.listening and _is_notebook(scope)
    return _Globals(scope, recorder) if recorder and is_watched else scope


EVENTS: dict[str, Hook] = {"exec": _evaluated}

LIBRARIES: dict[str, Callable[[ModuleType], None]] = {
    "pandas.core.computation.eval": lambda m: watch(m, "_convert_expression", _expression_given)
}


def install() -> None:
    swaps.add(builtins, "globals", _globals)

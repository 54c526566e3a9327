"""Puts hooks on functions without changing which object a name refers to, where that is possible.

A Python function gets other code, so a reference taken earlier sees the hook, and pickles and
digests stay the same. A method of a compiled class is replaced in its class. A compiled function
can only be replaced in its module, so that lasts only while some node runs.
"""

import ctypes
import gc
import operator
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial, update_wrapper
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

from canvasdag.errors import CanvasError
from canvasdag.inputs.hooks.callers import Call, Hook
from canvasdag.inputs.hooks.swaps import swaps
from canvasdag.inputs.recorder import Recorder, active

Caller = Callable[..., Any]
"""Calls its first argument with the rest."""

undo = ExitStack()
_ABSENT = object()
_STAND_IN = """
def outer({cells}):
    def stand_in(*args, **kwargs):
        if False: [{cells}]
        patch = "patch"
        if patch.recorder() is not None: args, kwargs = patch.before(args, kwargs)
        return patch.original(*args, **kwargs)
"""


def report(
    hook: Hook, frame: FrameType | None, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Call | None:
    """Run a hook, if a node's code is what led here."""
    recorder = active.get()
    if recorder is None or not recorder.listening or hook in recorder.notes:
        return None
    token = active.set(None)
    try:
        call = Call(frame, args, kwargs)
        if not call.housekeeping:
            hook(recorder, call)
        return call
    except CanvasError:
        raise
    except Exception as error:  # the user's call goes ahead, and may well fail by itself
        recorder.mark_volatile(f"makes a call that could not be tracked ({type(error).__name__})")
        return None
    finally:
        active.reset(token)


class _Patch:
    recorder = active.get

    def __init__(self, original: Callable[..., Any], hook: Hook) -> None:
        self.original, self.hook = original, hook

    def before(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        call = report(self.hook, sys._getframe(1).f_back, args, kwargs)
        return (args, kwargs) if call is None else (call.args, call.kwargs)


def reroute(function: FunctionType, make_patch: Callable[[FunctionType], object]) -> None:
    """Give a function code that calls a patch, which is made from a copy of the function."""
    code = function.__code__
    copy = FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    update_wrapper(copy, function)
    del vars(copy)["__wrapped__"]
    vars(copy).update(vars(function))
    template, patch = _template(code.co_freevars), make_patch(copy)
    # pandas and others skip frames by file name to find the caller, so it has none of its own.
    function.__code__ = template.replace(
        co_consts=tuple(patch if const == "patch" else const for const in template.co_consts),
        co_name=code.co_name,
        co_qualname=code.co_qualname,
        co_filename=code.co_filename,
        co_firstlineno=code.co_firstlineno,
    )
    undo.callback(setattr, function, "__code__", code)
    set_member(vars(function), "__wrapped__", copy)  # for `inspect.signature` and `help`


@cache
def _template(cells: tuple[str, ...]) -> CodeType:
    code = compile(_STAND_IN.format(cells=", ".join(cells)), "", "exec")
    for _ in ("outer", "stand_in"):
        code = next(const for const in code.co_consts if isinstance(const, CodeType))
    return code


def set_member(members: dict[str, Any], name: str, value: object) -> None:
    """Set an entry until the hooks are removed, unless someone else replaces it meanwhile."""
    before = members.get(name, _ABSENT)

    def restore() -> None:
        if members.get(name) is value:
            del members[name]
            members.update({} if before is _ABSENT else {name: before})

    members[name] = value
    undo.callback(restore)


def set_class_member(kind: type, name: str, value: object) -> None:
    """It works on compiled classes too, which refuse `setattr`."""
    refresh = ctypes.pythonapi.PyType_Modified
    undo.callback(refresh, ctypes.py_object(kind))
    refresh(ctypes.py_object(kind))
    set_member(gc.get_referents(vars(kind))[0], name, value)
    refresh(ctypes.py_object(kind))


class _Method:
    """Outside a node it hands out the real method."""

    def __init__(self, original: Any, hook: Hook, call: Caller) -> None:
        self._original, self._hook, self._call = original, hook, call

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        found = self._original.__get__(instance, owner)
        if active.get() is None:
            return found
        if instance is None:  # unbound, static or bound to the class
            return Spy(found, self._hook, self._call)
        return MethodType(Spy(self._original, self._hook, self._call), instance)


class _Fetched:
    """For a member where it is enough to know that it was looked up."""

    def __init__(self, original: Any, hook: Hook) -> None:
        self._original, self._hook = original, hook

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if active.get() is not None:
            report(self._hook, sys._getframe().f_back, (), {})
        return self._original.__get__(instance, owner)


class Spy:
    """Stands for a compiled function. Like one, it is no method, and it is equal to it."""

    def __init__(
        self, original: Callable[..., Any], hook: Hook, call: Caller = operator.call
    ) -> None:
        self.__wrapped__, self._hook, self._call = original, hook, call

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if active.get() is not None:
            report(self._hook, sys._getframe().f_back, args, kwargs)
        return self._call(self.__wrapped__, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        from pkgutil import resolve_name

        function: Any = self.__wrapped__
        return resolve_name, (f"{function.__module__ or 'random'}:{function.__name__}",)


def spend(recorder: Recorder, hook: Hook) -> None:
    """A hook has nothing more to tell this run, whose loops should not pay for it."""
    recorder.notes[hook] = True
    swaps.rest(hook)


def watch(owner: object, names: str, hook: Hook, call: Caller = operator.call) -> None:
    """Hook these members of a module or class. One that this version lacks is passed over."""
    for name in names.split():
        if isinstance(owner, type):
            member = next((vars(k)[name] for k in owner.__mro__ if name in vars(k)), None)
        else:
            member = vars(owner).get(name)
        function = member.__func__ if isinstance(member, classmethod | staticmethod) else member
        if isinstance(function, FunctionType):
            reroute(function, lambda copy: _Patch(copy, hook))
        elif member is not None and isinstance(owner, type):
            set_class_member(owner, name, _Method(member, hook, call))
        elif member is not None:
            swaps.add(owner, name, Spy(member, hook, call), hook)


def call_as_caller(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """For a function that looks up variables in the frame that calls it."""
    frame = sys._getframe(2)
    call = partial(function, *args, **kwargs)
    return eval("__call__()", frame.f_globals, {**frame.f_locals, "__call__": call})


def watch_lookup(kind: type, name: str, hook: Hook) -> None:
    set_class_member(kind, name, _Fetched(vars(kind)[name], hook))

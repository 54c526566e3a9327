"""Helpers under `functools.cache`, whose answers hide what was read to make them.

A run that takes a remembered answer takes on the inputs of the runs that filled the cache. If
those have changed, or a plain cell filled it, the cache is emptied first.
"""

import inspect
import threading
from dataclasses import dataclass, field
from functools import cache, partial
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from canvasdag.inputs.base import Input
from canvasdag.inputs.recorder import Recorder
from canvasdag.values import Findings


@dataclass
class _Memo:
    owners: set[Input] = field(default_factory=set)
    """A run that has one of these inputs can reach the helper."""
    misses: int = 0
    inputs: dict[Input, str] = field(default_factory=dict)
    volatile: list[str] = field(default_factory=list)
    runs: list[Recorder] = field(default_factory=list)


_memos: WeakKeyDictionary[Any, _Memo] = WeakKeyDictionary()
_lock = threading.RLock()
_WRAPPER = type(cache(len))


def is_memo(value: object) -> bool:
    return type(value) is _WRAPPER


def register(helper: object, owner: Input) -> None:
    with _lock:
        _memos.setdefault(helper, _Memo()).owners.add(owner)


def discover(findings: Findings) -> tuple[str, ...]:
    """Find those among the notebook's helpers that a digest has met.

    Returns the names of the classes that hold any, which a run may reach by an instance alone.
    """
    namespace, classes = findings.namespace or {}, []
    for function in findings.functions:
        if function.__globals__ is namespace:
            name, *rest = function.__qualname__.split(".")
            helper = namespace.get(name)
            for part in rest:
                helper = getattr(helper, part, None) if isinstance(helper, type) else None
            if isinstance(helper, FunctionType):  # under another decorator
                helper = inspect.unwrap(helper, stop=is_memo)
            if is_memo(helper):
                register(helper, Input.restore("Variable", name))
                classes += [name] if rest else []
    if findings.references and not findings.mutable:  # as in `read = cache(pd.read_csv)`
        for name, value in list(namespace.items()):
            if is_memo(value):
                register(value, Input.restore("Variable", name))
    return tuple(classes)


def prepare(recorder: Recorder) -> None:
    """Before a run."""
    if not _memos:
        return
    with _lock:
        for helper, memo in list(_memos.items()):
            if any(owner in recorder.inputs for owner in memo.owners):
                memo.runs = [run for run in memo.runs if run.listening]
                if not _still_holds(helper, memo, recorder):
                    helper.cache_clear()
                    memo.misses, memo.inputs, memo.volatile = 0, {}, []
                memo.runs.append(recorder)
                recorder.at_finish.append(partial(_settle, helper, helper.cache_info(), recorder))


def _is_variable(source: Input) -> bool:
    return hasattr(source, "name")


def _still_holds(helper: Any, memo: _Memo, recorder: Recorder) -> bool:
    if helper.cache_info().misses != memo.misses and not memo.runs:
        return False
    # The variables that the helper reads are inputs of every run that can reach it.
    return all(
        digest == recorder.inputs.get(source, digest)
        if _is_variable(source)
        else digest == source.observe(recorder.world)
        for source, digest in memo.inputs.items()
    )


def _settle(helper: Any, before: Any, recorder: Recorder) -> None:
    with _lock:
        memo, after = _memos[helper], helper.cache_info()
        if after.misses != memo.misses:
            for run in {*memo.runs, recorder}:
                memo.inputs = dict(run.inputs) | memo.inputs
                memo.volatile += [cause for cause in run.volatile if cause not in memo.volatile]
            memo.misses = after.misses
        memo.runs = [run for run in memo.runs if run is not recorder]
        if after.hits != before.hits:
            for source, digest in memo.inputs.items():
                if not _is_variable(source):
                    recorder.inputs.setdefault(source, digest)
            for cause in memo.volatile:
                recorder.mark_volatile(cause)

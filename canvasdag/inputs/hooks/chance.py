"""Sees a run draw from a global random generator, or make one with no seed."""

import os
import random
import sys
import threading
import uuid
from collections import Counter
from collections.abc import Callable
from types import ModuleType
from typing import Any

from canvasdag.inputs.calling_thread import prefer_calling_thread
from canvasdag.inputs.hazards import GLOBAL_RANDOM, UNSEEDED
from canvasdag.inputs.hooks.callers import Call, module_of
from canvasdag.inputs.hooks.patching import Spy, report, set_member, spend, undo, watch
from canvasdag.inputs.hooks.swaps import swaps
from canvasdag.inputs.recorder import Recorder, active, recording

_HANDS_ON = frozenset({"random", "secrets", "uuid", "statistics"})
# Jitter, error bands, names and waits: none of it reaches a value.
_COSMETIC = frozenset({"matplotlib", "seaborn", "plotly", "altair", "bokeh", "ipywidgets"})
_INCIDENTAL = sys.stdlib_module_names | {"joblib", "dask", "distributed", "tenacity", "urllib3"}

_seeded_by_a_node = threading.Event()


def _counts(call: Call) -> bool:
    return call.consumer(_HANDS_ON) not in _INCIDENTAL and not call.passes(_COSMETIC)


def _drawn(recorder: Recorder, call: Call) -> None:
    if _counts(call):
        if _seeded_by_a_node.is_set():  # which expects every draw after that to be its own
            prefer_calling_thread(recorder)
        recorder.mark_volatile(GLOBAL_RANDOM)
        spend(recorder, _drawn)


def _seeded(recorder: Recorder, call: Call) -> None:
    if call.args[0] is vars(random)["_inst"]:
        _seeded_by_a_node.set()
        _drawn(recorder, call)
    elif call.argument(1, "a") is None and _counts(call):
        recorder.mark_volatile(UNSEEDED)


def _system_asked(recorder: Recorder, call: Call) -> None:
    if call.consumer(_HANDS_ON) is None:  # libraries make ids all the time
        recorder.mark_volatile(UNSEEDED)
        spend(recorder, _system_asked)


def _entropy_of(recorder: Recorder) -> Counter[object]:
    """`RandomState(0)` draws entropy and then takes its seed, both in one call. So count."""
    if UNSEEDED not in recorder.notes:
        drawn = recorder.notes[UNSEEDED] = Counter[object]()
        recorder.at_finish.append(lambda: recorder.mark_volatile(UNSEEDED) if +drawn else None)
    found: Counter[object] = recorder.notes[UNSEEDED]
    return found


def _site(call: Call) -> object:
    return call.frame and (call.frame.f_code, call.frame.f_lasti)


def _entropy_drawn(recorder: Recorder, call: Call) -> None:
    is_copy = call.frame is not None and module_of(call.frame) == "numpy.random._pickle"
    # scikit-learn gives SciPy's solvers a seeded start, and their own generator goes unused.
    is_spare = call.consumer() == "scipy" and call.passes({"sklearn"})
    if _counts(call) and not is_copy and not is_spare:
        _entropy_of(recorder)[_site(call)] += 1


def _legacy_seeded(recorder: Recorder, call: Call) -> None:
    if isinstance(call.args[0].lock, _QuietLock):
        _seeded_by_a_node.set()
        _drawn(recorder, call)
    elif call.argument(1, "seed") is not None and (drawn := _entropy_of(recorder)):
        drawn[_site(call)] = max(drawn[_site(call)] - 1, 0)


_RLock: Any = type(threading.RLock())


class _QuietLock(_RLock):  # type: ignore[misc]
    """Every draw from a NumPy generator takes its lock, however the draw is spelled."""


class _ReportingLock(_QuietLock):
    """The lock has this class while a node runs."""

    def __enter__(self) -> Any:
        if active.get() is not None:
            report(_drawn, sys._getframe().f_back, (), {})
        return self.acquire()


def _replace_generator(numpy_random: Any, generator: object) -> None:
    state = numpy_random.get_state(legacy=False)
    if state["bit_generator"] == type(generator).__name__:
        numpy_random.set_bit_generator(generator)
        numpy_random.set_state(state)


def _install_numpy(numpy_random: Any) -> None:
    members, original = vars(numpy_random.bit_generator), numpy_random.get_bit_generator()
    locks = {name: members[name] for name in ("Lock", "RLock") if name in members}
    members.update(dict.fromkeys(locks, _QuietLock))
    try:
        reporting = type(original)()
    finally:
        members.update(locks)
    _replace_generator(numpy_random, reporting)
    undo.callback(_replace_generator, numpy_random, original)
    swaps.add(reporting.lock, "__class__", _ReportingLock, _drawn)
    entropy = Spy(members["randbits"], _entropy_drawn, _unreported)
    swaps.add(numpy_random.bit_generator, "randbits", entropy)
    watch(numpy_random.MT19937, "_legacy_seeding", _legacy_seeded)


def _unreported(function: Callable[..., Any], *args: Any) -> Any:
    with recording(None):
        return function(*args)


LIBRARIES: dict[str, Callable[[ModuleType], None]] = {"numpy.random": _install_numpy}


def install() -> None:
    shared = vars(random)["_inst"]
    for name in ("random", "getrandbits"):  # all other draws go through these two
        set_member(vars(shared), name, getattr(shared, name))
        watch(shared, name, _drawn)
        watch(random, name, _drawn)
    watch(random.Random, "seed", _seeded)
    watch(random, "_urandom", _system_asked)
    watch(os, "urandom getrandom", _system_asked)
    watch(uuid, "uuid1", _system_asked)

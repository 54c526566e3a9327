"""Follows a run into the threads that it uses, and notes processes, which cannot be followed."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import Any

from canvasdag.inputs.calling_thread import on_calling_thread
from canvasdag.inputs.hazards import UNSEEDED
from canvasdag.inputs.hooks.callers import Call, module_of
from canvasdag.inputs.hooks.patching import watch
from canvasdag.inputs.origins import is_users
from canvasdag.inputs.recorder import Recorder, active


def carrying(recorder: Recorder, work: Callable[..., Any]) -> Callable[..., Any]:
    """The same work, done as part of the run: its reads and its prints are the node's."""
    carried = {
        variable: value
        for variable, value in contextvars.copy_context().items()
        # A node cannot start again from a thread of its own.
        if variable.name.startswith("canvasdag") and variable is not on_calling_thread
    } | {active: recorder}

    def carry(*args: Any, **kwargs: Any) -> Any:
        tokens = [(variable, variable.set(value)) for variable, value in carried.items()]
        try:
            return work(*args, **kwargs)
        finally:
            for variable, token in tokens:
                variable.reset(token)

    return carry


def _thread_started(recorder: Recorder, call: Call) -> None:
    # An executor's thread goes on to serve others, so each of its tasks is followed instead.
    if call.consumer() != "concurrent":
        thread = call.args[0]
        work = carrying(recorder, thread.run)

        def run() -> None:
            del thread.run
            work()

        thread.run = run


def _task_submitted(recorder: Recorder, call: Call) -> None:
    pool, work, *rest = call.args
    call.args = pool, carrying(recorder, work), *rest


def _pool_used(recorder: Recorder, call: Call) -> None:
    pool, work, *rest = call.args
    if any(kind.__name__ == "ThreadPool" for kind in type(pool).__mro__):
        call.args = pool, carrying(recorder, work), *rest
    else:
        _processes_used(recorder, call)


def _processes_used(recorder: Recorder, call: Call) -> None:
    if not call.passes({"joblib"}):
        recorder.mark_outside("uses worker processes")


def _batch_dispatched(recorder: Recorder, call: Call) -> None:
    if getattr(call.args[0]._backend, "uses_threads", False):
        return
    fitting = [frame for frame in call.frames if module_of(frame).startswith("sklearn.")]
    models = [frame.f_locals.get(name) for frame in fitting for name in ("self", "estimator")]
    parts = [part for model in models for part in _parts_of(model)]
    if not fitting or any(map(_is_users_code, parts)):
        recorder.mark_outside("uses worker processes")
    elif any(map(_is_unseeded, parts)):
        recorder.mark_volatile(UNSEEDED)


def _parts_of(model: Any) -> list[object]:
    return [model, *model.get_params().values()] if hasattr(model, "get_params") else []


def _is_users_code(part: object) -> bool:
    functions = (part, *vars(type(part)).values())
    return any(is_users(f.__globals__) for f in functions if hasattr(f, "__globals__"))


def _is_unseeded(part: Any) -> bool:
    """Whether an estimator may draw from the generator of a worker process."""
    if getattr(part, "random_state", 0) is not None:
        return False
    exact_solver = getattr(part, "solver", "") in ("lbfgs", "newton-cg", "newton-cholesky", "auto")
    is_linear = type(part).__module__.startswith("sklearn.linear_model")
    return not (is_linear and exact_solver) and bool(getattr(part, "shuffle", True))


LIBRARIES: dict[str, Callable[[ModuleType], None]] = {
    "multiprocessing.process": lambda m: watch(m.BaseProcess, "start", _processes_used),
    "multiprocessing.pool": lambda m: watch(
        m.Pool, "apply_async _map_async imap imap_unordered", _pool_used
    ),
    "concurrent.futures.process": lambda m: watch(m.ProcessPoolExecutor, "submit", _processes_used),
    "joblib.parallel": lambda m: watch(m.Parallel, "_dispatch", _batch_dispatched),
}


def install() -> None:
    watch(threading.Thread, "start", _thread_started)
    watch(ThreadPoolExecutor, "submit", _task_submitted)

"""Runs on a Dask worker: the same programs and the same tracking, with no board behind them."""

import base64
import io
import os
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import distributed
import pandas as pd
from tblib import Traceback

from canvasdag.engine.failure import Failure
from canvasdag.engine.outputs import OutputLog, as_output, current_log, route_streams
from canvasdag.engine.remote.inputs import this_place
from canvasdag.engine.remote.messages import (
    Delivery,
    Order,
    Reply,
    Stock,
    pack,
    simple_options,
    unpack,
)
from canvasdag.engine.signals import Cancelled, NeedsNode, Stopper
from canvasdag.engine.tables import render_table
from canvasdag.errors import BodyError, UnknownNameError
from canvasdag.inputs.base import Input
from canvasdag.inputs.reach import NOTHING
from canvasdag.inputs.recorder import Recorder, recording
from canvasdag.inputs.tracking import record_watched
from canvasdag.inputs.variables import look_at
from canvasdag.kinds import compile_body
from canvasdag.store import Output, Product
from canvasdag.values import SqlTable, describe, isolate, present, project, size_of
from canvasdag.version import __version__

_SENT_AT_ONCE = 1_000_000
_TICK = 0.1
_running: dict[str, Stopper] = {}


class _Context:
    """The RunContext on a worker. The kernel records the variables that it sends."""

    def __init__(self, order: Order) -> None:
        self.recorder = Recorder(self, self._read_global)
        self.stopper = Stopper()
        self.log = OutputLog(self._changed)
        self.namespace: dict[str, object] = {"__name__": "__main__"}
        self.stored: dict[str, object] = {}
        self._order = order
        self._progress = ""
        self._news = threading.Event()

    def variable_digest(self, name: str, columns: Collection[str] | None = None) -> str:
        return look_at(self.namespace.get(name), self.namespace).fingerprint.digest

    def variable_role(self, name: str) -> str:
        return "variable"

    def find_table(self, written: str) -> str | None:
        return self._order.tables.get(written)

    def value(self, name: str) -> object:
        self._read_global(name)
        if name == "display" and name not in self.namespace:
            return self._display
        if name not in self.namespace:
            raise UnknownNameError(f"`{name}` is neither a node nor a variable", name=name)
        return self.namespace[name]

    def borrow(self, name: str) -> object:
        return self.stored[name] if name in self.stored else self.value(name)

    def all_columns(self, name: str) -> list[str]:
        known = next((p.all_columns for p in self._order.parcels if p.name == name), None)
        return known or [str(label) for label in getattr(self.value(name), "columns", ())]

    def known_names(self) -> Collection[str]:
        return self._order.known

    def defined(self, names: Mapping[str, object]) -> Collection[str]:
        return names.keys() & self._order.known

    def list_names(self) -> Collection[str]:
        raise BodyError("A --remote node cannot go through all variables: name those it needs.")

    def named_in_strings(self) -> Collection[str]:
        return self._order.in_strings

    def remember(self, token: str, compute: Callable[[], object]) -> object:
        return compute()

    def previous(self) -> object | None:
        return None

    def column_memo(self) -> None:
        return None

    def show(self, value: object) -> None:
        if not self._order.is_partition:
            self._display(value)

    def progress(self, text: str) -> None:
        self._progress = text
        self._changed()

    def on_cancel(self, stop: Callable[[], object]) -> AbstractContextManager[None]:
        return self.stopper.on_cancel(stop)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Send prints and progress to the kernel while the block runs."""
        worker, over = distributed.get_worker(), threading.Event()

        def report() -> None:
            while not over.wait(_TICK):
                if self._news.is_set():
                    self._news.clear()
                    news = [self._order.token, self._progress, self.log.outputs()]
                    worker.log_event(self._order.topic, news)

        threading.Thread(target=report, daemon=True).start()
        route_streams()
        token = current_log.set(self.log)
        try:
            yield
        finally:
            over.set()
            self._show_figures()
            current_log.reset(token)
            self.log.closed = True

    def _changed(self) -> None:
        self._news.set()

    def _read_global(self, name: str) -> None:
        if name in self.stored and name not in self.namespace:
            with recording(None):  # other tasks on this worker read the same object
                self.namespace[name] = isolate(present(self.stored[name]), self.namespace, True)
        elif name not in self.namespace and name in self._order.known:
            raise NeedsNode(name)

    def _display(self, *values: object) -> None:
        for value in values if self._order.shows else ():
            if not hasattr(value, "savefig"):
                self.log.display(_render(value))

    def _show_figures(self) -> None:
        pyplot: Any = sys.modules.get("matplotlib.pyplot")
        for number in pyplot.get_fignums() if pyplot else ():
            figure, picture = pyplot.figure(number), io.BytesIO()
            figure.savefig(picture, format="png", bbox_inches="tight")
            pyplot.close(figure)
            png = base64.b64encode(picture.getvalue()).decode()
            self.log.display(as_output({"image/png": png, "text/plain": repr(figure)}, None))


def perform(order: Order, *arguments: object) -> Delivery:
    """The task."""
    _take_surroundings(order)
    context, reply = _Context(order), Reply(this_place())
    reply.mismatches = _mismatches(order, context)
    if reply.mismatches:
        return Delivery(reply)
    _running[order.token] = context.stopper
    delivery = Delivery(reply)
    try:
        if _receive(order, arguments, context, reply):
            delivery = _hand_back(_evaluate(order, context), context, reply)
    except NeedsNode as need:
        reply.needs = need.name
    except Cancelled:
        pass
    except BaseException as error:
        _report_failure(Failure.of(error), context, reply)
    finally:
        del _running[order.token]
    recorder = context.recorder
    recorder.finish()  # the kernel checks the inputs again itself
    reply.inputs, reply.written, reply.outputs = (
        recorder.inputs,
        recorder.written,
        context.log.outputs(),
    )
    reply.volatile, reply.effects = recorder.volatile, recorder.effects
    # Dask would silently run the task again to replace a lost value, so such ones never stay.
    return Delivery(reply, delivery.values) if reply.volatile or reply.effects else delivery


def cancel(token: str) -> None:
    if stopper := _running.get(token):
        stopper.cancel()


def reply_to(key: str, dask_worker: Any) -> Reply:
    """Runs beside the tasks, so it need not wait for a free thread."""
    stock: Stock = dask_worker.data[key]
    return stock.reply


def observe(place: str, source: Input) -> str | None:
    """An input's digest, if this worker is at that place."""
    no_notebook: Any = None
    return source.observe(no_notebook) if place == this_place() else None


def _take_surroundings(order: Order) -> None:
    if order.surroundings is not None:
        folder, sys.path[:], environment = order.surroundings
        os.chdir(folder)
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment.items() - os.environ.items())


def _mismatches(order: Order, context: _Context) -> list[str]:
    if order.version != f"{__version__} {sys.version_info[:2]}":
        return ["canvasdag or Python itself"]
    return [
        source.describe(context)
        for source, digest in order.modules.items()
        if source.observe(context) != digest
    ]


def _receive(order: Order, arguments: tuple[object, ...], context: _Context, reply: Reply) -> bool:
    namespace = context.namespace
    own = simple_options()
    for name, value in unpack(order.options, namespace).items():
        if own.get(name, value) != value:
            pd.set_option(name, value)
    namespace.update(unpack(order.variables, namespace))
    for parcel, argument in zip(order.parcels, arguments, strict=True):
        if isinstance(argument, Delivery):
            held = (
                n
                for n, p in argument.reply.products.items()
                if p.fingerprint.digest == parcel.digest
            )
            if (name := next(held, None)) is None:
                reply.outdated = parcel.name
                return False
            argument = argument.values[name]
        value = unpack(argument, namespace)
        context.stored[parcel.name] = (
            value if parcel.columns is None else project(value, parcel.columns)
        )
    return True


def _evaluate(order: Order, context: _Context) -> dict[str, object]:
    program = compile_body(order.declaration, lambda code: code)
    before = {name: context.variable_digest(name) for name in context.namespace}
    if order.declaration.kind == "python":
        for name in context.stored:  # helpers look them up in the namespace
            context.value(name)
    record_watched(order.declaration.watch, context.recorder)
    with context.reporting(), context.stopper.interruptible():
        values = program.run(context)
    for name, digest in before.items():
        if context.variable_digest(name) != digest:
            raise BodyError(f"A --remote node cannot change `{name}`: the worker has only a copy.")
    return values


def _hand_back(values: dict[str, object], context: _Context, reply: Reply) -> Delivery:
    sent, all_tables = {}, True
    for name, value in values.items():
        look = look_at(value, context.namespace)
        reply.products[name] = Product(look.fingerprint, *describe(value), reach=look.reach)
        reply.sizes[name] = size_of(value)
        is_table = look.fingerprint.columns is not None and look.reach == NOTHING
        all_tables &= is_table
        sent[name] = value if is_table else pack(value, context.namespace, f"`{name}`")
    stays = all_tables and sum(reply.sizes.values()) > _SENT_AT_ONCE
    return (Stock if stays else Delivery)(reply, sent)


def _report_failure(failure: Failure, context: _Context, reply: Reply) -> None:
    reply.frames = Traceback(failure.frames).to_dict() if failure.frames else None
    if isinstance(failure.error, NameError):
        reply.unknown_name = failure.error.name  # which pickling drops
    reply.error = pack(RuntimeError(failure.line), context.namespace, "The error")
    with suppress(Exception):  # many exceptions do not survive pickling
        packed = pack(failure.error, context.namespace, "The error")
        unpack(packed, context.namespace)
        reply.error = packed


def _render(value: Any) -> Output:
    if isinstance(value, SqlTable):
        return render_table(value)
    with recording(None):
        bundle = value._repr_mimebundle_() if hasattr(type(value), "_repr_mimebundle_") else None
        data, metadata = bundle if isinstance(bundle, tuple) else (bundle or {}, None)
        html = value._repr_html_() if not data and hasattr(type(value), "_repr_html_") else None
        return as_output(
            {"text/plain": repr(value)} | data | ({"text/html": html} if html else {}), metadata
        )

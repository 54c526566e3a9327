"""The kernel's side of a remote run: send what is missing, wait, and record what was read."""

import os
import sys
import threading
import uuid
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import distributed
from tblib import Traceback

from canvasdag.engine.outputs import OutputLog
from canvasdag.engine.reading import Reading
from canvasdag.engine.remote import worker
from canvasdag.engine.remote.inputs import OnWorker
from canvasdag.engine.remote.messages import (
    Delivery,
    Order,
    Parcel,
    Reply,
    Stock,
    pack,
    simple_options,
    unpack,
)
from canvasdag.engine.workshop import Workshop
from canvasdag.errors import BodyError
from canvasdag.inputs.base import MISSING
from canvasdag.inputs.modules import Module
from canvasdag.inputs.patches import LIBRARYS_OWN, Member
from canvasdag.inputs.reach import NOTHING
from canvasdag.inputs.settings import PandasBehaviour, PandasOption, Region
from canvasdag.inputs.variables import Variable
from canvasdag.store import Deferred, MissingValueError
from canvasdag.version import __version__

_ATTEMPTS = 4
_HEAVY = 1000
"""A plain variable that takes more microseconds than this to digest is sent only once."""


class RemoteCall:
    def __init__(self, shop: Workshop, reading: Reading, log: OutputLog) -> None:
        self._shop, self._cluster, self._reading, self._log = shop, shop.cluster, reading, log
        self._node, self._namespace = reading.node, shop.host.namespace
        self._sent: dict[str, tuple[str, ...]] = {}

    def run(self) -> dict[str, object]:
        cluster, setbacks = self._cluster, 0
        while True:
            client = cluster.client
            cluster.check(client)
            try:
                future, reply, values = self._submit(client)
            except distributed.KilledWorker:
                raise BodyError(
                    "Each worker that ran this node died. It may need more memory than they have."
                ) from None
            except (CancelledError, OSError, LookupError) as error:
                cluster.check(client)
                reply = Reply("", outdated=f"{type(error).__name__}: {error}")
            if reply.needs is not None and not reply.effects:
                self._reading.read_name(reply.needs)
                continue
            if reply.outdated is None and not reply.mismatches:
                return self._accept(future, reply, values)
            setbacks += 1
            if reply.mismatches and (setbacks > 1 or not cluster.is_own):
                raise BodyError(
                    f"The worker at {reply.place} has another version of"
                    f" {' and '.join(reply.mismatches)} than this kernel, or none."
                    " Install the same on both, and restart the worker."
                )
            if setbacks == _ATTEMPTS:
                raise BodyError(f"The cluster keeps losing this node's inputs ({reply.outdated}).")
            if reply.mismatches:
                cluster.replace_own(client)  # they have an older form of a reloaded module
            for key in self._sent.values():  # a dead worker takes what was sent to it along
                cluster.futures.pop(key, None)

    def _submit(self, client: Any) -> tuple[Any, Reply, dict[str, object]]:
        cluster = self._cluster
        order, arguments = self._order(client)
        cluster.listeners[order.token] = self._on_news
        key = f"{self._node.name}-{order.token}"
        future = client.submit(worker.perform, order, *arguments, key=key)
        ended = threading.Event()
        future.add_done_callback(lambda _: ended.set())
        try:
            while not ended.wait(0.05):
                cluster.check(client)
                self._reading.stopper.check()
        finally:
            del cluster.listeners[order.token]
            if not ended.is_set():
                threading.Thread(
                    target=self._cancel, args=(future, order.token), daemon=True
                ).start()
        if future.status == "finished" and future.type is Stock and not order.is_partition:
            holders = client.who_has([future])[key]
            for reply in cluster.ask(worker.reply_to, key, workers=list(holders[:1])).values():
                return future, reply, {}
        delivery: Delivery = future.result()
        return future, delivery.reply, delivery.values

    def _order(self, client: Any) -> tuple[Order, list[object]]:
        reading, shop, declaration = self._reading, self._shop, self._node.declaration
        variables, parcels = {}, []
        arguments: list[object] = []
        for name in dict.fromkeys([*reading.rows, *reading.survey.names]):
            if name in reading.rows:
                parcels.append(Parcel(name, None, None, []))
                arguments.append(pack(reading.rows[name], self._namespace, f"`{name}`"))
            elif name in shop.board.owners or shop.variables.look(name).weight > _HEAVY:
                parcel, future = self._place(client, name)
                parcels.append(parcel)
                arguments.append(future)
            elif shop.variables.look(name).fingerprint.digest != MISSING:
                variables[name] = self._namespace[name]
        try:
            packed = pack(variables, self._namespace, "A variable")
        except BodyError:
            for name, value in variables.items():  # again one by one, to name it
                pack(value, self._namespace, f"`{name}`")
            raise
        if declaration.kind == "python":
            declaration = replace(declaration, code=shop.host.transform(declaration.code))
        inputs = reading.recorder.inputs.items()
        for source, digest in inputs:
            if isinstance(source, Member) and digest != LIBRARYS_OWN:
                raise BodyError(
                    f"`{source.key}` is patched in this kernel, which a worker would not see."
                    " Use a helper function instead, or leave out --remote."
                )
        order = Order(
            token=uuid.uuid4().hex,
            topic=self._cluster.topic,
            version=f"{__version__} {sys.version_info[:2]}",
            declaration=declaration,
            variables=packed,
            parcels=parcels,
            tables=self._node.tables,
            in_strings=reading.survey.in_strings,
            known=frozenset(reading.known_names()).difference(declaration.names),
            modules={s: d for s, d in inputs if isinstance(s, Module) and d != MISSING},
            options=pack(simple_options(), self._namespace, "A pandas option"),
            surroundings=(os.getcwd(), sys.path, dict(os.environ))
            if self._cluster.is_own
            else None,
            shows=not shop.host.echoes_prints,
            is_partition=bool(reading.rows),
        )
        return order, arguments

    def _place(self, client: Any, name: str) -> tuple[Parcel, Any]:
        """The future of a value, which is sent only if the cluster does not have it."""
        shop, cluster = self._shop, self._cluster
        is_node = name in shop.board.owners
        source = shop.scene.product(name) if is_node else shop.variables.look(name)
        print_, columns = source.fingerprint, self._reading.columns_of(name) if is_node else None
        whole = (print_.digest,)
        with cluster.lock:
            key = whole if whole in cluster.futures else (*whole, *(columns or ()))
            future = cluster.futures.get(key)
            if future is None or future.status in ("cancelled", "error"):
                key = (*whole, *(columns or ()))
                value = self._reading.borrow(name)
                if print_.columns is None or source.reach != NOTHING:
                    value = pack(value, self._namespace, f"`{name}`")
                [future] = client.scatter([value], hash=False)
                cluster.futures[key] = future
        self._sent[name] = key
        return Parcel(name, print_.digest, columns, list(print_.columns or ())), future

    def _accept(self, future: Any, reply: Reply, values: dict[str, object]) -> dict[str, object]:
        self._record(reply)
        self._log.replace(reply.outputs, final=True)
        if reply.needs is not None:
            raise BodyError(
                f"The body reads `{reply.needs}` in a way that cannot be foreseen, and starting"
                " again would repeat an effect. Name it in the body."
            )
        if reply.error is not None:
            frames = Traceback.from_dict(reply.frames).as_traceback() if reply.frames else None
            error = unpack(reply.error, self._namespace)
            if reply.unknown_name:
                error.name = reply.unknown_name
            raise error.with_traceback(frames)
        cluster, memory = self._cluster, self._shop.memory
        cluster.keep_only({*memory.in_use(), *(key[0] for key in self._sent.values())})
        if not (reply.volatile or reply.effects or self._reading.rows):
            cluster.futures.update(
                {(p.fingerprint.digest,): future for p in reply.products.values()}
            )
        if values:
            return {name: unpack(value, self._namespace) for name, value in values.items()}
        return {
            name: Deferred(product, reply.sizes[name], partial(_fetch, future, name, reply))
            for name, product in reply.products.items()
        }

    def _record(self, reply: Reply) -> None:
        recorder, is_own = self._reading.recorder, self._cluster.is_own
        for source, digest in reply.inputs.items():
            if isinstance(source, Region):
                recorder.read(source)  # if it agrees, checking it needs no worker
            if isinstance(source, PandasBehaviour | PandasOption):
                recorder.read(source)  # the worker was given the kernel's options
            elif not isinstance(source, Variable) and recorder.inputs.get(source) != digest:
                recorder.inputs[source if is_own else OnWorker.of(reply.place, source)] = digest
        for cause in reply.volatile:
            recorder.mark_volatile(cause)
        for cause in reply.effects:
            recorder.mark_effect(cause)
        host = "" if is_own else reply.place.partition(":")[0] + ":"
        recorder.written.extend(host + path for path in reply.written)

    def _on_news(self, progress: str, outputs: list[Any]) -> None:
        self._log.replace(outputs, final=False)
        if progress:
            self._reading.progress(progress)

    def _cancel(self, future: Any, token: str) -> None:
        with suppress(Exception):  # the cluster may be gone
            future.cancel()
            self._cluster.ask(worker.cancel, token)


def _fetch(future: Any, name: str, reply: Reply) -> object:
    try:
        delivery: Delivery = future.result()
    except (Exception, CancelledError):
        raise MissingValueError(name) from None
    if delivery.reply.products.get(name) != reply.products[name]:  # Dask made it anew
        raise MissingValueError(name)
    return delivery.values[name]

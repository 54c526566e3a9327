"""The Dask client, and the values that are already on its workers."""

import logging
import threading
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from canvasdag.engine.remote.inputs import OnWorker
from canvasdag.errors import BodyError
from canvasdag.inputs.recorder import recording

_ANSWER_SECONDS = 10
_UNREACHABLE = "no worker there"


class Cluster:
    def __init__(self) -> None:
        self.topic = f"canvasdag-{uuid.uuid4().hex}"
        self.listeners: dict[str, Callable[[str, list[Any]], None]] = {}
        """For each task under way, what takes its progress and outputs."""
        self.futures: dict[tuple[str, ...], Any] = {}
        """By a value's digest, and the columns sent if not all were."""
        self.lock = threading.RLock()
        self.is_own = True
        self._client: Any = None
        self._addresses: dict[str, str] = {}

    def use(self, client: Any) -> None:
        """Use this client from now on; with None, start local workers when next needed."""
        with self.lock:
            self.close()
            self.is_own, self._client = client is None, client
            if client is not None:
                client.subscribe_topic(self.topic, self._on_news)

    @property
    def client(self) -> Any:
        with self.lock:
            if self._client is None:
                self._client = _start_local()
                self._client.subscribe_topic(self.topic, self._on_news)
            return self._client

    def replace_own(self, client: Any) -> None:
        """Start the local workers anew, unless another run has just done so."""
        with self.lock:
            if client is self._client:
                self.close()

    def check(self, client: Any) -> None:
        if client.status != "running" and not (self.is_own and client is not self._client):
            raise BodyError(
                "The Dask scheduler cannot be reached. Connect again, pass the new client to"
                " `canvas.use`, and refresh."
            )

    def keep_only(self, digests: Collection[str]) -> None:
        with self.lock:
            for key in [key for key in self.futures if key[0] not in digests]:
                del self.futures[key]

    def ask(self, function: Callable[..., Any], *arguments: object, workers: Any = None) -> Any:
        """Each worker's answer, by address. It does not queue behind their tasks."""
        client = self.client
        self.check(client)

        async def run() -> Any:
            return await client.run(function, *arguments, workers=workers, on_error="ignore")

        return client.sync(run, callback_timeout=_ANSWER_SECONDS)

    def observe(self, wrapped: OnWorker) -> str:
        place, source = wrapped.parts
        if self.is_own:
            return _UNREACHABLE
        from canvasdag.engine.remote import worker

        # First the worker that answered last time, then all of them.
        for workers in ([self._addresses[place]], None) if place in self._addresses else (None,):
            with suppress(Exception), recording(None):  # the node then runs, and says what is wrong
                for address, digest in self.ask(
                    worker.observe, place, source, workers=workers
                ).items():
                    if digest is not None:
                        self._addresses[place] = address
                        return str(digest)
        return _UNREACHABLE

    def close(self) -> None:
        with self.lock:
            client, self._client = self._client, None
            self.futures.clear()
            self._addresses.clear()
        if client is not None and self.is_own:
            client.shutdown()

    def _on_news(self, event: tuple[float, Any]) -> None:
        token, progress, outputs = event[1]
        if listener := self.listeners.get(token):
            listener(progress, list(outputs))


def require_dask() -> None:
    if find_spec("distributed") is None:
        raise BodyError("--remote needs Dask: install canvasdag's `dask` extra.")


def _start_local() -> Any:
    from distributed import Client

    # One thread in each process, so that pure Python runs side by side.
    return Client(
        host="127.0.0.1",
        threads_per_worker=1,
        dashboard_address=None,
        set_as_default=False,
        silence_logs=logging.ERROR,
    )

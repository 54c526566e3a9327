"""The kernel's process: it starts early, hears signals, and never outlives the command."""

import asyncio
import logging
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import IO, Any

import zmq
from jupyter_client.kernelspec import NoSuchKernel
from jupyter_client.manager import AsyncKernelManager

from canvasdag.errors import CanvasError

_START_SECONDS = 120
_GRACE = 10.0
"""Seconds that an interrupted kernel has to stop and save its work."""
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


class KernelProcess:
    def __init__(self, name: str, log: IO[bytes]) -> None:
        quiet = logging.Logger("canvasdag", logging.CRITICAL)  # its errors reach us as exceptions
        self.manager = AsyncKernelManager(kernel_name=name, log=quiet)
        self.manager.transport_encryption = "auto" if zmq.has("curve") else "disabled"
        self.signal = 0
        """The first one that the command received."""
        self.interruptible = False
        """A cell of the notebook, or the closing refresh, is running."""
        self._log = log
        self._client: Any = None
        self._tasks: list[asyncio.Task[None]] = []

    def last_words(self) -> str:
        """The end of what it wrote outside any cell."""
        self._log.seek(max(self._log.seek(0, 2) - 2000, 0))
        return self._log.read().decode(errors="replace").strip()

    def interrupt(self) -> None:
        if self.signal and self.interruptible:
            self._send(None)

    def on_signal(self, number: int) -> None:
        """The first interrupts the kernel. A second one kills it, as does the end of its grace."""
        kill = getattr(signal, "SIGKILL", signal.SIGTERM)
        asyncio.get_running_loop().call_later(0 if self.signal else _GRACE, self._send, kill)
        self.signal = self.signal or number
        self.interrupt()

    def _send(self, number: int | None) -> None:
        async def send() -> None:
            manager = self.manager
            if await manager.is_alive():
                await (manager.signal_kernel(number) if number else manager.interrupt_kernel())

        self._tasks.append(asyncio.create_task(send()))

    async def start(self, folder: Path) -> None:
        try:
            await self.manager.start_kernel(
                cwd=str(folder),
                stdout=self._log,
                stderr=self._log,
                extra_arguments=["--HistoryManager.enabled=False"],
            )
        except NoSuchKernel as error:
            names = ", ".join(sorted(self.manager.kernel_spec_manager.find_kernel_specs()))
            raise CanvasError(
                f"There is no kernel `{error.name}`. Choose one with --kernel: {names}."
            ) from None

    async def connect(self) -> Any:
        """A client, as soon as it hears the kernel. `wait_for_ready` would idle for 0.2 s more."""
        self._client = client = self.manager.client()
        client.allow_stdin = False
        client.context.setsockopt(zmq.RECONNECT_IVL, 10)
        client.start_channels(stdin=False, hb=False)
        for _ in range(_START_SECONDS):
            client.kernel_info()
            with suppress(Empty):
                await client.get_iopub_msg(timeout=1)
                return client
            if not await self.manager.is_alive():
                raise RuntimeError("it ended as it started")
        raise RuntimeError(f"it did not answer in {_START_SECONDS} seconds")

    async def stop(self, *, used: bool) -> None:
        """A kernel that has run cells gets time for their exit handlers and open files."""
        manager = self.manager
        if self._client is not None:
            self._client.stop_channels()
        if used and await manager.is_alive():
            await manager.request_shutdown()
            await manager.finish_shutdown(2 * _GRACE, pollinterval=0.005)
            await manager.cleanup_resources()
        elif manager.has_kernel:
            await manager.shutdown_kernel(now=True)


@asynccontextmanager
async def kernel_process(name: str, folder: Path) -> AsyncIterator[KernelProcess]:
    loop = asyncio.get_running_loop()
    with tempfile.TemporaryFile("a+b") as log, ExitStack() as undo:
        process = KernelProcess(name, log)
        for number in _SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                old = signal.signal(
                    number, lambda number, _: loop.call_soon_threadsafe(process.on_signal, number)
                )
                undo.callback(signal.signal, number, old)
        used = False
        try:
            await process.start(folder)
            yield process
            used = True
        finally:
            await process.stop(used=used)

"""Runs cells through nbclient, with the kernel's `Batch` around them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionComplete, CellExecutionError, DeadKernelError

from canvasdag.cli.console import Console, plain
from canvasdag.cli.document import NotebookNode, code_cell
from canvasdag.cli.outcome import Outcome
from canvasdag.cli.process import KernelProcess
from canvasdag.errors import CanvasError
from canvasdag.kernel.batch import COMM, HANDLE

_CLOSING_ATTEMPTS = 5


class Client(NotebookClient):
    def __init__(
        self, notebook: NotebookNode, process: KernelProcess, console: Console, outcome: Outcome
    ) -> None:
        super().__init__(notebook, process.manager, record_timing=False, log=process.manager.log)
        self.iopub_timeout = 3600  # or late outputs would be dropped
        self._process, self._console, self._outcome = process, console, outcome
        self._comm_id = ""
        self._nodes: dict[str, dict[str, Any]] = {}
        self._reported = False
        self._may_interrupt = False
        self._reply_due: asyncio.Future[Any] | None = None
        """The wait for the reply to the last cell whose outputs have all come."""

    async def run(
        self,
        cells: Sequence[NotebookNode],
        numbers: dict[str, int],
        targets: list[str],
        force: list[str],
    ) -> None:
        """`numbers` are the cells' places in the user's file, by their ids."""
        ticker = asyncio.create_task(self._tick())
        try:
            await self._connect([cell.source for cell in cells], targets, force)
            await self._run_cells(cells, numbers)
            await self._finish()
        except DeadKernelError:
            self._outcome.stop("The kernel died.", plain(self._process.last_words()))
        finally:
            ticker.cancel()
        if not self._reported:
            lost = {"state": "pending", "reason": "the kernel died while it ran"}
            known = self._nodes.values()
            self._outcome.nodes = [n | lost if n["state"] == "streaming" else n for n in known]
        self.set_widgets_metadata()

    async def _connect(self, sources: list[str], targets: list[str], force: list[str]) -> None:
        try:
            self.kc = await self._process.connect()
            batch = "__import__('importlib').import_module('canvasdag.kernel.batch').Batch"
            await self._run_hidden(f"{batch}(get_ipython(), *{(sources, targets, force)!r});")
        except (RuntimeError, CellExecutionError) as error:
            cause = getattr(error, "evalue", None) or f"{error}.\n{self._process.last_words()}"
            raise CanvasError(
                f"Kernel `{self._process.manager.kernel_name}` cannot run canvasdag: {cause}"
            ) from None

    async def _run_cells(self, cells: Sequence[NotebookNode], numbers: dict[str, int]) -> None:
        indexes = {cell.id: index for index, cell in enumerate(self.nb.cells)}
        number = 0
        for cell in cells:
            if self._process.signal or self._outcome.error:
                break
            number = numbers.get(cell.id, number)
            self._console.cell(number, len(numbers))
            try:
                await self._execute(cell, indexes[cell.id], interruptible=True)
            except CellExecutionError as error:
                errors = (out.traceback for out in cell.outputs if out.output_type == "error")
                lines = next(errors, None) or [f"{error.ename}: {error.evalue}"]
                verb = "was interrupted" if self._process.signal else "failed"
                traceback = "" if self._process.signal else plain("\n".join(lines))
                self._outcome.stop(f"Cell {number} {verb}, so the run stopped.", traceback, number)
            except DeadKernelError:
                words = plain(self._process.last_words())
                self._outcome.stop(f"The kernel died in cell {number}.", words, number)
                raise

    async def _finish(self) -> None:
        # A kernel turns away a request that follows an error too closely, and a signal may
        # interrupt the refresh.
        for _ in range(_CLOSING_ATTEMPTS):
            refresh = not (self._process.signal or self._outcome.error)
            try:
                await self._run_hidden(f"{HANDLE}.finish({refresh})", interruptible=refresh)
            except CellExecutionError as error:
                if not self._process.signal:
                    self._outcome.stop("The closing refresh failed.", plain(error.traceback))
            if self._reported:
                return
        self._outcome.stop("The kernel did not report on its nodes.")

    async def _run_hidden(self, source: str, *, interruptible: bool = False) -> None:
        """As a cell, so that the extension brings other cells' outputs up to date after it."""
        self.nb.cells.append(cell := code_cell(source))
        index = len(self.nb.cells) - 1
        try:
            await self._execute(cell, index, interruptible=interruptible, store_history=False)
        finally:
            self.clear_display_id_mapping(index)
            self.nb.cells.pop()

    async def _execute(
        self, cell: NotebookNode, index: int, *, interruptible: bool, store_history: bool = True
    ) -> None:
        self._may_interrupt = interruptible
        try:
            await self.async_execute_cell(cell, index, store_history=store_history)
        except DeadKernelError:  # also nbclient's word for a reply that we stopped waiting for
            if not (self._process.signal and await self._process.manager.is_alive()):
                raise
        finally:
            self._process.interruptible = False

    async def _async_poll_output_msg(
        self, parent_msg_id: str, cell: NotebookNode, cell_index: int
    ) -> None:
        """nbclient drops what belongs to an earlier cell, where nodes may still be at work."""
        assert self.kc is not None
        with suppress(CellExecutionComplete):
            while True:
                message = await self.kc.iopub_channel.get_msg(timeout=None)
                kind, content = message["msg_type"], message["content"]
                is_current = message["parent_header"].get("msg_id") == parent_msg_id
                if kind == "comm_open" and content["target_name"] == COMM:
                    self._comm_id = content["comm_id"]
                elif kind == "comm_msg" and content["comm_id"] == self._comm_id:
                    self._hear(content["data"])
                elif is_current or kind in ("update_display_data", "comm_open", "comm_msg"):
                    if kind == "execute_input" and self._may_interrupt:
                        self._process.interruptible = True  # an idle kernel would ignore it
                        self._process.interrupt()
                    self.process_message(message, cell, cell_index)
        self._reply_due = self.task_poll_for_reply

    def _hear(self, data: dict[str, Any]) -> None:
        match data:
            case {"node": node}:
                self._nodes[node["name"]] = node
                self._console.node(node)
            case {"notice": text}:
                self._console.note(text)
            case {"report": report}:
                self._outcome.nodes, self._reported = report["nodes"], True
                if report["unknown"]:
                    self._outcome.stop("\n".join(report["unknown"]))

    async def _tick(self) -> None:
        while True:
            self._console.tick()
            # An interrupt that lands just outside a cell's code leaves the kernel idle, and the
            # request with no reply.
            overdue = self._reply_due if self._process.signal else None
            await asyncio.sleep(0.25)
            if overdue is not None:
                overdue.cancel()

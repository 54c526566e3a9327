"""Drives a real kernel as a front end does, and keeps each cell's outputs as a notebook would."""

import ast
import os
import re
import sys
from dataclasses import dataclass, field
from queue import Empty

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

TIMEOUT = 120
PRELUDE = "%load_ext canvasdag\nimport pandas as pd, numpy as np"
# Under names with underscores, which nodes and suggestions ignore.
SPY = """
import canvasdag as _canvasdag
_canvas, _events = _canvasdag.current(), []
_canvas.subscribe(
    lambda e: type(e).__name__ == "NodeChanged"
    and not (e.state == 'streaming' and _canvas.view(e.name).progress)
    and _events.append((e.name, str(e.state)))
);
"""
on_both_executors = pytest.mark.parametrize("kernel", ["threads", "dask"], indirect=True)


@dataclass
class Cell:
    """Its outputs go on changing as later cells update them."""

    outputs: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    reply: dict = field(default_factory=dict)
    events: list = field(default_factory=list)
    clear_next: bool = False
    idle: bool = False

    @property
    def ran(self):
        """The nodes that started while it executed, in order."""
        return [name for name, state in self.events if state == "streaming"]

    @property
    def error(self):
        failed = self.reply["status"] == "error"
        return f"{self.reply['ename']}: {self.reply['evalue']}" if failed else None

    @property
    def traceback(self):
        return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(self.reply.get("traceback", [])))

    @property
    def text(self):
        texts = (o.get("text") or o.get("data", {}).get("text/plain") for o in self.outputs)
        return "\n".join(text.rstrip("\n") for text in texts if text)

    def data(self, mime):
        return [o["data"][mime] for o in self.outputs if mime in o.get("data", {})]


class _ThisPython(KernelManager):
    @property
    def kernel_spec(self):
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=[*argv, "--HistoryManager.enabled=False"], language="python")


class Kernel:
    def __init__(self, folder, prelude=PRELUDE, env=None, options=""):
        self.options = options
        self.folder, self.prelude, self.env = folder, prelude, env or {}
        self.cells = {}
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(now=True)

    def start(self):
        self.manager = _ThisPython()
        self.manager.start_kernel(cwd=self.folder, env={**os.environ, **self.env})
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(TIMEOUT)
        self.spying = False
        if self.prelude:
            self.run(self.prelude)
        if "canvasdag" in self.prelude:
            self.run(SPY)
            self.spying = True

    def stop(self, now=False):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel(now=now)

    def restart(self):
        self.stop()
        self.start()

    def send(self, code, cell_id=None, deleted=(), stop_on_error=False):
        """Queue a cell and return at once."""
        content = {
            "code": code,
            "silent": False,
            "allow_stdin": False,
            "stop_on_error": stop_on_error,
        }
        events = "[_events.pop(0) for _ in range(len(_events))]"
        content["user_expressions"] = {"events": events} if self.spying else {}
        metadata = {"cellId": cell_id, "deletedCells": list(deleted)} if cell_id else {}
        message = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(message)
        self.cells[message["header"]["msg_id"]] = cell = Cell()
        return cell

    def wait(self, cell):
        self.until(lambda: cell.idle)
        while not cell.reply:
            reply = self.client.get_shell_msg(timeout=TIMEOUT)
            if sent := self.cells.get(reply["parent_header"]["msg_id"]):
                sent.reply = reply["content"]
        if "events" in cell.reply.get("user_expressions", {}):
            cell.events = self._literal(cell.reply["user_expressions"]["events"])
        elif self.spying:
            cell.events = self._peek("[_events.pop(0) for _ in range(len(_events))]")
        return cell

    def run(self, code, cell_id=None, deleted=(), raises=False):
        cell = self.wait(self.send(code, cell_id, deleted))
        assert bool(cell.error) == raises, cell.traceback or cell.error or cell.text
        return cell

    def node(self, header, body, **options):
        return self.run(f"%%canvas_node {header}{self.options}\n{body}", **options)

    def eval(self, expression):
        """The value of an expression in a plain cell. It must be a literal."""
        cell = self.run(f"_answer = {expression}")
        self.last = cell
        return self._peek("_answer")

    def states(self):
        return self._peek("{v.name: str(v.state) for v in _canvas.views()}")

    def until(self, condition):
        """Take in output messages until the condition holds."""
        for _ in range(TIMEOUT * 20):
            try:
                while not condition():
                    self._take(self.client.get_iopub_msg(timeout=0.05))
                return
            except Empty:
                continue
        raise TimeoutError

    def _peek(self, expression):
        reply = self.client.execute(
            "", silent=True, user_expressions={"it": f"repr({expression})"}, reply=True
        )
        return ast.literal_eval(self._literal(reply["content"]["user_expressions"]["it"]))

    def _literal(self, answer):
        assert answer["status"] == "ok", answer
        return ast.literal_eval(answer["data"]["text/plain"])

    def _take(self, message):
        kind, content = message["msg_type"], message["content"]
        if kind == "update_display_data":
            for output in (o for cell in self.cells.values() for o in cell.outputs):
                if output.get("transient") == content["transient"]:
                    output.update(content)
        cell = self.cells.get(message["parent_header"].get("msg_id"))
        if cell is None:
            return
        cell.messages.append(message)
        if kind == "status":
            cell.idle = content["execution_state"] == "idle"
        elif kind == "clear_output":
            cell.clear_next = content["wait"]
            cell.outputs = cell.outputs if content["wait"] else []
        elif kind in ("stream", "display_data", "execute_result", "error"):
            cell.outputs = [*([] if cell.clear_next else cell.outputs), dict(content)]
            cell.clear_next = False

"""How the page and the kernel reach each other.

A comm message waits behind queued cells, and one sent on a subshell makes a busy kernel look idle.
So what cannot wait is stamped on the metadata of ordinary requests, and read as they arrive.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from comm.base_comm import BaseComm

NAME = "canvasdag"
Json = dict[str, Any]


@dataclass(frozen=True)
class Stamp:
    page: str
    number: int
    """Counts a page's cells, or its greetings."""
    batch: tuple[tuple[str, str], ...] = ()
    """The id and source of this cell, and of those that were queued with it and follow it."""
    drawing: bool | None = None
    """In a greeting, which asks for the whole state: whether the page shows the graph."""


def stamp_of(message: Json) -> Stamp | None:
    # A cell's own metadata travels here too, but a saved file cannot know the page's session.
    try:
        stamp = message["metadata"][NAME]
        if stamp["page"] != message["header"]["session"]:
            return None
        batch = tuple((str(id_), str(source)) for id_, source in stamp.get("batch", ()))
        return Stamp(stamp["page"], int(stamp["number"]), batch, stamp.get("drawing"))
    except (KeyError, TypeError, ValueError):
        return None


class _Comm(BaseComm):
    """Its id is known to both sides, so it is never opened: other front ends would complain."""

    def __init__(self, kernel: Any, receive: Callable[[Json], None]) -> None:
        super().__init__(target_name=NAME, comm_id=NAME, primary=False)
        self._kernel, self._receive = kernel, receive

    def publish_msg(self, msg_type: str, data: Json | None = None, *_: Any, **__: Any) -> None:
        if msg_type == "comm_msg":
            content = {"comm_id": NAME, "data": data}
            self._kernel.session.send(
                self._kernel.iopub_socket, msg_type, content, ident=self.topic
            )

    def handle_msg(self, msg: Json) -> None:
        self._receive(msg["content"]["data"])


class Channel:
    def __init__(self, kernel: Any, receive: Callable[[Json], None], undo: ExitStack) -> None:
        self._session, self._undo = kernel.session, undo
        self._comm = _Comm(kernel, receive)
        kernel.comm_manager.register_comm(self._comm)
        undo.callback(self._comm.close)

    def send(self, data: Json) -> None:
        """To every page. Any thread may call it."""
        self._comm.send(data)

    def overhear(self, listener: Callable[[Stamp], None]) -> None:
        """Tell of each stamp at least once, from any thread, also while a cell runs.

        The kernel reads a request as it arrives, to route it, and again when its turn comes.
        """
        real = self._session.deserialize

        def deserialize(*args: Any, **options: Any) -> Json:
            message: Json = real(*args, **options)
            if stamp := stamp_of(message):
                listener(stamp)
            return message

        self._session.deserialize = deserialize
        self._undo.callback(vars(self._session).pop, "deserialize", None)

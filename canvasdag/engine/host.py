"""What the engine needs from the program around it. This host is a plain Python program."""

import sys
import textwrap
import threading
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext

from canvasdag.store import Output


class Host:
    flavour = "python"
    """Hosts capture different outputs, so a trace is reused only by the flavour that made it."""
    echoes_prints = True

    def __init__(self, namespace: dict[str, object]) -> None:
        self.namespace = namespace

    def hidden_names(self) -> Collection[str]:
        """Variables that the host keeps for itself."""
        return ()

    def transform(self, code: str) -> str:
        """Turn a body into Python."""
        return textwrap.dedent(code) if code[:1].isspace() else code

    def render(self, value: object) -> Output | None:
        return None

    def around_body(self, *, exclusive: bool) -> AbstractContextManager[object]:
        """Wraps each run of a body, while its outputs are captured."""
        return nullcontext()

    def call_soon(self, work: Callable[[], None]) -> None:
        """Do work that would like the main thread, when nobody is waiting for it there."""
        threading.Thread(target=work, name="canvasdag-exclusive", daemon=True).start()

    def follow_widget(self, name: str, widget: object) -> None:
        """A node reads this ipywidget through the variable `name`."""

    def notify(self, text: str) -> None:
        print(f"canvasdag: {text}", file=sys.stderr)

"""IPython as the engine's host."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FunctionType
from typing import Any

import pandas as pd
from IPython.core.interactiveshell import InteractiveShell

from canvasdag.engine.host import Host
from canvasdag.engine.outputs import as_output, open_log
from canvasdag.engine.tables import has_usual_look, render_frame, render_table
from canvasdag.kernel import figures
from canvasdag.store import Output
from canvasdag.values import SqlTable

_PANDAS_OWN = ["DataFrame.__repr__", "DataFrame._repr_html_", "NDFrame._repr_latex_"]


class ShellHost(Host):
    flavour = "ipython"
    echoes_prints = False

    def __init__(self, shell: InteractiveShell, met_widget: Callable[[str, object], None]) -> None:
        super().__init__(shell.user_ns)
        self.shell, self._met_widget = shell, met_widget
        self.notices: list[str] = []
        """Lines for the user, shown at the end of the current or the next cell."""
        self.kernel: Any = getattr(shell, "kernel", None)
        self._publisher: Any = shell.display_pub

    def hidden_names(self) -> Collection[str]:
        return self.shell.user_ns_hidden

    def transform(self, code: str) -> str:
        # Not the shell's own method, whose automagic would take a node named `ls` for `%ls`.
        transformed: str = self.shell.input_transformer_manager.transform_cell(code)
        return transformed

    def render(self, value: object) -> Output | None:
        if isinstance(value, SqlTable):
            return render_table(value)
        formatter: Any = self.shell.display_formatter
        if type(value) is pd.DataFrame and _leaves_frames_to_pandas(formatter):
            with suppress(Exception):  # IPython reports a cell whose repr fails
                return render_frame(value)
        figures.shown_by_value(value)
        data, metadata = formatter.format(value)
        return as_output(data, metadata) if data else None

    @contextmanager
    def around_body(self, *, exclusive: bool) -> Iterator[None]:
        with figures.own_figures(exclusive=exclusive):
            yield

    def call_soon(self, work: Callable[[], None]) -> None:
        loop = getattr(self.kernel, "io_loop", None)
        if loop is None:
            super().call_soon(work)
        else:
            loop.add_callback(work)

    def follow_widget(self, name: str, widget: object) -> None:
        self._met_widget(name, widget)

    def notify(self, text: str) -> None:
        self.notices.append(text)

    def route_displays(self, undo: ExitStack) -> None:
        """Send what nodes display to their logs."""
        publisher = self._publisher
        real_publish, real_clear = publisher.publish, publisher.clear_output

        def publish(data: Any, metadata: Any = None, *args: Any, **options: Any) -> None:
            log = open_log()
            display_id = (options.get("transient") or {}).get("display_id", "")
            if log is not None and not options.get("update"):
                log.display(as_output(data, metadata), display_id)
            elif log is None or not log.update(as_output(data, metadata), display_id):
                real_publish(data, metadata, *args, **options)

        def clear_output(wait: bool = False) -> None:
            if (log := open_log()) is None:
                real_clear(wait)
            else:
                log.clear(wait=wait)

        publisher.publish, publisher.clear_output = publish, clear_output
        undo.callback(vars(publisher).update, publish=real_publish, clear_output=real_clear)


def _leaves_frames_to_pandas(display: Any) -> bool:
    """False once the user, or a library such as itables, has a say in how frames look."""
    enabled = {mime: each for mime, each in display.formatters.items() if each.enabled}
    formatters = [
        *enabled.values(),
        display.mimebundle_formatter,
        display.ipython_display_formatter,
    ]
    names = ["__repr__", *(each.print_method for each in formatters)]
    methods = [getattr(pd.DataFrame, name) for name in names if hasattr(pd.DataFrame, name)]
    return (
        {"text/plain", "text/html"} <= enabled.keys()
        and not any(pd.DataFrame in f for f in formatters if f.type_printers or f.deferred_printers)
        and [_defined_as(method) for method in methods] == _PANDAS_OWN
        and has_usual_look()
    )


def _defined_as(method: object) -> str | None:
    return method.__code__.co_qualname if isinstance(method, FunctionType) else None

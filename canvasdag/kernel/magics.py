"""The magics."""

from collections.abc import Callable
from typing import Any

from IPython.core.magic import no_var_expand
from IPython.display import display

from canvasdag.engine.events import State
from canvasdag.engine.explain import headline
from canvasdag.errors import RefreshError, duration
from canvasdag.graph import KINDS
from canvasdag.kernel import wording
from canvasdag.kernel.arguments import NODE, PARSERS, Parser, parse_cell
from canvasdag.kernel.notebook import Notebook


class Magics:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook, self._canvas = notebook, notebook.canvas
        self._show = notebook.cells.show

    def register(self) -> None:
        shell, undo = self._notebook.shell, self._notebook.undo
        registry: Any = shell.magics_manager
        for name, parser in PARSERS.items():
            kind = "cell" if parser is NODE else "line"
            registry.register_function(self._magic(name, parser), kind, name)
            undo.callback(registry.magics[kind].pop, name, None)
        matchers: Any = shell.Completer.custom_matchers
        matchers.append(matcher := self._matcher())
        undo.callback(matchers.remove, matcher)

    def canvas_refresh(
        self, names: list[str], force: bool, only: bool, dry_run: bool, background: bool
    ) -> None:
        canvas = self._canvas
        names = [name for text in names for name in text.split(",") if name]
        if dry_run:
            steps = canvas.plan(*names, force=force, only=only)
            rows = [(step.name, step.reason, duration(step.duration)) for step in steps]
            header = ("would run", "why", "last run")
            self._show(wording.table(header, rows, 2) if rows else wording.note("Nothing to run"))
        elif background:
            canvas.start(*names, force=force, only=only)
            self._show(wording.note("Refreshing in the background"))
        else:
            report = canvas.refresh(*names, force=force, only=only)
            self._notebook.tell(report)
            views = [canvas.view(name) for name in (*report.failed, *report.blocked)]
            blockers = {canvas.engine.board[view.name].blocker for view in views}
            if failed := [n for n in canvas.order() if n in blockers or n in report.failed]:
                texts = (f"`{name}` failed:\n{canvas.view(name).traceback}" for name in failed)
                raise RefreshError("\n".join(texts).rstrip())

    def canvas_graph(self, name: str | None) -> None:
        from canvasdag.widget import CanvasView

        focus = None if name is None else self._canvas.view(name).name
        self._canvas.check()
        display(CanvasView(self._canvas, focus=focus))

    def canvas_status(self) -> None:
        self._canvas.check()
        rows = [
            (
                ", ".join(view.names),
                view.kind,
                view.state,
                headline(view) if view.state is State.SUCCESS else view.reason,
                duration(view.duration),
                " · ".join(filter(None, (view.progress, view.summary))),
                ", ".join(view.parents),
            )
            for view in self._canvas.views()
        ]
        header = ("node", "kind", "state", "why", "time", "value", "parents")
        self._show(wording.table(header, rows, 4) if rows else wording.note("No nodes yet"))

    def canvas_why(self, name: str) -> None:
        print(self._canvas.why(name))

    def canvas_remove(self, names: list[str]) -> None:
        for name in dict.fromkeys([self._canvas.view(name).name for name in names]):
            self._canvas.remove(name)
        self._show(wording.note(f"Removed {wording.listed(names)}"))

    def canvas_cache(self, action: str) -> None:
        print(self._canvas.engine.shop.store.tend(action))

    def _magic(self, name: str, parser: Parser) -> Callable[..., None]:
        def magic(line: str, cell: str = "") -> None:
            if parser is NODE:
                self._notebook.run_node_cell(parse_cell(line, cell))
            else:
                getattr(self, name)(**parser.read(line))

        magic.__name__, magic.__doc__ = name, parser.format_help()
        no_var_expand(magic)  # `{x}` and `$x` in a description stay text
        return magic

    def _matcher(self) -> Any:
        from IPython.core.completer import SimpleCompletion, context_matcher

        def complete(context: Any) -> dict[str, Any]:
            words = context.text_until_cursor.split()
            typed = context.token.rpartition(",")[2]
            first = words[0] if words else ""
            parser = PARSERS.get(first.lstrip("%")) if first.startswith("%") else None
            on_line = parser is not None and context.text_until_cursor != first
            choices = list(self._canvas.engine.board.owners) if self._canvas.views() else []
            if parser is not None and on_line:
                before = words[-2 if context.token else -1]
                choices = parser.options if typed.startswith("-") else choices
                choices = list(KINDS) if before == "--kind" else choices
            found = [SimpleCompletion(c, type="node") for c in choices if c.startswith(typed)]
            return {"completions": found, "suppress": on_line and bool(found)}

        return context_matcher(identifier="canvasdag")(complete)

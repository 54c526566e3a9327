"""Ties a canvas to an IPython shell: what happens before, in and after each cell."""

import ast
import builtins
import re
from collections.abc import Collection
from contextlib import ExitStack, suppress
from threading import get_ident
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from canvasdag.engine.canvas import Canvas
from canvasdag.engine.engine import is_inside_node
from canvasdag.engine.events import Event, NodeChanged, RefreshEnded, Report, State
from canvasdag.engine.node import Node
from canvasdag.engine.outputs import restore_streams, route_streams
from canvasdag.engine.refresh import Refresh
from canvasdag.engine.signals import NeedsNode
from canvasdag.engine.tables import mark_for_redrawing, name_to_redraw
from canvasdag.graph import Declaration
from canvasdag.inputs.reach import WORD
from canvasdag.inputs.tracking import remove_hooks
from canvasdag.kernel import wording
from canvasdag.kernel.arguments import NODE
from canvasdag.kernel.cells import Cells
from canvasdag.kernel.controls import Controls
from canvasdag.kernel.host import ShellHost
from canvasdag.kernel.plain import PlainCells
from canvasdag.kernel.queue import RunQueue
from canvasdag.kernel.statements import HOOK
from canvasdag.kernel.tracebacks import Tracebacks

_DECLARES = re.compile(r"^\s*%%canvas_node|run_cell_magic", re.MULTILINE)


class Notebook:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.undo = undo = ExitStack()
        """Closing it takes everything out of the shell again."""
        self.host = host = ShellHost(shell, lambda *met: self._controls.follow(*met))
        self.canvas = canvas = Canvas(host=host, parent=shell)
        self.cells = Cells(lambda: canvas.engine, shell.display_pub)
        self.queue = RunQueue(canvas, self.declare)
        self.plain = PlainCells(canvas, self.queue, self.tell)
        self.homes: dict[str, str] = {}
        """For each node, the id of the cell that declared it, where the front end sends ids."""
        self.cell_id: str | None = None
        self._board = canvas.board
        self._cell_thread: int | None = None
        self._controls: Controls = Controls(canvas, lambda: self._cell_thread == get_ident())
        self._tracebacks = Tracebacks(shell, self._advise, undo)
        self._succeeded: set[str] = set()
        self._deleted: set[str | None] = set()
        self._depth = 0
        self._rewrite_due = self._is_timed = False
        self._is_node_cell = False

        undo.callback(remove_hooks)
        undo.callback(restore_streams)
        undo.callback(self.cells.close)
        undo.callback(self._controls.close)
        undo.callback(canvas.close)
        undo.callback(canvas.subscribe(self._on_event))
        host.route_displays(undo)
        # IPython wraps the streams for the length of each cell; this lands between two cells.
        if host.kernel is not None:
            host.call_soon(route_streams)
        if hasattr(shell.display_pub, "_flush_streams"):
            self.cells.skip_idle_flushes(undo)
        vars(builtins)[HOOK] = self.plain.before
        # The rest of the cell that unloads the extension still calls it.
        undo.callback(vars(builtins).update, {HOOK: id})
        registries: list[Any] = [shell.configurables, shell.ast_transformers]
        for registry, item in zip(registries, (canvas, self), strict=True):
            registry.append(item)
            undo.callback(registry.remove, item)
        for event, handler in (
            ("pre_execute", self._begin),
            ("pre_run_cell", self._before_cell),
            ("post_run_cell", self._after_cell),
        ):
            shell.events.register(event, handler)
            undo.callback(shell.events.unregister, event, handler)
        for method in ("do_complete", "do_inspect") if host.kernel is not None else ():
            self._load_before(method)

    def declare(self, declaration: Declaration, cell_id: str | None) -> Node:
        """Declare a node as its cell does, which retires what that cell declared before."""
        node = self.canvas.engine.declare(declaration, self._nodes_in([cell_id]))
        if self.homes.pop(node.name, cell_id) != cell_id and cell_id is not None:
            self.cells.vacate(node.name)
        if cell_id is not None:
            self.homes[node.name] = cell_id
        return node

    def run_node_cell(self, declaration: Declaration) -> None:
        engine, name, queue = self.canvas.engine, declaration.name, self.queue
        started = queue.claim(declaration)
        node = self._board.nodes[name] if started else self.declare(declaration, self.cell_id)

        def start() -> Refresh | None:
            engine.scheduler.postponed.discard(name)
            queue.release([node])
            engine.sweep([node])
            if not started:
                engine.ask_for_cell(node)
            if self.canvas.mode == "lazy":
                return None
            queue.start_ahead(node)
            return engine.start_cell(node, besides=queue.upcoming())

        with self.cells.showing(node):
            refresh = engine.run(start)
            self._redraw_table(node)
        report = refresh.report if refresh else Report()
        told = {name, *queue.upcoming()}
        if not told.issuperset([*report.executed, *report.failed, *report.blocked]):
            self.tell(report, "Also ", besides=told)
        if node.state is State.ERROR and node.failure is not None:
            self._tracebacks.raised = node.failure
            raise node.failure.error

    def tell(self, report: Report, lead: str = "", besides: Collection[str] = ()) -> None:
        """One line on what a refresh did, and one more for each failure."""
        with self._board.lock:
            names = [name for name in report.names() if name in self._board.nodes]
            order = [name for name in self._board.dag.order(names) if name not in besides]
            failed = (self._board.nodes[name] for name in order if name in report.failed)
            results = {name: self._board.nodes[name].result for name in order}
            works = {n: r.work for n, r in results.items() if r and n in report.spans and r.work}
            labels = {name: f"{name} ({works[name]})" if name in works else name for name in order}
            failures = [f"✗ {node.name} failed: {node.reason}" for node in failed]
        text = f"{lead}{wording.summary(report, labels) or 'nothing to do'}"
        if not any(text.startswith(name) for name in report.failed):
            text = text[0].upper() + text[1:]
        self.cells.show(wording.note("\n".join([text, *failures])))

    def visit(self, cell: ast.AST) -> ast.AST:
        """IPython's AST transformer. What %timeit times is left alone."""
        if self._rewrite_due and isinstance(cell, ast.Module) and not is_inside_node():
            self._rewrite_due = not self._is_timed
            self.plain.rewrite(cell)
        return cell

    def _redraw_table(self, node: Node) -> None:
        outputs = node.result.trace.outputs if node.result and node.reused else []
        for position, output in enumerate(outputs):
            if name := name_to_redraw(output):
                with suppress(NeedsNode):
                    value = self.canvas.engine.shop.supply.stored(name)
                    outputs[position] = self.host.render(value) or output
                    mark_for_redrawing(outputs[position], name, value)

    def _on_event(self, event: Event) -> None:
        self.cells.on_event(event)
        self.queue.on_event(event)
        if isinstance(event, NodeChanged) and event.state is State.SUCCESS:
            self._succeeded.add(event.name)
        elif isinstance(event, RefreshEnded) and self._cell_thread is None:
            self.host.call_soon(self.bind_ready)  # for callbacks, which no cell precedes

    def _begin(self) -> None:
        self._rewrite_due, self._is_timed = True, False

    def _before_cell(self, info: Any) -> None:
        if is_inside_node():
            return
        self._is_timed = "timeit" in info.raw_cell
        self._depth += 1
        if self._depth > 1:  # a cell that %%capture or %run started
            return
        self.cell_id, self._is_node_cell = (
            info.cell_id,
            info.raw_cell.lstrip().startswith(NODE.prog),
        )
        self._cell_thread, self._rewrite_due = get_ident(), not self._is_node_cell
        self.plain.begin()
        self.cells.begin(updates_between=info.cell_id is not None)
        self.queue.enter(info.cell_id, info.raw_cell)
        # A cell that was cut and pasted is reported as deleted too, and by every cell of a batch.
        deleted = set((getattr(info, "cell_meta", None) or {}).get("deletedCells") or ())
        newly_deleted, self._deleted = deleted - self._deleted - {self.cell_id}, deleted
        if not self._board.nodes:
            return
        engine = self.canvas.engine
        self.retire_cells(newly_deleted)
        if not _DECLARES.search(info.raw_cell):
            self.retire_cells([self.cell_id])
        if not self._is_node_cell:
            # What changed between cells is not this cell's doing, and waits until it is read.
            engine.sweep_outside()
        with self._board.lock:
            engine.scheduler.agenda.changed.clear()

    def _after_cell(self, result: Any) -> None:
        if is_inside_node():
            return
        self._depth = max(self._depth - 1, 0)
        if self._depth:
            return
        self._cell_thread = None
        interrupted = isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt)
        if interrupted or ((result is None or not result.success) and self._stops_on_error()):
            self.queue.abort()
        if self._board.nodes and not self._is_node_cell:
            with suppress(KeyboardInterrupt):
                self._after_plain_cell(propagate=not interrupted)
        while self.host.notices:
            self.cells.show(wording.note(self.host.notices.pop(0)))
        if self._succeeded:
            self.bind_ready()
        self.cells.end()

    def _after_plain_cell(self, *, propagate: bool) -> None:
        engine = self.canvas.engine
        for name in self.plain.settle():
            self._succeeded.add(name)
            self.host.notify(
                f"`{name}` is a node: changing the variable does not change the node, and lasts"
                " for this cell only. Edit the node's cell, or use another name."
            )
        engine.sweep((), self.plain.named)
        if not (propagate and engine.scheduler.agenda.changed):
            return
        causes = dict.fromkeys(node.reason for node in engine.scheduler.agenda.changed)
        lead = f"{next(iter(causes))}{', and more' if len(causes) > 1 else ''}: "
        if self.canvas.mode == "lazy":
            names = [
                node.name
                for node in engine.scope(list(engine.scheduler.agenda.changed), only=False)
            ]
            self.tell(Report(blocked=names), lead)
        elif refresh := engine.run(engine.propagate):
            self.tell(refresh.report, lead)

    def bind_ready(self) -> None:
        ready, self._succeeded = self._succeeded, set()
        owners = self._board.owners
        self.plain.bind_ready(n for r in ready if r in owners for n in owners[r].declaration.names)

    def retire_cells(self, cell_ids: Collection[str | None]) -> None:
        """These cells are gone or no longer declare a node."""
        for node in self._nodes_in(cell_ids):
            self.canvas.engine.remove(node)
            del self.homes[node.name]

    def _nodes_in(self, cell_ids: Collection[str | None]) -> list[Node]:
        if not any(cell_id in self.homes.values() for cell_id in cell_ids):
            return []
        nodes = self._board.nodes
        return [nodes[n] for n, home in self.homes.items() if home in cell_ids and n in nodes]

    def _stops_on_error(self) -> bool:
        request = self.host.kernel.get_parent() if self.host.kernel else {}
        return bool(request.get("content", {}).get("stop_on_error", True))

    def _advise(self, error: NameError) -> None:
        name = error.name or ""
        if name in self._board.owners:
            error.args = (str(self.canvas.engine.no_value(name)),)
        elif name and self._board.nodes and (advice := self._board.explain_missing(name)):
            error.args = (f"{error}.{advice}",)

    def _load_before(self, method: str) -> None:
        """Completion and help look into variables, so current nodes on the line are loaded."""
        kernel = self.host.kernel
        real = getattr(kernel, method)

        def loading(code: str, cursor_pos: int, *args: Any, **options: Any) -> Any:
            line = code[:cursor_pos].rpartition("\n")[2] + code[cursor_pos:].partition("\n")[0]
            self.plain.bind_ready(self._board.owners.keys() & WORD.findall(line), load=True)
            return real(code, cursor_pos, *args, **options)

        setattr(kernel, method, loading)
        self.undo.callback(vars(kernel).pop, method, None)

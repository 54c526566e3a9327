"""The Python interface to a graph of nodes."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs
import psutil
import traitlets
from traitlets.config import Configurable

from canvasdag.engine import explain
from canvasdag.engine.board import Board
from canvasdag.engine.engine import Engine, is_inside_node
from canvasdag.engine.events import Closed, Listener, NodeView, Notice, Report, State
from canvasdag.engine.host import Host
from canvasdag.engine.reading import current_reading
from canvasdag.engine.refresh import Refresh
from canvasdag.engine.signals import NeedsNode, ValueLost
from canvasdag.errors import CacheError, NoValueError
from canvasdag.graph import Declaration
from canvasdag.graph.declaration import Names, PathLike
from canvasdag.store import MissingValueError, Store, parse_size
from canvasdag.values import head_of, isolate, present, shares_memory

if TYPE_CHECKING:
    from canvasdag.engine.context import Context


def _size(**options: Any) -> traitlets.Union:
    return traitlets.Union([traitlets.Unicode(), traitlets.Int()], **options).tag(config=True)


class Canvas(Configurable):
    """A graph of nodes. It works with no IPython: bodies read the variables in `namespace`."""

    mode = traitlets.Enum(
        ["auto", "lazy"],
        default_value="auto",
        help="auto: changes propagate at once. lazy: cells only declare, and nodes run on a "
        "refresh or when a plain cell reads them.",
    ).tag(config=True)
    cache_dir = traitlets.CUnicode(help="The folder of the cache.").tag(config=True)
    cache_limit = _size(default_value="10GB", help="The size at which the cache evicts.")
    memory_limit = _size(help="The size of values kept in memory. Default: a quarter of RAM.")
    max_workers = traitlets.Int(min=1, help="How many nodes may run at once.").tag(config=True)

    def __init__(
        self,
        cache_dir: PathLike | None = None,
        *,
        namespace: dict[str, object] | None = None,
        host: Host | None = None,
        **settings: Any,
    ) -> None:
        self.board = Board(host or Host({} if namespace is None else namespace))
        if cache_dir is not None:
            settings["cache_dir"] = os.fspath(cache_dir)
        super().__init__(**settings)

    @property
    def namespace(self) -> dict[str, object]:
        """The plain variables that nodes can read."""
        return self.board.host.namespace

    @cached_property
    def engine(self) -> Engine:
        """For canvasdag's own front ends. It opens the cache, so settings can come first."""
        limit = parse_size(self.memory_limit)
        return Engine(self.board, self._open_store(), limit, self.max_workers)

    def add(self, names: Names, code: str, **options: Any) -> None:
        """Declare a node, or replace the one of that name. Options are those of the magic."""
        self.engine.declare(Declaration.parse(names, code, **options))

    def remove(self, name: str) -> None:
        self.engine.remove(self.board[name])

    def refresh(self, *names: str, force: bool = False, only: bool = False) -> Report:
        """Bring all nodes, or these and their descendants, up to date.

        `force` runs the named ones even if current, and `only` leaves descendants pending.
        """
        return self.engine.run(lambda: self.start(*names, force=force, only=only)).report

    def start(self, *names: str, force: bool = False, only: bool = False) -> Refresh:
        """Refresh in the background."""
        return self.engine.start([self.board[name] for name in names], force=force, only=only)

    def cancel(self) -> None:
        """Stop every refresh."""
        with self.engine.changing():
            self.engine.scheduler.cancel(None)

    def plan(self, *names: str, force: bool = False, only: bool = False) -> list[explain.Step]:
        """What `refresh` would run."""
        with self.engine.changing():
            self.check()
            nodes = [self.board[name] for name in names]
            covered = self.engine.scope(nodes, only=only)
            return explain.plan(self.engine.shop, covered, set(nodes or covered) if force else ())

    def check(self, *, variables: bool = True) -> list[str]:
        """Look at inputs again, and return the nodes that turned pending. It runs nothing.

        With `variables=False` it looks only at files and the like, which is cheap to repeat.
        """
        engine = self.engine
        return [node.name for node in (engine.sweep(None) if variables else engine.sweep_outside())]

    def __getitem__(self, name: str) -> Any:
        """A node's current value. It runs the node first if that is due and allowed."""
        if is_inside_node() and (reading := current_reading.get()):
            return reading.value(name)
        shop = self.engine.shop

        def take() -> object:
            stored = shop.supply.stored(name)
            view = shop.supply.view(name, stored)
            if shares_memory(present(stored)):
                shop.memory.exposed = True
            shop.memory.trim()
            return view

        return self.engine.read(name, take)

    def __contains__(self, name: object) -> bool:
        return name in self.board.owners

    def status(self, name: str) -> State:
        """One of "pending", "streaming", "success" and "error"."""
        node = self.board[name]
        if not (is_inside_node() or self.board.lock._is_owned()):  # type: ignore[attr-defined]
            self.engine.sweep([node])
        return node.state

    def why(self, name: str) -> str:
        """Why a node ran, was reused or is pending, and what it read."""
        with self.engine.changing():
            self.engine.sweep([self.board[name]])
            return explain.why(self.engine.shop, self.board[name])

    def path(self, name: str) -> Path:
        """The file that holds a node's current value: Parquet for a table."""
        return self.engine.read(name, lambda: self._file(name))

    def head(self, name: str, rows: int = 5) -> Any:
        """The first rows of a current table, or any other value whole. It runs nothing."""
        shop = self.engine.shop
        self.status(name)
        try:
            product = shop.scene.product(name)
            digest = product.fingerprint.digest
            if shop.memory.peek(product) is None and shop.store.is_written(digest):
                return shop.store.head(digest, rows)
            return isolate(head_of(shop.supply.stored(name), rows), self.namespace, True)
        except (MissingValueError, ValueLost):
            raise NoValueError(f"The value of `{name}` has left the cache.") from None
        except NeedsNode:
            raise self.engine.no_value(name) from None

    def context(self, name: str, sample_rows: int = 5) -> "Context":
        """For each parent: its description, columns, dtypes, row count and first rows."""
        from canvasdag.engine.context import describe_parents

        return describe_parents(self, name, sample_rows)

    def use(self, client: Any) -> None:
        """Run --remote nodes on this Dask client; with None, on local worker processes."""
        self.flush()  # values may still be on their way from the old cluster
        self.engine.shop.cluster.use(client)

    def order(self) -> list[str]:
        """All nodes in dependency order, with ties in order of declaration."""
        with self.board.lock:
            return self.board.dag.order()

    def levels(self) -> list[list[str]]:
        with self.board.lock:
            return self.board.dag.levels()

    def affected(self, name: str) -> list[str]:
        """A node's descendants, in dependency order."""
        with self.board.lock:
            return self.board.dag.affected(self.board[name].name)

    def ancestors(self, name: str) -> list[str]:
        with self.board.lock:
            dag = self.board.dag
            return dag.order(dag.ancestors([self.board[name].name]))

    def outdated(self) -> list[str]:
        """The nodes that are not in `success`."""
        with self.board.lock:
            return self.board.dag.order(self.board.unsettled)

    def view(self, name: str) -> NodeView:
        with self.board.lock:
            return self.board.view(self.board[name])

    def views(self) -> list[NodeView]:
        with self.board.lock:
            return [self.view(name) for name in self.order()]

    @property
    def last_report(self) -> Report | None:
        """Of the latest refresh that had anything to do."""
        return self.engine.scheduler.agenda.last_report

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Send every event to a listener, until the function returned is called."""
        board = self.board
        board.listeners = [*board.listeners, listener]

        def unsubscribe() -> None:
            board.listeners = [other for other in board.listeners if other is not listener]

        return unsubscribe

    def flush(self) -> None:
        """Wait until every result is on disk."""
        self.engine.shop.store.flush()

    def close(self) -> None:
        """Stop all work and write what is still queued."""
        if "engine" in vars(self):
            self.cancel()
            self.engine.shop.store.close()
            self.engine.shop.cluster.close()
        self.board.emit(Closed())

    def __enter__(self) -> "Canvas":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Canvas: {len(self.board.nodes)} nodes>"

    def _file(self, name: str) -> Path:
        shop, node = self.engine.shop, self.board[name]
        product = shop.scene.product(name)
        digest = product.fingerprint.digest
        if node.declaration.no_cache or (node.result and not node.result.storable):
            raise CacheError(f"`{name}` has no file, because it stays in memory only.")
        if node.result and not shop.store.has(digest):
            names = node.declaration.names
            shop.store.save(node.result.trace, {each: shop.supply.stored(each) for each in names})
        try:
            return shop.store.path(digest)
        except MissingValueError:
            if not shop.memory.has(product):
                raise ValueLost(name) from None
            raise CacheError(f"`{name}` could not be written to the cache.") from None

    def _open_store(self) -> Store:
        def notify(text: str) -> None:
            self.board.host.notify(text)
            self.board.emit(Notice(text))

        directory = Path(self.cache_dir).expanduser().absolute()
        limit = parse_size(self.cache_limit)
        return Store(directory, limit=limit, namespace=self.namespace, notify=notify)

    @traitlets.default("cache_dir")
    def _default_cache_dir(self) -> str:
        chosen = os.environ.get("CANVASDAG_CACHE_DIR")
        return chosen or platformdirs.user_cache_dir("canvasdag", appauthor=False)

    @traitlets.default("memory_limit")
    def _default_memory_limit(self) -> int:
        return psutil.virtual_memory().total // 4

    @traitlets.default("max_workers")
    def _default_max_workers(self) -> int:
        return max(8, os.cpu_count() or 1)

    @traitlets.validate("cache_limit", "memory_limit")
    def _check_size(self, proposal: Any) -> Any:
        try:
            parse_size(proposal.value)
        except CacheError as error:
            raise traitlets.TraitError(str(error)) from None
        return proposal.value

    @traitlets.observe("cache_dir", "cache_limit", "memory_limit", "max_workers")
    def _apply_settings(self, change: Any) -> None:
        if "engine" not in vars(self):
            return
        memory = self.engine.shop.memory
        if change.name == "cache_dir":
            old, memory.store = memory.store, self._open_store()
            old.close()
        memory.store.limit = parse_size(self.cache_limit)
        memory.resize(parse_size(self.memory_limit))
        with self.engine.changing():
            self.engine.scheduler.executor.max_workers = self.max_workers

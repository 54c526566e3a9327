"""Hands nodes' values to their readers: to runs, to Python callers and as notebook variables."""

import threading
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

from canvasdag.engine.memory import Memory
from canvasdag.engine.node import Node
from canvasdag.engine.scene import Scene
from canvasdag.engine.signals import NeedsNode, ValueLost
from canvasdag.store import MissingValueError, Product
from canvasdag.values import SqlTable, isolate, lend, present


@dataclass
class Binding:
    """A node's value as a variable."""

    product: Product
    value: object
    digest: str | None
    """Of `value` as it was bound, where that is known without looking."""
    source: object
    """The stored value that it was made from."""


class Supply:
    def __init__(
        self,
        scene: Scene,
        memory: Memory,
        remake: Callable[[Node], dict[str, object]],
    ) -> None:
        """`remake` runs a node's body once more, for a value that each reader uses up."""
        self._scene, self._memory, self._remake = scene, memory, remake
        self._board = scene.board
        self._namespace = scene.variables.namespace
        self._untouched: set[str] = set()
        self._one_shot_lock = threading.Lock()
        self.bindings: dict[str, Binding] = {}
        self.pinned: Counter[str] = Counter()
        """Variables that a helper or a cell is using, which the memory limit must leave."""

    def stored(self, name: str, columns: Collection[str] | None = None) -> object:
        """A current value in stored form, not to be changed. Raises NeedsNode."""
        with self._board.lock:
            product = self._scene.product(name)
            node = self._board[name]
            one_shot = node.result is not None and name in node.result.one_shot
        if one_shot and not self._take_first(name):
            return self._remake(node)[name]
        try:
            return self._memory.get(product, columns)
        except MissingValueError:
            raise ValueLost(name) from None

    def view(
        self, name: str, stored: object, *, deep: bool = False, harmless: bool = False
    ) -> object:
        """A reader's own form of a stored value. A `harmless` reader provably changes nothing."""
        result = self._board[name].result
        if result is None:
            raise NeedsNode(name)
        if name in result.one_shot:
            return stored
        if harmless and not deep:
            return lend(present(stored), self._namespace)
        trace = result.trace
        if (trace.volatile or trace.effects) and not isinstance(stored, SqlTable):
            # If a reader wrote through to it now, neither the disk nor a rerun could restore it.
            deep = deep or not self._memory.store.is_written(
                trace.products[name].fingerprint.digest
            )
        return isolate(present(stored), self._namespace, deep)

    def offer_first(self, names: Collection[str]) -> None:
        """These one-shot values were just made, and their first reader may have them."""
        self._untouched.update(names)

    def bind(self, name: str, *, deep: bool = False) -> Binding:
        """Make a node's current value a variable. Raises NeedsNode."""
        product = self._scene.product(name)
        if name in self.bindings and self._memory.is_suspect(product):
            self.stored(name)  # which takes the variable away if its buffers were altered
        binding = self.bindings.get(name)
        if binding is None or binding.product is not product or deep:
            stored = self.stored(name)
            is_table = product.fingerprint.columns is not None and not isinstance(stored, SqlTable)
            digest = product.fingerprint.digest if is_table else None
            binding = Binding(product, self.view(name, stored, deep=deep), digest, stored)
            with self._board.lock:
                if self._scene.product(name) is not product:
                    raise NeedsNode(name)
                self.bindings[name] = binding
                self._namespace[name] = binding.value
        return binding

    def unbind(self, name: str) -> None:
        binding = self.bindings.pop(name, None)
        # What a cell has just assigned stays until that cell has been told about it.
        if binding is not None and self._namespace.get(name) is binding.value:
            del self._namespace[name]

    def unbind_digest(self, digest: str, altered: bool) -> None:
        with self._board.lock:
            for name, binding in list(self.bindings.items()):
                is_free = altered or not self.pinned[name]
                if is_free and binding.product.fingerprint.digest == digest:
                    self.unbind(name)

    def _take_first(self, name: str) -> bool:
        with self._one_shot_lock:
            first = name in self._untouched
            self._untouched.discard(name)
        return first

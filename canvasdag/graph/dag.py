"""The dependency graph: order, levels, relatives and cycles, with no recursion."""

import heapq
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import count

from canvasdag.errors import CycleError

Edges = Mapping[str, Collection[str]]


class Dag:
    """Nodes and edges. It never holds a cycle."""

    def __init__(self) -> None:
        self.parents: dict[str, tuple[str, ...]] = {}
        self.children: dict[str, dict[str, None]] = {}
        self._position: dict[str, int] = {}
        self._counter = count()

    def __contains__(self, name: str) -> bool:
        return name in self.parents

    def add(self, name: str) -> None:
        """Add a node with no edges. A known node keeps its edges and its place."""
        if name not in self.parents:
            self.parents[name], self.children[name] = (), {}
            self._position[name] = next(self._counter)

    def remove(self, name: str) -> None:
        self.connect(name, ())
        for child in self.children.pop(name):
            self.parents[child] = tuple(p for p in self.parents[child] if p != name)
        del self.parents[name], self._position[name]

    def connect(self, name: str, parents: Iterable[str]) -> bool:
        """Replace a node's parents and say whether they changed. A cycle changes nothing."""
        new = tuple(self.by_declaration(set(parents)))
        old = self.parents[name]
        if new == old:
            return False
        if path := self.path([name], set(new).difference(old)):
            raise CycleError([*path, name])
        for parent in old:
            del self.children[parent][name]
        for parent in new:
            self.children[parent][name] = None
        self.parents[name] = new
        return True

    def path(
        self,
        starts: Collection[str],
        goals: Collection[str],
        without: Collection[str] = (),
        without_edges: Collection[tuple[str, str]] = (),
    ) -> list[str]:
        """A shortest way down from one of `starts` to one of `goals`, or [] if there is none."""
        if not any(goal in starts or self.parents[goal] for goal in goals):
            return []  # keeps declaring a chain from its far end linear
        came_from = {start: start for start in self.by_declaration(starts)}
        queue = deque(came_from)
        while queue:
            name = queue.popleft()
            if name in goals:
                path = [name]
                while came_from[path[-1]] != path[-1]:
                    path.append(came_from[path[-1]])
                return path[::-1]
            for child in self.children[name]:
                if not (child in came_from or child in without or (name, child) in without_edges):
                    came_from[child] = name
                    queue.append(child)
        return []

    def by_declaration(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=self._position.__getitem__)

    def descendants(self, names: Iterable[str]) -> set[str]:
        return _reachable(self.children, names, None)

    def ancestors(
        self, names: Iterable[str], through: Callable[[str], bool] | None = None
    ) -> set[str]:
        """All ancestors, or only those reached by way of nodes that `through` accepts."""
        return _reachable(self.parents, names, through)

    def order(self, names: Collection[str] | None = None) -> list[str]:
        """Kahn's order of `names` (default: all), with ties in order of declaration."""
        members = self.parents.keys() if names is None else set(names)
        waiting = {name: sum(p in members for p in self.parents[name]) for name in members}
        ready = [(self._position[name], name) for name, left in waiting.items() if not left]
        heapq.heapify(ready)
        order = []
        while ready:
            _, name = heapq.heappop(ready)
            order.append(name)
            for child in self.children[name]:
                if child in waiting:
                    waiting[child] -= 1
                    if not waiting[child]:
                        heapq.heappush(ready, (self._position[child], child))
        return order

    def affected(self, name: str) -> list[str]:
        return self.order(self.descendants([name]))

    def levels(self) -> list[list[str]]:
        """Nodes grouped by the length of the longest path that leads to them."""
        depth: dict[str, int] = {}
        for name in self.order():
            depth[name] = max((depth[parent] + 1 for parent in self.parents[name]), default=0)
        levels: list[list[str]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
        for name in self.parents:
            levels[depth[name]].append(name)
        return levels


def _reachable(
    edges: Edges, starts: Iterable[str], through: Callable[[str], bool] | None
) -> set[str]:
    found: set[str] = set()
    stack = list(starts)
    while stack:
        for name in edges[stack.pop()]:
            if name not in found and (through is None or through(name)):
                found.add(name)
                stack.append(name)
    return found

"""The vertical half of the layout: order each column for few crossings, then straighten edges."""

from bisect import bisect_right, insort
from collections.abc import Iterator
from itertools import accumulate, pairwise
from statistics import median

_ORDERING_SWEEPS = 8
_PLACING_SWEEPS = 6
_LANE_WEIGHT = 4
_HEADROOM = 1.2
"""Straight edges may make the graph this much taller than its fullest column."""


class Columns:
    """Numbered slots in columns, joined only to slots in the next column, all in one piece."""

    def __init__(self) -> None:
        self.sizes: list[float] = []
        self._height = 0.0
        self._weights: list[int] = []
        self._column: list[int] = []
        self._left: list[list[int]] = []
        self._right: list[list[int]] = []
        self._joined: set[tuple[int, int]] = set()

    def add(self, column: int, size: float, lane: bool = False) -> int:
        self.sizes.append(size)
        self._weights.append(_LANE_WEIGHT if lane else 1)
        self._column.append(column)
        self._left.append([])
        self._right.append([])
        return len(self.sizes) - 1

    def join(self, chain: list[int]) -> None:
        for left, right in pairwise(chain):
            if (left, right) not in self._joined:
                self._joined.add((left, right))
                self._right[left].append(right)
                self._left[right].append(left)

    def arrange(self) -> list[float]:
        """The middle of each slot, measured from the top of the highest."""
        columns = self._ordered()
        y = [0.0] * len(self.sizes)
        self._height = _HEADROOM * max(sum(self.sizes[slot] for slot in each) for each in columns)
        self._height += max(self.sizes)
        for column in columns:
            self._place(column, [self._height / 2] * len(column), y)
        for column, side in self._sweeps(columns, _PLACING_SWEEPS):
            near = [
                side[slot] or self._left[slot] or self._right[slot] or [slot] for slot in column
            ]
            self._place(column, [median([y[other] for other in each]) for each in near], y)
        top = min(middle - size / 2 for middle, size in zip(y, self.sizes, strict=True))
        return [round(middle - top) for middle in y]

    def _sweeps(
        self, columns: list[list[int]], count: int
    ) -> Iterator[tuple[list[int], list[list[int]]]]:
        """Columns back and forth, each with the neighbours on the side just visited."""
        for sweep in range(count):
            if sweep % 2:
                yield from ((column, self._left) for column in columns[1:])
            else:
                yield from ((column, self._right) for column in columns[-2::-1])

    def _depth_first(self, start: int) -> list[int]:
        """An order with no crossings if the graph is a tree, and a fair start otherwise."""
        seen: dict[int, None] = {}
        stack = [start]
        while stack:
            if (slot := stack.pop()) not in seen:
                seen[slot] = None
                stack += reversed(self._left[slot] + self._right[slot])
        return list(seen)

    def _ordered(self) -> list[list[int]]:
        """The better of two tries: from the first node declared, and from the graph's far end."""
        order = self._depth_first(0)
        tries = (self._untangled(each) for each in (order, self._depth_first(order[-1])[::-1]))
        return min(tries, key=lambda each: each[0])[1]

    def _untangled(self, order: list[int]) -> tuple[int, list[list[int]]]:
        """Sort by the neighbours' mean rank. Returns the fewest crossings met, and their order."""
        columns: list[list[int]] = [[] for _ in range(max(self._column) + 1)]
        for slot in order:
            columns[self._column[slot]].append(slot)
        rank = {slot: index for column in columns for index, slot in enumerate(column)}
        best, fewest = [list(column) for column in columns], self._crossings(columns, rank)
        for _ in range(_ORDERING_SWEEPS // 2):
            if not fewest:
                break
            for column, side in self._sweeps(columns, 2):
                wanted = {
                    slot: sum([rank[other] for other in side[slot]]) / len(side[slot])
                    for slot in column
                    if side[slot]
                }
                moving = iter(sorted(wanted, key=wanted.__getitem__))
                column[:] = [next(moving) if slot in wanted else slot for slot in column]
                rank.update((slot, index) for index, slot in enumerate(column))
            if (crossings := self._crossings(columns, rank)) < fewest:
                best, fewest = [list(column) for column in columns], crossings
        return fewest, best

    def _crossings(self, columns: list[list[int]], rank: dict[int, int]) -> int:
        total = 0
        for column in columns:
            ends: list[int] = []
            for slot in column:
                for end in sorted([rank[other] for other in self._right[slot]]):
                    total += len(ends) - bisect_right(ends, end)
                    insort(ends, end)
        return total

    def _place(self, column: list[int], wanted: list[float], y: list[float]) -> None:
        """Move slots as near to `wanted` as their order and sizes allow (isotonic regression)."""
        steps = ((self.sizes[a] + self.sizes[b]) / 2 for a, b in pairwise(column))
        offsets = list(accumulate(steps, initial=0.0))
        blocks: list[tuple[float, int, int]] = []
        for slot, want, offset in zip(column, wanted, offsets, strict=True):
            at, weight, count = want - offset, self._weights[slot], 1
            while blocks and blocks[-1][0] > at:
                other_at, other_weight, other_count = blocks.pop()
                at = (at * weight + other_at * other_weight) / (weight + other_weight)
                weight, count = weight + other_weight, count + other_count
            blocks.append((at, weight, count))
        starts = (at for at, _, count in blocks for _ in range(count))
        for slot, at, offset in zip(column, starts, offsets, strict=True):
            y[slot] = min(max(at, 0), self._height - offsets[-1]) + offset

"""A layered, left-to-right layout: a pure function of names and edges, in near-linear time."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from canvasdag.widget.columns import Columns

CARD_WIDTH, CARD_HEIGHT = 200, 48
COLUMN_GAP, ROW_GAP = 56, 16
LANE_HEIGHT = 12
ASPECT = 1.8
"""The shape, width over height, that a graph is packed towards."""

_PITCH = CARD_WIDTH + COLUMN_GAP
_BEND = COLUMN_GAP * 0.36
_LANES_PER_ELEMENT = 6

Point = tuple[float, float]
Link = tuple[str, str]
Parents = dict[str, list[str]]


@dataclass(frozen=True)
class Layout:
    """Pixels from the top left corner."""

    centres: dict[str, Point]
    routes: dict[Link, list[Point]]
    """For each (parent, child): its start, the controls of a quadratic B-spline, and its end."""
    width: float
    height: float


def lay_out(parents: Mapping[str, Iterable[str]]) -> Layout:
    """Place nodes that are given in dependency order. Parents that are not given are ignored."""
    known: Parents = {}
    for name, own in parents.items():
        known[name] = [parent for parent in own if parent in known]
    rows = max(10, round(1.9 * math.sqrt(len(known))))
    return _packed([_lay_out_part(part, rows) for part in _connected_parts(known)])


def _children(parents: Parents) -> Parents:
    children: Parents = {name: [] for name in parents}
    for name, own in parents.items():
        for parent in own:
            children[parent].append(name)
    return children


def _connected_parts(parents: Parents) -> list[Parents]:
    children = _children(parents)
    first: dict[str, str] = {}
    parts: defaultdict[str, Parents] = defaultdict(dict)
    for name, own in parents.items():
        stack = [name]
        while stack:
            if (found := stack.pop()) not in first:
                first[found] = name
                stack += parents[found] + children[found]
        parts[first[name]][name] = own
    return list(parts.values())


def _assign_columns(parents: Parents, rows: int) -> dict[str, int]:
    """Each node goes to the first column after its parents that holds fewer than `rows`."""
    column: dict[str, int] = {}
    filled: Counter[int] = Counter()
    for name, own in parents.items():
        index = max((column[parent] + 1 for parent in own), default=0)
        while filled[index] >= rows:
            index += 1
        column[name] = index
        filled[index] += 1
    # A node with more children than parents shortens its edges by moving up to them.
    for name, own in reversed(_children(parents).items()):
        if len(own) > len(parents[name]):
            index = min(column[child] for child in own) - 1
            if filled[index] < rows:
                filled[column[name]] -= 1
                filled[index] += 1
                column[name] = index
    used = {index: rank for rank, index in enumerate(sorted(set(column.values())))}
    return {name: used[index] for name, index in column.items()}


def _lay_out_part(parents: Parents, rows: int) -> Layout:
    column = _assign_columns(parents, rows)
    columns = Columns()
    slot = {name: columns.add(column[name], CARD_HEIGHT + ROW_GAP) for name in parents}
    links = [(parent, name) for name, own in parents.items() for parent in own]
    links.sort(key=lambda link: column[link[1]] - column[link[0]])
    long = [(parent, child) for parent, child in links if column[child] - column[parent] > 1]
    leaving, arriving = Counter(link[0] for link in long), Counter(link[1] for link in long)

    # A long edge gets a lane in each column that it crosses, shared with the edges of its busier
    # end. The lanes are limited, to keep the time linear: the longest edges go over the top.
    lanes: dict[Hashable, int] = {}
    chains: dict[Link, list[int]] = {}
    steps_left = _LANES_PER_ELEMENT * (len(parents) + len(links)) + 2000
    for parent, child in links:
        crossed = range(column[parent] + 1, column[child])
        if (steps_left := steps_left - len(crossed)) < 0:
            break
        bundle = ("from", parent) if leaving[parent] >= arriving[child] else ("to", child)
        for index in crossed:
            if (bundle, index) not in lanes:
                lanes[bundle, index] = columns.add(index, LANE_HEIGHT, lane=True)
        chain = [slot[parent], *(lanes[bundle, index] for index in crossed), slot[child]]
        columns.join(chain)
        chains[parent, child] = chain

    top = LANE_HEIGHT if len(chains) < len(links) else 0
    y = [top + value for value in columns.arrange()]
    routes = {}
    for parent, child in links:
        start, end = column[parent], column[child]
        if (parent, child) in chains:
            stops = list(enumerate((y[each] for each in chains[parent, child]), start))
        else:
            over = [(index, LANE_HEIGHT / 2) for index in (start + 1, end - 1)]
            stops = [(start, y[slot[parent]]), *over, (end, y[slot[child]])]
        routes[parent, child] = _route(stops)
    centres = {name: (column[name] * _PITCH + CARD_WIDTH / 2, y[slot[name]]) for name in parents}
    width = max(column.values()) * _PITCH + CARD_WIDTH
    height = max(middle + size / 2 for middle, size in zip(y, columns.sizes, strict=True))
    return Layout(centres, routes, width, height)


def _route(stops: list[tuple[int, float]]) -> list[Point]:
    """A curve that is level inside each column, and changes height only between columns."""
    start = (stops[0][0] * _PITCH + CARD_WIDTH, stops[0][1])
    end = (stops[-1][0] * _PITCH, stops[-1][1])
    controls: list[Point] = []
    for (index, before), (_, after) in pairwise(stops):
        if before != after:
            left, right = index * _PITCH + CARD_WIDTH, (index + 1) * _PITCH
            controls += [(left - _BEND, before), (left + _BEND, before)]
            controls += [(right - _BEND, after), (right + _BEND, after)]
    return [start, *(point for point in controls if start[0] < point[0] < end[0]), end]


def _packed(parts: list[Layout]) -> Layout:
    """Parts that share no edge, set in rows."""
    area = sum((part.width + COLUMN_GAP) * part.height for part in parts)
    limit = max([math.sqrt(area * ASPECT), 3 * _PITCH, *(part.width for part in parts)])
    centres: dict[str, Point] = {}
    routes: dict[Link, list[Point]] = {}
    left = top = width = height = 0.0
    for part in sorted(parts, key=lambda part: -part.height):
        if left + part.width > limit:
            left, top = 0, height
        centres |= {name: (x + left, y + top) for name, (x, y) in part.centres.items()}
        for link, points in part.routes.items():
            routes[link] = [(x + left, y + top) for x, y in points]
        width, height = max(width, left + part.width), max(height, top + part.height)
        left += part.width + COLUMN_GAP
    return Layout(centres, routes, width, height)

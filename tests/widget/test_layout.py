import random
from itertools import combinations, pairwise

import pytest

from canvasdag.widget.layout import CARD_HEIGHT, CARD_WIDTH, lay_out
from tests.widget.graphs import pipeline, tangle


def far_reaching(size):
    """A chain in which each node also reads the one half a chain before it."""
    return {f"n{i}": [f"n{j}" for j in (i - 1, i - size // 2) if j >= 0] for i in range(size)}


FAN_OUT = {"root": [], **{f"n{i}": ["root"] for i in range(299)}}
FAN_IN = {**{f"n{i}": [] for i in range(299)}, "sink": [f"n{i}" for i in range(299)]}
LOOSE = {f"n{i}": [] for i in range(300)}
GRAPHS = {
    "pipeline": pipeline(80),
    "fan out": FAN_OUT,
    "fan in": FAN_IN,
    "loose": LOOSE,
    "far reaching": far_reaching(160),
    **{f"tangle {seed}": tangle(10 + 6 * seed, seed) for seed in range(8)},
}


def along(route):
    """Points on the quadratic B-spline of a route, no more than 50 pixels apart."""
    start, *controls, end = route
    controls = controls or [start]
    middles = [((a[0] + b[0]) / 2, (a[1] + b[1]) / 2) for a, b in pairwise(controls)]
    for (a, c), b in zip(pairwise([start, *middles, end]), controls, strict=True):
        steps = 4 + int(c[0] - a[0]) // 25
        for t in (step / steps for step in range(steps + 1)):
            yield [(1 - t) ** 2 * a[i] + 2 * t * (1 - t) * b[i] + t**2 * c[i] for i in (0, 1)]


def crossings(layout):
    ends = [(route[0], route[-1]) for route in layout.routes.values()]
    return sum(
        a[0] == c[0] and (a[1] - c[1]) * (b[1] - d[1]) < 0
        for (a, b), (c, d) in combinations(ends, 2)
    )


@pytest.mark.parametrize("name", GRAPHS)
def test_cards_lie_apart_inside_the_bounds_and_right_of_their_parents(name):
    graph = GRAPHS[name]
    layout = lay_out(graph)
    assert layout.centres.keys() == graph.keys()
    assert set(layout.routes) == {(p, child) for child, own in graph.items() for p in own}
    for (ax, ay), (bx, by) in combinations(layout.centres.values(), 2):
        assert abs(ax - bx) > CARD_WIDTH or abs(ay - by) > CARD_HEIGHT
    for x, y in layout.centres.values():
        assert CARD_WIDTH / 2 <= x <= layout.width - CARD_WIDTH / 2
        assert CARD_HEIGHT / 2 <= y <= layout.height - CARD_HEIGHT / 2
    for (parent, child), route in layout.routes.items():
        (px, py), (cx, cy) = layout.centres[parent], layout.centres[child]
        assert (route[0], route[-1]) == ((px + CARD_WIDTH / 2, py), (cx - CARD_WIDTH / 2, cy))
        assert route[0][0] < route[-1][0]


@pytest.mark.parametrize("name", GRAPHS)
def test_no_edge_runs_through_a_card(name):
    layout = lay_out(GRAPHS[name])
    columns = {}
    for x, y in layout.centres.values():
        columns.setdefault(x // 256, []).append((x, y))
    for link, route in layout.routes.items():
        for x, y in along(route):
            for cx, cy in columns.get(x // 256, ()):
                assert abs(x - cx) > CARD_WIDTH / 2 - 0.01 or abs(y - cy) > CARD_HEIGHT / 2, link


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_has_no_crossings_in_any_order_of_declaration(seed):
    rng = random.Random(seed)
    graph, level = {"root": []}, ["root"]
    for depth, width in enumerate([3, 6, 9]):
        children = {f"n{depth}_{i}": [rng.choice(level)] for i in range(width)}
        graph, level = graph | children, list(children)
    assert crossings(lay_out(graph)) == 0


def test_a_shuffled_ladder_is_untangled():
    tops, bottoms = list(range(9)), list(range(8))
    random.Random(1).shuffle(tops)
    random.Random(2).shuffle(bottoms)
    graph = {f"a{i}": [] for i in tops} | {f"b{i}": [f"a{i}", f"a{i + 1}"] for i in bottoms}
    assert crossings(lay_out(graph)) == 0


def test_a_chain_is_a_straight_line():
    layout = lay_out({f"n{i}": [f"n{i - 1}"] for i in range(3000)})
    assert len({y for _, y in layout.centres.values()}) == 1


def test_a_source_sits_next_to_its_first_reader():
    centres = lay_out({"a": [], "b": ["a"], "c": ["b"], "late": [], "d": ["c", "late"]}).centres
    assert centres["late"][0] == centres["c"][0]


@pytest.mark.parametrize("graph", [FAN_OUT, FAN_IN, LOOSE])
def test_hundreds_of_siblings_wrap_into_the_shape_of_a_screen(graph):
    layout = lay_out(graph)
    assert 1 <= layout.width / layout.height <= 2.5


def test_routes_grow_in_step_with_the_graph_however_long_its_edges_are():
    layout = lay_out(far_reaching(2000))
    assert sum(map(len, layout.routes.values())) < 20 * len(layout.routes)


def test_no_nodes_take_no_room():
    layout = lay_out({})
    assert (layout.centres, layout.width, layout.height) == ({}, 0, 0)

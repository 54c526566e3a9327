import random
from itertools import pairwise

import pytest

from canvasdag.errors import CycleError
from canvasdag.graph import Dag


def build(edges):
    dag = Dag()
    for name in edges:
        dag.add(name)
    for name, parents in edges.items():
        dag.connect(name, parents)
    return dag


def test_ties_follow_the_order_of_declaration():
    dag = build({"E": "D", "B": "", "A": "", "D": "AB", "C": "A"})
    assert dag.order() == list("BADEC")
    assert dag.levels() == [["B", "A"], ["D", "C"], ["E"]]
    assert dag.affected("A") == list("DEC")


def test_a_cycle_is_refused_with_its_path():
    dag = build({"A": "", "D": "A", "E": "D"})
    with pytest.raises(CycleError, match="A -> D -> E -> A"):
        dag.connect("A", ["E"])
    assert (dag.parents["A"], dag.children["E"]) == ((), {})


def test_a_very_long_chain_needs_no_recursion():
    names = [f"n{number}" for number in range(20_000)]
    dag = build({names[0]: []} | {child: [parent] for parent, child in pairwise(names)})
    assert dag.affected("n0") == names[1:]
    assert len(dag.levels()) == len(names)
    with pytest.raises(CycleError) as refusal:
        dag.connect("n0", names[-1:])
    assert refusal.value.path == [*names, "n0"]


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_come_in_dependency_order(seed):
    rng = random.Random(seed)
    edges = {str(n): {str(rng.randrange(n)) for _ in range(2 * bool(n))} for n in range(40)}
    dag = build(dict(rng.sample(list(edges.items()), len(edges))))
    gone = rng.choice(list(edges))
    dag.remove(gone)
    position = {name: index for index, name in enumerate(dag.order())}
    assert position.keys() == edges.keys() - {gone}
    assert all(position[p] < position[n] for n in position for p in edges[n] - {gone})

"""Graphs and node views for the tests."""

import random

from canvasdag.engine.events import NodeView, State


def view(name, parents=(), state=State.SUCCESS, **fields):
    usual = {"names": (name,), "kind": "python", "description": "", "code": "1", "reason": ""}
    return NodeView(name=name, parents=tuple(parents), state=state, **usual | fields)


def by_name(*views):
    return {each.name: each for each in views}


def tangle(size, seed):
    """Any node may read any earlier one."""
    rng = random.Random(seed)
    names = [f"n{index}" for index in range(size)]
    return {name: rng.sample(names[:i], min(i, rng.randint(0, 3))) for i, name in enumerate(names)}


def pipeline(size, seed=0):
    """Stages in which a node reads one or two nodes near it in the stage before."""
    rng = random.Random(seed)
    rows = max(2, round(size**0.5 * 1.3))
    parents = {}
    for index in range(size):
        stage, row = divmod(index, rows)
        near = [(stage - 1) * rows + r for r in range(max(0, row - 1), min(rows, row + 2))]
        chosen = rng.sample(near, rng.choice([1, 1, 2])) if stage else []
        parents[f"n{index}"] = [f"n{each}" for each in chosen]
    return parents

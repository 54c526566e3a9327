"""Readers that provably change nothing share the lists in a frame's cells. No others do."""

import pandas as pd
import pytest

CHANGES = [
    "kept.tags.map(lambda tags: tags.clear())",
    "kept.tags.map(lambda tags: tags.extend('x'))",
    "kept.tags.map(list.reverse)",
    "kept.tags.apply(lambda tags: tags.__iadd__([1]))",
    "tags = kept.tags.iloc[0]\ntags += ['x']\n0",
    "first.append('x')",
    "later()[0].append('x')",
    "next(lazily)[0].append('x')",
]


@pytest.mark.parametrize("rows", [2, 60_000])
def test_a_change_to_a_cell_stays_with_the_code_that_made_it(canvas, rows):
    canvas.namespace["pd"] = pd
    canvas.add("df", f"pd.DataFrame({{'n': 1, 'tags': [['a', 'b'] for _ in range({rows})]}})")
    canvas.add("kept", "df[df.n > 0]")
    canvas.add("first", "df.tags.iloc[0]")
    canvas.add("later", "lambda: df.tags")
    canvas.add("lazily", "(df.tags for _ in 'a')")
    for number, body in enumerate(CHANGES):
        canvas.add(f"change{number}", body)
    assert canvas.refresh().failed == []
    canvas["kept"].tags[0].append("x")
    canvas["first"].append("x")
    assert canvas["df"].tags[0] == canvas["kept"].tags[0] == canvas["first"] == ["a", "b"]

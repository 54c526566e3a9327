"""Parents come from the code, by Python's own scoping."""

import pytest

READS = {
    "a + b": "ab",
    "a = a.dropna()": "a",
    "a = 1\na + b": "b",
    "a += 1": "a",
    "del a": "a",
    "[a for a in b]": "b",
    "[a for a in a]": "a",
    "[b for b in range(2)]\nb": "b",
    "[(a := n) for n in b]\na": "b",
    "lambda a, n=b: a + c": "bc",
    "def f(a):\n    b = 1\n    return lambda: a + b + c": "c",
    "def f():\n    return a\na = 1": "",
    "def f():\n    global a\n    a = 1\n    return a": "",
    "@a\ndef f(n: b): ...": "ab",
    "class K(a):\n    b = 1\n    n = b\n    def f(self):\n        return c": "ac",
    "class K:\n    b = 1\n    def f(self):\n        return b": "b",
    "if a:\n    b = 1\nb": "ab",
    "if a:\n    b = 1\nelse:\n    b = 2\nb": "a",
    "if a:\n    b = 1\nelse:\n    raise c\nb": "ac",
    "for a in b:\n    a": "b",
    "with a as b:\n    b": "a",
    "try:\n    a\nexcept b as c:\n    c": "ab",
    "import os as a\nfrom os import path as b\na, b": "",
    "match a:\n    case [b, *c]:\n        b, c": "a",
    "f'{a}' + 'b'  # c": "a",
    "dict(a=1).b": "",
    " + ".join(["a"] * 250): "a",
}


@pytest.mark.parametrize(("body", "parents"), READS.items(), ids=range(len(READS)))
def test_parents_are_the_names_read_before_they_are_assigned(canvas, body, parents):
    for name in "abc":
        canvas.add(name, "1")
    canvas.add("out", body)
    assert "".join(canvas.view("out").parents) == parents


@pytest.mark.parametrize(
    "body",
    [
        "for _ in ():\n    a = 5\na",
        "eval('a'.upper().lower())",
        "globals()['A'.lower()]",
        "[eval(name) for name in chr(97)][0]",
        "import pandas\npandas.DataFrame({'x': [1, 2, 3]}).query('x == @' + chr(97)).x.item()",
    ],
)
def test_a_read_that_analysis_misses_becomes_an_edge_when_it_happens(canvas, body):
    canvas.add("out", body)
    canvas.add("a", "2")
    assert canvas["out"] == 2
    canvas.add("a", "3")
    assert canvas.refresh("a").executed == ["a", "out"]
    assert canvas["out"] == 3


def test_a_column_in_a_query_is_not_taken_for_the_node_of_that_name(canvas):
    canvas.add("big", "import pandas\npandas.DataFrame({'total': [1, 5]}).query('total > 2')")
    canvas.add("total", "int(big.total.sum())")
    assert canvas.refresh().executed == ["big", "total"]

"""A library that the user's code has changed, or that pandas loads for itself."""

import sys
from functools import partial
from types import ModuleType

import pandas as pd
import pytest

from canvasdag.inputs.modules import Module

PATCHES = [
    ("np.linalg.norm([3, 4])", "np.linalg", "norm", "lambda v: 7"),
    ("import statistics\nstatistics.mean([5])", "statistics", "mean", "mock.Mock(return_value=7)"),
    ("helper()", "np", "median", "functools.wraps(np.median)(lambda v: 7)"),
    ("pd.Series([5]).max()", "pd.Series", "max", "lambda self: 7"),
    ("pd.Series([5]).max()", "pd.Series", "max", "functools.partialmethod(pd.Series.get, 1, 7)"),
    ("pd.Series(range(5)).size", "pd.Series", "size", "property(lambda self: 7)"),
]


@pytest.mark.parametrize(("body", "owner", "name", "patch"), PATCHES)
def test_a_patch_reaches_the_nodes_that_name_it(canvas, cell, body, owner, name, patch):
    cell("import functools, statistics\nfrom unittest import mock", __name__="__main__")
    variables = cell("def helper():\n    return np.median([5])")
    canvas.add("user", body)
    canvas.add("other", "np.min([1]) + pd.Series([1]).sum()")
    assert (canvas["user"], canvas["other"]) == (5, 2)
    with eval(f"mock.patch.object({owner}, {name!r}, {patch})", variables):
        assert (canvas.check(), canvas["user"]) == (["user"], 7)
        assert "a patch that cannot be followed" in canvas.why("user")
    assert (canvas.refresh().executed, canvas["user"]) == ([], 5)


def test_a_function_in_a_module_made_by_hand_is_no_patch(canvas, cell, monkeypatch):
    monkeypatch.setitem(sys.modules, "handmade", module := ModuleType("handmade"))
    cell("handmade.five = lambda: 5", handmade=module, __name__="__main__")
    canvas.add("five", "handmade.five()")
    assert [canvas.refresh().executed for _ in range(2)] == [["five"], []]


def test_an_optional_dependency_of_pandas_is_an_input(canvas, cell, monkeypatch):
    cell()
    pd.DataFrame({"x": [1]}).to_excel("book.xlsx")
    canvas.add("sheet", "pd.read_excel('book.xlsx', engine='openpyxl')")
    canvas.add("other", "pd.Series([1])")
    canvas.refresh()
    version = Module.version
    monkeypatch.setattr(Module, "version", lambda m: "99" if m.key == "openpyxl" else version(m))
    assert canvas.refresh().executed == ["sheet"]


def test_a_remote_node_refuses_a_patch_that_its_worker_lacks(canvas, cell, cluster, monkeypatch):
    cell()
    canvas.use(cluster.client)
    monkeypatch.setattr(pd, "to_numeric", partial(pd.to_numeric, errors="coerce"))
    canvas.add("number", "pd.to_numeric('1')", remote=True)
    assert canvas.refresh().failed == ["number"]
    assert canvas.view("number").reason.startswith("`pandas.to_numeric` is patched in this kernel")

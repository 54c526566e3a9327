"""The view where no front end draws it. tests/browser has the rest."""

from base64 import b64decode

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from canvasdag import Canvas
from canvasdag.errors import UnknownNodeError
from canvasdag.widget import CanvasView
from canvasdag.widget.details import details


@pytest.fixture
def canvas(tmp_path):
    with Canvas(tmp_path, namespace={"pd": pd}) as made:
        yield made


def graph_outputs(*cells):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells])
    return NotebookClient(notebook).execute().cells[cells.index("%canvas_graph")].outputs


def test_an_executed_notebook_pictures_its_last_state_alike_on_every_run(tmp_path, monkeypatch):
    monkeypatch.setenv("CANVASDAG_CACHE_DIR", str(tmp_path))
    cells = ["%load_ext canvasdag", "%canvas_graph", "%%canvas_node a\n1"]
    (widget, ran), (_, reused) = graph_outputs(*cells), graph_outputs(*cells)
    assert widget.data["text/plain"] == ran.data["text/plain"] == "<canvas graph>"
    assert ran == reused
    svg = b64decode(ran.data["text/html"].partition("base64,")[2].partition('"')[0]).decode()
    assert 'data-node="a" data-state="success"' in svg


def test_only_the_eight_newest_views_stay_open(canvas):
    views = [CanvasView(canvas) for _ in range(20)]
    assert len(canvas.board.listeners) == 8
    views[0].close()
    assert len(canvas.board.listeners) == 8
    views[-1].close()
    assert len(canvas.board.listeners) == 7


def test_an_unknown_focus_is_refused_with_a_suggestion(canvas):
    canvas.add("orders", "1")
    with pytest.raises(UnknownNodeError, match="Did you mean `orders`"):
        CanvasView(canvas, focus="order")
    assert canvas.board.listeners == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("pd.DataFrame({'k': ['x', 'x'], 'v': [1, 2]}).groupby('k').sum()", "<td>x</td><td>3</td>"),
        ("pd.Series([7], index=['x'], name='n')", "<td>x</td><td>7</td>"),
        ("pd.DataFrame([[1, 2]], columns=['a', 'a'])", "<td>1</td><td>2</td>"),
        ("pd.DataFrame({'a': []}, dtype='int8')", "a<small>int8</small>"),
        ("pd.DataFrame([range(203)])", "and 3 more columns"),
        ("pd.DataFrame({'day': pd.to_datetime(['2025-01-31', None])})", ">2025-01-31</td>"),
        ("list(range(10**6))", "19, ...]"),
        ("pd.DataFrame({'a': ['x' * 10**6]})", "x…</td>"),
    ],
)
def test_details_show_the_start_of_any_value(canvas, code, expected):
    canvas.add("node", code)
    canvas.refresh()
    html = details(canvas, canvas.view("node"))
    assert expected in html
    assert len(html) < 20_000


def test_details_show_each_value_of_a_node_with_several(canvas):
    canvas.add("low high", "low, high = 10 + 1, 20 + 2")
    canvas.refresh()
    html = details(canvas, canvas.view("low"))
    assert "<dt>low</dt><dd><pre>11</pre></dd><dt>high</dt><dd><pre>22</pre>" in html


def test_details_survive_a_value_that_cannot_be_printed(canvas):
    canvas.add("node", "class Odd:\n    def __str__(self): 1 / 0\npd.DataFrame({'a': [Odd()]})")
    canvas.refresh()
    assert "ZeroDivisionError" in details(canvas, canvas.view("node"))

"""Editing, undoing and restarting in a real kernel."""

import pandas as pd
import pytest

from tests.kernel_driver import on_both_executors

DIAMOND = {
    "A": "pd.DataFrame({'k': [1, 2], 'a': [10, 20]})",
    "B": "pd.DataFrame({'k': [1, 2], 'b': [3, 4]})",
    "C": "A.assign(c=A.a * 2)",
    "D": "A.merge(B)",
    "E": "int(D.a.sum() + D.b.sum())",
}


def run_all(kernel, bodies=DIAMOND):
    return {name: kernel.node(name, body, cell_id=name) for name, body in bodies.items()}


@pytest.fixture
def cells(kernel):
    return run_all(kernel)


@on_both_executors
def test_an_edit_runs_the_node_and_its_descendants_once_each(kernel, cells):
    assert [cell.ran for cell in cells.values()] == [["A"], ["B"], ["C"], ["D"], ["E"]]
    assert sorted(kernel.node("A", DIAMOND["A"].replace("20", "50")).ran) == ["A", "C", "D", "E"]
    assert kernel.eval("E") == 67
    assert kernel.node("D", "A.merge(B).head(1)").ran == ["D", "E"]
    assert kernel.eval("E") == 13


@on_both_executors
def test_only_affected_nodes_go_pending_then_streaming_then_green(kernel, cells):
    events = kernel.node("D", "A.merge(B).head(1)").events
    assert {name for name, _ in events} == {"D", "E"}
    assert list(dict.fromkeys(s for n, s in events if n == "E")) == [
        "pending",
        "streaming",
        "success",
    ]


@on_both_executors
def test_a_comment_an_undo_and_a_restart_run_nothing(kernel, cells):
    commented = "# two rows\n\n" + DIAMOND["A"].replace("'", '"')
    assert kernel.node("A", commented).ran == []
    kernel.node("A", DIAMOND["A"].replace("20", "50"))
    assert kernel.node("A", DIAMOND["A"]).ran == []
    assert kernel.eval("E") == 37
    kernel.restart()
    again = run_all(kernel)
    assert [cell.ran for cell in again.values()] == [[]] * 5
    assert again["E"].text.startswith("37\n✓ E reused")
    assert kernel.eval("(E, type(D).__name__, D.b.tolist())") == (37, "DataFrame", [3, 4])


@on_both_executors
def test_an_edit_with_the_same_result_runs_only_that_node(kernel, cells):
    assert kernel.node("A", DIAMOND["A"] + ".copy()").ran == ["A"]
    assert set(kernel.states().values()) == {"success"}


@on_both_executors
def test_descendants_update_in_their_own_cells(kernel, cells):
    edit = kernel.node("A", DIAMOND["A"].replace("20", "50"))
    assert cells["E"].text == "67\n✓ E ran: column `a` of `D` changed · int"
    assert "67" not in edit.text
    assert edit.text.endswith("Also ran C, D and E")


def test_the_python_interface_describes_the_graph(kernel, cells):
    assert kernel.eval("_canvas.affected('A')") == ["C", "D", "E"]
    assert kernel.eval("_canvas.order()") == ["A", "B", "C", "D", "E"]
    assert kernel.eval("_canvas.levels()") == [["A", "B"], ["C", "D"], ["E"]]
    assert kernel.eval("_canvas.status('D') == 'success'")
    stored = pd.read_parquet(kernel.eval("str(_canvas.path('D'))"))
    assert stored.to_dict("list") == {"k": [1, 2], "a": [10, 20], "b": [3, 4]}


def test_sql_python_and_chart_nodes_follow_a_parameter(kernel):
    (kernel.folder / "orders.csv").write_text("city,amount\nOslo,50\nOslo,150\nLima,300\n")
    kernel.run("min_amount = 100")
    kernel.node("orders --kind sql", "select * from 'orders.csv' where amount >= $min_amount")
    kernel.node("by_city", "orders.groupby('city', as_index=False)['amount'].sum()")
    chart = kernel.node("bars --kind chart", "data: by_city\nmark: bar\nx: city\ny: amount")
    before = chart.data("application/vnd.vegalite.v5+json")
    change = kernel.run("min_amount = 10")
    assert change.ran == ["orders", "by_city", "bars"]
    assert change.text == "Variable `min_amount` changed: ran orders, by_city and bars"
    assert kernel.eval("by_city.amount.tolist()") == [300, 200]
    assert chart.data("application/vnd.vegalite.v5+json") not in ([], before)


def test_a_node_starts_as_soon_as_its_own_parents_end(kernel):
    kernel.run("%config Canvas.mode = 'lazy'\nimport threading\nd_started = threading.Event()")
    bodies = {"A": "1", "B": "A and d_started.wait(60)", "C": "A + 1", "D": "d_started.set() or C"}
    run_all(kernel, bodies)
    events = kernel.run("%canvas_refresh").events
    assert events.index(("B", "streaming")) < events.index(("D", "streaming"))
    assert events.index(("D", "streaming")) < events.index(("B", "success"))
    assert kernel.eval("B") is True


@on_both_executors
def test_in_lazy_mode_cells_only_declare(kernel):
    kernel.run("%config Canvas.mode = 'lazy'\nn = 1")
    cells = run_all(kernel, {"A": "n + 1", "B": "A * 2", "C": "A * 3"})
    assert [cell.ran for cell in cells.values()] == [[], [], []]
    assert kernel.eval("B") == 4
    assert kernel.last.ran == ["A", "B"]
    assert kernel.run("n = 2").ran == []
    assert set(kernel.states().values()) == {"pending"}
    assert "4" not in cells["B"].text
    assert sorted(kernel.run("%canvas_refresh").ran) == ["A", "B", "C"]
    assert cells["C"].text.startswith("9\n")


@on_both_executors
def test_refresh_options(kernel, cells):
    assert kernel.run("%canvas_refresh").ran == []
    dry = kernel.run("%canvas_refresh D --force --dry-run")
    assert dry.ran == []
    assert [line.split(None, 1) for line in dry.text.splitlines()[1:]] == [
        ["D", "forced"],
        ["E", "if `D` changes"],
    ]
    assert kernel.run("%canvas_refresh D --force").ran == ["D"]
    assert kernel.run("%canvas_refresh A --force --only").ran == ["A"]
    assert [n for n, state in kernel.states().items() if state == "pending"] == ["C", "D", "E"]
    assert "waits for `D`" in kernel.run("%canvas_status").text
    assert kernel.run("%canvas_refresh").ran == []
    assert set(kernel.states().values()) == {"success"}

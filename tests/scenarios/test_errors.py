"""Failures, cycles, missing names and interrupts in a real kernel."""

import pytest

from tests.kernel_driver import on_both_executors


@pytest.fixture
def cells(kernel):
    bodies = {"A": "2", "C": "A + 1", "D": "10 // A", "E": "D + 1"}
    return {name: kernel.node(name, body, cell_id=name) for name, body in bodies.items()}


@on_both_executors
def test_a_failure_elsewhere_is_shown_and_blocks_only_its_descendants(kernel, cells):
    edit = kernel.node("A", "0")
    assert sorted(edit.ran) == ["A", "C", "D"]
    assert "D failed: ZeroDivisionError" in edit.text
    assert kernel.states() == {"A": "success", "C": "success", "D": "error", "E": "pending"}
    assert "10 // A" in cells["D"].text
    assert cells["E"].text == "○ E pending: blocked by D"
    assert "blocked by D" in kernel.run("print(E)", raises=True).error
    assert "ZeroDivisionError" in kernel.run("%canvas_refresh", raises=True).error
    kernel.node("A", "5")
    assert kernel.eval("E") == 3


@on_both_executors
def test_a_cell_raises_its_own_failure_with_only_the_users_frames(kernel, cells):
    kernel.run("def share(n):\n    return 1 / n")
    failed = kernel.node("D", "print('before')\nzero = A - 2\nshare(zero)", raises=True)
    assert failed.error.startswith("ZeroDivisionError")
    assert "before" in failed.text
    for part in ("<node D>:3", "share(zero)", "return 1 / n"):
        assert part in failed.traceback
    assert "canvasdag" not in failed.traceback
    assert "run_cell_magic" not in failed.traceback


def test_the_debugger_can_open_a_failed_node(kernel):
    kernel.node("D", "zero = 0\n1 / zero", raises=True)
    kernel.run("import sys")
    assert kernel.eval("sys.last_traceback.tb_frame.f_globals['zero']") == 0  # what %debug opens


@on_both_executors
def test_a_syntax_error_fails_the_node_and_blocks_its_children(kernel, cells):
    assert "10 //" in kernel.node("D", "10 //", raises=True).traceback
    assert kernel.states()["E"] == "pending"
    assert kernel.node("D", "10 // A").ran == []
    assert kernel.eval("E") == 6


@on_both_executors
def test_a_cycle_is_refused_with_its_path_and_changes_nothing(kernel, cells):
    refused = kernel.node("A", "E + 1", cell_id="A", raises=True)
    assert "A -> D -> E -> A" in refused.error
    assert refused.events == []
    assert kernel.eval("(A, E)") == (2, 6)


def test_a_node_cannot_take_the_name_of_the_variable_that_it_reads(kernel):
    kernel.run("df = pd.DataFrame({'x': [1, None]})")
    assert "df -> df" in kernel.node("df", "df = df.dropna()", raises=True).error
    assert kernel.eval("len(df)") == 2


def test_a_node_waits_for_undeclared_deps(kernel):
    waiting = kernel.node("late --deps a, b --deps c", "1")
    assert "waits for `a`" in waiting.text
    assert [kernel.node(name, "0").ran for name in "abc"] == [["a"], ["b"], ["c", "late"]]


@on_both_executors
def test_an_unknown_name_fails_with_a_suggestion_and_runs_once_it_exists(kernel):
    kernel.node("orders", "3")
    assert "Did you mean `orders`?" in kernel.node("x", "order + 1", raises=True).error
    assert kernel.node("order", "4").ran == ["order", "x"]
    kernel.node("y", "rate * 2", raises=True)
    assert kernel.run("rate = 4").ran == ["y"]
    assert kernel.eval("(x, y)") == (5, 8)


def test_a_private_variable_says_how_to_export_it(kernel):
    kernel.node("total", "parts = [1, 2]\nsum(parts)")
    advice = "`%%canvas_node total parts`"
    assert advice in kernel.run("parts", raises=True).error
    assert advice in kernel.node("n", "len(parts)", raises=True).error
    assert kernel.node("total parts", "parts = [1, 2]\ntotal = sum(parts)").ran == ["total", "n"]


@pytest.mark.parametrize("slow", [["S"], ["S", "T"]], ids=["calling thread", "workers"])
def test_an_interrupt_keeps_finished_work_and_no_late_result_lands(kernel, slow):
    kernel.run("%config Canvas.mode = 'lazy'\nimport threading\ngate = threading.Event()")
    kernel.node("A", "1")
    body = "print('waiting')\ntry:\n    gate.wait(60)\nexcept BaseException:\n    pass\nA"
    cells = [kernel.node(name, body) for name in slow]
    kernel.node("Z", "S + 1")
    refresh = kernel.send("%canvas_refresh")
    kernel.until(lambda: all("waiting" in cell.text for cell in cells))
    kernel.manager.interrupt_kernel()
    assert kernel.wait(refresh).error.startswith("KeyboardInterrupt")
    kernel.run(
        "gate.set()\n[t.join() for t in threading.enumerate() if t.name[-2:] in ('-S', '-T')]"
    )
    assert kernel.states() == {"A": "success"} | dict.fromkeys([*slow, "Z"], "pending")
    assert "cancelled" in cells[0].text
    assert sorted(kernel.run("%canvas_refresh").ran) == [*slow, "Z"]


def test_usage_errors_suggest_the_fix(kernel):
    advice = {
        "x --knid sql": "Did you mean `--kind`?",
        "x --kind sqll": "Did you mean `sql`?",
        "my-node": "`my_node`",
        "x --ttl soon": "10m",
        "--kind sql": "needs a name",
        "x --desc two words": "quotes",
        "x --desc 'open": "quote is not closed",
        "x --conn db": "--kind sql",
    }
    for header, expected in advice.items():
        assert expected in kernel.node(header, "1", raises=True).error
    assert kernel.states() == {}
    kernel.node("orders", "1")
    assert "Did you mean `orders`?" in kernel.run("%canvas_why order", raises=True).error

"""A front end that announces its queue gets consecutive node cells side by side."""

MEET = "import threading\nmeet = threading.Barrier(2)"


def run_all(kernel, *sources):
    """Runs the cells in order until one fails, as a front end does."""
    queue = [(f"cell{number}", source) for number, source in enumerate(sources)]
    kernel.run(
        "from canvasdag.kernel.extension import current_notebook as _notebook\n"
        f"_notebook().queue.announce({queue!r})"
    )
    cells = []
    for cell_id, source in queue:
        cells.append(kernel.wait(kernel.send(source, cell_id, stop_on_error=True)))
        if cells[-1].error:
            break
    return cells


def node(name, body):
    return f"%%canvas_node {name}\n{body}"


def ran(cells):
    return sorted(name for cell in cells for name in cell.ran)


def test_independent_cells_start_together_and_keep_their_own_outputs(kernel):
    bodies = [node(name, f"meet.wait(60)\nprint('from {name}')\n{name} = 1") for name in "ab"]
    cells = run_all(kernel, MEET, *bodies, node("c", "a + b"))
    assert ran(cells) == ["a", "b", "c"]
    assert [cell.text.splitlines()[0] for cell in cells[1:]] == ["from a", "from b", "2"]
    assert all(" ran: " in cell.text and "Also" not in cell.text for cell in cells[1:])


def test_no_node_starts_ahead_of_a_plain_cell_or_with_old_code(kernel):
    run_all(kernel, "n = 1", node("a", "n"), "m = 1", node("b", "a + m"))
    cells = run_all(kernel, "n = 2", node("a", "n * 10"), "m = 2", node("b", "a + m + 100"))
    assert [cell.ran for cell in cells] == [[], ["a"], [], ["b"]]
    assert kernel.eval("b") == 122


def test_an_error_lands_in_its_own_cell_and_nothing_starts_after_it(kernel):
    wait_for_failure = "import time\nwhile _canvas.status('b') != 'error': time.sleep(.01)\n1"
    cells = run_all(kernel, node("a", wait_for_failure), node("b", "1 / 0"), node("c", "a + 1"))
    assert [bool(cell.error) for cell in cells] == [False, True]
    assert ran(cells) == ["a", "b"]
    assert kernel.states() == {"a": "success", "b": "error", "c": "pending"}
    assert kernel.node("c", "a + 1").ran == ["c"]


def test_a_name_declared_twice_runs_in_order(kernel):
    cells = run_all(kernel, node("a", "1"), node("b", "a + 1"), node("a", "10"))
    assert [cell.error for cell in cells] == [None] * 3
    assert kernel.eval("(a, b)") == (10, 11)

"""The engine with no IPython: joining, superseding, cancelling, limits and memory."""

import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import pandas as pd
import pytest

from canvasdag import Canvas
from canvasdag.engine.events import NodeChanged
from canvasdag.errors import CanvasError, NoValueError

GATED = "entered.set()\ngate.wait(60)\n"


@pytest.fixture
def gates(canvas):
    entered, gate = threading.Event(), threading.Event()
    canvas.namespace.update(entered=entered, gate=gate)
    yield entered, gate
    gate.set()


@pytest.fixture
def started(canvas):
    names = []
    canvas.subscribe(
        lambda e: isinstance(e, NodeChanged) and e.state == "streaming" and names.append(e.name)
    )
    return names


def join_workers():
    for thread in threading.enumerate():
        if thread.name == "canvasdag-slow":
            thread.join()


def test_the_engine_imports_no_ipython(tmp_path):
    script = (
        "import sys, canvasdag\ncanvas = canvasdag.Canvas('cache')\ncanvas.add('a', 'print(5)')\n"
        "print(canvas.refresh().executed, {'IPython', 'ipywidgets'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output == "5\n['a'] set()\n"


def test_a_report_sorts_the_nodes_by_what_became_of_them(canvas):
    for name, body in {"a": "1", "b": "a / 0", "c": "b", "d": "a"}.items():
        canvas.add(name, body)
    canvas.refresh("a", only=True)
    report = canvas.refresh()
    assert (report.executed, report.reused) == (["d"], ["a"])
    assert (report.failed, report.blocked) == (["b"], ["c"])
    assert report.timings.keys() == {"b", "d"}
    with pytest.raises(NoValueError, match="blocked by b"):
        canvas["c"]


def test_brief_nodes_need_no_threads_and_wait_for_no_slow_node(canvas):
    threads, all_done = {}, threading.Event()

    def note(event):
        if isinstance(event, NodeChanged) and event.state == "success":
            threads[event.name] = threading.current_thread()
            if len(threads) == 4:
                all_done.set()

    canvas.subscribe(note)
    for name, body in {"a": "1", "b": "a + 1", "c": "a + 2", "d": "a + 3"}.items():
        canvas.add(name, body)
    canvas.refresh()
    assert set(threads.values()) == {threading.current_thread()}

    threads.clear()
    all_done.clear()
    canvas.namespace["wait"] = lambda: all_done.wait(60)
    canvas.add("a", "2")
    canvas.add("slow", "import signal\nwait()")  # which takes the calling thread
    canvas.refresh()
    assert canvas["slow"] is True


def test_a_second_refresh_joins_the_run(canvas, gates, started):
    canvas.add("slow", GATED + "1")
    first = canvas.start()
    gates[0].wait(60)
    second = canvas.start("slow", force=True)
    gates[1].set()
    assert first.wait().executed == second.wait().executed == started == ["slow"]


def test_an_edit_supersedes_the_run(canvas, gates, started):
    canvas.add("slow", GATED + "1")
    canvas.add("child", "slow * 10")
    refresh = canvas.start()
    gates[0].wait(60)
    canvas.add("slow", "2")
    refresh.wait()
    gates[1].set()
    join_workers()
    assert (canvas["child"], started) == (20, ["slow", "slow", "child"])


def test_a_cancel_stops_a_python_loop(canvas, gates):
    canvas.add("slow", "entered.set()\nwhile True:\n    pass")
    refresh = canvas.start()
    gates[0].wait(60)
    refresh.cancel()
    join_workers()
    assert (canvas.status("slow"), refresh.wait().blocked) == ("pending", ["slow"])


def test_removing_a_running_node_ends_the_refresh(canvas, gates):
    canvas.add("slow", GATED + "1")
    canvas.add("child", "slow")
    refresh = canvas.start()
    gates[0].wait(60)
    canvas.remove("slow")
    assert refresh.wait().executed == []
    assert canvas.status("child") != "streaming"


def test_a_parameter_that_changes_during_a_background_run_is_not_missed(canvas, gates):
    canvas.namespace["limits"] = [1]
    canvas.add("slow", "seen = limits[0]\n" + GATED + "seen")
    refresh = canvas.start()
    gates[0].wait(60)
    canvas.namespace["limits"][0] = 2
    gates[1].set()
    refresh.wait()
    assert canvas["slow"] == 2


@pytest.mark.parametrize(
    "body", ["raise SystemExit", "raise GeneratorExit", "import sys\nsys.exit(1)"]
)
def test_every_way_out_of_a_run_leaves_streaming(canvas, body):
    canvas.add("a", body)
    canvas.add("b", body + "\n1")
    assert sorted(canvas.refresh().failed) == ["a", "b"]


def test_a_lone_node_runs_on_the_calling_thread(canvas):
    canvas.add("a", "import threading\nthreading.current_thread().name")
    assert canvas["a"] == threading.current_thread().name


def test_with_scarce_workers_the_longest_path_starts_first(canvas, started):
    canvas.max_workers = 1
    for name, body in {"short": "1", "long": "2", "next": "long", "last": "next"}.items():
        canvas.add(name, body)
    canvas.refresh()
    assert started[:2] == ["long", "next"]


def test_a_manual_node_waits_to_be_asked_but_an_undo_needs_no_run(canvas):
    canvas.namespace["n"] = 1
    canvas.add("m", "n + 1", manual=True)
    canvas.add("child", "m * 2")
    assert canvas["child"] == 4
    canvas.namespace["n"] = 2
    with pytest.raises(NoValueError, match="waits for `m`"):
        canvas["child"]
    canvas.namespace["n"] = 1
    assert canvas["child"] == 4
    canvas.namespace["n"] = 2
    assert canvas.refresh("m").executed == ["m", "child"]


def test_a_generator_is_made_again_for_each_reader(canvas):
    canvas.add("numbers", "(n for n in range(4))")
    canvas.add("total", "sum(numbers)")
    canvas.add("count", "len(list(numbers))")
    canvas.refresh()
    assert (canvas["total"], canvas["count"], list(canvas["numbers"])) == (6, 4, [0, 1, 2, 3])


def test_a_value_that_cannot_be_stored_stays_in_memory_with_a_note(canvas):
    canvas.add("lock", "import threading\nthreading.Lock()")
    assert canvas["lock"].acquire()
    assert "memory only" in canvas.view("lock").notes[0]
    with pytest.raises(CanvasError, match="memory only"):
        canvas.path("lock")


def test_a_child_sees_a_change_behind_its_parents_methods(canvas):
    exec("rate = 2\nclass Model:\n    def predict(self):\n        return rate", canvas.namespace)
    canvas.add("model", "Model()")
    canvas.add("forecast", "model.predict()")
    assert canvas["forecast"] == 2
    canvas.namespace["rate"] = 3
    assert canvas["forecast"] == 3


@pytest.mark.parametrize("written", [False, True], ids=["still queued", "on disk"])
@pytest.mark.parametrize("kind", ["python", "sql"])
def test_a_write_through_shared_buffers_harms_no_other_node(canvas, written, kind):
    canvas.namespace.update(np=np, pd=pd)
    exec("def spoil(frame):\n    frame['x'].array[0] = 99\n    return 1", canvas.namespace)
    bodies = {
        "python": "pd.DataFrame({'x': np.arange(400_000)})",
        "sql": "select range as x from range(400000)",
    }
    canvas.add("base", bodies[kind], kind=kind)
    canvas.add("wider", "base.assign(y=1)")
    canvas.refresh()
    if written:
        canvas.flush()
    canvas.add("spoiler", "spoil(wider)")
    canvas.add("sibling", "int(wider.x[0])")
    assert canvas.refresh().failed == []
    assert (canvas["sibling"], canvas["wider"].x[0], canvas["base"].x[0]) == (0, 0, 0)
    assert pd.read_parquet(canvas.path("wider")).x[0] == 0


@pytest.mark.parametrize(
    "body",
    [
        "base.x.array.fillna(99, copy=False)",
        "np.add.at(base.x.to_numpy(), 0, 99)",
        "view = pd.Series(base.x, copy=False).array\nview[0] = 99\n1",
        "at(base.x.array._ndarray, 0, 99)",
        "base.fillna(99, inplace=True)",
        "x = base.x\nx.clip(99, inplace=True)",
    ],
)
def test_no_short_body_can_change_its_parent(canvas, body):
    canvas.namespace.update(np=np, pd=pd, at=np.add.at)
    canvas.add("base", "pd.DataFrame({'x': [0.0, None] * 100_000})")
    canvas.add("child", body)
    assert canvas.refresh().failed == []
    assert (canvas["base"].x[0], canvas["base"].x.count()) == (0, 100_000)


def test_a_value_that_is_part_of_a_variable_does_not_follow_it(canvas):
    canvas.namespace["settings"] = {"sizes": [1]}
    canvas.add("sizes", "settings['sizes']")
    assert canvas["sizes"] == [1]
    canvas.namespace["settings"]["sizes"].append(2)
    assert canvas["sizes"] == [1, 2]
    canvas.namespace["settings"] = {"sizes": [1]}
    assert (canvas.refresh().executed, canvas["sizes"]) == ([], [1])


def test_values_past_the_memory_limit_are_dropped_and_come_back_from_disk(canvas, started):
    canvas.memory_limit = "2MB"
    canvas.namespace.update(np=np, pd=pd)
    canvas.add("n0", "pd.DataFrame({'x': np.arange(100_000)})")
    for number in range(1, 6):
        canvas.add(f"n{number}", f"n{number - 1} + 1")
    canvas.refresh()
    shop = canvas.engine.shop
    assert [bool(shop.memory.peek(shop.scene.product(n))) for n in ("n0", "n5")] == [False, True]
    assert (canvas["n0"].x[7], len(started)) == (7, 6)


def test_a_dropped_value_is_freed_without_waiting_for_the_garbage_collector(canvas):
    canvas.namespace.update(np=np, pd=pd)
    canvas.add("a", "pd.DataFrame({'x': np.arange(200_000)})")
    canvas.add("b", "a + 1")
    gc.disable()
    try:
        canvas.refresh()
        canvas.flush()
        value = weakref.ref(canvas.engine.shop.supply.stored("a"))
        canvas.engine.shop.supply.stored("b")
        canvas.memory_limit = 0
        assert value() is None
    finally:
        gc.enable()


def test_a_value_that_has_gone_from_the_cache_is_computed_again(canvas):
    def declare(target):
        target.add("a", "[1, 2]")
        target.add("b", "a + [3]")
        return target.refresh()

    declare(canvas)
    canvas.close()
    with Canvas() as again:
        assert declare(again).executed == []
        again.engine.shop.store.clear()
        again.add("c", "b + [4]")
        assert again.refresh("c").executed == ["a", "b", "c"]
        assert again["c"] == [1, 2, 3, 4]


def test_the_cache_can_move_while_the_canvas_is_in_use(canvas, tmp_path):
    canvas.add("a", "[1]")
    canvas.refresh()
    canvas.cache_dir = tmp_path / "elsewhere"
    assert canvas.path("a").is_relative_to(tmp_path / "elsewhere")


def test_a_node_cannot_change_the_graph(canvas):
    canvas.namespace["canvas"] = canvas
    canvas.add("a", "canvas.add('b', '1')")
    assert canvas.refresh().failed == ["a"]
    assert "plain cell" in canvas.view("a").reason

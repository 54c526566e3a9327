"""The smallest case of each fault that random sittings or a reading of the engine found."""

import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from canvasdag.store import Store
from tests.oracle.probe import eventually, finish, probing

pytestmark = pytest.mark.timeout(60)

BIG = "pd.DataFrame({'x': np.zeros(400_000), 'y': np.ones(400_000)})"
CHOOSE = "p, seen = 0, []\ndef choose(value):\n    global p\n    p = value"
SCRIBBLE = "def scribble(frame):\n    frame['x'].array[0] = 99"


@pytest.fixture
def probe():
    with probing() as made:
        yield made


@contextmanager
def held_in_the_background(canvas, probe, label):
    """A refresh that waits at this label during the block, and has ended after it."""
    probe.hold(label)
    refresh = canvas.start()
    probe.reached(label)
    yield
    probe.release()
    finish(refresh)


def define(canvas, code):
    exec(code, canvas.namespace)


def test_a_waiting_node_that_is_edited_to_drop_its_parent_still_runs(canvas, probe):
    canvas.add("a", "probe('a')\n1")
    canvas.add("b", "a + 1")
    with held_in_the_background(canvas, probe, "a"):
        canvas.add("b", "7")
    assert canvas["b"] == 7


@pytest.mark.parametrize("parent_first", [True, False])
def test_a_parent_behind_a_helper_can_be_removed_and_declared_again(canvas, parent_first):
    define(canvas, "def fetch():\n    return a")
    canvas.add("a", "1")
    canvas.add("b", "fetch() + 1")
    canvas.refresh()
    canvas.remove("a")
    canvas.add("a", "2")
    if parent_first:
        canvas.refresh("a")
    assert canvas["b"] == 3
    canvas.add("a", "3")
    assert canvas["b"] == 4


def test_a_helper_that_stops_reading_a_failed_node_unblocks_its_caller(canvas):
    define(canvas, "def fetch():\n    return a")
    canvas.add("a", "1 / 0")
    canvas.add("b", "fetch()")
    assert canvas.refresh().blocked == ["b"]
    define(canvas, "def fetch():\n    return 5")
    assert canvas.refresh().executed == ["b"]


def test_a_forced_run_that_failed_does_not_force_the_next(canvas, probe):
    canvas.namespace["p"] = 0
    canvas.add("a", "probe('a')\n1 / p", manual=True)
    assert canvas.refresh("a", force=True).failed == ["a"]
    canvas.namespace["p"] = 1
    with pytest.raises(NameError, match="--manual"):
        canvas["a"]
    assert probe.calls == ["a"]


def test_a_parameter_changed_during_two_runs_in_a_row_is_not_blamed_on_the_node(canvas, probe):
    canvas.namespace["p"] = 1
    canvas.add("a", "seen = p\nprobe('a')\nseen")
    probe.hold("a")
    refresh = canvas.start()
    for runs, value in enumerate([2, 3], 1):
        probe.reached("a", runs)
        canvas.namespace["p"] = value
        probe.step("a")
    probe.release()
    finish(refresh)
    assert (canvas["a"], canvas.view("a").volatile) == (3, ())


def test_a_parameter_changed_during_a_background_run_of_a_helper_is_seen(canvas, probe):
    define(canvas, "p = 1\ndef fetch():\n    return a")
    canvas.add("a", "10")
    canvas.add("b", "seen = fetch() + p\nprobe('b')\nseen")
    with held_in_the_background(canvas, probe, "b"):
        canvas.namespace["p"] = 2
    assert (canvas["b"], canvas.view("b").volatile) == (12, ())


@pytest.mark.parametrize("change", ["p = [{}]", "p[0] = {}"])
def test_a_parameter_changed_and_put_back_during_a_first_run_is_seen(canvas, probe, change):
    canvas.max_workers = 1
    define(canvas, "p = [1]")
    canvas.add("slow", "probe('slow')")
    canvas.add("a", "seen = p[0]\nprobe('a')\nseen")
    probe.hold("slow", "a")
    refresh = canvas.start()
    for label, value in (("slow", 2), ("a", 1)):
        probe.reached(label)
        define(canvas, change.format(value))
        canvas.check()  # as after every plain cell
        probe.release(label)
    finish(refresh)
    assert canvas["a"] == 1


def test_every_column_is_watched_once_a_variable_takes_the_place_of_a_parent(canvas):
    define(canvas, "import pandas as pd")
    canvas.add("df", "pd.DataFrame({'x': [1], 'y': [10]})")
    canvas.add("total", "int(df.x.sum() + df.y.sum())")
    canvas.refresh()
    canvas.remove("df")
    define(canvas, "df = pd.DataFrame({'x': [1], 'y': [10]})")
    assert canvas["total"] == 11
    define(canvas, "df['x'] = 2")
    assert canvas["total"] == 12


def test_the_head_of_a_node_is_never_outdated(canvas):
    define(canvas, "import pandas as pd\np = 1")
    canvas.add("a", "pd.DataFrame({'x': [p]})")
    canvas.refresh()
    canvas.namespace["p"] = 2
    with pytest.raises(NameError, match="no current value"):
        canvas.head("a")


def test_the_memory_limit_does_not_take_a_parent_from_a_running_helper(canvas, probe):
    define(canvas, "def fetch():\n    probe('helper')\n    return len(a)")
    canvas.add("a", "list(range(1000))")
    canvas.add("other", "probe('other')\nlist(range(len(a) + 1))")
    canvas.add("b", "fetch()")
    canvas.memory_limit = 1
    probe.hold("helper", "other")
    refresh = canvas.start()
    probe.reached("helper")
    probe.reached("other")
    probe.release("other")
    eventually(lambda: canvas.view("other").state == "success", "it never ended")
    time.sleep(0.05)
    probe.release()
    assert finish(refresh).failed == []


def test_a_parent_lost_while_a_helper_reads_it_leaves_no_node_running(canvas, probe):
    define(canvas, "def fetch():\n    return a\ndef count():\n    return len(fetch())")
    canvas.add("a", "list(range(1000))")
    canvas.add("other", "probe('other')\nlist(range(len(a) + 1))")
    canvas.add("b", "n = count()\nprobe('b')\nn")
    canvas["a"]
    canvas.engine.shop.supply.bind("a")  # as a kernel does for a node that a function names
    probe.hold("b", "other")
    refresh = canvas.start()
    probe.reached("b")
    probe.release("other")
    eventually(lambda: canvas.view("other").state == "success", "it never ended")
    canvas.memory_limit = canvas.cache_limit = 1
    canvas.flush()
    probe.release()
    finish(refresh, 5)
    assert canvas["b"] == 1000


def test_a_superseded_run_that_had_an_effect_is_not_repeated_unasked(canvas, probe, tmp_path):
    canvas.namespace["p"] = 1
    canvas.add("a", "p")
    canvas.add("log", "with open('log.txt', 'a') as f:\n    f.write(str(a))\nprobe('log')\nlog = a")
    with held_in_the_background(canvas, probe, "log"):
        canvas.namespace["p"] = 2
        canvas.check()
    assert (tmp_path / "log.txt").read_text() == "1"


def test_a_node_that_no_longer_writes_a_file_does_not_block_its_reader(canvas):
    canvas.add("writer", "with open('n.txt', 'w') as f:\n    writer = f.write('1')")
    canvas.refresh()
    canvas.add("reader", "open('n.txt').read()")
    canvas.refresh()
    canvas.add("writer", "5")
    canvas.refresh()
    assert canvas.affected("writer") == []


def test_a_writer_that_is_removed_and_declared_again_is_a_parent_again(canvas):
    body = "with open('n.txt', 'w') as f:\n    writer = f.write('1')"
    canvas.add("writer", body)
    canvas.refresh()
    canvas.add("reader", "open('n.txt').read()")
    canvas.refresh()
    canvas.remove("writer")
    canvas.add("writer", body)
    canvas.refresh()
    assert canvas.affected("writer") == ["reader"]


def test_a_write_through_shared_buffers_does_not_reach_a_result_being_filed(canvas, probe):
    canvas.namespace.update(pd=pd, np=np)
    define(canvas, SCRIBBLE)
    define(
        canvas,
        "class Slow:\n    def __reduce__(self):\n        probe('filing')\n        return int, ()",
    )
    canvas.add("a", BIG)
    canvas.add("first part", "first, part = Slow(), a.iloc[:300_000]\nprobe('made')")
    canvas.add("vandal", "probe('vandal')\nscribble(a)\nprobe('done')")
    canvas.refresh("a", only=True)
    probe.hold("made", "vandal", "done")
    refresh = canvas.start()
    probe.reached("made")
    probe.reached("vandal")
    before = probe.calls.count("filing")
    probe.hold("filing")
    probe.release("made")
    probe.reached("filing", before + 1)
    probe.release("vandal")
    probe.reached("done")
    probe.release()
    finish(refresh)
    assert canvas["part"].x[0] == 0


def test_a_reader_is_not_blamed_for_what_the_node_beside_it_changed(canvas, probe):
    define(canvas, "log = []\nnote = log.append")  # so that the change cannot be foreseen
    canvas.add("count", "n = len(log)\nprobe('count')\nn")
    canvas.add("adder", "probe.reached('count')\nnote(1)\nprobe.release()")
    probe.hold("count")
    canvas.refresh()
    assert (canvas["count"], canvas.view("count").volatile) == (len(canvas.namespace["log"]), ())


def test_a_listener_that_raises_leaves_no_node_running(canvas):
    def listener(event):
        if getattr(event, "state", None) == "success":
            raise RuntimeError("a fault in a listener")

    canvas.add("a", "1")
    canvas.add("b", "a + 1")
    canvas.subscribe(listener)
    assert finish(canvas.start(), 5).executed == ["a", "b"]


@pytest.mark.parametrize(
    ("mode", "cell"),
    [
        ("lazy", "for p in (1, 2, 3):\n    seen.append(a)"),
        ("auto", "for i in (1, 2, 3):\n    choose(i)\n    seen.append(a)"),
        ("auto", "%%time\nfor p in (1, 2, 3):\n    seen.append(a)"),
    ],
    ids=["before the first run", "through a helper", "under a magic"],
)
def test_a_loop_over_a_parameter_never_sees_an_outdated_node(kernel, mode, cell):
    kernel.run(f"%config Canvas.mode = '{mode}'")
    kernel.run(CHOOSE)
    kernel.node("a", "p * 10")
    kernel.run(cell)
    assert kernel.eval("seen") == [10, 20, 30]


def test_a_function_that_changes_a_parameter_and_reads_its_node_is_refused(kernel):
    kernel.run(CHOOSE)
    kernel.node("a", "p * 10")
    cell = kernel.run("def trial(i):\n    choose(i)\n    return a\ntrial(1)", raises=True)
    assert "changes `p`, and also reads `a`" in cell.error


def test_a_write_through_a_kept_view_does_not_reach_the_variable_of_a_node(kernel):
    kernel.node("a", BIG)
    kernel.run("kept = a")
    kernel.run("kept['x'].array[0] = 99")
    assert kernel.eval("float(a.x[0])") == 0


def test_an_interrupted_write_through_does_not_reach_the_variable_of_a_node(kernel):
    kernel.run(SCRIBBLE)
    kernel.node("a", BIG)
    kernel.node("vandal", "scribble(a)\nraise KeyboardInterrupt", raises=True)
    assert kernel.eval("float(a.x[0])") == 0


def test_an_interrupt_at_the_end_of_a_cell_does_not_keep_its_change_to_a_node(kernel):
    kernel.run(
        "import os, signal\n"
        "class Slow:\n"
        "    def __reduce__(self):\n"
        "        del Slow.__reduce__\n"
        "        os.kill(os.getpid(), signal.SIGINT)\n"
        "        return int, ()"
    )
    kernel.node("a", "[1]")
    kernel.run("a.append(Slow())")
    assert kernel.eval("len(a)") == 1


def test_an_interrupt_stops_a_background_node_that_holds_the_main_thread(kernel, tmp_path):
    kernel.run("%config Canvas.mode = 'lazy'\nimport time\ndef fetch():\n    return a")
    kernel.node("a", "1")
    kernel.node(
        "b",
        "fetch()\nopen('started', 'w').close()\nfor _ in range(1500):\n    time.sleep(0.01)\nb = 1",
    )
    kernel.run("%canvas_refresh --background")
    eventually((tmp_path / "started").exists, "it never started")
    kernel.manager.interrupt_kernel()
    assert kernel.states() == {"a": "success", "b": "pending"}


def test_a_refresh_runs_a_manual_reader_again_after_its_new_writer(canvas):
    canvas.max_workers = 1
    canvas.add("reader", "open('n.txt').read()", manual=True)
    canvas.add("writer", "with open('n.txt', 'w') as f:\n    writer = f.write('1')")
    assert sorted(canvas.refresh().executed) == ["reader", "writer"]


def test_a_reader_that_failed_before_its_writer_ran_unblocks_its_children(canvas):
    canvas.max_workers = 1
    canvas.add("reader", "open('n.txt').read()")
    canvas.add("child", "reader * 2")
    canvas.add("writer", "with open('n.txt', 'w') as f:\n    writer = f.write('1')")
    assert canvas.refresh().executed == ["writer", "reader", "child"]


def test_a_cell_can_read_several_nodes_whose_stored_values_are_gone(kernel):
    cells = [("a", "[1]"), ("b", "a + [2]"), ("c", "b + [3]"), ("d", "c + [4]")]
    for _ in range(2):
        kernel.restart()
        for name, body in cells:
            kernel.node(name, body)
    kernel.run("%canvas_cache clear")
    assert kernel.eval("[len(a), len(b), len(c), len(d)]") == [1, 2, 3, 4]


def test_a_write_through_does_not_reach_a_child_that_runs_in_the_same_cell(kernel):
    kernel.run("%config Canvas.mode = 'lazy'")
    kernel.node("a", BIG)
    kernel.node("b --kind sql", "select sum(x) as x from a")
    kernel.run("a['x'].array[0] = 99\nb")
    assert kernel.eval("float(b.x[0])") == 0


def test_a_write_through_a_value_handed_out_earlier_does_not_reach_a_child(canvas):
    canvas.namespace.update(pd=pd, np=np)
    canvas.add("a", BIG)
    kept = canvas["a"]
    canvas.add("first", "len(a.dropna())")
    canvas.refresh()
    kept["x"].array[0] = 99
    canvas.add("b", "select sum(x) as x from a", kind="sql")
    assert canvas["b"].x[0] == 0


def test_a_node_stays_manual_after_a_run_that_happened_to_have_no_effect(canvas, tmp_path):
    canvas.add("a", "if p:\n    with open('log.txt', 'a') as f:\n        f.write('sent')\na = p")
    for p in (1, 0):
        canvas.namespace["p"] = p
        canvas.refresh()
    canvas.namespace["p"] = 2
    with pytest.raises(NameError, match="writes `log"):
        canvas["a"]
    assert (tmp_path / "log.txt").read_text() == "sent"


def test_a_cell_that_now_holds_another_cell_magic_retires_its_node(kernel):
    kernel.node("a", "1", cell_id="one")
    kernel.run("%%time\na = 2", cell_id="one")
    assert (kernel.states(), kernel.eval("a")) == ({}, 2)


def test_a_plain_cell_that_declares_a_node_cannot_change_another_for_good(kernel):
    kernel.node("a", "[1]")
    kernel.run("a.append(2)\nget_ipython().run_cell_magic('canvas_node', 'b', '5')")
    assert kernel.eval("a") == [1]


def test_a_refresh_runs_a_manual_reader_that_is_still_waiting_when_its_file_is_written(canvas):
    write = "with open('n.txt', 'w') as f:\n    writer = f.write('{}')"
    canvas.add("writer", write.format(1))
    canvas.refresh()
    canvas.add("reader", "open('n.txt').read()", manual=True)
    canvas.refresh()
    canvas.add("writer", write.format(2))
    assert canvas.refresh().executed == ["writer", "reader"]


def test_a_refresh_runs_a_manual_node_that_it_covers_and_finds_evicted(canvas):
    canvas.add("a", "list(range(1000))", manual=True)
    canvas.add("other", "[0] * len(a)")
    canvas.refresh()
    canvas.flush()
    canvas.memory_limit = canvas.cache_limit = 1
    canvas.flush()
    canvas.add("b", "len(a)")
    assert canvas.refresh().executed == ["a", "b"]


def test_a_write_through_does_not_reach_a_result_on_its_way_to_memory(canvas, probe, monkeypatch):
    save = Store.save

    def slow_save(store, trace, *rest):
        save(store, trace, *rest)
        probe(f"saved {trace.name}")

    monkeypatch.setattr(Store, "save", slow_save)
    canvas.namespace.update(pd=pd, np=np)
    define(canvas, SCRIBBLE)
    canvas.add("a", BIG)
    canvas.refresh()
    canvas.flush()
    canvas.add("wider", "a.assign(z=1)")
    canvas.add("vandal", "probe.reached('saved wider')\nscribble(a)")
    with held_in_the_background(canvas, probe, "saved wider"):
        eventually(lambda: canvas.view("vandal").state == "success", "it never ended")
    assert canvas["wider"].x[0] == 0


def test_a_refresh_runs_a_manual_node_that_was_declared_before_its_volatile_parent(canvas):
    canvas.add("child", "clock + 1", manual=True)
    canvas.add("clock", "import time\ntime.time_ns()")
    canvas.refresh()
    assert canvas.refresh().executed == ["clock", "child"]


def test_a_write_through_in_the_background_never_shows_in_the_parent(canvas, probe):
    canvas.namespace.update(pd=pd, np=np)
    define(canvas, SCRIBBLE)
    canvas.add("a", BIG)
    canvas.add("vandal", "scribble(a)\nprobe('vandal')")
    with held_in_the_background(canvas, probe, "vandal"):
        assert (canvas.head("a").x[0], canvas["a"].x[0]) == (0, 0)


def test_a_write_through_does_not_reach_a_sibling_that_reads_through_a_helper(canvas, probe):
    canvas.namespace.update(pd=pd, np=np)
    define(canvas, f"{SCRIBBLE}\ndef fetch():\n    return a")
    canvas.add("a", BIG)
    canvas.add("vandal", "scribble(a)\nprobe('wrote')\nprobe.reached('read')")
    canvas.add("late", "probe.reached('wrote')", deps="a")
    canvas.add("total", "total = fetch().x.sum()\nprobe('read')", deps="late")
    canvas.refresh()
    assert canvas["total"] == 0

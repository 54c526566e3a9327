"""Hooks leave no mark outside a run, and blame only the node that did something."""

import builtins
import datetime
import inspect
import os
import pickle
import random
import socket
import threading
import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.fs
import pytest
import sklearn

from canvasdag.inputs.tracking import remove_hooks
from canvasdag.values import digest


def hooked_things():
    return [
        *(time.time, os.stat, os.getenv, os.getcwd, pl.read_csv, pl.DataFrame.sample),
        *(datetime.datetime.now, threading.Thread.start, pyarrow.util._stringify_path),
        builtins.globals,
    ]


def marks():
    classes = (datetime.datetime, socket.socket, pyarrow.fs.FileSystem, os.DirEntry)
    return (
        [getattr(thing, "__code__", None) for thing in hooked_things()],
        [dict(vars(kind)) for kind in classes],
        type(pd.options.display.d),
        type(np.random.get_bit_generator().lock),
        dict(vars(random._inst)),
    )


def test_hooked_functions_keep_their_identity_digest_pickle_and_signature(canvas):
    remove_hooks()
    before = hooked_things()
    digests, signature = digest(before), inspect.signature(pl.read_csv)
    canvas.add("a", "1")
    canvas.refresh()
    assert hooked_things() == before
    assert digest(hooked_things()) == digests
    assert pickle.loads(pickle.dumps(before)) == before
    assert inspect.signature(pl.read_csv) == signature


def test_removing_the_hooks_puts_everything_back_and_they_can_return(canvas):
    remove_hooks()
    clean = marks()
    canvas.add("a", "import datetime\ndatetime.date.today()")
    canvas.refresh()
    assert all(now != then for now, then in zip(marks(), clean, strict=True))
    remove_hooks()
    assert marks() == clean
    assert canvas.refresh().executed == ["a"]
    assert "reads the clock" in canvas.why("a")


def test_hooks_do_not_disturb_seeded_sequences(canvas):
    def draws():
        return np.random.normal(), random.random()

    remove_hooks()
    np.random.seed(1), random.seed(1)
    expected = [draws() for _ in range(3)]
    np.random.seed(1), random.seed(1)
    found = [draws()]
    canvas.add("a", "1")
    canvas.refresh()
    found.append(draws())
    remove_hooks()
    assert [*found, draws()] == expected


MEETING = """
import builtins, threading
builtins.meeting = threading.Barrier(2)
"""
MEET = "__import__('builtins').meeting.wait(60)"


@pytest.fixture
def meeting(cell):
    cell(MEETING)
    yield
    del builtins.meeting


def test_a_node_is_not_blamed_for_one_that_runs_beside_it(canvas, cell, meeting):
    busy = "time.time(), np.random.default_rng().random(), os.system('true'), open('f', 'w')"
    canvas.add("busy", f"{MEET}\nbusy = str(({busy}, os.getenv('A')))\n{MEET}")
    canvas.add("quiet", f"{MEET}\n{MEET}\n1")
    assert sorted(canvas.refresh().executed) == ["busy", "quiet"]
    for sign in ("volatile", "subprocess", "`f`", "`A`"):
        assert sign in canvas.why("busy")
        assert sign not in canvas.why("quiet")


@pytest.mark.parametrize("word", ["signal", "hist", "input", "seed", "plot"])
def test_ordinary_names_do_not_keep_nodes_from_running_side_by_side(canvas, cell, meeting, word):
    for name in "ab":
        canvas.add(name, f"{word} = 1\n{MEET}\n{name} = {word}")
    assert sorted(canvas.refresh().executed) == ["a", "b"]


def test_nodes_that_seed_the_global_generator_get_their_own_numbers(canvas, cell, local_modules):
    with open("drawing.py", "w") as file:
        file.write(
            "import time, numpy as np\n"
            "def draw(n):\n    np.random.seed(n)\n    time.sleep(0.05)\n    return np.random.rand()"
        )
    cell("import drawing")
    for seed in range(3):
        canvas.add(f"n{seed}", f"drawing.draw({seed})")
    canvas.refresh()
    assert [canvas[f"n{seed}"] for seed in range(3)] == [
        np.random.RandomState(seed).rand() for seed in range(3)
    ]


def test_scikit_learns_configuration_reaches_nodes_that_start_together(canvas, cell):
    cell("from sklearn.preprocessing import Normalizer")
    for name in "ab":
        canvas.add(name, "Normalizer().fit_transform([[1.0]])")
    with sklearn.config_context(transform_output="pandas"):
        canvas.refresh()
        assert [type(canvas[name]) for name in "ab"] == [pd.DataFrame] * 2


def test_a_pool_that_outlives_a_node_reports_to_whoever_uses_it(canvas, cell, local_modules):
    with open("pooling.py", "w") as file:
        file.write(
            "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)"
        )
    cell("import pooling")
    for name in "ab":
        with open(name, "w") as file:
            file.write("1")
        canvas.add(name, f"pooling.pool.submit(Path('{name}').read_text).result()")
        assert canvas.refresh(name).executed == [name]
    with open("b", "w") as file:
        file.write("2")
    assert canvas.refresh().executed == ["b"]


def test_environment_values_are_not_stored(canvas, cell, monkeypatch, scratch_cache):
    monkeypatch.setenv("TOKEN", "hunter2-hunter2")
    canvas.add("a", "len(os.environ['TOKEN']) + len(dict(os.environ)) * 0")
    assert canvas["a"] == 15
    canvas.close()
    stored = b"".join(path.read_bytes() for path in scratch_cache.rglob("*") if path.is_file())
    assert b"TOKEN" in stored
    assert b"hunter2" not in stored


def test_a_ttl_reuses_a_volatile_node_until_it_runs_out_or_a_parameter_changes(canvas, cell):
    cell(n=1)
    canvas.add("kept", "time.time() * n", ttl="forever")
    canvas.add("brief", "time.time() * n", ttl="0.05s")
    canvas.add("never", "n", no_cache=True)
    assert len(canvas.refresh().executed) == 3
    time.sleep(0.06)
    assert sorted(canvas.refresh().executed) == ["brief", "never"]
    cell(n=2)
    assert len(canvas.refresh().executed) == 3


def test_editing_a_child_does_not_run_its_volatile_parent(canvas, cell):
    canvas.add("now", "time.time()")
    canvas.add("child", "now + 1")
    first = canvas["child"]
    canvas.add("child", "now + 2")
    assert canvas.refresh("child").executed == ["child"]
    assert canvas["child"] == first + 1

"""Kills, interrupts and trouble with the cache, in real kernels.

CANVASDAG_KILLS and CANVASDAG_INTERRUPTS raise the counts for a long run.
"""

import os
import random
import shutil
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.kernel_driver import PRELUDE, Kernel
from tests.store.support import files_in, flip, index_in

KILLS = int(os.environ.get("CANVASDAG_KILLS", 3))
INTERRUPTS = int(os.environ.get("CANVASDAG_INTERRUPTS", 30))

ROWS = 60_000
HELPERS = "import time\ndef fetch():\n    return rows"
NODES = {
    "rows": f"x = np.arange({ROWS}) + n\npd.DataFrame({{'x': x, 'k': x % 3}})",
    "doubled --kind sql": "select x * 2 as x from rows",
    "tripled --partition-by k": "time.sleep(0.01)\nrows.assign(x=rows.x * 3)",
    "low high": "low, high = {'x': int(rows.x.min())}, [int(rows.x.max())]",
    "hidden": "time.sleep(0.01)\nint(fetch().x.sum())",
    "total": "int(doubled.x.sum() + tripled.x.sum()) + low['x'] + high[0] + hidden",
}
NAMES = [header.split()[0] for header in NODES]
CELLS = [f"%%canvas_node {header}\n{body}" for header, body in NODES.items()]
ANSWERS = {
    "rows": "int(rows.x.sum())",
    "doubled": "int(doubled.x.sum())",
    "tripled": "int(tripled.x.sum())",
    "low": "(low['x'], high[0])",
    "hidden": "hidden",
    "total": "total",
}
# The store's tests know how to fill a disk and how to make root obey permissions.
TROUBLE = (
    f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})\n"
    "import tests.store.kernels as _trouble"
)


def expected(n):
    whole, low, high = ROWS * (ROWS - 1) // 2 + ROWS * n, n, ROWS - 1 + n
    answers = [whole, 2 * whole, 3 * whole, (low, high), whole, 6 * whole + low + high]
    return dict(zip(NAMES, answers, strict=True))


def run_all(kernel, n):
    return [kernel.run(cell) for cell in (f"n = {n}", HELPERS, *CELLS)]


def assert_right(kernel, n, names=NAMES):
    found = kernel.eval(f"[{', '.join(ANSWERS[name] for name in names)}]")
    assert found == [expected(n)[name] for name in names]


def lines_about_the_cache(kernel):
    kernel.run("_canvas.flush()")
    lines = (line for cell in kernel.cells.values() for line in cell.text.splitlines())
    return [line for line in lines if "cache" in line.lower()]


@pytest.fixture
def filled(tmp_path, scratch_cache):
    """The cache after a kernel has run the notebook with n = 1."""
    with Kernel(tmp_path) as kernel:
        run_all(kernel, 1)
        kernel.run("_canvas.close()")
    return scratch_cache


@pytest.mark.timeout(300 + 30 * KILLS)
def test_kills_at_random_moments_cost_no_more_than_a_recomputation(tmp_path):
    chance, under_way = random.Random(0), [0]
    for life in range(KILLS + 1):
        with Kernel(tmp_path) as kernel:
            kernel.run(f"%config Canvas.cache_limit = '{chance.choice(['10GB', '3MB'])}'")
            run_all(kernel, under_way[0])
            for n in under_way:
                kernel.run(f"n = {n}")
                assert_right(kernel, n)
            assert lines_about_the_cache(kernel) == []
            under_way = [3 * life + step for step in (1, 2, 3)]
            # The first of these shows how long the others, in which the kill falls, will take.
            started = time.monotonic()
            kernel.run(f"n = {under_way[0]}")
            span = time.monotonic() - started
            for n in under_way[1:]:
                kernel.send(f"n = {n}")
                kernel.send(chance.choice(["_canvas.flush()", "%canvas_cache prune", "pass"]))
            time.sleep(chance.uniform(0, 4 * span))
            kernel.manager.signal_kernel(signal.SIGKILL)


@pytest.mark.timeout(300 + 5 * KILLS)
def test_four_kernels_on_one_cache_compute_each_result_once(tmp_path):
    with ExitStack() as stack:
        kernels = [stack.enter_context(Kernel(tmp_path)) for _ in range(4)]
        for n in range(KILLS):
            cells = [f"n = {n}"] if n else ["n = 0", HELPERS, *CELLS]
            sent = [(kernel, kernel.send(cell)) for cell in cells for kernel in kernels]
            assert [kernel.wait(cell).error for kernel, cell in sent] == [None] * len(sent)
            ran = "[view.name for view in _canvas.views() if not view.reused]"
            assert sorted(name for kernel in kernels for name in kernel.eval(ran)) == sorted(NAMES)
            for kernel in kernels:
                assert_right(kernel, n)


def cut_the_files(cache):
    for path in files_in(cache):
        os.truncate(path, path.stat().st_size // 2)


def flip_a_byte_of_each_file(cache):
    for path in files_in(cache):
        flip(path, path.stat().st_size // 2, 0x01)


def damage_the_index(cache):
    index = index_in(cache)
    index.write_bytes(index.read_bytes()[:100] + bytes(index.stat().st_size - 100))


@pytest.mark.parametrize("damage", [cut_the_files, flip_a_byte_of_each_file, damage_the_index])
def test_damage_between_two_kernels_costs_a_recomputation_and_one_line(filled, tmp_path, damage):
    damage(filled)
    with Kernel(tmp_path) as kernel:
        run_all(kernel, 1)
        assert_right(kernel, 1)
        [line] = lines_about_the_cache(kernel)
        assert "computed again" in line
        kernel.restart()
        cells = run_all(kernel, 1)
        assert_right(kernel, 1)
        # `low` was computed again before anything had looked at the damaged file of `high`.
        assert {name for cell in (*cells, kernel.last) for name in cell.ran} <= {"low"}


@pytest.mark.parametrize("damage", [shutil.rmtree, cut_the_files, damage_the_index])
def test_damage_under_a_kernel_costs_a_recomputation_and_one_line(filled, tmp_path, damage):
    with Kernel(tmp_path) as kernel:
        run_all(kernel, 1)  # all is reused, and nothing is loaded yet
        damage(filled)
        for n in (1, 2, 1):
            kernel.run(f"n = {n}")
            assert_right(kernel, n)
        assert len(lines_about_the_cache(kernel)) <= 1


@pytest.mark.parametrize(
    "trouble",
    [
        "_trouble._room(1000)",
        "_trouble._obey_permissions(); _trouble._set_writable(_cache, False)",
    ],
    ids=["full", "read-only"],
)
def test_a_cache_that_cannot_be_written_costs_one_line(filled, tmp_path, trouble):
    folder = f"import pathlib; _cache = pathlib.Path({str(filled)!r})"
    with Kernel(tmp_path, prelude="\n".join([TROUBLE, folder, trouble, PRELUDE])) as kernel:
        kernel.run("%config Canvas.memory_limit = 1")
        run_all(kernel, 1)
        for n in (1, 2, 1):
            kernel.run(f"n = {n}")
            assert_right(kernel, n)
        [line] = lines_about_the_cache(kernel)
        assert "cannot be written" in line
        kernel.run("_trouble._set_writable(_cache, True)")


def test_a_cache_folder_that_others_can_write_is_refused(kernel, scratch_cache):
    scratch_cache.chmod(0o777)
    cell = kernel.node("a", "1", raises=True)
    assert f"Other users can write to the cache folder {scratch_cache}" in cell.error
    assert "chmod go-w" in cell.error
    assert list(scratch_cache.iterdir()) == []
    scratch_cache.chmod(0o700)
    assert kernel.node("a", "1").ran == ["a"]


def test_no_secret_reaches_the_cache(tmp_path, scratch_cache):
    secrets = ["hunter-environment", "hunter-parameter", "hunter-nested", "hunter-connection"]
    with Kernel(tmp_path, env={"API_TOKEN": secrets[0]}) as kernel:
        kernel.run(
            f"import os, sqlite3\npassword, config = {secrets[1]!r}, {{'key': {secrets[2]!r}}}\n"
            f"sqlite3.connect('{secrets[3]}.db').executescript('create table t as select 1 n')\n"
            f"db = 'sqlite:///{secrets[3]}.db?timeout=31415926'"
        )
        kernel.node("a", "len(os.environ['API_TOKEN'] + password + config['key'])")
        kernel.node("b --kind sql", "select length($password) as n")
        kernel.node("c --kind sql --conn db", "select n, length($password) as m from t")
        kernel.node("d", "len(os.environ['API_TOKEN']) / 0", raises=True)
        assert kernel.eval("(a, int(b.n[0]), int(c.m[0]))") == (47, 16, 16)
        kernel.run("_canvas.flush()")
        assert kernel.eval("_canvas.engine.shop.store.info().results") == 3
        stored = b"".join(p.read_bytes() for p in scratch_cache.rglob("*") if p.is_file())
    assert b"API_TOKEN" in stored  # so the records are not compressed, and the search can see them
    assert [
        text for text in (*secrets[:3], "sqlite://", "31415926") if text.encode() in stored
    ] == []


@pytest.mark.timeout(300 + 5 * INTERRUPTS)
def test_interrupts_at_random_moments_leave_no_stuck_node_and_no_wrong_value(kernel):
    chance = random.Random(0)
    # An interrupt inside Thread.is_alive can mark the thread dead, and ipykernel asks it of its
    # output thread for every message.
    kernel.run("get_ipython().kernel.iopub_thread.thread.is_alive = lambda: True")
    run_all(kernel, 0)
    started = time.monotonic()
    kernel.run("n = -1")
    span = time.monotonic() - started
    for turn in range(INTERRUPTS):
        code = chance.choice(
            [
                f"n = {turn}",
                f"n = {turn}\nrows['x'] = 0\nlow.clear()\ntotal",
                f"n = {turn}\n%canvas_refresh --background\n%canvas_refresh",
                "%canvas_refresh --force",
                f"{CELLS[0]}.head({ROWS + turn})",
            ]
        )
        cell = kernel.send(code)
        kernel.until(lambda cell=cell: cell.messages)
        time.sleep(chance.uniform(0, span * chance.choice([0.1, 1.2])))
        kernel.manager.signal_kernel(signal.SIGINT)
        kernel.until(lambda cell=cell: cell.idle)  # ipykernel may send no reply
        time.sleep(0.05)  # an interrupt that was held back must not hit the checks
        if "--background" in code:
            kernel.run("_canvas.cancel()")  # it may have come before the wait began
        n = kernel.eval("n")
        states = kernel.states()
        assert set(states.values()) <= {"pending", "success"}, (code, states)
        assert_right(kernel, n, [name for name in NAMES if states[name] == "success"])
        if chance.random() < 0.5:
            assert_right(kernel, n)
    assert kernel.run("n = -2").ran[0] == "rows"
    assert_right(kernel, -2)

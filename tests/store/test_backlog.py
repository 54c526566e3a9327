import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from canvasdag.store import Store, backlog
from tests.store import kernels
from tests.store.support import (
    BIG_ROWS,
    PATIENCE,
    Gate,
    blob,
    digest_of,
    eventually,
    frame,
    knobs,
    put,
    reuse,
    trace_for,
)

SAVE_WHILE_BUSY = """
import sys
sys.path.insert(0, {root!r})
from tests.store.support import *
from canvasdag.store import backlog
backlog.BIG_PATIENCE_SECONDS = backlog.SMALL_PATIENCE_SECONDS = 3600
store = Spy({folder!r})
busy = store.busy()
busy.__enter__()
trace = put(store, "big", frame(1, BIG_ROWS))
put(store, "small", 2)
assert not store.is_written(digest_of(trace))
"""


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(backlog, "BIG_PATIENCE_SECONDS", 3600)


@pytest.fixture
def script(folder):
    return SAVE_WHILE_BUSY.format(root=str(Path(__file__).parents[2]), folder=str(folder))


def put_big(store, seed=1):
    return digest_of(put(store, f"big{seed}", frame(seed, BIG_ROWS)))


def let_small_writes_pass(store):
    digest = digest_of(put(store, "small", time.time_ns()))
    eventually(lambda: store.is_written(digest))


def test_a_big_write_waits_until_the_last_busy_block_ends(store, patient):
    outer = store.busy()
    outer.__enter__()
    with store.busy():
        digest = put_big(store)
    let_small_writes_pass(store)
    assert not store.is_written(digest)
    threading.Thread(target=outer.__exit__, args=(None, None, None)).start()
    eventually(lambda: store.is_written(digest))


def test_a_big_write_waits_a_moment_after_the_work(store, patient, monkeypatch):
    monkeypatch.setattr(backlog, "QUIET_SECONDS", 3600)
    with store.busy():
        digest = put_big(store)
    let_small_writes_pass(store)
    assert not store.is_written(digest)


def test_a_big_write_does_not_wait_for_ever(store, monkeypatch):
    monkeypatch.setattr(backlog, "BIG_PATIENCE_SECONDS", 0.05)
    with store.busy():
        digest = put_big(store)
        eventually(lambda: store.is_written(digest))


def test_a_queue_over_half_its_bound_is_written_at_once(store, patient):
    store.queue_limit = 10_000_000
    with store.busy():
        first = put_big(store, 1)
        let_small_writes_pass(store)
        assert not store.is_written(first)
        put_big(store, 2)
        eventually(lambda: store.is_written(first))


def test_a_small_result_does_not_overtake_an_older_one_of_its_node(store, patient):
    with store.busy():
        put(store, "a", frame(1, BIG_ROWS), knob=1)
        put(store, "a", frame(2), knob=2)
        let_small_writes_pass(store)
    store.flush()
    assert knobs(store, "a") == ["2", "1"]


def test_saving_past_the_bound_waits_for_room(store):
    store.queue_limit = 100_000
    gate = Gate().block(store)
    put(store, "a", blob(1, 60_000))
    with ThreadPoolExecutor() as pool:
        second = pool.submit(put, store, "b", blob(2, 60_000))
        eventually(lambda: store.traces("b", "key"))
        with pytest.raises(TimeoutError):
            second.result(0.1)
        gate.opened.set()
        second.result(PATIENCE)


def test_a_value_larger_than_the_bound_is_still_written(store):
    store.queue_limit = 10
    digests = [put_big(store, seed) for seed in range(3)]
    store.flush()
    assert all(map(store.is_written, digests))


def test_results_are_written_even_when_no_thread_can_start(store, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr(backlog, "_LINGER_SECONDS", 0)
    digest = digest_of(put(store, "a", 1))
    store.flush()
    assert store.is_written(digest)


def test_many_threads_save_and_read_at_once(store):
    def work(number):
        with store.busy():
            put(store, f"n{number % 7}", blob(number % 40, 100), knob=number)
        if number % 25 == 0:
            store.flush()
        return reuse(store, f"n{number % 7}", blob(number % 40, 100), knob=number)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(400)))
    assert (store.info().results, store.info().files, store.lines) == (400, 40, [])


def test_a_listener_may_use_the_store_and_may_fail(folder):
    heard = []

    def listen(line):
        heard.append((store.traces("b", "key"), store.has("0" * 32)))
        raise RuntimeError

    store = Store(folder, limit=10**9, namespace={}, notify=listen)
    store.save(trace_for("a", "stand-in"), {"a": threading.Lock()})
    store.flush()
    put(store, "b", 1)
    assert (store.info().results, heard) == (1, [([], False)])
    store.close()


def assert_both_were_kept(store):
    assert reuse(store, "big", frame(1, BIG_ROWS))
    assert reuse(store, "small", 2)


def test_nothing_is_lost_when_python_exits(script, open_store):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert_both_were_kept(open_store())


def test_nothing_is_lost_when_a_kernel_shuts_down(script, open_store):
    manager, client = start_new_kernel()
    try:
        assert client.execute_interactive(script, timeout=PATIENCE)["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    assert_both_were_kept(open_store())


def test_nothing_is_lost_when_a_worker_process_ends(folder, run, open_store):
    run(kernels.save_and_leave, folder)
    assert reuse(open_store(), "a", kernels.value_for(3))

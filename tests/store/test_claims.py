import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from canvasdag.store import store as store_module
from tests.store import kernels
from tests.store.support import PATIENCE, Gate, files_in, never, processes, put


@pytest.fixture
def holder(folder, start):
    holding = processes.Event()
    process = start(kernels.hold, folder, "token", holding)
    assert holding.wait(PATIENCE)
    return process


def test_a_claim_waits_for_its_holder_and_is_freed_by_its_death(store, holder):
    polled = threading.Event()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(store.claim, "token", polled.set)
        assert polled.wait(PATIENCE)
        with store.claim("another token", never) as other:
            assert (other.held, other.waited, waiting.done()) == (True, False, False)
        holder.kill()
        with waiting.result(PATIENCE) as claim:
            assert (claim.held, claim.waited) == (True, True)


def test_a_long_wait_is_explained_and_can_be_cancelled(store, holder, monkeypatch):
    monkeypatch.setattr(store_module, "_SILENT_WAIT_SECONDS", 0.02)
    claim = store.claim("token", lambda: bool(store.lines))
    assert (claim.held, claim.waited) == (False, True)
    assert store.lines == ["Waiting for another kernel that is computing the same result."]


def test_an_interrupted_wait_leaves_no_descriptor(store, holder):
    def interrupt():
        raise KeyboardInterrupt

    before = psutil.Process().num_fds()
    with pytest.raises(KeyboardInterrupt):
        store.claim("token", interrupt)
    assert psutil.Process().num_fds() <= before


def test_one_process_shares_a_claim_until_its_last_release(store, open_store, folder, run):
    link = folder.with_name("link")
    link.symlink_to(folder)
    first, second = store.claim("token", never), open_store(link).claim("token", never)
    assert not second.waited
    first.release()
    first.release()
    run(kernels.expect_held, folder, "token", True)
    second.release()
    run(kernels.expect_held, folder, "token", False)


def test_a_claim_lasts_until_its_result_is_on_disk(store, folder, run):
    gate = Gate().block(store)
    put(store, "a", 1, store.claim("token", never))
    run(kernels.expect_held, folder, "token", True)
    gate.opened.set()
    store.flush()
    run(kernels.expect_held, folder, "token", False)


def test_a_forked_child_does_not_keep_a_claim(folder, start, run):
    children = processes.Queue()
    parent = start(kernels.hold_and_fork, folder, "token", children)
    child = children.get(timeout=PATIENCE)
    try:
        run(kernels.expect_held, folder, "token", True)
        parent.kill()
        parent.join()
        run(kernels.expect_held, folder, "token", False)
    finally:
        os.kill(child, signal.SIGKILL)


def test_kernels_that_want_each_others_queued_results_do_not_deadlock(folder, start):
    queued = processes.Barrier(2)
    both = [start(kernels.queue_then_want, folder, *pair, queued) for pair in ((1, 2), (2, 1))]
    for process in both:
        process.join(PATIENCE)
    assert [process.exitcode for process in both] == [0, 0]


def test_four_kernels_compute_each_result_once(folder, start, tmp_path):
    ready, log = processes.Barrier(4), tmp_path / "computed"
    four = [start(kernels.compute_each_once, folder, 40, ready, log) for _ in range(4)]
    for process in four:
        process.join(PATIENCE)
    assert [process.exitcode for process in four] == [0] * 4
    assert sorted(map(int, log.read_text().split())) == list(range(40))


def test_thousands_of_claims_leave_few_files_and_no_descriptors(store, folder):
    before = psutil.Process().num_fds()
    claims = [store.claim(str(number), never) for number in range(10_000)]
    assert all(claim.held for claim in claims)
    assert psutil.Process().num_fds() - before <= 16
    for claim in claims:
        claim.release()
    assert psutil.Process().num_fds() <= before
    assert len(files_in(folder, "locks")) <= 16

"""CANVASDAG_TEST_FAULTS sets how many kills and flipped bytes are tried."""

import os
import random
import shutil
import signal
import time

import pytest

from canvasdag.store import MissingValueError, backlog, database
from tests.store import kernels
from tests.store.kernels import RESULTS, ensure_results
from tests.store.support import (
    PATIENCE,
    Gate,
    Spy,
    blob,
    digest_of,
    eventually,
    files_in,
    flip,
    frame,
    index_in,
    processes,
    put,
    reuse,
    trace_for,
)

FAULTS = int(os.environ.get("CANVASDAG_TEST_FAULTS", "15"))


@pytest.fixture
def filled(store, folder):
    ensure_results(store)
    store.close()
    return index_in(folder)


@pytest.mark.parametrize("value", [frame(1), blob(1, 500)], ids=["parquet", "pickle"])
def test_a_flipped_bit_or_a_cut_anywhere_in_a_file_is_noticed(store, value):
    chance = random.Random(0)
    for attempt in range(60):
        digest = digest_of(put(store, "a", value))
        path = store.path(digest)
        assert reuse(store, "a", value)
        position = chance.randrange(path.stat().st_size)
        if attempt % 3:
            flip(path, position, 1 << chance.randrange(8))
        else:
            os.truncate(path, position)
        with pytest.raises(MissingValueError):
            (store.load if attempt % 2 else store.path)(digest)
        assert not store.has(digest)
    [line] = store.lines
    assert "had a damaged file" in line


def test_damaged_bytes_are_never_unpickled(store, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "A"),)

    trace = trace_for("a", "stand-in")
    store.save(trace, {"a": MakesFolder()})
    path = store.path(digest_of(trace))
    flip(path, path.read_bytes().rindex(b"/A") + 1, 3)
    with pytest.raises(MissingValueError):
        store.load(digest_of(trace))
    assert not (tmp_path / "B").exists()


def test_a_deleted_file_is_written_again(filled, store, folder):
    files_in(folder)[0].unlink()
    assert [ensure_results(store), ensure_results(store)] == [1, 0]
    assert store.info().files == len(files_in(folder))


def test_a_damaged_record_costs_only_its_own_result(filled, open_store):
    flip(filled, filled.read_bytes().index(b"out 3 out 3") + 4, 1)
    store = open_store()
    assert [ensure_results(store), ensure_results(store)] == [1, 0]
    [line] = store.lines
    assert "had a damaged record" in line


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(blob(1)),
        lambda path: os.truncate(path, path.stat().st_size // 2),
        lambda path: flip(path, 18, 4),
        lambda path: flip(path, path.read_bytes().index(b"bytes + new") + 6, 1),
    ],
    ids=["noise", "cut short", "marked read-only", "another valid schema"],
)
def test_a_damaged_index_is_rebuilt_with_one_line(filled, open_store, folder, damage):
    damage(filled)
    store = open_store()
    put(store, "new", 1)
    store.flush()
    assert len(files_in(folder)) == 1
    assert [ensure_results(store), ensure_results(open_store())] == [len(RESULTS), 0]
    [line] = store.lines
    assert "had a damaged index" in line


def test_no_flipped_byte_in_the_index_gives_a_wrong_result_or_lasts(filled, folder, tmp_path):
    chance = random.Random(0)
    data = filled.read_bytes()
    used = [at for at in range(len(data)) if any(data[at : at + 4])]
    # Most bytes are the text of records, so aim as often at the structure around them.
    structure = [at for at in used if not 32 <= data[at] < 127]
    for attempt in range(10 * FAULTS):
        copy = shutil.copytree(folder, tmp_path / "copy")
        position = chance.choice(structure if attempt % 2 else used)
        flip(index_in(copy), position, chance.choice([1, 2, 16, 128, 255]))
        store = Spy(copy)
        ensure_results(store)
        store.latest("n1", "")
        store.info()
        store.prune()
        store.close()
        # Some damage is found only by the write that follows a recomputation.
        assert any(ensure_results(store) == 0 for _ in range(3)), position
        assert len(store.lines) <= 1, (position, store.lines)
        store.close()
        shutil.rmtree(copy)


@pytest.mark.parametrize("suffix", ["", "-wal", "-shm"])
@pytest.mark.parametrize("how", [0, 0.5, "delete", "replace"])
def test_a_live_store_survives_damage_to_the_files_it_has_open(folder, run, suffix, how):
    run(kernels.damage_under_a_live_store, folder, suffix, how)


def test_a_deleted_folder_is_made_again(store, open_store, folder):
    ensure_results(store)
    shutil.rmtree(folder)
    assert [ensure_results(store), ensure_results(open_store())] == [len(RESULTS), 0]
    assert folder.stat().st_mode & 0o777 == 0o700
    [line] = store.lines
    assert "was deleted" in line


def test_a_folder_deleted_during_a_write_loses_nothing_queued(store, open_store, folder):
    gate = Gate().block(store)
    put(store, "a", frame(1))
    shutil.rmtree(folder)
    gate.opened.set()
    assert store.info().results == 2
    assert reuse(open_store(), "a", frame(1))


def test_a_folder_that_cannot_be_made_leaves_results_in_memory(open_store, tmp_path):
    (tmp_path / "file").touch()
    store = open_store(tmp_path / "file" / "cache")
    store.queue_limit = 100_000
    for name in "abc":
        put(store, name, blob(name), store.claim(name, lambda: False))
    assert store.info().results == 0
    assert [reuse(store, name, blob(name)) for name in "abc"] == [False, True, True]
    (tmp_path / "file").unlink()
    assert store.info().results == 2
    [line] = store.lines
    assert "cannot be written (Not a directory)" in line


@pytest.mark.parametrize(
    ("room", "value"),
    [(0, 5), (10_000, 5), (200_000, frame(1, 100_000)), (200_000, blob(1, 500_000))],
    ids=["nothing", "no index", "no parquet", "no pickle"],
)
def test_a_full_disk_costs_one_line_and_is_recovered_from(folder, run, open_store, room, value):
    kernels.save_one(folder, "old", 1)
    run(kernels.fill_the_disk, folder, room, value)
    assert reuse(open_store(), "new", value)


def test_a_failed_write_is_tried_again_unasked(open_store, tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "RETRY_SECONDS", 0)
    (tmp_path / "file").touch()
    store = open_store(tmp_path / "file" / "cache")
    digest = digest_of(put(store, "a", 1))
    store.flush()
    (tmp_path / "file").unlink()
    put(store, "b", 2)
    eventually(lambda: store.is_written(digest))


def test_a_read_only_cache_is_read_and_is_recovered_from(folder, run):
    kernels.save_one(folder, "bad", 2)
    flip(files_in(folder)[0], 100)
    kernels.save_one(folder, "old", 1)
    run(kernels.use_read_only, folder)


def test_a_kernel_stuck_in_a_transaction_hangs_nobody(filled, store, folder, start, monkeypatch):
    monkeypatch.setattr(database, "TIMEOUT_SECONDS", 0.05)
    locked = processes.Event()
    stuck = start(kernels.stall_in_a_transaction, folder, locked)
    assert locked.wait(PATIENCE)
    digest = digest_of(put(store, "new", 1))
    assert (ensure_results(store), store.is_written(digest)) == (0, False)
    stuck.kill()
    stuck.join()
    store.flush()
    assert store.is_written(digest)
    assert len(store.lines) == 1


def assert_in_order(store, folder):
    assert sum(reuse(store, f"n{n % 10}", kernels.value_for(n), knob=n) for n in range(60))
    store.prune()
    assert store.info().files == len(files_in(folder))
    assert files_in(folder, "staging") == []
    assert store.lines == []


def test_kills_at_random_moments_leave_no_wrong_value_and_no_damage(folder, start, open_store):
    chance = random.Random(0)
    for seed in range(0, FAULTS, 2):
        events = [processes.Event(), processes.Event()]
        pair = [start(kernels.churn, folder, seed + n, 10**9, events[n]) for n in range(2)]
        for started, process in zip(events, pair, strict=True):
            assert started.wait(PATIENCE)
            time.sleep(chance.random() * 0.1)
            process.kill()
            process.join()
            assert process.exitcode == -signal.SIGKILL
    assert_in_order(open_store(), folder)


def test_four_kernels_share_a_cache_that_keeps_evicting(folder, start, open_store):
    started = processes.Event()
    four = [start(kernels.churn, folder, seed, 10 * FAULTS, started) for seed in range(4)]
    for process in four:
        process.join(PATIENCE + FAULTS)
    assert [process.exitcode for process in four] == [0] * 4
    assert open_store().info().bytes <= 400_000
    assert_in_order(open_store(), folder)

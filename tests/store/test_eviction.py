import shutil

import pytest

from canvasdag.store import MissingValueError
from tests.store import kernels
from tests.store.support import (
    PATIENCE,
    Gate,
    blob,
    digest_of,
    files_in,
    index_in,
    processes,
    put,
    reuse,
    trace_for,
)

ROOM_FOR_THREE = 140_000


def kept(store, names):
    store.flush()
    return "".join(name for name in names if reuse(store, name, blob(name)))


def fill(store, names):
    traces = [put(store, name, blob(name)) for name in names]
    store.flush()
    return traces


def test_the_least_recently_used_result_goes_first(open_store, folder):
    store = open_store(limit=ROOM_FOR_THREE)
    first, second, _ = fill(store, "abc")
    store.touch(first)
    fill(store, "d")
    assert kept(store, "abcd") == "acd"
    assert sum(path.stat().st_size for path in files_in(folder)) <= store.info().bytes
    assert store.info().bytes <= ROOM_FOR_THREE
    with pytest.raises(MissingValueError):
        store.load(digest_of(second))
    assert store.lines == []


def test_a_use_is_remembered_across_a_restart(store, open_store):
    store.touch(fill(store, "abc")[0])
    store.close()
    again = open_store(limit=ROOM_FOR_THREE)
    fill(again, "d")
    assert kept(again, "abcd") == "acd"


def test_an_evicted_value_that_is_computed_again_is_written_again(open_store):
    store = open_store(limit=ROOM_FOR_THREE)
    fill(store, "abcd")
    assert kept(store, "abcd") == "bcd"
    fill(store, "a")
    assert kept(open_store(), "abcd") == "acd"


def test_a_value_evicted_while_its_trace_is_being_written_is_written_again(store, open_store):
    [trace] = fill(store, "a")
    gate = Gate()
    trace.products["gate"] = trace_for("gate", "stand-in").products["gate"]
    store.save(trace, {"a": blob("a"), "gate": gate})
    assert gate.reached.wait(PATIENCE)
    open_store().clear()
    gate.opened.set()
    store.flush()
    assert store.load(digest_of(trace)) == blob("a")


def test_a_shared_file_stays_while_any_result_needs_it(open_store):
    store = open_store(limit=ROOM_FOR_THREE)
    fill(store, "abc")
    put(store, "twin", blob("a"))
    fill(store, "d")
    assert kept(store, "abcd") == "cd"
    assert reuse(store, "twin", blob("a"))


def test_outputs_count_towards_the_limit(open_store, folder):
    store = open_store(limit=350_000)
    for knob in range(30):
        put(store, "chart", 1, knob=knob, outputs=[{"data": {"image/png": "x" * 100_000}}])
    assert store.info().results == 3
    store.close()
    assert index_in(folder).stat().st_size < 450_000


def test_lowering_the_limit_evicts(store):
    fill(store, "abcde")
    store.limit = ROOM_FOR_THREE
    assert kept(store, "abcde") == "cde"


def test_a_value_over_the_limit_evicts_nothing(open_store):
    store = open_store(limit=ROOM_FOR_THREE)
    fill(store, "ab")
    put(store, "huge", blob(1, 200_000))
    assert kept(store, "ab") == "ab"
    assert store.lines == [
        "`huge` stays in memory only: it is larger than Canvas.cache_limit (140 KB)."
    ]


def test_prune_reports_what_it_freed(store, open_store):
    fill(store, "abcde")
    before = store.info()
    small = open_store(limit=ROOM_FOR_THREE)
    assert small.prune() == before.bytes - small.info().bytes
    assert (before.results, before.files, small.info().files) == (5, 5, 3)
    assert small.prune() == 0


def test_prune_removes_a_file_that_no_result_names(store, folder):
    fill(store, "a")
    [path] = files_in(folder)
    shutil.copy(path, path.with_name("0" * 32 + path.name[32:]))
    assert store.prune() >= 40_000
    assert files_in(folder) == [path]


def test_a_half_written_file_is_removed_only_once_its_writer_is_dead(store, folder, start):
    writing = processes.Event()
    writer = start(kernels.stall_in_a_write, folder, writing)
    assert writing.wait(PATIENCE)
    assert store.prune() == 0
    assert files_in(folder, "staging") != []
    writer.kill()
    writer.join()
    assert store.prune() >= 40_000
    assert list(folder.glob("*/staging/*")) == []


def test_clear_removes_queued_and_written_results(store, folder):
    fill(store, "ab")
    before = store.info().bytes
    gate = Gate().block(store)
    put(store, "c", blob("c"))
    assert store.clear() == before
    gate.opened.set()
    fill(store, "d")
    assert kept(store, "abcd") == "d"
    assert store.info().results == len(files_in(folder)) == 1


def test_only_the_stores_own_files_are_ever_deleted(open_store, folder):
    store = open_store(limit=ROOM_FOR_THREE)
    lookalike = f"{'a' * 32}-{'b' * 32}.parquet"
    names = [
        "orders.parquet",
        "index.sqlite",
        lookalike,
        f"values/{lookalike}",
        f"canvasdag-v2/values/{lookalike}",
        "canvasdag-v2/index.sqlite",
        "canvasdag-v1/values/orders.parquet",
        "canvasdag-v1/staging/notes/today.txt",
    ]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")
    fill(store, "abcdef")
    store.prune()
    store.clear()
    assert [(folder / name).read_text() for name in names] == ["mine"] * len(names)
    assert store.lines == []

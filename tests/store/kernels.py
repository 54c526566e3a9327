"""What other processes do in the tests. A failed assertion shows as their exit code."""

import ctypes
import os
import random
import resource
import shutil
import sqlite3
import time

import pytest

from canvasdag.errors import CacheError
from canvasdag.store import MissingValueError, backlog
from tests.store.support import (
    BIG_ROWS,
    PATIENCE,
    Spy,
    blob,
    digest_of,
    files_in,
    frame,
    index_in,
    never,
    put,
    reuse,
    trace_for,
)


def value_for(number):
    return frame(number, 2000) if number % 3 == 0 else blob(number, 20_000)


def save_one(folder, name, number):
    store = Spy(folder)
    put(store, name, value_for(number))
    store.close()


def save_and_leave(folder):
    backlog.SMALL_PATIENCE_SECONDS = backlog.QUIET_SECONDS = 3600
    store = Spy(folder)
    with store.busy():
        put(store, "a", value_for(3))


def hold(folder, token, holding):
    assert Spy(folder).claim(token, never).held
    holding.set()
    time.sleep(PATIENCE)


def hold_and_fork(folder, token, children):
    assert Spy(folder).claim(token, never).held
    if child := os.fork():
        children.put(child)
    time.sleep(PATIENCE)


def expect_held(folder, token, held):
    assert Spy(folder).claim(token, lambda: True).waited is held


def queue_then_want(folder, mine, theirs, queued):
    """Hold a claim through a write that would never start unasked, and want the other's."""
    backlog.BIG_PATIENCE_SECONDS = 3600
    store = Spy(folder)
    with store.busy():
        put(store, str(mine), frame(mine, BIG_ROWS), store.claim(str(mine), never))
        queued.wait(PATIENCE)
        with store.claim(str(theirs), never):
            assert reuse(store, str(theirs), frame(theirs, BIG_ROWS))
        queued.wait(PATIENCE)


def compute_each_once(folder, count, ready, log):
    store = Spy(folder)
    ready.wait(PATIENCE)
    for number in range(count):
        name, value = f"n{number}", value_for(number)
        claim = store.claim(name, never)
        if reuse(store, name, value):
            claim.release()
        else:
            with open(log, "a") as file:
                file.write(f"{number}\n")
            put(store, name, value, claim)
    store.close()
    assert store.lines == []


def churn(folder, seed, steps, started):
    """Reuse, save, evict and prune in a cache that holds about a third of the results."""
    chance = random.Random(seed)
    store = Spy(folder, limit=400_000)
    for _ in range(steps):
        number = chance.randrange(60)
        name, value = f"n{number % 10}", value_for(number)
        if not reuse(store, name, value, knob=number):
            put(store, name, value, knob=number)
        started.set()
        if chance.random() < 0.3:
            store.flush()
        if chance.random() < 0.02:
            store.prune()
    store.close()
    assert store.lines == []


class Stall:
    def __init__(self, writing):
        self.writing = writing

    def __reduce__(self):
        self.writing.set()
        time.sleep(PATIENCE)


def stall_in_a_write(folder, writing):
    trace = trace_for("a", blob(1))
    trace.products["b"] = trace_for("b", "stand-in").products["b"]
    store = Spy(folder)
    store.save(trace, {"a": blob(1), "b": Stall(writing)})
    store.flush()


def stall_in_a_transaction(folder, locked):
    connection = sqlite3.connect(index_in(folder))
    connection.execute("BEGIN IMMEDIATE")
    locked.set()
    time.sleep(PATIENCE)


def _room(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def fill_the_disk(folder, room, value):
    """`old` is in the cache already."""
    _room(room)
    store = Spy(folder)
    claim = store.claim("new", never)
    trace = put(store, "new", value, claim)
    store.flush()
    assert not claim.held
    assert not store.is_written(digest_of(trace))
    assert reuse(store, "new", value)
    assert reuse(store, "old", value_for(1))
    with pytest.raises(MissingValueError):
        store.path(digest_of(trace))
    assert files_in(folder, "staging") == []

    _room(resource.RLIM_INFINITY)
    store.flush()
    assert store.is_written(digest_of(trace))
    [line] = store.lines
    assert "cannot be written" in line


def _obey_permissions():
    """Root ignores permission bits until it gives up its capabilities."""
    if os.geteuid() == 0:
        version_and_pid = (ctypes.c_uint32 * 2)(0x20080522, 0)
        assert ctypes.CDLL(None).capset(version_and_pid, (ctypes.c_uint32 * 6)()) == 0


def _set_writable(folder, writable):
    for path in [folder, *folder.rglob("*")]:
        path.chmod((0o500 if path.is_dir() else 0o400) | (0o200 if writable else 0))


def use_read_only(folder):
    """`old` and a damaged `bad` are in the cache already."""
    _obey_permissions()
    _set_writable(folder, False)
    store = Spy(folder)
    assert reuse(store, "old", value_for(1))
    assert store.lines == []
    trace = put(store, "new", value_for(3), store.claim("new", never))
    store.flush()
    assert reuse(store, "new", value_for(3))
    assert not store.is_written(digest_of(trace))
    [line] = store.lines
    assert "cannot be written" in line
    assert not reuse(store, "bad", value_for(2))
    assert not store.has(digest_of(store.traces("bad", "key")[0]))
    with pytest.raises(CacheError, match="cannot be changed"):
        store.prune()

    _set_writable(folder, True)
    put(store, "bad", value_for(2))
    store.flush()
    assert store.is_written(digest_of(trace))
    assert reuse(store, "bad", value_for(2))
    assert reuse(store, "old", value_for(1))


RESULTS = {
    f"n{number}": (value_for(number), [{"data": {"text/plain": f"out {number} " * 40}}])
    for number in range(1, 7)
}


def ensure_results(store):
    """Do as the engine would, and count the results that had to be computed."""
    missing = [n for n, (v, shown) in RESULTS.items() if not reuse(store, n, v, outputs=shown)]
    for name in missing:
        value, shown = RESULTS[name]
        put(store, name, value, outputs=shown)
    store.flush()
    return len(missing)


def damage_under_a_live_store(folder, suffix, how):
    """A process of its own, since SQLite crashes on a mapped file that was cut short."""
    store = Spy(folder)
    ensure_results(store)
    assert ensure_results(store) == 0
    path = f"{index_in(folder)}{suffix}"
    if how == "delete":
        os.unlink(path)
    elif how == "replace":
        shutil.copy(__file__, folder / "other")
        os.replace(folder / "other", path)
    else:
        os.truncate(path, int(os.path.getsize(path) * how))
    put(store, "later", "a value")
    store.flush()
    ensure_results(store)
    put(store, "last", "a value")
    store.close()
    assert len(store.lines) <= 1
    again = Spy(folder)
    ensure_results(again)
    assert ensure_results(again) == 0

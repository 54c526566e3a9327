import gc
import threading
import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from canvasdag.inputs.recorder import active, recording
from canvasdag.store import MissingValueError
from canvasdag.values import SqlTable, fingerprint, intact, isolate
from tests.store.support import (
    BIG_ROWS,
    Gate,
    digest_of,
    eventually,
    files_in,
    frame,
    never,
    put,
    reuse,
    trace_for,
)


class Unloadable:
    def __reduce__(self):
        return int, ("not a number",)


class SeesRecorder:
    def __reduce__(self):
        return current_recorder, ()


def current_recorder():
    return active.get()


def counts():
    return pd.DataFrame({"n": pd.array(np.arange(BIG_ROWS), dtype="Int64")})


def test_values_come_back_after_a_restart(store, open_store):
    put(store, "table", frame(1))
    put(store, "other", {"a": [1, 2]})
    store.close()
    again = open_store()
    assert reuse(again, "table", frame(1))
    assert reuse(again, "other", {"a": [1, 2]})
    assert again.lines == []


def test_the_path_of_a_frame_is_a_file_that_any_tool_reads(store):
    with store.busy():
        path = store.path(digest_of(put(store, "a", frame(1))))
    assert pd.read_parquet(path).equals(frame(1))


def test_some_columns_can_be_loaded_alone(store):
    digest = digest_of(put(store, "a", frame(1)))
    store.flush()
    assert store.load(digest, ["n"]).equals(frame(1)[["n"]])


def test_a_queued_value_is_served_from_memory(store):
    gate, value = Gate().block(store), frame(1)
    digest = digest_of(put(store, "a", value))
    assert (store.has(digest), store.is_written(digest)) == (True, False)
    assert store.load(digest, ["n"]) is value
    gate.opened.set()
    store.flush()
    assert (store.has(digest), store.is_written(digest)) == (True, True)


@pytest.mark.parametrize("method", ["load", "path"])
def test_an_unknown_value_is_missing(store, method):
    with pytest.raises(MissingValueError):
        getattr(store, method)("0" * 32)
    assert not store.has("0" * 32)
    assert store.lines == []


def test_an_equal_value_is_not_written_again(store, folder):
    put(store, "a", frame(1))
    store.flush()
    [path] = files_in(folder)
    inode = path.stat().st_ino
    put(store, "b", frame(1))
    store.flush()
    assert [path.stat().st_ino for path in files_in(folder)] == [inode]
    assert reuse(store, "b", frame(1))


def test_a_written_value_is_not_kept_in_memory(store):
    value = frame(1)
    reference = weakref.ref(value)
    put(store, "a", value)
    del value
    store.flush()
    eventually(lambda: gc.collect() >= 0 and reference() is None)


def test_one_unstorable_product_keeps_the_whole_result_off_the_disk(store, folder):
    trace = trace_for("a", frame(1))
    trace.products["lock"] = trace_for("lock", "stand-in").products["lock"]
    for _ in range(2):
        claim = store.claim("token", never)
        store.save(trace, {"a": frame(1), "lock": threading.Lock()}, claim)
        store.flush()
        assert not claim.held
    assert store.traces("a", "key") == []
    assert files_in(folder) == files_in(folder, "staging") == []
    [line] = store.lines
    assert line.startswith("`lock` stays in memory only: it holds a `")


@pytest.mark.parametrize("error", [SystemExit(1), OSError("the object's own trouble")])
def test_a_value_that_raises_while_pickled_does_not_stop_the_writer(store, error):
    class Raises:
        def __reduce__(self):
            raise error

    store.save(trace_for("a", "stand-in"), {"a": Raises()})
    put(store, "b", 2)
    assert store.info().results == 1
    assert reuse(store, "b", 2)
    [line] = store.lines
    assert line.startswith("`a` stays in memory only")


def test_a_value_that_cannot_be_loaded_is_removed_with_one_line(store, folder):
    trace = trace_for("a", "stand-in")
    store.save(trace, {"a": Unloadable()})
    store.flush()
    for _ in range(2):
        with pytest.raises(MissingValueError):
            store.load(digest_of(trace))
    assert files_in(folder) == []
    [line] = store.lines
    assert "could not be loaded" in line


def test_a_value_altered_in_the_queue_is_never_written(store, folder):
    gate, value = Gate().block(store), counts()
    trace = put(store, "a", value)
    isolate(value)["n"].array[0] = 99
    gate.opened.set()
    store.flush()
    assert store.traces("a", "key") == []
    assert not store.has(digest_of(trace))
    assert [path.suffix for path in files_in(folder)] == [".pickle"]  # the gate's


def test_a_value_altered_in_the_queue_is_never_served(store):
    gate, value = Gate().block(store), counts()
    digest = digest_of(put(store, "a", value))
    isolate(value)["n"].array[0] = 99
    with pytest.raises(MissingValueError):
        store.load(digest)
    put(store, "a", counts())
    gate.opened.set()
    store.flush()
    assert reuse(store, "a", counts())


def test_a_change_to_a_sql_tables_pandas_form_is_left_for_the_engine_to_find(store):
    gate, table = Gate().block(store), SqlTable(pa.table({"n": np.arange(BIG_ROWS)}))
    digest = digest_of(put(store, "a", table))
    np.add.at(isolate(table.to_pandas())["n"].values, [0], 99)
    gate.opened.set()
    store.flush()
    assert store.load(digest).arrow["n"][0].as_py() == 0
    assert not intact(table, fingerprint(table))


def test_discard_drops_a_queued_value_with_its_traces_and_claims(store):
    gate, claim = Gate().block(store), store.claim("token", never)
    digest = digest_of(put(store, "a", frame(1), claim))
    put(store, "b", frame(1))
    put(store, "c", frame(2))
    store.discard(digest)
    assert not claim.held
    gate.opened.set()
    store.flush()
    assert [bool(store.traces(name, "key")) for name in "abc"] == [False, False, True]
    assert not store.has(digest)


def test_discard_also_stops_a_write_that_has_begun(store, folder):
    gate = Gate().block(store)
    store.discard(digest_of(trace_for("gate", "stand-in")))
    gate.opened.set()
    put(store, "b", 2)
    assert store.info().results == len(files_in(folder)) == 1


def test_loading_is_not_recorded_as_something_that_a_node_read(store):
    trace = trace_for("a", "stand-in")
    store.save(trace, {"a": SeesRecorder()})
    store.flush()
    with recording("a recorder"):
        assert store.load(digest_of(trace)) is None

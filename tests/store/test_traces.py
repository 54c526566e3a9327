import json
from dataclasses import fields, replace

import pytest

from canvasdag.inputs.base import Input
from canvasdag.inputs.files import File
from canvasdag.inputs.reach import Reach
from canvasdag.store import Product, Trace, codec, index, reader
from canvasdag.values import Fingerprint
from tests.store import kernels
from tests.store.support import Gate, Knob, digest_of, knobs, put, reuse, trace_for


def test_every_field_survives_a_restart(store, open_store):
    product = Product(
        Fingerprint("ab" * 16, {"z": "1", "a": "2"}, "3"), "1 row × 2", 1, Reach(names=("rate",))
    )
    trace = Trace(
        "销售额",
        "key",
        {Knob("z"): "1", File("caf\udce9.csv"): "2", Knob("a"): "3"},
        {"销售额": product},
        outputs=[{"data": {"text/plain": "a\0\n\ud800", "application/json": {"a": [1.5, None]}}}],
        volatile=["reads the clock"],
        effects=["writes a file"],
        written=["/out.csv"],
        mutated=["seen"],
        folder="/pro\udcffject",
        duration=0.1 + 0.2,
        finished_at=1_700_000_000.123456,
    )
    store.save(trace, {})
    store.close()
    [restored] = open_store().traces("销售额", "key")
    assert restored == trace
    assert list(restored.inputs) == list(trace.inputs)
    assert list(restored.products["销售额"].fingerprint.columns) == ["z", "a"]
    assert open_store().latest("销售额", trace.folder) == trace


def test_a_row_holds_every_field_of_the_dataclass():
    body = json.loads(codec.encode(trace_for("a", 1)).body)
    assert list(body) == [field.name for field in fields(Trace)]


def test_traces_are_newest_first_whether_written_or_queued(store):
    put(store, "a", 1, knob=1)
    put(store, "a", 2, knob=2)
    put(store, "a", 9, knob=9, key="another")
    put(store, "b", 9, knob=9)
    store.flush()
    gate = Gate().block(store)
    put(store, "a", 3, knob=3)
    put(store, "a", 4, knob=4)
    assert knobs(store, "a") == ["4", "3", "2", "1"]
    gate.opened.set()
    store.flush()
    assert knobs(store, "a") == ["4", "3", "2", "1"]
    assert store.traces("a", "unknown") == []


def test_a_trace_replaces_one_with_the_same_inputs(store):
    first = put(store, "a", "first")
    put(store, "a", "other", knob=1)
    store.flush()
    gate = Gate().block(store)
    second = put(store, "a", "second")
    third = put(store, "a", "third")
    before = store.traces("a", "key")
    gate.opened.set()
    store.flush()
    assert store.traces("a", "key") == before == [third, trace_for("a", "other", knob=1)]
    assert not store.has(digest_of(first))
    assert not store.has(digest_of(second))


def test_changing_a_saved_or_returned_trace_changes_nothing_stored(store):
    gate = Gate().block(store)
    put(store, "a", 1).inputs[Knob("knob")] = "changed after saving"
    store.traces("a", "key")[0].inputs.clear()
    gate.opened.set()
    store.flush()
    store.traces("a", "key")[0].inputs.clear()
    store.latest("a", "").outputs.append({})
    assert store.traces("a", "key") == [trace_for("a", 1)]


def test_latest_is_the_newest_under_any_key_in_that_folder(store):
    put(store, "a", 1, key="one", folder="/here")
    newest = put(store, "a", 2, key="two", folder="/here")
    put(store, "a", 3, key="three", folder="/there")
    assert store.latest("a", "/here") == newest
    store.flush()
    assert store.latest("a", "/here") == newest
    assert store.latest("a", "/nowhere") is None


def test_what_another_process_wrote_is_seen_at_once(store, folder, run):
    put(store, "b", 1)
    store.flush()
    assert store.traces("a", "key") == []
    run(kernels.save_one, folder, "a", 3)
    assert reuse(store, "a", kernels.value_for(3))


def test_a_sweep_of_hundreds_is_kept_and_each_is_decoded_once(store, monkeypatch):
    decoded = []
    monkeypatch.setattr(reader, "decode", lambda body: decoded.append(1) or codec.decode(body))
    for knob in range(500):
        put(store, "a", knob % 5, knob=knob)
    store.flush()
    for _ in range(3):
        assert knobs(store, "a") == [str(knob) for knob in reversed(range(500))]
    assert len(decoded) == 500


@pytest.mark.parametrize(("bound", "size"), [("SLOT_TRACES", 3), ("SLOT_BYTES", 35_000)])
def test_past_its_bound_a_node_loses_its_least_used_trace(store, monkeypatch, bound, size):
    monkeypatch.setattr(index, bound, size)
    outputs = [{"data": {"text/plain": "x" * 10_000}}]
    traces = [put(store, "a", knob, knob=knob, outputs=outputs) for knob in range(3)]
    store.flush()
    store.touch(replace(traces[0], inputs={}))
    put(store, "a", 3, knob=3, outputs=outputs)
    store.flush()
    assert knobs(store, "a") == ["3", "2", "0"]
    assert not store.has(digest_of(traces[1]))


def test_a_trace_with_an_unknown_input_is_ignored_and_kept(store, monkeypatch):
    put(store, "a", 1)
    store.flush()
    with monkeypatch.context() as patch:
        patch.delitem(Input._types, "Knob")
        assert store.traces("a", "key") == []
        assert store.latest("a", "") is None
    store.prune()
    assert reuse(store, "a", 1)
    assert store.lines == []


def test_an_output_that_json_cannot_hold_keeps_only_that_trace_off_the_disk(store):
    put(store, "a", 1, outputs=[{"data": {"image/png": b"raw"}}])
    put(store, "b", 2)
    store.close()
    [line] = store.lines
    assert line.startswith("`a` stays in memory only: ")
    assert (store.info().results, reuse(store, "b", 2)) == (1, True)

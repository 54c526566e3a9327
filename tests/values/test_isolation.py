import contextlib
import sqlite3

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.preprocessing import StandardScaler

from canvasdag.values import (
    SqlTable,
    digest,
    fingerprint,
    intact,
    isolate,
    present,
    project,
    shares_memory,
)
from tests.values.catalogue import VALUES
from tests.values.support import assert_identical

BIG = 30_000


def parent(rows):
    numbers = np.arange(rows)
    frame = pd.DataFrame(
        {
            "x": numbers / 2,
            "n": pd.array(numbers, "Int64"),
            "text": pd.array(numbers.astype(str), "str"),
            "kind": pd.Categorical(numbers % 3),
            "cell": pd.Series(numbers.astype(str), dtype=object),
            "when": pd.date_range("2025", periods=rows, freq="s", tz="UTC"),
        }
    ).set_axis(pd.Index(numbers * 2))
    frame.attrs["seen"] = [1]
    return frame


def put(array, item):
    array[0] = item


WRITES = {
    "loc": lambda f: f.loc.__setitem__((0, "x"), 9),
    "inplace": lambda f: f.replace({"x": {0: 9}}, inplace=True),
    "new column": lambda f: f.insert(0, "y", 1),
    "array": lambda f: put(f["x"].array, 9),
    "array of text": lambda f: put(f["text"].array, "z"),
    "array of objects": lambda f: put(f["cell"].array, "z"),
    "array of times": lambda f: put(f["when"].array, pd.NaT),
    "masked values": lambda f: put(f["n"].values, pd.NA),
    "categorical values": lambda f: put(f["kind"].values, 2),
    "categories": lambda f: np.add.at(f["kind"].cat.categories.values, [0], 9),
    "ufunc": lambda f: np.add.at(f["x"].to_numpy(), [0], 9),
    "scaler": lambda f: StandardScaler(copy=False).fit_transform(f[["x"]]),
    "index values": lambda f: np.add.at(f.index.values, [0], 9),
    "index name": lambda f: setattr(f.index, "name", "k"),
    "labels": lambda f: put(f.columns._data, "z"),
    "attrs": lambda f: f.attrs["seen"].append(2),
}
NEED_NO_CHECK = ["loc", "inplace", "new column", "array of text", "index name", "labels", "attrs"]


@pytest.mark.parametrize("name", VALUES)
def test_a_view_is_identical_to_its_value(name):
    value = present(VALUES[name]())
    assert_identical(isolate(value), value)
    assert digest(isolate(value)) == digest(value)
    assert not shares_memory(value)


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize(("rows", "deep"), [(5, False), (BIG, True)])
def test_no_write_gets_through_a_copy(write, rows, deep):
    frame = parent(rows)
    WRITES[write](isolate(frame, deep=deep))
    assert digest(frame) == digest(parent(rows))


@pytest.mark.parametrize("write", WRITES)
def test_a_write_through_shared_memory_is_caught(write):
    frame = parent(BIG)
    before = fingerprint(frame)
    view = isolate(frame)
    assert shares_memory(frame)
    assert np.shares_memory(view["x"].to_numpy(), frame["x"].to_numpy())
    WRITES[write](view)
    unharmed = digest(frame) == before.digest
    assert intact(frame, before) == unharmed
    assert unharmed or write not in NEED_NO_CHECK


def test_only_the_columns_that_were_lent_are_checked():
    frame = parent(BIG)
    before = fingerprint(frame)
    WRITES["array"](isolate(frame))
    assert intact(frame, before, ["n"])
    assert not intact(frame, before, ["n", "x"])


@pytest.mark.parametrize("wrap", [lambda f: {"a": f, "k": [1]}, lambda f: [f["x"]]])
def test_big_frames_in_a_container_are_shared_and_checked(wrap):
    value = wrap(parent(4 * BIG))
    before = fingerprint(value)
    view = isolate(value)
    column = view["a"]["x"] if isinstance(view, dict) else view[0]
    view.clear()
    assert shares_memory(value)
    assert intact(value, before)
    put(column.array, 9)
    assert not intact(value, before)


@pytest.mark.parametrize("rows", [2, 4 * BIG])
@pytest.mark.parametrize("make", [list, np.array, lambda items: [items]])
def test_lists_and_arrays_in_cells_are_copied(rows, make):
    frame = pd.DataFrame({"tags": [None, *(make([n]) for n in range(rows))]})
    before, view = digest(frame), isolate(frame)
    assert digest(view) == before
    cell = view.tags.iloc[-1]
    put(cell[0] if isinstance(cell[0], list) else cell, -1)
    assert digest(frame) == before != digest(view)


def test_one_list_in_two_columns_is_one_list_in_a_copy():
    frame = pd.DataFrame({"a": [[1], [2]]}).assign(b=lambda f: f.a)
    view = isolate(frame)
    assert view.a[0] is view.b[0] is not frame.a[0]


def test_a_default_index_keeps_no_write():
    frame = pd.DataFrame({"x": np.zeros(4 * BIG)})
    assert frame.index.values[0] == 0
    np.add.at(isolate(frame).index.values, [0], 9)
    assert frame.index.values[0] == 0


def test_a_write_to_a_sql_result_is_caught_and_never_reaches_arrow():
    table = SqlTable(pa.table({"x": np.zeros(4 * BIG), "y": np.ones(4 * BIG)}))
    before = fingerprint(table)
    view = isolate(present(table))
    assert shares_memory(table)
    assert intact(table, before)
    assert intact(project(table, ["x"]), before)
    WRITES["ufunc"](view)
    assert not intact(table, before)
    assert present(table)["x"].sum() == 0
    assert fingerprint(table) == before


def test_objects_arrays_and_closures_are_copied():
    def counter(count=0):
        def step():
            nonlocal count
            count += 1
            return count

        return step

    value = {"array": np.zeros(2), "step": counter(), "random": np.random.default_rng(0)}
    before = digest(value)
    view = isolate(value)
    view["array"] += view["random"].random()
    assert (view["step"](), view["step"]()) == (1, 2)
    assert digest(value) == before


def test_what_cannot_be_copied_is_given_as_it_is():
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        value = {"db": connection, "rows": [1]}
        view = isolate(value)
        assert view["db"] is connection
        assert view["rows"] is not value["rows"]
        assert not shares_memory(value)


def test_a_value_too_deep_to_copy_is_checked():
    value = core = []
    for _ in range(50_000):
        value = [value]
    before = fingerprint(value)
    assert shares_memory(value)
    core.append(1)
    assert not intact(value, before)

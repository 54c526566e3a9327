import datetime as dt
import threading

import duckdb
import numpy as np
import pandas as pd
import pytest

from canvasdag.values import (
    UnstorableError,
    fingerprint,
    present,
    project,
    read_head,
    read_value,
    write_value,
)
from tests.values.catalogue import IN_PARQUET, VALUES, trips
from tests.values.support import assert_identical


@pytest.mark.parametrize("name", VALUES)
def test_a_value_comes_back_identical(name, tmp_path):
    value = VALUES[name]()
    path = write_value(value, tmp_path / "v.1")
    assert list(tmp_path.iterdir()) == [path]
    assert path.name == ("v.1.parquet" if name in IN_PARQUET else "v.1.pickle")
    loaded = read_value(path)
    assert_identical(loaded, VALUES[name]())
    assert fingerprint(loaded) == fingerprint(value)


@pytest.mark.parametrize("name", IN_PARQUET)
def test_other_tools_and_a_preview_can_read_the_file(name, tmp_path):
    value = present(IN_PARQUET[name]())
    path = write_value(IN_PARQUET[name](), tmp_path / "v")
    with duckdb.connect() as connection:
        assert connection.read_parquet(str(path)).to_arrow_table().num_rows == len(value)
    assert len(pd.read_parquet(path)) == len(value)
    assert len(read_head(path, 0)) == 0
    if name != "sql interval":  # its type in pandas depends on the rows
        assert_identical(
            read_head(path, 2), value.iloc[:2] if hasattr(value, "iloc") else value[:2]
        )


def test_other_tools_see_sensible_names_types_and_nulls(tmp_path):
    frame = trips().assign(day=dt.date(2025, 1, 1), seats=pd.array([1, None, 3, 4, 5]))
    path = write_value(frame.set_index(["line", "zone"]), tmp_path / "v")
    pd.testing.assert_frame_equal(pd.read_parquet(path), frame.set_index(["line", "zone"]))
    with duckdb.connect() as connection:
        query = "select sum(fare), typeof(min(day)), count(seats) from read_parquet(?)"
        assert connection.execute(query, [str(path)]).fetchall() == [(7.25, "DATE", 4)]
    path = write_value(IN_PARQUET["labels levels"](), tmp_path / "w")
    assert list(pd.read_parquet(path)) == ["line", "fare_min", "fare_max"]


@pytest.mark.parametrize("name", [n for n in VALUES if fingerprint(VALUES[n]()).columns])
def test_reading_some_columns_equals_selecting_them(name, tmp_path):
    value = VALUES[name]()
    path = write_value(value, tmp_path / "v")
    labels = list(fingerprint(value).columns)
    for wanted in ([], labels[::-2]):
        loaded = read_value(path, columns=wanted)
        assert_identical(loaded, project(value, wanted))
        assert fingerprint(loaded) == fingerprint(project(value, wanted))


def test_a_loaded_frame_can_be_written_to_and_grown(tmp_path):
    for frame in (trips().dropna(), pd.DataFrame(np.eye(200)).rename(columns=str)):
        loaded = read_value(write_value(frame, tmp_path / "v"))
        for position in range(frame.shape[1]):
            loaded.iloc[0, position] = loaded.iloc[:, position].array[1] = frame.iloc[-1, position]
        with np.testing.assert_no_warnings():
            loaded["more"] = 1
        assert list(loaded.iloc[0, :-1]) == list(frame.iloc[-1])


def test_long_columns_come_back_identical(tmp_path):
    numbers = np.random.default_rng(0).integers(0, 150_000, 200_000)
    text = pd.Series(numbers).astype("str").where(numbers % 7 > 0)
    frame = pd.DataFrame({"text": text, "kind": text.astype("category"), "few": text.str[0]})
    frame = frame.assign(cell=text.astype(object), number=text.astype("Int64"))
    pd.testing.assert_frame_equal(read_value(write_value(frame, tmp_path / "v")), frame)


def test_what_cannot_be_stored_is_named_and_leaves_no_file(tmp_path):
    frame = trips()
    frame.attrs["lock"] = threading.Lock()
    for value in ({"lock": threading.Lock()}, frame):
        with pytest.raises(UnstorableError, match=r"^a `thread\.lock`$"):
            write_value(value, tmp_path / "v")
    assert list(tmp_path.iterdir()) == []


def test_a_failing_disk_is_not_blamed_on_the_value(tmp_path):
    for value in (trips(), [1]):
        with pytest.raises(FileNotFoundError):
            write_value(value, tmp_path / "gone" / "v")

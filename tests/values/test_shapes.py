import io

import numpy as np
import pandas as pd
import pytest

from canvasdag.values import describe, is_one_shot, present, project, size_of
from tests.values.catalogue import VALUES, cells, sql


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pd.DataFrame(np.ones((1204, 3))), ("1,204 rows × 3 columns", 1204)),
        (sql("select 'secret' a"), ("1 row × 1 column", 1)),
        (VALUES["polars"](), ("2 rows × 3 columns", 2)),
        (pd.Series([1, 2]), ("Series of 2 rows", 2)),
        (np.ones((2, 3)), ("array of 2 × 3", None)),
        ([1, 2, 3], ("list of 3", None)),
        ("secret", ("str", None)),
    ],
)
def test_a_description_gives_the_shape_and_no_content(value, expected):
    assert describe(value) == expected


def test_selecting_columns_keeps_their_order_and_memory():
    frame = pd.DataFrame(np.eye(5), columns=list("abcde"))
    selected = project(frame, ["e", "a", "b"])
    pd.testing.assert_frame_equal(selected, frame[["a", "b", "e"]])
    assert all(np.shares_memory(selected[n].to_numpy(), frame[n].to_numpy()) for n in selected)
    selected.loc[0, "a"] = 9
    assert frame.loc[0, "a"] == 1


def test_selecting_no_columns_of_a_sql_result_keeps_its_rows():
    assert present(project(sql("from range(3)"), [])).shape == (3, 0)


def test_sizes_count_what_containers_and_cells_hold():
    megabyte = 1_000_000
    values = [
        {"a": [np.zeros(megabyte, "u1")]},
        cells(*(f"{n:1000}" for n in range(1_000))),
        [bytes(1_000) for _ in range(1_000)],
        sql("from range(125000)"),
    ]
    assert [round(size_of(value) / megabyte) for value in values] == [1] * len(values)


def test_only_what_reading_uses_up_is_one_shot():
    batches = sql("select 1").arrow.to_reader()
    chunks = pd.read_csv(io.StringIO("a\n1"), chunksize=1)
    assert all(map(is_one_shot, [(n for n in "a"), zip("a"), io.StringIO(), batches, chunks]))
    assert not any(map(is_one_shot, [range(2), [], pd.DataFrame(), np.random.default_rng()]))

import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from canvasdag import Canvas
from canvasdag.engine.events import NodeChanged, OutputChanged

BODIES = {
    "python": "rows.assign(share=rows.x / rows.x.sum(), position=rows.index)",
    "sql": "select day, x, sum(x) over () as total from rows",
}


def declare(canvas, body, by="day", **options):
    canvas.add("rows", "source")
    canvas.add("out", body, partition_by=by, **options)


def frame(days, xs=None):
    return pd.DataFrame({"day": days, "x": range(1, len(days) + 1) if xs is None else xs})


def refresh(canvas, source):
    canvas.namespace["source"] = source
    report = canvas.refresh()
    assert report.failed == [], canvas.view(report.failed[0]).traceback
    return canvas.view("out").progress


def by_key(rows):
    return {key: [x for day, x in rows if day == key] for key, _ in rows}


ROW = st.tuples(st.sampled_from(["a", "b", "c", "d", None]), st.integers(1, 3))
EDIT = st.one_of(
    st.tuples(st.just("append"), st.lists(ROW, min_size=1, max_size=3)),
    st.tuples(st.just("update"), st.tuples(st.integers(0, 50), ROW)),
    st.tuples(st.just("delete"), st.integers(0, 50)),
    st.tuples(st.just("reorder"), st.randoms(use_true_random=False)),
    st.tuples(st.just("restart"), st.none()),
)


@pytest.mark.parametrize("kind", BODIES)
@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(rows=st.lists(ROW, min_size=6, max_size=10), edits=st.lists(EDIT, max_size=5))
def test_increments_equal_a_full_run_and_run_only_changed_partitions(
    tmp_path_factory, kind, rows, edits
):
    def opened(folder):
        canvas = Canvas(folder)
        declare(canvas, BODIES[kind], kind=kind)
        return canvas

    folder, computed = tmp_path_factory.mktemp("kept"), set()
    canvas = opened(folder)
    for edit, argument in [("none", None), *edits]:
        if edit == "append":
            rows = rows + argument
        elif edit == "update":
            rows[argument[0] % len(rows)] = argument[1]
        elif edit == "delete":
            del rows[argument % len(rows)]
        elif edit == "reorder":
            argument.shuffle(rows)
        elif edit == "restart":
            canvas.close()
            canvas = opened(folder)
        source = pd.DataFrame(rows, columns=["day", "x"]).astype({"day": "str"})
        canvas.namespace["source"] = source
        ran = "out" in canvas.refresh().executed
        partitions = {(key, tuple(xs)) for key, xs in by_key(rows).items()}
        new = len(partitions - computed)
        assert (
            canvas.view("out").progress == f"{new} of {len(partitions)} partitions"
            if ran
            else not new
        )
        computed |= partitions
        with opened(tmp_path_factory.mktemp("empty")) as fresh:
            refresh(fresh, source)
            pd.testing.assert_frame_equal(canvas["out"], fresh["out"], check_exact=True)
        keys = sorted(by_key(rows), key=lambda key: (key is None, key))
        assert canvas["out"].x.tolist() == [x for key in keys for x in by_key(rows)[key]]
    canvas.close()


def test_parents_with_the_column_are_split_and_others_come_whole(canvas):
    canvas.add("rates", "__import__('pandas').DataFrame({'day': [2, 3], 'rate': [20, 30]})")
    canvas.add("names", "['one', 'two']")
    body = "import pandas\npandas.DataFrame([[len(rows), rates.rate.sum(), len(names)]])"
    declare(canvas, body)
    refresh(canvas, frame([2, 1, 2]))
    assert canvas["out"].to_numpy().tolist() == [[1, 0, 2], [2, 20, 2], [0, 30, 2]]


def test_several_columns_sort_together_with_missing_keys_in_one_last_partition(canvas):
    declare(canvas, "rows.assign(n=len(rows))", by="day, shop")
    source = frame([2, None, 1, 1, 2, 1]).assign(shop=["a", "a", "b", "a", None, "a"])
    assert refresh(canvas, source) == "4 of 4 partitions"
    assert canvas["out"].x.tolist() == [4, 6, 3, 1, 2, 5]
    assert canvas["out"].n.tolist() == [2, 2, 1, 1, 2, 2]


@pytest.mark.parametrize("dtype", ["float64", "Int64", "str", "category", "datetime64[s]", object])
@pytest.mark.parametrize("runs", [[1, 2, None], [2, None, 1, 2]], ids=["once each", "one twice"])
def test_rows_that_come_in_runs_are_split_like_any_others(canvas, dtype, runs):
    declare(canvas, "rows[['x']].assign(n=len(rows))")
    days = [day for day in runs for _ in range(5)]
    refresh(canvas, frame(pd.Series(days, dtype=object).astype(dtype)))
    expected = [[x, days.count(k)] for k in (1, 2, None) for x, d in enumerate(days, 1) if d == k]
    assert canvas["out"].to_numpy().tolist() == expected


def test_a_named_index_is_kept_and_a_default_one_starts_again(canvas):
    declare(canvas, "rows.assign(seen=rows.index)")
    refresh(canvas, frame([2, 1, 2]).set_axis([7, 8, 9]))
    assert (canvas["out"].seen.tolist(), canvas["out"].index.tolist()) == ([0, 0, 1], [0, 1, 2])
    refresh(canvas, frame([2, 1, 2]).set_index("day"))
    assert canvas["out"].index.tolist() == [1, 2, 2]


def test_unchanged_partitions_are_not_written_again(canvas, scratch_cache):
    def files():
        canvas.flush()
        return {path: path.stat().st_mtime_ns for path in scratch_cache.rglob("*.parquet")}

    declare(canvas, "rows * 2")
    refresh(canvas, frame([1, 2, 3]))
    before = files()
    assert refresh(canvas, frame([1, 2, 3, 4])) == "1 of 4 partitions"
    after = files()
    assert before.items() <= after.items()
    assert sorted(len(pd.read_parquet(path)) for path in after.keys() - before) == [1, 4]
    assert pd.read_parquet(canvas.path("out")).x.tolist() == [2, 4, 6, 8]


def test_a_parameter_or_a_file_that_the_body_reads_reaches_its_partitions(canvas, tmp_path):
    canvas.namespace["factor"] = 2
    (tmp_path / "1.txt").write_text("10")
    (tmp_path / "2.txt").write_text("20")
    declare(canvas, "rows.x * factor + int(open(f'{rows.day[0]}.txt').read())")
    refresh(canvas, frame([1, 2]))
    (tmp_path / "2.txt").write_text("30")
    assert refresh(canvas, frame([1, 2])) == "1 of 2 partitions"
    canvas.namespace["factor"] = 3
    assert canvas["out"].tolist() == [13, 36]


def test_partitions_run_side_by_side(canvas):
    canvas.namespace["meet"] = threading.Barrier(4)
    declare(canvas, "meet.wait(60)\nrows")
    assert refresh(canvas, frame([1, 2, 3, 4])) == "4 of 4 partitions"


def test_a_failure_names_the_key_and_finished_partitions_are_kept(canvas):
    canvas.max_workers = 1
    declare(canvas, "rows.assign(y=10 // int(rows.x[0]))")
    canvas.namespace["source"] = frame(pd.date_range("2024-01-01", periods=3), [1, 2, 0])
    assert canvas.refresh().failed == ["out"]
    assert canvas.view("out").reason.endswith("(in partition day=2024-01-03)")
    assert "day=2024-01-03" in canvas.view("out").traceback
    assert refresh(canvas, canvas.namespace["source"].replace({"x": {0: 5}})) == "1 of 3 partitions"


def test_finished_partitions_survive_a_cancel(canvas):
    canvas.max_workers = 1
    declare(canvas, "rows")
    canvas.namespace["source"] = frame([1, 2, 3])
    stop = canvas.subscribe(
        lambda event: (
            isinstance(event, NodeChanged | OutputChanged)
            and canvas.view(event.name).progress == "2 of 3 partitions"
            and canvas.cancel()
        )
    )
    assert canvas.start().wait().blocked == ["out"]
    stop()
    assert refresh(canvas, frame([1, 2, 3])) == "1 of 3 partitions"


@pytest.mark.parametrize(
    ("body", "by", "source", "advice"),
    [
        ("rows", "dya", frame([1]), "no parent has a column `dya` to partition by. did you mean"),
        ("len(rows)", "day", frame([1]), "must be a table"),
        ("rows", "day", frame(np.arange(10_001)), "coarser key"),
        ("rows", "day", frame([[1], [2]]), "lists or dicts"),
    ],
)
def test_bad_input_is_refused_with_its_cause(canvas, body, by, source, advice):
    declare(canvas, body, by=by)
    canvas.namespace["source"] = source
    assert canvas.refresh().failed == ["out"]
    assert advice in canvas.view("out").reason.lower()


@pytest.mark.parametrize(
    ("body", "kind", "columns"),
    [
        (BODIES["python"], "python", ["day", "x", "share", "position"]),
        ("select count(*) as n from rows", "sql", ["n"]),
        ("rows.iloc[[0]]", "python", []),
    ],
)
def test_an_empty_input_gives_an_empty_table(canvas, body, kind, columns):
    declare(canvas, body, kind=kind)
    refresh(canvas, frame([1]).iloc[:0])
    assert (len(canvas["out"]), list(canvas["out"].columns)) == (0, columns)

import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from canvasdag.errors import CanvasError
from tests.kinds.chart.drawing import draw, marks, rows, texts

DATA = {"k": ["a", "b"], "v": [1, 2]}


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(DATA),
        pd.DataFrame(DATA).set_index("k"),
        pd.DataFrame(DATA).set_index("k")["v"],
        pd.DataFrame(DATA).set_index(["v", "k"]),
        pd.DataFrame(DATA).set_index("k", drop=False),
        pd.DataFrame(DATA, index=[5, 5]),
        pd.DataFrame(DATA).convert_dtypes(dtype_backend="pyarrow"),
        pl.DataFrame(DATA),
        pa.table(DATA),
        pa.record_batch(DATA),
    ],
    ids=lambda table: type(table).__name__,
)
def test_every_kind_of_table_draws_the_same(table):
    assert marks(draw("mark: bar\nx: k\ny: v", table)) == [
        {"k": "a", "v": "1"},
        {"k": "b", "v": "2"},
    ]


def test_an_unnamed_series_has_an_index_and_a_value():
    chart = draw("mark: bar\nx: index\ny: value", pd.Series({"a": 3}))
    assert marks(chart) == [{"index": "a", "value": "3"}]


def test_labels_that_are_not_text_are_named_as_text(sales):
    years = pd.DataFrame({2023: [1], 2024: [2]})
    assert marks(draw("mark: point\nx: 2023\ny: 2024", years)) == [{"2023": "1", "2024": "2"}]
    levels = sales.groupby("kind").agg({"amount": ["min", "max"]})
    assert marks(draw("mark: bar\nx: kind\ny: amount_max", levels))[0]["amount_max"] == "60"


@pytest.mark.parametrize(
    "name",
    [
        *("a.b", "a[0]", "销售额", "it's", 'say "hi"', "back\\slash", "two\nlines", "sum(v)"),
        *("v:Q", "__proto__", "-v", " padded ", "", "😀", "count", "no"),
    ],
)
@pytest.mark.parametrize("extra", ["", "aggregate: sum", "transform: []"])
def test_any_column_name_works(name, extra):
    table = pd.DataFrame({name: [7, 9], "k": ["a", "b"], "a_b": [0, 0], "v": [0, 0]})
    chart = draw(f"mark: bar\nx: k\ny: {json.dumps(name, ensure_ascii=False)}\n{extra}", table)
    assert [sorted(bar.values()) for bar in marks(chart)] == [["7", "a"], ["9", "b"]]
    assert " ".join(name.split()) in " ".join(" ".join(texts(chart, "axis-title")).split())


def test_a_column_can_be_called_constructor():
    chart = draw("mark: bar\nx: constructor", pd.DataFrame({"constructor": ["Lotus"]}))
    assert texts(chart, "axis-label")[0] == "Lotus"


def test_names_that_differ_only_in_punctuation_stay_apart():
    chart = draw("mark: point\nx: a.b\ny: a-b", pd.DataFrame({"a.b": [1], "a-b": [2]}))
    assert marks(chart) == [{"a.b": "1", "a-b": "2"}]


def test_a_tooltip_never_takes_a_column_for_a_picture_to_load():
    chart = draw("mark: bar\nx: image", pd.DataFrame({"image": ["logo.png"]}))
    assert "image" not in [line["title"] for line in chart.spec["encoding"]["tooltip"]]


NOON = "2024-03-10T12:00:00Z"
MIDNIGHT = "2024-03-10T00:00:00Z"


@pytest.mark.parametrize(
    ("values", "kind", "first"),
    [
        (pd.array([1, None], "Int64"), "quantitative", 1),
        ([1.5, np.inf], "quantitative", 1.5),
        (np.array([1.5, np.nan], "float16"), "quantitative", 1.5),
        ([Decimal("1.50"), None], "quantitative", 1.5),
        (
            pd.array([Decimal("1.50"), None], pd.ArrowDtype(pa.decimal128(5, 2))),
            "quantitative",
            1.5,
        ),
        (pd.Series([1, None], dtype=object), "quantitative", 1),
        (pd.arrays.SparseArray([1.0, np.nan]), "quantitative", 1),
        (pd.array([2**60 + 1, None], "Int64"), "quantitative", str(2**60 + 1)),
        (pd.to_timedelta(["10h", None]), "quantitative", 10),
        ([True, None], "nominal", True),
        (["a", None], "nominal", "a"),
        ([[1, 2], None], "nominal", "[1, 2]"),
        ([dt.time(9, 30), None], "nominal", "09:30:00"),
        (pd.cut([1, np.nan], [0, 5]), "ordinal", "(0, 5]"),
        (pd.Categorical([3, None]), "nominal", 3),
        ([dt.date(2024, 3, 10), None], "temporal", MIDNIGHT),
        (pd.PeriodIndex(["2024-03-10", None], freq="D"), "temporal", MIDNIGHT),
        (pd.to_datetime(["2024-03-10 12:00", None]), "temporal", NOON),
        (pd.to_datetime(["2024-03-10 12:00", None]).tz_localize("Asia/Tokyo"), "temporal", NOON),
        (pd.Categorical(pd.to_datetime(["2024-03-10 12:00", None])), "temporal", NOON),
        (pd.array([dt.date(2024, 3, 10), None], pd.ArrowDtype(pa.date32())), "temporal", MIDNIGHT),
    ],
    ids=lambda value: str(getattr(value, "dtype", value)),
)
def test_the_dtype_decides_the_type(values, kind, first):
    chart = draw("mark: point\nx: v", pd.DataFrame({"v": values}))
    assert chart.spec["encoding"]["x"]["type"] == kind
    assert rows(chart) == [{"v": first}, {"v": None}]


def test_only_a_time_axis_is_given_utc():
    table = pd.DataFrame({"t": pd.to_datetime(["2024-03-10 12:00"])})
    assert rows(draw("mark: point\nx: t\ncolor: year(t)", table)) == [{"t": NOON[:-1], "t_": NOON}]


def test_iso_text_can_be_read_as_dates():
    chart = draw("mark: bar\nx: year(d)", pd.DataFrame({"d": ["2024-01-01", "2024-12-31"]}))
    assert marks(chart) == [{"d (year)": "2024", "Count": "2"}]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (3, "`t` is an `int`, and a chart needs a table"),
        (pl.DataFrame(DATA).lazy(), "collect"),
        (pd.DataFrame([[1, 2]], columns=["k", "k"]), "2 columns named `k`"),
        (pd.DataFrame({"k # of": [1]}), "Put quotes around"),
    ],
    ids=["number", "lazy", "twice", "hash"],
)
def test_an_unusable_table_is_refused(table, message):
    with pytest.raises(CanvasError, match=message):
        draw("mark: bar\nx: k # of", table)

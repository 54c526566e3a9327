"""What the kernel computes is compared with Vega-Lite's own result from the raw rows."""

import json

import numpy as np
import pandas as pd
import pytest

from canvasdag.errors import CanvasError
from canvasdag.kinds.chart.vocabulary import KERNEL_AGGREGATES, TIME_UNITS
from tests.kinds.chart.drawing import draw, marks, rows, texts

DIGITS = ".9~g"
COUNT = {"aggregate": "count", "type": "quantitative", "title": "n", "format": DIGITS}


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(7)
    size = 400
    seconds = random.integers(-400 * 86400, 400 * 86400, size)
    frame = pd.DataFrame(
        {
            "g": random.choice(["a", "b", "c", "d", None], size),
            "h": random.choice(["p", "q"], size),
            "v": random.lognormal(2, 1, size).round(1),
            "t": pd.to_datetime(seconds * 1001, unit="ms"),
        }
    )
    frame.loc[::13, "v"] = np.nan
    frame.loc[::17, "t"] = pd.NaT
    frame.loc[1, "g"] = "one value"
    frame.loc[[0, 13], "g"] = "no values"
    return frame


def category(field, **more):
    return {"field": field, "type": "nominal", "title": field, **more}


def amount(operation):
    return COUNT | {"field": "v", "aggregate": operation}


def both(frame, encoding, mark="square"):
    """The chart as a node draws it, and as Vega-Lite draws it from every row."""
    ours = draw(f"mark: {mark}\ntooltip: false\nencoding: {json.dumps(encoding)}", frame)
    records = json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))
    return ours, {"data": {"values": records}, "mark": mark, "encoding": encoding}


def assert_same_marks(ours, theirs):
    drawn, expected = (sorted(sorted(m.items()) for m in marks(one)) for one in (ours, theirs))
    assert expected
    assert drawn == expected


@pytest.mark.parametrize("operation", KERNEL_AGGREGATES)
def test_each_aggregate_is_vega_lites(table, operation):
    ours, theirs = both(table, {"x": category("g"), "color": category("h"), "y": amount(operation)})
    assert len(rows(ours)) < 15
    assert_same_marks(ours, theirs)


@pytest.mark.parametrize("unit", TIME_UNITS)
def test_each_time_unit_is_vega_lites(table, unit):
    x = {"field": "t", "type": "temporal", "timeUnit": unit, "title": "t", "format": "%Y-%j %X.%L"}
    assert_same_marks(*both(table, {"x": x, "y": COUNT}))


@pytest.mark.parametrize("seed", range(24))
def test_bins_have_vega_lites_edges_and_counts(seed):
    random = np.random.default_rng(seed)
    scale = 10.0 ** random.integers(-4, 7)
    values = (random.normal(random.choice([0, 3, -50]), 1, 200).round(1) * scale).round(10)
    settings = [True, {"maxbins": 37}, {"step": scale / 5}, {"maxbins": 7, "nice": False}][seed % 4]
    x = {"field": "v", "type": "quantitative", "bin": settings, "title": "v", "format": DIGITS}
    ours, theirs = both(pd.DataFrame({"v": [*values, None]}), {"x": x, "y": COUNT}, "bar")
    assert len(rows(ours)) < 50
    assert_same_marks(ours, theirs)


@pytest.mark.parametrize("values", [[0.0, 0.0], [7.5], [-3.0, -3.0], [0.1, 0.2, 0.3], [1, 10]])
def test_bins_of_very_few_values_are_vega_lites(values):
    x = {"field": "v", "type": "quantitative", "bin": True, "title": "v", "format": DIGITS}
    assert_same_marks(*both(pd.DataFrame({"v": values}), {"x": x, "y": COUNT}, "bar"))


def test_a_binned_colour_and_a_facet_group_as_in_vega_lite(table):
    colour = {"field": "v", "type": "quantitative", "bin": True, "title": "v", "format": DIGITS}
    encoding = {"x": category("g"), "y": COUNT, "color": colour, "facet": category("h")}
    assert_same_marks(*both(table, encoding, "bar"))


@pytest.mark.parametrize(
    "sort", ["-y", "y", "descending", {"field": "v", "op": "q3", "order": "descending"}]
)
def test_categories_are_ranked_by_all_their_rows_as_in_vega_lite(table, sort):
    frame = table[table["g"].isin(list("abcd"))]
    encoding = {"x": category("g", sort=sort), "color": category("h"), "y": amount("mean")}
    ours, theirs = both(frame, encoding)
    assert texts(ours, "axis-label")[:4] == texts(theirs, "axis-label")[:4]


def test_an_aggregate_that_the_kernel_lacks_is_left_to_vega_lite(table):
    assert_same_marks(*both(table.head(30), {"x": category("g"), "y": amount("product")}))


def test_a_box_has_vega_lites_quartiles_whiskers_and_outliers(table):
    frame = table[table["g"].isin(list("abcd"))]
    y = {"field": "v", "type": "quantitative"}
    ours, theirs = both(frame, {"x": category("g"), "y": y}, "boxplot")
    boxes = {row["g"]: row for row in rows(ours) if "Median" in row}
    assert len(marks(theirs, "box")) == len(boxes) == 4
    for box in marks(theirs, "box"):
        for title, name in [("Q1", "Lower quartile"), ("Median",) * 2, ("Q3", "Upper quartile")]:
            assert boxes[box["g"]][name] == pytest.approx(float(box[f"{title} of v"]))
    outliers = {(point["g"], float(point["v"])) for point in marks(theirs, "point")}
    assert {(row["g"], row["v"]) for row in rows(ours) if "Median" not in row} == outliers
    for name, values in frame.groupby("g")["v"]:
        inside = [value for value in values.dropna() if (name, value) not in outliers]
        assert (boxes[name]["Lower whisker"], boxes[name]["Upper whisker"]) == (
            min(inside),
            max(inside),
        )


def test_a_histogram_of_many_rows_counts_them_all_and_stays_small():
    values = np.random.default_rng(0).normal(size=300_000)
    chart = draw("mark: histogram\nx: v", pd.DataFrame({"v": values}))
    assert sum(int(bar["Count"].replace(",", "")) for bar in marks(chart)) == len(values)
    assert len(json.dumps(chart._repr_mimebundle_())) < 100_000


def test_a_box_of_many_rows_keeps_its_extremes():
    values = np.random.default_rng(0).standard_t(2, size=300_000)
    drawn = [row["v"] for row in rows(draw("mark: box\ny: v", pd.DataFrame({"v": values})))]
    drawn.remove(None)  # the box's own row
    assert (min(drawn), max(drawn)) == (values.min(), values.max())
    assert len(drawn) < 700


def test_a_histogram_of_whole_numbers_gives_the_greatest_its_own_bar():
    chart = draw("mark: histogram\nx: stars", pd.DataFrame({"stars": [1, 2, 4, 5, 5]}))
    assert [bar["Count"] for bar in marks(chart)] == ["1", "1", "1", "2"]


def test_a_sum_does_not_wrap_around():
    chart = draw("mark: bar\ny: sum(v)", pd.DataFrame({"v": [2**62] * 4}))
    assert rows(chart) == [{"sum of v": 2.0**64}]


def test_infinite_values_are_not_dropped_from_a_statistic():
    with pytest.raises(CanvasError, match="`v` holds infinite values"):
        draw("mark: bar\ny: mean(v)", pd.DataFrame({"v": [1, np.inf]}))

import numpy as np
import pandas as pd
import pytest

from canvasdag.errors import CanvasError
from tests.kinds.chart.drawing import draw, marks, rows, texts


def pairs(chart, *titles, kind=None):
    return sorted(tuple(mark[title] for title in titles) for mark in marks(chart, kind))


def test_bars_that_would_pile_up_are_summed_and_say_so(sales):
    chart = draw("mark: bar\nx: city\ny: amount\ntitle: Sales: Q1", sales)
    assert pairs(chart, "city", "Sum of amount") == [("Lima", "100"), ("Oslo", "60"), ("Pune", "5")]
    assert texts(chart, "title-text") == ["Sales: Q1"]


def test_bars_with_one_row_each_keep_the_tables_order(sales):
    chart = draw("mark: bar\nx: city\ny: amount", sales.drop_duplicates("city"))
    assert texts(chart, "axis-label")[:3] == ["Oslo", "Lima", "Pune"]
    assert texts(chart, "axis-title") == ["city", "amount"]


@pytest.mark.parametrize("axis", ["x", "y"])
def test_a_bar_with_no_amount_counts_rows(sales, axis):
    chart = draw(f"mark: bar\n{axis}: kind", sales)
    assert pairs(chart, "kind", "Count") == [("shop", "3"), ("web", "3")]


def test_the_aggregate_goes_to_the_numbers_of_horizontal_bars(sales):
    chart = draw("mark: bar\nx: amount\ny: kind\naggregate: max", sales)
    assert pairs(chart, "kind", "Max of amount") == [("shop", "60"), ("web", "40")]


def test_a_count_of_a_column_leaves_out_missing_values():
    chart = draw("mark: bar\ny: count(v)", pd.DataFrame({"v": [1, None, 3]}))
    assert marks(chart) == [{"Count of v": "2"}]


@pytest.mark.parametrize(
    ("sort", "order"),
    [
        ("-y", "Lima Oslo Pune"),
        ("ascending", "Pune Oslo Lima"),
        ("-amount", "Lima Oslo Pune"),
        ("-x", "Pune Oslo Lima"),
        ("day", "Oslo Lima Pune"),
        ("-mean(cost)", "Pune Lima Oslo"),
        ("-count()", "Oslo Lima Pune"),
        ("none", "Oslo Lima Pune"),
        ("[Pune, Lima, Oslo]", "Pune Lima Oslo"),
    ],
)
@pytest.mark.parametrize("aggregate", ["sum", "none"])
def test_sort_orders_the_categories(sales, sort, order, aggregate):
    chart = draw(f"mark: bar\nx: city\ny: amount\nsort: {sort}\naggregate: {aggregate}", sales)
    assert texts(chart, "axis-label")[:3] == order.split()


def test_categories_keep_their_order_on_axes_legends_and_panels():
    level = pd.Categorical(["high", "low", "mid"], ["low", "mid", "unused", "high"], ordered=True)
    chart = draw("mark: bar\nx: level\ncolor: level\nfacet: level", pd.DataFrame({"level": level}))
    assert texts(chart, "legend-label") == texts(chart, "title-text") == ["low", "mid", "high"]
    assert [text for text in texts(chart, "axis-label") if text.isalpha()][:3] == [
        "low",
        "mid",
        "high",
    ]


@pytest.mark.parametrize(
    ("extra", "is_stacked"),
    [("", True), ("aggregate: mean", False), ("stack: false", False), ("stack: normalize", True)],
)
def test_only_amounts_that_add_up_are_stacked(sales, extra, is_stacked):
    chart = draw(f"mark: bar\nx: city\ny: amount\ncolor: kind\n{extra}", sales)
    assert ("xOffset" not in chart.spec["encoding"]) == is_stacked
    assert len(marks(chart)) == 5


@pytest.mark.parametrize("mark", ["line", "bar", "area", "point"])
def test_several_columns_become_a_colour_each(sales, mark):
    chart = draw(f"mark: {mark}\nx: day\ny: [cost, amount]", sales)
    assert texts(chart, "legend-label") == ["cost", "amount"]


def test_several_amounts_can_have_their_own_aggregates(sales):
    chart = draw("mark: bar\nx: kind\ny: [min(cost), sum(amount)]", sales)
    assert pairs(chart, "kind", "series", "value") == [
        ("shop", "Min of cost", "3.5"),
        ("shop", "Sum of amount", "85"),
        ("web", "Min of cost", "1.5"),
        ("web", "Sum of amount", "80"),
    ]


def test_a_line_by_month_sums_each_month(sales):
    chart = draw("mark: line\nx: yearmonth(day)\ny: amount", sales)
    assert [point["Sum of amount"] for point in marks(chart, "point")] == ["50", "25", "90"]


def test_bars_can_span_from_one_date_to_another(sales):
    chart = draw("mark: bar\ny: kind\nx: min(day)\nx2: max(day)", sales)
    assert pairs(chart, "kind", "Min of day", "Max of day") == [
        ("shop", "Feb 01, 2024", "Mar 02, 2024"),
        ("web", "Jan 05, 2024", "Mar 09, 2024"),
    ]


def test_years_on_an_axis_are_whole_and_have_no_comma():
    chart = draw("mark: line\nx: year\ny: v", pd.DataFrame({"year": [2022, 2023], "v": [1, 9]}))
    assert texts(chart, "axis-label")[:2] == ["2022", "2023"]


def test_points_take_colour_size_and_extra_tooltips(sales):
    chart = draw("mark: point\nx: cost\ny: amount\ncolor: kind\nsize: cost\ntooltip: [city]", sales)
    assert marks(chart)[0] == {"cost": "1.5", "amount": "10", "kind": "web", "city": "Oslo"}
    assert "secret" not in chart.json


def test_a_heatmap_adds_up_the_rows_of_a_cell(sales):
    chart = draw("mark: heatmap\nx: city\ny: kind\ncolor: amount", sales)
    assert ("Oslo", "web", "40") in pairs(chart, "city", "kind", "Sum of amount")


def test_a_pie_tells_each_share_and_starts_with_the_largest(sales):
    chart = draw("mark: pie\nx: city\ny: amount", sales)
    assert pairs(chart, "city", "Share") == [("Lima", "60.6%"), ("Oslo", "36.4%"), ("Pune", "3.0%")]
    assert texts(chart, "legend-label") == ["Lima", "Oslo", "Pune"]


def test_boxes_can_be_coloured_and_faceted(sales):
    chart = draw("mark: box\nx: amount\ny: city\ncolor: city\nfacet: kind", sales)
    assert texts(chart, "title-text") == ["shop", "web"]
    assert pairs(chart, "city", "Median", kind="bar") == [
        ("Lima", "40"),
        ("Lima", "60"),
        ("Oslo", "20"),
        ("Oslo", "20"),
        ("Pune", "5"),
    ]


@pytest.mark.parametrize(
    "mark", ["bar", "line", "area", "point", "histogram", "box", "heatmap", "pie"]
)
def test_a_table_with_no_rows_says_so(sales, mark):
    chart = draw(f"mark: {mark}\nx: day\ny: amount", sales.head(0))
    assert texts(chart, "title-text") == ["t has no rows"]


def test_vega_lite_keys_pass_through(sales):
    body = """
mark: {type: bar, color: teal}
x: {field: city, title: Town, axis: {labelAngle: 30}}
y: double:Q
width: 123
config: {axis: {labelFontSize: 20}}
transform:
  - filter: datum.kind == 'shop'
  - {calculate: datum.amount * 2, as: double}
"""
    chart = draw(body, sales)
    assert pairs(chart, "Town", "double") == [("Lima", "120"), ("Oslo", "40"), ("Pune", "10")]
    assert set(rows(chart)[0]) == {"city", "kind", "amount"}
    assert (chart.spec["width"], chart.spec["config"]["axis"]["labelFontSize"]) == (123, 20)


def test_layers_get_types_and_short_forms_too(sales):
    body = "layer:\n- {mark: point, encoding: {x: day, y: amount}}\n"
    chart = draw(body + "- {mark: rule, encoding: {y: mean(amount)}}", sales)
    assert marks(chart, "rule mark") == [{"Mean of amount": "27.5"}]
    assert marks(chart, "point")[0] == {"day": "Jan 05, 2024", "amount": "10"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("mark: bar\nx: citty", "`t` has no column `citty`. Did you mean `city`"),
        ("mark: bar\nx: qqq", "Its columns are `city`, `kind`"),
        ("mark: bar\nx: city\ny: sum(Amount)", "Did you mean `amount`"),
        ("mark: bar\nx: city\ny: avg(amount)", "Did you mean `mean`"),
        ("mark: bar\nx: city\nsort: -amont", "Did you mean `amount`"),
        ("layer: [{mark: bar, encoding: {x: citty}}]", "Did you mean `city`"),
        ("mark: bar\nx: city\ncolor: teal", "color: {value: teal}"),
        ("mark: bar\nx: city\ny: sum(kind)", "`sum` needs numbers, but `kind` holds"),
        ("mark: bar\nx: city\ny: kind", "needs numbers"),
        ("mark: line\nx: amount:T\ny: cost", "`amount` does not hold dates"),
        ("mark: line\ny: cost", "needs `x`"),
        ("mark: bar", "Say which columns to draw"),
        ("mark: box\nx: city\ny: mean(cost)", "takes no aggregate"),
        ("mark: bar\nx: city\ny: [cost, amount]\ncolor: kind", "Use `facet`"),
        ("mark: bar\nx: city\ntransform: [{filter: datum.amont > 1}]", "Did you mean `amount`"),
        ("mark: bar\nx: z\ntransform: [{calculate: '1', as: z}]", "give its type"),
        ("mark: bar\nx: city\ntransform: [{filter: 'datum.('}]", "Vega-Lite cannot draw"),
        ("mark: bar\nx: {field: cost, bin: {step: 0.000001}}", "5,000,000 bins"),
    ],
)
def test_a_chart_that_cannot_be_drawn_says_why(sales, body, message):
    with pytest.raises(CanvasError, match=message):
        draw(body, sales)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("mark: point\nx: n\ny: n", "30,000 points, and the limit is 20,000. Add `aggregate"),
        ("mark: line\nx: n\ny: mean(n)", "30,000 groups"),
        ("mark: histogram\nx: n\ntransform: []", "30,000 rows"),
        ("mark: bar\nx: code", "2,000 categories"),
        ("mark: bar\nfacet: code", "2,000 panels"),
        ("mark: pie\nx: code", "2,000 slices"),
        ("mark: pie\nx: one\ny: min(n)", "negative values"),
    ],
)
def test_what_cannot_be_shown_whole_is_refused_and_never_sampled(body, message):
    n = np.arange(-1, 29_999)
    with pytest.raises(CanvasError, match=message):
        draw(body, pd.DataFrame({"n": n, "code": (n % 2000).astype(str), "one": "a"}))

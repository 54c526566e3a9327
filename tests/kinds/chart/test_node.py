"""A chart among other nodes: its value, and when it runs again."""

import json
import pickle
import subprocess
import sys

import pytest

from canvasdag import Canvas
from tests.kinds.chart.drawing import draw, marks

BARS = "data: totals\nmark: bar\nx: city\ny: amount"


def declare(canvas, totals="sales", chart=BARS):
    canvas.add("totals", totals)
    canvas.add("chart", chart, kind="chart")
    return canvas.refresh().executed


def test_a_chart_runs_again_only_when_a_column_that_it_uses_changes(canvas, sales):
    canvas.namespace["sales"] = sales
    assert declare(canvas) == ["totals", "chart"]
    assert declare(canvas, chart=f"# Sales\n{BARS}") == []
    assert declare(canvas, "sales.assign(cost=0, extra=1)") == ["totals"]
    assert declare(canvas, "sales.assign(amount=1)") == ["totals", "chart"]
    assert [bar["Sum of amount"] for bar in marks(canvas["chart"])] == ["3", "2", "1"]


@pytest.mark.parametrize(
    "extra",
    ["sort: cost", "sort: -max(cost)", "tooltip: cost", "transform: [{filter: datum.cost > 2}]"],
)
def test_a_column_used_outside_the_axes_counts_too(canvas, sales, extra):
    canvas.namespace["sales"] = sales
    declare(canvas, chart=f"{BARS}\n{extra}")
    assert declare(canvas, "sales.assign(cost=-sales.cost)", f"{BARS}\n{extra}") == [
        "totals",
        "chart",
    ]


def test_a_count_follows_the_number_of_rows(canvas, sales):
    canvas.namespace["sales"] = sales
    count = "data: totals\nmark: bar\ny: count()"
    declare(canvas, chart=count)
    assert declare(canvas, "sales.head(2)", count) == ["totals", "chart"]
    assert marks(canvas["chart"]) == [{"Count": "2"}]


def test_a_chart_follows_the_index_that_it_draws(canvas, sales):
    canvas.namespace["sales"] = sales
    totals = "sales.groupby('city')[['amount']].sum()"
    declare(canvas, totals)
    assert declare(canvas, totals + ".rename(index=str.upper)") == ["totals", "chart"]
    assert marks(canvas["chart"])[0] == {"city": "LIMA", "amount": "100"}


def test_a_wrong_column_is_matched_against_all_of_the_parents_and_runs_once_it_exists(
    canvas, sales
):
    canvas.namespace["sales"] = sales.rename(columns={"amount": "amounts"})
    assert declare(canvas) == ["totals"]
    assert "Did you mean `amounts`?" in canvas.view("chart").reason
    canvas.namespace["sales"] = sales
    assert canvas.refresh().executed == ["totals", "chart"]


def test_a_sql_parent_is_drawn_with_its_exact_types(canvas):
    query = "select date '2024-03-10' as day, 1.10::decimal(4, 2) as price, sum(3) from range(2)"
    canvas.add("q", query, kind="sql")
    canvas.add("chart", "data: q\nmark: point\nx: day\ny: price\nsize: sum(3)", kind="chart")
    assert marks(canvas["chart"]) == [{"day": "Mar 10, 2024", "price": "1.1", "sum(3)": "6"}]


def test_a_restart_reuses_the_chart(sales):
    with Canvas(namespace={"sales": sales}) as first:
        declare(first)
        chart = first["chart"]
    with Canvas(namespace={"sales": sales}) as second:
        assert declare(second) == []
        assert second["chart"] == chart


def test_charts_that_are_ready_at_once_each_get_their_own_data(canvas, sales):
    canvas.namespace["sales"] = sales
    for n in range(8):
        canvas.add(f"c{n}", f"data: sales\nmark: bar\nx: city\ntitle: Chart {n}", kind="chart")
    assert len(canvas.refresh().executed) == 8
    assert [canvas[f"c{n}"].spec["title"] for n in range(8)] == [f"Chart {n}" for n in range(8)]


def test_the_value_is_small_and_the_same_each_time_and_the_table_is_untouched(sales):
    before = sales.copy()
    one, other = (draw("mark: box\nx: city\ny: amount", sales) for _ in range(2))
    assert pickle.dumps(one) == pickle.dumps(other)
    assert len(pickle.dumps(one)) < 10_000
    one.spec["data"].clear()
    assert one.spec == other.spec
    assert sales.equals(before)


def test_the_text_of_an_output_does_not_depend_on_the_data(sales):
    data, _ = draw("mark: bar\nx: city", sales)._repr_mimebundle_()
    assert data["text/plain"] == "<Chart: bar of t>"


def test_a_chart_is_saved_in_the_form_that_its_name_asks_for(sales, tmp_path):
    chart = draw("mark: bar\nx: city", sales)
    starts = {"png": b"\x89PNG", "svg": b"<svg", "PDF": b"%PDF", "html": b"<!DOCTYPE html>"}
    for extension, start in starts.items():
        chart.save(tmp_path / f"chart.{extension}")
        assert (tmp_path / f"chart.{extension}").read_bytes().lstrip().startswith(start)
    chart.save(tmp_path / "chart.json")
    assert json.loads((tmp_path / "chart.json").read_text()) == chart.spec
    with pytest.raises(ValueError, match=r"must end in \.png"):
        chart.save(tmp_path / "chart.gif")
    assert not (tmp_path / "chart.gif").exists()


def test_text_in_the_data_cannot_end_the_script_of_a_saved_page(sales, tmp_path):
    draw("mark: bar\nx: city", sales.assign(city="</script><b>")).save(tmp_path / "chart.html")
    page = (tmp_path / "chart.html").read_text()
    assert "</script><b>" not in page
    assert r'"city":"\u003c/script>\u003cb>"' in page


def test_drawing_imports_no_altair():
    code = (
        "import sys, pandas, canvasdag\n"
        "canvas = canvasdag.Canvas(namespace={'t': pandas.DataFrame({'a': [1]})})\n"
        "canvas.add('c', '{data: t, mark: bar, x: a}', kind='chart')\n"
        "print(canvas['c'], 'altair' in sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert output.stdout == "<Chart: bar of t> False\n"

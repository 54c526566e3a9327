"""What charts and `context` cost on large tables.

Run `python -m tests.benchmarks.charts`. A chart's time is that of its whole refresh, picture
included, with its parent ready. Each baseline does the same job in the usual way, in the same run.
"""

import io
import json
import statistics
import tempfile
import time
from functools import partial

import matplotlib
import numpy as np
import pandas as pd

from canvasdag import Canvas

ROUNDS = 5
CHART_ROWS = 5_000_000
CONTEXT_ROWS = 10_000_000

# For each chart: its body, and the same chart with pandas and matplotlib.
CHARTS = {
    "histogram": ("mark: histogram\nx: amount", lambda t: t["amount"].plot.hist(bins=40)),
    "bar": (
        "mark: bar\nx: city\ny: mean(amount)",
        lambda t: t.groupby("city")["amount"].mean().plot.bar(),
    ),
    "line": (
        "mark: line\nx: yearmonth(time)\ny: sum(amount)",
        lambda t: t.groupby(t["time"].dt.to_period("M"))["amount"].sum().plot(),
    ),
    "box": ("mark: box\nx: city\ny: amount", lambda t: t.boxplot("amount", by="city")),
}


def sales(rows):
    random = np.random.default_rng(0)
    cities = pd.array([f"City {number}" for number in range(8)], dtype="str")
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "city": cities.take(random.integers(0, len(cities), rows)),
            "amount": random.gamma(4, 25, rows),
            "time": pd.to_datetime(random.integers(1.6e9, 1.7e9, rows), unit="s"),
        }
    )


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def declare(canvas, rows):
    canvas.add("table", f"from tests.benchmarks.charts import sales\nsales({rows})")
    canvas.add("child", "len(table)")
    report = canvas.refresh()
    assert not report.failed, canvas.why("table")
    canvas.flush()
    return report


def with_matplotlib(plot, table):
    from matplotlib import pyplot

    plot(table)
    pyplot.savefig(io.BytesIO(), format="png")
    pyplot.close("all")


def measure_charts(folder):
    matplotlib.use("agg")
    print(f"Charts of {CHART_ROWS:,} rows: first, median, size in the notebook, matplotlib")
    with Canvas(folder) as canvas:
        declare(canvas, CHART_ROWS)
        table = sales(CHART_ROWS)
        for name, (body, plot) in CHARTS.items():
            canvas.add(name, f"data: table\n{body}", kind="chart")
            ours, theirs = [], []
            for _ in range(ROUNDS):
                ours.append(seconds(partial(canvas.refresh, name, force=True)))
                assert canvas.last_report.executed == [name], canvas.why(name)
                theirs.append(seconds(partial(with_matplotlib, plot, table)))
            size = len(json.dumps(canvas[name]._repr_mimebundle_(), indent=1))
            our, their = statistics.median(ours), statistics.median(theirs)
            print(
                f"  {name:<10}{ours[0]:6.2f} s {our:6.2f} s {size / 1000:6.0f} KB"
                f" {their:6.2f} s  ({their / our:.1f}x)"
            )
        assert sum(row["count"] for row in canvas["histogram"].spec["data"]["values"]) == CHART_ROWS


def measure_context(folder):
    with Canvas(folder) as canvas:
        declare(canvas, CONTEXT_ROWS)
        in_memory = [seconds(partial(canvas.context, "child")) for _ in range(ROUNDS)]
        expected, path = canvas.context("child"), canvas.path("table")
    on_disk, whole = [], []
    for _ in range(ROUNDS):
        with Canvas(folder) as canvas:
            assert declare(canvas, CONTEXT_ROWS).executed == []
            on_disk.append(seconds(partial(canvas.context, "child")))
            assert canvas.context("child") == expected
        whole.append(seconds(partial(pd.read_parquet, path)))
    memory, disk, baseline = (statistics.median(one) * 1000 for one in (in_memory, on_disk, whole))
    print(f"context of {CONTEXT_ROWS:,} rows")
    print(f"  in memory {memory:.1f} ms, after a restart {disk:.1f} ms")
    print(f"  pd.read_parquet {baseline:.0f} ms ({baseline / disk:.0f}x)")


def main():
    for measure in (measure_charts, measure_context):
        with tempfile.TemporaryDirectory() as scratch:
            measure(scratch)


if __name__ == "__main__":
    main()

"""The same specifications, drawn by Vega in processes that live in different zones."""

import json
import os
import subprocess
import sys

import pandas as pd

from tests.kinds.chart.drawing import draw, marks

RENDER = """
import json, sys, vl_convert
pictures = [vl_convert.vegalite_to_svg(spec, "5.21") for spec in json.load(sys.stdin)]
print(json.dumps([vl_convert.get_local_tz(), pictures]))
"""
BODIES = [
    "mark: line\nx: t\ny: v",
    "mark: bar\nx: day\ny: v",
    "mark: bar\nx: yearmonth(t)\ncolor: day(t)",
    "mark: area\nx: yearweek(t)",
    "mark: heatmap\nx: hours(t)\ny: day",
    "mark: histogram\nx: t",
    "mark: box\nx: day\ny: v\nfacet: year(t)",
    "mark: point\nx: v\ncolor: t\ntooltip: day",
    "mark: bar\nx: month(t)\ncolor: year(t)\nfacet: year(t)",
    "mark: bar\nx: week(t)",
    "mark: line\nx: t\ny: v\ncolor: year(t)",
    "mark: {type: bar, aria: false}\ny: v:N\nx: day\nx2: t",
    "mark: pie\nx: quarter(t)\nfacet: day",
    "mark: bar\nx: month(day)\ntransform: [{filter: year(datum.t) == 2024}]",
]


def pictures(specs, zone):
    done = subprocess.run(
        [sys.executable, "-c", RENDER],
        input=json.dumps(specs),
        env={**os.environ, "TZ": zone},
        capture_output=True,
        text=True,
        check=True,
    )
    used, drawn = json.loads(done.stdout)
    assert used == zone
    assert not any("NaN" in picture for picture in drawn)
    return drawn


def test_dates_do_not_move_with_the_viewers_zone():
    # 02:30 on 10 March 2024 does not exist on the clocks of Los Angeles.
    times = pd.to_datetime(["2023-12-31 23:30", "2024-01-01 00:00", "2024-03-10 02:30"])
    table = pd.DataFrame({"t": times.tz_localize("Asia/Tokyo"), "day": times.date, "v": [1, 2, 3]})
    charts = [draw(body, table) for body in BODIES]
    assert [bar["day"] for bar in marks(charts[1])] == [
        "Dec 31, 2023",
        "Jan 01, 2024",
        "Mar 10, 2024",
    ]
    specs = [chart.spec for chart in charts]
    west, east = pictures(specs, "America/Los_Angeles"), pictures(specs, "Pacific/Kiritimati")
    assert [body for body, one, other in zip(BODIES, west, east, strict=True) if one != other] == []

"""One more day of rows in a node with --partition-by."""

from statistics import median

import numpy as np
import pandas as pd

from canvasdag import Canvas
from tests.benchmarks.measure import back_memory, report, scratch, seconds

ROWS, DAYS = 5_000_000, 100
HELPER = """
def score(day):
    typical = day.groupby('shop')['amount'].transform('median')
    waves = day.amount.rolling(200, min_periods=1).quantile(0.9)
    spread = day.amount.groupby(day.shop).transform(lambda amounts: amounts.std())
    return day.assign(score=(day.amount - typical) / spread, wave=waves)
"""


def sales(rows, days, seed):
    rng = np.random.default_rng(seed)
    day = pd.to_datetime("2024-01-01") + pd.to_timedelta(rng.choice(days, rows), unit="D")
    return pd.DataFrame(
        {"day": day, "shop": rng.integers(0, 1500, rows), "amount": rng.random(rows)}
    )


def compare(label, old):
    new = pd.concat([old, sales(ROWS // 100, [DAYS], 1)], ignore_index=True)
    variables = {"source": old}
    exec(HELPER, variables)

    def by_hand(frame):
        days = (day.reset_index(drop=True) for _, day in frame.groupby("day"))
        return pd.concat(map(variables["score"], days), ignore_index=True)

    def measure():
        variables["source"] = old
        with scratch(), Canvas(namespace=variables) as canvas:
            canvas.add("sales", "source")
            canvas.add("scored", "score(sales)", partition_by="day")
            back_memory()
            loop = seconds(lambda: by_hand(old))
            back_memory()
            first = seconds(canvas.refresh)
            canvas.flush()
            variables["source"] = new
            back_memory()
            increment = seconds(canvas.refresh)
            assert canvas.view("scored").progress == f"1 of {DAYS + 1} partitions"
            pd.testing.assert_frame_equal(canvas["scored"], expected)
        return loop, first, increment

    expected = by_hand(new)
    loop, first, increment = map(median, zip(*(measure() for _ in range(3)), strict=True))
    report(f"5 M rows {label}, 100 partitions, first run", first, loop, "a hand-written loop")
    report("1% more rows in a new partition", increment, first, "the full run")


def main():
    shuffled = sales(ROWS, range(DAYS), 0)
    compare("in order of day", shuffled.sort_values("day", ignore_index=True))
    compare("in random order", shuffled)


if __name__ == "__main__":
    main()

"""A node's frame looks exactly as pandas would show it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from canvasdag.engine.tables import render_frame, render_table
from canvasdag.values import SqlTable
from tests.values.catalogue import VALUES

OPTIONS = [
    {"display.max_columns": 20},
    {"display.max_columns": 0},
    {"display.max_columns": 3, "display.max_rows": 5, "display.min_rows": None},
    {"display.max_columns": 1, "display.max_rows": 1},
    {"display.max_rows": 0, "display.expand_frame_repr": False},
    {"display.max_rows": None, "display.max_colwidth": 6, "display.show_dimensions": True},
    {"display.float_format": "<{:.1f}>".format, "display.unicode.east_asian_width": True},
]


def frames():
    for make in VALUES.values():
        if type(frame := make()) is pd.DataFrame:
            yield frame
            if len(frame) and frame.flags.allows_duplicate_labels:
                yield pd.concat([frame] * (70 // len(frame) + 1))
    text = pa.chunked_array([["<b>", None], [], ["销售"] * 90, ["a  b"]], pa.large_string())
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(93, 30)))
    yield wide.assign(text=pd.array(text, dtype="str"))


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("options", OPTIONS)
def test_text_and_html_are_those_of_pandas(options):
    with pd.option_context(options):
        for frame in frames():
            try:
                own = {"text/plain": repr(frame), "text/html": frame._repr_html_()}
            except ValueError:  # an integer with too many digits to print
                continue
            assert render_frame(frame)["data"] == own


def test_a_sql_result_follows_the_column_width_option():
    table = SqlTable(pa.table({"note": ["x" * 80]}))
    with pd.option_context("display.max_colwidth", 100):
        assert all("x" * 80 in form for form in render_table(table)["data"].values())

"""A node that runs again keeps the columns whose expressions and operands are unchanged."""

import random
import re
import warnings

import numpy as np
import pandas as pd
import pytest

from canvasdag import Canvas
from canvasdag.engine import reading, recall

ROWS = 120_000
"""Enough for readers to share a column's buffer."""


def make_source(seed=0):
    rng = np.random.default_rng(seed)
    words = np.array(["ab", "cd ", "Ef"])[rng.integers(0, 3, ROWS)]
    return pd.DataFrame({"x": rng.integers(0, 9, ROWS), "y": rng.random(ROWS), "word": words})


@pytest.fixture
def edit(canvas, monkeypatch):
    """Gives `out` a body, checks its value against plain Python, and returns the columns kept."""
    monkeypatch.setattr(recall, "SLOW_SECONDS", 0)
    monkeypatch.setattr(recall, "PAYOFF", 0)
    canvas.namespace.update(pd=pd, np=np, source=make_source(), rate=2, names={0: "none"})
    canvas.add("df", "source")

    def edit(body, **options):
        canvas.add("out", body)
        assert "out" in canvas.refresh(**options).executed, canvas.view("out").traceback
        variables = canvas.namespace | {"df": canvas.namespace["source"].copy()}
        *statements, last = body.split("\n")
        exec("\n".join(statements), variables)
        pd.testing.assert_frame_equal(canvas["out"], eval(last, variables), check_exact=True)
        kept = re.search(r"it kept (.*) from its last value", canvas.why("out"))
        return "".join(re.findall(r"`(\w+)`", kept[1])) if kept else ""

    return edit


def test_only_the_added_column_is_computed(edit):
    assert edit("df.assign(a=df.x * rate, b=df.word.str.upper())") == ""
    assert edit("df.assign(c=df.y > 0.5, a=df.x * rate, b=df.word.str.upper())") == "ab"
    assert edit("df.assign(c=df.y > 0.5, renamed=df.x * rate, b=df.word.str.lower())") == "ca"


@pytest.mark.parametrize(
    "body",
    [
        "t = df.copy()\nt['a'] = t.word.map(str.title)\nt['n'] = {}\nt",
        "df.assign(a=lambda d: d.x.map(names).fillna('some'), n={})",
        "df.assign(a=df.x.apply(lambda v: f'{{v}}!' if v < 99 else undefined), n={})[['n']]"
        ".assign(a=df.y.round(rate))",
        "df[df.x > 3].assign(n={}).assign(a=lambda d: d.groupby('word').y.transform('mean'))",
    ],
)
def test_other_ways_to_make_a_column(edit, body):
    assert [edit(body.format(n)) for n in range(3)] == ["", "a", "a"]


def test_a_column_is_computed_again_when_one_of_its_operands_changes(edit, canvas):
    body, variables = "df.assign(a=df.x * rate, b=df.y + 1, c=df.x.map(names))", canvas.namespace
    edit(body)
    variables["rate"] = 2.0
    assert edit(body) == "bc"
    variables["names"][1] = "one"
    assert edit(body) == "ab"
    variables["source"] = variables["source"].assign(y=0.5)
    assert edit(body) == "ac"
    variables["source"] = variables["source"].set_axis(range(1, ROWS + 1))
    assert edit(body) == ""
    with pd.option_context("future.distinguish_nan_and_na", True):
        assert edit(body) == ""
    assert edit(body + "[:]", force=True) == ""


@pytest.mark.parametrize(
    "body",
    [
        "df['x'] = {}\ndf.assign(a=df.x * 2)",
        "df.x.array[0] = 10 + {}\ndf.assign(a=df.x * 2)",
        "df.assign(x={}, a=lambda df: df.x * 2)",
        "df.scale = {}\ndf.assign(a=df.x * df.scale)",
        "df.assign(a=df.pop('x') * 2).assign(n={}, left=len(df.columns))",
        "rng = np.random.default_rng({})\ndf.assign(a=df.x * rng.random())",
        "def len(_):\n    return {}\ndf.assign(a=df.x * len(df))",
        "t = df.assign(a=df.x * 2)\nt.a.array[0] = -{}\nt",
        "df.assign(a=df.x * 2).set_axis(range({0}, {0} + len(df)))",
        "import time\ntime.time()\ndf.assign(a=df.x * 2, n={})",
    ],
)
def test_nothing_is_kept_that_may_differ(edit, body):
    assert [edit(body.format(n)) for n in (1, 2, 3)] == ["", "", ""]


@pytest.mark.filterwarnings("always")
def test_a_term_that_warns_is_computed_again(edit, monkeypatch):
    monkeypatch.setattr(warnings, "_showwarnmsg_impl", print)
    body = "df.assign(a=df.word.str.contains('(a)b'), b=df.x * 2, n={})"
    assert [edit(body.format(n)) for n in (1, 2)] == ["", "b"]


def test_a_lambda_that_another_assign_stores_still_works_and_is_cached(canvas):
    body = "class Plan(dict):\n    assign = dict\nPlan().assign(f=lambda n: n + 1)"
    canvas.add("plan", body)
    canvas.add("two", "plan['f'](1)")
    assert canvas["two"] == 2
    canvas.flush()
    with Canvas(canvas.cache_dir) as restarted:
        restarted.add("plan", body)
        assert (restarted.refresh().executed, restarted["plan"]["f"](2)) == ([], 3)


def test_a_typing_error_in_between_loses_nothing(edit, canvas):
    edit("df.assign(a=df.x * 2)")
    canvas.add("out", "df.assign(a=df.x * 2,\n    b=df.yy * 2)")
    assert canvas.refresh().failed == ["out"]
    frames = re.findall(r'File "<node out>", line (\d)', canvas.view("out").traceback)
    assert (frames, "canvasdag" in canvas.view("out").traceback) == (["2"], False)
    assert edit("df.assign(a=df.x * 2,  b=df.y * 2)") == "a"


@pytest.mark.parametrize("writer", ["the body", "a child", "a caller"])
def test_a_write_into_a_kept_column_reaches_no_other_value(edit, canvas, writer):
    exec("def scribble(frame):\n    frame['a'].array[:] = -1", canvas.namespace)
    first = "df.assign(a=df.x * 2)"
    edit(first)
    if writer == "the body":
        edit(f"t = {first}\nscribble(t)\nt")
    else:
        assert edit(f"{first}.assign(n=1)") == "a"
    if writer == "a child":
        canvas.add("child", "scribble(out)")
        canvas.refresh()
    if writer == "a caller":
        canvas.namespace["scribble"](canvas["out"])
    edit(f"{first}.assign(n=2)")
    canvas.add("out", first)
    assert canvas["out"].a.equals(canvas.namespace["source"].x * 2)


def test_random_edits_give_what_plain_python_gives(edit, canvas, monkeypatch):
    monkeypatch.setattr(reading, "FEW_ROWS", 0)
    rng, variables = random.Random(3), canvas.namespace
    source = make_source()[:12_000]
    terms = [
        "t.x * rate",
        "t.y.cumsum()",
        "t.word.str.strip()",
        "t.x + df.x",
        "t.sum(axis=1, numeric_only=True)",
    ]
    starts = ["df", "df[df.x > 2]", "df.assign(x=df.x + 1)", "df.sort_values('y')", "df[::-1]"]
    ends = ["t", "t.reset_index(drop=True)", "t[::-1]", "t.astype({'x': float})"]
    chosen, kept = [starts[0], terms[0], terms[1], terms[2], ends[0]], 0
    for step in range(120):
        place = rng.randrange(8)
        if place < len(chosen):
            chosen[place] = rng.choice([starts, terms, terms, terms, ends][place])
        variables["rate"] = rng.choice([2, 2, 2, 2.0, 3])
        variables["source"] = source.assign(y=source.y * rng.choice([1, 1, 1, -1]))
        start, a, b, x, end = chosen
        kept += len(edit(f"{step}\nt = {start}\nt['a'] = {a}\nt = t.assign(b={b}, c={x})\n{end}"))
    assert kept > 50

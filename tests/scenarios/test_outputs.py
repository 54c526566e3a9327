"""What a node shows, in a real kernel."""

import pytest

from tests.kernel_driver import on_both_executors

NOISY = """
import warnings, logging
print('{name} says', n)
meet.wait(60)
display({{'text/html': '<b>{name}</b>', 'text/plain': 'bold {name}'}}, raw=True)
warnings.warn('{name} warns')
logging.warning('{name} logs')
n
"""


def test_nodes_that_run_at_once_each_fill_their_own_cell(kernel):
    kernel.run(
        "import threading, logging\nlogging.basicConfig()\nmeet = threading.Barrier(1)\nn = 1"
    )
    cells = {name: kernel.node(name, NOISY.format(name=name)) for name in ("left", "right")}
    change = kernel.run("meet = threading.Barrier(2)\nn = 2")
    for name, other in (("left", "right"), ("right", "left")):
        for part in (f"{name} says 2", f"bold {name}", f"{name} warns", f"{name} logs"):
            assert cells[name].text.count(part) >= 1
        assert other not in cells[name].text
        assert "says 1" not in cells[name].text
    assert "says" not in change.text


@on_both_executors
def test_a_reused_node_shows_what_it_showed_when_it_ran(kernel):
    body = "print('one')\ndisplay(pd.Series([2]))\nprint('three')\n'four'"
    first = kernel.node("a", body)
    kernel.restart()
    again = kernel.node("a", body)
    assert again.ran == []
    assert [o["data"] for o in again.outputs[:-1]] == [o["data"] for o in first.outputs[:-1]]
    assert len(again.outputs) == 5


def test_prints_appear_while_the_node_still_runs(kernel):
    body = "import os, time\nprint('half')\nwhile not os.system('test ! -e go'): time.sleep(.01)\n1"
    cell = kernel.send(f"%%canvas_node a\n{body}")
    kernel.until(lambda: "half" in cell.text and "running" in cell.text)
    (kernel.folder / "go").touch()
    assert kernel.wait(cell).text.startswith("half\n1\n✓ a ran")


def test_a_rerun_with_more_or_fewer_outputs_shows_exactly_those(kernel):
    kernel.run("n = 1")
    cell = kernel.node("a", "for i in range(n):\n    display(f'item {i}')\na = n")
    for count in (3, 0):
        kernel.run(f"n = {count}")
        assert cell.text.splitlines()[:-1] == [f"'item {i}'" for i in range(count)]


def test_a_body_is_an_ipython_cell(kernel):
    kernel.node("base", "20")
    waited = kernel.node("a", "import asyncio\nawait asyncio.sleep(0)\nbase + 1")
    assert waited.text.startswith("21\n")
    assert kernel.node("quiet", "base + 2;  # no output").text.startswith("✓")
    assert "Wall time" in kernel.node("timed", "%time timed = base + 3").text
    bar = kernel.node("bar", "from tqdm import tqdm\nsum(tqdm(range(4), mininterval=0))")
    assert bar.text.count("/4") == 1
    kernel.node("base", "30")
    assert kernel.eval("(a, quiet, timed)") == (31, 32, 33)


def test_displays_can_be_updated_and_cleared(kernel):
    body = (
        "from IPython.display import clear_output\nprint('gone')\nclear_output(wait=True)\n"
        "display('old', display_id=True).update('new')\na = 1"
    )
    assert kernel.node("a", body).text.splitlines()[:-1] == ["'new'"]


def test_a_reused_table_follows_the_display_options_with_no_rerun(kernel):
    body = "pd.DataFrame({'x': range(1000, 1100)})"
    assert "1050" not in kernel.node("a", body).text
    assert kernel.run("pd.set_option('display.max_rows', 200)").ran == []
    again = kernel.node("a", body)
    assert (again.ran, "1050" in again.text) == ([], True)


@pytest.mark.parametrize(
    ("setup", "mime"),
    [
        ("formatters['text/html'].for_type(pd.DataFrame, lambda frame: 'mine')", "text/html"),
        ("pd.DataFrame._repr_html_ = lambda frame: 'mine'", "text/html"),
        ("pd.DataFrame._repr_markdown_ = lambda frame: 'mine'", "text/markdown"),
        ("pd.DataFrame.__repr__ = lambda frame: 'mine'", "text/plain"),
    ],
)
def test_a_frame_is_shown_the_way_that_the_user_has_set_up(kernel, setup, mime):
    kernel.run(f"formatters = get_ipython().display_formatter.formatters\n{setup}")
    assert kernel.node("a", "pd.DataFrame({'x': [1]})").data(mime)[0] == "mine"


def test_a_child_shows_the_age_of_its_volatile_parent(kernel):
    kernel.node("now --no-cache", "1")
    assert "uses `now` as of 2" in kernel.node("child", "now + 1").text


def test_a_chatty_node_streams_its_tail_and_keeps_everything(kernel):
    body = "import os, time\nfor n in range(20_000): print('line', n)\n"
    body += "while not os.system('test ! -e go'): time.sleep(.01)"
    cell = kernel.send(f"%%canvas_node a\n{body}")
    kernel.until(lambda: "line 19999" in cell.text)
    assert "line 0\n" not in cell.text
    (kernel.folder / "go").touch()
    assert kernel.wait(cell).text.count("line ") == 20_000

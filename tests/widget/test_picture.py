import subprocess
import sys
from xml.etree import ElementTree

import pytest

from canvasdag.engine.events import State
from canvasdag.widget.look import COLOURS, caption
from canvasdag.widget.picture import picture
from tests.widget.graphs import view


def cards(svg):
    return {e.get("data-node"): e for e in ElementTree.fromstring(svg) if e.get("data-node")}


def test_each_card_has_its_name_and_the_fill_and_word_of_its_state():
    svg = picture([view(f"is_{state}", state=state) for state in State], timings=False)
    root = ElementTree.fromstring(svg)
    for state in State:
        card = cards(svg)[f"is_{state}"]
        assert [text.text for text in card.findall("{*}text")] == [f"is_{state}", state]
        face = root.find(f".//*[@id='{card.find('{*}use').get('href')[1:]}']")
        assert face[0].get("fill") == COLOURS[state].fill


def test_descriptions_and_errors_stay_text():
    text = '</title><b>"A" & B</b>'
    node = view("销售额", state=State.ERROR, description=text + "\x00\ud800", reason="<i>no</i>")
    card = cards(picture([node]))["销售额"]
    assert card.find("{*}title").text == f"销售额: {text}\ufffd\ufffd"
    assert card.findall("{*}text")[1].text == "error · <i>no</i>"


def test_without_timings_a_run_and_a_reuse_look_the_same():
    ran, reused = view("a", duration=0.1, rows=3), view("a", duration=2, rows=3, reused=True)
    assert picture([ran], timings=False) == picture([reused], timings=False)
    assert picture([ran]) != picture([reused])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"duration": 0.0001, "rows": 1}, "ran 1 ms · 1 row"),
        ({"duration": 0.9999, "rows": 0, "reused": True}, "reused 1.0 s · 0 rows"),
        ({"duration": 90, "rows": 336_776}, "ran 1.5 min · 337k rows"),
        ({"duration": 5400, "rows": 999_999}, "ran 1.5 h · 1.0M rows"),
        ({"state": State.PENDING, "duration": 2}, "pending · last 2.0 s"),
        ({"state": State.STREAMING, "progress": "3 of 9"}, "streaming · 3 of 9"),
        ({"state": State.ERROR, "reason": "KeyError: 'x'"}, "error · KeyError"),
    ],
)
def test_a_caption_gives_state_duration_and_rows(fields, expected):
    assert caption(view("a", **fields)) == expected


def test_the_picture_imports_no_widgets():
    code = "import sys, canvasdag.widget.picture; print('ipywidgets' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"

"""The kernel's side of the extension, driven by a stand-in for the page."""

import time
from contextlib import suppress
from itertools import count
from xml.etree import ElementTree

import pytest

from canvasdag.kernel.frontend.upright import upright
from canvasdag.widget.layout import CARD_HEIGHT, CARD_WIDTH, lay_out
from tests.kernel_driver import Cell, Kernel

MEET = "import threading\nmeet = threading.Barrier(2)"
WAIT = "import os, time\nwhile not os.path.exists('open'): time.sleep(0.01)"
HELD = "import time\nwhile '{}' not in _canvas.engine.scheduler.postponed: time.sleep(0.01)"


class Page(Kernel):
    """Stamps its requests as the extension does, and keeps what the kernel tells it."""

    def start(self):
        self.heard, self.nodes = [], {}
        self._cells, self._greetings = count(), count()
        super().start()

    def queue(self, **sources):
        """Send cells, by id, as one batch."""
        batch = list(sources.items())
        return [self.stamped(*batch[i], batch=batch[i:]) for i in range(len(batch))]

    def stamped(self, cell_id, source, batch, page=None):
        stamp = {"page": page or self._page, "number": next(self._cells), "batch": batch}
        content = {"code": source, "silent": False, "stop_on_error": True}
        request = self._post("execute_request", content, {"cellId": cell_id, "canvasdag": stamp})
        self.cells[request] = cell = Cell()
        return cell

    def finish(self, cells):
        """Wait for these cells, and return the nodes that started meanwhile."""
        self.until(lambda: all(cell.idle for cell in cells))
        events = self._peek("[_events.pop(0) for _ in range(len(_events))]") if self.spying else []
        return Cell(events=events).ran

    def run_all(self, **sources):
        return self.finish(self.queue(**sources))

    def greet(self, drawing=False):
        stamp = {"page": self._page, "number": next(self._greetings), "drawing": drawing}
        self.heard.clear()
        self._post("comm_info_request", {"target_name": "canvasdag"}, {"canvasdag": stamp})
        self.until(lambda: any("look" in message for message in self.heard))
        return next(message for message in self.heard if "look" in message)

    def _peek(self, expression):
        while True:
            with suppress(KeyError):  # it was dropped with the cells behind an error
                return super()._peek(expression)

    def tell(self, **data):
        """Send a message, and return the nodes that started before the next cell ended."""
        self._post("comm_msg", {"comm_id": "canvasdag", "data": data}, {})
        return self.run("pass").ran

    def sees(self, **states):
        self.until(lambda: {name: node["state"] for name, node in self.nodes.items()} == states)

    @property
    def _page(self):
        return self.client.session.session

    def _post(self, kind, content, metadata):
        message = self.client.session.msg(kind, content, metadata=metadata)
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def _take(self, message):
        if message["msg_type"].startswith("comm_"):
            self.heard.append(data := message["content"]["data"])
            if "look" in data:
                self.nodes.clear()
            self.nodes.update((node["name"], node) for node in data.get("nodes", ()))
            for name in data.get("removed", ()):
                del self.nodes[name]
        super()._take(message)


@pytest.fixture
def page(tmp_path):
    with Page(tmp_path) as started:
        yield started


def node(header, body):
    return f"%%canvas_node {header}\n{body}"


def cards(svg):
    found = ElementTree.fromstring(svg).iterfind(".//*[@data-node]")
    return {card.get("data-node"): card.get("data-state") for card in found}


def test_a_front_end_without_the_extension_hears_nothing(page):
    page.node("a", "1", cell_id="one")
    page.run("import time; time.sleep(0.3)\n%unload_ext canvasdag")
    assert page.heard == []


def test_a_batch_runs_side_by_side_on_a_kernel_that_loads_canvasdag_in_it(tmp_path):
    with Page(tmp_path, prelude="") as page:
        meeting = {name: node(name, f"meet.wait(60)\nprint('from {name}')\n1") for name in "ab"}
        cells = page.queue(first=MEET, load="%load_ext canvasdag", **meeting)
        page.finish(cells)
        assert [cell.text.splitlines()[0] for cell in cells[2:]] == ["from a", "from b"]
        page.sees(a="success", b="success")


def test_cells_queued_one_by_one_behind_a_busy_one_start_together(page):
    page.run(MEET)
    cells = page.queue(busy=WAIT)
    for name in "ab":
        cells += page.queue(**{name: node(name, "meet.wait(60)\n1")})
    page.greet()  # its answer shows that all before it has arrived
    (page.folder / "open").touch()
    assert sorted(page.finish(cells)) == ["a", "b"]
    assert page.states() == {"a": "success", "b": "success"}


def test_a_running_cell_does_not_set_off_the_old_code_of_one_queued_behind_it(page):
    page.run_all(n="n = 1", a=node("a", "n"))
    cells = page.queue(n=f"n = 2\n{HELD.format('a')}")
    page.until(lambda: any(m["msg_type"] == "execute_input" for m in cells[0].messages))
    cells += page.queue(a=node("a", "n * 10"))
    assert page.finish(cells) == ["a"]
    assert page.eval("a") == 20


def test_run_all_twice_gives_what_running_the_cells_in_turn_gives(page):
    sources = {"one": "n = 1", "a": node("a", "n * 2"), "five": "n = 5", "show": "print(a)"}
    cells = [*page.queue(busy=WAIT), *page.queue(**sources), *page.queue(**sources)]
    page.greet()
    (page.folder / "open").touch()
    assert page.finish(cells) == ["a", "a"]
    assert [cells[index].text.splitlines()[-1] for index in (4, 8)] == ["10", "10"]


def test_cells_that_an_error_dropped_hold_nothing_back_and_start_nothing(page):
    page.run_all(n="n = 1", a=node("a", "n"))
    cells = [*page.queue(bad=f"{WAIT}\n1 / 0"), *page.queue(a=node("a", "-n"), b=node("b", "1"))]
    page.greet()
    (page.folder / "open").touch()
    page.until(lambda: cells[-1].idle)
    assert page.run_all(n="n = 2") == ["a"]
    assert page.eval("a") == 2
    assert page.states() == {"a": "success"}


@pytest.mark.parametrize("stamped", [True, False])
def test_cells_that_were_announced_but_never_sent_hold_nothing_back(page, stamped):
    page.run_all(n="n = 1", a=node("a", "n"))
    page.finish([page.stamped("x", "pass", [("x", "pass"), ("a", node("a", "-n"))])])
    next(page._cells)
    assert (page.run_all(n="n = 2") if stamped else page.run("n = 2").ran) == ["a"]
    assert page.eval("a") == 2


@pytest.mark.parametrize("spoil", [{"page": "from a saved cell's metadata"}, {"batch": [1]}])
def test_a_stamp_that_is_not_the_pages_own_starts_nothing(page, spoil):
    batch = [("a", node("a", "1")), ("hidden", node("hidden", "2"))]
    assert page.finish([page.stamped(*batch[0], **{"batch": batch, **spoil})]) == ["a"]


def test_a_greeting_is_answered_while_a_cell_runs_and_later_messages_hold_only_changes(page):
    page.run_all(a=node("a", "1"), b=node("b", "a + 1"), c=node("c", "3"))
    page.sees(a="success", b="success", c="success")
    busy = page.queue(busy=WAIT)
    whole = page.greet(drawing=True)
    assert cards(whole["picture"]) == {"a": "success", "b": "success", "c": "success"}
    (page.folder / "open").touch()
    page.finish(busy)
    page.run_all(c=node("c", "1 / 0"))
    page.sees(a="success", b="success", c="error")
    states = [message for message in page.heard if message["type"] == "state"]
    states = states[states.index(whole) :]
    assert [each["serial"] - whole["serial"] for each in states] == list(range(len(states)))
    assert cards(states[-1]["cards"]) == {"c": "error"}


def test_a_refused_cell_is_not_taken_for_its_nodes_source(page):
    page.run_all(a=node("a", "1"))
    page.run_all(a=node("a --kind nonsense", "2"))
    assert [each["source"] for each in page.greet()["nodes"]] == [node("a", "1")]


def test_a_cell_that_comes_back_brings_its_node_back_from_the_cache(page):
    page.run_all(a=node("a", "1"), b=node("b", "a + 1"))
    assert page.tell(type="cells", removed=["a"], strays=[]) == []
    assert page.states() == {"b": "pending"}
    assert page.tell(type="cells", removed=[], strays=[["pasted", node("a", "'not run'")]]) == []
    assert page.states() == {"a": "success", "b": "success"}
    assert page.eval("(a, b)") == (1, 2)


def test_a_node_that_comes_back_does_not_repeat_its_effects(page):
    writer = node("w", "open('log', 'a').write(str(n))")
    page.run_all(n="n = 1", w=writer)
    page.tell(type="cells", removed=["w"], strays=[])
    page.run("n = 2")
    assert page.tell(type="cells", removed=[], strays=[["w", writer]]) == []
    assert page.run("w", raises=True).ran == []
    assert (page.folder / "log").read_text() == "1"


def test_a_copy_or_a_cell_that_never_ran_declares_nothing(page):
    page.run_all(a=node("a", "1"))
    page.tell(type="cells", removed=[], strays=[["copy", node("a", "1")], ["b", node("b", "2")]])
    assert [(each["name"], each["cell"]) for each in page.greet()["nodes"]] == [("a", "a")]


def test_the_cursor_loads_stored_inputs_and_runs_nothing(page):
    sources = {name: node(name, f"pd.DataFrame({{'{name}': [1]}})") for name in "ab"}
    page.run_all(**sources)
    page.restart()
    page.run_all(**sources, once=node("once", "(n for n in range(3))"))
    page.run("list(once)\n%config Canvas.mode = 'lazy'")
    page.run_all(due=node("due", "1"))
    page.run("_shop = _canvas.engine.shop")
    loaded = "[n for n in 'ab' if _shop.memory.peek(_shop.scene.product(n))]"
    assert page._peek(loaded) == []
    assert page.tell(type="cursor", source="a.join(once, due)") == []
    while not page._peek(loaded):
        time.sleep(0.02)
    assert page._peek(loaded) == ["a"]
    assert page.states()["due"] == "pending"


def test_an_upright_layout_has_edges_from_the_foot_of_a_card_to_the_head_of_a_lower_one():
    layout = upright(lay_out({"a": [], "b": ["a"], "c": ["a"], "d": ["a", "b", "c"], "e": []}))
    for (parent, child), route in layout.routes.items():
        (x0, y0), (x1, y1) = layout.centres[parent], layout.centres[child]
        assert (route[0], route[-1]) == ((x0, y0 + CARD_HEIGHT / 2), (x1, y1 - CARD_HEIGHT / 2))
        assert y0 < y1
    assert abs(layout.centres["b"][0] - layout.centres["c"][0]) > CARD_WIDTH
    for x, y in layout.centres.values():
        assert CARD_WIDTH / 2 <= x <= layout.width - CARD_WIDTH / 2
        assert CARD_HEIGHT / 2 <= y <= layout.height - CARD_HEIGHT / 2

"""The panel, marks, commands, edits and Run All, on one page of JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.browser.extension import SideStage, node
from tests.browser.lab import eventually

CHAIN = ("n = 1", node("a", "n"), node("b", "a + 1"))
GREEN = {"a": "success", "b": "success"}
# As a server does when messages come faster than its limit.
LOSE_THE_FIRST_ERROR = """
session = get_ipython().kernel.session
def send(stream, kind, content=None, *args, real=session.send, **options):
    if kind == "comm_msg" and "ZeroDivisionError" in str(content):
        del session.send
    else:
        return real(stream, kind, content, *args, **options)
session.send = send
"""


@pytest.fixture(scope="module")
def shared_side(server):
    with server.open([""], size=(1400, 900)) as notebook:
        yield SideStage(notebook)


@pytest.fixture
def side(shared_side):
    shared_side.reset()
    yield shared_side
    assert shared_side.notebook.errors == []


def test_the_graph_and_marks_follow_each_state_while_cells_block(side):
    side.lay(node("a", "gate.wait('a')\n1"), node("b", "a / 0"), node("c", "b"), "pass")
    eventually(side.marks, ["not run", "not run", "not run", None])
    side.notebook.run_all(wait=False)
    side.wait_for(a="streaming", b="pending", c="pending")
    eventually(side.marks, ["running", "pending", "pending", None])
    side.open("a")
    side.wait_for(a="success", b="error", c="pending")
    eventually(side.marks, ["ran", "error", "pending", None])
    expect(side.panel).to_contain_text("1 error")


def test_an_edited_cell_is_marked_until_it_runs_or_is_changed_back(side):
    side.play(*CHAIN)
    for source, mark in [(node("a", "n + 1"), "edited"), (CHAIN[1], "ran"), ("n + 1", "edited")]:
        side.notebook.edit(1, source)
        eventually(side.marks, [None, mark, "ran"])
        eventually(lambda: side.decorated("edited"), ["a"] * (mark == "edited"))
    expect(side.page.get_by_title("Edited, not yet run")).to_be_visible()
    side.notebook.run(1, node("a", "n + 1"))
    eventually(side.marks, [None, "ran", "ran"])


def test_the_active_cell_is_outlined_and_a_double_click_goes_to_a_cell(side):
    side.play(node("a", "1"), "\n" * 120, node("b", "a + 1"))
    side.notebook.select(2)
    eventually(lambda: side.decorated("active"), ["b"])
    expect(side.notebook.cell(0)).not_to_be_in_viewport()
    side.card("a").dblclick()
    eventually(lambda: side.decorated("active"), ["a"])
    expect(side.page.locator(".jp-Cell.jp-mod-active", has_text="node a")).to_be_in_viewport()


def test_a_dragged_and_zoomed_graph_stays_put_through_updates_until_it_is_fitted(side):
    side.play(*CHAIN)
    side.wait_for(**GREEN)
    fitted = side.card("a").bounding_box()
    side.card("a").hover()
    side.page.mouse.down()
    side.page.mouse.move(fitted["x"] + 60, fitted["y"] - 90, steps=3)
    side.page.mouse.up()
    side.page.mouse.wheel(0, 200)
    eventually(lambda: side.card("a").bounding_box()["width"] < fitted["width"] * 0.8)
    held = side.card("a").bounding_box()
    assert held["y"] < fitted["y"] - 60
    side.notebook.execute("canvas.add('c', 'b')")
    side.wait_for(**GREEN, c="pending")
    assert side.card("a").bounding_box() == held
    side.panel.get_by_title("Show the whole graph").first.click()
    eventually(lambda: side.card("a").bounding_box()["width"], pytest.approx(fitted["width"]))


def test_descriptions_and_errors_stay_text(side):
    markup = "<img src=x onerror=window.hacked=1></title></svg>"
    side.play(node(f"销售额 --desc '{markup}'", f"raise ValueError('{markup}')"))
    side.wait_for(销售额="error")
    side.card("销售额").click()
    expect(side.panel.locator(".canvasdag-side-line", has_text=markup)).to_have_count(2)
    assert markup in side.page.locator(".canvasdag-mark").get_attribute("title")
    assert side.page.locator("#canvasdag-panel img, .canvasdag-mark img").count() == 0
    assert side.page.evaluate("window.hacked") is None


def test_sql_and_chart_cells_are_highlighted_in_their_own_languages(side):
    def tokens(index):
        return side.notebook.cell(index).locator(".cm-line span").all_inner_texts()

    side.lay(node("q --kind sql", "select 1 where true"), node("c --kind=chart", "sort order: x"))
    eventually(lambda: {"select", "where"} <= set(tokens(0)))
    eventually(lambda: "sort order" in tokens(1))
    side.notebook.edit(0, node("q --desc 'not --kind sql'", "select 1 where True"))
    eventually(lambda: "True" in tokens(0) and "select" not in tokens(0))


@pytest.mark.parametrize(
    ("away", "back"), [("delete-cell", "undo-cell-action"), ("cut-cell", "paste-cell-above")]
)
def test_a_node_leaves_with_its_cell_and_comes_back_without_running(side, away, back):
    side.play(*CHAIN)
    side.do(f"notebook:{away}", 1)
    side.wait_for(b="pending")
    assert side.notebook.evaluate("'a' in globals()") is False
    side.do(f"notebook:{back}")
    assert side.sources() == list(CHAIN)
    side.wait_for(**GREEN)
    eventually(side.marks, [None, "reused", "reused"])
    assert side.started() == []
    side.notebook.run(0, "n = 5")
    assert side.started() == ["a", "b"]
    eventually(lambda: [side.first_line(1), side.first_line(2)], ["5", "6"])


def test_a_moved_cell_keeps_its_node_and_its_output_stays_current(side):
    side.play(*CHAIN)
    side.do("notebook:move-cell-up", 2)
    assert side.sources() == [CHAIN[0], CHAIN[2], CHAIN[1]]
    side.notebook.run(0, "n = 5")
    assert side.started() == ["a", "b"]
    eventually(side.marks, [None, "ran", "ran"])
    eventually(lambda: [side.first_line(1), side.first_line(2)], ["6", "5"])


def test_a_copy_takes_over_a_node_only_once_the_original_is_deleted(side):
    side.play(*CHAIN)
    side.do("notebook:copy-cell", 1)
    side.do("notebook:paste-cell-below", 2)
    eventually(side.marks, [None, "ran", "ran", "not run"])
    side.do("notebook:delete-cell", 1)
    eventually(side.marks, [None, "reused", "reused"])
    assert side.started() == []


def test_a_changed_file_turns_a_node_pending_and_the_toolbar_refreshes_it(side):
    path = side.folder / "extension.txt"
    path.write_text("old")
    side.play(node("a", "open('extension.txt').read()"), node("b", "a * 2"), node("c", "1"))
    path.write_text("newer")
    side.wait_for(a="pending", b="pending", c="success")
    side.page.locator(".jp-NotebookPanel-toolbar").get_by_title("Refresh Outdated").first.click()
    side.wait_for(**GREEN, c="success")
    assert side.started() == ["a", "b"]
    eventually(lambda: side.first_line(1), "'newernewer'")


def test_a_refresh_from_the_panel_can_be_cancelled(side):
    side.play("%config Canvas.mode = 'lazy'", node("a", "gate.wait('a')\n1"))
    side.notebook.execute("del get_ipython().config.Canvas.mode")
    side.wait_for(a="pending")
    side.panel.get_by_title("Refresh Outdated").first.click()
    side.wait_for(a="streaming")
    side.panel.get_by_title("Cancel the Refresh").first.click()
    side.wait_for(a="pending")


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("x = 1\ntotal = x + 1", "total"),
        ("df = df.dropna()", "node_2"),
        ("from math import pi\npi", "node_2"),
        ("SELECT 1", "node_2 --kind sql"),
    ],
)
def test_a_cell_is_made_a_node_with_a_fitting_name_and_kind(side, source, header):
    side.lay("%load_ext canvasdag", node("node_1", "1"), source)
    side.do("canvasdag:make-node", 2)
    assert side.sources()[2] == node(header, source)
    side.page.keyboard.type("typed")
    assert side.sources()[2] == node(" ".join(["typed", *header.split()[1:]]), source)
    assert side.started() == []


def test_the_palette_shows_the_canvas(side):
    side.do("application:toggle-right-area")
    expect(side.panel).to_be_hidden()
    side.do("apputils:activate-command-palette")
    side.page.locator(".lm-CommandPalette-input").fill("Show the Canvas")
    side.page.locator(".lm-CommandPalette-item", has_text="Show the Canvas").click()
    expect(side.panel).to_be_visible()


def test_run_all_starts_neighbours_together_but_not_ahead_of_a_plain_cell(side):
    waiting = [node(name, f"gate.wait('go')\nprint('from {name}')\n1") for name in "ab"]
    side.lay(*waiting, "", "m = 1", node("c", "m"))
    side.notebook.run_all(wait=False)
    side.wait_for(a="streaming", b="streaming")
    side.open("go")
    side.wait_for(**GREEN, c="success")
    assert sorted(side.started()) == ["a", "b", "c"]
    assert [side.first_line(0), side.first_line(1)] == ["from a", "from b"]


def test_run_all_never_runs_the_old_code_of_an_edited_cell(side):
    side.play(*CHAIN)
    side.notebook.edit(0, "n = 2")
    side.notebook.edit(2, node("b", "a * 100"))
    side.notebook.run_all()
    assert side.started() == ["a", "b"]
    assert side.notebook.evaluate("canvas['b']") == 200


def test_shift_enter_behind_a_running_cell_is_known_to_the_kernel(side):
    side.play(*CHAIN[:2], "", CHAIN[2])
    side.notebook.edit(2, node("c", "gate.wait('go')\n1"))
    side.notebook.edit(3, node("b", "gate.wait('go')\nn * 100"))
    hold = "import time\nwhile not canvas.engine.scheduler.postponed: time.sleep(0.01)"
    side.notebook.edit(0, f"n = 2\nprint('busy', flush=True)\n{hold}")
    side.notebook.run(0, wait=False)
    eventually(lambda: side.first_line(0), "busy")
    side.notebook.select(2)
    side.notebook.command("notebook:run-cell-and-select-next")
    side.notebook.command("notebook:run-cell")
    side.wait_for(a="success", b="streaming", c="streaming")
    side.open("go")
    side.wait_for(**GREEN, c="success")
    assert sorted(side.started()) == ["a", "b", "c"]
    assert side.notebook.evaluate("canvas['b']") == 200


def test_an_error_lands_in_its_own_cell_and_nothing_new_starts(side):
    side.lay(node("a", "gate.wait('a')\n1"), node("b", "1 / 0"), node("c", "a + 1"))
    side.notebook.run_all(wait=False)
    side.wait_for(a="streaming", b="error", c="pending")
    side.open("a")
    assert sorted(side.started()) == ["a", "b"]
    side.wait_for(a="success", b="error", c="pending")
    errors = [[o["ename"] for o in side.notebook.outputs(i) if "ename" in o] for i in range(3)]
    assert errors == [[], ["ZeroDivisionError"], []]


def test_an_interrupt_stops_the_batch_and_leaves_no_queue_behind(side):
    waiting = [node(name, "gate.wait('go')\n1") for name in "ab"]
    side.lay(*waiting, node("c", "a + b"))
    side.notebook.run_all(wait=False)
    side.wait_for(a="streaming", b="streaming", c="pending")
    side.notebook.interrupt()
    side.wait_for(a="pending", b="pending", c="pending")
    assert sorted(side.started()) == ["a", "b"]
    side.open("go")
    side.notebook.run(2)
    assert sorted(side.started()) == ["a", "b", "c"]


def test_the_inputs_of_the_cell_under_the_cursor_are_loaded_ahead(side):
    cells = [node(name, f"pd.DataFrame({{'{name}': [1]}})") for name in "ab"]
    side.play("%reload_ext canvasdag", *cells)
    side.play("%reload_ext canvasdag", *cells, "")
    side.notebook.execute("shop = canvasdag.current().engine.shop")
    loaded = "[n for n in 'ab' if shop.memory.peek(shop.scene.product(n))]"
    assert side.notebook.evaluate(loaded) == []
    side.notebook.edit(3, node("c", "len(b)"))
    side.notebook.select(3)
    eventually(lambda: side.notebook.evaluate(loaded), ["b"])
    eventually(side.marks, [None, "reused", "reused", "not run"])


def test_every_colour_is_right_after_a_message_was_lost(side):
    side.play(*CHAIN)
    side.wait_for(**GREEN)
    side.notebook.execute(LOSE_THE_FIRST_ERROR)
    side.notebook.execute("canvas.add('a', '1 / 0'); canvas.refresh()")
    side.wait_for(a="error", b="pending")
    assert side.notebook.evaluate("'send' in vars(session)") is False

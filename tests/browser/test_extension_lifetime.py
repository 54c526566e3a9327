"""The extension through restarts and reloads, with several notebooks, and in Notebook 7."""

import re

from playwright.sync_api import expect

from tests.browser.extension import Side, node
from tests.browser.lab import eventually

# Each of the two nodes ends only if the other runs at the same time.
MEETING = [
    "import threading\nmeet = threading.Barrier(2)",
    "%load_ext canvasdag",
    node("a", "meet.wait(60)\n1"),
    node("b", "meet.wait(60)\n2"),
]
SPY = """
window.sent = [];
panel.sessionContext.session.kernel.anyMessage.connect((_, {msg}) =>
    JSON.stringify([msg.content, msg.metadata]).includes('canvasdag') && window.sent.push(msg));
"""


def ours(errors):
    """Jupyter logs errors of its own on a restart, and Notebook on every load."""
    return [error for error in errors if re.search(r"(?i)canvasdag|\bcomm\b", error)]


def test_it_survives_a_restart_and_a_reload(server):
    with server.open([*MEETING, "n = 1", node("c", "n + a")]) as notebook:
        side, green = Side(notebook), dict.fromkeys("abc", "success")
        side.show()
        notebook.run_all()
        side.wait_for(**green)

        notebook.restart_kernel()
        side.wait_for()
        eventually(side.marks, [None, None, "not run", "not run", None, "not run"])
        notebook.run_all()
        side.wait_for(**green)

        notebook.edit(3, node("b", "'edited'"))
        notebook.save()
        notebook.reload()
        side.show()
        side.wait_for(**green)
        eventually(lambda: side.marks()[2:4], ["ran", "edited"])
        notebook.run(4, "n = 10")
        eventually(lambda: side.first_line(5), "11")

        notebook.run(4, "%unload_ext canvasdag")
        side.wait_for()
        assert ours(notebook.errors) == []


def test_the_panel_follows_the_current_notebook_and_is_silent_in_a_plain_one(server):
    with server.open(["1 + 1"]) as notebook:
        side, plain = Side(notebook), notebook.name
        buttons = notebook.page.locator('.jp-NotebookPanel [data-command="canvasdag:show"]')
        notebook.panel(SPY)
        side.show()
        notebook.run_all()
        expect(side.panel).to_contain_text("Run %load_ext canvasdag")
        assert (side.first_line(0), side.marks(), buttons.count()) == ("2", [None], 0)
        assert notebook.page.evaluate("window.sent") == []

        def switch_to(name):
            notebook.command("docmanager:open", path=name)
            expect(side.panel).to_contain_text(name)
            notebook.wait_until_ready()

        other = server.write(["%load_ext canvasdag", node("other", "1")])
        switch_to(other)
        notebook.run_all()
        side.wait_for(other="success")
        assert buttons.count() == 1

        switch_to(plain)
        side.wait_for()
        side.do("canvasdag:make-node", 0)
        assert side.sources() == ["%load_ext canvasdag", node("node_1", "1 + 1")]
        notebook.run_all()
        side.wait_for(node_1="success")

        switch_to(other)
        side.wait_for(other="success")
        notebook.panel("await panel.sessionContext.shutdown(); panel.dispose()")
        side.wait_for(node_1="success")
        assert ours(notebook.errors) == []


def test_notebook_7_has_the_panel_the_marks_and_run_all_side_by_side(server):
    with server.open(MEETING, app="notebook") as notebook:
        side = Side(notebook)
        notebook.run_all()
        eventually(side.marks, [None, None, "ran", "ran"])
        notebook.page.get_by_title("Show the Canvas").first.click()
        side.wait_for(a="success", b="success")
        side.card("a").dblclick()
        eventually(lambda: side.decorated("active"), ["a"])
        assert ours(notebook.errors) == []

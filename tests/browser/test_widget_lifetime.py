from base64 import b64decode
from xml.etree import ElementTree

import nbformat
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from tests.browser.graph import Graph
from tests.browser.lab import eventually

CELLS = ["%load_ext canvasdag", "%canvas_graph", "%%canvas_node a\n1", "%%canvas_node b\na + 1"]
THREADS = "sum(t.name == 'canvasdag-graph' for t in __import__('threading').enumerate())"
LISTENERS = "len(canvas.board.listeners)"


def pictured(image):
    svg = ElementTree.fromstring(b64decode(image.get_attribute("src").partition(",")[2]))
    return {card.get("data-node"): card.get("data-state") for card in svg if card.get("data-node")}


def test_running_the_cell_again_replaces_its_view(stage):
    stage.add(a="1")
    before = stage.notebook.evaluate(LISTENERS)
    for _ in range(3):
        graph = stage.show()
    assert stage.notebook.evaluate(LISTENERS) == before + 1
    stage.refresh()
    graph.expect(a="success")


def test_a_view_whose_output_is_cleared_does_no_more_work(stage):
    stage.add(a="1")
    stage.show().expect(a="pending")
    assert stage.notebook.evaluate(THREADS) > 0
    stage.notebook.command("notebook:clear-all-cell-outputs")
    eventually(lambda: stage.notebook.evaluate(THREADS), 0)
    assert stage.notebook.execute("canvas.refresh()", THREADS) == 0


def test_a_view_gives_way_to_its_picture_when_its_canvas_closes(stage):
    stage.add(a="1")
    graph = stage.show()
    stage.notebook.execute("%reload_ext canvasdag")
    expect(graph.root).to_have_count(0)
    expect(stage.notebook.cell(0).locator(".canvasdag-picture img")).to_be_visible()
    eventually(lambda: stage.notebook.evaluate(THREADS), 0)


def test_a_view_still_follows_after_its_cell_is_moved(stage):
    stage.add(a="1")
    stage.show().expect(a="pending")
    stage.notebook.panel("panel.content.moveCell(0, 1)")
    stage.refresh()
    Graph(stage.notebook, 1).expect(a="success")


def test_a_graph_that_was_drawn_while_hidden_is_in_view_when_shown(stage):
    stage.add(**{f"n{i}": f"n{i - 1}" if i else "0" for i in range(9)})
    hider = stage.notebook.page.add_style_tag(content=".jp-Cell-outputWrapper { display: none }")
    try:
        graph = stage.show()
        graph.expect(**{f"n{i}": "pending" for i in range(9)})
        assert graph.read("cy.width()") <= 0
    finally:
        hider.evaluate("style => style.remove()")
    eventually(lambda: len(graph.in_view()), 9)


def test_a_saved_notebook_shows_the_live_graph_while_it_can_and_then_its_picture(server):
    done = {"a": "success", "b": "success"}
    with server.open(CELLS) as notebook:
        notebook.run_all()
        image = notebook.cell(1).locator(".canvasdag-picture img")
        Graph(notebook, 1).expect(**done)
        eventually(lambda: pictured(image), done)
        expect(image).to_be_hidden()
        path = notebook.save()

        notebook.reload()
        notebook.run(3, "%%canvas_node b\na / 0")
        graph = Graph(notebook, 1)
        graph.expect(a="success", b="error")
        eventually(graph.in_view, {"a", "b"})
        notebook.restart_kernel()
        expect(graph.part("drawing")).to_have_css("filter", "grayscale(1)")

        notebook.reload()
        expect(image).to_be_visible()
        expect(notebook.page.get_by_text("widget")).to_be_hidden()

        html, _ = HTMLExporter().from_notebook_node(nbformat.read(path, 4))
        page = server.browser.new_page(offline=True)
        page.set_content(html)
        exported = page.locator(".canvasdag-picture img")
        assert exported.evaluate("image => image.naturalWidth") > 400
        assert pictured(exported) == done
        page.close()


def test_the_graph_works_in_notebook_7(server):
    with server.open(CELLS, app="notebook") as notebook:
        notebook.errors.clear()  # Notebook 7 logs some of its own as it starts
        notebook.run_all()
        graph = Graph(notebook, 1)
        graph.expect(a="success", b="success")
        graph.click("b")
        expect(graph.part("code")).to_have_text("a + 1")
        assert notebook.errors == []

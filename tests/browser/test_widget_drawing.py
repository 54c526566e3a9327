import io

from PIL import Image
from playwright.sync_api import expect

from tests.browser.lab import eventually
from tests.widget.graphs import pipeline


def test_all_four_colours_show_while_a_cell_blocks(stage):
    stage.add(good="1", bad="1 / 0", slow="gate.wait('slow'); 2", last="slow + good")
    graph = stage.show()
    graph.expect(good="pending", bad="pending", slow="pending", last="pending")
    stage.notebook.run(1, "%canvas_refresh", wait=False)
    graph.expect(good="success", bad="error", slow="streaming", last="pending")
    expect(stage.notebook.cell(1).locator(".jp-InputPrompt")).to_have_text("[*]:")
    legend = ["1 pending", "1 streaming", "1 success", "1 error"]
    expect(graph.part("legend").locator(".canvasdag-chip")).to_have_text(legend)
    words = {name: caption.split()[0] for name, caption in graph.captions().items()}
    assert words == {"good": "ran", "bad": "error", "slow": "streaming", "last": "pending"}
    stage.open("slow")
    graph.expect(good="success", bad="error", slow="success", last="success")


def test_the_graph_follows_nodes_that_are_added_rewired_removed_and_added_again(stage):
    graph, run = stage.show(), stage.notebook.run
    expect(graph.part("status")).to_contain_text("No nodes yet")
    run(1, "%%canvas_node a\n1")
    run(2, "%%canvas_node b\na + 1")
    run(3, "%%canvas_node c\nb + 1")
    eventually(graph.edges, {("a", "b"), ("b", "c")})
    eventually(graph.in_view, {"a", "b", "c"})
    at = graph.positions()
    assert at["a"]["x"] < at["b"]["x"] < at["c"]["x"]
    run(3, "%%canvas_node c\na + 2")
    eventually(graph.edges, {("a", "b"), ("a", "c")})
    run(2, "%canvas_remove b")
    graph.expect(a="success", c="success")
    assert graph.edges() == {("a", "c")}
    run(2, "%%canvas_node b\na + c")
    graph.expect(a="success", b="success", c="success")
    eventually(graph.edges, {("a", "b"), ("a", "c"), ("c", "b")})


def test_a_card_shows_its_name_kind_duration_rows_and_whether_it_ran(stage):
    graph, run = stage.show(), stage.notebook.run

    def caption():
        return graph.captions().get("销售额", "").split()

    def marks():
        return graph.read("cy.$('.card').style('background-image')")

    run(1, "%%canvas_node 销售额 --kind sql\nfrom range(1200)")
    eventually(lambda: caption()[:1] + caption()[-2:], ["ran", "1,200", "rows"])
    assert caption()[2] in ("ms", "s")
    assert graph.read("cy.$('.title').style('label')") == "销售额"
    sql = marks()
    run(1, "%%canvas_node 销售额\npd.DataFrame({'n': [1]})")
    eventually(lambda: caption()[-2:], ["1", "row"])
    assert marks() != sql
    run(1, "%%canvas_node 销售额 --kind sql\nfrom range(1200)")
    eventually(lambda: caption()[0], "reused")


def test_pan_and_zoom_survive_changes_of_state_and_shape_until_fit(stage):
    stage.add(a="1", b="a")
    graph = stage.show()
    graph.expect(a="pending", b="pending")
    graph.click("a")
    eventually(lambda: graph.read("cy.userZoomingEnabled()"))
    graph.page.mouse.wheel(0, -60)
    eventually(lambda: graph.viewport()[0] > 1.1)
    graph.drag({"x": 400, "y": 8}, {"x": 250, "y": 30})
    held = graph.viewport()
    stage.add(c="b", d="c", e="d", f="e")
    stage.notebook.execute("canvas.refresh(); canvas.remove('f')")
    graph.expect(**dict.fromkeys("abcde", "success"))
    assert graph.viewport() == held
    assert "e" not in graph.in_view()
    graph.button("Fit").click()
    eventually(graph.in_view, set("abcde"))


def test_the_dark_theme_turns_the_cards_dark_and_keeps_their_hue(stage):
    stage.add(a="1")
    stage.refresh()
    graph = stage.show()
    graph.expect(a="success")

    def shade():
        at = graph.positions()["a"]
        pixels = Image.open(io.BytesIO(graph.area.screenshot())).convert("RGB")
        red, green, blue = pixels.getpixel((at["x"] + 70, at["y"] - 12))
        return "light" if green > 128 else "dark", green > max(red, blue) + 15

    eventually(shade, ("light", True))
    stage.notebook.set_theme("Dark")
    try:
        eventually(shade, ("dark", True))
    finally:
        stage.notebook.set_theme("Light")


def test_every_colour_is_right_after_a_burst_of_changes_and_after_one_more(stage):
    parents = pipeline(200)
    stage.notebook.execute("k = 0")
    stage.add(**{name: " + ".join(["k", *own]) for name, own in parents.items()})
    graph = stage.show()
    stage.notebook.execute(
        "for k in range(9): canvas.refresh()\ncanvas.add('n50', '1 / 0'); canvas.refresh()"
    )
    assert len(stage.started()) * 3 > 5000  # each run is pending, streaming and success
    states = stage.notebook.evaluate("{view.name: view.state for view in canvas.views()}")
    assert set(states.values()) == {"success", "error", "pending"}
    graph.expect(**states)
    assert graph.in_view() == parents.keys()
    stage.add(n199="0 + n198")
    graph.expect(**states | {"n199": "pending"})


def test_changes_that_the_server_dropped_arrive_later(stage):
    stage.add(a="1")
    graph = stage.show()
    graph.expect(a="pending")
    graph.drag({"x": 400, "y": 8}, {"x": 350, "y": 30})
    eventually(lambda: graph.read("cy.userZoomingEnabled()"))
    held = graph.viewport()
    stage.notebook.execute(
        "import time\n"
        "kernel = get_ipython().kernel\n"
        "for _ in range(8000):\n"
        "    kernel.send_response(kernel.iopub_socket, 'clear_output', {'wait': True})\n"
        "canvas.refresh(); time.sleep(0.5)"
    )
    graph.expect(a="success")
    expect(graph.part("legend")).to_contain_text("1 success")
    assert graph.viewport() == held


def test_a_graph_may_grow_large_and_shrink_again(stage):
    stage.add(a="1", b="a")
    graph = stage.show()
    graph.expect(a="pending", b="pending")
    leaves = {f"leaf{i}": "b" for i in range(170)}
    stage.add(**leaves)
    eventually(graph.in_view, {"a", "b", *leaves})
    assert graph.captions()["leaf7"] == "leaf7\npending"
    stage.notebook.execute("for name in canvas.affected('b'): canvas.remove(name)")
    stage.refresh()
    graph.expect(a="success", b="success")
    assert graph.edges() == {("a", "b")}
    graph.click("b")
    eventually(graph.outlined, {"b"})

from playwright.sync_api import expect

from tests.browser.lab import eventually

SLIDER = "import ipywidgets\nlimit = ipywidgets.IntSlider(1, min=0, max=9)\nlimit"


def slide(stage, key, times=1):
    for _ in range(times):
        stage.notebook.cell(1).get_by_role("slider").press(key)


def test_a_node_follows_a_slider_and_a_seen_value_runs_nothing(stage):
    notebook, graph = stage.notebook, stage.show()
    notebook.run(1, SLIDER)
    notebook.run(2, "%%canvas_node tens\nlimit.value * 10")
    notebook.run(3, "%%canvas_node words\nf'worth {tens}'")
    stage.started()
    slide(stage, "ArrowRight")
    expect(notebook.cell(3).locator(".jp-OutputArea")).to_contain_text("worth 20")
    assert stage.started() == ["tens", "words"]
    slide(stage, "ArrowLeft")
    expect(notebook.cell(3).locator(".jp-OutputArea")).to_contain_text("worth 10")
    eventually(lambda: [text.split()[0] for text in graph.captions().values()], ["reused"] * 2)
    assert stage.started() == []


def test_while_a_slider_moves_the_newest_value_wins(stage):
    notebook, graph = stage.notebook, stage.show()
    notebook.run(1, SLIDER)
    stage.open("tens")
    notebook.run(2, "%%canvas_node tens\nseen = limit.value\ngate.wait('tens')\nseen * 10")
    notebook.run(3, "%%canvas_node words\nf'worth {tens}'")
    stage.shut()
    stage.started()
    slide(stage, "ArrowRight", 5)
    eventually(lambda: notebook.evaluate("limit.value"), 6)
    graph.expect(tens="streaming", words="pending")
    stage.open("tens")
    expect(notebook.cell(3).locator(".jp-OutputArea")).to_contain_text("worth 60")
    assert stage.started().count("words") == 1


def test_a_file_that_changes_on_disk_turns_its_nodes_pending(stage):
    path = stage.folder / "orders.csv"
    path.write_text("city,amount\nOslo,1\n")
    stage.notebook.execute("canvas.add('orders', \"from 'orders.csv'\", kind='sql')")
    stage.add(total="orders['amount'].sum()", other="1")
    stage.refresh()
    graph = stage.show()
    graph.expect(orders="success", total="success", other="success")
    path.write_text("city,amount\nOslo,25\n")
    graph.expect(orders="pending", total="pending", other="success")
    graph.click("orders")
    expect(graph.part("details")).to_contain_text("changed")
    assert stage.started() == []

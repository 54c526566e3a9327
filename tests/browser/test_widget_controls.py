import re

from playwright.sync_api import expect

from tests.browser.lab import eventually

DIAMOND = {"A": "1", "B": "2", "C": "A + 1", "D": "A + B", "E": "D + 1"}


def shown(stage, bodies=DIAMOND, focus=""):
    stage.add(**bodies)
    stage.refresh()
    graph = stage.show(focus)
    eventually(lambda: bool(graph.states()))
    return graph


def planned(graph):
    return [row[:2] for row in graph.rows("plan")]


def test_a_click_shows_a_node_in_full_and_lights_its_family(stage):
    code = "pd.DataFrame({'id': range(2**60, 2**60 + 9), 'share': A / 2 + B})"
    stage.notebook.execute(f"canvas.add('D', {code!r}, desc='Shares by id')")
    graph = shown(stage, {"A": "1", "B": "2", "C": "A + 1", "E": "D['cost']"})
    graph.click("D")
    eventually(graph.lit, set("ABDE"))
    assert graph.outlined() == {"D"}
    rows = [[str(2**60 + i), "2.5"] for i in range(5)]
    eventually(lambda: graph.rows("details"), [["id\nint64", "share\nfloat64"], *rows])
    for text in ("Shares by id", code, stage.notebook.evaluate("canvas.view('D').reason")):
        expect(graph.part("details")).to_contain_text(text)
    graph.click("E")
    expect(graph.part("traceback")).to_contain_text("D['cost']")
    expect(graph.part("details")).to_contain_text("KeyError: 'cost'")
    for background in ({"x": 5, "y": 5}, {"x": 400, "y": 5}, {"x": 400, "y": 5}):
        graph.click("D")
        eventually(graph.outlined, {"D"})
        graph.area.click(position=background)
        eventually(graph.lit, set("ABCDE"))
        expect(graph.part("details")).to_be_hidden()
    assert stage.started() == []


def test_descriptions_code_errors_and_data_stay_text(stage):
    text = "<u class='loose'>x</u> &amp; $y$"
    stage.notebook.execute(
        f"canvas.add('table', {f'pd.DataFrame({{{text!r}: [{text!r}]}})'!r}, desc={text!r})"
    )
    graph = shown(stage, {"value": repr(text), "broken": f"raise ValueError({text!r})"})
    for name, times in {"table": 5, "value": 2, "broken": 4}.items():
        graph.click(name)
        expect(graph.part("details").locator("b")).to_have_text(name)
        assert graph.part("details").inner_text().count(text) == times
        assert graph.page.locator(".loose").count() == 0


def test_selected_nodes_are_refreshed_after_their_plan_is_seen(stage):
    graph = shown(stage)
    expect(graph.button("Refresh selected")).to_be_disabled()
    graph.click("B")
    graph.click("C", shift=True)
    eventually(graph.outlined, {"B", "C"})
    graph.button("Refresh selected").click()
    expect(graph.part("plan")).to_contain_text("Nothing needs to run")
    graph.root.get_by_label("Force").check()
    steps = {"B": "runs", "C": "runs", "D": "may run", "E": "may run"}
    eventually(lambda: dict(planned(graph)), steps)
    graph.root.get_by_label("With descendants").uncheck()
    eventually(lambda: planned(graph), [["B", "runs"], ["C", "runs"]])
    assert stage.started() == []
    graph.button("Run").click()
    expect(graph.part("plan")).to_be_hidden()
    eventually(lambda: stage.notebook.evaluate("sorted(started)"), ["B", "C"])


def test_a_shift_drag_selects_the_nodes_in_its_box(stage):
    graph = shown(stage)
    at = graph.positions()
    graph.page.keyboard.down("Shift")
    graph.drag({"x": 3, "y": 3}, {"x": at["A"]["x"] + 115, "y": graph.read("cy.height()") - 3})
    graph.page.keyboard.up("Shift")
    eventually(graph.outlined, {"A", "B"})


def test_refresh_outdated_runs_only_what_is_outdated(stage):
    graph = shown(stage)
    expect(graph.button("Refresh outdated")).to_be_disabled()
    stage.add(B="20")
    graph.button("Refresh outdated").click()
    eventually(lambda: planned(graph), [["B", "runs"], ["D", "may run"], ["E", "may run"]])
    graph.button("Run").click()
    graph.expect(**dict.fromkeys("ABCDE", "success"))
    assert stage.started() == ["B", "D", "E"]


def test_a_search_lights_and_finds_nodes_and_enter_selects_them(stage):
    stage.notebook.execute("canvas.add('end', 'n11', desc='Net Revenue')")
    graph = shown(stage, {f"n{i}": f"n{i - 1}" if i else "0" for i in range(12)})
    search = graph.root.get_by_placeholder("Search nodes")
    search.fill("revenue")
    eventually(graph.lit, {"end"})
    eventually(lambda: "end" in graph.in_view() and "n0" not in graph.in_view())
    search.fill("N1")
    expect(graph.part("found")).to_have_text("3 found")
    search.press("Enter")
    eventually(graph.outlined, {"n1", "n10", "n11"})
    search.fill("")
    eventually(lambda: len(graph.in_view() & graph.lit()), 13)


def test_focus_keeps_only_a_node_with_its_ancestors_and_descendants(stage):
    graph = shown(stage, focus="D")
    eventually(graph.in_view, set("ABDE"))
    graph.button("Focus").click()
    eventually(graph.in_view, set("ABCDE"))
    graph.click("C")
    graph.button("Focus").click()
    eventually(graph.in_view, set("AC"))


def test_a_refresh_shows_its_progress_leaves_the_kernel_free_and_can_be_cancelled(stage):
    stage.notebook.execute("import time")
    graph = shown(stage, {"a": "1", "b": "a", "c": "time.sleep(1.2); b"})
    stage.add(a="2", b="gate.wait('b'); a")
    graph.button("Refresh outdated").click()
    graph.button("Run").click()
    graph.expect(a="success", b="streaming", c="pending")
    expect(graph.part("progress")).to_have_text(re.compile(r"1 of 3 · at least [2-9] s left"))
    assert stage.notebook.evaluate("6 * 7") == 42
    graph.button("Cancel").click()
    graph.expect(a="success", b="pending", c="pending")
    expect(graph.part("progress")).to_be_hidden()
    assert stage.started() == ["a", "b"]


def test_a_cell_that_reads_a_node_waits_for_the_background_refresh(stage):
    notebook = stage.notebook
    stage.add(a="gate.wait('a'); 21")
    graph = stage.show()
    notebook.run(1, "%canvas_refresh --background")
    graph.expect(a="streaming")
    notebook.run(2, "print('reading', flush=True)\nprint(a * 2)", wait=False)
    expect(notebook.cell(2).locator(".jp-InputPrompt")).to_have_text("[*]:")
    expect(graph.part("progress")).to_have_text("0 of 1")
    stage.open("a")
    expect(notebook.cell(2).locator(".jp-OutputArea")).to_contain_text("42")
    assert stage.started() == ["a"]


def test_the_timeline_has_a_bar_for_each_run_and_marks_the_critical_path(stage):
    stage.add(slow="gate.wait('slow'); 1", quick="2", both="slow + quick")
    graph = stage.show()
    stage.notebook.run(1, "%canvas_refresh", wait=False)
    graph.expect(slow="streaming", quick="success", both="pending")
    stage.open("slow")
    graph.button("Timeline").click()
    expect(graph.part("bar")).to_have_count(3)
    expect(graph.part("critical").locator(".canvasdag-name")).to_have_text(["slow", "both"])
    slow, both = (bar.bounding_box() for bar in graph.part("critical").locator("div").all())
    assert both["x"] >= slow["x"] + slow["width"] - 2


def test_clicks_land_after_the_graph_has_moved_on_the_page(stage):
    graph = shown(stage)
    graph.click("A")
    eventually(graph.outlined, {"A"})
    graph.page.mouse.move(0, 0)
    stage.notebook.edit(0, "%canvas_graph" + "\n" * 4)
    graph.click("C")
    eventually(graph.outlined, {"C"})

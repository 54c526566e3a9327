"""The JupyterLab extension: Run All side by side, and how soon the panel shows a change."""

import tempfile
from statistics import median

from tests.benchmarks.measure import medians, report, seconds
from tests.browser.extension import Side, node
from tests.browser.lab import Server, chromium

PLAIN = "%load_ext canvasdag\nimport time, canvasdag\ncanvas = canvasdag.current()"
SLOW = [node(f"slow{number} --no-cache", "time.sleep(2)\n1") for number in range(4)]
GROW = "for i in range({}): canvas.add(f'n{{i}}', f'n{{(i - 1) // 2}} + 1' if i else 'start')"
# The page and the kernel share a clock. A frame is asked for, so that drawing is counted.
WATCH = """
window.shown = new Promise(resolve => {
    const look = () => document.querySelectorAll(argument[0]).length === argument[1]
        ? requestAnimationFrame(() => resolve(Date.now() / 1000)) : requestAnimationFrame(look);
    look();
});
"""


def run_all(notebook):
    def run(first, last):
        notebook.select(first)
        notebook.panel("panel.content.extendContiguousSelectionTo(argument)", last)
        Side(notebook).do("notebook:run-cell")

    def in_turn():
        for index in range(len(SLOW) + 1):
            run(index, index)

    plain, together, apart = medians(lambda: run(0, 0), notebook.run_all, in_turn, repeats=3)
    report("Run All on four 2 s nodes, beyond the plain cell", together - plain, apart, "in turn")


def until_shown(notebook, code, selector, count):
    """Seconds from the end of `code` in the kernel to a frame with these cards."""
    notebook.panel(WATCH, [f"#canvasdag-panel {selector}", count])
    done = notebook.execute(f"{code}\ndone = time.time()", "done")
    return notebook.page.evaluate("window.shown") - done


def panel(notebook, count):
    notebook.execute("%unload_ext canvasdag")
    notebook.run(0)
    notebook.execute("start = 0")
    baseline = median(seconds(lambda: notebook.execute("pass")) for _ in range(5))
    drawn = until_shown(notebook, GROW.format(count), "[data-node]", count)
    report(f"Panel draws {count:,} nodes", drawn, baseline, "an empty request")

    last, waits = f"n{count - 1}", []
    until_shown(notebook, "canvas.refresh()", "[data-state=success][data-node]", count)
    body = notebook.evaluate(f"canvas.view({last!r}).code")
    for turn in range(7):
        notebook.execute("time.sleep(0.6)")
        change = f"canvas.add({last!r}, {body!r} + ' + {turn}')"
        waits.append(until_shown(notebook, change, "[data-state=pending][data-node]", 1))
        until_shown(notebook, "canvas.refresh()", "[data-state=success][data-node]", count)
    report(f"Panel shows a change among {count:,}", median(waits), baseline, "an empty request")

    # Each node turns pending, streaming and success on every pass.
    burst = f"for start in range(1, {5000 // (3 * count) + 2}): canvas.refresh()"
    ending = "canvas.add('n1', '1 / 0'); canvas.refresh()"
    settled = until_shown(notebook, f"{burst}\n{ending}", "[data-state=error][data-node]", 1)
    truth = notebook.evaluate("{view.name: view.state for view in canvas.views()}")
    Side(notebook).wait_for(**truth)
    report(
        f"Panel is right after 5,000 changes to {count:,}", settled, baseline, "an empty request"
    )


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        Server(folder, browser) as server,
        server.open([PLAIN, *SLOW]) as notebook,
    ):
        Side(notebook).show()
        notebook.run(0)
        run_all(notebook)
        for count in (200, 1000):
            panel(notebook, count)


if __name__ == "__main__":
    main()

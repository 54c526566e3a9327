"""Drives the extension's panel and reads its marks."""

from tests.browser.lab import eventually
from tests.browser.stage import CELLS, Stage


def node(header, body):
    return f"%%canvas_node {header}\n{body}"


class Side:
    """The extension in one page."""

    def __init__(self, notebook):
        self.notebook, self.page = notebook, notebook.page
        self.panel = self.page.locator("#canvasdag-panel")

    def show(self):
        self.notebook.command("canvasdag:show")
        self.panel.wait_for()

    def card(self, name):
        return self.panel.locator(f'[data-node="{name}"]')

    def cards(self):
        return self.panel.locator("[data-node]").evaluate_all(
            "cards => Object.fromEntries(cards.map(c => [c.dataset.node, c.dataset.state]))"
        )

    def decorated(self, decoration):
        cards = self.panel.locator(f'[data-node]:has([data-decoration="{decoration}"])')
        return cards.evaluate_all("cards => cards.map(card => card.dataset.node)")

    def marks(self):
        """The word beside each cell, or None."""
        return self.notebook.panel(
            "return panel.content.widgets.map("
            "cell => cell.node.querySelector('.canvasdag-mark')?.textContent ?? null)"
        )

    def sources(self):
        return self.notebook.panel(
            "return [...panel.model.cells].map(cell => cell.sharedModel.getSource())"
        )

    def first_line(self, index):
        """Of a cell's outputs, as plain text."""
        outputs = self.notebook.outputs(index)
        texts = (o.get("text") or o.get("data", {}).get("text/plain") for o in outputs)
        return next(filter(None, texts), "").partition("\n")[0]

    def wait_for(self, **states):
        eventually(self.cards, states)

    def do(self, command, index=None):
        """Run a notebook command to its end, on a cell if one is given."""
        if index is not None:
            self.notebook.select(index)
        self.notebook.panel("await window.jupyterapp.commands.execute(argument)", command)


class SideStage(Side, Stage):
    """A shared page with the panel open, whose cells each test lays out afresh."""

    def __init__(self, notebook):
        Stage.__init__(self, notebook)
        Side.__init__(self, notebook)

    def reset(self):
        self.lay(*CELLS)
        super().reset()
        self.show()

    def lay(self, *sources):
        self.notebook.panel(
            "const model = panel.model.sharedModel, old = model.cells.length;"
            "model.insertCells(0, argument.map(source => ({cell_type: 'code', source})));"
            "model.deleteCellRange(argument.length, argument.length + old);"
            "model.clearUndoHistory();"  # or a quick undo would take this edit with it
            "panel.content.activeCellIndex = 0",
            list(sources),
        )

    def play(self, *sources):
        """Run All on these cells, and return the nodes that started."""
        self.lay(*sources)
        self.notebook.run_all()
        return self.started()

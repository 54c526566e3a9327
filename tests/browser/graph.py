"""A driver for the graph widget: it reads what Cytoscape draws, and uses the real mouse."""

from canvasdag.widget.look import COLOURS
from tests.browser.lab import eventually

STATE_OF_FILL = {
    "rgb({},{},{})".format(*bytes.fromhex(colours.fill[1:])): str(state)
    for state, colours in COLOURS.items()
}
CARDS = "cy.nodes('.card').filter(node => node.visible())"


class Graph:
    def __init__(self, notebook, cell):
        self.page = notebook.page
        self.root = notebook.cell(cell).locator(".canvasdag-view")
        self.area = self.root.locator(".canvasdag-graph")
        self.area.locator("canvas").first.wait_for(state="attached")

    def read(self, expression, argument=None):
        """Evaluate JavaScript in which `cy` is the Cytoscape instance."""
        function = (
            f"(area, argument) => {{ const cy = area._cyreg?.cy; return cy && {expression} }}"
        )
        return self.area.evaluate(function, argument)

    def _each_card(self, value):
        return dict(self.read(f"{CARDS}.map(node => [node.data('name'), {value}])") or ())

    def states(self):
        """Each node's state, told from its fill colour."""
        fills = self._each_card("node.style('background-color')")
        return {name: STATE_OF_FILL[fill] for name, fill in fills.items()}

    def expect(self, **states):
        eventually(self.states, states)

    def captions(self):
        return self._each_card("node.style('label')")

    def positions(self):
        return self._each_card("node.renderedPosition()")

    def lit(self):
        return {
            name
            for name, opacity in self._each_card("node.style('opacity')").items()
            if opacity == "1"
        }

    def outlined(self):
        widths = self._each_card("node.numericStyle('border-width')")
        return {name for name, width in widths.items() if width > 1}

    def edges(self):
        ends = "[edge.source().data('name'), edge.target().data('name')]"
        return set(
            map(tuple, self.read(f"cy.edges().filter(e => e.visible()).map(edge => {ends})"))
        )

    def viewport(self):
        return self.read("[cy.zoom(), cy.pan().x, cy.pan().y]")

    def in_view(self):
        width, height = self.read("[cy.width(), cy.height()]")
        places = self.positions().items()
        return {name for name, at in places if 0 < at["x"] < width and 0 < at["y"] < height}

    def click(self, name, shift=False):
        self.area.hover(position={"x": 2, "y": 2})
        self.area.click(position=self.positions()[name], modifiers=["Shift"] if shift else [])

    def drag(self, start, end):
        """Drag between two points of the graph's area."""
        self.area.hover(position=start)
        box = self.area.bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + end["x"], box["y"] + end["y"], steps=4)
        self.page.mouse.up()

    def button(self, label):
        return self.root.get_by_role("button", name=label, exact=True)

    def part(self, name):
        return self.root.locator(f".canvasdag-{name}")

    def rows(self, panel):
        """The text of each cell of the table in a panel."""
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
        return self.part(panel).locator("tr").evaluate_all(cells)

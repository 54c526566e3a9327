"""The live graph: which cards and edges to draw, and where the viewport looks."""

from collections.abc import Callable, Collection, Hashable, Mapping

from ipywidgets import Box

from canvasdag.engine.events import NodeView
from canvasdag.widget import look, stylesheet
from canvasdag.widget.elements import Data, Elements, Wanted
from canvasdag.widget.layout import ASPECT, lay_out

_USUAL_WIDTH = 830
_MIN_HEIGHT, _MAX_HEIGHT = 150, 560
_MARGIN = 20
_READABLE_ZOOM = 0.5
_MOST_TITLES = 150
"""A bold title is a second element for each node. Larger graphs do without, to draw sooner."""
_MOST_HIDDEN = 300
_FRAME = ()


class Drawing:
    """Follows the graph as it grows, until the user takes hold of it."""

    def __init__(self, on_select: Callable[[list[str]], None]) -> None:
        self.box = Box()
        self.box.add_class("canvasdag-drawing")
        self.layout = lay_out({})
        self._on_select = on_select
        self._parents: dict[str, tuple[str, ...]] | None = None
        self.views: Mapping[str, NodeView] = {}
        self._wanted: dict[Hashable, Wanted] = {}
        self._elements: Elements | None = None
        self._titled = True
        self._following = True
        self._zoom = 1.0
        self._height = ""

    def show(
        self, views: Mapping[str, NodeView], chosen: Collection[str], lit: Collection[str] | None
    ) -> float:
        """Draw the nodes, outline `chosen`, and fade all but `lit`. Returns seconds to wait."""
        before = self._elements
        parents = {name: view.parents for name, view in views.items()}
        reshaped = parents != self._parents
        if reshaped or self._elements is None:
            self._parents = parents
            self._elements = self._arrange(views)
        else:
            for name, view in views.items():
                if view != self.views[name]:
                    self._want_node(view)
        self.views = views
        rules = stylesheet.strokes(self._zoom) + self._emphasis(self._elements, chosen, lit)
        pause = self._elements.show(self._wanted, rules)
        if reshaped and self._elements is before:
            self.settle()
        return pause

    def fit(self, names: Collection[str] = ()) -> None:
        """Bring these nodes into view, or the whole graph, and then follow it again."""
        if self._elements is None:
            return
        self.follow(not names)
        if names:
            self._elements.fit_to(names, _MARGIN)
        else:
            self._elements.fit()

    def settle(self) -> None:
        """Fit again, unless the user has taken hold: only the browser knows the real width."""
        if self._following:
            self.fit()

    def repeat(self) -> bool:
        return self._elements is None or self._elements.repeat()

    def close(self) -> None:
        if self._elements is not None:
            self._elements.close()

    def _arrange(self, views: Mapping[str, NodeView]) -> Elements:
        self.layout = layout = lay_out(self._parents or {})
        titled_before, self._titled = self._titled, len(views) <= _MOST_TITLES
        width, height = layout.width + 2 * _MARGIN, layout.height + 2 * _MARGIN
        self._zoom = min(1, _USUAL_WIDTH / width, _MAX_HEIGHT / height)
        pixels = max(_MIN_HEIGHT, height * self._zoom, min(len(views) * 14, _USUAL_WIDTH / ASPECT))
        # An unseen node around the graph gives a fit its margins, reports a press on the
        # background, and takes the selection from the cards when it is clicked.
        across, down = _USUAL_WIDTH / self._zoom, pixels / self._zoom
        frame = {"face": "plain", "width": max(width, across * 0.75), "height": down}
        middle = (layout.width / 2, layout.height / 2)
        self._wanted = {_FRAME: Wanted("frame", frame, middle, selectable=True)}
        for view in views.values():
            self._want_node(view)
        for link, points in layout.routes.items():
            self._wanted[link] = Wanted("", stylesheet.curve(points), ends=link)

        old = self._elements
        self._height = f"{pixels:.0f}px"
        if (
            old is not None
            and titled_before == self._titled
            and len(old) - len(self._wanted) <= max(_MOST_HIDDEN, len(self._wanted))
        ):
            old.arrange(self._wanted)
            return old
        # A hidden tab has no size to fit to, so the first viewport is worked out here.
        pan = {
            "x": (_USUAL_WIDTH - layout.width * self._zoom) / 2,
            "y": (pixels - layout.height * self._zoom) / 2,
        }
        return self._replace(old, {"zoom": self._zoom, "pan": pan})

    def _replace(self, old: Elements | None, viewport: Data) -> Elements:
        def select() -> None:
            self._on_select(new.selected())

        new = self._elements = Elements(
            self._wanted, stylesheet.strokes(self._zoom), viewport, select
        )
        new.widget.on("node", "tapstart", lambda _: self.follow(False))
        new.widget.on("node", "tap", lambda node: select())
        self.follow(True)
        self.box.children = [new.widget]
        if old is not None:
            old.close()
        return new

    def follow(self, following: bool) -> None:
        self._following = following
        if self._elements is not None:
            # Until it is needed for zooming, the wheel scrolls the notebook past the graph.
            wheel = not following or self._zoom < _READABLE_ZOOM
            self._elements.widget.user_zooming_enabled = wheel
            if following:
                self.box.layout.height = self._height

    def _want_node(self, view: NodeView) -> None:
        centre = self.layout.centres[view.name]
        classes, label = "card", look.caption(view)
        if self._titled:
            title = {"face": "plain", "label": look.title(view)}
            self._wanted[view.name,] = Wanted("title", title, centre)
        else:
            classes, label = "card untitled", f"{look.title(view)[:24]}\n{label[:28]}"
        data = {"face": f"{view.kind} {view.state}", "label": label}
        self._wanted[view.name] = Wanted(classes, data, centre, name=view.name, selectable=True)

    def _emphasis(
        self, elements: Elements, chosen: Collection[str], lit: Collection[str] | None
    ) -> list[stylesheet.Rule]:
        if lit is None:
            return []
        cards = [name for name in self.views if name in lit]
        titles = [(name,) for name in cards if self._titled]
        links = [link for link in self.layout.routes if link[0] in lit and link[1] in lit]
        return stylesheet.emphasis(
            [elements.id(name) for name in chosen],
            [elements.id(key) for key in (*cards, *titles)],
            [elements.id(link) for link in links],
        )

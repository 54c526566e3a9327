"""The elements of one ipycytoscape widget, and how changes to them reach the browser.

Three faults shape this. Removing an element corrupts the drawing, so elements are only hidden.
The server drops messages past its rate limit, so many changes travel as one stylesheet. A
stylesheet restyles the whole graph, so a few changes travel as their own messages.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import ipycytoscape
from ipywidgets import Widget
from traitlets import Bool, Dict, Int, Unicode

from canvasdag.widget.layout import Point
from canvasdag.widget.painter import Painter
from canvasdag.widget.stylesheet import BASE, FACES, MAPPINGS, PROPERTIES, Rule, rule

Data = dict[str, Any]

_CLOSEST_ZOOM = 2.5
_MOST_OVERSAMPLED = 200
"""Cytoscape blurs text on an ordinary screen, unless it draws at twice the size."""
_HIDDEN: Data = {"face": "hidden"}
# The server passes 3,000 messages in 3 seconds. These take less than half, whatever happens.
_MESSAGES_PER_SECOND, _MESSAGES_AT_ONCE, _MOST_CREDIT = 250, 200, 400
_RESTYLE_SECONDS_PER_ELEMENT = 0.0005


@dataclass(frozen=True)
class Wanted:
    """An element as it should be. Only `data` and `position` may change later."""

    classes: str
    data: Data
    position: Point | None = None
    ends: tuple[Hashable, Hashable] | None = None
    name: str | None = None
    selectable: bool = False


class Element(Widget):  # type: ignore[misc]
    """ipycytoscape's node or edge, with only the traits in use: that is much quicker to make."""

    _model_name = Unicode().tag(sync=True)
    _model_module = Unicode(ipycytoscape.Node._model_module.default_value).tag(sync=True)
    _model_module_version = Unicode(ipycytoscape.Node._model_module_version.default_value).tag(
        sync=True
    )
    classes = Unicode().tag(sync=True)
    data = Dict().tag(sync=True)
    pannable = Bool(True).tag(sync=True)
    selected = Bool(False).tag(sync=True, echo_update=False)
    selectable = Int(0).tag(sync=True)
    keys = (
        *("_model_name", "_model_module", "_model_module_version"),
        *("classes", "data", "pannable", "selected", "selectable"),
    )


@dataclass
class _Drawn:
    widget: Element
    fixed: Data
    sent: Data
    """What the element's own data says."""
    shown: Data
    """What the browser shows, which a stylesheet may have put over `sent`."""
    revision: int = 0
    id: str = field(init=False)

    def __post_init__(self) -> None:
        self.id = self.fixed["id"]


class Elements:
    """Keeps an ipycytoscape widget equal to a set of wanted elements."""

    def __init__(
        self,
        wanted: dict[Hashable, Wanted],
        rules: list[Rule],
        viewport: Data,
        on_select: Callable[[], None],
    ) -> None:
        self._on_select = on_select
        self._drawn: dict[Hashable, _Drawn] = {}
        self._rules = rules
        self._unconfirmed: dict[Hashable, None] = {}
        self._allowance, self._counted_at = float(_MESSAGES_AT_ONCE), time.monotonic()
        self._positions: Data = {}
        self.widget = ipycytoscape.CytoscapeWidget(
            cytoscape_style=self._stylesheet(),
            pixel_ratio=2 if len(wanted) <= _MOST_OVERSAMPLED else "auto",
            auto_unselectify=False,
            auto_ungrabify=True,
            box_selection_enabled=True,
            min_zoom=0.01,
            max_zoom=_CLOSEST_ZOOM,
        )
        self.widget.add_class("canvasdag-graph")
        self.arrange(wanted, viewport)

    def __len__(self) -> int:
        return len(self._drawn)

    def id(self, key: Hashable) -> str:
        return self._drawn[key].id

    def selected(self) -> list[str]:
        drawn = list(self._drawn.values())
        return [e.fixed["name"] for e in drawn if e.widget.selected and "name" in e.fixed]

    def arrange(self, wanted: dict[Hashable, Wanted], viewport: Data | None = None) -> None:
        """Add the elements that are new, and move all nodes to their places."""
        new = {key: self._add(key, each) for key, each in wanted.items() if key not in self._drawn}
        self._positions = {
            self.id(key): {"x": each.position[0], "y": each.position[1]}
            for key, each in wanted.items()
            if each.position
        }
        self._run_layout(viewport or {})
        graph = self.widget.graph
        with graph.hold_sync():
            # Extending in place is the one change to these lists that is drawn correctly.
            graph.nodes.extend([new[key] for key in new if not wanted[key].ends])
            graph.edges.extend([new[key] for key in new if wanted[key].ends])

    def fit(self) -> None:
        # Only a change of width makes ipycytoscape measure its area anew before it fits.
        layout = self.widget.layout
        layout.width = "calc(100%)" if layout.width == "100%" else "100%"

    def fit_to(self, keys: Iterable[Hashable], padding: float) -> None:
        # A fit fills the viewport, so a few nodes would be blown up without a cap on the zoom.
        self.widget.max_zoom = 1.1
        selector = ",".join(f"#{self.id(key)}" for key in keys)
        self._run_layout({"fit": True, "eles": selector, "padding": padding})
        self.widget.max_zoom = _CLOSEST_ZOOM

    def _run_layout(self, viewport: Data) -> None:
        layout = {"name": "preset", "positions": self._positions, "fit": False, **viewport}
        if layout == self.widget.cytoscape_layout:
            self.widget.relayout()
        self.widget.cytoscape_layout = layout

    def show(self, wanted: dict[Hashable, Wanted], rules: list[Rule]) -> float:
        """Send what changed. Returns the seconds that the browser should be given to draw it."""
        changed = []
        for key, drawn in self._drawn.items():
            data = wanted[key].data if key in wanted else _HIDDEN
            if data != drawn.shown:
                drawn.shown = data
                changed.append(key)
        restyling = len(self) * _RESTYLE_SECONDS_PER_ELEMENT
        if rules == self._rules and self._spend(len(changed), restyling * _MESSAGES_PER_SECOND):
            for key in changed:
                self._send(self._drawn[key])
                self._unconfirmed[key] = None
            return max(0, -self._allowance / _MESSAGES_PER_SECOND)
        self._rules = rules
        self.widget.cytoscape_style = self._stylesheet()
        return restyling

    def repeat(self) -> bool:
        """Send recent changes again, in case other output made the server drop them.

        Returns whether all have been sent. The browser ignores those that it already has.
        """
        while self._unconfirmed and self._spend(1):
            self._drawn[self._unconfirmed.popitem()[0]].widget.send_state("data")
        if not self._unconfirmed:
            self.widget.send_state(["cytoscape_style", "cytoscape_layout"])
            self.widget.graph.send_state(["nodes", "edges"])
        return not self._unconfirmed

    def close(self) -> None:
        for part in (self.widget, self.widget.layout, self.widget.graph):
            part.close()
        Painter().ask(self._close_some)

    def _close_some(self) -> float | None:
        """All at once could pass the rate limit, and cost the user real output."""
        while self._drawn and self._spend(1):
            self._drawn.popitem()[1].widget.close()
        return _MESSAGES_AT_ONCE / _MESSAGES_PER_SECOND if self._drawn else None

    def _add(self, key: Hashable, wanted: Wanted) -> Element:
        fixed: Data = {"id": f"e{len(self._drawn)}"}
        if wanted.ends:
            fixed["source"], fixed["target"] = map(self.id, wanted.ends)
        if wanted.name:
            fixed["name"] = wanted.name
        widget = Element(
            _model_name="EdgeModel" if wanted.ends else "NodeModel",
            classes=wanted.classes,
            data={**fixed, **wanted.data, "revision": 0},
            selectable=int(wanted.selectable),
        )
        if wanted.selectable:
            widget.observe(self._selection_changed, "selected")
        self._drawn[key] = _Drawn(widget, fixed, wanted.data, wanted.data)
        return widget

    def _selection_changed(self, change: Any) -> None:
        if not change.new:
            # ipycytoscape locks a node that loses the selection, until this trait changes.
            change.owner.selectable += 1
        self._on_select()

    def _send(self, drawn: _Drawn) -> None:
        drawn.sent = drawn.shown
        drawn.revision += 1
        drawn.widget.data = {**drawn.fixed, **drawn.sent, "revision": drawn.revision}

    def _stylesheet(self) -> list[Rule]:
        """With rules for elements whose data is behind. Each lapses when its element is sent."""
        wearers: defaultdict[str, list[str]] = defaultdict(list)
        rules = []
        for drawn in self._drawn.values():
            if drawn.shown == drawn.sent:
                continue
            selector = f"#{drawn.id}[revision<={drawn.revision}]"
            wearers[drawn.shown["face"]].append(selector)
            if own := {PROPERTIES[k]: v for k, v in drawn.shown.items() if k in PROPERTIES}:
                rules.append(rule(selector, own))
        faces = [rule(",".join(each), FACES[face]) for face, each in wearers.items()]
        # Cytoscape scans all later rules for each property, so the many small rules come first.
        return [*MAPPINGS, *rules, *BASE, *faces, *self._rules]

    def _spend(self, messages: int, credit: float = 0) -> bool:
        now = time.monotonic()
        earned = (now - self._counted_at) * _MESSAGES_PER_SECOND
        self._allowance, self._counted_at = min(_MESSAGES_AT_ONCE, self._allowance + earned), now
        if messages > self._allowance + min(credit, _MOST_CREDIT):
            return False
        self._allowance -= messages
        return True

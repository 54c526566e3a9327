"""The controls above the graph, and the legend and progress below it."""

from collections import Counter
from collections.abc import Callable, Collection

from ipywidgets import HTML, HBox, Text, ToggleButton

from canvasdag.engine.events import State
from canvasdag.widget.controls import button, classed, reveal
from canvasdag.widget.markup import chip, tag
from canvasdag.widget.mirror import Views
from canvasdag.widget.progress import Reading

Action = Callable[[], object]

_HINT = "Click a node for details · Shift-click for several"
_EMPTY = "No nodes yet. Start a cell with %%canvas_node NAME."


class Toolbar:
    def __init__(
        self, *, fit: Action, refresh_selected: Action, refresh_outdated: Action, cancel: Action
    ) -> None:
        self.search = classed(Text(placeholder="Search nodes"), "search")
        self.focus = ToggleButton(
            description="Focus", tooltip="Show only the selection, its ancestors and descendants"
        )
        self.timeline = ToggleButton(description="Timeline", tooltip="Show the last refresh")
        self._found = classed(HTML(), "grow", "found")
        tooltip = "See what would run, then start it"
        self._selected = button("Refresh selected", tooltip, refresh_selected)
        self._outdated = button("Refresh outdated", tooltip, refresh_outdated, "primary")
        whole = button("Fit", "Show the whole graph", fit)
        viewing = [self.search, self._found, whole, self.focus, self.timeline]
        self.top = classed(HBox([*viewing, self._selected, self._outdated]), "row", "top")

        self._legend, self._status = classed(HTML(), "legend"), classed(HTML(), "status")
        self._cancel = button("Cancel", "While a cell runs, interrupt the kernel instead", cancel)
        self.bottom = classed(HBox([self._legend, self._status, self._cancel]), "row", "bottom")

    def matches(self, views: Views) -> list[str] | None:
        """The nodes whose names or description hold the search text, or None with no search."""
        if not (text := self.search.value.strip().casefold()):
            return None
        return [
            name
            for name, view in views.items()
            if any(text in each.casefold() for each in (*view.names, view.description))
        ]

    def show(self, views: Views, selected: Collection[str], found: Collection[str] | None) -> None:
        counts = Counter(view.state for view in views.values())
        outdated = len(views) - counts[State.SUCCESS]
        self._legend.value = "".join(chip(state, f"{counts[state]:,} {state}") for state in State)
        self._found.value = "" if found is None else tag("span.muted", f"{len(found):,} found")
        self._outdated.disabled = not outdated
        self._selected.disabled = not selected
        self.focus.disabled = not (selected or self.focus.value)

    def show_progress(self, reading: Reading | None, empty: bool) -> None:
        hint = tag("span.muted", _EMPTY if empty else _HINT)
        self._status.value = reading.html() if reading else hint
        reveal(self._cancel, reading)

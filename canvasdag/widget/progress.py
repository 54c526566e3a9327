"""How far the refreshes under way have come, and how long they may still take."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from canvasdag.engine.events import Event, NodeChanged, RefreshEnded, RefreshStarted, Report, State
from canvasdag.errors import duration
from canvasdag.widget.markup import tag
from canvasdag.widget.mirror import Views


@dataclass(frozen=True)
class Reading:
    done: int
    total: int
    elapsed: float
    left: float | None
    """Seconds, from earlier durations. None when these say nothing."""
    certain: bool
    """Whether every remaining node has run before, and none has overrun."""

    def html(self) -> str:
        words, share = f"{self.done} of {self.total}", self.done / self.total
        if self.left is not None:
            left = f"{math.ceil(self.left)} s" if self.left < 59 else duration(self.left)
            words += f" · {'about' if self.certain else 'at least'} {left} left"
            if self.certain:
                share = self.elapsed / (self.elapsed + self.left)
        bar = tag("progress", value=f"{share:.2f}", max="1")
        return tag("div.progress", bar, tag("span", words))


class Progress:
    """Listens to events on any thread, and is read on another."""

    def __init__(self, last: Report | None) -> None:
        self.last = last
        """The latest refresh that ran a node."""
        self._refreshes: dict[int, tuple[RefreshStarted, float]] = {}
        self._streaming_since: dict[str, float] = {}

    def note(self, event: Event) -> None:
        match event:
            case RefreshStarted():
                self._refreshes[id(event.report)] = (event, time.monotonic())
            case RefreshEnded(report):
                self._refreshes.pop(id(report), None)
                if report.spans:
                    self.last = report
            case NodeChanged(name, State.STREAMING):
                self._streaming_since.setdefault(name, time.monotonic())
            case NodeChanged(name):
                self._streaming_since.pop(name, None)

    def read(self, views: Views, workers: int) -> Reading | None:
        refreshes, now = list(self._refreshes.values()), time.monotonic()
        covered: set[str] = set()
        remaining: set[str] = set()
        for started, _ in refreshes:
            report = started.report
            names = {name for name in started.names if name in views}
            covered |= names
            remaining |= names - {*report.executed, *report.reused, *report.failed, *report.blocked}
        if not covered:
            return None
        since = self._streaming_since
        spent = {name: now - since.get(name, now) for name in remaining}
        left, certain = time_left(views, spent, workers)
        elapsed = now - min(at for _, at in refreshes)
        return Reading(len(covered - remaining), len(covered), elapsed, left or None, certain)


def time_left(views: Views, spent: Mapping[str, float], workers: int) -> tuple[float, bool]:
    """The seconds until the nodes in `spent` end, and whether earlier runs tell for all of them."""
    ends: dict[str, float] = {}
    work, certain = 0.0, True
    for name, view in views.items():
        if name in spent:
            own = -1 if view.duration is None else view.duration - spent[name]
            certain = certain and own > -0.5
            work += max(own, 0)
            ends[name] = max(own, 0) + max((ends.get(p, 0) for p in view.parents), default=0)
    return max([work / workers, *ends.values()]), certain
